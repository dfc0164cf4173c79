//! From scores to row slopes and back to the weights: one pass for any number of models.

use std::sync::Arc;

use risk_core::Loss;
use serde::{Deserialize, Serialize};

use super::Statistic;
use crate::double_double::DoubleDouble;
use crate::kernels::Lanes;
use crate::statistics::transport::Parcel;
use crate::vector::{add_scaled, sum, weigh};
use crate::{Affine, Models, PartSet, Portion, Shape};

/// A tile's rows under one model.
#[derive(Debug, Clone, Copy)]
pub struct ScoredRows<'a> {
    /// Row by row, m for each.
    pub scores: &'a [f64],
    /// The offsets that are part of those: one for each row, or none at all.
    pub offsets: &'a [f64],
    /// The scores of a second model, if there is one. They have no offsets.
    pub changes: &'a [f64],
    /// Row by row, m for each.
    pub targets: &'a [f64],
    /// What each row's loss is multiplied by. A row of weight zero is to be passed over, whatever its scores.
    pub weights: &'a [f64],
    /// What the rows add to the divisor of a mean.
    pub total_weight: f64,
    /// The tile's number, by which a rule can take a sample.
    pub tile: usize,
}

impl ScoredRows<'_> {
    /// The scores without their offsets.
    pub fn products(&self) -> impl Iterator<Item = f64> {
        let outputs = self.scores.len() / self.weights.len();
        let offset = move |index: usize| self.offsets.get(index / outputs).unwrap_or(&0.0);
        self.scores.iter().enumerate().map(move |(index, score)| score - offset(index))
    }

    /// Σ weight·value over the rows, for one of `values` for each. They are overwritten.
    pub fn total(&self, values: &mut [f64]) -> f64 {
        weigh(values, self.weights)
    }

    /// Writes each row's ∂ℓ/∂z into `slopes`, and returns the weighted total of the `loss`. `scratch` is
    /// left with one place for each row.
    pub fn loss_and_slopes(
        &self,
        loss: &(impl Loss + ?Sized),
        slopes: &mut [f64],
        scratch: &mut Vec<f64>,
    ) -> f64 {
        scratch.resize(self.weights.len(), 0.0);
        loss.values_and_gradients(self.scores, self.targets, slopes, scratch);
        self.total(scratch)
    }
}

/// What turns a row's scores into the slopes r that a pass pulls back to Xᵀr.
pub trait SlopeRule: Send + Sync {
    /// The rule as it travels to [remote](crate::remote) rows, if it can.
    fn parcel(&self) -> Option<Parcel> {
        None
    }

    /// How many other sums it keeps.
    fn sums(&self) -> usize;

    /// Writes the `slopes` of `rows`, and their weighted totals into `sums`, which start at zero.
    fn apply(
        &self,
        rows: &ScoredRows,
        slopes: &mut [f64],
        sums: &mut [f64],
        scratch: &mut Vec<f64>,
    );
}

/// r = ∂ℓ/∂z, which gives the gradient. Its one sum is the loss.
#[derive(Clone)]
pub struct LossSlopes<'a>(pub Arc<dyn Loss + 'a>);

impl SlopeRule for LossSlopes<'_> {
    fn sums(&self) -> usize {
        1
    }

    fn apply(
        &self,
        rows: &ScoredRows,
        slopes: &mut [f64],
        sums: &mut [f64],
        values: &mut Vec<f64>,
    ) {
        sums[0] = rows.loss_and_slopes(&*self.0, slopes, values);
    }
}

/// Weighted means over the rows.
#[derive(Debug, Clone, PartialEq)]
pub struct PulledBack {
    /// Those of r·\[x 1\], shaped like the model.
    pub gradient: Affine,
    /// Those of the rule's own sums.
    pub means: Vec<f64>,
}

/// One model's request. Its weights, and its gradient, are those of [unmixed](Shape::unmixed) rows.
pub(crate) struct Pull<'a> {
    pub(crate) model: Affine,
    pub(crate) change: Option<Affine>,
    pub(crate) rule: Box<dyn SlopeRule + 'a>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PullSums {
    gradient: Affine,
    /// The weight, the slopes of the m biases, then the rule's sums.
    totals: Vec<DoubleDouble>,
}

impl PullSums {
    pub(crate) fn empty(pull: &Pull) -> Self {
        let totals = vec![DoubleDouble::default(); 1 + pull.model.outputs() + pull.rule.sums()];
        Self { gradient: pull.model.zeros_like(), totals }
    }

    pub(crate) fn merge(&mut self, later: &Self) {
        add_scaled(self.gradient.parameters_mut(), 1.0, later.gradient.parameters());
        self.totals.iter_mut().zip(&later.totals).for_each(|(total, &more)| *total += more);
    }

    pub(crate) fn finish(self, shape: &Shape) -> PulledBack {
        let (mut gradient, totals) = (shape.mix(self.gradient), self.totals);
        let share = totals[0].rounded().recip();
        let mut means = totals[1..].iter().map(|total| total.rounded() * share);
        let biases: Vec<f64> = means.by_ref().take(gradient.outputs()).collect();
        gradient.split_mut().0.iter_mut().for_each(|sum| *sum *= share);
        gradient.split_mut().1.iter_mut().zip(biases).for_each(|(slope, mean)| *slope = mean);
        PulledBack { gradient, means: means.collect() }
    }
}

/// Requests that see the rows alike, so that each tile serves them all in two matrix products.
pub(crate) struct PullTogether<'p> {
    pulls: Vec<(&'p Pull<'p>, &'p PartSet)>,
    /// Every model, then every second model.
    models: Models<'p>,
    /// If so, tiles hold the rows of every part, so that no sum depends on which others are asked for.
    is_shared: bool,
}

impl<'p> PullTogether<'p> {
    pub(crate) fn new(
        pulls: Vec<(&'p Pull<'p>, &'p PartSet)>,
        shape: &Shape,
        dense: usize,
        is_shared: bool,
    ) -> Self {
        let changes = pulls.iter().filter_map(|(pull, _)| pull.change.as_ref());
        let models = Models::new(pulls.iter().map(|(pull, _)| &pull.model).chain(changes), dense);
        Self { pulls, models: models.suiting(shape, dense), is_shared }
    }
}

impl Statistic for PullTogether<'_> {
    type Partial = Vec<PullSums>;

    fn merge(&self, partials: &mut Vec<PullSums>, later: Vec<PullSums>) {
        partials.iter_mut().zip(&later).for_each(|(partial, later)| partial.merge(later));
    }

    fn empty(&self) -> Vec<PullSums> {
        self.pulls.iter().map(|(pull, _)| PullSums::empty(pull)).collect()
    }

    fn add(&self, partials: &mut Vec<PullSums>, rows: &Portion) {
        let rows = rows.unmixed();
        let (outputs, span) = (rows.shape.outputs, rows.span());
        let [mut scores, mut slopes, mut masked, mut sums, mut scratch] = [const { Vec::new() }; 5];
        let mut gradients = Vec::new();
        let mut all_totals = Vec::new();
        for PullSums { gradient, totals } in partials {
            let features = gradient.features();
            gradients.extend(gradient.split_mut().0.chunks_exact_mut(features.max(1)));
            all_totals.push(totals);
        }
        let every_part = PartSet::of(0..rows.shape.parts);
        let wanted = if self.is_shared { &every_part } else { rows.selection };
        let is_masked = self.pulls.iter().any(|&(_, selection)| selection != wanted);
        let mut parts = Vec::new();
        let mut lanes =
            self.models.has_lanes().then(|| Lanes::zeros(gradients.len(), gradients[0].len()));
        rows.in_tiles_of(span, wanted, |tile| {
            parts.clear();
            if is_masked {
                parts.extend((0..tile.rows()).map(|row| tile.part(row)));
            }
            let size = tile.targets.len();
            tile.products(&self.models, &mut scores);
            slopes.resize(self.pulls.len() * size, 0.0);
            tile.add_offsets(&mut scores[..slopes.len()]);
            let (scores, mut changes) = scores.split_at(slopes.len());
            let own = scores.chunks_exact(size).zip(slopes.chunks_exact_mut(size));
            for (((pull, selection), totals), (scores, slopes)) in
                self.pulls.iter().zip(&mut all_totals).zip(own)
            {
                let mut weights = selection.mask(&parts, tile.weights, &mut masked);
                let total_weight = sum(weights);
                if rows.shape.exposure_power != 0.0 {
                    weights = selection.mask(&parts, tile.loss_weights, &mut masked);
                }
                let changes = pull
                    .change
                    .as_ref()
                    .and_then(|_| changes.split_off(..size))
                    .unwrap_or_default();
                let number = rows.batch.first_row.div_ceil(span) + tile.rows[0] / span;
                let scored = ScoredRows {
                    scores,
                    offsets: tile.offsets,
                    changes,
                    targets: tile.targets,
                    weights,
                    total_weight,
                    tile: number,
                };
                sums.clear();
                sums.resize(totals.len(), 0.0);
                let (own_sums, rule_sums) = sums.split_at_mut(1 + outputs);
                pull.rule.apply(&scored, slopes, rule_sums, &mut scratch);
                own_sums[0] = total_weight;
                weigh_slopes(slopes, weights, &mut own_sums[1..]);
                totals.iter_mut().zip(&sums).for_each(|(total, &sum)| *total += sum.into());
            }
            match &mut lanes {
                Some(lanes) => lanes.add_pulled_back(tile, &slopes, outputs),
                None => tile.add_pulled_back(&slopes, outputs, &mut gradients),
            }
        });
        if let Some(lanes) = lanes {
            lanes.add_to(&mut gradients);
        }
    }
}

/// Multiplies each row's `slopes` by its weight, and totals each output's in `biases`.
fn weigh_slopes(slopes: &mut [f64], weights: &[f64], biases: &mut [f64]) {
    if let [bias] = biases {
        *bias = weigh(slopes, weights);
        return;
    }
    for (slopes, &weight) in slopes.chunks_exact_mut(biases.len()).zip(weights) {
        if weight == 0.0 {
            slopes.fill(0.0);
        }
        for (slope, sum) in slopes.iter_mut().zip(&mut *biases) {
            *slope *= weight;
            *sum += *slope;
        }
    }
}
