//! The rows of a batch that a statistic is to take in, cut into tiles.

use std::sync::Arc;

use risk_core::SparseBuffer;
use serde::{Deserialize, Serialize};

use super::tile::{Tile, is_sampled};
use super::{Batch, Loadings, PartSet, Projection, Shape};
use crate::simd::vectorised;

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

/// The rows of a batch that a statistic is to take in.
#[derive(Debug, Clone, Copy)]
pub struct Portion<'a> {
    pub(crate) batch: &'a Batch<'a>,
    pub(crate) shape: &'a Shape,
    pub(crate) selection: &'a PartSet,
    pub(crate) frame: &'a Frame,
    /// What mixes the batch's sparse columns, if anything is to.
    pub(crate) loadings: Option<&'a Loadings>,
}

/// Room for what a tile cannot borrow.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    dense: Vec<f64>,
    mixed: SparseBuffer,
    run: Vec<f64>,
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

impl<'a> Portion<'a> {
    pub(crate) fn new(
        batch: &'a Batch<'a>,
        shape: &'a Shape,
        selection: &'a PartSet,
        frame: &'a Frame,
    ) -> Self {
        let has_features =
            !matches!(frame, Frame::Projected(projection) if projection.features() == 0);
        Self {
            batch,
            shape,
            selection,
            frame,
            loadings: shape.loadings.as_deref().filter(|_| has_features),
        }
    }

    /// The same rows, with the features of their [unmixed](Shape::unmixed) shape. That is far quicker.
    pub fn unmixed(&self) -> Self {
        // A projection is of the mixed features, and has no loadings of its own.
        if matches!(self.frame, Frame::Projected(_)) {
            *self
        } else {
            Self { loadings: None, ..*self }
        }
    }

    /// Visits the rows in small tiles, whose boundaries depend only on the batch.
    pub fn for_each_tile(&self, visit: impl FnMut(&Tile)) {
        self.in_tiles_of(self.span(), self.selection, visit);
    }

    /// The number of features that are dense, as the tiles have them.
    pub fn dense(&self) -> usize {
        self.frame.dense(self.shape)
    }

    /// The rows of the batch that go into one small tile.
    pub(crate) fn span(&self) -> usize {
        let width = self.shape.dense().max(self.shape.outputs).max(1);
        // Rows too wide for the cache go in larger tiles, so that the gradients are visited less often.
        if width > TILE_VALUES { 64 } else { (TILE_VALUES / width).clamp(32, 256) }
    }

    /// Visits the rows in the parts that are `wanted`, out of each `span` of the batch.
    pub(crate) fn in_tiles_of(&self, span: usize, wanted: &PartSet, mut visit: impl FnMut(&Tile)) {
        let mut scratch = Scratch::default();
        let mut rows = vec![0; span];
        for start in (0..self.batch.rows()).step_by(span) {
            let mut count = 0;
            for row in start..self.batch.rows().min(start + span) {
                rows[count] = row;
                count += usize::from(wanted.contains(self.batch.part_of(row)));
            }
            if count > 0 {
                visit(&self.tile(&rows[..count], &mut scratch));
            }
        }
    }

    /// Visits about one in `stride` of the rows, in tiles of up to `span`.
    pub(crate) fn in_sampled_tiles(
        &self,
        span: usize,
        stride: usize,
        mut visit: impl FnMut(&Tile),
    ) {
        let is_wanted = |&row: &usize| {
            is_sampled(self.batch.first_row + row, stride)
                && self.selection.contains(self.batch.part_of(row))
        };
        let (rows, mut scratch) =
            (Vec::from_iter((0..self.batch.rows()).filter(is_wanted)), Scratch::default());
        for rows in rows.chunks(span) {
            visit(&self.tile(rows, &mut scratch));
        }
    }

    pub(crate) fn tile<'t>(&'t self, rows: &'t [usize], scratch: &'t mut Scratch) -> Tile<'t> {
        let Self { batch, shape, .. } = *self;
        scratch.weights.clear();
        match batch.weights {
            Some(weights) => scratch.weights.extend(rows.iter().map(|&row| weights[row])),
            None => scratch.weights.resize(rows.len(), 1.0),
        }
        scratch.offsets.clear();
        if let Some(offsets) = batch.offsets {
            scratch.offsets.extend(rows.iter().map(|&row| offsets[row]));
        }
        let is_exposed = shape.exposure_power != 0.0;
        if is_exposed {
            scratch.weigh_by_exposure(shape.exposure_power);
        }
        self.write_targets(rows, &mut scratch.targets);
        scratch.mixed.clear();
        if let Some(loadings) = self.loadings {
            for &row in rows {
                loadings.push_row(batch.sparse.slices(row), &mut scratch.run, &mut scratch.mixed);
            }
        }
        let tile = Tile {
            batch,
            mixed: self.loadings.map(|_| scratch.mixed.rows()),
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
        let given = self.batch.targets;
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
        let Shape { numbers, incomplete, typical, .. } = self.shape;
        let stored = self.batch.numbers;
        let is_shifted = matches!(self.frame, Frame::Shifted);
        let row_of = |row: usize| stored.index_axis_move(ndarray::Axis(0), row);
        if *numbers == 0
            || matches!(self.frame, Frame::Projected(projection) if projection.features() == 0)
        {
            return vec![&[]; rows.len()];
        }
        if incomplete.is_empty() && !is_shifted && (*numbers <= 1 || stored.strides()[1] == 1) {
            return rows.iter().map(|&row| row_of(row).to_slice().unwrap_or_default()).collect();
        }
        let width = self.shape.dense();
        copy.resize(rows.len() * width, 0.0);
        let (mut gathered, shift) = (Vec::new(), f64::from(is_shifted));
        // An array may hold a NaN that no column is known to have, and that is refused later.
        let fills = !incomplete.is_empty();
        vectorised(
            #[inline(always)]
            || {
                for (&row, copy) in rows.iter().zip(copy.chunks_exact_mut(width.max(1))) {
                    let values = match row_of(row).to_slice() {
                        Some(values) => values,
                        None => {
                            gathered.clear();
                            gathered.extend(row_of(row));
                            &gathered
                        }
                    };
                    let (cells, flags) = copy.split_at_mut(*numbers);
                    for ((cell, &value), &usual) in cells.iter_mut().zip(values).zip(typical) {
                        *cell = if value.is_nan() && fills { usual } else { value } - shift * usual;
                    }
                    for (&column, flag) in incomplete.iter().zip(flags) {
                        *flag = f64::from(values[column].is_nan());
                    }
                }
            },
        );
        slices(copy, rows.len(), width)
    }
}

fn slices(values: &[f64], rows: usize, width: usize) -> Vec<&[f64]> {
    (0..rows).map(|row| &values[row * width..][..width]).collect()
}
