//! The Hessian of the summed loss, in the coordinates of the rows: whole, or its diagonal.

use std::sync::Arc;

use risk_core::NewtonLoss;

use super::Statistic;
use crate::vector::add_scaled;
use crate::{Affine, Models, Portion, Tile};

/// Rows in one matrix product.
const PRODUCT_ROWS: usize = 256;

/// Writes each row's weighted ∂²ℓ/∂z², m×m, into `hessians`.
fn row_hessians(loss: &dyn NewtonLoss, models: &Models, tile: &Tile, hessians: &mut Vec<f64>) {
    let mut scores = Vec::new();
    tile.scores(models, &mut scores);
    hessians.resize(scores.len() * tile.outputs(), 0.0);
    loss.hessians(&scores, tile.targets, hessians);
    for (hessian, weight) in hessians.chunks_exact_mut(tile.outputs().pow(2)).zip(tile.weights) {
        hessian.iter_mut().for_each(|entry| *entry *= weight);
    }
}

/// Rows in a tile, so that their m×m Hessians stay small.
fn span(outputs: usize) -> usize {
    ((1 << 17) / (outputs * outputs)).clamp(1, PRODUCT_ROWS)
}

fn add_all(sums: &mut [Vec<f64>], more: &[Vec<f64>]) {
    sums.iter_mut().zip(more).for_each(|(sums, more)| add_scaled(sums, 1.0, more));
}

/// For each pair of outputs l ≤ k in turn, the lower triangle of Σ sᵢ·Hᵢ\[k, l\]·\[xᵢ 1\]ᵀ\[xᵢ 1\].
pub struct FullHessian<'a> {
    /// The loss.
    pub loss: Arc<dyn NewtonLoss + 'a>,
    /// Where its curvature is taken.
    pub model: Affine,
}

impl FullHessian<'_> {
    /// The pairs (k, l), for `outputs` outputs.
    pub fn pairs(outputs: usize) -> impl Iterator<Item = (usize, usize)> {
        (0..outputs).flat_map(|k| (0..=k).map(move |l| (k, l)))
    }
}

impl Statistic for FullHessian<'_> {
    type Partial = Vec<Vec<f64>>;

    fn empty(&self) -> Self::Partial {
        Self::pairs(self.model.outputs())
            .map(|_| vec![0.0; (self.model.features() + 1).pow(2)])
            .collect()
    }

    fn add(&self, blocks: &mut Self::Partial, rows: &Portion) {
        let outputs = self.model.outputs();
        let models = Models::new([&self.model], rows.dense());
        let mut hessians = Vec::new();
        rows.in_tiles_of(span(outputs), rows.selection, |tile| {
            row_hessians(&*self.loss, &models, tile, &mut hessians);
            let dense = tile.spelt_out(self.model.features());
            for ((k, l), block) in Self::pairs(outputs).zip(&mut *blocks) {
                let factors: Vec<f64> = hessians[k * outputs + l..]
                    .iter()
                    .step_by(outputs * outputs)
                    .copied()
                    .collect();
                tile.add_sandwich(&dense, &factors, block);
            }
        });
    }

    fn merge(&self, blocks: &mut Self::Partial, later: Self::Partial) {
        add_all(blocks, &later);
    }

    fn size(&self) -> usize {
        self.model.parameters().len().pow(2) / 16
    }
}

/// For each output k in turn, with h = sᵢ·Hᵢ\[k, k\]: Σ h·\[x 1\], and then Σ h·x².
pub struct DiagonalHessian<'a> {
    /// The loss.
    pub loss: Arc<dyn NewtonLoss + 'a>,
    /// Where its curvature is taken.
    pub model: Affine,
}

impl Statistic for DiagonalHessian<'_> {
    type Partial = Vec<Vec<f64>>;

    fn empty(&self) -> Self::Partial {
        vec![vec![0.0; self.model.features() + 1]; 2 * self.model.outputs()]
    }

    fn add(&self, sums: &mut Self::Partial, rows: &Portion) {
        let (outputs, features) = (self.model.outputs(), self.model.features());
        let models = Models::new([&self.model], rows.dense());
        let mut hessians = Vec::new();
        rows.in_tiles_of(span(outputs), rows.selection, |tile| {
            row_hessians(&*self.loss, &models, tile, &mut hessians);
            for (output, [firsts, seconds]) in sums.as_chunks_mut().0.iter_mut().enumerate() {
                let curvatures =
                    hessians[output * (outputs + 1)..].iter().step_by(outputs * outputs);
                for (row, curvature) in curvatures.enumerate() {
                    firsts[features] += curvature;
                    tile.for_each_value(row, |feature, value| {
                        firsts[feature] += curvature * value;
                        seconds[feature] += curvature * value * value;
                    });
                }
            }
        });
    }

    fn merge(&self, sums: &mut Self::Partial, later: Self::Partial) {
        add_all(sums, &later);
    }
}
