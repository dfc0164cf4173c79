//! Metrics for a target of classes.

use ndarray::Array2;

use super::likeliest;
use super::roc::{Ranking, RocCurve};

/// Ranking needs every row's probabilities, so it is done only up to this many classes.
const RANKED_CLASSES: usize = 50;

const CALIBRATION_BINS: usize = 10;

/// About the most ranks that are kept apart, for all classes together.
const MOST_RANKS: usize = 1 << 18;

/// About the most bytes that scoring this many `rows` of this many `classes` holds.
pub(crate) fn bytes(classes: usize, rows: usize) -> usize {
    let ranked = ranked_classes(classes).len();
    32 * ranked * rows.min(ranks_each(ranked)) + 100 * classes * classes
}

fn ranked_classes(classes: usize) -> std::ops::Range<usize> {
    match classes {
        2 => 1..2,
        ..=RANKED_CLASSES => 0..classes,
        _ => 0..0,
    }
}

fn ranks_each(ranked: usize) -> usize {
    (MOST_RANKS / ranked.max(1)).max(1 << 14).next_power_of_two()
}

/// How well classes are predicted. The log-loss is [`Scores::error`](super::Scores::error).
#[derive(Debug, Clone, PartialEq)]
pub struct ClassMetrics {
    /// The weighted share of rows whose likeliest class is the right one.
    pub accuracy: f64,
    /// The accuracy of always naming the class that was most frequent in training.
    pub baseline_accuracy: f64,
    /// The weight of the rows of each actual class (down) that got each prediction (across).
    pub confusion: Array2<f64>,
    /// For two classes, the positive one's curve. For up to 50, each class against the rest.
    /// A class has none unless the rows hold both it and another.
    pub roc: Vec<RocCurve>,
    /// For two classes, by the positive one's probability. For more, by the likeliest one's.
    pub calibration: Vec<CalibrationBin>,
}

impl ClassMetrics {
    /// The area under the ROC curve, or the plain mean of the areas if there are several.
    pub fn auc(&self) -> Option<f64> {
        let total: f64 = self.roc.iter().map(|curve| curve.area).sum();
        (!self.roc.is_empty()).then(|| total / self.roc.len() as f64)
    }
}

/// Rows that were given about the same probability.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct CalibrationBin {
    /// Their mean probability.
    pub predicted: f64,
    /// The share of them for which it came true.
    pub observed: f64,
    /// Their total weight.
    pub weight: f64,
}

pub(super) struct ClassTally {
    confusion: Array2<f64>,
    bins: Vec<CalibrationBin>,
    rankings: Vec<Ranking>,
}

impl ClassTally {
    pub(super) fn new(classes: usize) -> Self {
        let ranked = ranked_classes(classes);
        let capacity = ranks_each(ranked.len());
        Self {
            confusion: Array2::zeros((classes, classes)),
            bins: vec![CalibrationBin::default(); CALIBRATION_BINS],
            rankings: ranked.map(|class| Ranking::new(class, capacity)).collect(),
        }
    }

    pub(super) fn add(&mut self, probabilities: &[f64], actual: usize, weight: f64) {
        let predicted = likeliest(probabilities);
        self.confusion[[actual, predicted]] += weight;
        let claimed = if probabilities.len() == 2 { 1 } else { predicted };
        let position = (probabilities[claimed] * CALIBRATION_BINS as f64) as usize;
        let bin = &mut self.bins[position.min(CALIBRATION_BINS - 1)];
        bin.predicted += weight * probabilities[claimed];
        bin.observed += weight * f64::from(claimed == actual);
        bin.weight += weight;
        self.rankings.iter_mut().for_each(|ranking| ranking.add(probabilities, actual, weight));
    }

    pub(super) fn finish(self, most_frequent: usize) -> ClassMetrics {
        let total = self.confusion.sum();
        let filled = self.bins.into_iter().filter(|bin| bin.weight > 0.0);
        let calibration = filled.map(|CalibrationBin { predicted, observed, weight }| {
            CalibrationBin { predicted: predicted / weight, observed: observed / weight, weight }
        });
        let roc = self.rankings.into_iter().filter_map(Ranking::finish);
        ClassMetrics {
            accuracy: self.confusion.diag().sum() / total,
            baseline_accuracy: self.confusion.row(most_frequent).sum() / total,
            roc: roc.collect(),
            calibration: calibration.collect(),
            confusion: self.confusion,
        }
    }
}
