//! The values that flags take.

use risk_data::Time;
use risk_fit::{Bounds, Threshold};

/// Column names from one flag.
pub type Names = Vec<String>;

fn number(text: &str, is_valid: fn(f64) -> bool, expected: &str) -> Result<f64, String> {
    let number =
        text.trim().parse().ok().filter(|&number: &f64| number.is_finite() && is_valid(number));
    number.ok_or_else(|| format!("it must be {expected}"))
}

pub fn finite(text: &str) -> Result<f64, String> {
    number(text, |_| true, "a number")
}

pub fn non_negative(text: &str) -> Result<f64, String> {
    number(text, |number| number >= 0.0, "a number that is not negative")
}

pub fn positive(text: &str) -> Result<f64, String> {
    number(text, |number| number > 0.0, "a positive number")
}

pub fn fraction(text: &str) -> Result<f64, String> {
    number(text, |number| (0.0..=1.0).contains(&number), "between 0 and 1")
}

pub fn momentum(text: &str) -> Result<f64, String> {
    number(text, |number| (0.0..1.0).contains(&number), "at least 0 and below 1")
}

/// A share, from a percentage. 0.2 is far more likely a slip for 20 than a wish for 0.2%.
pub fn percent(text: &str) -> Result<f64, String> {
    let percent = number(
        text.trim_end_matches('%'),
        |n| (0.0..100.0).contains(&n),
        "a percentage below 100",
    )?;
    if percent > 0.0 && percent < 1.0 && !text.ends_with('%') {
        return Err(format!(
            "it is a percentage: write 20 for a fifth, or {text}% if that is meant"
        ));
    }
    Ok(percent / 100.0)
}

/// The validation and test shares, from percentages such as 60/20/20.
pub fn shares(text: &str) -> Result<(f64, f64), String> {
    match text.split('/').map(non_negative).collect::<Result<Vec<_>, _>>().as_deref() {
        Ok(&[train, validation, test])
            if train > 0.0
                && validation > 0.0
                && (train + validation + test - 100.0).abs() < 1e-9 =>
        {
            Ok((validation / 100.0, test / 100.0))
        }
        _ => {
            Err("it must be three percentages that sum to 100, of which only the last may be 0"
                .into())
        }
    }
}

pub fn size(text: &str) -> Result<usize, String> {
    let bytes = text.parse::<bytesize::ByteSize>().ok().filter(|size| size.0 > 0);
    bytes
        .map(|size| size.0.try_into().unwrap_or(usize::MAX))
        .ok_or("it must be a size such as 256M or 2G".into())
}

/// A list is one CSV row, so a name that holds a comma can be quoted.
pub fn names(text: &str) -> Result<Names, String> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    let row = reader.records().next().and_then(Result::ok).ok_or("it must name a column")?;
    Ok(row.iter().map(|name| name.trim().to_owned()).collect())
}

pub fn tweedie_power(text: &str) -> Result<f64, String> {
    number(
        text,
        |power| 1.0 < power && power < 2.0,
        "above 1 and below 2; 1 is --loss poisson, and 2 is --loss gamma",
    )
}

/// The settings of one flag, each for a name.
pub type Named<T> = Vec<(String, T)>;

/// A list of `NAME=VALUE`. A name may hold `=` itself, as a level's does.
fn named<T>(
    text: &str,
    value: fn(&str) -> Result<T, String>,
    example: &str,
) -> Result<Named<T>, String> {
    let one = |item: &String| {
        let (name, setting) = item
            .rsplit_once('=')
            .filter(|(name, _)| !name.trim().is_empty())
            .ok_or_else(|| format!("it must be a list such as {example}"))?;
        let name = name.trim();
        Ok((name.to_owned(), value(setting).map_err(|fault| format!("for {name}, {fault}"))?))
    };
    names(text)?.iter().map(one).collect()
}

pub fn bases(text: &str) -> Result<Names, String> {
    let settings = names(text)?;
    if settings.iter().all(|setting| setting.contains('=')) {
        Ok(settings)
    } else {
        Err("it must be a list such as area=B,age=40".into())
    }
}

pub fn factors(text: &str) -> Result<Named<f64>, String> {
    named(text, non_negative, "age=0,area=0.5")
}

pub fn bounds(text: &str) -> Result<Named<Bounds>, String> {
    named(text, range, "age=0:,power=-1:1")
}

/// `LOWER:UPPER`, of which either may be left out.
fn range(text: &str) -> Result<Bounds, String> {
    let (lower, upper) =
        text.split_once(':').ok_or("it must be LOWER:UPPER, such as 0: or -1:1")?;
    let end = |text: &str, open: f64| {
        let is_open = text.trim().is_empty() || text.trim().parse() == Ok(open);
        (!is_open).then(|| finite(text)).transpose()
    };
    match (end(lower, f64::NEG_INFINITY)?, end(upper, f64::INFINITY)?) {
        (Some(lower), Some(upper)) if lower > upper => {
            Err(format!("the bounds cross: {lower} is above {upper}"))
        }
        (lower, upper) => Ok(Bounds { lower, upper }),
    }
}

pub fn probability(text: &str) -> Result<f64, String> {
    number(text, |number| 0.0 < number && number < 1.0, "a probability between 0 and 1")
}

pub fn threshold(text: &str) -> Result<Threshold, String> {
    match text.trim().to_lowercase().as_str() {
        "f1" => Ok(Threshold::F1),
        "balanced" => Ok(Threshold::Balanced),
        _ => probability(text).map(Threshold::At).map_err(|fault| fault + ", f1 or balanced"),
    }
}

/// How many folds there are.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Folds {
    Count(usize),
    LeaveOneOut,
}

pub fn folds(text: &str) -> Result<Folds, String> {
    match text.trim().parse() {
        Ok(count @ 2..=risk_data::limits::FOLDS) => Ok(Folds::Count(count)),
        _ if text.trim().eq_ignore_ascii_case("loo") => Ok(Folds::LeaveOneOut),
        _ => Err(format!("it must be from 2 to {}, or loo", risk_data::limits::FOLDS)),
    }
}

pub fn delimiter(text: &str) -> Result<u8, String> {
    match (text.to_lowercase().as_str(), text.as_bytes()) {
        ("tab" | "\\t", _) => Ok(b'\t'),
        ("comma", _) => Ok(b','),
        ("semicolon", _) => Ok(b';'),
        ("space", _) => Ok(b' '),
        (_, &[byte]) => Ok(byte),
        _ => Err("it must be one character, or tab, comma, semicolon or space".into()),
    }
}

/// Which rows a split keeps together.
#[derive(Debug, Clone, PartialEq)]
pub enum Group {
    Column(String),
    /// Not even copies, or those of an ID.
    None,
}

impl Group {
    pub fn column(group: Option<&Self>) -> Option<String> {
        if let Some(Self::Column(name)) = group { Some(name.clone()) } else { None }
    }
}

pub fn group(text: &str) -> Result<Group, std::convert::Infallible> {
    Ok(if text.eq_ignore_ascii_case("none") { Group::None } else { Group::Column(text.to_owned()) })
}

pub fn time(text: &str) -> Result<Time, std::convert::Infallible> {
    Ok(if text.eq_ignore_ascii_case("none") { Time::None } else { Time::Column(text.to_owned()) })
}
