//! Rows as a dataset hands them over.

use std::ops::Range;

use ndarray::{ArrayBase, Ix1, Ix2, ViewRepr};

/// `ArrayView2` and `ArrayView1`, spelt out so that their lifetimes can shorten as a reference's does.
type Matrix<'a> = ArrayBase<ViewRepr<&'a f64>, Ix2, f64>;
type Vector<'a> = ArrayBase<ViewRepr<&'a f64>, Ix1, f64>;

/// The usual most bytes in a batch of average rows.
const BATCH_BYTES: usize = 4 << 20;

/// The most rows in a batch. Every batch's size divides it.
pub(crate) const MOST_BATCH_ROWS: usize = 4096;

/// Compressed sparse rows (CSR): row i has the `indices` and `values` from `starts[i]` to `starts[i + 1]`.
#[derive(Debug, Clone, Copy, Default)]
pub struct SparseRows<'a> {
    /// One more than there are rows, or none if there are no sparse features.
    pub starts: &'a [usize],
    /// Features, counted from 0 and rising within a row.
    pub indices: &'a [u32],
    /// The value at each index.
    pub values: &'a [f64],
}

impl<'a> SparseRows<'a> {
    /// The index and value of each entry of `row`.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (u32, f64)> + use<'a> {
        let span = self.span(row);
        let indices = self.indices.get(span.clone()).unwrap_or_default();
        indices.iter().copied().zip(self.values.get(span).unwrap_or_default().iter().copied())
    }

    /// Checks that these are `rows` rows of finite values, in no more than `features` features.
    ///
    /// # Errors
    /// [`DataError::Shape`](crate::DataError::Shape) or [`DataError::SparseRow`](crate::DataError::SparseRow).
    pub fn check(&self, rows: usize, features: usize) -> Result<(), crate::DataError> {
        crate::DataError::expect_size("row starts", rows + 1, self.starts.len())?;
        crate::DataError::expect_size("sparse values", self.indices.len(), self.values.len())?;
        for row in 0..rows {
            let fault = match self.indices.get(self.span(row)) {
                None => "starts after it ends, or ends past the last value",
                Some([.., last]) if *last as usize >= features => {
                    "has an index past the last feature"
                }
                Some(indices) if !indices.is_sorted_by(|a, b| a < b) => {
                    "has indices that do not rise"
                }
                _ if !self.row(row).all(|(_, value)| value.is_finite()) => {
                    "has a value that is not finite"
                }
                _ => continue,
            };
            return Err(crate::DataError::SparseRow { row, fault });
        }
        Ok(())
    }

    /// The indices and values of a `row` that has been checked.
    pub(crate) fn slices(&self, row: usize) -> (&'a [u32], &'a [f64]) {
        (&self.indices[self.span(row)], &self.values[self.span(row)])
    }

    fn span(&self, row: usize) -> Range<usize> {
        self.starts.get(row..row + 2).map_or(0..0, |ends| ends[0]..ends[1])
    }
}

/// Consecutive rows. [`Schema::places`](crate::Schema::places) says which features they make.
#[derive(Debug, Clone, Copy)]
pub struct Batch<'a> {
    /// The position of the first in the dataset.
    pub first_row: usize,
    /// Any lifted sparse features, then the columns of numbers, with NaN for a missing cell.
    pub numbers: Matrix<'a>,
    /// Row by row, one code for each text column: its level's position among all columns' levels.
    /// A column's missing cells are its last level.
    pub codes: &'a [u32],
    /// The sparse features.
    pub sparse: SparseRows<'a>,
    /// The targets. A class is one of [`Dataset::class_values`](crate::Dataset::class_values).
    pub targets: Matrix<'a>,
    /// The row weights, if there are any.
    pub weights: Option<Vector<'a>>,
    /// What is added to each row's scores, if anything is. For an exposure, it is the logarithm.
    pub offsets: Option<Vector<'a>>,
    /// Each row's group or given fold, numbered from 0, if there are any.
    pub labels: Option<Vector<'a>>,
    /// The [`code`](crate::Part::code) of each row's part, or none if the rows are not split.
    pub parts: &'a [u16],
}

impl Batch<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.targets.nrows()
    }

    /// The codes of `row`.
    pub fn codes_of(&self, row: usize) -> &[u32] {
        let columns = self.codes.len() / self.rows().max(1);
        &self.codes[row * columns..][..columns]
    }

    /// The weight of `row`: 1 if rows have none.
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// The offset of `row`: 0 if rows have none.
    pub fn offset(&self, row: usize) -> f64 {
        self.offsets.map_or(0.0, |offsets| offsets[row])
    }

    /// The group or given fold of `row`: 0 if rows have neither.
    pub fn label(&self, row: usize) -> usize {
        self.labels.map_or(0, |labels| labels[row] as usize)
    }
}

/// The rows in each batch, for rows of about `row_bytes`. Memory has no say, so results do not
/// depend on where the rows are kept.
pub(crate) fn batch_rows(row_bytes: usize) -> usize {
    let rows = BATCH_BYTES / row_bytes.max(1);
    // Very wide rows get up to four times the room: a pass has a cost for each batch and each feature.
    1 << rows.max((4 * rows).min(64)).clamp(4, MOST_BATCH_ROWS).ilog2()
}
