//! The loss of one row, as a function of its scores.

mod exponential;
mod half_squared;
mod huber;
mod logistic;
mod poisson;
mod softmax;

pub use half_squared::HalfSquared;
pub use huber::Huber;
pub use logistic::Logistic;
pub use poisson::Poisson;
pub use softmax::Softmax;

/// A convex, differentiable loss ℓ(z, y) of one row's scores z and targets y.
///
/// Every slice has one entry for each output.
pub trait Loss: Sync {
    /// Returns ℓ(z, y) and writes ∂ℓ/∂z into `gradient`.
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64;

    /// The same for as many rows as `values` has room for, stored one after another. A loss needs
    /// its own version only to be faster.
    #[inline(always)]
    fn values_and_gradients(
        &self,
        scores: &[f64],
        targets: &[f64],
        gradients: &mut [f64],
        values: &mut [f64],
    ) {
        let outputs = scores.len().div_ceil(values.len().max(1)).max(1);
        let rows =
            scores.chunks(outputs).zip(targets.chunks(outputs)).zip(gradients.chunks_mut(outputs));
        for (((scores, targets), gradient), value) in rows.zip(values) {
            *value = self.value_and_gradient(scores, targets, gradient);
        }
    }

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

    #[inline(always)]
    fn values_and_gradients(
        &self,
        scores: &[f64],
        targets: &[f64],
        gradients: &mut [f64],
        values: &mut [f64],
    ) {
        (**self).values_and_gradients(scores, targets, gradients, values);
    }

    fn curvature(&self) -> Curvature {
        (**self).curvature()
    }
}

/// A [`Loss`] with what the exact solvers need: a second derivative, and a conjugate to certify by.
pub trait NewtonLoss: Loss {
    /// Writes ∂²ℓ/∂z², m×m and row by row, into `hessian`.
    fn hessian(&self, scores: &[f64], targets: &[f64], hessian: &mut [f64]);

    /// The convex conjugate ℓ*(u) = sup over z of u·z − ℓ(z, y): infinite outside its domain.
    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64;

    /// Checks that the loss is defined for these targets.
    ///
    /// # Errors
    /// A description of the targets that it does take.
    fn check_targets(&self, _targets: &[f64]) -> Result<(), &'static str> {
        Ok(())
    }

    /// Turns the mean target into constant scores that fit well, where solvers start.
    ///
    /// An infinite score says that no constant is best, as for a single class.
    fn link(&self, _mean_targets: &mut [f64]) {}

    /// Whether adding one constant to all of a row's scores leaves the loss unchanged.
    fn is_shift_invariant(&self) -> bool {
        false
    }
}

/// p·ln p, extended by 0 at zero and by infinity below it.
fn entropy_term(p: f64) -> f64 {
    if p > 0.0 {
        p * p.ln()
    } else if p == 0.0 {
        0.0
    } else {
        f64::INFINITY
    }
}

/// Writes the diagonal Hessian of a loss that treats its outputs one by one.
fn write_diagonal(hessian: &mut [f64], diagonal: impl ExactSizeIterator<Item = f64>) {
    hessian.fill(0.0);
    hessian
        .iter_mut()
        .step_by(diagonal.len() + 1)
        .zip(diagonal)
        .for_each(|(entry, value)| *entry = value);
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
