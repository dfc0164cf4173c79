//! A Cholesky factor that gains and loses one variable at a time, in O(n²) each.

use ndarray::{ArrayView2, s};
use risk_grad::vector::{add_scaled, dot};

use crate::OptimError;
use crate::linalg::Cholesky;

/// A dependent variable gets this share of its diagonal as a pivot. The next step is then a long
/// one along the dependence, and ends where some other variable reaches zero and leaves.
const LEAST_PIVOT: f64 = 1e-15;

/// A smaller share of the diagonal may be only the rounding of a zero.
const DEPENDENT_PIVOT: f64 = 1e-8;

/// U, upper triangular with UᵀU = H. Row i holds columns i and up.
#[derive(Debug, Default)]
pub(super) struct Factor {
    rows: Vec<Vec<f64>>,
}

impl Factor {
    /// The factor of `matrix` + diag(`diagonal`).
    pub(super) fn of(matrix: ArrayView2<f64>, diagonal: &[f64]) -> Result<Self, OptimError> {
        let cholesky = Cholesky::damped(matrix, diagonal)?;
        Ok(Self {
            rows: (0..diagonal.len())
                .map(|i| cholesky.upper().slice(s![i, i..]).to_vec())
                .collect(),
        })
    }

    /// Adds a variable, given its `column` of H against the others (overwritten) and its `diagonal`.
    /// One that depends on the others is added only if `may_depend`. Returns whether it was independent.
    pub(super) fn push(&mut self, column: &mut [f64], diagonal: f64, may_depend: bool) -> bool {
        self.solve_transposed(column);
        let pivot = diagonal - dot(column, column);
        let is_independent = pivot > DEPENDENT_PIVOT * diagonal;
        if !(is_independent || may_depend) {
            return false;
        }
        self.rows.iter_mut().zip(&*column).for_each(|(row, &entry)| row.push(entry));
        self.rows.push(vec![pivot.max(LEAST_PIVOT * diagonal).max(f64::MIN_POSITIVE).sqrt()]);
        is_independent
    }

    /// Removes the variable at `position`, by rotating the rest of its row into the rows below.
    pub(super) fn remove(&mut self, position: usize) {
        for (i, row) in self.rows[..position].iter_mut().enumerate() {
            row.remove(position - i);
        }
        let mut leftover = self.rows.remove(position);
        for (offset, row) in (1..).zip(&mut self.rows[position..]) {
            let leftover = &mut leftover[offset..];
            let length = row[0].hypot(leftover[0]);
            let (cosine, sine) = (row[0] / length, leftover[0] / length);
            for (kept, left) in row.iter_mut().zip(leftover) {
                (*kept, *left) = (cosine * *kept + sine * *left, cosine * *left - sine * *kept);
            }
        }
    }

    /// Solves Hx = `vector` in place.
    pub(super) fn solve(&self, vector: &mut [f64]) {
        self.solve_transposed(vector);
        for (i, row) in self.rows.iter().enumerate().rev() {
            vector[i] = (vector[i] - dot(&row[1..], &vector[i + 1..])) / row[0];
        }
    }

    fn solve_transposed(&self, vector: &mut [f64]) {
        for (i, row) in self.rows.iter().enumerate() {
            vector[i] /= row[0];
            let (done, rest) = vector.split_at_mut(i + 1);
            add_scaled(rest, -done[i], &row[1..]);
        }
    }
}
