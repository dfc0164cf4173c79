//! The sentences that the terminal and the report share.

use risk_data::{Axis, Basis, LearntColumn, Term};
use risk_fit::{Effect, Metrics, Model, Outcome, Scores};
use risk_optim::{DescentRun, Method, StopReason};

use crate::numbers::{bound, counted, grouped, percent, precise, short, significant, with_error};

/// The first few of `names`, and how many more there are.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<&str> = names.into_iter().collect();
    match names.split_at(names.len().min(6)) {
        (shown, []) => shown.join(", "),
        (shown, rest) => format!("{} and {} more", shown.join(", "), grouped(rest.len())),
    }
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
    let groups = match &outcome.model().settings().sweep {
        Some(sweep) if sweep.grouped => ", keeping groups whole".to_owned(),
        Some(sweep) if let Some(time) = &sweep.time => format!(", going forwards by {time}"),
        _ => String::new(),
    };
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

/// The column or the pair of columns that `effect` is of.
pub fn effect_name(model: &Model, effect: &Effect) -> String {
    let grids = std::iter::once(&effect.first).chain(&effect.second);
    grids.map(|grid| model.encoding().columns[grid.column].name()).collect::<Vec<_>>().join(" × ")
}

/// The form that it has.
pub fn effect_kind(model: &Model, effect: &Effect) -> &'static str {
    let column = &model.encoding().columns[effect.first.column];
    let is_curve =
        |axis: &Axis| axis.column == column.name() && matches!(axis.basis, Basis::Spline { .. });
    match column {
        _ if effect.second.is_some() => "interaction",
        LearntColumn::Text { .. } => "levels",
        _ if model.encoding().terms.terms.iter().flat_map(Term::axes).any(is_curve) => "curve",
        _ => "line",
    }
}

/// What the model's scores are in.
pub fn score_name(model: &Model) -> &'static str {
    match model.classes() {
        Some(_) => "log-odds",
        None if has_deviance(model) => "log of the prediction",
        None => "prediction",
    }
}

/// The features with a weight that is not zero, bar those of curves and products, largest standardised weight first.
pub fn ranked_features(model: &Model) -> Vec<usize> {
    let sizes =
        model.standardised_weights().fold_axis(ndarray::Axis(0), 0.0, |size, w| w.abs().max(*size));
    let is_used =
        |&feature: &usize| model.weights().column(feature).iter().any(|&weight| weight != 0.0);
    let terms = model.term_features();
    let mut features: Vec<usize> =
        (0..terms.start).chain(terms.end..sizes.len()).filter(is_used).collect();
    features.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    features
}
