//! A model's weight table, as CSV or JSON.

use risk_data::text::spreadsheet_text;
use risk_fit::{Entry, Model, Subject, WeightRow};
use serde_json::{Value, json};

use super::Explanation;
use crate::numbers::significant;
use crate::words;

/// `entry` in words, unless it is the unit of a number.
fn entry_name(model: &Model, column: usize, entry: Entry) -> Option<String> {
    let column = &model.encoding().columns[column];
    Some(match (entry, column.clock()) {
        (Entry::Unit, _) => return None,
        (Entry::Value(start), _) if let Some(starts) = model.encoding().bands(column.name()) => {
            band_name(starts, start)
        }
        (Entry::Value(days), Some(clock)) => clock.moment_at(days).to_string(),
        (Entry::Value(value), None) => significant(value, 15),
        (Entry::Level(level), _) => column.levels()[level].name.clone(),
        (Entry::OtherLevels, _) => "(other)".to_owned(),
        (Entry::Missing, _) => "(missing)".to_owned(),
    })
}

/// The band that holds `value`, among two or more with these `starts`.
fn band_name(starts: &[f64], value: f64) -> String {
    let band = starts[1..].partition_point(|&start| start <= value);
    let start = |band: usize| significant(starts[band], 15);
    match band {
        0 => format!("under {}", start(1)),
        _ if band + 1 == starts.len() => format!("from {}", start(band)),
        _ => format!("from {} to under {}", start(band), start(band + 1)),
    }
}

/// The `column` and the `level` of a row's record.
fn names(model: &Model, row: &WeightRow) -> (String, Option<String>) {
    let name = |column: usize| model.encoding().columns[column].name().to_owned();
    match (row.subject, row.feature) {
        (Subject::Column(column, entry), _) => (name(column), entry_name(model, column, entry)),
        _ if let Some(entries) = row.together() => {
            let level = |&(column, entry): &(usize, Entry)| {
                entry_name(model, column, entry).unwrap_or("(each unit)".to_owned())
            };
            let columns: Vec<String> = entries.iter().map(|&(column, _)| name(column)).collect();
            (columns.join(" × "), Some(Vec::from_iter(entries.iter().map(level)).join(" × ")))
        }
        (_, Some(feature)) => (model.features()[feature].clone(), None),
        (_, None) => ("(base)".to_owned(), None),
    }
}

/// The same in one name, such as `age=40 × area=B`.
pub fn row_name(model: &Model, row: &WeightRow) -> String {
    let joined = |(column, entry): (usize, Entry)| {
        let name = model.encoding().columns[column].name();
        entry_name(model, column, entry).map_or(name.to_owned(), |entry| format!("{name}={entry}"))
    };
    match row.subject {
        Subject::Column(column, entry) => joined((column, entry)),
        Subject::Pair(pair) => pair.map(joined).join(" × "),
        Subject::Triple(triple) => triple.map(joined).join(" × "),
        Subject::Base | Subject::Feature => names(model, row).0,
    }
}

impl Explanation<'_> {
    /// One record for each row of the model's table that `is_wanted`, and each output.
    pub fn records(self, is_wanted: fn(&WeightRow) -> bool) -> impl Iterator<Item = Value> {
        let rows = self.table.iter().filter(move |row| is_wanted(row));
        let has_limits =
            self.model.encoding().columns.iter().any(|column| column.limits().is_some());
        rows.flat_map(move |row| {
            (0..row.changes.len()).map(move |output| self.record(row, output, has_limits))
        })
    }

    fn record(self, row: &WeightRow, output: usize, has_limits: bool) -> Value {
        let model = self.model;
        let (column, level) = names(model, row);
        let mut record = json!({"column": column, "level": level});
        let mut add = |name: &str, value: Value| record[name.replace(' ', "_")] = value;
        if model.outputs().len() > 1 {
            add("output", json!(model.outputs()[output]));
        }
        add("is_base", json!(row.is_base));
        add("effect", json!(row.changes[output]));
        if let Some(ratio) = words::ratio_name(model) {
            add(ratio, json!(row.changes[output].exp()));
        }
        let columns = &model.encoding().columns;
        if has_limits {
            let limits = row
                .column()
                .filter(|_| row.entry() == Some(Entry::Unit))
                .and_then(|column| columns[column].limits());
            add("least", json!(limits.map(|[least, _]| least)));
            add("greatest", json!(limits.map(|[_, greatest]| greatest)));
        }
        add("rows", json!(row.rows));
        if let Some(amount) = words::amount_name(model) {
            add(amount, json!(row.amount));
        }
        if let Some(shares) = self.kept_shares {
            add("kept_share", json!(row.feature.map(|feature| shares[feature])));
        }
        if model.uncertainty().is_some() {
            let (found, why) = match &row.intervals {
                Some(Ok(own)) => (Some(own[output]), None),
                Some(Err(why)) => (None, Some(words::no_interval(*why).0)),
                None => (None, None),
            };
            add("standard_error", json!(found.map(|own| own.standard_error)));
            add("low", json!(found.map(|own| own.low)));
            add("high", json!(found.map(|own| own.high)));
            if let Some(ratio) = words::ratio_name(model) {
                add(&format!("{ratio} low"), json!(found.map(|own| own.low.exp())));
                add(&format!("{ratio} high"), json!(found.map(|own| own.high.exp())));
            }
            if model.settings().lambda == 0.0 {
                add("p_value", json!(found.and_then(|own| own.p_value)));
            }
            add("no_interval", json!(why));
        }
        record
    }

    pub fn csv(self) -> Result<String, csv::Error> {
        csv_of(self.records(|_| true))
    }
}

/// JSON `records` that all have the same fields, as CSV in which no text can be a formula.
///
/// # Errors
/// If their fields differ in number.
pub fn csv_of(records: impl IntoIterator<Item = Value>) -> Result<String, csv::Error> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for (position, record) in records.into_iter().enumerate() {
        let fields = record.as_object().into_iter().flatten();
        if position == 0 {
            writer.write_record(fields.clone().map(|(name, _)| name))?;
        }
        writer.write_record(fields.map(|(_, value)| match value {
            Value::String(text) => spreadsheet_text(text).into_owned(),
            Value::Null => String::new(),
            other => other.to_string(),
        }))?;
    }
    writer.flush()?;
    Ok(String::from_utf8_lossy(writer.get_ref()).into_owned())
}
