//! Numbers as people write them.

use super::Decimal;

const POWERS_OF_TEN: [f64; 9] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8];
const WHOLE_POWERS_OF_TEN: [u64; 9] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

impl Decimal {
    pub(super) fn mark(self) -> u8 {
        match self {
            Self::Point => b'.',
            Self::Comma => b',',
        }
    }
}

/// The plain number that `text` starts with, and its length. Without a `decimal`, only a whole one.
///
/// Up to 15 digits are exact in an `f64`, as is their power of ten, so one division rounds correctly.
/// `usual_decimals` is the count of decimals in the last number, and only a matter of speed.
#[inline(always)]
pub(super) fn plain_prefix(
    text: &[u8],
    decimal: Option<Decimal>,
    usual_decimals: &mut usize,
) -> Option<(f64, usize)> {
    // A start from "00" to "09" may make the column one of codes.
    if text.first_chunk().is_some_and(|&pair| u16::from_be_bytes(pair).wrapping_sub(0x3030) < 10) {
        return None;
    }
    if let Some(window) = text.first_chunk::<40>() {
        let sign = usize::from(window[0] == b'-');
        let (mut digits, mut end) = (0_u64, sign);
        while end < 9 && window[end].is_ascii_digit() {
            digits = 10 * digits + u64::from(window[end] - b'0');
            end += 1;
        }
        let (whole_digits, mut decimals) = (end - sign, 0);
        if Some(window[end]) == decimal.map(Decimal::mark) {
            let (fraction, count) = leading_digits(window[end + 1..].first_chunk()?);
            digits = digits * WHOLE_POWERS_OF_TEN[count] + fraction;
            // A branch, kept from being folded away, lets the processor guess where the next cell
            // starts without waiting for this count.
            if count != *usual_decimals {
                if count == 8
                    && whole_digits > 0
                    && let Some((magnitude, more)) =
                        long_number(digits, window[end + 9..].first_chunk()?)
                {
                    return Some((
                        f64::from_bits(magnitude.to_bits() | (sign as u64) << 63),
                        end + 9 + more,
                    ));
                }
                *usual_decimals = std::hint::black_box(count);
            }
            (decimals, end) = (count, end + 1 + (*usual_decimals).min(8));
        }
        if ends_number(window[end]) && whole_digits > 0 && whole_digits + decimals <= 15 {
            let magnitude = digits as i64 as f64 / POWERS_OF_TEN[decimals];
            return Some((f64::from_bits(magnitude.to_bits() | (sign as u64) << 63), end));
        }
    }
    fast_float2::parse_partial::<f64, _>(text).ok().filter(|&(number, length)| {
        number.is_finite() && (decimal == Some(Decimal::Point) || !text[..length].contains(&b'.'))
    })
}

/// Every byte that could go on with a number is at or above '0', bar a decimal mark.
#[inline(always)]
fn ends_number(byte: u8) -> bool {
    byte < b'0' || byte == b';' || byte == b'|'
}

/// For each count of decimals k, ⌊2⁶³⁺ᵇ/5ᵏ⌋ for the b that gives it 64 bits, and b + k.
const RECIPROCALS: [(u64, u32); 25] = {
    let mut table = [(0, 0); 25];
    let mut decimals = 0;
    while decimals < 25 {
        let power = 5_u128.pow(decimals);
        let bits = power.next_power_of_two().ilog2();
        table[decimals as usize] = (((1 << (63 + bits)) / power) as u64, bits + decimals);
        decimals += 1;
    }
    table
};

/// The number whose `digits` so far have eight decimals and go on in `rest`, and how many more it has.
/// `None` if they pass 64 bits, or the product with a reciprocal leaves the rounding in doubt.
#[inline(always)]
fn long_number(digits: u64, rest: &[u8; 17]) -> Option<(f64, usize)> {
    let (second, second_count) = leading_digits(rest.first_chunk()?);
    let (third, third_count) = leading_digits(rest[8..].first_chunk()?);
    let (third, third_count) =
        std::hint::select_unpredictable(second_count == 8, (third, third_count), (0, 0));
    let more = second_count + third_count;
    let digits = digits.checked_mul(WHOLE_POWERS_OF_TEN[second_count])?.checked_add(second)?;
    let digits = digits.checked_mul(WHOLE_POWERS_OF_TEN[third_count])?.checked_add(third)?;
    let (reciprocal, shift) = RECIPROCALS[8 + more];
    let zeros = std::num::NonZeroU64::new(digits)?.leading_zeros();
    // The true quotient, in these units, is less than 1.5 above this.
    let quotient = ((u128::from(digits << zeros) * u128::from(reciprocal)) >> 65) as i64;
    let rounded = (quotient - 1) as f64;
    let unit = f64::from_bits(u64::from(1023 + 2 - shift - zeros) << 52);
    (rounded == quotient.saturating_add(2) as f64 && ends_number(rest[more]))
        .then_some((rounded * unit, more))
}

/// The value and count of the digits that `bytes` starts with, all eight bytes at once.
#[inline(always)]
fn leading_digits(bytes: &[u8; 8]) -> (u64, usize) {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let values = u64::from_le_bytes(*bytes) ^ (0x30 * ONES);
    let count = ((values.wrapping_add(0x76 * ONES) | values) & (0x80 * ONES)).trailing_zeros() / 8;
    // Shift the digits to the far end, then join neighbours: into pairs, fours, and the whole.
    let ones = values.checked_shl(64 - 8 * count).unwrap_or(0);
    let pairs = (ones.wrapping_mul(10) + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    ((fours.wrapping_mul(10_000) + (fours >> 32)) & 0xffff_ffff, count as usize)
}

/// The finite number that all of `text` spells with this `decimal` mark.
///
/// Thousands may be grouped by the other mark, a space or an apostrophe, in threes or in the Indian way.
pub(super) fn parse_number(text: &str, decimal: Decimal) -> Option<f64> {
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

/// What a cell is when the file's decimal mark is not yet known.
pub(super) enum Undecided {
    /// The same number either way.
    Neutral(f64),
    /// A number under this mark only.
    Shows(Decimal, f64),
    /// A different number under each mark.
    Ambiguous,
    Text,
}

pub(super) fn parse_undecided(text: &str) -> Undecided {
    match (parse_number(text, Decimal::Point), parse_number(text, Decimal::Comma)) {
        (Some(point), Some(comma)) if point == comma => Undecided::Neutral(point),
        (Some(_), Some(_)) => Undecided::Ambiguous,
        (Some(number), None) => Undecided::Shows(Decimal::Point, number),
        (None, Some(number)) => Undecided::Shows(Decimal::Comma, number),
        (None, None) => Undecided::Text,
    }
}
