//! An estimator's parameters, as the crates take them.

use std::collections::BTreeMap;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use risk_data::{Bounds, DataError, Dataset, Pick, TermRequest, WeightRules};
use risk_fit::{Estimator, L1By, LossKind, Selection, Sweep, Threshold, Trial};
use risk_optim::{Descent, Method};

#[derive(FromPyObject)]
enum Cut {
    At(f64),
    Rule(String),
}

/// Mirrors `riskfit._settings.Settings`, which has checked the names among its values.
#[derive(FromPyObject)]
pub struct Settings {
    loss: String,
    huber_delta: Option<f64>,
    tweedie_power: Option<f64>,
    l1_ratio: f64,
    by_column: bool,
    fit_intercept: bool,
    standardize: bool,
    threshold: Option<Cut>,
    classes: Option<Vec<String>>,
    positive: Option<String>,
    penalty_factors: BTreeMap<String, f64>,
    bounds: BTreeMap<String, (Option<f64>, Option<f64>)>,
    non_negative: bool,
    /// `None` is `auto`.
    smooth: Option<Vec<String>>,
    interact: Option<Vec<(String, String)>>,
}

fn pick<T>(named: Option<Vec<T>>) -> Pick<T> {
    Pick { auto: named.is_none(), named: named.unwrap_or_default() }
}

impl Settings {
    pub fn estimator(&self) -> Result<Estimator, String> {
        let threshold = self.threshold.as_ref().map(|cut| match cut {
            Cut::At(probability) => Threshold::At(*probability),
            Cut::Rule(rule) if rule == "f1" => Threshold::F1,
            Cut::Rule(_) => Threshold::Balanced,
        });
        let mut loss = risk_fit::LossSpec::from(
            LossKind::named(&self.loss)
                .ok_or_else(|| format!("no loss is named {:?}", self.loss))?,
        );
        for (parameter, value) in [
            (risk_fit::Huber::DELTA, self.huber_delta),
            (risk_fit::Tweedie::POWER, self.tweedie_power),
        ] {
            if let Some(value) = value {
                loss = loss.with(&parameter, value).map_err(|error| error.to_string())?;
            }
        }
        Ok(Estimator {
            l1_ratio: self.l1_ratio,
            l1_by: if self.by_column { L1By::Column } else { L1By::Feature },
            bias: self.fit_intercept,
            standardize: self.standardize,
            threshold,
            ..Estimator::new(loss)
        })
    }

    /// `dataset` with what these ask of its columns and classes.
    pub fn applied_to<'a>(self, mut dataset: Dataset<'a>) -> Result<Dataset<'a>, DataError> {
        if let Some(labels) = self.classes {
            dataset = dataset.with_class_labels(labels)?;
        }
        if let Some(class) = &self.positive {
            dataset = dataset.with_positive(class)?;
        }
        let bounds =
            self.bounds.into_iter().map(|(name, (lower, upper))| (name, Bounds { lower, upper }));
        let rules = WeightRules {
            penalty_factors: self.penalty_factors,
            bounds: bounds.collect(),
            non_negative: self.non_negative,
        };
        let pairs = self.interact.map(|pairs| pairs.into_iter().map(Into::into).collect());
        dataset
            .with_weight_rules(rules)
            .with_terms(TermRequest { smooth: pick(self.smooth), interact: pick(pairs) })
    }
}

#[derive(FromPyObject)]
enum Validation<'py> {
    Folds(usize),
    /// `loo`.
    LeaveOneOut(#[allow(dead_code)] String),
    Trials(Vec<(PyReadonlyArray1<'py, usize>, PyReadonlyArray1<'py, usize>)>),
}

/// Mirrors `riskfit._settings.Protocol`.
#[derive(FromPyObject)]
pub struct Protocol<'py> {
    alphas: Option<Vec<f64>>,
    validation: Validation<'py>,
    within_one_error: bool,
    seed: u64,
}

impl Protocol<'_> {
    pub fn sweep(self, estimator: Estimator) -> Sweep {
        let selection =
            if self.within_one_error { Selection::OneStandardError } else { Selection::LeastError };
        let mut sweep =
            Sweep::new(estimator).test_share(0.0).audit(false).select(selection).seed(self.seed);
        if let Some(alphas) = self.alphas {
            sweep = sweep.lambdas(alphas);
        }
        match self.validation {
            Validation::Folds(folds) => sweep.folds(folds),
            Validation::LeaveOneOut(_) => sweep.leave_one_out(),
            Validation::Trials(trials) => {
                let trial = |(training, validation): &(
                    PyReadonlyArray1<usize>,
                    PyReadonlyArray1<usize>,
                )| Trial {
                    training: training.as_array().to_vec(),
                    validation: validation.as_array().to_vec(),
                };
                sweep.trials(trials.iter().map(trial).collect())
            }
        }
    }
}

/// Mirrors `riskfit._check.Steps`.
#[derive(FromPyObject)]
pub struct Steps {
    solver: String,
    step_size: Option<f64>,
    momentum: Option<f64>,
    batch_size: Option<usize>,
}

impl Steps {
    pub fn descent(&self) -> Result<Descent, String> {
        let methods = [
            Method::GradientDescent,
            Method::Momentum,
            Method::Nesterov,
            Method::Sgd,
            Method::Adam,
            Method::AdamW,
        ];
        let method = methods.into_iter().find(|method| method.name() == self.solver);
        let usual = Descent::new(method.ok_or_else(|| {
            format!("solver must be one of {:?}, not {:?}", methods.map(Method::name), self.solver)
        })?);
        Ok(Descent {
            step_size: self.step_size,
            momentum: self.momentum,
            batch_size: self.batch_size.unwrap_or(usual.batch_size),
            ..usual
        })
    }
}
