//! The sentences that the terminal and the report share.

mod descent;
mod intervals;
mod scores;
mod table;
mod verdict;

use risk_data::OffsetKind;
use risk_fit::{Direction, L1By, Link, Model, Outcome, Reduction, Settings};

use crate::numbers::{bound, counted, grouped, precise};
pub use descent::{descent, figure_kind, method_name, rates, step_verdict};
pub use intervals::{coverage, findings, level, no_interval};
pub use scores::{
    catch, deviance_explained, error_name, has_deviance, scores, shown_error, training_error,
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
        Link::Log => "log of the prediction",
        Link::Identity => "prediction",
    }
}

/// What e to the power of a weight is called, if it has a name.
pub fn ratio_name(model: &Model) -> Option<&'static str> {
    model.has_ratios().then_some(if model.classes().is_some() {
        "odds ratio"
    } else {
        "relativity"
    })
}

/// What stands behind a level besides its rows, if anything does.
pub fn amount_name(model: &Model) -> Option<&'static str> {
    match model.offset().map(|offset| offset.kind) {
        Some(OffsetKind::Exposure) => Some("exposure"),
        _ => model.settings().row_weights.then_some("row weight"),
    }
}
