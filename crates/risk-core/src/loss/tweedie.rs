use super::{Description, Link, ListedLoss, Loss, NewtonLoss, TargetKind, write_diagonal};
use crate::CoreError;
use crate::elementary::{entropy_term, exp, ln};

/// Newton's method on a slope needs about three steps. Powers near 1 or 2 can need dozens.
const MOST_STEPS: usize = 200;

/// ℓ(z, y) = e^(az)/a + y·e^(−bz)/b, with a = 2 − p and b = p − 1, from the log mean z.
///
/// It suits totals y ≥ 0 that are often exactly zero. Its power p lies between Poisson's 1 and gamma's 2.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tweedie {
    power: f64,
}

impl Tweedie {
    /// The power when none is given.
    pub const USUAL_POWER: f64 = 1.5;

    /// The loss for a variance that grows as the mean to this `power`.
    ///
    /// # Errors
    /// [`CoreError::InvalidSetting`] unless 1 < `power` < 2.
    pub fn new(power: f64) -> Result<Self, CoreError> {
        let is_valid = 1.0 < power && power < 2.0;
        CoreError::require("the Tweedie power", power, is_valid, "above 1 and below 2")?;
        Ok(Self { power })
    }

    /// a and b.
    #[inline(always)]
    fn exponents(&self) -> (f64, f64) {
        (2.0 - self.power, self.power - 1.0)
    }

    /// e^(az) and y·e^(−bz). The slope is their difference.
    #[inline(always)]
    fn terms(&self, z: f64, y: f64) -> (f64, f64) {
        let (a, b) = self.exponents();
        // Zero times an overflow must be zero.
        (exp(a * z), if y > 0.0 { y * exp(-b * z) } else { 0.0 })
    }

    /// The score at which the slope is `u`, for y > 0.
    ///
    /// With the two sides of e^(az) = u + y·e^(−bz) arranged to be positive, the difference of their
    /// logarithms rises with z and bends one way only, so Newton's method converges from anywhere.
    fn score_with_slope(&self, u: f64, y: f64) -> f64 {
        let (a, b) = self.exponents();
        let mut z = ln(y);
        for _ in 0..MOST_STEPS {
            let (rising, falling) = self.terms(z, y);
            let (left, right) = (rising + (-u).max(0.0), falling + u.max(0.0));
            let step = ln(right / left) / (a * rising / left + b * falling / right);
            z += step;
            // The next step would be about the square of this, and the conjugate errs by the square of that.
            if step.abs() < 1e-5 {
                break;
            }
        }
        z
    }
}

impl Loss for Tweedie {
    #[inline(always)]
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        let (a, b) = self.exponents();
        let mut total = 0.0;
        for ((&z, &y), slope) in scores.iter().zip(targets).zip(gradient) {
            let (rising, falling) = self.terms(z, y);
            *slope = rising - falling;
            total += rising * a.recip() + falling * b.recip();
        }
        total
    }
}

impl NewtonLoss for Tweedie {
    #[inline(always)]
    fn hessian(&self, scores: &[f64], targets: &[f64], hessian: &mut [f64]) {
        let (a, b) = self.exponents();
        let terms = scores.iter().zip(targets).map(|(&z, &y)| self.terms(z, y));
        write_diagonal(hessian, terms.map(|(rising, falling)| a * rising + b * falling));
    }

    #[inline(always)]
    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        let (a, b) = self.exponents();
        let mut total = 0.0;
        for (&u, &y) in dual.iter().zip(targets) {
            total += if y == 0.0 {
                (entropy_term(u) - u) / a
            } else if u == 0.0 {
                -exp(a * ln(y)) / (a * b)
            } else {
                let z = self.score_with_slope(u, y);
                let (rising, falling) = self.terms(z, y);
                u * z - rising / a - falling / b
            };
        }
        if total.is_nan() { f64::INFINITY } else { total }
    }

    fn check_targets(&self, targets: &[f64]) -> Result<(), &'static str> {
        let is_valid = |&y: &f64| y == 0.0 || y >= f64::MIN_POSITIVE;
        targets.iter().all(is_valid).then_some(()).ok_or("amounts that are never negative")
    }

    fn link(&self, mean_targets: &mut [f64]) {
        mean_targets.iter_mut().for_each(|mean| *mean = mean.ln());
    }

    fn inverse_link(&self, scores: &mut Vec<f64>) {
        scores.iter_mut().for_each(|score| *score = score.exp());
    }
}

impl ListedLoss for Tweedie {
    const DESCRIPTION: Description = Description {
        name: "tweedie",
        title: Some("Tweedie"),
        target: TargetKind::Numbers,
        link: Link::Log,
        error_name: "deviance",
        error_scale: 2.0,
    };

    fn build(power: Option<f64>) -> Result<Self, CoreError> {
        Self::new(power.unwrap_or(Self::USUAL_POWER))
    }
}
