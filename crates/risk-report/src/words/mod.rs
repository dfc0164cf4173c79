//! The sentences that the terminal and the report share.

mod descent;
mod intervals;
pub mod monitoring;
mod scores;
mod table;
mod verdict;

use risk_data::OffsetKind;
use risk_fit::{Direction, Estimate, L1By, Link, Model, Outcome, Reduction, Settings};

use crate::numbers::{bound, counted, grouped, precise, short};
pub use descent::{descent, figure_kind, method_name, rates, step_verdict};
pub use intervals::{coverage, findings, level, no_interval};
pub use scores::{
    catch, deviance_explained, error_name, has_deviance, scores, share_below, shown_error,
    training_error,
};
pub use table::table;
pub use verdict::{
    assessment, doubt, few_times, harm, leak, new_ids, overshoot, relation, verdict,
};

/// The first few of `names`, and how many more there are.
pub fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| name.as_ref().to_owned()).collect();
    match names.split_at(names.len().min(6)) {
        (shown, []) => shown.join(", "),
        (shown, rest) => format!("{} and {} more", shown.join(", "), grouped(rest.len())),
    }
}

/// Such as "Ridge regression of price".
fn title(model: &Model) -> String {
    let (settings, targets) = (model.settings(), listed(model.targets()));
    let penalty = match settings.estimator.l1_ratio {
        _ if settings.lambda == 0.0 => "Unregularised",
        0.0 => "Ridge",
        1.0 if settings.estimator.l1_by == L1By::Column => "Group-lasso",
        1.0 => "Lasso",
        _ => "Elastic-net",
    };
    let loss =
        settings.loss().description().title.map(|title| format!(" {title}")).unwrap_or_default();
    format!("{penalty}{loss} regression of {targets}")
}

/// The title, with the settings that it leaves out.
pub fn description(model: &Model) -> String {
    let Settings { estimator, rules, row_weights, .. } = model.settings();
    let mut details = Vec::new();
    match model.classes() {
        Some([negative, positive]) if model.outputs().len() == 1 => {
            details.push(format!("{positive} against {negative}"))
        }
        Some(classes) => details.push(counted(classes.len(), "class")),
        None => {}
    }
    if estimator.has_l1() && estimator.l1_ratio < 1.0 {
        let by = if estimator.l1_by == L1By::Column { "; by column" } else { "" };
        details.push(format!("L1 ratio {}{by}", estimator.l1_ratio));
    }
    for parameter in estimator.loss.description().parameters {
        if let Some(value) = estimator.loss.get(parameter) {
            details.push(format!("{} {}", parameter.label, precise(value)));
        }
    }
    if let Some(columns) = model.baselines().map(|own| &own.columns) {
        details.push(format!(
            "the event is {} = {}",
            columns.event,
            columns.positive.as_deref().unwrap_or_default()
        ));
        details.extend(columns.start.iter().map(|start| format!("at risk after {start}")));
        details.extend(columns.strata.iter().map(|strata| format!("within each {strata}")));
    }
    if let Some(offset) = model.offset() {
        details.push(format!("{} {}", offset.kind.name(), offset.column));
    }
    let factors = &rules.penalty_factors;
    let moving =
        |way: Direction| listed(rules.monotone.keys().filter(|&name| rules.monotone[name] == way));
    for (label, names) in [
        ("no penalty on", listed(factors.keys().filter(|&name| factors[name] == 0.0))),
        ("a penalty factor on", listed(factors.keys().filter(|&name| factors[name] > 0.0))),
        ("bounds on", listed(rules.bounds.keys())),
        ("never falling with", moving(Direction::Up)),
        ("never rising with", moving(Direction::Down)),
    ] {
        if !names.is_empty() {
            details.push(format!("{label} {names}"));
        }
    }
    for (holds, detail) in [
        (rules.non_negative, "no negative weights"),
        (estimator.reduction == Reduction::Sum, "summed loss"),
        (!estimator.standardize, "not standardised"),
        (*row_weights, "weighted rows"),
    ] {
        if holds {
            details.push(detail.to_owned());
        }
    }
    if details.is_empty() {
        title(model)
    } else {
        format!("{} ({})", title(model), details.join("; "))
    }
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
        folds if rows.is_leave_one_out() => {
            format!("{}, each left out in turn", counted(folds, "row"))
        }
        folds => format!(
            "{} of {}",
            counted(folds, "fold"),
            counted(rows.train + rows.validation, "row")
        ),
    };
    let groups = match &outcome.model().settings().sweep {
        _ if let Some(group) = &outcome.group => format!(", keeping each {group} whole"),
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

/// The rows that a model was fitted on and, if a sweep chose it, what that found.
pub fn origin(model: &Model) -> String {
    let settings = model.settings();
    let fit = format!(
        "{}, fitted on {} at λ = {}.",
        description(model),
        counted(model.rows(), "row"),
        short(settings.lambda)
    );
    let Some(sweep) = &settings.sweep else { return fit + " It was not tested then." };
    let shown =
        |value: f64| short(shown_error(model, Estimate { value, standard_error: None }).value);
    let way = match &sweep.time {
        Some(time) => format!(", going forwards by {time}"),
        None if sweep.grouped => ", keeping groups whole".to_owned(),
        None => String::new(),
    };
    let test = match sweep.test_error {
        Some(error) => {
            format!(", and {} on {}", shown(error), counted(sweep.test_rows, "test row"))
        }
        None => String::new(),
    };
    format!(
        "{fit} A sweep chose that λ{way}. Its {} was {} on the held-out rows{test}.",
        error_name(model),
        shown(sweep.validation_error)
    )
}

/// What a table must have for a model to predict it, and the threshold that it decides by.
pub fn needs(model: &Model) -> String {
    let encoding = model.encoding();
    let mut names = Vec::from_iter(encoding.sources().map(|(name, _)| name.to_owned()));
    names.extend(
        (!encoding.sparse.is_empty()).then(|| counted(encoding.sparse.len(), "sparse feature")),
    );
    names.extend(model.offset().map(|offset| offset.column.clone()));
    let threshold = model.threshold().map(|threshold| {
        format!(" It predicts {} above a probability of {}.", model.outputs()[0], short(threshold))
    });
    let (shown, rest) = names.split_at(names.len().min(30));
    let more =
        if rest.is_empty() { String::new() } else { format!(" and {} more", grouped(rest.len())) };
    format!("It needs {}{more}.{}", shown.join(", "), threshold.unwrap_or_default())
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

/// What the model's scores are in.
pub fn score_name(model: &Model) -> &'static str {
    match model.link() {
        Link::Logit | Link::Softmax => "log-odds",
        Link::Log if model.baselines().is_some() => "log of the hazard",
        Link::Log => "log of the prediction",
        Link::Identity => "prediction",
    }
}

/// What e to the power of a weight is called, if it has a name.
pub fn ratio_name(model: &Model) -> Option<&'static str> {
    model.has_ratios().then_some(match model.classes() {
        Some(_) => "odds ratio",
        None if model.baselines().is_some() => "hazard ratio",
        None => "relativity",
    })
}

/// What such a ratio multiplies.
pub fn multiplied(model: &Model) -> &'static str {
    match model.classes() {
        Some(_) => "odds",
        None if model.baselines().is_some() => "hazard",
        None => "prediction",
    }
}

/// What the model with no weights is called.
pub fn baseline_name(model: &Model) -> &'static str {
    if model.baselines().is_some() { "no features" } else { "intercept only" }
}

/// What stands behind a level besides its rows, if anything does.
pub fn amount_name(model: &Model) -> Option<&'static str> {
    match model.offset().map(|offset| offset.kind) {
        Some(OffsetKind::Exposure) => Some("exposure"),
        _ => model.settings().row_weights.then_some("row weight"),
    }
}
