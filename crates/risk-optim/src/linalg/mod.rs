//! Dense linear algebra on `ndarray` types. Nothing here depends on the thread count.

pub(crate) mod decompose;

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::solvers::{Llt, Solve};
use faer::{Accum, MatMut, Par, Side};
use faer_ext::{IntoFaer, IntoNdarray};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;
use risk_grad::{Moments, Scaling};

use crate::OptimError;

/// Rows or columns in one thread's share of a product.
pub(crate) const STRIP: usize = 1024;

/// `target` = `left` · `right`, on one thread.
pub(crate) fn multiply_into(
    target: ArrayViewMut2<f64>,
    left: ArrayView2<f64>,
    right: ArrayView2<f64>,
) {
    matmul(target.into_faer(), Accum::Replace, left.into_faer(), right.into_faer(), 1.0, Par::Seq);
}

/// `left` · `right`, threaded over strips of the longer side.
pub(crate) fn product(left: ArrayView2<f64>, right: ArrayView2<f64>) -> Array2<f64> {
    let mut result = Array2::zeros((left.nrows(), right.ncols()));
    let axis = Axis(usize::from(right.ncols() > left.nrows()));
    let strips: Vec<_> = result.axis_chunks_iter_mut(axis, STRIP).collect();
    strips.into_par_iter().enumerate().for_each(|(index, strip)| {
        let span = index * STRIP..index * STRIP + strip.len_of(axis);
        match axis {
            Axis(0) => multiply_into(strip, left.slice(s![span, ..]), right),
            _ => multiply_into(strip, left, right.slice(s![.., span])),
        }
    });
    result
}

/// Adds `left` · `right`, known to be symmetric, to the lower triangle of `target`.
pub(crate) fn add_lower_product(
    target: ArrayViewMut2<f64>,
    left: ArrayView2<f64>,
    right: ArrayView2<f64>,
) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    let (left, right) = (left.into_faer(), right.into_faer());
    triangular::matmul(
        target.into_faer(),
        lower,
        Accum::Add,
        left,
        full,
        right,
        full,
        1.0,
        Par::Seq,
    );
}

/// mean x̃x̃ᵀ (d×d, row by row) and mean yx̃ᵀ (m×d), for the features x̃ on the scale of `scaling`.
pub(crate) fn second_moments(
    moments: &Moments,
    scaling: &Scaling,
    bias: bool,
) -> (Array2<f64>, Array2<f64>) {
    let features = moments.features();
    let mut products = moments.covariance();
    if !bias {
        let means = moments.summary().means;
        for (mut row, &mean) in products.rows_mut().into_iter().zip(&means) {
            row.scaled_add(mean, &means);
        }
    }
    let inverse = &scaling.inverse_scales;
    let gram = Array2::from_shape_fn((features, features), |(i, j)| {
        products[[i, j]] * inverse[j] * inverse[i]
    });
    (gram, &products.slice(s![features.., ..features]) * inverse)
}

/// These rows of a square `matrix`, in the same columns.
pub(crate) fn submatrix(matrix: ArrayView2<f64>, members: &[usize]) -> Array2<f64> {
    let mut entries = Vec::with_capacity(members.len().pow(2));
    for &member in members {
        let row = matrix.row(member);
        entries.extend(members.iter().map(|&other| row[other]));
    }
    Array2::from_shape_vec((members.len(), members.len()), entries).expect("a square")
}

/// The Cholesky factor of a positive semidefinite matrix plus a diagonal.
pub(crate) struct Cholesky(Llt<f64>);

impl Cholesky {
    /// Factors `matrix` + diag(`diagonal`), with the least damping that makes it positive
    /// definite. Each variable is damped in proportion to its own curvature, if it has any to speak of.
    pub(crate) fn damped(matrix: ArrayView2<f64>, diagonal: &[f64]) -> Result<Self, OptimError> {
        let scale = largest_magnitude(matrix.diag());
        let scale = if scale > 0.0 { scale } else { 1.0 };
        let factor = |damping: f64| {
            // It is symmetric, and its transpose is copied in order.
            let mut damped = matrix.t().into_faer().to_owned();
            diagonal.iter().enumerate().for_each(|(i, entry)| {
                damped[(i, i)] += entry + damping * damped[(i, i)].max(1e-4 * scale)
            });
            damped.llt(Side::Lower).ok()
        };
        [1e-16, 1e-13, 1e-10, 1e-7, 1e-4, 1e-1]
            .into_iter()
            .find_map(factor)
            .map(Self)
            .ok_or(OptimError::Decomposition)
    }

    pub(crate) fn solve(&self, vector: &mut [f64]) {
        self.0.solve_in_place(MatMut::from_column_major_slice_mut(vector, self.0.L().nrows(), 1));
    }

    /// The upper factor U, with UᵀU the matrix.
    pub(crate) fn upper(&self) -> ArrayView2<'_, f64> {
        self.0.L().into_ndarray().reversed_axes()
    }
}

/// Solves `upper` · X = B in place, or `upper`ᵀ · X = B if `transposed`. Each row of `sides` is one b.
pub(crate) fn solve_triangular(
    upper: ArrayView2<f64>,
    transposed: bool,
    sides: ArrayViewMut2<f64>,
) {
    let (upper, sides) = (upper.into_faer(), sides.reversed_axes().into_faer());
    if transposed {
        upper.transpose().solve_lower_triangular_in_place(sides);
    } else {
        upper.solve_upper_triangular_in_place(sides);
    }
}

/// The largest absolute value, or zero if there is none.
pub(crate) fn largest_magnitude<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().fold(0.0, |largest, value| value.abs().max(largest))
}
