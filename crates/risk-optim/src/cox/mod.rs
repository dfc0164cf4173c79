//! All that solvers know of Cox's loss.
//!
//! The seam is [`Problem::loss_at`]: one pass gives the hazards at a point, which are then a loss of one row like any other.
//! Only the exact Hessian, the certificate and the standard errors need more than that.

mod certificate;
mod curvature;

use std::sync::Arc;

use risk_core::survival::{Events, Hazards};
use risk_grad::statistics::{EventCounts, Risks};
use risk_grad::{Affine, GradError, View};

pub(crate) use certificate::CorrectedSlopes;

use crate::problem::{Curved, NullModel, Problem, SharedLoss};
use crate::tolerances::NullSizes;
use crate::{OptimError, Path};

/// Running sums over the slots round this many times as much as a plain sum over rows.
const ROUNDING: f64 = 16.0;

/// The most values that a pass sums by slot, for several models or features.
pub(crate) const SLOT_VALUES: usize = 1 << 17;

impl<'a> Problem<'a> {
    /// The loss of one row that has the problem's value and slopes at `theta`.
    pub(crate) async fn loss_at(&self, theta: &Affine) -> Result<SharedLoss<'a>, GradError> {
        match &self.events {
            Some(events) => Ok(self.hazards_at(events, theta).await?),
            None => Ok(Arc::clone(&self.loss)),
        }
    }

    async fn hazards_at(&self, events: &Events, theta: &Affine) -> Result<Arc<Hazards>, GradError> {
        let risks = Risks::new([self.scaling.to_view(theta)], self.view.shape(), events.slots());
        Ok(Arc::new(Hazards::new(events, &self.view.reduce(risks).await?.0)))
    }
}

impl NullModel {
    /// As [`find`](Self::find). It also gives `problem` its events.
    ///
    /// The problem keeps a bias, on which the loss does not depend, so that its features are centred.
    pub(crate) async fn of_risk_sets(problem: &mut Problem<'_>) -> Result<Self, OptimError> {
        GradError::expect_size("target for Cox's loss", 1, problem.outputs())?;
        // That refuses any target that is no spell.
        crate::null_model::sizes_at(problem, &[0.0], 0.0).await?;
        let events = events_of(&problem.without_features().view).await?;
        let (share, least_risk) =
            (events.total_weight() / problem.weight, events.least_loss() / problem.weight);
        if share == 0.0 {
            return Err(OptimError::ConstantTarget);
        }
        problem.events = Some(Arc::new(events));
        let point = problem.evaluate(problem.zeros(), Curved::AllRows).await?;
        if !point.risk.is_finite() {
            return Err(GradError::Overflow("hazard of the offsets").into());
        }
        let sizes = NullSizes {
            least_risk,
            excess: (point.risk - least_risk).max(0.0),
            slope: ROUNDING * share.sqrt(),
            value: ROUNDING * (point.risk.abs() + share),
            offset: 0.0,
            curvature: share,
            can_escape: true,
            // An event is one of a whole risk set.
            stiffness: problem.size().rows as f64,
        };
        Ok(Self { point, sizes })
    }
}

/// About the most bytes that one fit of Cox's loss holds for so many `slots` and `features`, besides what any fit does.
pub fn cox_bytes(slots: usize, features: usize) -> usize {
    // Three lanes have three sums of each value.
    400 * slots + 72 * (slots * (features + 1)).min(SLOT_VALUES)
}

async fn events_of(rows: &View<'_>) -> Result<Events, GradError> {
    Ok(Events::of_sums(&rows.reduce(EventCounts).await?))
}

/// Cox's loss over all of `rows`, as a total and not a mean, under each of `models`. They are on the rows as stored.
///
/// # Errors
/// If the rows cannot be read.
pub async fn cox_losses(rows: &View<'_>, models: &[Affine]) -> Result<Vec<f64>, GradError> {
    let (events, mut losses) = (events_of(rows).await?, Vec::new());
    for models in models.chunks((SLOT_VALUES / (3 * events.slots() + 1)).max(1)) {
        let risks = Risks::new(models.iter().cloned(), rows.shape(), events.slots());
        let (sums, of_events) = rows.reduce(risks).await?;
        let mut own = Vec::from_iter(of_events.iter().map(|scores| -scores));
        sums.for_each_risk_set(
            &events,
            &mut vec![0.0; models.len()],
            |slot, at_risk, of_events| {
                for (model, loss) in own.iter_mut().enumerate() {
                    *loss += events.ties(slot, at_risk[model], of_events[model]).logs;
                }
            },
        );
        losses.extend(own);
    }
    Ok(losses)
}

impl Path<'_> {
    /// For Cox's loss: the hazard in each slot of a row whose score under `model` is zero.
    ///
    /// # Errors
    /// If the rows cannot be read.
    pub async fn hazards(&self, model: &Affine) -> Result<Option<Vec<f64>>, OptimError> {
        let Some(events) = &self.problem.events else { return Ok(None) };
        let hazards =
            self.problem.hazards_at(events, &self.problem.scaling.to_standardised(model)).await?;
        Ok(Some(hazards.ties().iter().map(|ties| ties.firsts[0]).collect()))
    }
}
