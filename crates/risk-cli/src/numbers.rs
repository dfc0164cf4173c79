//! Numbers as people read them.

use risk_fit::Estimate;

/// `value` to `digits` significant digits, with an exponent only if it is very large or small.
pub fn significant(value: f64, digits: usize) -> String {
    let scientific = format!("{:.*e}", digits - 1, value + 0.0);
    let rounded: f64 = scientific.parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e9).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

/// Four significant digits, for results.
pub fn short(value: f64) -> String {
    significant(value, 4)
}

/// Seven significant digits, for limits and rates.
pub fn precise(value: f64) -> String {
    significant(value, 7)
}

/// An upper bound, rounded up to two digits so that it still is one.
pub fn bound(value: f64) -> String {
    significant(value * 1.05, 2)
}

pub fn with_error(estimate: Estimate) -> String {
    let error = estimate.standard_error.map(|error| format!(" ± {}", significant(error, 2)));
    short(estimate.value) + &error.unwrap_or_default()
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// A whole number with its thousands marked.
pub fn grouped(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}

/// "1 row" or "2 rows".
pub fn counted(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(number))
}
