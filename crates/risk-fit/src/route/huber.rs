//! The default Huber δ.

use ndarray::{Array2, Axis};
use risk_core::HalfSquared;
use risk_grad::{ColumnSummary, Samples};
use risk_optim::Solver;

use crate::FitError;

/// In standard deviations: the δ that keeps 95% of least squares' efficiency on normal noise.
const EFFICIENT_DELTA: f64 = 1.345;

/// The median of |z| for a standard normal z.
const NORMAL_MEDIAN_DEVIATION: f64 = 0.674_489_750_196_081_7;

/// 1.345 times a robust scale of the least-squares residuals, or of the targets if least squares
/// fits most rows exactly.
pub(super) fn default_delta(solver: &Solver, samples: &Samples) -> Result<f64, FitError> {
    let least_squares = Solver { l1_ratio: 0.0, standardize: true, ..solver.clone() };
    let model = least_squares.fit(&HalfSquared, samples, 0.0)?.model;
    let residuals = &samples.y() - model.forward(samples.x())?;
    let deviations = ColumnSummary::of(samples)?.deviations;
    let spread = deviations.iter().skip(samples.features()).fold(0.0, |most, &d| d.max(most));
    let scales =
        [robust_scale(residuals, samples), robust_scale(samples.y().to_owned(), samples), spread];
    Ok(EFFICIENT_DELTA * scales.into_iter().find(|&scale| scale > 1e-9 * spread).unwrap_or(1.0))
}

/// The median absolute deviation of `values` (N×m) from each column's median, as a standard deviation.
fn robust_scale(mut values: Array2<f64>, samples: &Samples) -> f64 {
    for mut column in values.axis_iter_mut(Axis(1)) {
        let weighted = column.indexed_iter().map(|(row, &value)| (value, samples.weight_of(row)));
        column -= median(weighted.collect());
    }
    let deviations = values.indexed_iter().map(|((row, _), v)| (v.abs(), samples.weight_of(row)));
    median(deviations.collect()) / NORMAL_MEDIAN_DEVIATION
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
