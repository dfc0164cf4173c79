//! Where a path starts: the optimum at an infinite λ.

use std::sync::Arc;

use risk_grad::GradError;

use crate::newton::{Newton, has_pure_indicator};
use crate::problem::{Curved, NullModel, Point, Problem};
use crate::{OptimError, Start};

/// Up to this many parameters, a Hessian is cheap enough for every step.
const EXACT_PARAMETERS: usize = 400;

/// The origin is only a start, and so needs no more steps than this.
const MOST_STEPS: usize = 1000;

impl Problem<'_> {
    /// Whether the origin is the null model: every weight has a penalty, and may be zero.
    pub(crate) fn starts_from_zero(&self) -> bool {
        let features = &self.features;
        !features.has_free()
            && (0..features.bounds.len()).all(|feature| features.home(feature) == 0.0)
    }

    /// The best bias and free weights, with every other weight as near zero as it may be.
    pub(crate) async fn origin(&self, null: &NullModel) -> Result<Point, OptimError> {
        if self.starts_from_zero() {
            return Ok(null.point.clone());
        }
        let held = Self {
            features: Arc::new(self.features.held()),
            max_steps: MOST_STEPS,
            observer: None,
            ..self.clone()
        };
        if null.sizes.can_escape && has_pure_indicator(&held).await? {
            return Err(OptimError::FreeFeaturesSeparate);
        }
        let start = held.evaluate(held.confined(null.point.theta.clone()), Curved::NoRows).await?;
        if !start.risk.is_finite() {
            return Err(GradError::Overflow("loss within the bounds").into());
        }
        let (penalties, is_small) =
            (held.penalties(0.0), held.size().parameters <= EXACT_PARAMETERS);
        let mut newton = Newton::new(held, start, null.sizes, Start::Diagonal, is_small)?;
        match newton.minimise(&penalties).await {
            Err(OptimError::Separable) => Err(OptimError::FreeFeaturesSeparate),
            finished => finished.map(|_| newton.point),
        }
    }
}
