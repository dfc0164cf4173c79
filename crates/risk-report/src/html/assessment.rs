//! The pages of a saved model on new rows.

use maud::html;
use risk_fit::Verdict;

use super::{ScoredRows, effects, monitoring, name, opening, page, predictions, title};
use crate::numbers::counted;
use crate::{Assessment, Stability, notes, words};

pub fn assessment(assessment: &Assessment, command: &str) -> String {
    let Assessment { model, evaluation, source, .. } = *assessment;
    let (scores, unseen) = (&evaluation.scores, &evaluation.unseen);
    let rows = counted(scores.rows, "row");
    let mut sentences = vec![opening::headline(model, scores, &scores.comparison, &rows)];
    sentences.extend(words::harm(&scores.comparison));
    sentences.extend(words::coverage(model, &scores.coverage, "these rows"));
    let drifted = words::monitoring::drifted(&unseen.drift);
    let notes = assessment.notes();
    let body = html! {
        @if let Some(drifted) = &drifted { p.warning { "Drift: " (drifted) "." } }
        p.warning[scores.comparison.verdict != Verdict::Better] { (sentences.join(" ")) }
        @if let Some(overshoot) = words::overshoot(model, scores) { p.warning { (overshoot) } }
        @if let Some((against, sentences)) = evaluation.against.as_ref().zip(assessment.comparison()) {
            (monitoring::against(model, against, &sentences))
        }
        (monitoring::drift(model, unseen))
        @for breakdown in &evaluation.by { (monitoring::breakdown(model, breakdown, evaluation.against.is_some())) }
        (predictions::section(model, scores, ScoredRows::New, false))
        (effects::section(model, &model.weight_table(), &model.training_effects(), Some((ScoredRows::New, &scores.along))))
        h2 { "The model" }
        p { (words::origin(model)) }
        @for note in notes.iter().filter(|note| Some(&note.fact) != drifted.as_ref()) { p.aside { "Note: " (note.fact) "." } }
    };
    page(&format!("{}, on {}", title(model), name(source)), body, command)
}

pub fn stability(&Stability { model, unseen, source, .. }: &Stability, command: &str) -> String {
    let body = html! {
        @for note in notes::of_unseen(unseen) { p.warning { "Note: " (note.fact) "." } }
        (monitoring::drift(model, unseen))
        h2 { "The model" }
        p { (words::origin(model)) }
    };
    page(&format!("{}, on {}", title(model), name(source)), body, command)
}
