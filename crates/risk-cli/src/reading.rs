//! The sentences about how a table was read.

use std::path::Path;

use risk_data::{Column, Dataset, DatePart, Decimal, Format, LeftOut, Origin, Reading};
use risk_fit::{Model, Unseen};

use crate::files;
use crate::numbers::counted;
use crate::words::listed;

/// A whole-numbered target with at most this many values may really be classes or counts.
const FEW_VALUES: usize = 10;

pub const NO_EXPOSURE: &str = "no exposure and a target of zero";

/// How the table was read. A `model` may have dropped a part of a date.
pub fn summary(file: &Path, dataset: &Dataset, reading: &Reading, model: Option<&Model>) -> String {
    let (schema, mut habits) = (dataset.schema(), Vec::new());
    match reading.delimiter {
        _ if reading.format != Format::Delimited => habits.push(reading.format.name().to_owned()),
        b' ' => habits.push("spaces".to_owned()),
        b',' => {}
        b'\t' => habits.push("tabs".to_owned()),
        b';' => habits.push("semicolons".to_owned()),
        other => habits.push(format!("separated by \"{}\"", char::from(other))),
    }
    habits.extend((reading.decimal == Some(Decimal::Comma)).then(|| "decimal commas".to_owned()));
    let skipped = reading.skipped_lines;
    habits.extend((skipped > 0).then(|| format!("{} above the header", counted(skipped, "line"))));
    habits.extend(dataset.is_streamed().then(|| "streamed".to_owned()));
    let habits =
        if habits.is_empty() { String::new() } else { format!(" ({})", habits.join(", ")) };

    let is_part = |column: &Column| matches!(column.origin, Origin::Part(_));
    let mut sentence = format!(
        "Read {} from {}{habits} and used {}.",
        counted(dataset.rows(), "row"),
        files::name(file),
        if schema.sparse.is_empty() {
            counted(
                schema.columns.iter().filter(|column| !is_part(column)).count()
                    + schema.vocabulary.columns.len(),
                "feature column",
            )
        } else {
            counted(schema.sparse.len(), "sparse feature")
        },
    );
    let mut describe = |label: &str, names: Vec<&str>| {
        if !names.is_empty() {
            sentence += &format!(" {label}: {}.", listed(names));
        }
    };
    let columns = |is_wanted: fn(&Column) -> bool| {
        schema
            .columns
            .iter()
            .filter(|column| !is_part(column) && is_wanted(column))
            .map(|c| c.name.as_str())
            .collect()
    };
    describe("Encoded as text", columns(|column| column.levels.is_some()));
    let dates = dates(&schema.columns, model);
    describe("Read as dates", dates.iter().map(String::as_str).collect());
    let units: Vec<String> =
        reading.units.iter().map(|(name, unit)| format!("{name} ({unit})")).collect();
    describe("Read without their symbols", units.iter().map(String::as_str).collect());
    describe("Read as words", schema.vocabulary.columns.iter().map(String::as_str).collect());
    describe("With missing cells", columns(|column| column.has_missing));
    let left_out = reading.left_out.iter().map(|(name, _)| name.as_str());
    describe(
        "Left out",
        left_out
            .map(|name| if name.is_empty() { "the unnamed first column" } else { name })
            .collect(),
    );
    sentence
}

/// Each date column, with the features that it became.
fn dates(columns: &[Column], model: Option<&Model>) -> Vec<String> {
    let part_of = |column: &Column| {
        let is_kept = model.is_none_or(|model| {
            model.encoding().columns.iter().any(|learnt| learnt.name() == column.name)
        });
        if let Origin::Part(part) = column.origin
            && is_kept
        {
            Some(DatePart::name(part))
        } else {
            None
        }
    };
    let groups = columns.chunk_by(|_, next| matches!(next.origin, Origin::Part(_)));
    let described = |group: &[Column]| {
        let parts: Vec<&str> =
            std::iter::once("trend").chain(group.iter().filter_map(part_of)).collect();
        format!("{} ({})", group[0].name, parts.join(", "))
    };
    groups.filter(|group| matches!(group[0].origin, Origin::Date(_))).map(described).collect()
}

/// What the reader did unasked, or noticed.
pub fn notices(reading: &Reading) -> Vec<String> {
    let mut notices = Vec::new();
    for (reason, explanation) in [
        (LeftOut::RowId, "a row ID, which could leak the order of the rows; --features keeps it"),
        (
            LeftOut::Dates,
            "like dates, but in no spelling that gives a day; --categorical keeps them as text",
        ),
        (
            LeftOut::MostlyDistinct,
            "text that seldom repeats, like names; --categorical keeps it, and --words reads free text",
        ),
        (LeftOut::Nested, "lists or structures, not one value in each row"),
    ] {
        let names = reading.left_out.iter().filter(|(_, why)| *why == reason);
        let names = listed(names.map(|(name, _)| name.as_str()));
        notices.extend((!names.is_empty()).then(|| format!("left out {names}: {explanation}")));
    }
    if reading.left_out.iter().any(|(_, why)| *why == LeftOut::Unnamed) {
        notices.push("left out the first column: it has no name, like a row index".to_owned());
    }
    if !reading.codes.is_empty() {
        let names = listed(reading.codes.iter().map(String::as_str));
        notices.push(format!(
            "taken as levels, not quantities, for an ID's name, leading zeros or a type of text: {names}"
        ));
    }
    if !reading.id_like.is_empty() {
        let names = listed(reading.id_like.iter().map(String::as_str));
        notices.push(format!(
            "used as a feature, but looks like an ID: {names}; --ignore leaves it out"
        ));
    }
    notices.extend(rows_left_out(reading.rows_without_target, "no target"));
    notices.extend(rows_left_out(reading.rows_without_weight, "a weight of zero"));
    notices.extend(rows_left_out(reading.rows_without_exposure, NO_EXPOSURE));
    notices.extend(totals_notice(reading));
    notices.extend(
        reading.units_line.map(|line| format!("left out line {line}: it gives units, not values")),
    );
    notices.extend(
        reading
            .margin_line
            .map(|line| format!("left out the notes in the margin, the first on line {line}")),
    );
    notices
}

pub fn totals_notice(reading: &Reading) -> Option<String> {
    reading.totals_line.map(|line| format!("left out the totals on line {line}"))
}

pub fn rows_left_out(rows: usize, reason: &str) -> Option<String> {
    (rows > 0).then(|| format!("left out {} with {reason}", counted(rows, "row")))
}

/// A hint, if a target taken for a quantity may be something else.
pub fn few_values_notice(dataset: &Dataset) -> Option<String> {
    let values = dataset.target_values()?;
    let is_few = (2..=FEW_VALUES).contains(&values.len()) && dataset.rows() >= 3 * values.len();
    (is_few && values.iter().all(|value| value.fract() == 0.0)).then(|| {
        format!(
            "{} takes only {} whole values and is fitted as a quantity; use --loss softmax for classes or --loss poisson for counts",
            dataset.schema().targets[0],
            values.len()
        )
    })
}

pub fn unseen_notices(unseen: &Unseen) -> Vec<String> {
    let outside = (unseen.outside_rows > 0).then(|| {
        format!(
            "{} had a value far outside the training range, in {}; trust those predictions less",
            counted(unseen.outside_rows, "row"),
            listed(unseen.outside_columns.keys().map(String::as_str))
        )
    });
    let levels = (unseen.rows > 0).then(|| {
        format!(
            "{} had a level or a missing cell unseen in training, in {}; the training means stood in",
            counted(unseen.rows, "row"),
            listed(unseen.columns.keys().map(String::as_str)))
 });
    levels.into_iter().chain(outside).collect()
}
