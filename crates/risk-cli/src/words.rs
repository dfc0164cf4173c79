//! The sentences that the terminal and the report share.

use std::path::Path;

use risk_data::{Dataset, Decimal, Format, LeftOut, Reading};
use risk_fit::{Metrics, Model, Outcome, Scores, Unseen};
use risk_optim::{DescentRun, Method, StopReason};

use crate::files;
use crate::numbers::{bound, counted, grouped, percent, precise, short, significant, with_error};

/// A whole-numbered target with at most this many values may really be classes or counts.
const FEW_VALUES: usize = 10;

/// The first few of `names`, and how many more there are.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<&str> = names.into_iter().collect();
    match names.split_at(names.len().min(6)) {
        (shown, []) => shown.join(", "),
        (shown, rest) => format!("{} and {} more", shown.join(", "), grouped(rest.len())),
    }
}

/// How the table was read.
pub fn reading(file: &Path, dataset: &Dataset, reading: &Reading) -> String {
    let (schema, mut habits) = (dataset.schema(), Vec::new());
    match reading.delimiter {
        _ if reading.format == Format::Libsvm => habits.push("libsvm".to_owned()),
        b',' => {}
        b'\t' => habits.push("tabs".to_owned()),
        b';' => habits.push("semicolons".to_owned()),
        other => habits.push(format!("separated by \"{}\"", char::from(other))),
    }
    habits.extend((reading.decimal == Some(Decimal::Comma)).then(|| "decimal commas".to_owned()));
    let skipped = reading.skipped_lines;
    habits.extend((skipped > 0).then(|| format!("{} above the header", counted(skipped, "line"))));
    habits.extend(dataset.is_streamed().then(|| "streamed".to_owned()));
    let habits =
        if habits.is_empty() { String::new() } else { format!(" ({})", habits.join(", ")) };

    let mut sentence = format!(
        "Read {} from {}{habits} and used {}.",
        counted(dataset.rows(), "row"),
        files::name(file),
        if schema.sparse.is_empty() {
            counted(schema.columns.len(), "feature column")
        } else {
            counted(schema.sparse.len(), "sparse feature")
        },
    );
    let mut describe = |label: &str, names: Vec<&str>| {
        if !names.is_empty() {
            sentence += &format!(" {label}: {}.", listed(names));
        }
    };
    let columns = |is_wanted: fn(&risk_data::Column) -> bool| {
        schema.columns.iter().filter(|column| is_wanted(column)).map(|c| c.name.as_str()).collect()
    };
    describe("Encoded as text", columns(|column| column.levels.is_some()));
    describe("With missing cells", columns(|column| column.has_missing));
    let left_out = reading.left_out.iter().map(|(name, _)| name.as_str());
    describe(
        "Left out",
        left_out
            .map(|name| if name.is_empty() { "the unnamed first column" } else { name })
            .collect(),
    );
    sentence
}

/// What the reader did unasked, or noticed.
pub fn reading_notices(reading: &Reading) -> Vec<String> {
    let mut notices = Vec::new();
    for (reason, explanation) in [
        (LeftOut::RowId, "a row ID, which could leak the order of the rows; --features keeps it"),
        (LeftOut::Dates, "dates or times; --categorical keeps them as text"),
        (LeftOut::MostlyDistinct, "text that seldom repeats, like names; --categorical keeps it"),
    ] {
        let names = reading.left_out.iter().filter(|(_, why)| *why == reason);
        let names = listed(names.map(|(name, _)| name.as_str()));
        notices.extend((!names.is_empty()).then(|| format!("left out {names}: {explanation}")));
    }
    if reading.left_out.iter().any(|(_, why)| *why == LeftOut::Unnamed) {
        notices.push("left out the first column: it has no name, like a row index".to_owned());
    }
    if !reading.codes.is_empty() {
        let names = listed(reading.codes.iter().map(String::as_str));
        notices.push(format!(
            "taken as levels, not quantities, for an ID's name or leading zeros: {names}"
        ));
    }
    if !reading.id_like.is_empty() {
        let names = listed(reading.id_like.iter().map(String::as_str));
        notices.push(format!(
            "used as a feature, but looks like an ID: {names}; --ignore leaves it out"
        ));
    }
    notices.extend(rows_left_out(reading.rows_without_target, "no target"));
    notices.extend(rows_left_out(reading.rows_without_weight, "a weight of zero"));
    notices.extend(totals_notice(reading));
    notices
}

pub fn totals_notice(reading: &Reading) -> Option<String> {
    reading.totals_line.map(|line| format!("left out the totals on line {line}"))
}

pub fn rows_left_out(rows: usize, reason: &str) -> Option<String> {
    (rows > 0).then(|| format!("left out {} with {reason}", counted(rows, "row")))
}

/// A hint, if a target taken for a quantity may be something else.
pub fn few_values_notice(dataset: &Dataset) -> Option<String> {
    let values = dataset.target_values()?;
    let is_few = (2..=FEW_VALUES).contains(&values.len()) && dataset.rows() >= 3 * values.len();
    (is_few && values.iter().all(|value| value.fract() == 0.0)).then(|| {
        format!(
            "{} takes only {} whole values and is fitted as a quantity; use --loss softmax for classes or --loss poisson for counts",
            dataset.schema().targets[0],
            values.len()
        )
    })
}

pub fn unseen_notice(unseen: &Unseen) -> Option<String> {
    (unseen.rows > 0).then(|| {
        format!(
            "{} had a level or a missing cell unseen in training, in {}; the training means stood in",
            counted(unseen.rows, "row"),
            listed(unseen.columns.keys().map(String::as_str)),
        )
    })
}

/// Such as "Ridge regression of price".
pub fn title(model: &Model) -> String {
    let (settings, targets) =
        (model.settings(), listed(model.targets().iter().map(String::as_str)));
    let penalty = match settings.l1_ratio {
        _ if settings.lambda == 0.0 => "Unregularised",
        0.0 => "Ridge",
        1.0 => "Lasso",
        _ => "Elastic-net",
    };
    let loss =
        settings.loss.description().title.map(|title| format!(" {title}")).unwrap_or_default();
    format!("{penalty}{loss} regression of {targets}")
}

/// The title, with the settings that it leaves out.
pub fn description(model: &Model) -> String {
    let (settings, mut details) = (model.settings(), Vec::new());
    match model.classes() {
        Some([negative, positive]) if model.outputs().len() == 1 => {
            details.push(format!("{positive} against {negative}"));
        }
        classes => details.extend(classes.map(|classes| counted(classes.len(), "class"))),
    }
    let is_mixed = settings.l1_ratio > 0.0 && settings.l1_ratio < 1.0;
    details.extend(is_mixed.then(|| format!("L1 ratio {}", settings.l1_ratio)));
    details.extend(settings.huber_delta.map(|delta| format!("Huber δ = {}", precise(delta))));
    details.extend(settings.sum_reduction.then(|| "summed loss".to_owned()));
    details.extend((!settings.standardize).then(|| "not standardised".to_owned()));
    details.extend(settings.row_weights.then(|| "weighted rows".to_owned()));
    title(model)
        + &if details.is_empty() { String::new() } else { format!(" ({})", details.join(", ")) }
}

/// What validation and test errors are measured in.
pub fn error_name(model: &Model) -> &'static str {
    model.settings().loss.description().error_name
}

pub fn has_deviance(model: &Model) -> bool {
    error_name(model) == "deviance"
}

/// How a sweep divided the rows.
pub fn protocol(outcome: &Outcome) -> String {
    let (rows, tried) = (outcome.rows, grouped(outcome.path.len()));
    let held_out = match rows.folds {
        1 => format!(
            "{} and {}",
            counted(rows.train, "training row"),
            counted(rows.validation, "validation row")
        ),
        folds => format!(
            "{} of {}",
            counted(folds, "fold"),
            counted(rows.train + rows.validation, "row")
        ),
    };
    let is_grouped = outcome.model().settings().sweep.as_ref().is_some_and(|sweep| sweep.grouped);
    let groups = if is_grouped { ", keeping groups whole" } else { "" };
    let test = if rows.test == 0 {
        "no test rows".to_owned()
    } else {
        counted(rows.test, "test row") + " set aside"
    };
    format!("{tried} λ tried on {held_out}{groups}, with {test}")
}

/// The error beside its baseline, then the figures that suit the target.
pub fn scores(model: &Model, scores: &Scores) -> String {
    let more = match &scores.metrics {
        Metrics::Regression(targets) => match &targets[..] {
            [only] => {
                let fit = only.r_squared().map(|r| format!(", R² {}", significant(r, 3)));
                format!(
                    "RMSE {}, MAE {}{}.",
                    short(only.mse.sqrt()),
                    short(only.mae),
                    fit.unwrap_or_default()
                )
            }
            _ => "Errors are summed over the targets.".to_owned(),
        },
        Metrics::Classification(classes) => {
            let auc = classes.auc().map(|auc| format!(", AUC {auc:.3}")).unwrap_or_default();
            let (accuracy, baseline) =
                (percent(classes.accuracy), percent(classes.baseline_accuracy));
            format!("Accuracy {accuracy} (bias only: {baseline}){auc}.")
        }
    };
    let (error, baseline) = (with_error(scores.error), short(scores.baseline_error.value));
    let explained =
        deviance_explained(model, scores).map(|share| format!(", {} explained", percent(share)));
    format!(
        "{} {error} (bias only: {baseline}){}. {more}",
        error_name(model),
        explained.unwrap_or_default()
    )
}

/// For a loss whose error is a deviance, the share of it that the model explains.
pub fn deviance_explained(model: &Model, scores: &Scores) -> Option<f64> {
    scores.error_explained().filter(|_| has_deviance(model))
}

pub fn certificate(model: &Model) -> String {
    let certificate = model.certificate();
    let proof = match certificate.gap_bound {
        Some(gap) => format!("proven within {} of the optimum", bound(gap)),
        None => "with no bound on its distance from the optimum".to_owned(),
    };
    format!(
        "Objective {} = loss {} + penalty {}, {proof}.",
        precise(certificate.objective()),
        precise(certificate.empirical_risk),
        precise(certificate.penalty),
    )
}

pub fn method_name(method: Method) -> &'static str {
    match method {
        Method::GradientDescent => "Gradient descent",
        Method::Momentum => "Heavy-ball momentum",
        Method::Nesterov => "Nesterov's method",
        Method::Sgd => "SGD",
        Method::Adam => "Adam",
        Method::AdamW => "AdamW",
    }
}

/// What a descent did.
pub fn descent(method: Method, run: &DescentRun) -> String {
    let (check, name) = (&run.check, method_name(method));
    let epochs = (run.steps as f64 * check.batch_size as f64) / check.landscape.rows as f64;
    let batches = method.is_stochastic().then(|| {
        format!(" on batches of {} ({} epochs)", grouped(check.batch_size), significant(epochs, 3))
    });
    let momentum = check.momentum.map(|momentum| format!(" and momentum {}", precise(momentum)));
    format!(
        "{name} {} {}{} with step size {}{}.",
        if run.stop == StopReason::Converged { "converged in" } else { "took" },
        counted(run.steps, "step"),
        batches.unwrap_or_default(),
        precise(check.step_size),
        momentum.unwrap_or_default(),
    )
}

/// The measured rate of a traced descent beside the predicted one.
pub fn rates(run: &DescentRun) -> String {
    let measured = run.measured_rate().map_or("not measurable".to_owned(), precise);
    let predicted = run.check.contraction.map_or("none".to_owned(), |figure| {
        format!("{} ({})", precise(figure.value), figure_kind(figure.kind))
    });
    format!("Convergence rate per step: measured {measured}, predicted {predicted}.")
}

pub fn figure_kind(kind: risk_optim::FigureKind) -> &'static str {
    match kind {
        risk_optim::FigureKind::Exact => "exact",
        risk_optim::FigureKind::UpperBound => "upper bound",
        risk_optim::FigureKind::LowerBound => "lower bound",
        risk_optim::FigureKind::Estimate => "estimate",
    }
}

/// The features with a weight that is not zero, largest standardised weight first.
pub fn ranked_features(model: &Model) -> Vec<usize> {
    let sizes =
        model.standardised_weights().fold_axis(ndarray::Axis(0), 0.0, |size, w| w.abs().max(*size));
    let is_used =
        |&feature: &usize| model.weights().column(feature).iter().any(|&weight| weight != 0.0);
    let mut features: Vec<usize> = (0..sizes.len()).filter(is_used).collect();
    features.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    features
}
