//! What a loss must provide.
//!
//! The methods for many rows have defaults that vectorise, if those for one row are inlined.

use std::slice::{from_mut, from_ref};
use std::sync::Arc;

use super::{Description, LossSpec};

/// A convex, differentiable loss ℓ(z, y) of one row's scores z and targets y.
///
/// Every slice has one entry for each output, and for each row if there are several.
#[auto_impl::auto_impl(&)]
pub trait Loss: Send + Sync {
    /// Returns ℓ(z, y) and writes ∂ℓ/∂z into `gradient`.
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64;

    /// The same for as many rows as `values` has room for.
    fn values_and_gradients(
        &self,
        scores: &[f64],
        targets: &[f64],
        gradients: &mut [f64],
        values: &mut [f64],
    ) {
        let outputs = outputs_of(scores, values.len());
        if outputs == 1 {
            return vectorised(
                #[inline(always)]
                move || {
                    for (((z, y), slope), value) in
                        scores.iter().zip(targets).zip(gradients).zip(values)
                    {
                        *value = self.value_and_gradient(from_ref(z), from_ref(y), from_mut(slope));
                    }
                },
            );
        }
        each_row(self, scores, targets, gradients, values);
    }

    /// What is known of ∂²ℓ/∂z² everywhere. Step-size proofs rest on it.
    fn curvature(&self) -> Curvature {
        Curvature::Unbounded
    }
}

/// A [`Loss`] with what the exact solvers need: a second derivative, and a conjugate to certify by.
#[auto_impl::auto_impl(&)]
pub trait NewtonLoss: Loss {
    /// Writes ∂²ℓ/∂z², m×m and row by row, into `hessian`.
    fn hessian(&self, scores: &[f64], targets: &[f64], hessian: &mut [f64]);

    /// The convex conjugate ℓ*(u) = sup over z of u·z − ℓ(z, y): infinite outside its domain.
    ///
    /// −ℓ*(0) is the least that the row can lose, from which its deviance is measured.
    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64;

    /// [`hessian`](Self::hessian) for several rows.
    fn hessians(&self, scores: &[f64], targets: &[f64], hessians: &mut [f64]) {
        let outputs = outputs_of(hessians, scores.len());
        if outputs == 1 {
            return vectorised(
                #[inline(always)]
                move || {
                    for ((z, y), hessian) in scores.iter().zip(targets).zip(hessians) {
                        self.hessian(from_ref(z), from_ref(y), from_mut(hessian));
                    }
                },
            );
        }
        vectorised(
            #[inline(always)]
            move || {
                let rows = scores.chunks(outputs).zip(targets.chunks(outputs));
                for ((z, y), hessian) in rows.zip(hessians.chunks_mut(outputs * outputs)) {
                    self.hessian(z, y, hessian);
                }
            },
        );
    }

    /// Only the diagonals of those, for rows of so many `outputs`.
    fn diagonals(&self, scores: &[f64], targets: &[f64], outputs: usize, diagonals: &mut [f64]) {
        if outputs <= 1 {
            return self.hessians(scores, targets, diagonals);
        }
        let mut hessian = vec![0.0; outputs * outputs];
        let rows = scores.chunks(outputs).zip(targets.chunks(outputs));
        for ((z, y), diagonal) in rows.zip(diagonals.chunks_mut(outputs)) {
            self.hessian(z, y, &mut hessian);
            let own = hessian.iter().step_by(outputs + 1);
            diagonal.iter_mut().zip(own).for_each(|(entry, own)| *entry = *own);
        }
    }

    /// [`hessians`](Self::hessians), as expected of targets that the scores predict rightly. Standard errors rest on these.
    fn expected_hessians(&self, scores: &[f64], targets: &[f64], hessians: &mut [f64]) {
        let Some(power) = self.variance_power() else {
            return self.hessians(scores, targets, hessians);
        };
        let outputs = outputs_of(hessians, scores.len());
        for (scores, hessian) in scores.chunks(outputs).zip(hessians.chunks_mut(outputs * outputs))
        {
            write_diagonal(hessian, scores.iter().map(|score| crate::exp((2.0 - power) * score)));
        }
    }

    /// [`conjugate`](Self::conjugate) for as many rows as `values` has room for.
    fn conjugates(&self, duals: &[f64], targets: &[f64], values: &mut [f64]) {
        let outputs = outputs_of(duals, values.len());
        if outputs == 1 {
            return vectorised(
                #[inline(always)]
                move || {
                    for ((u, y), value) in duals.iter().zip(targets).zip(values) {
                        *value = self.conjugate(from_ref(u), from_ref(y));
                    }
                },
            );
        }
        vectorised(
            #[inline(always)]
            move || {
                for ((u, y), value) in
                    duals.chunks(outputs).zip(targets.chunks(outputs)).zip(values)
                {
                    *value = self.conjugate(u, y);
                }
            },
        );
    }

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

    /// Turns a row's scores into what they predict: values, rates, or a probability for each class.
    fn inverse_link(&self, _scores: &mut Vec<f64>) {}

    /// Whether adding one constant to all of a row's scores leaves the loss unchanged.
    fn is_shift_invariant(&self) -> bool {
        false
    }

    /// For one output, a positive c with |ℓ‴| ≤ c·ℓ″ at every score. With a bound on ℓ″, it spares
    /// ridge certificates a pass.
    fn curvature_decay(&self) -> Option<f64> {
        None
    }

    /// The p of a variance that grows as the mean to the power p, if the loss is of that family.
    fn variance_power(&self) -> Option<f64> {
        None
    }

    /// Whether it is for counts, whose variance follows from their mean with no factor left to measure.
    fn is_for_counts(&self) -> bool {
        self.variance_power() == Some(1.0)
    }

    /// If it has a kink: the width, in units of the score, over which that is rounded off. At zero it is not.
    fn width(&self) -> Option<f64> {
        None
    }

    /// If it has a kink: the same loss at another `width`. That must never lie below the loss at a width of zero,
    /// and must keep to the same range of slopes, which then certify that loss too.
    fn smoothed(&self, _width: f64) -> Option<Arc<dyn NewtonLoss>> {
        None
    }

    /// If it is all but straight for most rows: the same loss, whose Hessians lean by `caution`, from 0 to 1, towards those of
    /// reweighted least squares. A Newton step then heeds the rows that it is about to meet.
    fn cautious(&self, _caution: f64) -> Option<Arc<dyn NewtonLoss>> {
        None
    }

    /// Whether its curvature is in only some rows, so that a fit takes many more steps.
    fn is_robust(&self) -> bool {
        self.cautious(1.0).is_some()
    }

    /// Whether it is [Cox's](crate::Cox), whose rows meet in risk sets. Its targets are then [spells](crate::survival::Spell).
    fn has_risk_sets(&self) -> bool {
        false
    }

    /// Its name and parameters, if it is a listed one.
    fn spec(&self) -> Option<LossSpec> {
        None
    }

    /// What another process builds the same loss from, if it can.
    fn recipe(&self) -> Option<super::LossRecipe<'_>> {
        self.spec().map(super::LossRecipe::Listed)
    }
}

/// A loss with a place in [`LossKind`](super::LossKind).
pub trait ListedLoss: NewtonLoss + Sized {
    /// How it is named and shown, and which parameters it takes.
    const DESCRIPTION: Description;

    /// The loss with the parameters of `spec`.
    fn from_spec(spec: &LossSpec) -> Self;
}

/// [`Loss::values_and_gradients`], one row at a time.
pub(super) fn each_row(
    loss: &(impl Loss + ?Sized),
    scores: &[f64],
    targets: &[f64],
    gradients: &mut [f64],
    values: &mut [f64],
) {
    let outputs = outputs_of(scores, values.len());
    let rows = scores.chunks(outputs).zip(targets.chunks(outputs));
    for (((z, y), slopes), value) in rows.zip(gradients.chunks_mut(outputs)).zip(values) {
        *value = loss.value_and_gradient(z, y, slopes);
    }
}

fn outputs_of(values: &[f64], rows: usize) -> usize {
    values.len().div_ceil(rows.max(1)).max(1)
}

/// Runs `work`, compiled for the widest instruction set that this processor has.
#[inline(always)]
pub(super) fn vectorised(work: impl FnOnce()) {
    pulp::Arch::new().dispatch(work);
}

/// Writes the diagonal Hessian of a loss that treats its outputs one by one.
#[inline(always)]
pub(super) fn write_diagonal(hessian: &mut [f64], diagonal: impl ExactSizeIterator<Item = f64>) {
    hessian.fill(0.0);
    let stride = diagonal.len() + 1;
    for (output, value) in diagonal.enumerate() {
        if let Some(entry) = hessian.get_mut(output * stride) {
            *entry = value;
        }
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
