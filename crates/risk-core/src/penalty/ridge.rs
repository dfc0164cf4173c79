use super::{Penalty, SmoothPenalty};
use crate::CoreError;

/// The ridge penalty λ/2 ‖W‖².
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct L2 {
    lambda: f64,
}

impl L2 {
    /// A ridge penalty of strength `lambda`.
    ///
    /// # Errors
    /// [`CoreError::InvalidSetting`] if `lambda` is negative or not finite.
    pub fn new(lambda: f64) -> Result<Self, CoreError> {
        // `abs` turns −0 into 0.
        Ok(Self {
            lambda: CoreError::require("lambda", lambda, lambda >= 0.0, "zero or more")?.abs(),
        })
    }

    /// The strength λ.
    pub fn lambda(self) -> f64 {
        self.lambda
    }
}

impl Penalty for L2 {
    fn value(&self, weights: &[f64]) -> f64 {
        weights.iter().map(|w| 0.5 * self.lambda * w * w).sum()
    }
}

impl SmoothPenalty for L2 {
    #[inline(always)]
    fn add_gradient(&self, weights: &[f64], gradient: &mut [f64]) {
        for (slope, w) in gradient.iter_mut().zip(weights) {
            *slope += self.lambda * w;
        }
    }
}
