//! A few rows of a block, made ready for the kernels while they are in the cache.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Block, Projection, Selection, Shape};
use crate::kernels::simd::{prefetch, vectorised};
use crate::vector::add_scaled;

/// The dense values in a tile that is to stay in the first-level cache.
const TILE_VALUES: usize = 4096;

/// The coordinates in which a statistic sees the features.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) enum Frame {
    #[default]
    Stored,
    /// Each number less its typical value, so that one far from zero keeps its digits.
    Shifted,
    Projected(Arc<Projection>),
}

impl Frame {
    /// Equal for frames that give the same tiles.
    pub(crate) fn identity(&self) -> usize {
        match self {
            Self::Stored => 0,
            Self::Shifted => 1,
            Self::Projected(projection) if projection.features() == 0 => 2,
            Self::Projected(projection) => Arc::as_ptr(projection).addr(),
        }
    }

    /// The number of dense features that rows of `shape` have in this frame.
    pub(crate) fn dense(&self, shape: &Shape) -> usize {
        if let Self::Projected(projection) = self { projection.features() } else { shape.dense() }
    }
}

/// The rows of a block that a statistic is to take in.
#[derive(Debug, Clone, Copy)]
pub struct Portion<'a> {
    pub(crate) block: &'a Block<'a>,
    pub(crate) shape: &'a Shape,
    pub(crate) selection: &'a Selection,
    pub(crate) frame: &'a Frame,
}

/// Rows with their holes filled and flagged, and their classes spelt out.
#[derive(Debug)]
pub struct Tile<'t> {
    block: &'t Block<'t>,
    /// Each row's place in the block.
    pub(crate) rows: &'t [usize],
    pub(crate) dense: Vec<&'t [f64]>,
    pub(crate) text_columns: usize,
    /// The first feature that is a sparse column, if there are any.
    pub(crate) first_sparse: Option<usize>,
    /// Row by row, m for each.
    pub targets: &'t [f64],
    /// The row weights: 1 if none were given.
    pub weights: &'t [f64],
    /// What each row's loss is multiplied by: its weight, and its exposure to the [shape's power](Shape::exposure_power).
    pub loss_weights: &'t [f64],
    /// One for each row, or none at all.
    pub offsets: &'t [f64],
}

/// Room for what a tile cannot borrow.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    dense: Vec<f64>,
    projected: Vec<f64>,
    targets: Vec<f64>,
    weights: Vec<f64>,
    loss_weights: Vec<f64>,
    offsets: Vec<f64>,
}

impl Scratch {
    fn weigh_by_exposure(&mut self, power: f64) {
        self.loss_weights.clone_from(&self.weights);
        vectorised(
            #[inline(always)]
            || {
                for (weight, offset) in self.loss_weights.iter_mut().zip(&self.offsets) {
                    *weight *= risk_core::exp(power * offset);
                }
            },
        );
    }
}

impl Portion<'_> {
    /// Visits the rows in small tiles, whose boundaries depend only on the block.
    pub fn for_each_tile(&self, visit: impl FnMut(&Tile)) {
        self.in_tiles_of(self.span(), self.selection, visit);
    }

    /// The number of features that are dense, as the tiles have them.
    pub fn dense(&self) -> usize {
        self.frame.dense(self.shape)
    }

    /// The rows of the block that go into one small tile.
    pub(crate) fn span(&self) -> usize {
        let width = self.shape.dense().max(self.shape.outputs).max(1);
        // Rows too wide for the cache go in larger tiles, so that the gradients are visited less often.
        if width > TILE_VALUES { 64 } else { (TILE_VALUES / width).clamp(32, 256) }
    }

    /// Visits the rows in the parts that are `wanted`, out of each `span` of the block.
    pub(crate) fn in_tiles_of(
        &self,
        span: usize,
        wanted: &Selection,
        mut visit: impl FnMut(&Tile),
    ) {
        let mut scratch = Scratch::default();
        let mut rows = vec![0; span];
        for start in (0..self.block.rows()).step_by(span) {
            let mut count = 0;
            for row in start..self.block.rows().min(start + span) {
                rows[count] = row;
                count += usize::from(wanted.contains(self.block.part_of(row)));
            }
            if count > 0 {
                visit(&self.tile(&rows[..count], &mut scratch));
            }
        }
    }

    pub(crate) fn tile<'t>(&'t self, rows: &'t [usize], scratch: &'t mut Scratch) -> Tile<'t> {
        let Self { block, shape, .. } = *self;
        scratch.weights.clear();
        match block.weights {
            Some(weights) => scratch.weights.extend(rows.iter().map(|&row| weights[row])),
            None => scratch.weights.resize(rows.len(), 1.0),
        }
        scratch.offsets.clear();
        if let Some(offsets) = block.offsets {
            scratch.offsets.extend(rows.iter().map(|&row| offsets[row]));
        }
        let is_exposed = shape.exposure_power != 0.0;
        if is_exposed {
            scratch.weigh_by_exposure(shape.exposure_power);
        }
        self.write_targets(rows, &mut scratch.targets);
        let tile = Tile {
            block,
            rows,
            dense: self.dense_rows(rows, &mut scratch.dense),
            text_columns: shape.levels.len(),
            first_sparse: (shape.sparse > 0).then(|| shape.features() - shape.sparse),
            targets: &scratch.targets,
            weights: &scratch.weights,
            loss_weights: if is_exposed { &scratch.loss_weights } else { &scratch.weights },
            offsets: &scratch.offsets,
        };
        let Frame::Projected(projection) = self.frame else { return tile };
        projection.write(&tile, &mut scratch.projected);
        let dense = slices(&scratch.projected, rows.len(), projection.features());
        Tile { dense, text_columns: 0, first_sparse: None, ..tile }
    }

    fn write_targets(&self, rows: &[usize], targets: &mut Vec<f64>) {
        let given = self.block.targets;
        let outputs = self.shape.outputs;
        targets.clear();
        let Some(classes) = &self.shape.classes else {
            return match outputs {
                1 => targets.extend(rows.iter().map(|&row| given[[row, 0]])),
                _ => rows.iter().for_each(|&row| targets.extend(given.row(row))),
            };
        };
        if outputs == 1 {
            return targets
                .extend(rows.iter().map(|&row| f64::from(given[[row, 0]] == classes[1])));
        }
        targets.resize(rows.len() * outputs, 0.0);
        for (&row, targets) in rows.iter().zip(targets.chunks_exact_mut(outputs)) {
            let value = given[[row, 0]];
            let guess = (value - classes[0]) as usize;
            let class = if classes.get(guess) == Some(&value) {
                guess
            } else {
                classes.partition_point(|&class| class < value)
            };
            targets[class.min(outputs - 1)] = 1.0;
        }
    }

    /// The rows' numbers and flags. They are copied only if they cannot be used as they lie.
    fn dense_rows<'t>(&'t self, rows: &[usize], copy: &'t mut Vec<f64>) -> Vec<&'t [f64]> {
        let Shape { numbers, holed, typical, .. } = self.shape;
        let stored = self.block.numbers;
        let is_shifted = matches!(self.frame, Frame::Shifted);
        let row_of = |row: usize| stored.index_axis_move(ndarray::Axis(0), row);
        if *numbers == 0
            || matches!(self.frame, Frame::Projected(projection) if projection.features() == 0)
        {
            return vec![&[]; rows.len()];
        }
        if holed.is_empty() && !is_shifted && (*numbers <= 1 || stored.strides()[1] == 1) {
            return rows.iter().map(|&row| row_of(row).to_slice().unwrap_or_default()).collect();
        }
        let width = self.shape.dense();
        copy.resize(rows.len() * width, 0.0);
        for (&row, copy) in rows.iter().zip(copy.chunks_exact_mut(width.max(1))) {
            let (cells, flags) = copy.split_at_mut(*numbers);
            match row_of(row).to_slice() {
                Some(values) => cells.copy_from_slice(values),
                None => ndarray::aview_mut1(cells).assign(&row_of(row)),
            }
            for (&column, flag) in holed.iter().zip(flags) {
                *flag = f64::from(cells[column].is_nan());
                cells[column] =
                    if cells[column].is_nan() { typical[column] } else { cells[column] };
            }
            if is_shifted {
                cells.iter_mut().zip(typical).for_each(|(cell, origin)| *cell -= origin);
            }
        }
        slices(copy, rows.len(), width)
    }
}

fn slices(values: &[f64], rows: usize, width: usize) -> Vec<&[f64]> {
    (0..rows).map(|row| &values[row * width..][..width]).collect()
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
        self.block.first_row + self.rows[row]
    }

    /// The group of `row`, or 0 if rows have none.
    pub fn group(&self, row: usize) -> usize {
        self.block.groups.map_or(0, |groups| groups[self.rows[row]] as usize)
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
        self.block.part_of(self.rows[row])
    }

    #[inline(always)]
    pub(crate) fn dense_width(&self) -> usize {
        self.dense.first().map_or(0, |row| row.len())
    }

    #[inline(always)]
    pub(crate) fn codes(&self, row: usize) -> &'t [u32] {
        &self.block.codes[self.rows[row] * self.text_columns..][..self.text_columns]
    }

    #[inline(always)]
    pub(crate) fn sparse(&self, row: usize) -> (&'t [u32], &'t [f64]) {
        if self.first_sparse.is_some() { self.block.sparse.row(self.rows[row]) } else { (&[], &[]) }
    }
}
