//! The memory that each method holds.

use risk_grad::Form;

use super::{Algorithm, SPARSE_HESSIAN_LIMIT, Start};
use crate::cox::SLOT_VALUES;
use crate::size::{MATRIX_LIMIT, Size};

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

    pub(super) fn at_least(self, other: Self) -> Self {
        Self {
            shared: self.shared.max(other.shared),
            per_fit: self.per_fit.max(other.per_fit),
            per_worker: self.per_worker.max(other.per_worker),
            per_summariser: self.per_summariser.max(other.per_summariser),
        }
    }
}

impl Size {
    pub(super) fn elimination_cost(self) -> Cost {
        let sums = 8 * (self.features - self.most_levels + 1) * (self.features + 1);
        Cost {
            per_fit: 8 * sums + 8 * 60 * self.parameters,
            per_worker: 2 * sums,
            ..Cost::default()
        }
    }

    pub(super) fn cost(self, algorithm: Algorithm, form: Form, fits: usize) -> Cost {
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
            // Hazards go out and their sums come back, and for a Hessian so do each slot's moments.
            let moments = (self.sent_slots * parameters).min(SLOT_VALUES.max(parameters.pow(2)));
            let by_slot = 72 * self.sent_slots + if has_hessian { 24 * moments } else { 0 };
            Cost {
                per_fit: 8 * ((30 + 2 * self.history()) * parameters + 8 * self.features)
                    + 4 * hessian
                    + 3 * by_slot,
                per_worker: 8 * (3 * parameters + self.outputs.pow(2) * 4) + hessian + by_slot,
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
                let mut own = steps(self.parameters, may_form_hessian);
                if self.suits_hessians_by_output() && !may_form_hessian {
                    let hessians = 8 * self.outputs * (self.features + 1).pow(2);
                    own.per_fit += hessians;
                    own.per_worker += hessians;
                }
                both(moments(5 + 2 * self.outputs), own)
            }
            Algorithm::Newton { start: Start::Sample, may_form_hessian } => {
                let gram = 8 * width * width;
                let own =
                    Cost { per_fit: 4 * gram, per_summariser: fits * gram, ..Cost::default() };
                both(own, steps(self.parameters, may_form_hessian))
            }
            Algorithm::Newton { may_form_hessian, .. } => steps(self.parameters, may_form_hessian),
        }
    }
}
