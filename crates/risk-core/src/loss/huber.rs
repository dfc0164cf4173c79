use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Curvature, Description, HalfSquared, Link, ListedLoss, Loss, LossKind, LossRecipe, LossSpec,
    NewtonLoss, Parameter, TargetKind, write_diagonal,
};
use crate::CoreError;

/// ℓ = ½e² for |e| ≤ δ and δ(|e| − δ/2) beyond, with e = z − y, summed over outputs.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Huber {
    delta: f64,
    caution: f64,
}

impl Huber {
    /// δ. The default is estimated: 1.345 times a scale of the residuals that wild targets cannot move.
    pub const DELTA: Parameter = Parameter {
        name: "huber_delta",
        label: "Huber δ =",
        help: "The error at which the Huber loss turns linear [default: 1.345 robust standard deviations]",
        expected: "a positive number",
        is_valid: |delta| delta > 0.0,
        default: 1.0,
        is_estimated: true,
    };

    /// The loss that turns from squared to linear at an error of `delta`.
    ///
    /// # Errors
    /// [`CoreError::InvalidSetting`] unless `delta` is positive and finite.
    pub fn new(delta: f64) -> Result<Self, CoreError> {
        Ok(Self { delta: Self::DELTA.check(delta)?, caution: 0.0 })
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
        let curvature = |(z, y): (&f64, &f64)| {
            let size = (z - y).abs();
            if size < self.delta { 1.0 } else { self.caution * self.delta / size }
        };
        write_diagonal(hessian, scores.iter().zip(targets).map(curvature));
    }

    #[inline(always)]
    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        if dual.iter().all(|u| u.abs() <= self.delta) {
            HalfSquared.conjugate(dual, targets)
        } else {
            f64::INFINITY
        }
    }

    fn cautious(&self, caution: f64) -> Option<Arc<dyn NewtonLoss>> {
        Some(Arc::new(Self { caution, ..*self }))
    }

    fn recipe(&self) -> Option<LossRecipe<'_>> {
        Some(LossRecipe::Huber(*self))
    }

    fn spec(&self) -> Option<LossSpec> {
        LossSpec::from(LossKind::Huber).with(&Self::DELTA, self.delta).ok()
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
        has_dispersion: true,
        parameters: &[Self::DELTA],
    };

    fn from_spec(spec: &LossSpec) -> Self {
        Self { delta: spec.get(&Self::DELTA).unwrap_or(Self::DELTA.default), caution: 0.0 }
    }
}
