use serde::{Deserialize, Serialize};

use super::Statistic;
use crate::{Affine, HeldRows, Models, Portion, Scaling, Shape, Tile};

/// Every `stride`-th row, added to the rows of `start`.
pub(crate) struct CopyRows {
    pub(crate) start: HeldRows,
    pub(crate) stride: usize,
}

impl Statistic for CopyRows {
    type Partial = HeldRows;

    fn empty(&self) -> HeldRows {
        self.start.clone()
    }

    fn add(&self, copy: &mut HeldRows, rows: &Portion) {
        rows.for_each_tile(|tile| {
            (0..tile.rows()).filter(|&row| tile.is_sampled(row, self.stride)).for_each(|row| {
                copy.push(tile, row);
            });
        });
    }

    fn merge(&self, copy: &mut HeldRows, later: HeldRows) {
        copy.append(later);
    }
}

/// Some of the features of every row: the dense ones standardised, and the others still sparse.
#[derive(Serialize, Deserialize)]
pub(crate) struct CopyFeatures {
    start: HeldRows,
    dense: Vec<usize>,
    /// The scaling of the features that are copied.
    scaling: Scaling,
    /// Each feature's sparse index in the copy, if it has one.
    indices: Vec<Option<u32>>,
}

impl CopyFeatures {
    /// These `features` of rows of this `shape`, in rising order.
    pub(crate) fn new(shape: &Shape, scaling: &Scaling, features: &[usize]) -> Self {
        let (dense, sparse) =
            features.split_at(features.partition_point(|&feature| feature < shape.dense()));
        let mut indices = vec![None; shape.features()];
        (0..).zip(sparse).for_each(|(index, &feature)| indices[feature] = Some(index));
        let narrow = Shape {
            numbers: dense.len(),
            sparse: sparse.len(),
            outputs: shape.outputs,
            has_offsets: shape.has_offsets,
            exposure_power: shape.exposure_power,
            typical: vec![0.0; dense.len() + shape.outputs],
            ..Shape::default()
        };
        Self {
            start: HeldRows::empty(&narrow),
            dense: dense.to_vec(),
            scaling: scaling.of_features(features),
            indices,
        }
    }

    /// What is left to do to the copy's features: centring and scaling the sparse ones.
    pub(crate) fn remaining_scaling(&self) -> Scaling {
        let mut remaining = Scaling::identity(self.scaling.centres.len());
        let sparse = ndarray::s![self.dense.len()..];
        remaining.centres.slice_mut(sparse).assign(&self.scaling.centres.slice(sparse));
        remaining.scales.slice_mut(sparse).assign(&self.scaling.scales.slice(sparse));
        remaining
            .inverse_scales
            .slice_mut(sparse)
            .assign(&self.scaling.inverse_scales.slice(sparse));
        remaining
    }

    /// Hands `visit` each tile of `rows`, its copy, and its scores under `model`.
    pub(super) fn for_each_scored_tile(
        &self,
        rows: &Portion,
        model: &Affine,
        mut visit: impl FnMut(&Tile, &Tile, &[f64]),
    ) {
        let (models, mut scores, mut copy) =
            (Models::new([model], rows.dense()), Vec::new(), self.empty());
        rows.for_each_tile(|tile| {
            tile.scores(&models, &mut scores);
            copy.clear();
            self.add_tile(&mut copy, tile);
            copy.lend(&Vec::from_iter(0..tile.rows()), |narrow| visit(tile, &narrow, &scores));
        });
    }

    pub(super) fn add_tile(&self, copy: &mut HeldRows, tile: &Tile) {
        let (mut numbers, mut entries) = (Vec::new(), Vec::new());
        for (row, stored) in tile.dense.iter().enumerate() {
            tile.prefetch(row + 3);
            numbers.clear();
            if self.dense.len() == stored.len() {
                numbers.extend_from_slice(stored);
            } else {
                numbers.extend(self.dense.iter().map(|&feature| stored[feature]));
            }
            self.scaling.fill(&mut numbers, stored);
            self.scaling.standardise(&mut numbers);
            entries.clear();
            tile.for_each_entry(row, |feature, value| {
                entries.extend(self.indices[feature].map(|index| (index, value)))
            });
            copy.push_as(tile, row, &numbers, &entries);
        }
    }
}

impl Statistic for CopyFeatures {
    type Partial = HeldRows;

    fn empty(&self) -> HeldRows {
        self.start.clone()
    }

    fn add(&self, copy: &mut HeldRows, rows: &Portion) {
        rows.for_each_tile(|tile| self.add_tile(copy, tile));
    }

    fn merge(&self, copy: &mut HeldRows, later: HeldRows) {
        copy.append(later);
    }
}
