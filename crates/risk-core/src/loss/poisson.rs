use super::{
    Description, Link, ListedLoss, Loss, LossKind, LossSpec, NewtonLoss, TargetKind, write_diagonal,
};
use crate::elementary::{entropy_term, exp};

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
            let rate = exp(*z);
            *slope = rate - y;
            total += rate - y * z;
        }
        total
    }
}

impl NewtonLoss for Poisson {
    #[inline(always)]
    fn hessian(&self, scores: &[f64], _: &[f64], hessian: &mut [f64]) {
        write_diagonal(hessian, scores.iter().map(|&z| exp(z)));
    }

    #[inline(always)]
    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        let mut total = 0.0;
        for (u, y) in dual.iter().zip(targets) {
            total += entropy_term(y + u) - (y + u);
        }
        total
    }

    fn check_targets(&self, targets: &[f64]) -> Result<(), &'static str> {
        targets.iter().all(|&y| y >= 0.0).then_some(()).ok_or("counts, which are never negative")
    }

    fn link(&self, mean_targets: &mut [f64]) {
        mean_targets.iter_mut().for_each(|rate| *rate = rate.ln());
    }

    fn inverse_link(&self, scores: &mut Vec<f64>) {
        scores.iter_mut().for_each(|score| *score = score.exp());
    }

    fn variance_power(&self) -> Option<f64> {
        Some(1.0)
    }

    fn spec(&self) -> Option<LossSpec> {
        Some(LossKind::Poisson.into())
    }
}

impl ListedLoss for Poisson {
    const DESCRIPTION: Description = Description {
        name: "poisson",
        title: Some("Poisson"),
        target: TargetKind::Numbers,
        link: Link::Log,
        error_name: "deviance",
        error_scale: 2.0,
        has_dispersion: true,
        parameters: &[],
    };

    fn from_spec(_: &LossSpec) -> Self {
        Self
    }
}
