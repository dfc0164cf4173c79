//! The smooth loss of one row that a search or a screen takes, where the fit's own loss is not that or is not yet known.

use std::sync::Arc;

use risk_core::survival::Hazards;
use risk_core::{LossKind, LossSpec, NegativeBinomial, NewtonLoss};

use crate::order::quantile_of;

/// A kink is rounded off over this share of the median miss.
const WIDTH_SHARE: f64 = 0.3;

/// The range of 1/θ, and the turns that its estimate takes.
const EXCESS_VARIANCE: [f64; 2] = [1e-4, 1e3];
const TURNS: usize = 3;

/// The one that suits these `scores` of rows with these `targets` and `weights`, if that depends on them.
pub(crate) fn loss_at(
    spec: LossSpec,
    scores: &[f64],
    targets: &[f64],
    weights: &[f64],
) -> Option<Arc<dyn NewtonLoss>> {
    let rows = || scores.iter().zip(targets).zip(weights);
    match spec.kind() {
        LossKind::Quantile => {
            let sizes = rows().map(|((score, target), &weight)| ((target - score).abs(), weight));
            let mut sizes = Vec::from_iter(sizes.filter(|&(size, _)| size > 0.0));
            spec.build().smoothed((WIDTH_SHARE * quantile_of(&mut sizes, 0.5)).max(1e-100))
        }
        LossKind::NegativeBinomial if spec.unestimated().is_some() => {
            // The variance is μ + μ²/θ, and each row counts by one over the square of that.
            let mut excess = 1.0;
            for _ in 0..TURNS {
                let (mut seen, mut squares) = (0.0, 0.0);
                for ((score, count), weight) in rows() {
                    let mean = score.exp();
                    let weight = weight / (1.0 + excess * mean).powi(2);
                    seen += weight * ((count - mean).powi(2) - mean);
                    squares += weight * mean * mean;
                }
                excess = (seen / squares.max(f64::MIN_POSITIVE))
                    .clamp(EXCESS_VARIANCE[0], EXCESS_VARIANCE[1]);
            }
            Some(Arc::new(NegativeBinomial::new(excess.recip()).ok()?))
        }
        LossKind::Cox => Some(Arc::new(Hazards::of_rows(scores, targets, weights))),
        _ => None,
    }
}
