//! The moments of text columns, by counting codes: no row is ever spelt out as indicators.

use ndarray::{Array2, ShapeBuilder};
use serde::{Deserialize, Serialize};

use super::scatter::Store;
use super::{Moments, Scatter};
use crate::simd::vectorised;
use crate::vector::add_scaled;
use crate::{Shape, Tile};

/// Sums over the rows of each level. The dense features and the targets have moments of their own.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct LevelSums {
    /// The typical value of each dense feature and target.
    origin: Vec<f64>,
    /// For each level, Σ s·(v − origin).
    sums: Vec<f64>,
    /// For each pair of levels, the weight of the rows that have both: a lower triangle, row by row.
    pairs: Vec<f64>,
    rows: Vec<usize>,
}

fn pair(level: usize, earlier: usize) -> usize {
    level * (level + 1) / 2 + earlier
}

impl LevelSums {
    pub(super) fn empty(shape: &Shape) -> Self {
        let levels = shape.levels.iter().sum();
        let origin = shape.typical_with_flags();
        Self {
            sums: vec![0.0; levels * origin.len()],
            pairs: vec![0.0; pair(levels, 0)],
            rows: vec![0; levels],
            origin,
        }
    }

    pub(super) fn add(&mut self, tile: &Tile) {
        vectorised(
            #[inline(always)]
            || {
                let mut values = self.origin.clone();
                for (row, &weight) in tile.weights.iter().enumerate() {
                    let (dense, targets) = values.split_at_mut(tile.dense_width());
                    dense.copy_from_slice(tile.dense[row]);
                    tile.write_net_targets(row, targets);
                    for (value, origin) in values.iter_mut().zip(&self.origin) {
                        *value = weight * (*value - origin);
                    }
                    let codes = tile.codes(row);
                    for (column, &code) in codes.iter().enumerate() {
                        let level = code as usize;
                        self.rows[level] += 1;
                        for (sum, value) in
                            self.sums[level * values.len()..].iter_mut().zip(&values)
                        {
                            *sum += value;
                        }
                        let pairs = &mut self.pairs[pair(level, 0)..];
                        for &earlier in codes[..=column].iter() {
                            pairs[earlier as usize] += weight;
                        }
                    }
                }
            },
        );
    }

    pub(super) fn merge(&mut self, other: &Self) {
        add_scaled(&mut self.sums, 1.0, &other.sums);
        add_scaled(&mut self.pairs, 1.0, &other.pairs);
        self.rows.iter_mut().zip(&other.rows).for_each(|(rows, more)| *rows += more);
    }

    /// The moments of all features, given those of the `dense` ones in Gram form.
    pub(super) fn join(&self, dense: Moments) -> Moments {
        let Scatter::LowerGram(known) = dense.scatter() else { return dense };
        let (first, levels, width) = (dense.features, self.rows.len(), self.origin.len());
        let total = dense.total_weight();
        let weight_of = |level: usize| self.pairs[pair(level, level)];
        let place = |column: usize| if column < first { column } else { column + levels };
        let mut gram = Array2::zeros((width + levels, width + levels).f());
        known.indexed_iter().for_each(|((i, j), &entry)| gram[[place(i), place(j)]] = entry);
        for level in (0..levels).filter(|&level| self.rows[level] < dense.rows()) {
            for column in 0..width {
                let mean = (dense.precise_mean(column) - self.origin[column].into()).rounded();
                let (i, j) = (first + level, place(column));
                gram[[i.max(j), i.min(j)]] =
                    self.sums[level * width + column] - weight_of(level) * mean;
            }
            for later in (level..levels).filter(|&later| self.rows[later] < dense.rows()) {
                gram[[first + later, first + level]] =
                    self.pairs[pair(later, level)] - weight_of(level) * (weight_of(later) / total);
            }
        }
        let mut columns = dense.columns.clone();
        let described = self.rows.iter().enumerate().map(|(level, &rows)| {
            if rows == dense.rows() {
                [1.0; 3]
            } else {
                [weight_of(level) / total, 0.0, f64::from(rows > 0)]
            }
        });
        columns.insert(dense.outputs(), described);
        Moments { features: first + levels, columns, store: Store::Gram(gram) }
    }
}
