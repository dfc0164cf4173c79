//! Notes on how rows were held out, and on what the score is worth.

use risk_data::split::SettlingId;
use risk_data::{Dataset, Reading, RowOrder, Split};
use risk_fit::spec::{Dialect, PlainNames};
use risk_fit::{Notice, Outcome};

use super::Note;
use crate::numbers::counted;
use crate::words;

const UNGROUP: &[&str] = &["`group=none` takes every row by itself"];

pub fn of_sweep(outcome: &Outcome, reading: Option<&Reading>, dialect: &dyn Dialect) -> Vec<Note> {
    let mut notes = Vec::new();
    if let Some(leak) = words::leak(outcome) {
        notes.push(Note::with_tips(leak, &["to leave a column out, name it in `ignore`"]));
    }
    if !outcome.missed.is_empty() {
        let names = words::listed(outcome.missed.iter().map(|missed| &missed.name));
        notes.push(Note::with_tips(
            format!("the residuals show curves or interactions that this model misses, in {names}"),
            if outcome.rows.is_leave_one_out() {
                &["`auto=true` fits them, with `folds=5`"]
            } else {
                &["`auto=true` fits them"]
            },
        ));
    }
    notes.extend(forwards(reading, outcome.model().settings().time()));
    notes.extend(copies(outcome.rows.copies));
    if outcome.rows.copies > 0 && outcome.rows.is_leave_one_out() {
        notes.push(Note::with_tips(
            "leave-one-out cannot keep copies together, so its validation error flatters the model",
            &["`folds=5` can"],
        ));
    }
    notes.extend(outcome.notices.iter().map(|notice| of_notice(notice, reading, dialect)));
    notes
}

/// One of a sweep's notices, with what to do about it.
pub fn of_notice(notice: &Notice, reading: Option<&Reading>, dialect: &dyn Dialect) -> Note {
    let is_dated =
        reading.is_some_and(|reading| matches!(reading.order, Some(RowOrder::Dated { .. })));
    let tips: &[&str] = match notice {
        Notice::IdIsGroup(_) if is_dated => &[
            "to forecast for known IDs, name the date in `time`",
            "`group=none` keeps it as a feature too",
        ],
        Notice::IdIsGroup(_) => &["`group=none` keeps it as a feature"],
        Notice::LogLinkWins(_) => &["`loss=squared` makes them add"],
        Notice::Shuffled(_) => &["`time=none` says that the order does not matter"],
        _ => &[],
    };
    Note::with_tips(notice.describe(dialect), tips)
}

/// How `dataset` was split into files, with any `id` that became its group.
pub fn of_split(
    split: &Split,
    dataset: &Dataset,
    reading: &Reading,
    id: Option<&SettlingId>,
) -> Vec<Note> {
    let mut notes = Vec::new();
    if let Some(id) = id {
        notes.push(Note::with_tips(
            format!("kept each {} whole, since it settles the target", id.column),
            UNGROUP,
        ));
    }
    if reading.rows_without_target > 0 {
        let rows = counted(reading.rows_without_target, "row");
        notes.push(Note::new(format!("{rows} with no target went to the training file")));
    }
    if let rare @ [_, ..] = split.rare_classes() {
        notes.push(Note::new(Notice::RareClasses(rare.to_vec())));
    }
    if let (Some(time), None) = (dataset.time(), split.time()) {
        notes.push(of_notice(&Notice::Shuffled(time.to_owned()), None, &PlainNames));
    }
    if let Some(fault) = &reading.unread_features {
        notes.push(Note::new(format!("did not look for copies or IDs, since {fault}")));
    }
    notes.extend(forwards(Some(reading), split.time()));
    notes.extend(super::reading::shuffled(reading));
    notes.extend(copies(split.copies()));
    notes.extend(super::reading::totals(reading));
    notes
}

/// Why a split went forwards by its `time`, if nobody asked it to.
fn forwards(reading: Option<&Reading>, time: Option<&str>) -> Option<Note> {
    let (Some(RowOrder::Dated { column, within }), Some(_)) = (&reading?.order, time) else {
        return None;
    };
    let within = within.as_ref().map(|key| format!(" within each {key}")).unwrap_or_default();
    let fact =
        format!("the latest rows are held out, since the rows are in order of {column}{within}");
    Some(Note::with_tips(fact, &["`time=none` shuffles them"]))
}

fn copies(rows: usize) -> Option<Note> {
    let fact = format!(
        "kept {} with the rows that they repeat, since chance cannot explain so many",
        counted(rows, "repeated row")
    );
    (rows > 0).then(|| Note::with_tips(fact, UNGROUP))
}
