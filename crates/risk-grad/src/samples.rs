//! Checked rows of features and targets, borrowed from a caller.

use std::sync::Arc;

use ndarray::{ArrayView2, Axis, aview1};

use crate::error::check_weights;
use crate::{Batch, Form, GradError, Moments, Rows, Shape, SparseRows, View};

/// Features X (N×d), targets Y (N×m) and optional row weights and offsets, all known to be finite.
#[derive(Debug, Clone, Copy)]
pub struct Samples<'a> {
    batch: Batch<'a>,
    sparse_features: usize,
    total_weight: f64,
}

impl<'a> Samples<'a> {
    /// Borrows `x` (N×d) and `y` (N×m), in any memory layout.
    ///
    /// # Errors
    /// If the row counts differ, a dimension is zero, or a value is not finite.
    pub fn new(x: ArrayView2<'a, f64>, y: ArrayView2<'a, f64>) -> Result<Self, GradError> {
        GradError::expect_size("target rows", x.nrows(), y.nrows())?;
        check_finite("x", x)?;
        Self::of(x, SparseRows::default(), 0, y)
    }

    /// Borrows compressed sparse rows `x` with this many `features`, and `y` (N×m). Within a row
    /// the indices must rise. Sparse features are never scaled.
    ///
    /// # Errors
    /// As [`new`](Self::new), or if `x` is not laid out so.
    pub fn sparse(
        x: SparseRows<'a>,
        features: usize,
        y: ArrayView2<'a, f64>,
    ) -> Result<Self, GradError> {
        GradError::expect_size("target rows", x.check(features)?, y.nrows())?;
        Self::of(ArrayView2::from_shape((y.nrows(), 0), &[]).expect("no values"), x, features, y)
    }

    fn of(
        numbers: ArrayView2<'a, f64>,
        sparse: SparseRows<'a>,
        sparse_features: usize,
        y: ArrayView2<'a, f64>,
    ) -> Result<Self, GradError> {
        let sizes = [
            ("rows", y.nrows()),
            ("features", numbers.ncols() + sparse_features),
            ("outputs", y.ncols()),
        ];
        if let Some((what, _)) = sizes.into_iter().find(|&(_, size)| size == 0) {
            return Err(GradError::Empty(what));
        }
        check_finite("y", y)?;
        let batch = Batch::new(numbers, sparse, y);
        Ok(Self { batch, sparse_features, total_weight: y.nrows() as f64 })
    }

    /// Weights the rows: means become Σsᵢℓᵢ / Σsᵢ, so a whole weight equals repeating the row.
    ///
    /// # Errors
    /// Unless there is one positive, finite weight for each row.
    pub fn weighted(self, weights: &'a [f64]) -> Result<Self, GradError> {
        let total_weight = check_weights(weights, self.rows())?;
        Ok(Self {
            batch: Batch { weights: Some(aview1(weights)), ..self.batch },
            total_weight,
            ..self
        })
    }

    /// Adds one of `offsets` to each row's scores: for a log link, the logarithm of its exposure.
    ///
    /// # Errors
    /// Unless there is one finite offset for each row.
    pub fn with_offsets(self, offsets: &'a [f64]) -> Result<Self, GradError> {
        GradError::expect_size("offsets", self.rows(), offsets.len())?;
        check_finite("offsets", aview1(offsets).insert_axis(Axis(1)))?;
        Ok(Self { batch: Batch { offsets: Some(aview1(offsets)), ..self.batch }, ..self })
    }

    /// The sum of the row weights, which is N if none were given.
    pub fn total_weight(&self) -> f64 {
        self.total_weight
    }

    /// The number of rows, N.
    pub fn rows(&self) -> usize {
        self.batch.rows()
    }

    /// The number of features, d.
    pub fn features(&self) -> usize {
        self.batch.numbers.ncols() + self.sparse_features
    }

    /// The number of outputs, m.
    pub fn outputs(&self) -> usize {
        self.batch.targets.ncols()
    }

    /// The rows, as solvers take them.
    pub fn view(&self) -> View<'a> {
        let mut shape = Shape {
            rows: self.rows(),
            parts: 1,
            numbers: self.batch.numbers.ncols(),
            sparse: self.sparse_features,
            sparse_values: self.batch.sparse.values.len(),
            outputs: self.outputs(),
            has_offsets: self.batch.offsets.is_some(),
            ..Shape::default()
        };
        let mut unseen = Some(self.batch);
        shape.find_typical(|look| unseen.take().inspect(|batch| look(batch)).is_some());
        View::of(Arc::new(Borrowed { whole: self.batch, shape }))
    }
}

struct Borrowed<'a> {
    whole: Batch<'a>,
    shape: Shape,
}

impl Rows for Borrowed<'_> {
    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn batches(&self) -> usize {
        self.shape.rows.div_ceil(self.shape.batch_rows())
    }

    fn held_batch(&self, index: usize) -> Option<Batch<'_>> {
        Some(self.whole.stretch(index, self.shape.batch_rows()))
    }
}

fn check_finite(array: &'static str, values: ArrayView2<f64>) -> Result<(), GradError> {
    let Some((row, column)) = risk_core::first_not_finite(values) else { return Ok(()) };
    Err(GradError::NotFinite { array, row, column, value: values[[row, column]] })
}

impl Moments {
    /// The moments of all of `samples`, threaded.
    ///
    /// # Errors
    /// [`GradError::ColumnOutOfRange`] if a column's squares cannot be held in an `f64`.
    pub fn of(samples: &Samples, form: Form) -> Result<Self, GradError> {
        samples.view().moments(form)
    }
}
