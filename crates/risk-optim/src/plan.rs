//! The choice of a method, and what it will cost, before any row is read.

use risk_core::{Curvature, NewtonLoss};
use risk_grad::{Form, Shape};

use crate::Solver;
use crate::size::{MATRIX_LIMIT, Size};

/// Past this many features, a penalty with kinks is minimised on a working set.
const WORKING_SET_FEATURES: usize = 400;

/// The most parameters in a working set of sparse features whose Hessian is formed.
pub(crate) const SPARSE_HESSIAN_LIMIT: usize = 3000;

/// Up to this many entries, a pass over sparse rows is too quick to outweigh a step's work on every weight.
const FEW_ENTRIES: f64 = 4e6;

/// Up to this many features, their Gram matrix is worth having from the first step.
const GRAM_FEATURES: usize = 600;
const PATH_GRAM_FEATURES: usize = 1500;

/// Up to this many rows, work that is cubic in the rows is slight.
const FEW_ROWS: usize = 2000;

/// Below this many multiplications (N·d²), the accurate form of the moments costs too little to avoid.
const SMALL_PROBLEM: f64 = 2e7;

/// The most bytes of sums that one task over remote rows is to send back.
const REMOTE_SUM_BYTES: usize = 100 << 20;
/// So many λ at once save more passes than a Hessian does.
const REMOTE_BATCH: usize = 10;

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
    /// All of it.
    Hessian,
}

/// The most bytes that a plan holds, apart from the rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Cost {
    /// For all fits together.
    pub shared: usize,
    /// For each fit that is under way.
    pub per_fit: usize,
    /// For each thread in a pass, and each fit that the pass serves.
    pub per_worker: usize,
    /// For each thread in a pass that finds the moments.
    pub per_summariser: usize,
}

impl Cost {
    /// The bytes with this many `fits` under way and `workers` in each pass.
    pub fn bytes(self, fits: usize, workers: usize) -> usize {
        let pass =
            workers.saturating_mul(self.per_summariser.max(fits.saturating_mul(self.per_worker)));
        self.shared.saturating_add(fits.saturating_mul(self.per_fit)).saturating_add(pass)
    }

    fn at_least(self, other: Self) -> Self {
        Self {
            shared: self.shared.max(other.shared),
            per_fit: self.per_fit.max(other.per_fit),
            per_worker: self.per_worker.max(other.per_worker),
            per_summariser: self.per_summariser.max(other.per_summariser),
        }
    }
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
    /// Whether λ = 0 costs no more than the rest of a path, and so can be a baseline.
    pub has_cheap_zero: bool,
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
        let has_zero = demand.with_zero && size.allows_zero(is_quadratic);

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
                    && (algorithm == Algorithm::ActiveSet
                        || size.parameters <= 1500
                        || (!size.is_sparse && size.parameters <= MATRIX_LIMIT)));
            Self {
                algorithm,
                cost,
                batch,
                is_side_by_side: false,
                has_cheap_zero: has_cheap_zero && !size.is_remote,
                has_cheap_moments: is_quadratic
                    && !is_small
                    && size.gram_work() <= 15.0 * size.pass_work(),
                form,
                starts_from_moments: uses_moments || (has_zero && demand.lambdas == 0),
            }
        };
        let preferred = plan_of(size.preferred(is_quadratic, penalty, demand));
        let smallest =
            plan_of(Algorithm::Newton { start: Start::Diagonal, may_form_hessian: false });
        if size.is_remote {
            let lighter = match preferred.algorithm {
                Algorithm::Newton { start: start @ (Start::Diagonal | Start::Gram), .. } => {
                    plan_of(Algorithm::Newton { start, may_form_hessian: false })
                }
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

/// What the choice of a method depends on in a penalty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum PenaltyForm {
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
    fn of(solver: &Solver) -> Self {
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
    fn preferred(self, is_quadratic: bool, penalty: PenaltyForm, demand: Demand) -> Algorithm {
        use PenaltyForm::{Blocks, Kinked, LooseRidge, Ridge, UnevenRidge};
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
        match (is_quadratic, penalty) {
            (true, Ridge) if is_worth_decomposing => Algorithm::Spectral,
            (false, Ridge)
                if self.features > self.rows
                    && !self.is_sparse
                    && self.rows <= FEW_ROWS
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
                newton(if self.features <= GRAM_FEATURES || is_repaid {
                    Start::Gram
                } else {
                    Start::Diagonal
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

    fn cost(self, algorithm: Algorithm, form: Form, fits: usize) -> Cost {
        let width = self.features + self.outputs;
        let summary =
            |rows: usize| 8 * width * if form == Form::Gram { width } else { width.min(rows) };
        let parts = (fits + 1) * summary(self.rows.div_ceil(fits));
        // A Gram matrix that proves too coarse is joined by a factor.
        let forms = if form == Form::Gram { 2 } else { 1 };
        let moments = |matrices: usize| Cost {
            shared: forms * parts + parts / 8,
            per_fit: matrices * summary(self.rows),
            per_worker: 0,
            per_summariser: parts,
        };
        let steps = |parameters: usize, has_hessian: bool| {
            let hessian = if has_hessian { 8 * parameters.pow(2) } else { 0 };
            Cost {
                per_fit: 8 * ((30 + 2 * self.history()) * parameters + 8 * self.features)
                    + 4 * hessian,
                per_worker: 8 * (3 * parameters + self.outputs.pow(2) * 4) + hessian,
                ..Cost::default()
            }
        };
        let both = |first: Cost, second: Cost| Cost {
            per_fit: first.per_fit + second.per_fit,
            ..first.at_least(second)
        };
        match algorithm {
            Algorithm::Spectral => moments(if width > 4 * self.rows { 7 } else { 12 }),
            Algorithm::ActiveSet => Cost { per_fit: 8 * 7 * width * width, ..moments(0) },
            Algorithm::Rotated => {
                both(moments(7), steps((self.outputs * (self.rows + 1)).min(MATRIX_LIMIT), true))
            }
            Algorithm::WorkingSet => {
                let most = if self.is_sparse {
                    SPARSE_HESSIAN_LIMIT
                } else {
                    (2 * self.rows * self.outputs).clamp(1500, MATRIX_LIMIT)
                };
                let parameters = self.parameters.min(most);
                let copy = if self.is_sparse {
                    2 * self.rows
                        * (8 * (self.dense + self.outputs + 2) + 12 * self.entries.ceil() as usize)
                } else {
                    (16 << 20).max(8 * self.rows * parameters.min(self.rows))
                };
                let gathered = Cost { per_fit: 2 * copy, ..Cost::default() };
                let checks =
                    Cost { per_worker: 8 * 6 * self.parameters, ..steps(self.parameters, false) };
                both(both(steps(parameters, true), checks), gathered)
            }
            Algorithm::Newton { start: Start::Gram, may_form_hessian } => {
                both(moments(5 + 2 * self.outputs), steps(self.parameters, may_form_hessian))
            }
            Algorithm::Newton { may_form_hessian, .. } => steps(self.parameters, may_form_hessian),
        }
    }
}
