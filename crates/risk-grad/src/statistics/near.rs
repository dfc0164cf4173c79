//! The misses of a model with one output, and a copy of the rows that it nearly fits.

use serde::{Deserialize, Serialize};

use super::transport::Transport;
use super::{CopyFeatures, Statistic};
use crate::vector::add_scaled;
use crate::{Affine, HeldRows, Models, Portion};

/// The target less the score of about one row in `stride`, each with its weight.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Misses {
    /// On the rows as they are stored.
    pub model: Affine,
    /// 1 takes every row.
    pub stride: usize,
}

impl Statistic for Misses {
    type Partial = Vec<(f64, f64)>;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Self::Partial {
        Vec::new()
    }

    fn add(&self, misses: &mut Self::Partial, rows: &Portion) {
        let model = rows.shape.unmix(self.model.clone());
        let (models, mut scores) = (Models::new([&model], rows.dense()), Vec::new());
        rows.unmixed().for_each_tile(|tile| {
            tile.scores(&models, &mut scores);
            for row in (0..tile.rows()).filter(|&row| tile.is_sampled(row, self.stride)) {
                misses.push((tile.targets[row] - scores[row], tile.weights[row]));
            }
        });
    }

    fn merge(&self, misses: &mut Self::Partial, later: Self::Partial) {
        misses.extend(later);
    }
}

/// The rows that `model` misses by at most `reach`, and the sums of those on each side.
pub(crate) struct CopyNear {
    pub(crate) copy: CopyFeatures,
    pub(crate) model: Affine,
    pub(crate) reach: f64,
}

impl CopyNear {
    /// The rows of a `partial` sum, and one more at the mean of each side.
    pub(crate) fn finish((mut rows, sides): <Self as Statistic>::Partial) -> HeldRows {
        for side in sides {
            if let [features @ .., target, weight] = &side[..]
                && *weight > 0.0
            {
                let means = Vec::from_iter(features.iter().map(|sum| sum / weight));
                rows.push_features(&means, target / weight, *weight);
            }
        }
        rows
    }
}

impl Statistic for CopyNear {
    /// Each side has the weighted sums of its features, of its targets less their offsets, and of 1.
    type Partial = (HeldRows, [Vec<f64>; 2]);

    fn empty(&self) -> Self::Partial {
        (self.copy.empty(), [(); 2].map(|()| vec![0.0; self.model.features() + 2]))
    }

    fn add(&self, (near, sides): &mut Self::Partial, rows: &Portion) {
        let width = self.model.features();
        self.copy.for_each_scored_tile(rows, &self.model, |_, tile, scores| {
            for (row, &weight) in tile.weights.iter().enumerate() {
                let miss = tile.targets[row] - scores[row];
                if miss.abs() <= self.reach {
                    near.push(tile, row);
                    continue;
                }
                let side = &mut sides[usize::from(miss > 0.0)];
                add_scaled(side, weight, tile.dense[row]);
                tile.add_sparse(row, weight, side);
                add_scaled(
                    &mut side[width..],
                    weight,
                    &[tile.targets[row] - tile.offset(row), 1.0],
                );
            }
        });
    }

    fn merge(&self, (near, sides): &mut Self::Partial, (more, later): Self::Partial) {
        near.append(more);
        for (side, later) in sides.iter_mut().zip(later) {
            add_scaled(side, 1.0, &later);
        }
    }
}
