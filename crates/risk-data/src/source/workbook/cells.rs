//! A sheet's cells, as a text file would have them.

use calamine::{DataRef, ExcelDateTime, Style};

use crate::Decimal;
use crate::time::Moment;

/// What a cell's number format says of its value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Shown {
    #[default]
    Plain,
    Percent,
    /// Minutes and seconds with no hours, as a lap time has.
    Minutes,
}

impl Shown {
    pub(super) fn of(style: &Style) -> Self {
        let code = style.number_format.as_ref().map_or("", |format| &format.format_code);
        let (mut symbols, mut characters) = (String::new(), code.chars());
        while let Some(next) = characters.next() {
            // Quoted, bracketed and escaped characters are only shown.
            match next {
                '"' => drop(characters.find(|&end| end == '"')),
                '[' => drop(characters.find(|&end| end == ']')),
                '\\' | '_' | '*' => drop(characters.next()),
                _ => symbols.push(next.to_ascii_lowercase()),
            }
        }
        if symbols.contains('%') {
            Self::Percent
        } else if symbols.contains('s') && !symbols.contains(['h', 'd', 'y']) {
            Self::Minutes
        } else {
            Self::Plain
        }
    }
}

/// The text of a cell, unless it is empty. Its numbers get the `decimal` mark that text cells are to be read with.
pub(super) fn spelt(value: &DataRef, shown: Shown, decimal: Option<Decimal>) -> Option<String> {
    let marked = |number: f64| match decimal {
        Some(Decimal::Comma) => number.to_string().replace('.', ","),
        _ => number.to_string(),
    };
    let number = |number: f64| match shown {
        // Moving the point keeps the digits, where a product would not.
        Shown::Percent => marked(format!("{number}e2").parse().unwrap_or(number)) + "%",
        _ => marked(number),
    };
    Some(match value {
        DataRef::Empty => return None,
        DataRef::Int(whole) if shown == Shown::Plain => whole.to_string(),
        DataRef::Int(whole) => number(*whole as f64),
        DataRef::Float(value) => number(*value),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::SharedString(text) => text.replace(['\n', '\r'], " "),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.replace(['\n', '\r'], " ")
        }
        DataRef::DateTime(time) if time.is_duration() => {
            marked((86_400e6 * time.as_f64()).round() / 1e6) + "s"
        }
        // No time of day is spelt with one digit for its hours and a fraction.
        DataRef::DateTime(time) if shown == Shown::Minutes => {
            let milliseconds = (86_400e3 * time.as_f64()).round() as u64;
            let seconds = milliseconds / 1000;
            format!(
                "{}:{:02}:{:02}.{:03}",
                seconds / 3600,
                seconds / 60 % 60,
                seconds % 60,
                milliseconds % 1000
            )
        }
        DataRef::DateTime(time) => moment(time),
    })
}

fn moment(time: &ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, millisecond) = time.to_ymd_hms_milli();
    let seconds = 3600 * i64::from(hour) + 60 * i64::from(minute) + i64::from(second);
    let fraction = if millisecond > 0 { format!(".{millisecond:03}") } else { String::new() };
    match jiff::civil::Date::new(year as i16, month as i8, day as i8) {
        _ if time.as_f64() < 1.0 => format!("{hour:02}:{minute:02}:{second:02}{fraction}"),
        Ok(date) => Moment::on(date, seconds, None).spelt_with(1_000_000 * i32::from(millisecond)),
        Err(_) => time.as_f64().to_string(),
    }
}
