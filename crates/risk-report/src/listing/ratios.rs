//! Relativities and odds ratios, as people read them.

use risk_fit::{Entry, Interval, Model, NoInterval, Subject, WeightRow};

use crate::numbers::{Style, amount, significant};

/// One unit suits a number whose standard deviation is in this range.
const PLAIN_SPREADS: std::ops::Range<f64> = 0.3..30.0;

/// e to the power of each row's change.
pub fn cells(model: &Model, rows: &[&WeightRow]) -> Vec<String> {
    let ratios = rows.iter().map(|row| (change(model, row) * step(model, row)).exp());
    let style = Style::of(ratios.clone(), 4);
    let cell = |(row, ratio): (&&WeightRow, f64)| match step(model, row) {
        _ if row.is_base => "base".to_owned(),
        step if step == 1.0 || ratio == 1.0 => style.write(ratio),
        step => {
            let size = if step < 1.0 { significant(step, 1) } else { amount(step, 1) };
            let stepped = format!("{} per {size}", style.write(ratio));
            if step < 1.0 || !is_whole(model, row) {
                return stepped;
            }
            // Enough digits to show what one unit does.
            let digits = (3.0 + step.log10()).min(12.0) as usize;
            let for_one = significant(row.changes[0].exp(), digits);
            if for_one == "1" { stepped } else { format!("{for_one} ({stepped})") }
        }
    };
    rows.iter().zip(ratios).map(cell).collect()
}

/// The `ends` of the interval of `row`, in the form of its own cell, unless that is not shown.
pub fn ends(model: &Model, row: &WeightRow, ends: [f64; 2]) -> Option<[f64; 2]> {
    if !model.has_ratios() {
        return Some(ends);
    }
    let is_shown = row.subject != Subject::Base || of_base(row).is_some();
    is_shown.then(|| ends.map(|end| (end * step(model, row)).exp()))
}

/// The prediction or the odds that the other rows multiply, unless that is too far from 1 to read.
pub fn of_base(row: &WeightRow) -> Option<String> {
    Some(row.changes[0].exp())
        .filter(|ratio| (1e-6..1e9).contains(ratio))
        .map(|ratio| significant(ratio, 4))
}

/// A missing number is set against its column's mean, since zero may be far from any value.
fn change(model: &Model, row: &WeightRow) -> f64 {
    match row.feature {
        Some(flag) if is_missing_line(model, row) => model.weights()[[0, flag]],
        _ => row.changes[0],
    }
}

/// The interval of that change, or why it has none.
pub fn interval(model: &Model, row: &WeightRow) -> Option<Result<Interval, NoInterval>> {
    let intervals = match row.feature {
        Some(flag) if model.has_ratios() && is_missing_line(model, row) => {
            model.feature_intervals(flag, row.rows)
        }
        _ => row.intervals.clone(),
    };
    Some(intervals?.map(|outputs| outputs[0]))
}

/// Whether `row` is for the missing values of a number that has no base.
fn is_missing_line(model: &Model, row: &WeightRow) -> bool {
    matches!(row.subject, Subject::Column(column, Entry::Missing) if model.is_by_unit(column))
}

fn is_whole(model: &Model, row: &WeightRow) -> bool {
    let range = row.column().and_then(|column| model.encoding().columns[column].range());
    range.is_some_and(|ends| ends.iter().all(|end| end.fract() == 0.0))
}

/// A round step that suits a number's spread. Whole numbers have none below 1.
fn step(model: &Model, row: &WeightRow) -> f64 {
    let (Some(Entry::Unit), Some(feature)) = (row.entry(), row.feature) else { return 1.0 };
    let spread = model.scales()[feature];
    if !spread.is_normal()
        || PLAIN_SPREADS.contains(&spread)
        || (spread < 1.0 && is_whole(model, row))
    {
        return 1.0;
    }
    10_f64.powf(spread.log10().floor())
}

/// What the `ratio` in each of `rows` means.
pub fn remark(model: &Model, ratio: &str, rows: &[&WeightRow]) -> String {
    let what = match model.classes() {
        Some(_) => format!("the odds of {}", model.outputs()[0]),
        None => format!("the {}", crate::words::multiplied(model)),
    };
    let mut remark = format!("Each {ratio} multiplies {what}, for one more unit of a number");
    if rows.iter().any(|row| row.is_base) {
        remark += ", or against its column's base";
    }
    if rows.iter().any(|row| is_missing_line(model, row)) {
        remark += ". That of a missing number is against its column's mean";
    }
    remark + "."
}
