//! Notes on how rows were held out, and on what the score is worth.

use risk_data::{Reading, RowOrder};
use risk_fit::{Notice, Outcome};

use super::Note;
use crate::numbers::counted;
use crate::words;

pub fn of_sweep(outcome: &Outcome, reading: &Reading) -> Vec<Note> {
    let mut notes = Vec::new();
    if let Some(leak) = words::leak(outcome) {
        notes.push(Note::with_tip(leak, "--ignore leaves a column out"));
    }
    notes.extend(forwards(reading, outcome.model().settings().time()));
    notes.extend(copies(outcome.rows.copies));
    if outcome.rows.copies > 0 && outcome.rows.is_leave_one_out() {
        notes.push(Note::with_tip(
            "leave-one-out cannot keep copies together, so its validation error flatters the model",
            "--folds 5 can",
        ));
    }
    notes.extend(outcome.notices.iter().map(|notice| of_notice(notice, reading)));
    notes
}

pub fn of_notice(notice: &Notice, reading: &Reading) -> Note {
    match notice {
        Notice::IdIsGroup(_) if matches!(reading.order, Some(RowOrder::Dated { .. })) => {
            Note::with_tip(
                notice,
                "to forecast for known IDs, name the date in --time; --group none keeps it as a feature too",
            )
        }
        Notice::IdIsGroup(_) => Note::with_tip(notice, "--group none keeps it as a feature"),
        Notice::Shuffled(_) => {
            Note::with_tip(notice, "--time none says that the order does not matter")
        }
        _ => Note::new(notice),
    }
}

/// Why a split went forwards by its `time`, if nobody asked it to.
pub fn forwards(reading: &Reading, time: Option<&str>) -> Option<Note> {
    let (Some(RowOrder::Dated { column, within }), Some(_)) = (&reading.order, time) else {
        return None;
    };
    let within = within.as_ref().map(|key| format!(" within each {key}")).unwrap_or_default();
    let fact =
        format!("the latest rows are held out, since the rows are in order of {column}{within}");
    Some(Note::with_tip(fact, "--time none shuffles them"))
}

pub fn copies(rows: usize) -> Option<Note> {
    let fact = format!(
        "kept {} with the rows that they repeat, since chance cannot explain so many",
        counted(rows, "repeated row")
    );
    (rows > 0).then(|| Note::with_tip(fact, "--group none takes every row by itself"))
}
