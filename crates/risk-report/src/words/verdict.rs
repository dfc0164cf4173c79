//! The sentences about what a score is worth.

use risk_fit::{Comparison, Estimate, HarmfulRow, Model, Outcome, Pairing, Scores, Verdict};

use super::{error_name, listed, shown_error};
use crate::numbers::{Style, amount, counted, grouped, percent};

/// Predictions run high or low if they are off by this many standard errors on average.
const STANDARD_ERRORS: f64 = 2.0;

/// The columns that give the answer away, if any do. It has no final full stop.
pub fn leak(outcome: &Outcome) -> Option<String> {
    let (weakest, is_one) = (outcome.suspects.last()?, outcome.suspects.len() == 1);
    let names = listed(outcome.suspects.iter().map(|suspect| &*suspect.column));
    let targets = listed(outcome.model().targets());
    Some(format!(
        "{names} may give the answer away: {} removes {} of the baseline's error. If {} not known before {targets} is, the scores mean nothing",
        if is_one { "alone, it" } else { "each alone" },
        percent(weakest.share) + if is_one { "" } else { " or more" },
        if is_one { "it is" } else { "one of them is" },
    ))
}

/// A model that removes this share of the baseline's error, but not beyond doubt, has too few rows to show it.
const LARGE_GAIN: f64 = 0.1;

/// "better than", "worse than", or the like.
pub fn relation(comparison: &Comparison) -> &'static str {
    match comparison.verdict {
        Verdict::Better => "better than",
        Verdict::NoBetter if comparison.gain > LARGE_GAIN => "not clearly better than",
        Verdict::NoBetter => "no better than",
        Verdict::Worse => "worse than",
    }
}

/// Why a model is no better, if that is the verdict.
pub fn doubt(comparison: &Comparison) -> Option<&'static str> {
    let Estimate { value, standard_error } = comparison.difference;
    Some(match standard_error {
        _ if comparison.verdict != Verdict::NoBetter => return None,
        _ if comparison.gain > LARGE_GAIN => "there are too few rows to be sure of the gain",
        Some(error) if value.abs() > STANDARD_ERRORS * error => "the difference is slight",
        _ => "the difference could be chance",
    })
}

/// The verdict on these `rows`, with any that are to blame.
pub fn verdict(comparison: &Comparison, rows: &str) -> String {
    let pairing = match comparison.pairing {
        Pairing::Rows => String::new(),
        Pairing::Groups => ", taken over groups".to_owned(),
        Pairing::Copies => ", with copies counted once".to_owned(),
        Pairing::Stretches(count) => format!(", taken over {} of time", counted(count, "stretch")),
        Pairing::Folds(count) => format!(", taken over {}", counted(count, "fold")),
    };
    let margin = match (doubt(comparison), comparison.verdict) {
        (Some(doubt), _) => format!(": {doubt}"),
        (None, Verdict::Better) if pairing.is_empty() => String::new(),
        (None, _) => format!(", by over two standard errors{pairing}"),
    };
    let harm = harm(comparison).map(|harm| format!(" {harm}")).unwrap_or_default();
    let relation = relation(comparison);
    format!("On {rows}, the model is {relation} the baseline{margin}.{harm}")
}

/// The verdict on these `rows`, and whether the predictions run high or low.
pub fn assessment(model: &Model, scores: &Scores, comparison: &Comparison, rows: &str) -> String {
    let overshoot = overshoot(model, scores).map(|sentence| format!(" {sentence}"));
    verdict(comparison, rows) + &overshoot.unwrap_or_default()
}

/// The rows that did most harm, if they are to blame.
pub fn harm(comparison: &Comparison) -> Option<String> {
    let described = |harmful: &HarmfulRow| {
        let miss = harmful.miss.map(|(actual, predicted)| {
            format!(" (predicted {}, actual {})", amount(predicted, 3), amount(actual, 3))
        });
        harmful.place.to_string() + &miss.unwrap_or_default()
    };
    let rows = &comparison.harmful_rows;
    let share: f64 = rows.iter().map(|row| row.share).sum();
    let places: Vec<String> = rows.iter().map(described).collect();
    (!rows.is_empty())
        .then(|| format!("Most harm: {}, with {} of its error.", places.join(", "), percent(share)))
}

/// How far the predictions run high or low, if they clearly do.
pub fn overshoot(model: &Model, scores: &Scores) -> Option<String> {
    let overshoot = scores.overshoot?;
    // Exact fits miss by rounding alone.
    let is_exact = scores.error_explained().is_none_or(|share| share > 1.0 - 1e-9);
    if is_exact || overshoot.value.abs() <= STANDARD_ERRORS * overshoot.standard_error? {
        return None;
    }
    let direction = if overshoot.value > 0.0 { "high" } else { "low" };
    Some(match model.classes() {
        Some([_, positive]) => format!(
            "The probabilities of {positive} run {direction}, by {:.1} points on average.",
            100.0 * overshoot.value.abs()
        ),
        _ => format!(
            "The predictions run {direction}, by {} on average.",
            amount(overshoot.value.abs(), 3)
        ),
    })
}

/// What the test rows score as if each had a new ID, for each column of IDs.
pub fn new_ids(outcome: &Outcome) -> impl Iterator<Item = String> {
    outcome.new_ids.iter().map(|(column, scores)| {
        let error = shown_error(outcome.model(), scores.error);
        let gain = match (scores.comparison.verdict, scores.error_explained()) {
            (Verdict::Better, Some(share)) => format!("which removes {} of the baseline's error", percent(share)),
            _ => format!("which is {} the baseline", relation(&scores.comparison)),
        };
        format!(
            "That is with each {column} as it is, which the model may have seen. For a new one, the {} is {}, {gain}.",
            error_name(outcome.model()),
            Style::of_estimates([error]).with_error(error)
        )
    })
}

/// The caution that a test of few times needs.
pub fn few_times(outcome: &Outcome) -> Option<String> {
    let test = outcome.test.as_ref().filter(|_| outcome.model().settings().time().is_some())?;
    let is_by_time = matches!(test.comparison.pairing, Pairing::Stretches(_));
    (!is_by_time).then(|| {
        format!(
            "The {} test rows cover too few times to show how the error varies from one period to the next.",
            grouped(test.rows)
        )
    })
}
