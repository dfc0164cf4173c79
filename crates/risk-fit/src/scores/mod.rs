//! How well a model predicts labelled rows.

mod classes;
mod cuts;
mod means;
mod ranking;
mod regression;

use risk_core::{Description, NewtonLoss, TargetKind};
use risk_data::Offset;

use crate::{FitError, Model};
pub use classes::ClassMetrics;
use classes::{COARSE_RANKS, ClassTally};
pub(crate) use classes::{MOST_RANKS, bytes};
pub use cuts::{PrecisionCurve, RocCurve, Threshold};
pub use means::Estimate;
pub(crate) use means::Means;
pub use ranking::CalibrationBin;
pub(crate) use ranking::Ranking;
pub use regression::RegressionMetrics;
use regression::RegressionTally;

/// The targets whose rows are ranked.
const RANKED_TARGETS: usize = 3;

/// A model's results on labelled rows, beside those of its bias-only baseline.
#[derive(Debug, Clone, PartialEq)]
pub struct Scores {
    /// The number of rows scored.
    pub rows: usize,
    /// The MSE for squared loss, the mean deviance for a log link, and otherwise the mean loss, summed over targets.
    pub error: Estimate,
    /// The same for the model with no weights, as learnt from the training rows. It keeps any offset.
    pub baseline_error: Estimate,
    /// The figures that suit the kind of target.
    pub metrics: Metrics,
}

impl Scores {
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
}

enum Tally {
    Regression(Vec<RegressionTally>),
    Classification(ClassTally),
}

/// Builds [`Scores`] a row at a time.
pub(crate) struct Scorer<'m> {
    loss: &'m dyn NewtonLoss,
    description: Description,
    baseline_bias: &'m [f64],
    has_exposure: bool,
    exposure_power: f64,
    rows: usize,
    errors: Means,
    tally: Tally,
    targets: Vec<f64>,
    /// The model's scores and then its predictions, and the same for the baseline.
    responses: [Vec<f64>; 2],
    slopes: Vec<f64>,
}

/// A labelled row, and what a model makes of it.
pub(crate) struct ScoredRow<'r> {
    /// With the offset.
    pub(crate) scores: &'r [f64],
    pub(crate) offset: f64,
    /// The targets, in which a class is a position.
    pub(crate) actual: &'r [f64],
    pub(crate) weight: f64,
    pub(crate) group: usize,
}

impl<'m> Scorer<'m> {
    pub(crate) fn new(model: &'m Model, is_grouped: bool) -> Self {
        let tally = match model.classes() {
            Some(classes) => {
                Tally::Classification(ClassTally::new(classes.len(), model.threshold()))
            }
            None => {
                let ranking =
                    |target: usize| (target < RANKED_TARGETS).then(|| Ranking::new(COARSE_RANKS));
                Tally::Regression(
                    (0..model.targets().len()).map(ranking).map(RegressionTally::new).collect(),
                )
            }
        };
        Self {
            loss: model.loss(),
            description: model.settings().loss.description(),
            baseline_bias: model.baseline(),
            has_exposure: model.offset().is_some_and(Offset::is_exposure),
            exposure_power: model.settings().exposure_power,
            rows: 0,
            errors: Means::new(2, is_grouped),
            tally,
            targets: Vec::new(),
            responses: Default::default(),
            slopes: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, ScoredRow { scores, offset, actual, weight, group }: ScoredRow) {
        let Self { loss, description, targets, responses, slopes, .. } = self;
        targets.clear();
        match description.target {
            TargetKind::Classes => {
                targets.extend((0..scores.len()).map(|class| f64::from(actual[0] == class as f64)))
            }
            TargetKind::Numbers | TargetKind::TwoClasses => targets.extend(actual),
        }
        slopes.clear();
        slopes.resize(targets.len(), 0.0);
        let least_loss = -loss.conjugate(slopes, targets);
        scores.clone_into(&mut responses[0]);
        responses[1].clear();
        responses[1].extend(self.baseline_bias.iter().map(|bias| bias + offset));
        let scale = description.error_scale * (self.exposure_power * offset).exp();
        let errors = responses.each_mut().map(|response| {
            let excess = loss.value_and_gradient(response, targets, slopes) - least_loss;
            loss.inverse_link(response);
            scale * excess.clamp(0.0, f64::INFINITY)
        });
        self.errors.add(weight, group, &errors);
        self.rows += 1;
        let [own, baseline] = responses;
        match &mut self.tally {
            Tally::Classification(tally) => tally.add(own, baseline, actual[0] as usize, weight),
            Tally::Regression(tallies) => {
                let exposure = if self.has_exposure { offset.exp() } else { 1.0 };
                for (output, tally) in tallies.iter_mut().enumerate() {
                    tally.add(actual[output], own[output], baseline[output], weight, exposure);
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
            Tally::Classification(tally) => Metrics::Classification(tally.finish()),
        };
        Ok(Scores { rows: self.rows, error: errors[0], baseline_error: errors[1], metrics })
    }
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
