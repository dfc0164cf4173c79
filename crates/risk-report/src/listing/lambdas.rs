//! The table of a sweep's choices of λ and its baselines.

use risk_fit::{Notice, Outcome, PathPoint};

use crate::numbers::{Style, grouped};
use crate::words;

/// The header and the rows. The `marks` follow the names of the two choices.
pub fn choices(
    outcome: &Outcome,
    marks: [&str; 2],
    lists_path: bool,
) -> (Vec<String>, Vec<Vec<String>>) {
    let model = outcome.model();
    let wins = |notice: Notice| if outcome.notices.contains(&notice) { " (wins)" } else { "" };
    let mut points: Vec<(String, &PathPoint)> = Vec::new();
    if lists_path {
        points.extend(outcome.path.iter().map(|point| (String::new(), point)));
    }
    points.push((format!("best{}", marks[0]), &outcome.least));
    points.push((format!("one standard error{}", marks[1]), &outcome.one_standard_error));
    if let Some(point) = &outcome.unregularised {
        points.push((format!("unregularised{}", wins(Notice::UnregularisedWins)), point));
    }

    let baseline = words::shown_error(model, outcome.bias_only);
    let shown = |point: &PathPoint| words::shown_error(model, point.validation_error);
    let lambdas = Style::of(points.iter().map(|(_, point)| point.lambda), 3);
    let errors =
        Style::of_estimates(points.iter().map(|(_, point)| shown(point)).chain([baseline]));
    let validation = format!("validation {}", words::error_name(model));
    let mut header = ["", "λ", &validation, "training", "weights"].map(String::from).to_vec();
    header.truncate(if model.settings().estimator.has_l1() { 5 } else { 4 });
    let mut rows = Vec::new();
    for (label, point) in points {
        let mut row = vec![
            label,
            lambdas.write(point.lambda),
            errors.with_error(shown(point)),
            errors.write(words::training_error(model, point)),
            grouped(point.nonzero_weights.round() as usize),
        ];
        row.truncate(header.len());
        rows.push(row);
    }
    let label =
        format!("{}{}", crate::words::baseline_name(outcome.model()), wins(Notice::BiasOnlyWins));
    rows.push(vec![label, "∞".to_owned(), errors.with_error(baseline)]);
    (header, rows)
}
