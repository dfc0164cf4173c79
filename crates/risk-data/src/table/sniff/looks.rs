//! What text looks like to a person: a number in disguise, a range, a code or a total.

use super::number::is_number;

const TOTAL_WORDS: [&str; 13] = [
    "total",
    "totals",
    "sum",
    "average",
    "mean",
    "summe",
    "gesamt",
    "totale",
    "totaal",
    "összesen",
    "итого",
    "合計",
    "合计",
];
const SYMBOLS: &str = "$€£¥₹₩₽%‰<>≤≥~≈()' \u{a0}\u{202f}";

/// Whether `text` is a number under either decimal mark, or an infinity, perhaps with a currency
/// or percent sign around it.
pub(crate) fn is_number_like(text: &str) -> bool {
    let bare = text
        .trim_start_matches(['-', '+', '−'])
        .trim_matches(|character| SYMBOLS.contains(character));
    is_number(bare) || bare == "∞" || bare.parse::<f64>().is_ok()
}

/// The unit in text such as "12.5 kg" or "$3".
pub(crate) fn unit_of(text: &str) -> Option<&str> {
    let (number, unit) = super::units::split_unit(text)?;
    is_number(&number).then_some(unit)
}

/// Whether `text` is a range of numbers, such as <25, 25-29, 65+ or (0, 10].
pub(crate) fn is_band(text: &str) -> bool {
    let has_digit = |text: &str| text.contains(|next: char| next.is_ascii_digit());
    let is_range = |mark: &str| {
        text.rsplit_once(mark).is_some_and(|(low, high)| {
            has_digit(low) && has_digit(high) && !low.ends_with(['e', 'E'])
        })
    };
    let is_interval = text.starts_with(['(', '[']) && text.ends_with([')', ']']) && is_range(",");
    let is_open = text.starts_with(['<', '>', '≤', '≥'])
        || text.trim_end_matches(|last: char| last.is_alphabetic() || last == ' ').ends_with('+')
        || [" or ", " and ", "under ", "over ", "less than", "more than"]
            .iter()
            .any(|words| text.to_lowercase().contains(words));
    text.len() <= 40
        && has_digit(text)
        && (is_open || is_interval || ["-", "–", " to "].into_iter().any(is_range))
}

/// Whether `text` is letters and digits that name something, as A/5 21171 and 85123A do.
pub(crate) fn is_code(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let is_lettered =
        text.starts_with(|first: char| first.is_ascii_alphabetic()) && unit_of(text).is_none();
    let ends_in_capital = digits >= 4
        && text.ends_with(|last: char| last.is_ascii_uppercase())
        && !text.contains([' ', '.', ',']);
    digits > 0 && (is_lettered || ends_in_capital)
}

/// Whether `line` opens or closes a block of code in Markdown.
pub(crate) fn is_fence(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    (line.starts_with(b"```") || line.starts_with(b"~~~"))
        && line[3..].iter().all(|byte| byte.is_ascii_alphanumeric() || b"`~".contains(byte))
}

/// Whether `text` is a word such as "Total", or ends in that one, as "Grand total" does.
pub(crate) fn is_total_label(text: &str) -> bool {
    text.len() < 32 && {
        let label = text.trim_end_matches([':', ' ']).to_lowercase();
        TOTAL_WORDS.contains(&label.as_str()) || label.ends_with(" total")
    }
}

/// Unlike "Total", this is never the name of anything, wherever it stands.
pub(crate) fn is_subtotal_label(text: &str) -> bool {
    ["subtotal", "sub-total", "sub total"].iter().any(|label| label.eq_ignore_ascii_case(text))
}

/// Whether `text` is a whole number, such as 17, 017 or 17.0.
pub(crate) fn is_whole_number(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once(['.', ',']).unwrap_or((unsigned, ""));
    !whole.is_empty()
        && whole.bytes().all(|byte| byte.is_ascii_digit())
        && fraction.bytes().all(|byte| byte == b'0')
}

/// Whether `text` is digits that start with a zero, as 007 does.
pub(crate) fn has_leading_zeros(text: &str) -> bool {
    text.len() > 1 && text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `text` is a code of two capital letters, as those of countries and states are.
pub(crate) fn is_two_capitals(text: &str) -> bool {
    text.len() == 2 && text.bytes().all(|byte| byte.is_ascii_uppercase())
}
