//! The negative binomial's θ, by the full likelihood.

use std::sync::Arc;

use risk_core::{LossKind, LossSpec, NegativeBinomial};
use risk_grad::remote::Transport;
use risk_grad::statistics::Statistic;
use risk_grad::vector::add_scaled;
use risk_grad::{Affine, Models, Portion, Rows, View};
use risk_optim::{LambdaScale, OptimError, Solver};
use serde::{Deserialize, Serialize};
use statrs::function::gamma::digamma;

use super::pilot;
use crate::FitError;

/// Counts whose variance is within this share of their mean are Poisson's.
const LEAST_EXCESS: f64 = 1e-3;
const LEAST_THETA: f64 = 1e-8;

/// In ln θ: the longest step, the one that counts as none, and the one over which the curvature is taken.
const LONGEST_STEP: f64 = 2.0;
pub(super) const SETTLED_STEP: f64 = 1e-7;
const NUDGE: f64 = 1e-3;
const MOST_STEPS: usize = 60;

/// The pilot's penalty is that of a prior under which the features explain this share as much as the noise. That leaves a fit
/// on many rows as it is, and keeps one on many features from hiding the dispersion.
const PILOT_SIGNAL: f64 = 0.5;

/// Whole counts below this are looked up.
const LISTED_COUNTS: usize = 128;

/// The loss that suits `rows` before λ is known, from a pilot fit.
pub(super) async fn first_loss(solver: &Solver, rows: &View<'_>) -> Result<LossSpec, FitError> {
    let sample = pilot::sample(rows).await?;
    // A whole weight stands for so many rows.
    let weight = sample.batch().weights.map_or(0.0, |weights| weights.sum());
    let count = weight.max(sample.shape().rows as f64);
    let lambda = |_, scale: LambdaScale| scale.total_curvature / (PILOT_SIGNAL * count);
    // Unlike Poisson's loss, this one is not led by the largest counts.
    let rough = LossSpec::from(LossKind::NegativeBinomial);
    match pilot::fit(solver.bias, rough.build(), &sample, lambda).await {
        // The sample may have missed every event.
        Err(OptimError::ConstantTarget) => Ok(rough.with(&NegativeBinomial::THETA, 1.0)?),
        model => likeliest_loss(&View::of(Arc::new(&sample)), model?, None).await,
    }
}

/// The negative binomial with the likeliest θ for the means that `model` gives `rows`, or Poisson's loss if they show no more
/// dispersion than that. The search starts from any `theta`.
pub(super) async fn likeliest_loss(
    rows: &View<'_>,
    model: Affine,
    theta: Option<f64>,
) -> Result<LossSpec, FitError> {
    let model = rows.shape().unmix(model);
    let (mut place, mut bracket) = (theta.unwrap_or(1.0).ln(), [LEAST_THETA.ln(), f64::INFINITY]);
    for _ in 0..MOST_STEPS {
        let thetas = [place.exp(), (place + NUDGE).exp()];
        let [slope, nudged, means, squares] =
            rows.reduce(ThetaSlopes { model: model.clone(), thetas }).await?;
        let greatest = (squares / means / LEAST_EXCESS).ln();
        if slope >= 0.0 && place >= greatest {
            return Ok(LossKind::Poisson.into());
        }
        bracket[usize::from(slope < 0.0)] = place;
        let step = if nudged < slope {
            NUDGE * slope / (slope - nudged)
        } else {
            f64::INFINITY.copysign(slope)
        };
        let step = step.clamp(-LONGEST_STEP, LONGEST_STEP);
        if step.abs() <= SETTLED_STEP {
            break;
        }
        let [lower, upper] = bracket;
        place = if lower < place + step && place + step < upper {
            place + step
        } else {
            lower.midpoint(upper)
        };
    }
    Ok(LossSpec::from(LossKind::NegativeBinomial).with(&NegativeBinomial::THETA, place.exp())?)
}

/// The slope of the log-likelihood in ln θ at each of two `thetas`, and the weighted sums of the means and of their squares.
#[derive(Serialize, Deserialize)]
pub(super) struct ThetaSlopes {
    model: Affine,
    thetas: [f64; 2],
}

impl Statistic for ThetaSlopes {
    type Partial = [f64; 4];
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> [f64; 4] {
        [0.0; 4]
    }

    fn add(&self, sums: &mut [f64; 4], rows: &Portion) {
        // ψ(y + θ) − ψ(θ) is the sum of 1/(k + θ) over k below a whole y.
        let listed = self.thetas.map(|theta| {
            let mut rises = [0.0; LISTED_COUNTS];
            for count in 1..LISTED_COUNTS {
                rises[count] = rises[count - 1] + (theta + (count - 1) as f64).recip();
            }
            (theta, digamma(theta), rises)
        });
        let (models, mut scores) = (Models::new([&self.model], rows.dense()), Vec::new());
        rows.unmixed().for_each_tile(|tile| {
            tile.scores(&models, &mut scores);
            for ((score, &count), &weight) in scores.iter().zip(tile.targets).zip(tile.weights) {
                let mean = score.exp();
                let [slope, nudged] = listed.each_ref().map(|(theta, start, rises)| {
                    let rise = rises.get(count as usize).copied().filter(|_| count.fract() == 0.0);
                    let rise = rise.unwrap_or_else(|| digamma(count + theta) - start);
                    theta * (rise - (mean / theta).ln_1p() + (mean - count) / (theta + mean))
                });
                add_scaled(sums, weight, &[slope, nudged, mean, mean * mean]);
            }
        });
    }

    fn merge(&self, sums: &mut [f64; 4], later: [f64; 4]) {
        add_scaled(sums, 1.0, &later);
    }
}
