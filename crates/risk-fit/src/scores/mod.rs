//! How well a model predicts labelled rows.

mod classes;
mod means;
mod regression;
mod roc;

use risk_core::{Description, NewtonLoss, TargetKind};

use crate::FitError;
use classes::ClassTally;
pub(crate) use classes::bytes;
pub use classes::{CalibrationBin, ClassMetrics};
pub use means::Estimate;
pub(crate) use means::Means;
pub use regression::RegressionMetrics;
use regression::RegressionTally;
pub use roc::RocCurve;

/// A model's results on labelled rows, beside those of its bias-only baseline.
#[derive(Debug, Clone, PartialEq)]
pub struct Scores {
    /// The number of rows scored.
    pub rows: usize,
    /// The MSE for squared loss, the mean deviance for Poisson, and otherwise the mean loss, summed over targets.
    pub error: Estimate,
    /// The same for the model with no weights, as learnt from the training rows.
    pub baseline_error: Estimate,
    /// The figures that suit the kind of target.
    pub metrics: Metrics,
}

impl Scores {
    /// The share of the baseline's error that the model removes: for counts, the deviance explained.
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
}

enum Tally {
    Regression(Vec<RegressionTally>),
    Classification(ClassTally),
}

/// Builds [`Scores`] a row at a time.
pub(crate) struct Scorer<'m> {
    loss: &'m dyn NewtonLoss,
    description: Description,
    baseline_scores: &'m [f64],
    baseline_response: Vec<f64>,
    rows: usize,
    errors: Means,
    tally: Tally,
    targets: Vec<f64>,
    scratch: Vec<f64>,
}

impl<'m> Scorer<'m> {
    /// For a model whose bias alone gives `baseline_scores`.
    pub(crate) fn new(
        loss: &'m dyn NewtonLoss,
        description: Description,
        baseline_scores: &'m [f64],
        is_grouped: bool,
    ) -> Self {
        let mut baseline_response = baseline_scores.to_vec();
        loss.inverse_link(&mut baseline_response);
        let tally = match description.target {
            TargetKind::Numbers => {
                Tally::Regression(vec![RegressionTally::default(); baseline_scores.len()])
            }
            TargetKind::TwoClasses | TargetKind::Classes => {
                Tally::Classification(ClassTally::new(baseline_response.len()))
            }
        };
        let errors = Means::new(2, is_grouped);
        Self {
            loss,
            description,
            baseline_scores,
            baseline_response,
            rows: 0,
            errors,
            tally,
            targets: Vec::new(),
            scratch: Vec::new(),
        }
    }

    /// Adds a row with the model's `scores` and the `actual` targets, in which a class is a position.
    pub(crate) fn add(&mut self, scores: &[f64], actual: &[f64], weight: f64, group: usize) {
        let Self { loss, description, targets, scratch, .. } = self;
        targets.clear();
        match description.target {
            TargetKind::Classes => {
                targets.extend((0..scores.len()).map(|class| f64::from(actual[0] == class as f64)))
            }
            TargetKind::Numbers | TargetKind::TwoClasses => targets.extend(actual),
        }
        scratch.clear();
        scratch.resize(targets.len(), 0.0);
        let least_loss = -loss.conjugate(scratch, targets);
        let errors = [scores, self.baseline_scores].map(|scores| {
            description.error_scale
                * (loss.value_and_gradient(scores, targets, scratch) - least_loss)
                    .clamp(0.0, f64::INFINITY)
        });
        self.errors.add(weight, group, &errors);
        self.rows += 1;
        scratch.copy_from_slice(scores);
        loss.inverse_link(scratch);
        match &mut self.tally {
            Tally::Classification(tally) => tally.add(scratch, actual[0] as usize, weight),
            Tally::Regression(tallies) => {
                for (output, tally) in tallies.iter_mut().enumerate() {
                    let baseline = self.baseline_response[output];
                    tally.add(actual[output], scratch[output], baseline, weight);
                }
            }
        }
    }

    pub(crate) fn finish(self) -> Result<Scores, FitError> {
        if self.rows == 0 {
            return Err(risk_data::DataError::NoRows.into());
        }
        let errors = self.errors.finish();
        if !errors[0].value.is_finite() {
            return Err(FitError::NotFinite { line: None, column: None });
        }
        let metrics = match self.tally {
            Tally::Regression(tallies) => {
                Metrics::Regression(tallies.into_iter().map(RegressionTally::finish).collect())
            }
            Tally::Classification(tally) => {
                Metrics::Classification(tally.finish(likeliest(&self.baseline_response)))
            }
        };
        Ok(Scores { rows: self.rows, error: errors[0], baseline_error: errors[1], metrics })
    }
}

/// The position of the largest probability: the first, if several are equal.
pub(crate) fn likeliest(probabilities: &[f64]) -> usize {
    let is_better = |class: usize, best: usize| probabilities[class] > probabilities[best];
    (0..probabilities.len())
        .fold(0, |best, class| if is_better(class, best) { class } else { best })
}
