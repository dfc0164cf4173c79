use super::{
    Curvature, Description, Link, ListedLoss, Loss, LossKind, LossSpec, NewtonLoss, TargetKind,
    write_diagonal,
};

/// ℓ(z, y) = ½‖z − y‖², summed over outputs. Its mean over rows is half the MSE.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct HalfSquared;

impl Loss for HalfSquared {
    #[inline(always)]
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        let mut squares = 0.0;
        for ((z, y), slope) in scores.iter().zip(targets).zip(gradient) {
            *slope = z - y;
            squares += *slope * *slope;
        }
        0.5 * squares
    }

    fn curvature(&self) -> Curvature {
        Curvature::Identity
    }
}

impl NewtonLoss for HalfSquared {
    #[inline(always)]
    fn hessian(&self, scores: &[f64], _: &[f64], hessian: &mut [f64]) {
        write_diagonal(hessian, scores.iter().map(|_| 1.0));
    }

    #[inline(always)]
    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        dual.iter().zip(targets).map(|(u, y)| u * (y + 0.5 * u)).sum()
    }

    fn spec(&self) -> Option<LossSpec> {
        Some(LossKind::Squared.into())
    }
}

impl ListedLoss for HalfSquared {
    const DESCRIPTION: Description = Description {
        name: "squared",
        title: None,
        target: TargetKind::Numbers,
        link: Link::Identity,
        error_name: "MSE",
        error_scale: 2.0,
        has_dispersion: true,
        parameters: &[],
    };

    fn from_spec(_: &LossSpec) -> Self {
        Self
    }
}
