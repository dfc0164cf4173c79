//! How a model was made, as its file records it.

use risk_data::WeightRules;
use risk_optim::steppers::Sampling;
use risk_optim::{Descent, DescentRun, Method};
use serde::{Deserialize, Serialize};

use crate::{Estimator, LossKind, Selection};

/// The settings that produced a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The loss, with every parameter settled, and the kind of penalty. Any threshold is the model's
    /// own, and any descent is recorded below.
    #[serde(flatten)]
    pub estimator: Estimator,
    /// The strength of the penalty.
    pub lambda: f64,
    /// The penalty factors and bounds.
    #[serde(default, skip_serializing_if = "WeightRules::is_empty")]
    pub rules: WeightRules,
    /// Whether the rows had weights.
    pub row_weights: bool,
    /// Each row's loss and deviance is multiplied by its exposure to this power, which makes them those of its rate.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub exposure_power: f64,
    /// The descent, unless the exact solver was used.
    pub descent: Option<DescentSettings>,
    /// The sweep that chose λ, if one did.
    pub sweep: Option<SweepSettings>,
}

fn is_zero(number: &f64) -> bool {
    *number == 0.0
}

impl Settings {
    /// The loss.
    pub fn loss(&self) -> LossKind {
        self.estimator.loss.kind()
    }

    /// The column by which the sweep went forwards, if it did.
    pub fn time(&self) -> Option<&str> {
        self.sweep.as_ref()?.time.as_deref()
    }
}

/// The descent that produced a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DescentSettings {
    /// `gd`, `momentum`, `nesterov`, `sgd`, `adam` or `adamw`.
    pub method: String,
    /// The step size, or the first one if it decayed.
    pub step_size: f64,
    /// The updates taken.
    pub steps: usize,
    /// The rows behind each update.
    pub batch_size: usize,
    /// β, for the momentum methods.
    pub momentum: Option<f64>,
    /// AdamW's decay.
    pub weight_decay: Option<f64>,
    /// Whether batches came from reshuffled epochs, not fresh draws.
    pub reshuffled: bool,
    /// Whether the step size fell as 1/t.
    pub decay: bool,
    /// Whether the model is a mean of iterates.
    pub average: bool,
    /// The seed of the batches.
    pub seed: u64,
}

impl DescentSettings {
    pub(super) fn new(descent: &Descent, run: &DescentRun) -> Self {
        Self {
            method: descent.method.name().to_owned(),
            step_size: run.check.step_size,
            steps: run.steps,
            batch_size: run.check.batch_size,
            momentum: run.check.momentum,
            weight_decay: (descent.method == Method::AdamW).then_some(descent.weight_decay),
            reshuffled: descent.sampling == Sampling::Reshuffled,
            decay: descent.decay,
            average: descent.average,
            seed: descent.seed,
        }
    }
}

/// The sweep that chose a model's λ.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SweepSettings {
    /// The number of folds: 1 for a single validation set, and one for each row for leave-one-out.
    pub folds: usize,
    /// The number of test rows.
    pub test_rows: usize,
    /// Whether groups of rows were kept whole.
    pub grouped: bool,
    /// The column of times by which the split went forwards, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
    /// The seed of the split.
    pub seed: u64,
    /// How λ was chosen from the curve.
    pub selection: Selection,
    /// The validation error at that λ.
    pub validation_error: f64,
    /// The test error, if there were test rows.
    pub test_error: Option<f64>,
    /// Whether the test rows joined the training rows once they had been scored.
    pub refit_on_all: bool,
}

/// A fit's objective, and the proof of how close it is to the optimum.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Certificate {
    /// The reduced loss over the training rows.
    pub empirical_risk: f64,
    /// The penalty, on the scale that it was applied on.
    pub penalty: f64,
    /// An upper bound on objective − optimum, valid up to rounding, where one can be had.
    pub gap_bound: Option<f64>,
}

impl Certificate {
    /// Empirical risk + penalty.
    pub fn objective(&self) -> f64 {
        self.empirical_risk + self.penalty
    }
}
