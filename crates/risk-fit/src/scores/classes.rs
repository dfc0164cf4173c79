//! Metrics for a target of classes.

use ndarray::{Array2, Axis};

use super::ranking::{Ranking, calibration};
use super::{CalibrationBin, PrecisionCurve, RocCurve, decide};

/// Ranking needs every row's probabilities, so it is done only up to this many classes.
const RANKED_CLASSES: usize = 50;

/// A class is rare if it has less than this much of an even share of the rows: a fifth of them, if there are two.
const RARE: f64 = 0.4;

/// The ranks that a calibration needs, if there is no curve to draw.
pub(crate) const COARSE_RANKS: usize = 1 << 13;

/// About the most ranks that are kept apart, for all classes together.
pub(crate) const MOST_RANKS: usize = 1 << 18;

/// About the most bytes that scoring this many `rows` of this many `classes` holds.
pub(crate) fn bytes(classes: usize, rows: usize) -> usize {
    let ranked = ranked_classes(classes).len();
    ranked * Ranking::bytes(rows.min(ranks_each(ranked))) + 100 * classes * classes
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
    /// The weighted share of rows whose predicted class is the right one.
    pub accuracy: f64,
    /// That of the bias alone, which with no offset always names the class that was most frequent in training.
    pub baseline_accuracy: f64,
    /// The weight of the rows of each actual class (down) that got each prediction (across).
    pub confusion: Array2<f64>,
    /// For two classes, the positive one's curve. For up to 50, each class against the rest.
    /// A class has none unless the rows hold both it and another.
    pub roc: Vec<RocCurve>,
    /// One for each class, under the same conditions.
    pub precision_curves: Vec<PrecisionCurve>,
    /// Tenths of the rows: for two classes by the positive one's probability, and for more by the likeliest one's.
    pub calibration: Vec<CalibrationBin>,
}

impl ClassMetrics {
    /// The area under the ROC curve, or the plain mean of the areas if there are several.
    pub fn auc(&self) -> Option<f64> {
        let total: f64 = self.roc.iter().map(|curve| curve.area).sum();
        (!self.roc.is_empty()).then(|| total / self.roc.len() as f64)
    }

    /// The weighted share of the rows that are of `class`, a position.
    pub fn share(&self, class: usize) -> f64 {
        self.confusion.outer_iter().nth(class).map_or(0.0, |row| row.sum() / self.confusion.sum())
    }

    /// Of the rows that were predicted to be of `class`, the share that were, if there are any.
    pub fn precision(&self, class: usize) -> Option<f64> {
        Some(self.confusion.get((class, class))? / self.confusion.column(class).sum())
            .filter(|share| share.is_finite())
    }

    /// Of the rows of `class`, the share that were predicted to be, if there are any.
    pub fn recall(&self, class: usize) -> Option<f64> {
        Some(self.confusion.get((class, class))? / self.confusion.row(class).sum())
            .filter(|share| share.is_finite())
    }

    /// The precision curve of `class`, if it has one.
    pub fn precision_curve(&self, class: usize) -> Option<&PrecisionCurve> {
        self.precision_curves.iter().find(|curve| curve.class == class)
    }

    /// The rarest class among the rows, if it is so rare that accuracy hardly sees it.
    pub fn rare_class(&self) -> Option<usize> {
        let totals = self.confusion.sum_axis(Axis(1));
        let limit = RARE * totals.sum() / totals.len() as f64;
        let rare = (0..totals.len()).filter(|&class| 0.0 < totals[class] && totals[class] < limit);
        rare.min_by(|&a, &b| totals[a].total_cmp(&totals[b]))
    }
}

pub(crate) struct ClassTally {
    threshold: Option<f64>,
    confusion: Array2<f64>,
    /// The weight of the rows that the bias alone gets right.
    baseline_hits: f64,
    /// Each class that is ranked, and the likeliest class if there are more than two.
    rankings: Vec<(usize, Ranking)>,
    claims: Ranking,
}

impl ClassTally {
    pub(crate) fn new(classes: usize, threshold: Option<f64>) -> Self {
        let ranked = ranked_classes(classes);
        let capacity = ranks_each(ranked.len());
        Self {
            threshold,
            confusion: Array2::zeros((classes, classes)),
            baseline_hits: 0.0,
            rankings: ranked.map(|class| (class, Ranking::new(capacity))).collect(),
            claims: Ranking::new(COARSE_RANKS),
        }
    }

    pub(crate) fn add(
        &mut self,
        probabilities: &[f64],
        baseline: &[f64],
        actual: usize,
        weight: f64,
    ) {
        let predicted = decide(probabilities, self.threshold);
        self.confusion[[actual, predicted]] += weight;
        self.baseline_hits += weight * f64::from(decide(baseline, None) == actual);
        if probabilities.len() > 2 {
            self.claims.add(probabilities[predicted], f64::from(predicted == actual), weight);
        }
        for (class, ranking) in &mut self.rankings {
            ranking.add(probabilities[*class], f64::from(*class == actual), weight);
        }
    }

    pub(crate) fn finish(self) -> ClassMetrics {
        let total = self.confusion.sum();
        let mut metrics = ClassMetrics {
            accuracy: self.confusion.diag().sum() / total,
            baseline_accuracy: self.baseline_hits / total,
            roc: Vec::new(),
            precision_curves: Vec::new(),
            calibration: calibration(&self.claims.finish()),
            confusion: self.confusion,
        };
        for (class, ranking) in self.rankings {
            let mut ranks = ranking.finish();
            metrics.roc.extend(RocCurve::of(class, &ranks));
            metrics.precision_curves.extend(PrecisionCurve::of(class, &ranks));
            if metrics.confusion.nrows() == 2 {
                metrics.calibration = calibration(&ranks);
                // In place, since the ranks are most of what scoring holds.
                ranks.reverse();
                for rank in &mut ranks {
                    *rank = rank.opposite();
                }
                metrics.precision_curves.splice(..0, PrecisionCurve::of(0, &ranks));
            }
        }
        metrics
    }
}
