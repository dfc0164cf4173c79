//! One decomposition of a least-squares problem, which then serves every λ.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::OptimError;
use crate::linalg::decompose::{Svd, symmetric_eigen};
use crate::linalg::{STRIP, add_lower_product, multiply_into, product};

/// The largest condition number at which wide data goes through its N×N kernel matrix.
const KERNEL_CONDITION_LIMIT: f64 = 1e6;

/// G = Vᵀ diag(e) V and cVᵀ, for the problem of minimising ½wᵀGw − cᵀw.
#[derive(Debug, Clone)]
pub(crate) struct Spectrum {
    /// V, r×d, with orthonormal rows. Directions in which the data does not vary are left out.
    pub(crate) basis: Array2<f64>,
    /// e, of length r, largest first.
    pub(crate) eigenvalues: Array1<f64>,
    /// cVᵀ, m×r.
    pub(crate) projections: Array2<f64>,
    /// Whether this came from a product of the data with itself, which loses twice the digits.
    pub(crate) is_squared: bool,
}

impl Spectrum {
    /// From G (d×d) and c (m×d), where G is known to have at least `nulls` zero eigenvalues. There may be more among
    /// the features that `are_exact`: counts leave no room for a dependence that is only nearly one.
    pub(crate) fn of_gram(
        gram: ArrayView2<f64>,
        linear: ArrayView2<f64>,
        mut nulls: usize,
        are_exact: &[bool],
    ) -> Result<Self, OptimError> {
        let (eigenvalues, basis) = symmetric_eigen(gram)?;
        let is_exact_null = |&(eigenvalue, direction): &(&f64, ArrayView1<f64>)| {
            let mut entries = direction.iter().zip(are_exact);
            *eigenvalue <= 1e-14 * eigenvalues[0]
                && entries.all(|(entry, &is_exact)| is_exact || entry.abs() <= 1e-10)
        };
        let smallest_first = eigenvalues.iter().zip(basis.outer_iter()).rev();
        nulls = nulls.max(smallest_first.take_while(is_exact_null).count());
        let is_null = |eigenvalue: &&f64| **eigenvalue <= 1e-12 * eigenvalues[0];
        let rank =
            eigenvalues.len() - eigenvalues.iter().rev().take(nulls).take_while(is_null).count();
        let basis = basis.slice_move(s![..rank, ..]);
        let eigenvalues = eigenvalues.slice(s![..rank]).mapv(|eigenvalue| eigenvalue.max(0.0));
        Ok(Self { projections: linear.dot(&basis.t()), basis, eigenvalues, is_squared: true })
    }

    /// From A (k×d) and T (k×m), for the problem ½‖AWᵀ − T‖².
    ///
    /// A direction is kept if `is_real(singular value, largest singular value, direction)`.
    pub(crate) fn of_factor(
        factor: Array2<f64>,
        targets: ArrayView2<f64>,
        is_real: impl Fn(f64, f64, ArrayView1<f64>) -> bool,
    ) -> Result<Self, OptimError> {
        let (rows, features) = factor.dim();
        if factor.iter().all(|&entry| entry == 0.0) {
            let (basis, projections) =
                (Array2::zeros((0, features)), Array2::zeros((targets.ncols(), 0)));
            return Ok(Self {
                basis,
                eigenvalues: Array1::zeros(0),
                projections,
                is_squared: false,
            });
        }
        if rows < features {
            let (eigenvalues, left) = symmetric_eigen(kernel_matrix(factor.view()).view())?;
            if eigenvalues[0] <= KERNEL_CONDITION_LIMIT * eigenvalues[rows - 1] {
                return Ok(Self::of_kernel(factor, targets, eigenvalues, left));
            }
        }
        let Svd { left, values, right } = Svd::of(factor.view())?;
        drop(factor);
        let kept: Vec<usize> =
            (0..values.len()).filter(|&k| is_real(values[k], values[0], right.row(k))).collect();
        let values = values.select(Axis(0), &kept);
        let projections = targets.t().dot(&left.select(Axis(0), &kept).t()) * &values;
        Ok(Self {
            basis: right.select(Axis(0), &kept),
            eigenvalues: values.pow2(),
            projections,
            is_squared: false,
        })
    }

    /// From AAᵀ = Uᵀ diag(e) U. The basis diag(e)^(−½) U A takes the place of A in memory.
    fn of_kernel(
        mut factor: Array2<f64>,
        targets: ArrayView2<f64>,
        eigenvalues: Array1<f64>,
        left: Array2<f64>,
    ) -> Self {
        let values = eigenvalues.sqrt();
        let projections = targets.t().dot(&left.t()) * &values;
        let mixing = left / values.insert_axis(Axis(1));
        let strips: Vec<_> = factor.axis_chunks_iter_mut(Axis(1), STRIP).collect();
        strips.into_par_iter().for_each(|strip| {
            let columns = strip.to_owned();
            multiply_into(strip, mixing.view(), columns.view());
        });
        Self { basis: factor, eigenvalues, projections, is_squared: true }
    }

    pub(crate) fn rank(&self) -> usize {
        self.eigenvalues.len()
    }

    pub(crate) fn largest(&self) -> f64 {
        self.eigenvalues.first().copied().unwrap_or(1.0)
    }

    pub(crate) fn smallest(&self) -> f64 {
        self.eigenvalues.last().copied().unwrap_or(1.0)
    }

    /// The condition number of G + λI on the basis.
    pub(crate) fn condition(&self, lambda: f64) -> f64 {
        (self.largest() + lambda) / (self.smallest() + lambda)
    }

    /// A bound on the relative error of [`apply_inverse`](Self::apply_inverse).
    pub(crate) fn relative_error(&self, lambda: f64) -> f64 {
        let condition = self.condition(lambda);
        self.resolution() * if self.is_squared { condition } else { condition.sqrt() }
    }

    /// The relative size of the rounding in a decomposition.
    pub(crate) fn resolution(&self) -> f64 {
        16.0 * f64::EPSILON * self.basis.ncols().max(8) as f64
    }

    /// The minimisers c(G + λI)⁺ for all `lambdas`, stacked: (λ's · m)×d.
    pub(crate) fn solve(&self, lambdas: &[f64]) -> Array2<f64> {
        let outputs = self.projections.nrows();
        let coordinates =
            Array2::from_shape_fn((lambdas.len() * outputs, self.rank()), |(row, k)| {
                self.projections[[row % outputs, k]]
                    / (self.eigenvalues[k] + lambdas[row / outputs])
            });
        product(coordinates.view(), self.basis.view())
    }

    /// `gradient` (m×d) times (G + λI)⁺. Off the basis, G is taken as zero, if `has_nulls`.
    pub(crate) fn apply_inverse(
        &self,
        gradient: ArrayView2<f64>,
        lambda: f64,
        has_nulls: bool,
    ) -> Array2<f64> {
        let coordinates_of = |vectors: ArrayView2<f64>| product(vectors, self.basis.t());
        let coordinates = coordinates_of(gradient);
        let mut step =
            product((&coordinates / &(&self.eigenvalues + lambda)).view(), self.basis.view());
        if has_nulls && lambda > self.resolution().powi(2) * self.largest() {
            // Projected twice: what one projection leaves behind would be magnified by 1/λ.
            let mut outside = &gradient - &product(coordinates.view(), self.basis.view());
            outside -= &product(coordinates_of(outside.view()).view(), self.basis.view());
            step.scaled_add(lambda.recip(), &outside);
        }
        step
    }
}

/// The lower triangle of AAᵀ.
fn kernel_matrix(factor: ArrayView2<f64>) -> Array2<f64> {
    if factor.ncols() > 4 * STRIP.max(factor.nrows()) {
        let (left, right) = factor.split_at(Axis(1), factor.ncols() / 2);
        let (left, right) = rayon::join(|| kernel_matrix(left), || kernel_matrix(right));
        return left + right;
    }
    let mut kernel = Array2::zeros((factor.nrows(), factor.nrows()));
    add_lower_product(kernel.view_mut(), factor, factor.t());
    kernel
}
