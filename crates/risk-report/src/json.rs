//! Results as JSON. A figure that does not exist is `null`.

use ndarray::ArrayView2;
use risk_data::{Nines, Reading};
use risk_fit::{
    ClassMetrics, Comparison, Effect, EffectKind, Errors, HarmfulRow, Importance, Metrics, Model,
    Outcome, Pairing, PathPoint, RiskGroup, Scores, Subject,
};
use risk_optim::{DescentRun, Figure, Method, StepCheck, StopReason};
use serde_json::{Map, Value, json};

use crate::listing::Explanation;
use crate::words;

/// `object` with the fields of `more` added.
pub fn extended(mut object: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}

/// An array for each row.
pub fn matrix(values: ArrayView2<f64>) -> Value {
    values.outer_iter().map(|row| row.to_vec()).collect()
}

pub(crate) fn fit(
    explanation: Explanation,
    descent: Option<&DescentRun>,
    with_trace: bool,
) -> Value {
    let Explanation { model, importances, kept_shares, effects, .. } = explanation;
    let (settings, certificate) = (model.settings(), model.certificate());
    let mut fit = json!({
        "features": model.features(),
        "outputs": model.outputs(),
        "weights": null,
        "bias": null,
        "lambda": settings.lambda,
        "rows": model.rows(),
        "objective": certificate.objective(),
        "gap_bound": certificate.gap_bound,
        "empirical_risk": certificate.empirical_risk,
        "penalty": certificate.penalty,
        "offset": model.offset(),
        "threshold": model.threshold(),
        "survival": model.baselines().map(|own| &own.columns),
        "targets": model.targets(),
        "classes": model.classes(),
        "standardized_weights": null,
        "solver": settings.descent.as_ref().map_or("auto", |descent| &descent.method),
    });
    fit = extended(fit, json!(settings.estimator));
    fit = extended(fit, json!(settings.rules));
    // Here `bias` is the intercept's value, not the setting.
    fit["bias"] = json!(model.bias().to_vec());
    // The macro would copy what it is given, and there can be millions of weights.
    fit["weights"] = matrix(model.weights());
    fit["standardized_weights"] = matrix(model.standardised_weights().view());
    let each = |Importance { name, form, spreads }: &Importance| {
        let mut effect = json!({"name": name, "kind": form.name(), "spreads": spreads.to_vec()});
        if let EffectKind::Bands(count) = form {
            effect["bands"] = json!(count);
        }
        if let Some(own) = effects.iter().find(|own| {
            own.importance.name == *name
                && !own.band.is_empty()
                && own.first.cells[0].number().is_some()
        }) {
            effect["band"] = band(own);
        }
        effect
    };
    fit["effects"] = importances.iter().map(each).collect();
    if let Some(uncertainty) = model.uncertainty() {
        let clear = model.findings(explanation.table).into_iter().filter(|&(_, is_clear)| is_clear);
        fit["intervals"] = json!({
            "level": uncertainty.settings.level,
            "errors": if uncertainty.settings.errors == Errors::Robust { "robust" } else { "model" },
            "clusters": uncertainty.clusters(),
            "no_interval": uncertainty.obstacle().map(|why| words::no_interval(why).0),
            "clearly_not_zero": clear.map(|(column, _)| model.encoding().columns[column].name()).collect::<Value>(),
        });
        fit["dispersion"] = model.dispersion().map(one_or_each).into();
    }
    fit["kept_shares"] = json!(kept_shares);
    fit["weight_table"] = explanation.records(|row| row.subject != Subject::Feature).collect();
    let Some(run) = descent else { return fit };
    fit = extended(
        fit,
        json!({
            "step_size": run.check.step_size,
            "steps": run.steps,
            "batch_size": run.check.batch_size,
            "converged": run.stop == StopReason::Converged,
            "verdict": words::step_verdict(run.check.verdict()),
        }),
    );
    if !with_trace {
        return fit;
    }
    let trace = run.trace.iter().map(|point| {
        json!({
            "step": point.step,
            "objective": point.value.total(),
            "gradient_norm": point.gradient_norm,
            "loss": point.value.empirical_risk,
            "penalty": point.value.penalty,
        })
    });
    extended(
        fit,
        json!({
            "measured_rate": run.measured_rate(),
            "predicted_rate": run.check.contraction.map(|figure| figure.value),
            "trace": trace.collect::<Value>(),
        }),
    )
}

/// The one figure of a single output, or else a list of them.
fn one_or_each(figures: Vec<f64>) -> Value {
    if let [only] = figures[..] { only.into() } else { figures.into() }
}

/// A record for each value of a number and each output: its effect against its mean, with an interval.
fn band(effect: &Effect) -> Value {
    let mut records = Vec::new();
    for ((output, point, _), value) in effect.values.indexed_iter() {
        let interval = effect.band[point].as_ref().map(|own| own[output]);
        records.push(json!({
            "output": output,
            "value": effect.first.cells[point].number(),
            "effect": value,
            "low": interval.map(|own| own.low),
            "high": interval.map(|own| own.high),
        }));
    }
    records.into()
}

/// A sweep's validation curve.
pub fn path(outcome: &Outcome) -> Value {
    outcome.path.iter().map(point).collect()
}

fn point(point: &PathPoint) -> Value {
    json!({
        "lambda": point.lambda,
        "train_error": point.train_error,
        "validation_error": point.validation_error.value,
        "standard_error": point.validation_error.standard_error,
        "nonzero_weights": point.nonzero_weights,
    })
}

pub(crate) fn sweep(outcome: &Outcome, explanation: Explanation, with_trace: bool) -> Value {
    let (test, rows) = (outcome.test.as_ref(), outcome.rows);
    let time = outcome.model().settings().time();
    let mut sweep = json!({
        "path": path(outcome),
        "best_lambda": outcome.best.lambda,
        "test_error": test.map(|test| test.error.value),
        "model": null,
        "min_lambda": outcome.least.lambda,
        "one_se_lambda": outcome.one_standard_error.lambda,
        "test_standard_error": test.and_then(|test| test.error.standard_error),
        "baselines": {
            "unregularized": outcome.unregularised.as_ref().map(point),
            "bias_only": {
                "validation_error": outcome.bias_only.value,
                "standard_error": outcome.bias_only.standard_error,
            },
        },
        "split": {"train": rows.train, "validation": rows.validation, "test": rows.test, "folds": rows.folds, "time": time, "group": outcome.group, "copies": rows.copies},
        "suspects": outcome.suspects.iter().map(|suspect| &*suspect.column).collect::<Value>(),
        "missed": outcome.missed.iter().map(|missed| json!({"name": missed.name, "share": missed.share})).collect::<Value>(),
        "new_ids": outcome.new_ids.iter().map(|(column, own)| (column, scores(outcome.model(), own))).collect::<Value>(),
        "test": test.map(|test| scores(outcome.model(), test)),
    });
    sweep["model"] = fit(explanation, outcome.descent.as_ref(), with_trace);
    extended(sweep, outcome.comparison.as_ref().map(comparison).unwrap_or_default())
}

fn comparison(comparison: &Comparison) -> Value {
    let pairing = match comparison.pairing {
        Pairing::Rows => "row",
        Pairing::Groups => "group",
        Pairing::Copies => "copies",
        Pairing::Stretches(_) => "time",
        Pairing::Folds(_) => "fold",
    };
    let harmful = |row: &HarmfulRow| json!({"line": row.place.line(), "share": row.share});
    json!({
        "verdict": comparison.verdict.name(),
        "comparison": {
            "difference": comparison.difference.value,
            "standard_error": comparison.difference.standard_error,
            "paired_by": pairing,
            "harmful_rows": comparison.harmful_rows.iter().map(harmful).collect::<Value>(),
        },
    })
}

pub(crate) fn scores(model: &Model, scores: &Scores) -> Value {
    let (own, baseline) = match &scores.metrics {
        Metrics::Regression(targets) => {
            let figures = |mse: f64, mae: f64, r2: Option<f64>| json!({"mse": mse, "rmse": mse.sqrt(), "mae": mae, "r2": r2});
            let each = targets.iter().map(|target| {
                let baseline =
                    figures(target.baseline_mse, target.baseline_mae, target.baseline_r_squared());
                let own = figures(target.mse, target.mae, target.r_squared());
                (
                    extended(own, json!({"predicted_over_actual": target.predicted_over_actual, "share_below": target.share_below, "share_equal": target.share_equal})),
                    baseline,
                )
            });
            let (mut own, mut baseline): (Vec<Value>, Vec<Value>) = each.unzip();
            match model.targets() {
                [_] => (own.remove(0), baseline.remove(0)),
                names => {
                    let by_name = |all: Vec<Value>| json!({"targets": names.iter().cloned().zip(all).collect::<Map<_, _>>()});
                    (by_name(own), by_name(baseline))
                }
            }
        }
        Metrics::Survival(metrics) => {
            let group = |own: &RiskGroup| json!({"rows": own.rows, "observed": own.observed, "predicted": own.predicted});
            let groups: Value = metrics.groups.iter().map(group).collect();
            (
                json!({"concordance": metrics.concordance, "events": metrics.events, "risk_groups": groups}),
                json!({}),
            )
        }
        Metrics::Classification(classes) => (
            json!({
                "log_loss": scores.error.value,
                "accuracy": classes.accuracy,
                "auc": classes.auc(),
                "precision": overall(model, classes, ClassMetrics::precision),
                "recall": overall(model, classes, ClassMetrics::recall),
                "average_precision": overall(model, classes, average_precision),
                "threshold": model.threshold(),
                "by_class": by_class(model, classes),
                "classes": model.classes(),
                "confusion": matrix(classes.confusion.view()),
            }),
            json!({"log_loss": scores.baseline_error.value, "accuracy": classes.baseline_accuracy}),
        ),
    };
    let mut common = json!({"rows": scores.rows, "error": scores.error.value, "standard_error": scores.error.standard_error});
    if words::has_deviance(model) {
        common["deviance"] = scores.error.value.into();
        common["deviance_explained"] = scores.error_explained().into();
    }
    if let Some(first) = scores.coverage.first() {
        common["interval"] = first.level.into();
        common["coverage"] = one_or_each(scores.coverage.iter().map(|own| own.share).collect());
        common["mean_width"] =
            one_or_each(scores.coverage.iter().map(|own| own.mean_width).collect());
    }
    let baseline = extended(json!({"error": scores.baseline_error.value}), baseline);
    let level = json!({
        "predicted_over_actual": scores.predicted_over_actual(),
        "gini": scores.gini(),
        "ks": scores.ks(),
        "baseline": baseline,
    });
    [own, level, comparison(&scores.comparison)].into_iter().fold(common, extended)
}

fn average_precision(metrics: &ClassMetrics, class: usize) -> Option<f64> {
    metrics.precision_curve(class).map(|curve| curve.average_precision)
}

/// A `figure` of the positive class of two, or its plain mean over the classes that the rows have. There, a class
/// that is never predicted has a precision of zero.
fn overall(
    model: &Model,
    metrics: &ClassMetrics,
    figure: fn(&ClassMetrics, usize) -> Option<f64>,
) -> Option<f64> {
    if model.outputs().len() == 1 {
        return figure(metrics, 1);
    }
    let present = (0..model.outputs().len()).filter(|&class| metrics.recall(class).is_some());
    let figures: Vec<Option<f64>> = present.map(|class| figure(metrics, class)).collect();
    figures.iter().flatten().copied().reduce(|a, b| a + b).map(|total| total / figures.len() as f64)
}

fn by_class(model: &Model, metrics: &ClassMetrics) -> Value {
    let one = |(class, name): (usize, &String)| json!({"class": name, "precision": metrics.precision(class), "recall": metrics.recall(class), "average_precision": average_precision(metrics, class)});
    model.classes().unwrap_or_default().iter().enumerate().map(one).collect()
}

/// What `risk check` writes.
pub fn check(method: Method, check: &StepCheck) -> Value {
    let StepCheck { landscape, step_size, batch_size, .. } = check;
    let is_sgd = method == Method::Sgd && *batch_size < landscape.rows;
    let figures = [
        ("smoothness", Some(landscape.smoothness)),
        ("strong_convexity", landscape.strong_convexity),
        ("max_step", check.max_step),
        ("best_step", check.best_step),
        ("contraction", check.contraction),
        ("gradient_variance", landscape.gradient_variance),
        ("noise_floor", check.noise_floor),
        ("condition_number", landscape.condition_number()),
        ("steps_needed", check.steps_needed(1e-6)),
        ("row_smoothness", Some(landscape.row_smoothness)),
        ("batch_variance", landscape.batch_variance(*batch_size)),
        (
            "noise_floor_bound",
            landscape.sgd_gap_bound(*step_size, *batch_size, f64::INFINITY).filter(|_| is_sgd),
        ),
    ];
    let each = |part: fn(Figure) -> Value| -> Value {
        figures.iter().map(|&(name, figure)| (name, figure.map(part))).collect()
    };
    extended(
        each(|figure| figure.value.into()),
        json!({
            "verdict": words::step_verdict(check.verdict()),
            "solver": method.name(),
            "step_size": step_size,
            "safe_step": check.safe_step,
            "momentum": check.momentum,
            "batch_size": batch_size,
            "rank": landscape.rank,
            "parameters": landscape.parameters,
            "kinds": each(|figure| words::figure_kind(figure.kind).into()),
        }),
    )
}

pub(crate) fn reading(reading: &Reading) -> Value {
    let left_out = reading
        .left_out
        .iter()
        .map(|(column, why)| json!({"column": column, "reason": why.name()}));
    let nines = |Nines { column, value, cells }: &Nines| json!({"column": column, "value": value, "cells": cells});
    json!({
        "sheet": reading.sheet,
        "rows_without_target": reading.rows_without_target,
        "rows_without_exposure": reading.rows_without_exposure,
        "left_out": left_out.collect::<Value>(),
        "codes": reading.codes.iter().map(|(column, _)| column.as_str()).collect::<Value>(),
        "nines": reading.nines.iter().map(nines).collect::<Value>(),
    })
}
