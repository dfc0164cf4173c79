//! Numbers with a unit, a currency or a percent sign.

const CURRENCIES: &str = "$€£¥₹₩₽₺₪฿₫₱₦¢";
const CURRENCY_NAMES: [&str; 22] = [
    "US$", "R$", "A$", "C$", "NZ$", "HK$", "S$", "USD", "EUR", "GBP", "CHF", "JPY", "CAD", "AUD",
    "INR", "CNY", "SEK", "NOK", "DKK", "PLN", "Rs.", "Rs",
];

/// The most characters in a unit.
const UNIT_LENGTH: usize = 16;

/// The number in text such as `-$1,200.00`, `($5)`, `8.9%` or `1.37kg`, still as text, and its unit.
pub(crate) fn split_unit(text: &str) -> Option<(String, &str)> {
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let text = bracketed.unwrap_or(text);
    let unsigned = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
    let sign = &text[..text.len() - unsigned.len()];
    let named = CURRENCY_NAMES.iter().find_map(|name| unsigned.strip_prefix(name));
    let (number, unit) = match named.or_else(|| unsigned.strip_prefix(is_currency)) {
        Some(number) => (number, &unsigned[..unsigned.len() - number.len()]),
        None => unsigned.split_at(suffix_start(unsigned)?),
    };
    // Brackets are a minus sign only in accounts.
    let sign = match bracketed {
        Some(_) if !sign.is_empty() || !unit.contains(is_currency) => return None,
        Some(_) => "-",
        None => sign,
    };
    number
        .contains(|next: char| next.is_ascii_digit())
        .then(|| (format!("{sign}{}", number.trim()), unit))
}

pub(crate) fn is_currency(character: char) -> bool {
    CURRENCIES.contains(character)
}

/// Where the unit after a number starts. Its only digit may be a last one, as in m2.
fn suffix_start(text: &str) -> Option<usize> {
    let is_exponent = |at: usize| {
        text[at..].strip_prefix(['e', 'E']).is_some_and(|rest| {
            rest.trim_start_matches(['-', '+']).starts_with(|next: char| next.is_ascii_digit())
        })
    };
    let starts_unit = |&(at, next): &(usize, char)| {
        (next.is_alphabetic() || is_currency(next) || "%‰°℃℉".contains(next)) && !is_exponent(at)
    };
    let (start, _) = text.char_indices().find(starts_unit)?;
    let stem = text[start..]
        .strip_suffix(['2', '3'])
        .filter(|stem| stem.ends_with(['m', 't', 'n', 's']))
        .unwrap_or(&text[start..]);
    (stem.chars().count() <= UNIT_LENGTH && !stem.contains(|next: char| next.is_ascii_digit()))
        .then_some(start)
}
