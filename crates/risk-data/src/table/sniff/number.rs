//! Numbers as people write them.

use crate::Decimal;

impl Decimal {
    pub(crate) fn mark(self) -> u8 {
        match self {
            Self::Point => b'.',
            Self::Comma => b',',
        }
    }
}

/// The finite number that all of `text` spells with this `decimal` mark.
///
/// Thousands may be grouped by the other mark, a space or an apostrophe, in threes or in the Indian way.
pub(crate) fn parse_number(text: &str, decimal: Decimal) -> Option<f64> {
    let finite =
        |text: &str| fast_float2::parse::<f64, _>(text).ok().filter(|number| number.is_finite());
    if decimal == Decimal::Point
        && let Some(number) = finite(text)
    {
        return Some(number);
    }
    let unsigned = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
    if !unsigned
        .starts_with(|first: char| first.is_ascii_digit() || first == char::from(decimal.mark()))
    {
        return None;
    }
    let (whole, fraction) =
        unsigned.split_once(char::from(decimal.mark())).unwrap_or((unsigned, ""));
    let is_separator = |character: char| ".,'’ \u{a0}\u{202f}".contains(character);
    let digits = match whole.chars().find(|&character| is_separator(character)) {
        Some(separator) => ungrouped(whole, separator)?,
        None => whole.to_owned(),
    };
    let sign = if text.starts_with(['-', '−']) { "-" } else { "" };
    finite(&if whole.len() == unsigned.len() {
        format!("{sign}{digits}")
    } else {
        format!("{sign}{digits}.{fraction}")
    })
}

/// The digits of `whole`, if `separator` groups them properly.
fn ungrouped(whole: &str, separator: char) -> Option<String> {
    let groups: Vec<&str> = whole.split(separator).collect();
    let [first, middle @ .., last] = &groups[..] else { return None };
    let all_have =
        |length: usize| first.len() <= length && middle.iter().all(|group| group.len() == length);
    let is_indian = separator == ',' && all_have(2);
    let is_grouped = !first.is_empty()
        && !first.starts_with('0')
        && last.len() == 3
        && (all_have(3) || is_indian);
    Some(groups.concat())
        .filter(|digits| is_grouped && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether `text` is a number under either decimal mark.
pub(crate) fn is_number(text: &str) -> bool {
    !matches!(parse_undecided(text), Undecided::Text)
}

/// What a cell is when the file's decimal mark is not yet known.
pub(crate) enum Undecided {
    /// The same number either way.
    Neutral(f64),
    /// A number under this mark only.
    Shows(Decimal, f64),
    /// A different number under each mark.
    Ambiguous,
    Text,
}

pub(crate) fn parse_undecided(text: &str) -> Undecided {
    match (parse_number(text, Decimal::Point), parse_number(text, Decimal::Comma)) {
        (Some(point), Some(comma)) if point == comma => Undecided::Neutral(point),
        (Some(_), Some(_)) => Undecided::Ambiguous,
        (Some(number), None) => Undecided::Shows(Decimal::Point, number),
        (None, Some(number)) => Undecided::Shows(Decimal::Comma, number),
        (None, None) => Undecided::Text,
    }
}
