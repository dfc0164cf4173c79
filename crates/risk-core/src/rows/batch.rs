//! Consecutive rows, borrowed.

use ndarray::{ArrayBase, ArrayView2, Axis, Ix1, Ix2, ViewRepr, s};
use rayon::prelude::*;

use super::SparseRows;

/// `ArrayView2` and `ArrayView1`, spelt out so that their lifetimes can shorten as a reference's does.
type Matrix<'a> = ArrayBase<ViewRepr<&'a f64>, Ix2, f64>;
type Vector<'a> = ArrayBase<ViewRepr<&'a f64>, Ix1, f64>;

/// Consecutive rows.
#[derive(Debug, Clone, Copy)]
pub struct Batch<'a> {
    /// The position of the first among all rows.
    pub first_row: usize,
    /// The dense columns, with NaN for a missing value.
    pub numbers: Matrix<'a>,
    /// Row by row, one code for each text column: its level's position among all columns' levels.
    /// A column's missing values are its last level.
    pub codes: &'a [u32],
    /// The sparse features.
    pub sparse: SparseRows<'a>,
    /// The targets, or the values that stand for classes.
    pub targets: Matrix<'a>,
    /// The row weights, if there are any.
    pub weights: Option<Vector<'a>>,
    /// What is added to each row's scores, if anything is. For an exposure, it is the logarithm.
    pub offsets: Option<Vector<'a>>,
    /// Each row's group or given fold, numbered from 0, if there are any.
    pub labels: Option<Vector<'a>>,
    /// Each row's part of a split. If there are none, all rows are in part 0.
    pub parts: &'a [u16],
}

impl<'a> Batch<'a> {
    /// The first rows of a table, with only features and targets.
    pub fn new(numbers: Matrix<'a>, sparse: SparseRows<'a>, targets: Matrix<'a>) -> Self {
        Self {
            first_row: 0,
            numbers,
            codes: &[],
            sparse,
            targets,
            weights: None,
            offsets: None,
            labels: None,
            parts: &[],
        }
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.targets.nrows()
    }

    /// The codes of `row`.
    #[inline]
    pub fn codes_of(&self, row: usize) -> &[u32] {
        let columns = self.codes.len() / self.rows().max(1);
        &self.codes[row * columns..][..columns]
    }

    /// The weight of `row`: 1 if rows have none.
    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// The offset of `row`: 0 if rows have none.
    #[inline]
    pub fn offset(&self, row: usize) -> f64 {
        self.offsets.map_or(0.0, |offsets| offsets[row])
    }

    /// The group or given fold of `row`: 0 if rows have neither.
    #[inline]
    pub fn label(&self, row: usize) -> usize {
        self.labels.map_or(0, |labels| labels[row] as usize)
    }

    /// The part of `row`.
    #[inline(always)]
    pub fn part_of(&self, row: usize) -> u16 {
        self.parts.get(row).copied().unwrap_or(0)
    }

    /// The `index`-th stretch of `length` rows.
    pub fn stretch(self, index: usize, length: usize) -> Self {
        let rows = self.rows().min(index * length)..self.rows().min((index + 1) * length);
        let text_columns = self.codes.len() / self.rows().max(1);
        let starts = self.sparse.starts.get(rows.start..=rows.end).unwrap_or_default();
        Self {
            first_row: self.first_row + rows.start,
            numbers: self.numbers.slice_move(s![rows.clone(), ..]),
            codes: &self.codes[rows.start * text_columns..rows.end * text_columns],
            sparse: SparseRows { starts, ..self.sparse },
            targets: self.targets.slice_move(s![rows.clone(), ..]),
            weights: self.weights.map(|weights| weights.slice_move(s![rows.clone()])),
            offsets: self.offsets.map(|offsets| offsets.slice_move(s![rows.clone()])),
            labels: self.labels.map(|labels| labels.slice_move(s![rows.clone()])),
            parts: self.parts.get(rows).unwrap_or_default(),
        }
    }
}

/// The row and the column of the first value that is NaN or infinite.
pub fn first_not_finite(values: ArrayView2<f64>) -> Option<(usize, usize)> {
    let rows = ((1 << 16) / values.ncols().max(1)).max(1);
    let blocks: Vec<_> = values.axis_chunks_iter(Axis(0), rows).collect();
    // A sum is vectorised, and is finite only if every term is.
    let suspects = blocks.par_iter().enumerate().filter(|(_, block)| !block.sum().is_finite());
    suspects.find_map_first(|(index, block)| {
        let ((row, column), _) = block.indexed_iter().find(|(_, value)| !value.is_finite())?;
        Some((index * rows + row, column))
    })
}
