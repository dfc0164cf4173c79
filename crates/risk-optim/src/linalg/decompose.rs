//! The decompositions that decide a rank. None is trusted until it has reproduced its matrix.
//!
//! Divide and conquer is quick, but can return a wrong answer as a success where many values are
//! equal, as they are for indicators. Plain QR iteration is the slower second try.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors, SelfAdjointEvdParams};
use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams};
use faer::{Auto, Mat, Par};
use faer_ext::{IntoFaer, IntoNdarray};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::OptimError;
use crate::linalg::{largest_magnitude, product};

/// The random vectors that a decomposition is tried on. All would have to miss its error.
const PROBES: usize = 4;

/// The eigenvalues, largest first, and eigenvectors, as rows, from a symmetric matrix's lower triangle.
pub(crate) fn symmetric_eigen(
    lower: ArrayView2<f64>,
) -> Result<(Array1<f64>, Array2<f64>), OptimError> {
    let size = lower.nrows();
    let quick: SelfAdjointEvdParams = Auto::<f64>::auto();
    let attempt = |settings: SelfAdjointEvdParams| {
        let (mut values, mut vectors) = (Diag::zeros(size), Mat::zeros(size, size));
        let scratch = evd::self_adjoint_evd_scratch::<f64>(
            size,
            ComputeEigenvectors::Yes,
            Par::Seq,
            settings.into(),
        );
        evd::self_adjoint_evd(
            lower.into_faer(),
            values.as_mut(),
            Some(vectors.as_mut()),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(scratch)),
            settings.into(),
        )
        .ok()?;
        let values: Array1<f64> = values.column_vector().iter().rev().copied().collect();
        let vectors = as_rows(vectors.as_ref().into_ndarray().slice(s![.., ..;-1]));
        let matrix = Array2::from_shape_fn(lower.dim(), |(i, j)| lower[[i.max(j), i.min(j)]]);
        reproduces(matrix.view(), &vectors, &values, &vectors).then_some((values, vectors))
    };
    attempt(quick)
        .or_else(|| attempt(SelfAdjointEvdParams { recursion_threshold: usize::MAX, ..quick }))
        .ok_or(OptimError::Decomposition)
}

/// A thin singular value decomposition A = `left`ᵀ · diag(`values`) · `right`, largest value first.
pub(crate) struct Svd {
    pub(crate) left: Array2<f64>,
    pub(crate) values: Array1<f64>,
    pub(crate) right: Array2<f64>,
}

impl Svd {
    pub(crate) fn of(matrix: ArrayView2<f64>) -> Result<Self, OptimError> {
        let quick: SvdParams = Auto::<f64>::auto();
        // faer's own QR step drops nearly dependent columns.
        let careful = SvdParams {
            recursion_threshold: usize::MAX,
            qr_ratio_threshold: f64::INFINITY,
            ..quick
        };
        let attempt = |settings| Self::with(matrix, settings);
        attempt(quick).or_else(|| attempt(careful)).ok_or(OptimError::Decomposition)
    }

    fn with(matrix: ArrayView2<f64>, settings: SvdParams) -> Option<Self> {
        let (rows, columns) = matrix.dim();
        let size = rows.min(columns);
        let mut values = Diag::zeros(size);
        let mut left = Mat::zeros(rows, size);
        let mut right = Mat::zeros(columns, size);
        let thin = ComputeSvdVectors::Thin;
        let scratch = svd::svd_scratch::<f64>(rows, columns, thin, thin, Par::Seq, settings.into());
        svd::svd(
            matrix.into_faer(),
            values.as_mut(),
            Some(left.as_mut()),
            Some(right.as_mut()),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(scratch)),
            settings.into(),
        )
        .ok()?;
        let [left, right] = [left, right].map(|vectors| as_rows(vectors.as_ref().into_ndarray()));
        let values = values.column_vector().iter().copied().collect();
        reproduces(matrix, &left, &values, &right).then_some(Self { left, values, right })
    }
}

fn as_rows(columns: ArrayView2<f64>) -> Array2<f64> {
    columns.t().as_standard_layout().into_owned()
}

/// Whether `left` and `right` have orthonormal rows, and `left`ᵀ · diag(`values`) · `right` is
/// `matrix`, up to rounding.
fn reproduces(
    matrix: ArrayView2<f64>,
    left: &Array2<f64>,
    values: &Array1<f64>,
    right: &Array2<f64>,
) -> bool {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut probes = |size: usize| {
        Array2::from_shape_simple_fn((size, PROBES), || random.random_range(-1.0..1.0))
    };
    let (rows, columns) = matrix.dim();
    let rounding =
        16.0 * f64::EPSILON * (rows.min(columns).max(8) as f64 + (rows.max(columns) as f64).sqrt());
    let is_small = |error: Array2<f64>, size: f64| {
        let lengths = (error / size.max(f64::MIN_POSITIVE)).pow2().sum_axis(Axis(0)).sqrt();
        lengths.iter().all(|&length| length <= rounding)
    };
    let are_orthonormal = [left, right].into_iter().all(|vectors| {
        let probes = probes(values.len());
        let there = product(vectors.t(), probes.view());
        is_small(product(vectors.view(), there.view()) - probes, 1.0)
    });
    let probes = probes(columns);
    let scaled = product(right.view(), probes.view()) * values.view().insert_axis(Axis(1));
    let error = product(left.t(), scaled.view()) - product(matrix, probes.view());
    are_orthonormal && is_small(error, largest_magnitude(values))
}
