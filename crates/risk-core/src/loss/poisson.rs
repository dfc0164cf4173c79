use super::{Loss, NewtonLoss, entropy_term, write_diagonal};

/// ℓ(z, y) = eᶻ − yz, from the log rate z, for a count y ≥ 0.
///
/// Past z ≈ 709 the true value does not fit in an `f64`, and is +∞, never NaN.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Poisson;

impl Loss for Poisson {
    #[inline(always)]
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        let mut total = 0.0;
        for ((z, y), slope) in scores.iter().zip(targets).zip(gradient) {
            let rate = z.exp();
            *slope = rate - y;
            total += rate - y * z;
        }
        total
    }
}

impl NewtonLoss for Poisson {
    fn hessian(&self, scores: &[f64], _: &[f64], hessian: &mut [f64]) {
        write_diagonal(hessian, scores.iter().map(|z| z.exp()));
    }

    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        dual.iter().zip(targets).map(|(u, y)| entropy_term(y + u) - (y + u)).sum()
    }

    fn check_targets(&self, targets: &[f64]) -> Result<(), &'static str> {
        targets.iter().all(|&y| y >= 0.0).then_some(()).ok_or("zero or more")
    }

    fn link(&self, mean_targets: &mut [f64]) {
        mean_targets.iter_mut().for_each(|rate| *rate = rate.ln());
    }
}
