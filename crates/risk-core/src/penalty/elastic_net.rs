use super::{L2, Penalty, Piece, SeparablePenalty};
use crate::CoreError;

/// The elastic-net penalty λ((1 − r)/2 ‖W‖² + r‖W‖₁). It is the lasso at r = 1 and ridge at r = 0.
///
/// It has no gradient at zero, so plain descent does not take it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ElasticNet {
    l1: f64,
    l2: f64,
}

impl ElasticNet {
    /// ½‖W‖².
    pub const RIDGE: Self = Self { l1: 0.0, l2: 1.0 };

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
        weights.iter().map(|&weight| self.term(0, weight)).sum()
    }
}

impl SeparablePenalty for ElasticNet {
    fn term(&self, _: usize, weight: f64) -> f64 {
        self.l1 * weight.abs() + 0.5 * self.l2 * weight * weight
    }

    fn piece(&self, _: usize, weight: f64, upward: bool) -> Piece {
        let whole = Piece::parabola(self.l2);
        if self.l1 == 0.0 {
            whole
        } else if weight > 0.0 || (weight == 0.0 && upward) {
            Piece { slope: self.l1, lower: 0.0, ..whole }
        } else {
            Piece { slope: -self.l1, upper: 0.0, ..whole }
        }
    }

    fn ridge_strength(&self) -> Option<f64> {
        (self.l1 == 0.0).then_some(self.l2)
    }
}
