//! Rows that a caller holds.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis, CowArray, Dimension, Ix2, aview1};
use risk_core::SparseBuffer;

use crate::store::batch_rows;
use crate::store::lifting::{far_indices, lift};
use crate::{Batch, DataError, SparseRows};

/// `CowArray`, spelt out so that its lifetime can shorten as a reference's does.
type Matrix<'a> = ndarray::ArrayBase<ndarray::CowRepr<'a, f64>, Ix2, f64>;

/// The rows that are looked at for features to lift.
const JUDGED_ROWS: usize = 256;

#[derive(Debug, Clone)]
pub(crate) struct GivenRows<'a> {
    numbers: Arc<Matrix<'a>>,
    sparse: SparseRows<'a>,
    /// A copy of the sparse rows without their lifted features, if they have any.
    unlifted: Option<Arc<SparseBuffer>>,
    pub(crate) targets: Arc<Matrix<'a>>,
    pub(crate) weights: Option<Arc<[f64]>>,
    pub(crate) offsets: Option<Arc<[f64]>>,
    pub(crate) labels: Option<Arc<[f64]>>,
}

impl<'a> GivenRows<'a> {
    pub(crate) fn new<D: Dimension>(
        numbers: Matrix<'a>,
        sparse: SparseRows<'a>,
        targets: CowArray<'a, f64, D>,
    ) -> Result<Self, DataError> {
        let mut targets = targets.into_dyn();
        if targets.ndim() == 1 {
            targets = targets.insert_axis(Axis(1));
        }
        let found = targets.ndim();
        let wrong_shape = |_| DataError::Shape { what: "target dimensions", expected: 2, found };
        let targets = targets.into_dimensionality::<Ix2>().map_err(wrong_shape)?;
        DataError::expect_size("target rows", numbers.nrows(), targets.nrows())?;
        DataError::expect_size("or more targets", targets.ncols().max(1), targets.ncols())?;
        check_finite("y", targets.view())?;
        Ok(Self {
            numbers: Arc::new(numbers),
            sparse,
            unlifted: None,
            targets: Arc::new(targets),
            weights: None,
            offsets: None,
            labels: None,
        })
    }

    pub(crate) fn check_numbers(&self) -> Result<(), DataError> {
        check_finite("x", self.numbers.view())
    }

    /// Turns the sparse features that lie far from zero into numbers, and returns which they are.
    pub(crate) fn lift(&mut self) -> Vec<u32> {
        let rows = self.targets.nrows();
        let lifted = far_indices((0..rows.min(JUDGED_ROWS)).map(|row| self.sparse.slices(row)));
        if !lifted.is_empty() {
            let mut rest = SparseBuffer::default();
            let mut numbers = Vec::new();
            for row in 0..rows {
                lift(&lifted, self.sparse.slices(row), &mut numbers, &mut rest);
            }
            self.numbers = Arc::new(
                Array2::from_shape_vec((rows, lifted.len()), numbers).expect("whole rows").into(),
            );
            self.unlifted = Some(Arc::new(rest));
        }
        lifted
    }

    fn sparse(&self) -> SparseRows<'_> {
        self.unlifted.as_deref().map_or(self.sparse, SparseBuffer::rows)
    }

    pub(crate) fn sparse_values(&self) -> usize {
        self.sparse().values.len()
    }

    pub(crate) fn batch_rows(&self) -> usize {
        let sparse_bytes = 12 * self.sparse_values() / self.targets.nrows().max(1);
        batch_rows(8 * (self.numbers.ncols() + self.targets.ncols()) + sparse_bytes)
    }

    pub(crate) fn batch(&self, index: usize) -> Batch<'_> {
        let [weights, offsets, labels] = [&self.weights, &self.offsets, &self.labels]
            .map(|values| values.as_deref().map(aview1));
        let whole = Batch::new(self.numbers.view(), self.sparse(), self.targets.view());
        Batch { weights, offsets, labels, ..whole }.stretch(index, self.batch_rows())
    }
}

fn check_finite(array: &'static str, values: ArrayView2<f64>) -> Result<(), DataError> {
    let Some((row, column)) = risk_core::first_not_finite(values) else { return Ok(()) };
    Err(DataError::NotFinite { array, row, column })
}
