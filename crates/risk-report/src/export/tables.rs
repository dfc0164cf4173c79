//! Rating tables and scorecards, as one long table.

use std::collections::HashMap;
use std::f64::consts::LN_2;
use std::str::FromStr;

use ndarray::{ArrayView1, Dimension};
use risk_data::features::LearntColumn;
use risk_fit::{Link, Model, RatingTable, Scale};
use serde_json::{Map, Value, json};

use super::ExportError;
use crate::words;

/// The scale of a scorecard. More points make the positive class less likely.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Points {
    score: f64,
    odds: f64,
    to_double: f64,
}

impl Points {
    /// A row has this `score` at these `odds` against the positive class, and `to_double` more at twice those.
    ///
    /// # Errors
    /// Unless all are finite, and the last two are above zero.
    pub fn new(score: f64, odds: f64, to_double: f64) -> Result<Self, ExportError> {
        let is_valid = (score + odds + to_double).is_finite() && odds > 0.0 && to_double > 0.0;
        is_valid.then_some(Self { score, odds, to_double }).ok_or(ExportError::InvalidPoints)
    }

    /// Those for a change in the log-odds.
    fn of(self, change: f64) -> f64 {
        0.0 - change * self.to_double / LN_2
    }
}

impl FromStr for Points {
    type Err = ExportError;

    /// From `600,50,20`.
    fn from_str(text: &str) -> Result<Self, ExportError> {
        let numbers: Option<Vec<f64>> =
            text.split(',').map(|own| own.trim().parse().ok()).collect();
        match numbers.as_deref() {
            Some(&[score, odds, to_double]) => Self::new(score, odds, to_double),
            _ => Err(ExportError::InvalidPoints),
        }
    }
}

/// A column, the rule by which its cell meets a row, and that row's value.
type Entry<'m> = (&'m str, &'static str, Value);

struct Sheet<'m> {
    model: &'m Model,
    points: Option<Points>,
    /// The most columns in a table.
    axes: usize,
    records: Vec<Value>,
}

/// The records of a model's [rating tables](Model::rating_tables), with a scorecard's `points` if those are asked for.
///
/// # Errors
/// If no tables hold the model exactly, or it has no odds for the points.
pub fn tables(model: &Model, points: Option<Points>) -> Result<Vec<Value>, ExportError> {
    if points.is_some() && model.link() != Link::Logit {
        return Err(ExportError::NoOdds);
    }
    let all = super::rating_tables(model)?;
    let axes = all.tables.iter().map(|table| table.axes.len()).max().unwrap_or(1);
    let mut sheet = Sheet { model, points, axes, records: Vec::new() };
    sheet.add("(base)", &[("", "base", Value::Null)], Some(all.base.view()));
    if let Some(offset) = model.offset() {
        let kind = offset.kind.name();
        sheet.add(&format!("({kind})"), &[(&offset.column, kind, Value::Null)], None);
    }
    let mut uses: HashMap<String, usize> = HashMap::new();
    for table in &all.tables {
        let mut name = model.name_of(&Vec::from_iter(table.axes.iter().map(|axis| axis.0)));
        let count = uses.entry(name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            name += &format!(" ({count})");
        }
        sheet.add_table(&name, table)?;
    }
    Ok(sheet.records)
}

impl<'m> Sheet<'m> {
    fn add_table(&mut self, name: &str, table: &RatingTable) -> Result<(), ExportError> {
        let encoding = self.model.encoding();
        let mut entries = Vec::new();
        for (column, scale) in &table.axes {
            entries.push(entries_of(&encoding.columns[*column], scale)?);
        }
        for ((column, _), stand_in) in table.axes.iter().zip(&table.stand_ins) {
            if let Some(stand_in) = stand_in {
                self.add(
                    name,
                    &[(encoding.columns[*column].name(), "missing as", json!(stand_in))],
                    None,
                );
            }
        }
        let shape: Vec<usize> = entries.iter().map(Vec::len).collect();
        for (places, values) in ndarray::indices(shape).into_iter().zip(table.values.columns()) {
            let own = entries.iter().zip(places.slice()).map(|(own, &place)| own[place].clone());
            self.add(name, &Vec::from_iter(own), Some(values));
        }
        let [(column, scale)] = &table.axes[..] else {
            self.add(name, &[("", "other", Value::Null)], Some(table.other.view()));
            return Ok(());
        };
        let column = encoding.columns[*column].name();
        if let Scale::Levels(_) = scale {
            self.add(name, &[(column, "other", Value::Null)], Some(table.other.view()));
        }
        let codes = encoding
            .missing_codes
            .get(column)
            .map(|codes| Vec::from_iter(codes.iter().map(f64::to_string)).join(" or "));
        self.add(name, &[(column, "missing", codes.into())], Some(table.missing.view()));
        Ok(())
    }

    /// A record for each output.
    fn add(&mut self, table: &str, entries: &[Entry], values: Option<ArrayView1<f64>>) {
        let outputs = self.model.outputs();
        for (output, output_name) in outputs.iter().enumerate() {
            let mut record = Map::from_iter([("table".to_owned(), table.into())]);
            for axis in 0..self.axes {
                let ending = if axis == 0 { String::new() } else { format!("_{}", axis + 1) };
                let own = entries.get(axis);
                let column = own.map(|own| own.0).filter(|name| !name.is_empty());
                record.insert(format!("column{ending}"), column.into());
                record.insert(format!("rule{ending}"), own.map(|own| own.1).into());
                record.insert(format!("value{ending}"), own.map(|own| own.2.clone()).into());
            }
            if outputs.len() > 1 {
                record.insert("output".to_owned(), json!(output_name));
            }
            let effect = values.map(|values| values[output]);
            record.insert("effect".to_owned(), effect.into());
            if let Some(ratio) = words::ratio_name(self.model) {
                record.insert(ratio.replace(' ', "_"), effect.map(f64::exp).into());
            }
            if let Some(points) = self.points {
                let start = if entries[0].1 == "base" {
                    points.score + points.of(points.odds.ln())
                } else {
                    0.0
                };
                record.insert(
                    "points".to_owned(),
                    effect.map(|effect| start + points.of(effect)).into(),
                );
            }
            self.records.push(record.into());
        }
    }
}

/// One for each cell of the `scale` of `column`.
fn entries_of<'m>(column: &'m LearntColumn, scale: &Scale) -> Result<Vec<Entry<'m>>, ExportError> {
    let number = |number: f64| match column.clock() {
        Some(clock) => json!(clock.moment_at(number).to_string()),
        None if number.fract() == 0.0 && number.abs() < 1e15 => json!(number as i64),
        None => json!(number),
    };
    let (rule, mut values): (_, Vec<Value>) = match scale {
        Scale::Levels(levels) => {
            ("level", levels.iter().map(|&level| json!(column.levels()[level].name)).collect())
        }
        Scale::Bands(starts) => ("from", starts.iter().copied().map(number).collect()),
        Scale::Lines { points, runs_on } => {
            (if *runs_on { "line" } else { "point" }, points.iter().copied().map(number).collect())
        }
        Scale::Year(days) => ("day of year", days.iter().map(|day| json!(day)).collect()),
        Scale::Parabolas { .. } => return Err(ExportError::Spline(column.name().to_owned())),
    };
    if let Scale::Bands(_) = scale {
        values[0] = Value::Null;
    }
    Ok(values.into_iter().map(|value| (column.name(), rule, value)).collect())
}
