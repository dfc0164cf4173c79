//! The choice of a method, and what it will cost, before any row is read.

mod cost;
mod preference;

use risk_core::{Curvature, NewtonLoss};
use risk_grad::{Form, Shape};

use crate::Solver;
use crate::size::{MATRIX_LIMIT, Size};
pub use cost::Cost;
use preference::PenaltyForm;

/// The most parameters in a working set of sparse features whose Hessian is formed.
pub(crate) const SPARSE_HESSIAN_LIMIT: usize = 3000;

/// Below this many multiplications (N·d²), the accurate form of the moments costs too little to avoid.
const SMALL_PROBLEM: f64 = 2e7;

/// The most bytes of sums that one task over remote rows is to send back.
const REMOTE_SUM_BYTES: usize = 100 << 20;
/// So many λ at once save more passes than a Hessian does.
const REMOTE_BATCH: usize = 10;

/// Whether a level's rows may have no curvature under `loss`, or share it with other levels.
fn is_uneven(loss: &dyn NewtonLoss) -> bool {
    loss.is_robust() || loss.has_risk_sets() || loss.spec().is_none()
}

/// What is to be solved on one set of rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Demand {
    /// The number of training sets, such as folds.
    pub fits: usize,
    /// The number of positive λ for each.
    pub lambdas: usize,
    /// Whether λ = 0 is wanted too.
    pub with_zero: bool,
}

impl Demand {
    /// One fit at `lambda`.
    pub fn one_fit(lambda: f64) -> Self {
        Self { fits: 1, lambdas: usize::from(lambda != 0.0), with_zero: lambda == 0.0 }
    }
}

/// A way to a certified optimum.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    /// Ridge with squared loss: one decomposition of the moments serves every λ.
    Spectral,
    /// Squared loss: an active set, of weights or of blocks, on the moments.
    ActiveSet,
    /// A few features at a time, with a proof that the other weights stay zero.
    WorkingSet,
    /// Ridge on more features than rows: quasi-Newton steps on their principal axes.
    Rotated,
    /// Quasi-Newton steps, each one pass.
    Newton {
        /// The first model of the curvature.
        start: Start,
        /// Whether the whole Hessian may be formed, once slow steps have cost as much.
        may_form_hessian: bool,
    },
}

/// What quasi-Newton steps first know of the curvature.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// Its diagonal, so that no d×d matrix exists.
    Diagonal,
    /// The features' Gram matrix.
    Gram,
    /// That of a sample of the rows.
    Sample,
    /// All of it.
    Hessian,
}

/// How a [`Path`](crate::Path) is to be solved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Plan {
    /// The method for a positive λ.
    pub algorithm: Algorithm,
    /// What it holds.
    pub cost: Cost,
    /// How many λ to ask a path for at once.
    pub batch: usize,
    /// Whether those take their steps in the same passes, and not each from the one before.
    pub is_side_by_side: bool,
    /// Whether each positive λ is solved directly, by eliminating the largest text column. Steps then only prove a fit.
    pub is_by_levels: bool,
    /// Whether λ = 0 costs no more than the rest of a path, and so can be a baseline.
    pub has_cheap_zero: bool,
    /// Whether λ = 0 is solved by eliminating the largest text column and, should that fail, whether a decomposition has room.
    pub(crate) eliminates: bool,
    pub(crate) may_decompose: bool,
    /// The form in which moments are first taken.
    pub(crate) form: Form,
    /// Whether the columns are first summarised through their moments, which are needed anyway.
    pub(crate) starts_from_moments: bool,
    /// Whether the moments cost little more than the passes that they replace.
    has_cheap_moments: bool,
}

impl Plan {
    /// The quickest method that fits in `memory` bytes with one fit and one worker, or else the smallest.
    pub fn choose(
        solver: &Solver,
        loss: &dyn NewtonLoss,
        shape: &Shape,
        demand: Demand,
        memory: usize,
    ) -> Self {
        let size = Size::of(shape, solver.bias);
        let is_quadratic = loss.curvature() == Curvature::Identity;
        let penalty = PenaltyForm::of(solver);
        // With very many folds, their Gram matrices would outweigh their rows.
        let has_thin_folds = demand.fits * size.features > 8 * size.rows;
        let is_small = size.rows as f64 * (size.features as f64).powi(2) <= SMALL_PROBLEM;
        let form = if is_small || has_thin_folds || size.rows <= size.features {
            Form::Factor
        } else {
            Form::Gram
        };
        let batch = ((1 << 20) / size.parameters).clamp(1, demand.lambdas.max(1));
        let eliminates = demand.with_zero
            && demand.lambdas == 0
            && size.suits_elimination()
            && solver.bias
            && solver.bounds.is_empty()
            && !is_uneven(loss);
        let has_zero = demand.with_zero && size.allows_zero(is_quadratic);

        let hessians_at_zero = if is_quadratic {
            0.0
        } else if loss.is_robust() {
            25.0
        } else {
            5.0
        };

        let plan_of = |algorithm: Algorithm| {
            let mut cost = size.cost(algorithm, form, demand.fits);
            if has_zero {
                let exact = Algorithm::Newton { start: Start::Hessian, may_form_hessian: true };
                let spectral = size.cost(Algorithm::Spectral, form, demand.fits);
                cost = cost.at_least(spectral);
                if !is_quadratic {
                    cost = cost.at_least(size.cost(exact, form, demand.fits));
                    cost.per_fit += spectral.per_fit / 4;
                }
            }
            if solver.free_features() > 0 {
                // A certificate takes the Hessian of the free weights.
                let hessian =
                    8 * (size.outputs * (solver.free_features() + 1)).min(MATRIX_LIMIT).pow(2);
                cost.per_fit += 4 * hessian + 8 * 40 * size.parameters;
                cost.per_worker += hessian;
            }
            // The models of a batch, as found and as scored.
            cost.per_fit += 8 * 4 * batch * size.parameters;
            let uses_moments = matches!(
                algorithm,
                Algorithm::Spectral
                    | Algorithm::ActiveSet
                    | Algorithm::Rotated
                    | Algorithm::Newton { start: Start::Gram, .. }
            );
            let is_tall = size.features < size.rows - size.rows / demand.fits.max(5);
            let has_cheap_zero = algorithm == Algorithm::Spectral
                || (is_tall
                    && size.has_cheap_zero(hessians_at_zero)
                    && (algorithm == Algorithm::ActiveSet
                        || size.parameters <= 1500
                        || (!size.is_sparse && size.parameters <= MATRIX_LIMIT)));
            Self {
                algorithm,
                cost,
                batch,
                is_side_by_side: false,
                is_by_levels: false,
                has_cheap_zero: has_cheap_zero && !size.is_remote,
                has_cheap_moments: is_quadratic
                    && !is_small
                    && size.gram_work() <= 15.0 * size.pass_work(),
                eliminates: false,
                may_decompose: has_zero && cost.bytes(1, 1) <= memory,
                form,
                starts_from_moments: uses_moments || (has_zero && demand.lambdas == 0),
            }
        };
        let preferred = plan_of(size.preferred(loss, penalty, demand));
        let smallest =
            plan_of(Algorithm::Newton { start: Start::Diagonal, may_form_hessian: false });
        if eliminates {
            let cost = if smallest.may_decompose { smallest.cost } else { size.elimination_cost() };
            return Self { eliminates, starts_from_moments: false, cost, ..smallest };
        }
        if is_quadratic
            && matches!(penalty, PenaltyForm::Ridge | PenaltyForm::UnevenRidge)
            && matches!(preferred.algorithm, Algorithm::Newton { .. })
            && demand.lambdas > 1
            && solver.bias
            && size.has_cheap_elimination()
        {
            let (steps, own) = (smallest.cost, size.elimination_cost());
            let cost = Cost { per_fit: steps.per_fit + own.per_fit, ..steps.at_least(own) };
            if cost.bytes(1, 1) <= memory {
                return Self { is_by_levels: true, cost, ..smallest };
            }
        }
        if size.is_remote {
            let lighter = match preferred.algorithm {
                Algorithm::Newton {
                    start: start @ (Start::Diagonal | Start::Gram | Start::Sample),
                    ..
                } => plan_of(Algorithm::Newton { start, may_form_hessian: false }),
                _ => preferred,
            };
            let [preferred, lighter, smallest] =
                [preferred, lighter, smallest].map(|plan| plan.in_few_passes(size, demand, memory));
            let has_room = |plan: &Self| {
                let Cost { per_worker, per_summariser, .. } = plan.cost;
                per_summariser.max(demand.fits * per_worker) <= REMOTE_SUM_BYTES
                    && plan.cost.bytes(demand.fits, 1) <= memory
            };
            let is_broad = preferred.batch >= demand.lambdas.min(REMOTE_BATCH);
            return is_broad
                .then_some(preferred)
                .into_iter()
                .chain([lighter])
                .find(has_room)
                .unwrap_or(smallest);
        }
        if preferred.cost.bytes(1, 1) <= memory.max(smallest.cost.bytes(1, 1)) {
            preferred
        } else {
            smallest
        }
    }

    /// The same for remote rows, where passes are the whole cost: as many λ as there is room for go side by side.
    fn in_few_passes(self, size: Size, demand: Demand, memory: usize) -> Self {
        if !matches!(self.algorithm, Algorithm::Newton { .. }) {
            return self;
        }
        let (Cost { shared, per_fit, per_worker, .. }, fits) = (self.cost, demand.fits + 1);
        let room = memory.saturating_sub(shared) / 2 / fits / (per_fit + per_worker);
        let batch = room.min(REMOTE_SUM_BYTES / fits / per_worker).clamp(1, demand.lambdas.max(1));
        let solved = 8 * demand.lambdas * size.parameters;
        let cost =
            Cost { per_fit: batch * per_fit + solved, per_worker: batch * per_worker, ..self.cost };
        Self { cost, batch, is_side_by_side: true, ..self }
    }

    /// The form in which the moments of every part are at hand, if they are.
    pub fn moments(&self) -> Option<Form> {
        self.starts_from_moments.then_some(self.form)
    }

    /// The same plan for a path that may never be solved, as descent's reference is.
    pub fn in_reserve(self) -> Self {
        Self { starts_from_moments: self.starts_from_moments && self.has_cheap_moments, ..self }
    }
}
