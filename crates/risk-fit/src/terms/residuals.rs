//! The scores of a sample's rows so far, and what the loss makes of them.

use std::sync::Arc;

use risk_core::{NewtonLoss, Quantile};
use risk_grad::vector::{add_scaled, weigh};
use risk_optim::OptimError;

use super::evidence::Noise;
use super::sample::Sample;
use crate::order::quantile_of;
use crate::{FitError, stand_in};

/// No row is taken to have less than this share of the mean curvature.
const LEAST_CURVATURE: f64 = 1e-3;

/// Nor is the dispersion taken to be less than this share of what the bias leaves.
const LEAST_DISPERSION: f64 = 1e-9;

/// A step is halved at most this often.
const HALVINGS: usize = 12;

pub(super) struct Residuals<'s> {
    pub(super) sample: &'s Sample,
    scores: Vec<f64>,
    /// That of one row.
    row_loss: Arc<dyn NewtonLoss>,
    /// The weighted total of the loss.
    loss: f64,
    /// Each row's weighted ∂ℓ/∂z, for each output.
    pub(super) slopes: Vec<f64>,
    /// Each row's weighted curvature: the mean over its outputs.
    pub(super) curvatures: Vec<f64>,
    /// Each row's mean squared slope, scaled so that it is on average the curvature if the loss is right.
    pub(super) squares: Vec<f64>,
    pub(super) noise: Noise,
    /// The mean curvature under the bias alone.
    first_curvature: f64,
    /// The dispersion under the bias alone, once that is known.
    first_dispersion: f64,
    /// Room for each row's loss.
    values: Vec<f64>,
}

impl<'s> Residuals<'s> {
    /// Those of the bias alone.
    pub(super) fn start(sample: &'s Sample) -> Result<Self, FitError> {
        let outputs = sample.outputs;
        // One more row of even shares keeps a class that the sample lacks from an infinite score.
        let mut bias =
            vec![if sample.has_dispersion { 0.0 } else { 1.0 / outputs.max(2) as f64 }; outputs];
        for (targets, &weight) in sample.targets.chunks_exact(outputs).zip(&sample.weights) {
            for (sum, target) in bias.iter_mut().zip(targets) {
                *sum += weight * target;
            }
        }
        let weight: f64 = sample.weights.iter().sum();
        for sum in &mut bias {
            *sum /= weight + f64::from(!sample.has_dispersion);
        }
        sample.loss.link(&mut bias);
        if let Some(quantile) = sample.spec.get(&Quantile::QUANTILE) {
            let rows = sample.targets.iter().copied().zip(sample.weights.iter().copied());
            bias.fill(quantile_of(&mut Vec::from_iter(rows), quantile));
        }
        let mean_offset = risk_grad::vector::dot(&sample.offsets, &sample.weights) / weight;
        if !bias.iter().all(|bias| (bias - mean_offset).is_finite()) {
            return Err(OptimError::ConstantTarget.into());
        }
        let scores_of = |offset: &f64| {
            let added = offset - mean_offset;
            bias.iter().map(move |bias| bias + added)
        };
        let mut residuals = Self {
            sample,
            scores: sample.offsets.iter().flat_map(scores_of).collect(),
            row_loss: Arc::clone(&sample.loss),
            loss: 0.0,
            slopes: vec![0.0; sample.targets.len()],
            curvatures: Vec::new(),
            squares: Vec::new(),
            noise: Noise {
                dispersion: 1.0,
                measured_on: sample.has_dispersion.then_some(sample.targets.len() as f64),
                outputs: Vec::new(),
                free_share: sample.degrees() / outputs as f64,
            },
            first_curvature: 1.0,
            first_dispersion: f64::MIN_POSITIVE / LEAST_DISPERSION,
            values: vec![0.0; sample.rows()],
        };
        residuals.differentiate();
        residuals.measure_noise(0.0);
        if residuals.noise.dispersion < 1e-300 {
            residuals.noise.dispersion = 1.0;
        }
        residuals.first_dispersion = residuals.noise.dispersion;
        residuals.first_curvature = residuals.curvatures.iter().sum::<f64>() / sample.rows() as f64;
        Ok(residuals)
    }

    /// The variance of one row's noise, on the scale of the scores.
    pub(super) fn unit(&self) -> f64 {
        self.noise.dispersion / self.first_curvature
    }

    /// About the log-likelihood that a perfect fit has over the bias alone, at the present noise.
    pub(super) fn whole_gain(&self) -> f64 {
        0.5 * self.sample.rows() as f64 * self.first_dispersion / self.noise.dispersion
    }

    /// Adds so many `times` these `changes` to the scores.
    pub(super) fn add(&mut self, times: f64, changes: &[f64]) {
        add_scaled(&mut self.scores, times, changes);
        self.differentiate();
    }

    /// Adds the first of 1, ½, ¼… times `changes` at which the loss falls by more than the `price` of that share, and returns it.
    pub(super) fn descend(&mut self, changes: &[f64], price: impl Fn(f64) -> f64) -> f64 {
        let start = self.loss;
        let (mut share, mut added) = (1.0, 0.0);
        for _ in 0..HALVINGS {
            self.add(share - added, changes);
            if self.loss + price(share) <= start {
                return share;
            }
            (share, added) = (share / 2.0, share);
        }
        self.add(-added, changes);
        0.0
    }

    fn differentiate(&mut self) {
        let Sample { targets, weights, outputs, .. } = self.sample;
        self.row_loss.values_and_gradients(
            &self.scores,
            targets,
            &mut self.slopes,
            &mut self.values,
        );
        self.loss = weigh(&mut self.values, weights);
        if *outputs == 1 {
            weigh(&mut self.slopes, weights);
            return;
        }
        for (slopes, weight) in self.slopes.chunks_exact_mut(*outputs).zip(weights) {
            for slope in slopes {
                *slope *= weight;
            }
        }
    }

    /// Brings the curvatures and the noise up to scores that have used this much `freedom`, over all outputs.
    pub(super) fn measure_noise(&mut self, freedom: f64) {
        let Sample { spec, targets, weights, outputs, has_dispersion, .. } = self.sample;
        if let Some(loss) = stand_in::loss_at(*spec, &self.scores, targets, weights) {
            self.row_loss = loss;
            self.differentiate();
        }
        let (outputs, rows) = (*outputs, weights.len() as f64);
        let (mut hessians, mut totals) = (Vec::new(), vec![0.0; outputs]);
        self.curvatures.clear();
        let tile = outputs * (4096 / outputs.pow(2)).max(1);
        for (scores, targets) in self.scores.chunks(tile).zip(targets.chunks(tile)) {
            hessians.resize(scores.len() * outputs, 0.0);
            self.row_loss.hessians(scores, targets, &mut hessians);
            for hessian in hessians.chunks_exact(outputs * outputs) {
                let mut mean = 0.0;
                for (total, own) in totals.iter_mut().zip(hessian.iter().step_by(outputs + 1)) {
                    *total += weights[self.curvatures.len()] * own;
                    mean += own / outputs as f64;
                }
                self.curvatures.push(mean);
            }
        }
        let mean = self.curvatures.iter().sum::<f64>() / rows;
        if self.row_loss.width().is_some() {
            // Whether one row lies near a kink is chance.
            self.curvatures.fill(mean);
        }
        let floor = (LEAST_CURVATURE * mean).max(1e-100);
        for (curvature, weight) in self.curvatures.iter_mut().zip(weights) {
            *curvature = weight * curvature.max(floor);
        }
        let total: f64 = self.curvatures.iter().sum();
        self.noise.outputs = totals.iter().map(|own| (own / total).max(LEAST_CURVATURE)).collect();

        // A fit follows the noise a little, so its residuals are too small.
        let inflation = rows / (rows - freedom / self.sample.degrees()).max(0.1 * rows);
        let square = |slopes: &[f64]| {
            inflation * slopes.iter().map(|slope| slope * slope).sum::<f64>() / outputs as f64
        };
        self.squares = self.slopes.chunks_exact(outputs).map(square).collect();
        if *has_dispersion {
            self.noise.dispersion = (self.squares.iter().sum::<f64>() / total)
                .max(LEAST_DISPERSION * self.first_dispersion);
        }
        for square in &mut self.squares {
            *square /= self.noise.dispersion;
        }
    }
}
