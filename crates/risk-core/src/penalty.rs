//! Penalties on the weights. They hold no data and never see the bias.

use crate::CoreError;

/// A convex function of the weights alone.
pub trait Penalty: Sync {
    /// The penalty of `weights`: all entries of W, in any order.
    fn value(&self, weights: &[f64]) -> f64;
}

/// A [`Penalty`] with a gradient everywhere, as plain descent needs.
pub trait SmoothPenalty: Penalty {
    /// Adds the penalty's gradient at `weights` to `gradient`, which has the same length.
    fn add_gradient(&self, weights: &[f64], gradient: &mut [f64]);
}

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

/// The elastic-net penalty λ((1 − r)/2 ‖W‖² + r‖W‖₁). It is the lasso at r = 1 and ridge at r = 0.
///
/// It has no gradient at zero, so plain descent does not take it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ElasticNet {
    l1: f64,
    l2: f64,
}

impl ElasticNet {
    /// A penalty of strength `lambda`, of which the share `l1_ratio` is L1.
    ///
    /// # Errors
    /// [`CoreError::InvalidSetting`] if `lambda` is negative, or `l1_ratio` is outside 0 to 1.
    pub fn new(lambda: f64, l1_ratio: f64) -> Result<Self, CoreError> {
        let lambda = L2::new(lambda)?.lambda();
        CoreError::require(
            "the L1 ratio",
            l1_ratio,
            (0.0..=1.0).contains(&l1_ratio),
            "between 0 and 1",
        )?;
        Ok(Self { l1: lambda * l1_ratio, l2: lambda * (1.0 - l1_ratio) })
    }

    /// The lasso penalty λ‖W‖₁.
    ///
    /// # Errors
    /// [`CoreError::InvalidSetting`] if `lambda` is negative or not finite.
    pub fn lasso(lambda: f64) -> Result<Self, CoreError> {
        Self::new(lambda, 1.0)
    }

    /// λr, the factor on ‖W‖₁.
    pub fn l1(self) -> f64 {
        self.l1
    }

    /// λ(1 − r), the factor on ½‖W‖².
    pub fn l2(self) -> f64 {
        self.l2
    }
}

impl Penalty for ElasticNet {
    fn value(&self, weights: &[f64]) -> f64 {
        weights.iter().map(|w| self.l1 * w.abs() + 0.5 * self.l2 * w * w).sum()
    }
}
