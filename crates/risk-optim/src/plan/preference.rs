//! The quickest method for a problem of some size, were there memory enough.

use risk_core::{Curvature, NewtonLoss};

use super::{Algorithm, Demand, Start, is_uneven};
use crate::Solver;
use crate::size::{MATRIX_LIMIT, Size};

/// Past this many features, a penalty with kinks is minimised on a working set.
const WORKING_SET_FEATURES: usize = 400;

/// Up to this many entries, a pass over sparse rows is too quick to outweigh a step's work on every weight.
const FEW_ENTRIES: f64 = 4e6;

/// Up to this many features, their Gram matrix is worth having from the first step.
const GRAM_FEATURES: usize = 600;
const PATH_GRAM_FEATURES: usize = 1500;

/// From this many mixed features on, their Gram matrix costs more than the steps that it would save.
const SAMPLED_FEATURES: usize = 300;

/// Up to this many rows, work that is cubic in the rows is slight.
const FEW_ROWS: usize = 2000;

/// About the passes that a rotation saves, unless the loss's curvature is uneven.
const ROTATION_PASSES: f64 = 600.0;

/// What the choice of a method depends on in a penalty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum PenaltyForm {
    /// The same parabola for every weight.
    Ridge,
    /// A parabola of its own for each.
    UnevenRidge,
    /// The same, but some are flat or bounded.
    LooseRidge,
    /// Most weights may rest at kinks.
    Kinked,
    /// Whole blocks may.
    Blocks,
}

impl PenaltyForm {
    pub(super) fn of(solver: &Solver) -> Self {
        match solver.penalty.ridge_strength() {
            Some(_) if solver.is_plain_ridge() => Self::Ridge,
            Some(_) if solver.bounds.is_empty() && solver.free_features() == 0 => Self::UnevenRidge,
            Some(_) => Self::LooseRidge,
            None if solver.penalty.block_strength() > 0.0 => Self::Blocks,
            None => Self::Kinked,
        }
    }
}

impl Size {
    pub(super) fn preferred(
        self,
        loss: &dyn NewtonLoss,
        penalty: PenaltyForm,
        demand: Demand,
    ) -> Algorithm {
        use PenaltyForm::{Blocks, Kinked, LooseRidge, Ridge, UnevenRidge};
        let is_quadratic = loss.curvature() == Curvature::Identity;
        let newton =
            |start| Algorithm::Newton { start, may_form_hessian: self.parameters <= MATRIX_LIMIT };
        let is_decomposable = self.rows.min(self.features) <= MATRIX_LIMIT
            && (!self.is_sparse
                || self.rows.min(self.features) * self.features <= MATRIX_LIMIT.pow(2));
        // Each λ takes some twenty passes, and a second of work is never worth avoiding.
        let passes = 20.0 * demand.lambdas as f64;
        let pass_budget =
            if self.is_remote { f64::INFINITY } else { (passes * self.pass_work()).max(4e9) };
        let is_worth_decomposing = is_decomposable
            && (!self.is_sparse || demand.lambdas == 0 || self.spectrum_work() <= pass_budget);
        let is_worth_factoring = !self.is_sparse || self.spectrum_work() / 4.0 <= pass_budget;
        let is_narrow = self.features <= self.rows.max(WORKING_SET_FEATURES);
        let is_worth_sampling = self.is_mixed
            && self.gram_stride() > 2
            && (SAMPLED_FEATURES..=PATH_GRAM_FEATURES).contains(&self.features)
            && !demand.with_zero;
        match (is_quadratic, penalty) {
            (_, Ridge | UnevenRidge) if is_worth_sampling && (is_quadratic || self.is_remote) => {
                newton(Start::Sample)
            }
            (true, Ridge) if is_worth_decomposing => Algorithm::Spectral,
            (false, Ridge)
                if self.features > self.rows
                    && !self.is_sparse
                    && self.rows <= FEW_ROWS
                    && (is_uneven(loss)
                        || self.spectrum_work()
                            <= (ROTATION_PASSES * self.pass_work()).max(1e9))
                    && !self.is_remote =>
            {
                Algorithm::Rotated
            }
            // Each λ takes a factor of its own.
            (true, UnevenRidge | LooseRidge) if self.features <= GRAM_FEATURES => {
                Algorithm::ActiveSet
            }
            (_, Ridge | UnevenRidge) => {
                // A path has passes enough to pay for a larger one.
                let is_repaid = self.features <= PATH_GRAM_FEATURES
                    && (self.is_remote
                        || (self.entries > self.features as f64 / 16.0 && demand.lambdas > 1));
                newton(match self.features <= GRAM_FEATURES || is_repaid {
                    // No other fold has these mixtures, so none would share their moments.
                    true if self.is_mixed && self.outputs == 1 => Start::Hessian,
                    true => Start::Gram,
                    false => Start::Diagonal,
                })
            }
            (true, Kinked) if is_narrow && self.features <= MATRIX_LIMIT && is_worth_factoring => {
                Algorithm::ActiveSet
            }
            (true, Blocks)
                if is_narrow && self.outputs == 1 && self.features <= PATH_GRAM_FEATURES =>
            {
                Algorithm::ActiveSet
            }
            _ if self.features <= WORKING_SET_FEATURES && self.suits_hessian() => {
                newton(Start::Hessian)
            }
            (_, Kinked | Blocks)
                if self.features > WORKING_SET_FEATURES
                    && !self.is_remote
                    && (!self.is_sparse
                        || (self.entries > 16.0
                            && self.entries * self.rows as f64 <= FEW_ENTRIES)
                        || self.rows <= FEW_ROWS) =>
            {
                Algorithm::WorkingSet
            }
            _ => newton(Start::Diagonal),
        }
    }
}
