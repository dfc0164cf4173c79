//! How well a model predicts labelled rows.

mod breakdown;
mod classes;
mod comparison;
mod cuts;
mod means;
mod ranking;
mod regression;
mod survival;

pub use breakdown::{Breakdown, Group, Label};
pub(crate) use breakdown::{BreakdownTally, Key, Totals};
pub use classes::ClassMetrics;
pub(crate) use classes::{COARSE_RANKS, ClassTally, MOST_RANKS, bytes};
pub(crate) use comparison::Largest;
pub use comparison::{Comparison, HarmfulRow, Pairing, Verdict};
pub use cuts::{PrecisionCurve, RocCurve};
pub use means::Estimate;
pub(crate) use means::Means;
pub use ranking::CalibrationBin;
pub(crate) use ranking::Ranking;
pub use regression::RegressionMetrics;
pub(crate) use regression::RegressionTally;
pub use survival::{RiskGroup, SurvivalMetrics, concordance};
pub(crate) use survival::{RowLabel, SurvivalTally};

/// The largest score whose eᶻ leaves room in an `f64` for sums of it.
pub(crate) const LARGEST_EXPONENT: f64 = 0.9 * f64::MAX_EXP as f64 * std::f64::consts::LN_2;

/// A model's results on labelled rows, beside those of its intercept-only baseline.
#[derive(Debug, Clone, PartialEq)]
pub struct Scores {
    /// The number of rows scored.
    pub rows: usize,
    /// The MSE for squared loss, the mean deviance for a log link, and otherwise the mean loss, summed over targets.
    pub error: Estimate,
    /// The same for the model with no weights, as learnt from the training rows. It keeps any offset.
    pub baseline_error: Estimate,
    /// The one against the other. Every standard error here counts the units of its pairing.
    pub comparison: Comparison,
    /// For one target, or the positive one of two classes: the mean prediction less the mean of what came true.
    pub overshoot: Option<Estimate>,
    /// The same two means in each period, if the rows were held out going forwards.
    pub over_time: Vec<Period>,
    /// The figures that suit the kind of target.
    pub metrics: Metrics,
    /// For each target, how its prediction intervals did, if the model [gives those](crate::Model::with_interval).
    pub coverage: Vec<Coverage>,
    /// What came true along each of the model's strongest columns, if a report asked for that.
    pub along: Vec<Breakdown>,
}

/// How one target's prediction intervals did.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Coverage {
    /// The share of the targets that they were meant to hold.
    pub level: f64,
    /// The share that they held.
    pub share: f64,
    /// Their mean width.
    pub mean_width: f64,
}

/// The rows of one stretch of time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Period {
    /// Their first time: for dates, in days since 1970 began.
    pub start: f64,
    /// The mean of what came true.
    pub actual: f64,
    /// The mean prediction.
    pub predicted: f64,
}

impl Scores {
    /// The total of the predictions over that of what came true: for one target that is never negative, or
    /// for the positive one of two classes.
    pub fn predicted_over_actual(&self) -> Option<f64> {
        match &self.metrics {
            Metrics::Regression(targets) => self.overshoot.and(targets[0].predicted_over_actual),
            Metrics::Survival(survival) => survival.predicted_over_actual,
            Metrics::Classification(classes) => {
                Some(1.0 + self.overshoot?.value / classes.share(1))
                    .filter(|ratio| ratio.is_finite())
            }
        }
    }

    /// How well the rows are ranked, from 0 for chance to 1 for a perfect order. For classes it is 2·AUC − 1.
    pub fn gini(&self) -> Option<f64> {
        match &self.metrics {
            Metrics::Regression(targets) => targets[0].gini.filter(|_| targets.len() == 1),
            Metrics::Classification(classes) => classes.auc().map(|auc| 2.0 * auc - 1.0),
            Metrics::Survival(survival) => survival.concordance.map(|share| 2.0 * share - 1.0),
        }
    }

    /// For two classes, the Kolmogorov–Smirnov statistic: the widest gap between the shares of each that one cut-off flags.
    pub fn ks(&self) -> Option<f64> {
        match &self.metrics {
            Metrics::Classification(classes) if classes.confusion.nrows() == 2 => {
                classes.roc.first().map(|curve| curve.widest_gap)
            }
            _ => None,
        }
    }

    /// The share of the baseline's error that the model removes: for a log link, the deviance explained.
    pub fn error_explained(&self) -> Option<f64> {
        (self.baseline_error.value > 0.0)
            .then(|| 1.0 - self.error.value / self.baseline_error.value)
    }
}

/// The figures for one kind of target.
#[derive(Debug, Clone, PartialEq)]
pub enum Metrics {
    /// One set for each target.
    Regression(Vec<RegressionMetrics>),
    /// For a target of classes.
    Classification(ClassMetrics),
    /// For the time until an event.
    Survival(SurvivalMetrics),
}

/// The class to predict: the second of two if it is above a `threshold`, and with none the likeliest,
/// or the first of equals.
pub(crate) fn decide(probabilities: &[f64], threshold: Option<f64>) -> usize {
    if let (Some(threshold), &[_, positive]) = (threshold, probabilities) {
        return usize::from(positive > threshold);
    }
    let is_better = |class: usize, best: usize| probabilities[class] > probabilities[best];
    (0..probabilities.len())
        .fold(0, |best, class| if is_better(class, best) { class } else { best })
}
