//! The values that flags take.

use risk_data::Time;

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

pub fn time(text: &str) -> Result<Time, std::convert::Infallible> {
    Ok(if text.eq_ignore_ascii_case("none") { Time::None } else { Time::Column(text.to_owned()) })
}
