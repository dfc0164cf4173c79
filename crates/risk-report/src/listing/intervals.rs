//! The intervals of a listing's rows.

use risk_fit::{Model, WeightRow};

use super::{Column, ratios};
use crate::numbers::{Style, significant};
use crate::words;

/// Smaller p-values are only said to be below this.
const LEAST_P_VALUE: f64 = 1e-4;

/// For a model of one output that has intervals: those of `rows`, as ratios if it has those, and any p-values.
pub fn columns(model: &Model, rows: &[&WeightRow]) -> Vec<Column> {
    let Some(uncertainty) =
        model.uncertainty().filter(|own| own.obstacle().is_none() && model.outputs().len() == 1)
    else {
        return Vec::new();
    };
    let first = |row: &WeightRow| ratios::interval(model, row);
    let cell = |row: &&WeightRow| match first(row) {
        None => String::new(),
        Some(Err(why)) => words::no_interval(why).1.to_owned(),
        Some(Ok(interval)) => {
            let Some(ends) = ratios::ends(model, row, [interval.low, interval.high]) else {
                return String::new();
            };
            // Enough digits to tell the two apart.
            let size = ends[0].abs().max(ends[1].abs());
            let digits = ((size / (ends[1] - ends[0])).log10().ceil() + 2.0).clamp(3.0, 8.0);
            let style = Style::of([size], digits as usize);
            format!("{} to {}", style.write(ends[0]), style.write(ends[1]))
        }
    };
    let p_value = |row: &&WeightRow| match first(row)?.ok()?.p_value? {
        tiny if tiny < LEAST_P_VALUE => Some(format!("<{LEAST_P_VALUE}")),
        own => Some(significant(own, 2)),
    };
    let mut columns = vec![(
        format!("{} interval", words::level(uncertainty.settings.level)),
        rows.iter().map(cell).collect(),
    )];
    if rows.iter().any(|row| p_value(row).is_some()) {
        columns.push((
            "p".to_owned(),
            rows.iter().map(|row| p_value(row).unwrap_or_default()).collect(),
        ));
    }
    columns
}
