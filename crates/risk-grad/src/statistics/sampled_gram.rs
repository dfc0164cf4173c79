//! The Gram matrix of a sample, which steers a solver nearly as well as that of all the rows.

use serde::{Deserialize, Serialize};

use super::Statistic;
use super::transport::Transport;
use crate::Portion;
use crate::vector::add_scaled;

const PRODUCT_ROWS: usize = 256;

/// The lower triangle of Σ w·\[x 1\]ᵀ\[x 1\], over about one row in `stride`.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct SampledGram {
    /// The number of features in x.
    pub features: usize,
    /// 1 takes every row.
    pub stride: usize,
}

impl Statistic for SampledGram {
    type Partial = Vec<f64>;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Vec<f64> {
        vec![0.0; (self.features + 1).pow(2)]
    }

    fn add(&self, block: &mut Vec<f64>, rows: &Portion) {
        rows.in_sampled_tiles(PRODUCT_ROWS, self.stride, |tile| {
            tile.add_sandwich(&tile.spelt_out(self.features), tile.weights, block);
        });
    }

    fn merge(&self, block: &mut Vec<f64>, later: Vec<f64>) {
        add_scaled(block, 1.0, &later);
    }

    fn size(&self) -> usize {
        self.features.pow(2) / 8
    }
}
