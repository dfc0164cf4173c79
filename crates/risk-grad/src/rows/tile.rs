//! A few rows of a batch, made ready for the kernels while they are in the cache.

use super::{Batch, SparseRows};
use crate::simd::prefetch;
use crate::vector::add_scaled;

/// Rows with their missing values filled and flagged, and their classes spelt out.
#[derive(Debug)]
pub struct Tile<'t> {
    pub(crate) batch: &'t Batch<'t>,
    /// Each row's place in the batch.
    pub(crate) rows: &'t [usize],
    pub(crate) dense: Vec<&'t [f64]>,
    pub(crate) text_columns: usize,
    /// The first feature that is a sparse column, if there are any.
    pub(crate) first_sparse: Option<usize>,
    /// The tile's own sparse columns, if they are not the batch's.
    pub(super) mixed: Option<SparseRows<'t>>,
    /// Row by row, m for each.
    pub targets: &'t [f64],
    /// The row weights: 1 if none were given.
    pub weights: &'t [f64],
    /// What each row's loss is multiplied by: its weight, and its exposure to the [shape's power](crate::Shape::exposure_power).
    pub loss_weights: &'t [f64],
    /// One for each row, or none at all.
    pub offsets: &'t [f64],
}

impl<'t> Tile<'t> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// The number of outputs, m.
    pub fn outputs(&self) -> usize {
        self.targets.len() / self.rows().max(1)
    }

    /// The position of `row` among all rows.
    pub fn position(&self, row: usize) -> usize {
        self.batch.first_row + self.rows[row]
    }

    /// Whether `row` is in a sample of about one in `stride`.
    pub fn is_sampled(&self, row: usize, stride: usize) -> bool {
        is_sampled(self.position(row), stride)
    }

    /// The group of `row`, or 0 if rows have none.
    pub fn group(&self, row: usize) -> usize {
        self.batch.label(self.rows[row])
    }

    /// The m targets of `row`.
    pub fn targets_of(&self, row: usize) -> &'t [f64] {
        &self.targets[row * self.outputs()..][..self.outputs()]
    }

    /// The offset of `row`, or 0 if rows have none.
    #[inline(always)]
    pub fn offset(&self, row: usize) -> f64 {
        self.offsets.get(row).copied().unwrap_or(0.0)
    }

    /// Writes what least squares has to fit in `row`: its targets, less its offset.
    #[inline(always)]
    pub(crate) fn write_net_targets(&self, row: usize, net: &mut [f64]) {
        let offset = self.offset(row);
        net.iter_mut().zip(self.targets_of(row)).for_each(|(net, target)| *net = target - offset);
    }

    /// Adds each row's offset to its `scores`, which are those of one model after another.
    pub fn add_offsets(&self, scores: &mut [f64]) {
        if self.offsets.is_empty() {
            return;
        }
        let outputs = self.outputs();
        for scores in scores.chunks_exact_mut(self.targets.len()) {
            if outputs == 1 {
                add_scaled(scores, 1.0, self.offsets);
                continue;
            }
            for (scores, offset) in scores.chunks_exact_mut(outputs).zip(self.offsets) {
                scores.iter_mut().for_each(|score| *score += offset);
            }
        }
    }

    /// Calls `visit(feature, value)` for each feature of `row` that may not be zero.
    #[inline(always)]
    pub fn for_each_value(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        self.dense[row].iter().enumerate().for_each(|(feature, &value)| visit(feature, value));
        self.for_each_entry(row, visit);
    }

    /// The same, past the dense features.
    #[inline(always)]
    pub(crate) fn for_each_entry(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        for &code in self.codes(row) {
            visit(self.dense_width() + code as usize, 1.0);
        }
        let (indices, values) = self.sparse(row);
        for (&index, &value) in indices.iter().zip(values) {
            visit(self.first_sparse.unwrap_or(0) + index as usize, value);
        }
    }

    /// Writes all d features of `row`.
    pub(crate) fn write_features(&self, row: usize, features: &mut [f64]) {
        let (dense, rest) = features.split_at_mut(self.dense_width());
        dense.copy_from_slice(self.dense[row]);
        rest.fill(0.0);
        self.for_each_entry(row, |feature, value| features[feature] = value);
    }

    /// Replaces `buffer` by each row's first `features`, which are the dense ones or all, and its net targets.
    pub(crate) fn write_rows(&self, features: usize, buffer: &mut Vec<f64>) {
        let width = features + self.outputs();
        buffer.resize(self.rows() * width, 0.0);
        for (row, copy) in buffer.chunks_exact_mut(width).enumerate() {
            self.prefetch(row + 3);
            let (x, y) = copy.split_at_mut(features);
            if features == self.dense_width() {
                x.copy_from_slice(self.dense[row]);
            } else {
                self.write_features(row, x);
            }
            self.write_net_targets(row, y);
        }
    }

    /// Asks memory for the start of `row`, if there is one. Within a long row the hardware takes over.
    #[inline(always)]
    pub(crate) fn prefetch(&self, row: usize) {
        let values = self.dense.get(row).copied().unwrap_or_default();
        values.iter().take(256).step_by(8).chain(values.last()).for_each(|value| prefetch(value));
    }

    pub(crate) fn part(&self, row: usize) -> u16 {
        self.batch.part_of(self.rows[row])
    }

    #[inline(always)]
    pub(crate) fn dense_width(&self) -> usize {
        self.dense.first().map_or(0, |row| row.len())
    }

    #[inline(always)]
    pub(crate) fn codes(&self, row: usize) -> &'t [u32] {
        &self.batch.codes[self.rows[row] * self.text_columns..][..self.text_columns]
    }

    #[inline(always)]
    pub(crate) fn sparse(&self, row: usize) -> (&'t [u32], &'t [f64]) {
        match (self.first_sparse, &self.mixed) {
            (None, _) => (&[], &[]),
            (_, Some(mixed)) => mixed.slices(row),
            (_, None) => self.batch.sparse.slices(self.rows[row]),
        }
    }
}

/// Whether the row at `position` is in a sample of about one in `stride`.
pub(super) fn is_sampled(position: usize, stride: usize) -> bool {
    // A scrambled position, since the rows may repeat with a period of their own.
    (position.wrapping_mul(0x9e37_79b9) >> 8).is_multiple_of(stride)
}
