//! The duality gap of Cox's loss.
//!
//! Each event's term is a log-sum-exp over its risk set, whose slopes are shares p less the event's own mark e. Any other shares
//! q give a dual point, and cost KL(q‖p), which is at most χ² = Σ (q − p)²/p. A Newton step Δz moves p to p·(1 + Δz − its mean),
//! and a scale t then mixes that with e.

use std::sync::Arc;

use risk_core::survival::{Cumulative, Events, Hazards, Spell};
use risk_core::{NewtonLoss, exp};
use risk_grad::remote::Parcel;
use risk_grad::statistics::{PulledBack, Risks, ScoredRows, SlopeRule};
use risk_grad::{Affine, GradError};
use serde::{Deserialize, Serialize};

use crate::problem::Problem;

/// No score may change by more than this, so that no share falls below zero.
const LONGEST_CHANGE: f64 = 0.5;

/// The loss's side of a dual point.
pub(crate) struct DualPoint {
    /// Its slopes, pulled back to θ.
    pub(crate) gradient: Affine,
    /// The mean χ² of the step, and that of the marks.
    step_cost: f64,
    mark_cost: f64,
}

impl DualPoint {
    /// The loss's share of the gap at the scale `t`. At t = 0 it is the `excess`, and it is convex.
    pub(crate) fn gap(&self, t: f64, excess: f64) -> f64 {
        let mixed = (t * self.step_cost.sqrt() + (1.0 - t) * self.mark_cost.sqrt()).powi(2);
        mixed.min(t * self.step_cost + (1.0 - t) * excess)
    }
}

impl Problem<'_> {
    /// The one that the slopes at `theta` give, after any Newton `step`. `gradient` is that of the slopes alone, if it is known.
    pub(crate) async fn dual_point(
        &self,
        events: &Events,
        theta: &Affine,
        step: Option<&Affine>,
        gradient: Option<&Affine>,
    ) -> Result<DualPoint, GradError> {
        let change = step.cloned().unwrap_or_else(|| self.zeros());
        let [model, moves] = [theta, &change].map(|own| self.scaling.to_view(own));
        let (sums, _) = self
            .view
            .reduce(Risks::with_change(model, moves, self.view.shape(), events.slots()))
            .await?;
        let hazards = Arc::new(Hazards::new(events, &sums));
        let (mut falls, mut marks) = (Cumulative::new(events, 1), 0.0);
        sums.for_each_risk_set(events, &mut [0.0; 3], |slot, at_risk, of_events| {
            falls.set(slot, 0, hazards.ties()[slot].fall(at_risk[1], of_events[1]));
            // The l-th of d ties has (1 − l/d) of its share, and Σ 1/(d − l) is at most 1 + ln d.
            let ties = 1.0 + (events.count(slot) as f64).ln();
            marks += at_risk[0] * ties * of_events[2] / events.weight(slot);
        });
        let mark_cost = marks / self.weight;
        if let (None, Some(gradient)) = (step, gradient) {
            return Ok(DualPoint { gradient: gradient.clone(), step_cost: 0.0, mark_cost });
        }
        let rule = CorrectedSlopes { hazards, falls: falls.accumulated(events) };
        let PulledBack { mut gradient, means } = self.pull_back(theta, Some(&change), rule).await?;
        gradient.split_mut().1.fill(0.0);
        let step_cost = if means[1] > 0.0 { f64::INFINITY } else { means[0].abs() };
        Ok(DualPoint { gradient, step_cost, mark_cost })
    }
}

/// u = ∇L + HΔz. Its sums are ΔzᵀHΔz, and the rows whose scores change too much.
#[derive(Serialize, Deserialize)]
pub(crate) struct CorrectedSlopes {
    hazards: Arc<Hazards>,
    /// How far the step lowers each hazard, to first order.
    falls: Cumulative,
}

impl SlopeRule for CorrectedSlopes {
    fn parcel(&self) -> Option<Parcel> {
        Parcel::of(self)
    }

    fn sums(&self) -> usize {
        2
    }

    fn apply(
        &self,
        rows: &ScoredRows,
        slopes: &mut [f64],
        sums: &mut [f64],
        scratch: &mut Vec<f64>,
    ) {
        rows.loss_and_slopes(&*self.hazards, slopes, scratch);
        self.hazards.hessians(rows.scores, rows.targets, scratch);
        for (row, (slope, own)) in slopes.iter_mut().zip(&mut *scratch).enumerate() {
            let (change, fall) =
                (rows.changes[row], self.falls.over(Spell::of(rows.targets[row]), 0));
            let correction = *own * change - exp(rows.scores[row]) * fall;
            *slope += correction;
            *own = correction * change;
        }
        sums[0] = rows.total(scratch);
        for (own, change) in scratch.iter_mut().zip(rows.changes) {
            *own = f64::from(change.abs() > LONGEST_CHANGE);
        }
        sums[1] = rows.total(scratch);
    }
}
