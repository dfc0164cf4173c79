//! Borrowed rows, and the choice among them.

use std::ops::Range;

use ndarray::{ArrayBase, Ix1, Ix2, ViewRepr, s};
use serde::{Deserialize, Serialize};

use crate::simd::vectorised;

/// `ArrayView2` and `ArrayView1`, spelt out so that their lifetimes can shorten as a reference's does.
type Matrix<'a> = ArrayBase<ViewRepr<&'a f64>, Ix2, f64>;
type Column<'a> = ArrayBase<ViewRepr<&'a f64>, Ix1, f64>;

/// Compressed sparse rows: row i has the `indices` and `values` from `starts[i]` to `starts[i + 1]`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sparse<'a> {
    /// One more than there are rows, or none if there is no sparse part.
    pub starts: &'a [usize],
    /// Columns, counted from 0. None stands twice in a row.
    pub indices: &'a [u32],
    /// The value at each index.
    pub values: &'a [f64],
}

impl<'a> Sparse<'a> {
    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> (&'a [u32], &'a [f64]) {
        match self.starts.get(row..row + 2) {
            Some(&[start, end]) => (&self.indices[start..end], &self.values[start..end]),
            _ => (&[], &[]),
        }
    }
}

/// Consecutive rows, laid out as their [`Shape`](crate::Shape) says.
#[derive(Debug, Clone, Copy)]
pub struct Block<'a> {
    /// The position of the first among all rows.
    pub first_row: usize,
    /// The dense columns, with NaN for a missing cell.
    pub numbers: Matrix<'a>,
    /// Row by row, one code for each text column: its level's position among all columns' levels.
    pub codes: &'a [u32],
    /// The sparse columns.
    pub sparse: Sparse<'a>,
    /// The targets, or the values that stand for classes.
    pub targets: Matrix<'a>,
    /// The row weights, if there are any.
    pub weights: Option<Column<'a>>,
    /// What is added to each row's scores, if anything is.
    pub offsets: Option<Column<'a>>,
    /// Each row's group, if there are any.
    pub groups: Option<Column<'a>>,
    /// Each row's part. If there are none, all rows are in part 0.
    pub parts: &'a [u16],
}

impl Block<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.targets.nrows()
    }

    #[inline(always)]
    pub(crate) fn part_of(&self, row: usize) -> u16 {
        self.parts.get(row).copied().unwrap_or(0)
    }

    /// The `index`-th stretch of `length` rows.
    pub(crate) fn stretch(self, index: usize, length: usize) -> Self {
        let rows = self.rows().min(index * length)..self.rows().min((index + 1) * length);
        let text_columns = self.codes.len() / self.rows().max(1);
        let starts = self.sparse.starts.get(rows.start..=rows.end).unwrap_or_default();
        Self {
            first_row: self.first_row + rows.start,
            numbers: self.numbers.slice_move(s![rows.clone(), ..]),
            codes: &self.codes[rows.start * text_columns..rows.end * text_columns],
            sparse: Sparse { starts, ..self.sparse },
            targets: self.targets.slice_move(s![rows.clone(), ..]),
            weights: self.weights.map(|weights| weights.slice_move(s![rows.clone()])),
            offsets: self.offsets.map(|offsets| offsets.slice_move(s![rows.clone()])),
            groups: self.groups.map(|groups| groups.slice_move(s![rows.clone()])),
            parts: self.parts.get(rows).unwrap_or_default(),
        }
    }
}

/// The rows in some of the parts. A fold is one of these, and never a copy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartSet(pub Vec<Range<u16>>);

impl PartSet {
    /// The rows in this range of `parts`.
    pub fn of(parts: Range<u16>) -> Self {
        Self(Vec::from([parts; 1]))
    }

    #[inline(always)]
    pub(crate) fn contains(&self, part: u16) -> bool {
        // With no branch, since a row's fold could not be predicted.
        self.0
            .iter()
            .fold(false, |found, parts| found | ((parts.start <= part) & (part < parts.end)))
    }

    /// The `weights` of rows in these `parts`, with zero for those that are not selected. With no parts, all are.
    pub(crate) fn mask<'m>(
        &self,
        parts: &[u16],
        weights: &'m [f64],
        masked: &'m mut Vec<f64>,
    ) -> &'m [f64] {
        if parts.is_empty() {
            return weights;
        }
        masked.clear();
        masked.resize(parts.len(), 0.0);
        vectorised(
            #[inline(always)]
            || {
                for &Range { start, end } in &self.0 {
                    for ((masked, &part), weight) in masked.iter_mut().zip(parts).zip(weights) {
                        *masked = f64::from_bits(
                            masked.to_bits()
                                | (weight.to_bits()
                                    & u64::from((start <= part) & (part < end)).wrapping_neg()),
                        );
                    }
                }
            },
        );
        masked
    }
}
