//! Metrics for one numeric target.

use super::CalibrationBin;
use super::comparison::Largest;
use super::ranking::{Ranking, calibration, concentration};

/// The most rows kept for plotting.
const SAMPLE_ROWS: usize = 2000;
const WORST_ROWS: usize = 10;

/// How well one numeric target is predicted. All means are weighted by row.
#[derive(Debug, Clone, PartialEq)]
pub struct RegressionMetrics {
    /// The mean squared error.
    pub mse: f64,
    /// The mean absolute error.
    pub mae: f64,
    /// The MSE of the model with no weights.
    pub baseline_mse: f64,
    /// The MAE of the model with no weights.
    pub baseline_mae: f64,
    /// The variance of the target on these rows.
    pub variance: f64,
    /// The total of the predictions over that of the target, if that is above zero and no value is negative.
    pub predicted_over_actual: Option<f64>,
    /// The share of the rows whose target is below its prediction.
    pub share_below: f64,
    /// The share whose target equals it, as many do for a quantile of counts.
    pub share_equal: f64,
    /// (actual, predicted) for up to 2,000 evenly spaced rows. If that is not all, the ten worst follow them.
    pub sample: Vec<(f64, f64)>,
    /// Tenths of the rows, by their prediction for each unit of exposure. Only the first few targets have them.
    pub calibration: Vec<CalibrationBin>,
    /// The Gini coefficient of the same order, over that of the order of what came true.
    pub gini: Option<f64>,
}

impl RegressionMetrics {
    /// R² = 1 − MSE/variance, unless the target is constant on these rows.
    pub fn r_squared(&self) -> Option<f64> {
        (self.variance > 0.0).then(|| 1.0 - self.mse / self.variance)
    }

    /// R² of the model with no weights. It is below zero as far as the training mean is off.
    pub fn baseline_r_squared(&self) -> Option<f64> {
        (self.variance > 0.0).then(|| 1.0 - self.baseline_mse / self.variance)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct RegressionTally {
    weight: f64,
    mean: f64,
    scatter: f64,
    predicted: f64,
    below: f64,
    equal: f64,
    has_negatives: bool,
    /// Σs·e² and Σs·|e|, for the model and then the baseline.
    errors: [(f64, f64); 2],
    rows: usize,
    /// The sample holds every 2ᵏ-th row.
    halvings: u32,
    sample: Vec<(f64, f64)>,
    worst: Largest<(f64, f64)>,
    /// By the prediction, and by what came true.
    rankings: Option<[Ranking; 2]>,
}

impl RegressionTally {
    pub(crate) fn new(ranking: Option<Ranking>) -> Self {
        Self {
            weight: 0.0,
            mean: 0.0,
            scatter: 0.0,
            predicted: 0.0,
            below: 0.0,
            equal: 0.0,
            has_negatives: false,
            errors: Default::default(),
            rows: 0,
            halvings: 0,
            sample: Vec::new(),
            worst: Largest::new(WORST_ROWS),
            rankings: ranking.map(|ranking| [ranking.clone(), ranking]),
        }
    }

    pub(crate) fn add(
        &mut self,
        actual: f64,
        predicted: f64,
        baseline: f64,
        weight: f64,
        exposure: f64,
    ) {
        for (ranking, key) in self.rankings.iter_mut().flatten().zip([predicted, actual]) {
            ranking.add(key / exposure, actual / exposure, weight * exposure);
        }
        self.weight += weight;
        let surprise = actual - self.mean;
        self.mean += surprise * (weight / self.weight);
        self.scatter += weight * surprise * (actual - self.mean);
        for ((squares, sizes), guess) in self.errors.iter_mut().zip([predicted, baseline]) {
            *squares += weight * (actual - guess).powi(2);
            *sizes += weight * (actual - guess).abs();
        }
        if self.rows.trailing_zeros() >= self.halvings {
            if self.sample.len() == SAMPLE_ROWS {
                self.sample = self.sample.iter().copied().step_by(2).collect();
                self.halvings += 1;
            }
            self.sample.push((actual, predicted));
        }
        self.worst.add((actual - predicted).abs(), (actual, predicted));
        self.predicted += weight * predicted;
        self.has_negatives |= actual < 0.0;
        self.rows += 1;
    }

    /// Notes on which `side` of its prediction that row's target lay.
    pub(crate) fn add_side(&mut self, side: std::cmp::Ordering, weight: f64) {
        self.below += weight * f64::from(side.is_lt());
        self.equal += weight * f64::from(side.is_eq());
    }

    pub(crate) fn finish(self) -> RegressionMetrics {
        let [(mse, mae), (baseline_mse, baseline_mae)] =
            self.errors.map(|(squares, sizes)| (squares / self.weight, sizes / self.weight));
        let (variance, mut sample) = (self.scatter / self.weight, self.sample);
        if self.halvings > 0 {
            sample.extend(self.worst.finish());
        }
        let predicted_over_actual = (self.mean > 0.0 && !self.has_negatives)
            .then(|| self.predicted / self.weight / self.mean);
        let [ranks, best] = self.rankings.map(|both| both.map(Ranking::finish)).unwrap_or_default();
        let gini = (best.len() > 1).then(|| concentration(&ranks) / concentration(&best));
        RegressionMetrics {
            mse,
            mae,
            baseline_mse,
            baseline_mae,
            variance,
            predicted_over_actual,
            share_below: self.below / self.weight,
            share_equal: self.equal / self.weight,
            sample,
            calibration: calibration(&ranks),
            gini,
        }
    }
}
