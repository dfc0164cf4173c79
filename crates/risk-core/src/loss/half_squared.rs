use super::{Curvature, Loss, NewtonLoss, write_diagonal};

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
    fn hessian(&self, scores: &[f64], _: &[f64], hessian: &mut [f64]) {
        write_diagonal(hessian, scores.iter().map(|_| 1.0));
    }

    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        dual.iter().zip(targets).map(|(u, y)| u * (y + 0.5 * u)).sum()
    }
}
