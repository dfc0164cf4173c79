use super::{
    Description, Link, ListedLoss, Loss, LossKind, LossSpec, NewtonLoss, TargetKind, write_diagonal,
};
use crate::elementary::{entropy_term, exp, ln};

/// ℓ(z, y) = z + y·e⁻ᶻ, from the log mean z, for an amount y > 0 whose spread grows with its mean.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Gamma;

impl Loss for Gamma {
    #[inline(always)]
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        let mut total = 0.0;
        for ((z, y), slope) in scores.iter().zip(targets).zip(gradient) {
            let ratio = y * exp(-z);
            *slope = 1.0 - ratio;
            total += z + ratio;
        }
        total
    }
}

impl NewtonLoss for Gamma {
    #[inline(always)]
    fn hessian(&self, scores: &[f64], targets: &[f64], hessian: &mut [f64]) {
        write_diagonal(hessian, scores.iter().zip(targets).map(|(z, y)| y * exp(-z)));
    }

    /// v·ln(v/y) − v, with v = 1 − u.
    #[inline(always)]
    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        let mut total = 0.0;
        for (u, &y) in dual.iter().zip(targets) {
            let ratio = 1.0 - u;
            total += entropy_term(ratio) - ratio * (ln(y) + 1.0);
        }
        total
    }

    fn check_targets(&self, targets: &[f64]) -> Result<(), &'static str> {
        targets.iter().all(|&y| y >= f64::MIN_POSITIVE).then_some(()).ok_or("amounts above zero")
    }

    fn link(&self, mean_targets: &mut [f64]) {
        mean_targets.iter_mut().for_each(|mean| *mean = mean.ln());
    }

    fn inverse_link(&self, scores: &mut Vec<f64>) {
        scores.iter_mut().for_each(|score| *score = score.exp());
    }

    fn variance_power(&self) -> Option<f64> {
        Some(2.0)
    }

    fn spec(&self) -> Option<LossSpec> {
        Some(LossKind::Gamma.into())
    }
}

impl ListedLoss for Gamma {
    const DESCRIPTION: Description = Description {
        name: "gamma",
        title: Some("gamma"),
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
