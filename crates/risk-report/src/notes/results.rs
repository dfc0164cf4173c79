//! Notes on predictions and their scores.

use risk_fit::{Baselines, Job, LossKind, Metrics, Model, Scores, Unseen};

use super::Note;
use crate::numbers::{counted, significant};
use crate::words::listed;
use crate::words::monitoring::drifted;

/// What some predictions met that training never did.
pub fn of_unseen(unseen: &Unseen) -> Vec<Note> {
    let mut notes = Vec::from_iter(super::reading::sheet(unseen.sheet.as_deref()));
    if unseen.unknown_entries > 0 {
        let entries = counted(unseen.unknown_entries, "value");
        notes.push(Note::new(format!("ignored {entries} at an index that the model lacks")));
    }
    if unseen.rows > 0 {
        notes.push(Note::new(format!(
            "{} had a level or a missing value unseen in training, in {}; the training means were used",
            counted(unseen.rows, "row"),
            listed(unseen.columns.keys())
        )));
    }
    if unseen.outside_rows > 0 {
        notes.push(Note::new(format!(
            "{} had a value far outside the training range, in {}; trust those predictions less",
            counted(unseen.outside_rows, "row"),
            listed(unseen.outside_columns.keys())
        )));
    }
    notes.extend(drifted(&unseen.drift).map(Note::new));
    notes
}

/// That a model of format 2 can only guess at the training rows behind its terms, if it is one.
pub fn of_guesses(model: &Model) -> Option<Note> {
    (!model.knows_mean_score()).then(|| {
        Note::new("this model's file is of format 2, and lacks the means of its terms; the base and the spreads are estimates")
    })
}

/// That the counts of a `model` vary more, or less, than its `job` took them to.
pub fn of_dispersion(job: &Job, model: &Model) -> Option<Note> {
    match (job.spec.estimator.loss.kind(), model.settings().loss()) {
        (LossKind::NegativeBinomial, LossKind::Poisson) => Some(Note::new(
            "the counts vary no more than Poisson's would, so θ is infinite and this is a Poisson model",
        )),
        (LossKind::Poisson, _) => {
            let times = significant(model.overdispersion()?, 3);
            let fact = format!(
                "the counts are overdispersed: their variance is {times} times what a Poisson model expects"
            );
            Some(Note::with_tips(fact, &["`loss=negative-binomial` allows for that"]))
        }
        _ => None,
    }
}

/// That the rows of a `job` may be stretches of the same subjects, which nothing ties together.
pub fn of_subjects(job: &Job) -> Option<Note> {
    job.dataset.survival()?.columns.start.as_ref()?;
    job.dataset.groups().is_none().then(|| {
        Note::with_tips(
            "each row is taken for a subject of its own",
            &["if a subject has several, name its ID in `group` for a sweep, or in `cluster` for a fit"],
        )
    })
}

/// That some of these `times` are past all that a Cox model has seen, or that all are before it.
pub fn of_times(baselines: &Baselines, times: &[f64]) -> Option<Note> {
    let (first, last) = (baselines.first_event(), baselines.last_event());
    if times.iter().all(|&time| time < first) {
        return Some(Note::new(format!(
            "training had no event before {first}, so every chance is 1; times are in the target's unit, which for durations is seconds"
        )));
    }
    times.iter().any(|&time| time > last).then(|| {
        Note::new(format!("training had no event after {last}, so the chance of lasting is held level from there, and may be too high"))
    })
}

/// That a scorecard may run backwards, if the class that its points count against is the common one.
pub fn of_points(model: &Model) -> Option<Note> {
    let (target, class) = (model.targets().first()?, model.outputs().first()?);
    (*model.baseline().first()? > 0.0).then(|| {
        Note::with_tips(
            format!(
                "more points make {target} = {class} less likely, though it is the commoner class"
            ),
            &["if it is the good outcome, fit again with the bad one as `positive`"],
        )
    })
}

/// What would serve a rare one of two classes better.
pub fn of_decisions(model: &Model, scores: &Scores) -> Vec<Note> {
    let (Metrics::Classification(metrics), [_]) = (&scores.metrics, model.outputs()) else {
        return Vec::new();
    };
    let Some(rare) = metrics.rare_class() else { return Vec::new() };
    let class = &model.classes().unwrap_or_default()[rare];
    let mut notes = Vec::new();
    if model.threshold().is_none() && metrics.recall(rare).is_some_and(|recall| recall < 0.5) {
        notes.push(Note::with_tips(
            format!("a threshold of 0.5 misses most rows of \"{class}\""),
            &["a sweep picks a better one with `threshold=balanced` or `threshold=f1`"],
        ));
    }
    if rare == 0 {
        notes.push(Note::with_tips(
            format!(
                "the odds, the threshold and F1 are those of the common class, not of \"{class}\""
            ),
            &["to model the rare one, name it in `positive`"],
        ));
    }
    notes
}
