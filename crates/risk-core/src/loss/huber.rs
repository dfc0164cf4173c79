use super::{
    Curvature, Description, HalfSquared, Link, ListedLoss, Loss, LossKind, NewtonLoss, TargetKind,
    write_diagonal,
};
use crate::CoreError;

/// ℓ = ½e² for |e| ≤ δ and δ(|e| − δ/2) beyond, with e = z − y, summed over outputs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Huber {
    delta: f64,
}

impl Huber {
    /// The loss that turns from squared to linear at an error of `delta`.
    ///
    /// # Errors
    /// [`CoreError::InvalidSetting`] unless `delta` is positive and finite.
    pub fn new(delta: f64) -> Result<Self, CoreError> {
        Ok(Self { delta: CoreError::require("the Huber delta", delta, delta > 0.0, "positive")? })
    }
}

impl Loss for Huber {
    #[inline(always)]
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        let mut total = 0.0;
        for ((z, y), slope) in scores.iter().zip(targets).zip(gradient) {
            *slope = (z - y).clamp(-self.delta, self.delta);
            total += *slope * (z - y - 0.5 * *slope);
        }
        total
    }

    fn curvature(&self) -> Curvature {
        Curvature::AtMost(1.0)
    }
}

impl NewtonLoss for Huber {
    #[inline(always)]
    fn hessian(&self, scores: &[f64], targets: &[f64], hessian: &mut [f64]) {
        write_diagonal(
            hessian,
            scores.iter().zip(targets).map(|(z, y)| f64::from((z - y).abs() < self.delta)),
        );
    }

    #[inline(always)]
    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        if dual.iter().all(|u| u.abs() <= self.delta) {
            HalfSquared.conjugate(dual, targets)
        } else {
            f64::INFINITY
        }
    }

    fn listing(&self) -> Option<(LossKind, Option<f64>)> {
        Some((LossKind::Huber, Some(self.delta)))
    }
}

impl ListedLoss for Huber {
    const DESCRIPTION: Description = Description {
        name: "huber",
        title: Some("Huber"),
        target: TargetKind::Numbers,
        link: Link::Identity,
        error_name: "Huber loss",
        error_scale: 1.0,
    };

    fn build(delta: Option<f64>) -> Result<Self, CoreError> {
        Self::new(delta.unwrap_or(f64::NAN))
    }
}
