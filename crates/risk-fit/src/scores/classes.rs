//! Metrics for a target of classes.

use ndarray::Array2;

use super::likeliest;

/// Ranking needs every row's probabilities, so it is done only up to this many classes.
const RANKED_CLASSES: usize = 50;

const CALIBRATION_BINS: usize = 10;

/// A ROC curve keeps a point whenever its two rates have grown by this much between them.
const ROC_RESOLUTION: f64 = 0.005;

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

/// How well one class is ranked above the others.
#[derive(Debug, Clone, PartialEq)]
pub struct RocCurve {
    /// The class's position.
    pub class: usize,
    /// The chance that a row of the class outranks another row. Ties count half.
    pub area: f64,
    /// (false-positive rate, true-positive rate), thinned for plotting.
    pub points: Vec<(f64, f64)>,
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
    /// The classes that get a curve, and every row's probability of each.
    ranked: Vec<(usize, Vec<f64>)>,
    /// Every row's class and weight.
    rows: Vec<(usize, f64)>,
}

impl ClassTally {
    pub(super) fn new(classes: usize) -> Self {
        let ranked = match classes {
            2 => 1..2,
            ..=RANKED_CLASSES => 0..classes,
            _ => 0..0,
        };
        Self {
            confusion: Array2::zeros((classes, classes)),
            bins: vec![CalibrationBin::default(); CALIBRATION_BINS],
            ranked: ranked.map(|class| (class, Vec::new())).collect(),
            rows: Vec::new(),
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
        self.ranked.iter_mut().for_each(|(class, seen)| seen.push(probabilities[*class]));
        self.rows.push((actual, weight));
    }

    pub(super) fn finish(self, most_frequent: usize) -> ClassMetrics {
        let total = self.confusion.sum();
        let filled = self.bins.into_iter().filter(|bin| bin.weight > 0.0);
        let calibration = filled.map(|CalibrationBin { predicted, observed, weight }| {
            CalibrationBin { predicted: predicted / weight, observed: observed / weight, weight }
        });
        let roc = self.ranked.iter().filter_map(|(class, seen)| roc(*class, seen, &self.rows));
        ClassMetrics {
            accuracy: self.confusion.diag().sum() / total,
            baseline_accuracy: self.confusion.row(most_frequent).sum() / total,
            roc: roc.collect(),
            calibration: calibration.collect(),
            confusion: self.confusion,
        }
    }
}

fn roc(class: usize, probabilities: &[f64], rows: &[(usize, f64)]) -> Option<RocCurve> {
    // Each row's weight counts as a false or as a true positive.
    let split = |(&probability, &(actual, weight)): (&f64, &(usize, f64))| {
        if actual == class { (probability, 0.0, weight) } else { (probability, weight, 0.0) }
    };
    let mut ranked: Vec<(f64, f64, f64)> = probabilities.iter().zip(rows).map(split).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let totals = |rows: &[(f64, f64, f64)]| {
        rows.iter().fold((0.0, 0.0), |sums, row| (sums.0 + row.1, sums.1 + row.2))
    };
    let (negatives, positives) = totals(&ranked);
    if negatives == 0.0 || positives == 0.0 {
        return None;
    }
    let (mut area, mut reached, mut points) = (0.0, (0.0, 0.0), vec![(0.0, 0.0)]);
    for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
        let (wrong, right) = totals(tied);
        area += wrong * (reached.1 + 0.5 * right);
        reached = (reached.0 + wrong, reached.1 + right);
        let (point, last) =
            ((reached.0 / negatives, reached.1 / positives), points[points.len() - 1]);
        if point.0 + point.1 >= last.0 + last.1 + ROC_RESOLUTION {
            points.push(point);
        }
    }
    points.push((1.0, 1.0));
    Some(RocCurve { class, area: area / (negatives * positives), points })
}
