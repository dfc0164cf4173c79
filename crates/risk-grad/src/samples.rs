//! Checked rows of features and targets, borrowed from a caller.

use std::sync::Arc;

use ndarray::{ArrayView2, Axis, aview1};
use rayon::prelude::*;

use crate::error::check_weights;
use crate::{Block, Form, GradError, Moments, Rows, Shape, Sparse, View};

/// Features X (N×d), targets Y (N×m) and optional row weights and offsets, all known to be finite.
#[derive(Debug, Clone, Copy)]
pub struct Samples<'a> {
    block: Block<'a>,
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
        Self::of(x, Sparse::default(), 0, y)
    }

    /// Borrows compressed sparse rows `x` with this many `features`, and `y` (N×m). Within a row
    /// the indices must rise. Sparse features are never scaled.
    ///
    /// # Errors
    /// As [`new`](Self::new), or if `x` is not laid out so.
    pub fn sparse(
        x: Sparse<'a>,
        features: usize,
        y: ArrayView2<'a, f64>,
    ) -> Result<Self, GradError> {
        GradError::expect_size("row starts", y.nrows() + 1, x.starts.len())?;
        GradError::expect_size("sparse values", x.indices.len(), x.values.len())?;
        for (row, ends) in x.starts.windows(2).enumerate() {
            let fault = match x.indices.get(ends[0]..ends[1]) {
                None => "starts after it ends, or ends past the last value",
                Some(indices) if !indices.is_sorted_by(|a, b| a < b) => {
                    "has indices that do not rise"
                }
                Some([.., last]) if *last as usize >= features => {
                    "has an index past the last feature"
                }
                _ if !x.row(row).1.iter().all(|value| value.is_finite()) => {
                    "has a value that is not finite"
                }
                _ => continue,
            };
            return Err(GradError::Sparse { row, fault });
        }
        Self::of(ArrayView2::from_shape((y.nrows(), 0), &[]).expect("no values"), x, features, y)
    }

    fn of(
        numbers: ArrayView2<'a, f64>,
        sparse: Sparse<'a>,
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
        let block = Block {
            first_row: 0,
            numbers,
            codes: &[],
            sparse,
            targets: y,
            weights: None,
            offsets: None,
            groups: None,
            parts: &[],
        };
        Ok(Self { block, sparse_features, total_weight: y.nrows() as f64 })
    }

    /// Weights the rows: means become Σsᵢℓᵢ / Σsᵢ, so a whole weight equals repeating the row.
    ///
    /// # Errors
    /// Unless there is one positive, finite weight for each row.
    pub fn weighted(self, weights: &'a [f64]) -> Result<Self, GradError> {
        let total_weight = check_weights(weights, self.rows())?;
        Ok(Self {
            block: Block { weights: Some(aview1(weights)), ..self.block },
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
        Ok(Self { block: Block { offsets: Some(aview1(offsets)), ..self.block }, ..self })
    }

    /// The sum of the row weights, which is N if none were given.
    pub fn total_weight(&self) -> f64 {
        self.total_weight
    }

    /// The number of rows, N.
    pub fn rows(&self) -> usize {
        self.block.rows()
    }

    /// The number of features, d.
    pub fn features(&self) -> usize {
        self.block.numbers.ncols() + self.sparse_features
    }

    /// The number of outputs, m.
    pub fn outputs(&self) -> usize {
        self.block.targets.ncols()
    }

    /// The rows, as solvers take them.
    pub fn view(&self) -> View<'a> {
        let mut shape = Shape {
            rows: self.rows(),
            parts: 1,
            numbers: self.block.numbers.ncols(),
            sparse: self.sparse_features,
            sparse_values: self.block.sparse.values.len(),
            outputs: self.outputs(),
            has_offsets: self.block.offsets.is_some(),
            ..Shape::default()
        };
        let mut unseen = Some(self.block);
        shape.find_typical(|look| unseen.take().inspect(|block| look(block)).is_some());
        View::of(Arc::new(Borrowed { whole: self.block, shape }))
    }
}

struct Borrowed<'a> {
    whole: Block<'a>,
    shape: Shape,
}

impl Rows for Borrowed<'_> {
    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn blocks(&self) -> usize {
        self.shape.rows.div_ceil(self.shape.block_rows())
    }

    fn held_block(&self, index: usize) -> Option<Block<'_>> {
        Some(self.whole.stretch(index, self.shape.block_rows()))
    }
}

fn check_finite(array: &'static str, values: ArrayView2<f64>) -> Result<(), GradError> {
    let rows = ((1 << 17) / values.ncols().max(1)).max(1);
    let blocks: Vec<_> = values.axis_chunks_iter(Axis(0), rows).collect();
    // A sum is vectorised, and is finite only if every term is.
    if blocks.par_iter().all(|block| block.sum().is_finite()) {
        return Ok(());
    }
    let stray = values.indexed_iter().find(|(_, value)| !value.is_finite());
    stray.map_or(Ok(()), |((row, column), &value)| {
        Err(GradError::NotFinite { array, row, column, value })
    })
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
