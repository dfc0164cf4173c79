//! The sentences about how a table was read.

use risk_data::schema::{Column, Origin};
use risk_data::time::DatePart;
use risk_data::{Dataset, Decimal, Format, Reading};
use risk_fit::Model;

use super::listed;
use crate::numbers::counted;

/// How the table called `source` was read. A `model` may have dropped a part of a date.
pub fn table(source: &str, dataset: &Dataset, reading: &Reading, model: Option<&Model>) -> String {
    let (schema, mut habits) = (dataset.schema(), Vec::new());
    match reading.delimiter {
        _ if let Some(sheet) = &reading.sheet => habits.push(format!("sheet \"{sheet}\"")),
        _ if reading.format != Format::Delimited => habits.push(reading.format.name().to_owned()),
        b' ' => habits.push("spaces".to_owned()),
        b',' => {}
        b'\t' => habits.push("tabs".to_owned()),
        b';' => habits.push("semicolons".to_owned()),
        other => habits.push(format!("separated by \"{}\"", char::from(other))),
    }
    if reading.decimal == Some(Decimal::Comma) {
        habits.push("decimal commas".to_owned());
    }
    let skipped = reading.skipped_lines;
    if skipped > 0 {
        habits.push(format!("{} above the header", counted(skipped, "line")));
    }
    if dataset.is_streamed() {
        habits.push("streamed".to_owned());
    }
    let habits =
        if habits.is_empty() { String::new() } else { format!(" ({})", habits.join(", ")) };

    // A sweep may have taken an ID for the group.
    let is_used = |column: &&Column| match column.origin {
        Origin::Part(_) => false,
        Origin::Id => is_in(model, column),
        _ => true,
    };
    let mut sentence = format!(
        "Read {} from {}{habits} and used {}.",
        counted(dataset.rows(), "row"),
        source,
        if schema.sparse.is_empty() {
            counted(
                schema.columns.iter().filter(is_used).count() + schema.vocabulary.columns.len(),
                "feature column",
            )
        } else {
            counted(schema.sparse.len(), "sparse feature")
        },
    );
    let mut describe = |label: &str, names: Vec<String>| {
        if !names.is_empty() {
            sentence += &format!(" {label}: {}.", listed(names));
        }
    };
    let columns = |is_wanted: fn(&Column) -> bool| {
        schema
            .columns
            .iter()
            .filter(|column| is_used(column) && is_wanted(column))
            .map(|c| c.name.clone())
            .collect()
    };
    describe("Encoded as text", columns(|column| column.levels.is_some()));

    describe("Read as dates", dates(&schema.columns, model));
    let units: Vec<String> =
        reading.units.iter().map(|(name, unit)| format!("{name} ({unit})")).collect();
    describe("Read without their symbols", units);
    describe("Read as words", schema.vocabulary.columns.clone());
    describe("With missing values", columns(|column| column.has_missing));
    let left_out = reading.left_out.iter().map(|(name, _)| name.as_str());
    describe(
        "Left out",
        left_out
            .map(|name| if name.is_empty() { "the unnamed first column" } else { name })
            .map(String::from)
            .collect(),
    );
    sentence
}

fn is_in(model: Option<&Model>, column: &Column) -> bool {
    model.is_none_or(|model| {
        model.encoding().columns.iter().any(|learnt| learnt.name() == column.name)
    })
}

/// Each date column, with the features that it became.
fn dates(columns: &[Column], model: Option<&Model>) -> Vec<String> {
    let part_of = |column: &Column| {
        if let Origin::Part(part) = column.origin
            && is_in(model, column)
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
