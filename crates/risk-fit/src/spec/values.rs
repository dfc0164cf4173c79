//! The values that settings take. Each may be given as it is typed in a terminal, or as JSON has it.

use risk_data::Bounds;
use serde_json::Value;

use super::error::Fault;

/// The finite numbers that a setting takes, and the same in words.
#[derive(Clone, Copy)]
pub(super) struct Range(pub(super) fn(f64) -> bool, pub(super) &'static str);

pub(super) const NOT_NEGATIVE: Range =
    Range(|number| number >= 0.0, "a number that is not negative");
pub(super) const POSITIVE: Range = Range(|number| number > 0.0, "a positive number");
pub(super) const FRACTION: Range = Range(|number| (0.0..=1.0).contains(&number), "between 0 and 1");
pub(super) const BELOW_ONE: Range =
    Range(|number| (0.0..1.0).contains(&number), "at least 0 and below 1");

pub(super) fn invalid(expected: &str, found: &Value) -> Fault {
    fault(expected, found, false)
}

pub(super) fn wrong_type(expected: &str, found: &Value) -> Fault {
    fault(expected, found, true)
}

fn fault(expected: &str, found: &Value, is_wrong_type: bool) -> Fault {
    let found = match found {
        Value::String(text) if text.parse::<f64>().is_ok() => text.clone(),
        other => other.to_string(),
    };
    Fault::Invalid { expected: expected.to_owned(), found, is_wrong_type }
}

/// A name or a word, which may be a number.
pub(super) fn text(value: &Value) -> Result<String, Fault> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(wrong_type("a name", value)),
    }
}

pub(super) fn is_word(value: &Value, word: &str) -> bool {
    value.as_str().is_some_and(|text| text.trim().eq_ignore_ascii_case(word))
}

pub(super) fn number(value: &Value, Range(is_valid, expected): Range) -> Result<f64, Fault> {
    let typed = || value.as_str()?.trim().parse().ok();
    match value.as_f64().or_else(typed) {
        Some(number) if number.is_finite() && is_valid(number) => Ok(number),
        Some(_) => Err(invalid(expected, value)),
        None => Err(wrong_type(expected, value)),
    }
}

pub(super) fn count(value: &Value, least: u64) -> Result<u64, Fault> {
    let expected = format!("a whole number, {least} or more");
    let typed = || value.as_str()?.trim().parse().ok();
    match value.as_u64().or_else(typed) {
        Some(count) if count >= least => Ok(count),
        None if !value.is_i64() => Err(wrong_type(&expected, value)),
        _ => Err(invalid(&expected, value)),
    }
}

/// The items of a list. Text is one CSV row, so an item that holds a comma can be quoted.
pub(super) fn items(value: &Value) -> Result<Vec<Value>, Fault> {
    match value {
        Value::Array(items) => Ok(items.clone()),
        Value::String(text) => {
            let mut reader =
                csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
            let Some(Ok(row)) = reader.records().next() else {
                return Err(invalid("a list of one or more", value));
            };
            Ok(row.iter().map(|item| item.trim().into()).collect())
        }
        single => Ok(vec![single.clone()]),
    }
}

/// A map, or a list of `NAME=VALUE` as in the `example`. A name may hold `=` itself, as a level's does.
pub(super) fn entries(value: &Value, example: &str) -> Result<Vec<(String, Value)>, Fault> {
    if let Value::Object(map) = value {
        return Ok(map.clone().into_iter().collect());
    }
    let mut entries: Vec<(String, Value)> = Vec::new();
    for item in items(value)? {
        let halves = item.as_str().and_then(|item| item.rsplit_once('='));
        let Some((name, setting)) = halves.filter(|(name, _)| !name.trim().is_empty()) else {
            return Err(invalid(&format!("a list such as {example}"), &item));
        };
        if entries.iter().any(|(known, _)| known == name.trim()) {
            return Err(Fault::Conflict("names a column twice".to_owned()));
        }
        entries.push((name.trim().to_owned(), setting.into()));
    }
    Ok(entries)
}

/// A pair, or `LOWER:UPPER`. Either end may be left out.
pub(super) fn bounds(value: &Value) -> Result<Bounds, Fault> {
    const EXPECTED: &str = "a lower and an upper limit for each column";
    let ends: Vec<Value> = match value {
        Value::String(text) => text.split(':').map(str::trim).map(Value::from).collect(),
        other => items(other)?,
    };
    let [lower, upper] = &ends[..] else { return Err(invalid(EXPECTED, value)) };
    let limit = |end: &Value, infinity: f64| {
        let is_open = |text: &str| text.is_empty() || text.parse() == Ok(infinity);
        if end.is_null() || end.as_str().is_some_and(is_open) {
            return Ok(None);
        }
        number(end, Range(|_| true, EXPECTED)).map(Some)
    };
    let bounds =
        Bounds { lower: limit(lower, f64::NEG_INFINITY)?, upper: limit(upper, f64::INFINITY)? };
    match bounds {
        Bounds { lower: Some(lower), upper: Some(upper) } if lower > upper => {
            Err(Fault::Conflict(format!("has limits that cross: {lower} is above {upper}")))
        }
        _ => Ok(bounds),
    }
}

/// A share, from a percentage. 0.2 is far more likely a slip for 20 than a wish for 0.2%.
pub(super) fn percentage(value: &Value) -> Result<f64, Fault> {
    let range = Range(|percent| (0.0..100.0).contains(&percent), "a percentage below 100");
    if let Some(digits) = value.as_str().and_then(|text| text.strip_suffix('%')) {
        return Ok(number(&digits.into(), range)? / 100.0);
    }
    let percent = number(value, range)?;
    if percent > 0.0 && percent < 1.0 {
        let reason =
            format!("is a percentage: write 20 for a fifth, or {percent}% if that is meant");
        return Err(Fault::Conflict(reason));
    }
    Ok(percent / 100.0)
}

/// The validation and test shares, from percentages such as 60/20/20.
pub(super) fn shares(value: &Value) -> Result<[f64; 2], Fault> {
    let parts = match value {
        Value::String(text) => text.split('/').map(Value::from).collect(),
        other => items(other)?,
    };
    let percents: Result<Vec<f64>, _> =
        parts.iter().map(|part| number(part, NOT_NEGATIVE)).collect();
    if let Ok(&[train, validation, test]) = percents.as_deref()
        && train > 0.0
        && validation > 0.0
        && (train + validation + test - 100.0).abs() < 1e-9
    {
        return Ok([validation / 100.0, test / 100.0]);
    }
    Err(invalid("three percentages that sum to 100, of which only the last may be 0", value))
}

pub(super) fn bytes(value: &Value) -> Result<usize, Fault> {
    match text(value)?.parse::<bytesize::ByteSize>() {
        Ok(size) if size.0 > 0 => Ok(size.0.try_into().unwrap_or(usize::MAX)),
        _ => Err(invalid("a size such as 256M or 2G", value)),
    }
}
