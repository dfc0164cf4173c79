//! The default Huber δ.

use ndarray::{Array2, Axis};
use risk_core::HalfSquared;
use risk_grad::Samples;
use risk_optim::Solver;

use crate::FitError;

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
pub(super) fn default_delta(solver: &Solver, samples: &Samples) -> Result<f64, FitError> {
    let least_squares = Solver { l1_ratio: 0.0, standardize: true, ..solver.clone() };
    let mut deviations = from_median(samples.y().to_owned(), samples);
    let spread = target_scale(&deviations, samples);
    let (mut scale, mut pilot_rows) = (spread, Vec::new());
    for _ in 0..MOST_PILOT_FITS {
        let is_ordinary =
            |&row: &usize| deviations.row(row).iter().all(|&size| size <= OUTLYING * scale);
        let rows: Vec<usize> = (0..samples.rows()).filter(is_ordinary).collect();
        let weights: Vec<f64> = rows.iter().map(|&row| samples.weight_of(row)).collect();
        // With few rows to spare, each refit would only fit its own rows more closely.
        let has_few_rows =
            weights.iter().sum::<f64>().max(rows.len() as f64) < 3.0 * samples.features() as f64;
        if rows == pilot_rows || rows.is_empty() || (has_few_rows && !pilot_rows.is_empty()) {
            break;
        }
        let (x, y) = (samples.x().select(Axis(0), &rows), samples.y().select(Axis(0), &rows));
        let pilot = Samples::new(x.view(), y.view())?.weighted(&weights)?;
        let model = least_squares.fit(&HalfSquared, &pilot, 0.0)?.model;
        deviations = from_median(&samples.y() - model.forward(samples.x())?, samples);
        let next = median(weighted(&deviations, samples)) / NORMAL_MEDIAN_DEVIATION;
        if next <= 1e-9 * spread {
            return Ok(EFFICIENT_DELTA * spread);
        }
        let has_settled = !pilot_rows.is_empty() && next > 0.9 * scale;
        (scale, pilot_rows) = (next, rows);
        if has_settled {
            break;
        }
    }
    Ok(EFFICIENT_DELTA * scale)
}

/// The targets' median absolute deviation, as a standard deviation. If most targets are equal it
/// is taken from the lower quartile of the others, and it is 1 if there are none.
fn target_scale(deviations: &Array2<f64>, samples: &Samples) -> f64 {
    let mut pairs = weighted(deviations, samples);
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
fn from_median(mut values: Array2<f64>, samples: &Samples) -> Array2<f64> {
    for mut column in values.axis_iter_mut(Axis(1)) {
        let weighted = column.indexed_iter().map(|(row, &value)| (value, samples.weight_of(row)));
        column -= median(weighted.collect());
    }
    values.abs()
}

fn weighted(values: &Array2<f64>, samples: &Samples) -> Vec<(f64, f64)> {
    values.indexed_iter().map(|((row, _), &value)| (value, samples.weight_of(row))).collect()
}

/// The median of (value, weight) pairs: that of the values repeated, if the weights are whole.
fn median(mut pairs: Vec<(f64, f64)>) -> f64 {
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let half = 0.5 * pairs.iter().map(|(_, weight)| weight).sum::<f64>();
    let halfway = |pairs: &mut dyn Iterator<Item = &(f64, f64)>| {
        let mut passed = 0.0;
        let mut reached = pairs.skip_while(|(_, weight)| {
            passed += weight;
            passed < half * (1.0 - 1e-12)
        });
        reached.next().map_or(0.0, |&(value, _)| value)
    };
    halfway(&mut pairs.iter()).midpoint(halfway(&mut pairs.iter().rev()))
}
