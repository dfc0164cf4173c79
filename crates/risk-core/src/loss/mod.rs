//! The loss of one row, as a function of its scores.

mod half_squared;

pub use half_squared::HalfSquared;

/// A convex, differentiable loss ℓ(z, y) of one row's scores z and targets y.
///
/// Every slice has one entry for each output.
pub trait Loss: Sync {
    /// Returns ℓ(z, y) and writes ∂ℓ/∂z into `gradient`.
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64;

    /// What is known of ∂²ℓ/∂z² everywhere. Step-size proofs rest on it.
    fn curvature(&self) -> Curvature {
        Curvature::Unbounded
    }
}

impl<L: Loss + ?Sized> Loss for &L {
    #[inline(always)]
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        (**self).value_and_gradient(scores, targets, gradient)
    }

    fn curvature(&self) -> Curvature {
        (**self).curvature()
    }
}

/// What holds for the second derivative of a [`Loss`] at every score.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Curvature {
    /// The loss is ½‖z − y‖², so the second derivative is the identity.
    Identity,
    /// No eigenvalue of the second derivative exceeds this.
    AtMost(f64),
    /// There is no bound, or none is known.
    Unbounded,
}
