//! How well a model predicts labelled rows.

mod classes;
mod means;
mod regression;

use risk_core::Loss;

use crate::loss::ChosenLoss;
use crate::{FitError, Model};
use classes::ClassTally;
pub use classes::{CalibrationBin, ClassMetrics, RocCurve};
pub use means::Estimate;
pub(crate) use means::Means;
pub use regression::RegressionMetrics;
use regression::RegressionTally;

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
    loss: ChosenLoss,
    baseline_scores: &'m [f64],
    baseline_response: Vec<f64>,
    rows: usize,
    errors: Means,
    tally: Tally,
    targets: Vec<f64>,
    scratch: Vec<f64>,
}

impl<'m> Scorer<'m> {
    pub(crate) fn new(model: &'m Model, is_grouped: bool) -> Self {
        let (loss, baseline_scores) = (model.loss(), model.baseline_scores());
        let mut baseline_response = Vec::new();
        loss.respond(baseline_scores, &mut baseline_response);
        let tally = match model.classes() {
            Some(classes) => Tally::Classification(ClassTally::new(classes.len())),
            None => Tally::Regression(vec![RegressionTally::default(); model.targets().len()]),
        };
        let (errors, targets) = (Means::new(2, is_grouped), vec![0.0; baseline_scores.len()]);
        let scratch = Vec::new();
        Self { loss, baseline_scores, baseline_response, rows: 0, errors, tally, targets, scratch }
    }

    /// Adds a row with the model's `scores` and the `actual` targets, in which a class is a position.
    pub(crate) fn add(&mut self, scores: &[f64], actual: &[f64], weight: f64, group: usize) {
        let Self { loss, targets, scratch, .. } = self;
        loss.write_targets(actual, targets);
        scratch.resize(targets.len(), 0.0);
        let least_loss = loss.least_loss(targets);
        let errors = [scores, self.baseline_scores].map(|scores| {
            loss.error(loss.value_and_gradient(scores, targets, scratch), least_loss)
        });
        self.errors.add(weight, group, &errors);
        self.rows += 1;
        loss.respond(scores, scratch);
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
