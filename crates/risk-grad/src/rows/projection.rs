//! A smaller problem on the same rows: some of the standardised features, or mixtures of them.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use faer_ext::IntoFaer;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::Tile;
use crate::Scaling;

/// Dense features that are worked out from the standardised ones, a tile at a time.
#[derive(Debug, Serialize, Deserialize)]
pub struct Projection(Kind);

#[derive(Debug, Serialize, Deserialize)]
enum Kind {
    Features { features: Vec<usize>, scaling: Scaling },
    Axes { axes: Array2<f64>, scaling: Scaling },
}

impl Projection {
    /// No features at all, as a model of the bias alone has.
    pub fn nothing() -> Self {
        Self(Kind::Features { features: Vec::new(), scaling: Scaling::identity(0) })
    }

    /// These `features`, in rising order, on the scale of `scaling`.
    pub fn features_of(scaling: &Scaling, features: Vec<usize>) -> Self {
        Self(Kind::Features { scaling: scaling.of_features(&features), features })
    }

    /// One feature for each row of `axes`, which mixes the features on the scale of `scaling`.
    pub fn axes_of(scaling: &Scaling, axes: Array2<f64>) -> Self {
        Self(Kind::Axes { axes, scaling: scaling.clone() })
    }

    pub(crate) fn features(&self) -> usize {
        match &self.0 {
            Kind::Features { features, .. } => features.len(),
            Kind::Axes { axes, .. } => axes.nrows(),
        }
    }

    /// Replaces `projected` by the tile's new features, row by row.
    pub(super) fn write(&self, tile: &Tile, projected: &mut Vec<f64>) {
        projected.clear();
        projected.resize(tile.rows() * self.features(), 0.0);
        match &self.0 {
            Kind::Features { features, scaling } => {
                let dense = features.partition_point(|&feature| feature < tile.dense_width());
                for (row, values) in projected.chunks_exact_mut(features.len().max(1)).enumerate() {
                    let stored = tile.dense[row];
                    for (value, &feature) in values.iter_mut().zip(&features[..dense]) {
                        *value = stored[feature];
                    }
                    tile.for_each_entry(row, |feature, value| {
                        if let Ok(place) = features.binary_search(&feature) {
                            values[place] = value;
                        }
                    });
                    scaling.fill(values, stored);
                    scaling.standardise(values);
                }
            }
            Kind::Axes { axes, scaling } => {
                let mut standardised = vec![0.0; tile.rows() * axes.ncols()];
                for (row, values) in standardised.chunks_exact_mut(axes.ncols().max(1)).enumerate()
                {
                    tile.write_features(row, values);
                    scaling.fill(values, tile.dense[row]);
                    scaling.standardise(values);
                }
                let rows = MatRef::from_row_major_slice(&standardised, tile.rows(), axes.ncols());
                let projected =
                    MatMut::from_row_major_slice_mut(projected, tile.rows(), axes.nrows());
                matmul(projected, Accum::Replace, rows, axes.t().into_faer(), 1.0, Par::Seq);
            }
        }
    }
}
