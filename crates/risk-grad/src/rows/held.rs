//! A copy of some rows.

use ndarray::{Array1, ArrayView2, aview1};
use risk_core::SparseBuffer;
use serde::{Deserialize, Serialize};

use super::{Batch, Frame, PartSet, Portion, Rows, Scratch, Shape, Tile};

/// Rows that own their values: a working set's columns, a sample, or a window of minibatches.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct HeldRows {
    shape: Shape,
    numbers: Vec<f64>,
    codes: Vec<u32>,
    sparse: SparseBuffer,
    targets: Vec<f64>,
    weights: Vec<f64>,
    offsets: Vec<f64>,
    parts: Vec<u16>,
}

impl HeldRows {
    /// No rows yet. They will have the features that tiles of `shape` have, with the missing values filled.
    pub(crate) fn empty(shape: &Shape) -> Self {
        let shape = Shape {
            parts: 1,
            numbers: shape.dense(),
            incomplete: Vec::new(),
            classes: None,
            loadings: None,
            typical: shape.typical_with_flags(),
            ..shape.clone()
        };
        let mut rows = Self { shape, ..Self::default() };
        rows.clear();
        rows
    }

    pub(crate) fn clear(&mut self) {
        for values in [&mut self.numbers, &mut self.targets, &mut self.weights, &mut self.offsets] {
            values.clear();
        }

        self.codes.clear();
        self.sparse.clear();
        self.shape.rows = 0;
        self.shape.sparse_values = 0;
    }

    /// Adds one `row` of `tile`, and returns the copy of as much of its dense part as these rows have.
    pub(crate) fn push(&mut self, tile: &Tile, row: usize) -> &mut [f64] {
        let (indices, values) = tile.sparse(row);
        self.numbers.extend_from_slice(&tile.dense[row][..self.shape.numbers]);
        self.codes.extend_from_slice(tile.codes(row));
        self.sparse.extend(indices, values);
        self.end_row(tile.targets_of(row), tile.weights[row], tile.offsets.get(row).copied());
        &mut self.numbers[(self.shape.rows - 1) * self.shape.numbers..]
    }

    /// Adds one `row` of `tile`, with other features: these `numbers` and sparse `entries`.
    pub(crate) fn push_as(
        &mut self,
        tile: &Tile,
        row: usize,
        numbers: &[f64],
        entries: &[(u32, f64)],
    ) {
        self.numbers.extend_from_slice(numbers);
        for &(index, value) in entries {
            self.sparse.push(index, value);
        }
        self.end_row(tile.targets_of(row), tile.weights[row], tile.offsets.get(row).copied());
    }

    /// Adds a row with all these `features`, one `target` and no offset, to rows that have no levels.
    pub(crate) fn push_features(&mut self, features: &[f64], target: f64, weight: f64) {
        let (numbers, sparse) = features.split_at(self.shape.numbers);
        self.numbers.extend_from_slice(numbers);
        for (index, &value) in (0..).zip(sparse).filter(|(_, value)| **value != 0.0) {
            self.sparse.push(index, value);
        }
        self.end_row(&[target], weight, self.shape.has_offsets.then_some(0.0));
    }

    /// Completes a row whose features have been added.
    fn end_row(&mut self, targets: &[f64], weight: f64, offset: Option<f64>) {
        if self.shape.sparse > 0 {
            self.sparse.end_row();
        }
        self.targets.extend_from_slice(targets);
        self.weights.push(weight);
        self.offsets.extend(offset);
        self.shape.rows += 1;
        self.shape.sparse_values = self.sparse.values.len();
    }

    pub(crate) fn append(&mut self, other: Self) {
        for row in 1..other.sparse.starts.len() {
            let (indices, values) = other.sparse.rows().slices(row - 1);
            self.sparse.extend(indices, values);
            self.sparse.end_row();
        }
        self.numbers.extend(other.numbers);
        self.codes.extend(other.codes);

        self.targets.extend(other.targets);
        self.weights.extend(other.weights);
        self.offsets.extend(other.offsets);
        self.shape.rows += other.shape.rows;
        self.shape.sparse_values += other.shape.sparse_values;
    }

    /// Lends `work` these `rows`, as one tile.
    pub(crate) fn lend<T>(&self, rows: &[usize], work: impl FnOnce(Tile) -> T) -> T {
        let (batch, selection) = (&self.batch(), &PartSet::of(0..1));
        let portion = Portion::new(batch, &self.shape, selection, &Frame::Stored);
        work(portion.tile(rows, &mut Scratch::default()))
    }

    /// Puts its column's mean in place of each value that was missing in rows of this `shape`, and so was filled by a typical one.
    pub fn fill_with_means(&mut self, shape: &Shape) {
        for (flag, &column) in (shape.numbers..).zip(&shape.incomplete) {
            let rows = self.numbers.chunks_exact(shape.dense());
            let known =
                Array1::from_iter(rows.filter(|row| row[flag] == 0.0).map(|row| row[column]));
            let mean = known.mean().unwrap_or(shape.typical[column]);
            for row in self.numbers.chunks_exact_mut(shape.dense()).filter(|row| row[flag] != 0.0) {
                row[column] = mean;
            }
        }
    }

    /// Hides each row for which `is_seen` is false, and shows the others.
    pub fn show(&mut self, is_seen: impl IntoIterator<Item = bool>) {
        self.parts = is_seen.into_iter().map(|is_seen| u16::from(!is_seen)).collect();
        self.parts.resize(self.shape.rows, 0);
    }

    /// All the rows as one batch, hidden or not.
    pub fn batch(&self) -> Batch<'_> {
        let matrix = |values, columns| {
            ArrayView2::from_shape((self.shape.rows, columns), values).expect("whole rows")
        };
        Batch {
            first_row: 0,
            numbers: matrix(&self.numbers[..], self.shape.numbers),
            codes: &self.codes,
            sparse: self.sparse.rows(),
            targets: matrix(&self.targets[..], self.shape.outputs),
            weights: Some(aview1(&self.weights)),
            offsets: self.shape.has_offsets.then(|| aview1(&self.offsets)),
            labels: None,
            parts: &self.parts,
        }
    }
}

impl Rows for HeldRows {
    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn batches(&self) -> usize {
        self.shape.rows.div_ceil(self.shape.batch_rows())
    }

    fn held_batch(&self, index: usize) -> Option<Batch<'_>> {
        Some(self.batch().stretch(index, self.shape.batch_rows()))
    }
}
