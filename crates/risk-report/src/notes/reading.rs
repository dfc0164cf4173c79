//! Notes on how a table was read.

use risk_data::{CodeSign, Dataset, LeftOut, Reading, RowOrder};
use risk_fit::{Job, LossKind};

use super::Note;
use crate::numbers::counted;
use crate::words::listed;

/// A whole-numbered target with at most this many values may really be classes or counts.
const FEW_VALUES: usize = 10;

/// What was decided for `job` before any fit.
pub fn of_job(job: &Job) -> Vec<Note> {
    let mut notes = job.reading.as_ref().map(of_reading).unwrap_or_default();
    if job.spec.picks_loss && job.spec.estimator.loss.kind() == LossKind::Squared {
        notes.extend(few_values(&job.dataset));
    }
    notes
}

/// What the reader of a table did unasked.
pub fn of_reading(reading: &Reading) -> Vec<Note> {
    let mut notes = columns_left_out(reading);
    notes.extend(sheet(reading.sheet.as_deref()));
    notes.extend(codes(reading));
    for (name, [first, last]) in &reading.short_years {
        notes.push(Note::new(format!(
            "took the two-digit years of {name} to run from {first} to {last}; if they do not, write four digits"
        )));
    }
    if !reading.mixed_dates.is_empty() {
        let names = listed(&reading.mixed_dates);
        notes.push(Note::new(format!(
            "the dates of {names} are in mixed spellings, such as 2021-01-31 and 31/1/2021; if a spreadsheet converted only some, it may have swapped their days and months"
        )));
    }
    notes.extend(nines(reading));
    if !reading.id_like.is_empty() {
        let names = listed(&reading.id_like);
        let fact = format!("used as a feature, but looks like an ID: {names}");
        notes.push(Note::with_tips(
            fact,
            &[
                "to take it as levels, name it in `categorical`",
                "to leave it out, name it in `ignore`",
            ],
        ));
    }
    notes.extend(rows_left_out(reading.rows_without_target, reading.rows_without_exposure));
    notes.extend(rows_with(reading.rows_without_weight, "a weight of zero"));
    notes.extend(totals(reading));
    if let Some(line) = reading.units_line {
        notes.push(Note::new(format!("left out line {line}: it gives units, not values")));
    }
    if let Some(line) = reading.margin_line {
        notes
            .push(Note::new(format!("left out the notes in the margin, the first on line {line}")));
    }
    notes.extend(shuffled(reading));
    notes
}

fn columns_left_out(reading: &Reading) -> Vec<Note> {
    let mut notes = Vec::new();
    const KEEP: &[&str] = &["to keep it, name it in `features`"];
    let reasons: [(LeftOut, &str, &[&str]); 6] = [
        (LeftOut::RowId, "a row ID, which could leak the order of the rows", KEEP),
        (
            LeftOut::Dates,
            "like dates, but in no spelling that gives a day",
            &["to keep them as text, name them in `categorical`"],
        ),
        (
            LeftOut::MostlyDistinct,
            "it seldom repeats, like names or codes",
            &[
                "to keep it, name it in `categorical` for levels, `numeric` for a quantity, or `words` for free text",
            ],
        ),
        (LeftOut::Nested, "a type that is not read, such as a list, an interval or a period", &[]),
        (
            LeftOut::Index,
            "an index that pandas wrote, which could leak the order of the rows",
            KEEP,
        ),
        (
            LeftOut::Partial,
            "only some parts of the folder have it",
            &["to keep it, as missing in the others, name it in `features`"],
        ),
    ];
    for (reason, explanation, tips) in reasons {
        let names = named(&reading.left_out, reason);
        if !names.is_empty() {
            notes.push(Note::with_tips(format!("left out {names}: {explanation}"), tips));
        }
    }
    if reading.left_out.iter().any(|(_, why)| *why == LeftOut::Unnamed) {
        notes.push(Note::new("left out the first column: it has no name, like a row index"));
    }
    notes
}

pub fn sheet(name: Option<&str>) -> Option<Note> {
    Some(Note::with_tips(
        format!("read the sheet \"{}\"", name?),
        &["to read another, name it in `sheet`"],
    ))
}

fn codes(reading: &Reading) -> Vec<Note> {
    let mut notes = Vec::new();
    for (sign, reason) in [
        (CodeSign::Name, "the name is that of an ID or a code"),
        (CodeSign::LeadingZeros, "some numbers start with a zero"),
        (CodeSign::TypedText, "the numbers are stored as text"),
    ] {
        let names = named(&reading.codes, sign);
        if !names.is_empty() {
            let fact = format!("took {names} as levels, since {reason}");
            notes.push(Note::with_tips(
                fact,
                &["to take a column as a quantity, name it in `numeric`"],
            ));
        }
    }
    notes
}

/// The `columns` that have this `reason`.
fn named<T: PartialEq>(columns: &[(String, T)], reason: T) -> String {
    listed(columns.iter().filter(|(_, own)| *own == reason).map(|(name, _)| name.as_str()))
}

fn nines(reading: &Reading) -> Option<Note> {
    let each: Vec<String> = (reading.nines.iter())
        .map(|nines| {
            format!("{} in {} ({})", nines.value, nines.column, counted(nines.cells, "cell"))
        })
        .collect();
    let fact = format!(
        "took {} for missing: nines that repeat far from a column's other values",
        listed(&each)
    );
    let tip = &[
        "to keep them in one column, name it in `numeric`",
        "to keep them in all, add `default_missing=false`",
    ];
    (!each.is_empty()).then(|| Note::with_tips(fact, tip))
}

/// Why a table with a column of times is not split forwards.
pub fn shuffled(reading: &Reading) -> Option<Note> {
    let (column, reason) = match reading.order.as_ref()? {
        RowOrder::Dated { .. } => return None,
        RowOrder::Unordered(column) => (column, "is in no order"),
        RowOrder::Counted(column) => (column, "is in order, but holds no dates"),
    };
    Some(Note::with_tips(
        format!(
            "{column} {reason}, so the held-out rows are not the latest, and their error is not that of a forecast"
        ),
        &["to hold out the latest rows, name it in `time`"],
    ))
}

pub fn totals(reading: &Reading) -> Option<Note> {
    reading.totals_row.map(|place| Note::new(format!("left out the totals on {place}")))
}

pub fn rows_left_out(without_target: usize, without_exposure: usize) -> impl Iterator<Item = Note> {
    let unexposed = rows_with(without_exposure, "no exposure and a target of zero");
    rows_with(without_target, "no target").into_iter().chain(unexposed)
}

fn rows_with(rows: usize, reason: &str) -> Option<Note> {
    (rows > 0).then(|| Note::new(format!("left out {} with {reason}", counted(rows, "row"))))
}

/// A hint, if a target taken for a quantity may be something else.
fn few_values(dataset: &Dataset) -> Option<Note> {
    let values = dataset.target_values()?;
    let is_few = (2..=FEW_VALUES).contains(&values.len()) && dataset.rows() >= 3 * values.len();
    let target = &dataset.schema().targets[0];
    (is_few && values.iter().all(|value| value.fract() == 0.0)).then(|| {
        Note::with_tips(
            format!(
                "{target} takes only {} whole values and is fitted as a quantity",
                values.len()
            ),
            &["use `loss=softmax` for classes or `loss=poisson` for counts"],
        )
    })
}
