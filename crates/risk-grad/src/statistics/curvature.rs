//! The Hessian of the summed loss, in the coordinates of the rows: whole, or its diagonal.

use std::sync::Arc;

use risk_core::NewtonLoss;
use serde::{Deserialize, Serialize};

use super::{CopyFeatures, Statistic};
use crate::statistics::transport::Transport;
use crate::vector::{add_scaled, sum};
use crate::{Affine, Models, Portion, Scaling, Shape, Tile};

/// Rows in one matrix product.
const PRODUCT_ROWS: usize = 256;

/// An output's own Hessian only steers, so it leaves out rows of numbers with less than this share of the mean curvature.
const FAINT_CURVATURE: f64 = 0.02;

/// Writes each row's weighted ∂²ℓ/∂z² into `hessians`: m×m if it `is_whole`, and else its diagonal.
fn row_hessians(
    loss: &dyn NewtonLoss,
    models: &Models,
    tile: &Tile,
    is_whole: bool,
    hessians: &mut Vec<f64>,
) {
    let (mut scores, outputs) = (Vec::new(), tile.outputs());
    tile.scores(models, &mut scores);
    let size = if is_whole { outputs * outputs } else { outputs };
    hessians.resize(tile.rows() * size, 0.0);
    if is_whole {
        loss.hessians(&scores, tile.targets, hessians);
    } else {
        loss.diagonals(&scores, tile.targets, outputs, hessians);
    }
    for (hessian, weight) in hessians.chunks_exact_mut(size).zip(tile.loss_weights) {
        hessian.iter_mut().for_each(|entry| *entry *= weight);
    }
}

/// Rows in a tile, so that their Hessians of this `size` stay small.
fn span(size: usize) -> usize {
    ((1 << 17) / size).clamp(1, PRODUCT_ROWS)
}

fn add_all(sums: &mut [Vec<f64>], more: &[Vec<f64>]) {
    sums.iter_mut().zip(more).for_each(|(sums, more)| add_scaled(sums, 1.0, more));
}

/// For each pair of outputs l ≤ k in turn, the lower triangle of Σ sᵢ·Hᵢ\[k, l\]·\[xᵢ 1\]ᵀ\[xᵢ 1\].
#[derive(Serialize, Deserialize)]
pub struct FullHessian<'a> {
    #[serde(with = "crate::statistics::transport::loss")]
    loss: Arc<dyn NewtonLoss + 'a>,
    model: Affine,
    /// The number of features in x, and what picks them out if they are not all.
    features: usize,
    narrowing: Option<CopyFeatures>,
    /// Whether it has only the pairs of an output with itself.
    is_by_output: bool,
}

impl<'a> FullHessian<'a> {
    /// That of `loss` at `model`, in all the features.
    pub fn new(loss: Arc<dyn NewtonLoss + 'a>, model: Affine) -> Self {
        Self { loss, features: model.features(), model, narrowing: None, is_by_output: false }
    }

    /// Only in these `features` of stored rows of this `shape`, in rising order. It comes with the
    /// scaling that takes it to the scale of `scaling`.
    pub fn within(self, shape: &Shape, scaling: &Scaling, features: &[usize]) -> (Self, Scaling) {
        let narrowing = CopyFeatures::new(shape, scaling, features);
        let remaining = narrowing.remaining_scaling();
        (Self { features: features.len(), narrowing: Some(narrowing), ..self }, remaining)
    }

    /// Only for the pairs (k, k).
    pub fn by_output(self) -> Self {
        Self { is_by_output: true, ..self }
    }

    /// The values that it takes of each row's Hessian.
    fn row_size(&self) -> usize {
        self.model.outputs().pow(if self.is_by_output { 1 } else { 2 })
    }

    fn own_pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        Self::pairs(self.model.outputs()).filter(|(k, l)| k == l || !self.is_by_output)
    }

    /// The pairs (k, l), for `outputs` outputs.
    pub fn pairs(outputs: usize) -> impl Iterator<Item = (usize, usize)> {
        (0..outputs).flat_map(|k| (0..=k).map(move |l| (k, l)))
    }

    /// Takes in the features of `tile`, whose rows have these `hessians`.
    fn add_tile(&self, blocks: &mut [Vec<f64>], tile: &Tile, hessians: &[f64]) {
        let (outputs, dense) = (self.model.outputs(), tile.spelt_out(self.features));
        for ((k, l), block) in self.own_pairs().zip(blocks) {
            let first = if self.is_by_output { k } else { k * outputs + l };
            let mut factors: Vec<f64> =
                hessians[first..].iter().step_by(self.row_size()).copied().collect();
            if self.is_by_output && tile.dense_width() == self.features {
                let least = FAINT_CURVATURE * sum(&factors) / factors.len() as f64;
                factors.iter_mut().for_each(|own| *own = if *own < least { 0.0 } else { *own });
            }
            tile.add_sandwich(&dense, &factors, block);
        }
    }
}

impl Statistic for FullHessian<'_> {
    type Partial = Vec<Vec<f64>>;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Self::Partial {
        self.own_pairs().map(|_| vec![0.0; (self.features + 1).pow(2)]).collect()
    }

    fn add(&self, blocks: &mut Self::Partial, rows: &Portion) {
        let models = Models::new([&self.model], rows.dense()).suiting(rows.shape, rows.dense());
        let mut hessians = Vec::new();
        rows.in_tiles_of(span(self.row_size()), rows.selection, |tile| {
            row_hessians(&*self.loss, &models, tile, !self.is_by_output, &mut hessians);
            let Some(narrowing) = &self.narrowing else {
                return self.add_tile(blocks, tile, &hessians);
            };
            let mut copy = narrowing.empty();
            narrowing.add_tile(&mut copy, tile);
            let rows: Vec<usize> = (0..tile.rows()).collect();
            copy.lend(&rows, |narrow| self.add_tile(blocks, &narrow, &hessians));
        });
    }

    fn merge(&self, blocks: &mut Self::Partial, later: Self::Partial) {
        add_all(blocks, &later);
    }

    fn size(&self) -> usize {
        let outputs = self.model.outputs();
        let others = if self.is_by_output { 1 } else { outputs };
        outputs * others * (self.features + usize::from(self.model.has_bias())).pow(2) / 16
    }
}

/// For each output k in turn, with h = sᵢ·Hᵢ\[k, k\]: Σ h·\[x 1\], and then Σ h·x².
#[derive(Serialize, Deserialize)]
pub struct DiagonalHessian<'a> {
    /// The loss.
    #[serde(with = "crate::statistics::transport::loss")]
    pub loss: Arc<dyn NewtonLoss + 'a>,
    /// Where its curvature is taken.
    pub model: Affine,
}

impl Statistic for DiagonalHessian<'_> {
    type Partial = Vec<Vec<f64>>;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Self::Partial {
        vec![vec![0.0; self.model.features() + 1]; 2 * self.model.outputs()]
    }

    fn add(&self, sums: &mut Self::Partial, rows: &Portion) {
        let (outputs, features) = (self.model.outputs(), self.model.features());
        let models = Models::new([&self.model], rows.dense()).suiting(rows.shape, rows.dense());
        let mut hessians = Vec::new();
        rows.in_tiles_of(span(outputs), rows.selection, |tile| {
            row_hessians(&*self.loss, &models, tile, false, &mut hessians);
            for (output, [firsts, seconds]) in sums.as_chunks_mut().0.iter_mut().enumerate() {
                let curvatures = hessians[output..].iter().step_by(outputs);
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
