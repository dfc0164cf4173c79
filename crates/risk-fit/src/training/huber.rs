//! The default Huber δ.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, Axis};
use risk_core::HalfSquared;
use risk_grad::statistics::Statistic;
use risk_grad::{Affine, HeldRows, Models, Portion, Rows, View};
use risk_optim::{Algorithm, OptimError, Plan, Solver};

use super::pilot;
use crate::FitError;
use crate::order::quantile_of;

/// In standard deviations: the δ that keeps 95% of least squares' efficiency on normal noise.
const EFFICIENT_DELTA: f64 = 1.345;

/// The median of |z| for a standard normal z.
const NORMAL_MEDIAN_DEVIATION: f64 = 0.674_489_750_196_081_7;

/// In standard deviations: a row further off than this is left out of the pilot fit.
const OUTLYING: f64 = 5.0;

const MOST_PILOT_FITS: usize = 8;

/// 1.345 times a robust scale of the residuals from a pilot fit, or of the targets if that fits
/// most rows exactly. The pilot is least squares without the outlying rows, which are first judged
/// by their targets alone and then by their residuals.
pub(super) async fn default_delta(solver: &Solver, rows: &View<'_>) -> Result<f64, FitError> {
    let mut sample = pilot::sample(rows).await?;
    let (mut targets, weights) = (
        sample.batch().targets.to_owned(),
        sample.batch().weights.map(|weights| weights.to_owned()).unwrap_or_default(),
    );
    if let Some(offsets) = sample.batch().offsets {
        targets -= &offsets.insert_axis(Axis(1));
    }
    let mut deviations = from_median(targets.clone(), weights.view());
    let spread = target_scale(&deviations, weights.view());
    let (mut scale, mut in_pilot) = (spread, Vec::new());
    for _ in 0..MOST_PILOT_FITS {
        let is_ordinary: Vec<bool> = deviations
            .outer_iter()
            .map(|sizes| sizes.iter().all(|&size| size <= OUTLYING * scale))
            .collect();
        let kept = || {
            weights
                .iter()
                .zip(&is_ordinary)
                .filter(|&(_, &is_kept)| is_kept)
                .map(|(weight, _)| weight)
        };
        // With few rows to spare, each refit would only fit its own rows more closely.
        let has_few_rows =
            kept().sum::<f64>().max(kept().count() as f64) < 3.0 * rows.shape().features() as f64;
        if is_ordinary == in_pilot || kept().count() == 0 || (has_few_rows && !in_pilot.is_empty())
        {
            break;
        }
        sample.show(is_ordinary.iter().copied());
        let model = least_squares(solver.bias, &sample).await?;
        sample.show([]);
        let scores = View::of(Arc::new(&sample)).reduce(Scores(model)).await?;
        let scores =
            Array2::from_shape_vec(targets.dim(), scores).expect("a score for each target");
        deviations = from_median(&targets - scores, weights.view());
        let next = median(weighted(&deviations, weights.view())) / NORMAL_MEDIAN_DEVIATION;
        if next <= 1e-9 * spread {
            return Ok(EFFICIENT_DELTA * spread);
        }
        let has_settled = !in_pilot.is_empty() && next > 0.9 * scale;
        scale = next;
        in_pilot = is_ordinary;
        if has_settled {
            break;
        }
    }
    Ok(EFFICIENT_DELTA * scale)
}

/// Least squares or, if the features are too many to decompose, ridge with the weight of one row.
async fn least_squares(bias: bool, sample: &HeldRows) -> Result<Affine, OptimError> {
    let rows = sample.shape().rows as f64;
    let lambda =
        |plan: Plan, _| if plan.algorithm == Algorithm::Spectral { 0.0 } else { rows.recip() };
    pilot::fit(bias, Arc::new(HalfSquared), sample, lambda).await
}

/// A model's scores without their offsets, row by row.
struct Scores(Affine);

impl Statistic for Scores {
    type Partial = Vec<f64>;

    fn empty(&self) -> Vec<f64> {
        Vec::new()
    }

    fn add(&self, all: &mut Vec<f64>, rows: &Portion) {
        let models = Models::new([&self.0], rows.dense());
        let mut scores = Vec::new();
        rows.for_each_tile(|tile| {
            tile.products(&models, &mut scores);
            all.extend(&scores);
        });
    }

    fn merge(&self, all: &mut Vec<f64>, later: Vec<f64>) {
        all.extend(later);
    }
}

/// The targets' median absolute deviation, as a standard deviation. If most targets are equal it
/// is taken from the lower quartile of the others, and it is 1 if there are none.
fn target_scale(deviations: &Array2<f64>, weights: ArrayView1<f64>) -> f64 {
    let mut pairs = weighted(deviations, weights);
    let mut size = median(pairs.clone());
    if size == 0.0 {
        pairs.retain(|&(deviation, _)| deviation > 0.0);
        let middle = median(pairs.clone());
        pairs.retain(|&(deviation, _)| deviation <= middle);
        size = median(pairs);
    }
    if size > 0.0 { size / NORMAL_MEDIAN_DEVIATION } else { 1.0 }
}

/// How far each of `values` (N×m) is from its column's median.
fn from_median(mut values: Array2<f64>, weights: ArrayView1<f64>) -> Array2<f64> {
    for mut column in values.axis_iter_mut(Axis(1)) {
        let weighted = column.indexed_iter().map(|(row, &value)| (value, weights[row]));
        column -= median(weighted.collect());
    }
    values.abs()
}

fn weighted(values: &Array2<f64>, weights: ArrayView1<f64>) -> Vec<(f64, f64)> {
    values.indexed_iter().map(|((row, _), &value)| (value, weights[row])).collect()
}

fn median(mut pairs: Vec<(f64, f64)>) -> f64 {
    quantile_of(&mut pairs, 0.5)
}
