//! Sparse columns that a solver sees only through some mixtures of them.

use std::ops::Range;

use risk_core::SparseBuffer;
use serde::{Deserialize, Serialize};

use crate::simd::vectorised;
use crate::vector::{add_scaled, dot};

/// A matrix L from a solver's weights θ to those of the stored sparse columns, w = Lθ. The solver's features are
/// then xL, its *directions*.
///
/// A row has few stored columns however many directions there are, so scores and gradients go by way of w. Each stored
/// column loads on one run of directions. Within a row of data, each run is the same as the one before or lies after it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Loadings {
    /// The first direction of each column's run.
    firsts: Vec<usize>,
    /// Where each column's loadings start among the `values`, and the last ones end.
    starts: Vec<usize>,
    values: Vec<f64>,
    directions: usize,
}

impl Default for Loadings {
    fn default() -> Self {
        Self { firsts: Vec::new(), starts: vec![0], values: Vec::new(), directions: 0 }
    }
}

impl Loadings {
    /// Adds a column, with its `loadings` on the directions from `first` on.
    pub fn push(&mut self, first: usize, loadings: impl IntoIterator<Item = f64>) {
        let start = self.values.len();
        self.values.extend(loadings);
        self.firsts.push(first);
        self.starts.push(self.values.len());
        self.directions = self.directions.max(first + self.values.len() - start);
    }

    /// The number of stored columns.
    pub fn columns(&self) -> usize {
        self.firsts.len()
    }

    /// The number of directions.
    pub fn directions(&self) -> usize {
        self.directions
    }

    /// The number of loadings.
    pub fn values(&self) -> usize {
        self.values.len()
    }

    /// The directions that a `column` loads on, and how much on each.
    ///
    /// # Panics
    /// If there is no such column.
    #[inline]
    pub fn of(&self, column: usize) -> (Range<usize>, &[f64]) {
        let loadings = &self.values[self.starts[column]..self.starts[column + 1]];
        (self.firsts[column]..self.firsts[column] + loadings.len(), loadings)
    }

    /// Writes Lθ into `weights`.
    ///
    /// # Panics
    /// If `theta` is too short, or `weights` too long.
    pub fn multiply(&self, theta: &[f64], weights: &mut [f64]) {
        for (column, weight) in weights.iter_mut().enumerate() {
            let (run, loadings) = self.of(column);
            *weight = if let [only] = loadings {
                only * theta[run.start]
            } else {
                dot(loadings, &theta[run])
            };
        }
    }

    /// Adds Lᵀ times the columns' `sums` to those of the directions.
    ///
    /// # Panics
    /// If `sums` is too long, or `pulled` too short.
    pub fn add_pulled_back(&self, sums: &[f64], pulled: &mut [f64]) {
        for (column, &sum) in sums.iter().enumerate() {
            if sum != 0.0 {
                let (run, loadings) = self.of(column);
                add_scaled(&mut pulled[run], sum, loadings);
            }
        }
    }

    /// Hands `visit` each run of directions in xL with its values, for the row x with these `indices` and `values`.
    #[inline(always)]
    pub(crate) fn for_each_run(
        &self,
        (indices, values): (&[u32], &[f64]),
        mixed: &mut Vec<f64>,
        mut visit: impl FnMut(Range<usize>, &[f64]),
    ) {
        let mut last = 0..0;
        mixed.clear();
        for (&column, &value) in indices.iter().zip(values) {
            let (run, loadings) = self.of(column as usize);
            if run == last {
                add_scaled(mixed, value, loadings);
            } else if !run.is_empty() {
                visit(std::mem::replace(&mut last, run), mixed);
                mixed.clear();
                mixed.extend(loadings.iter().map(|loading| value * loading));
            }
        }
        visit(last, mixed);
    }

    /// Adds xL to `rows`, for that `row` x.
    pub(super) fn push_row(
        &self,
        row: (&[u32], &[f64]),
        mixed: &mut Vec<f64>,
        rows: &mut SparseBuffer,
    ) {
        vectorised(
            #[inline(always)]
            || {
                self.for_each_run(
                    row,
                    mixed,
                    #[inline(always)]
                    |run, values| {
                        rows.indices.extend(run.start as u32..run.end as u32);
                        rows.values.extend_from_slice(values);
                    },
                );
            },
        );
        rows.end_row();
    }
}
