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
pub(crate) fn short(value: f64) -> String {
    significant(value, 4)
}

/// Seven significant digits, for limits and rates.
pub fn precise(value: f64) -> String {
    significant(value, 7)
}

/// An upper bound, rounded up to two digits so that it still is one.
pub(crate) fn bound(value: f64) -> String {
    significant(value * 1.05, 2)
}

/// One way of writing numbers that stand together: all with the same decimals, but for any that is so much
/// larger or smaller than the rest that it needs an exponent.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Style {
    decimals: usize,
    digits: usize,
    /// The powers of ten of the least and the greatest number with no exponent, if any need one.
    plain: Option<[i32; 2]>,
}

fn power_of(value: f64) -> i32 {
    value.abs().log10().floor() as i32
}

impl Style {
    /// The most decimals, and the most digits in all, of a number with no exponent.
    const MOST_DECIMALS: i32 = 7;
    const MOST_DIGITS: i32 = 12;

    const WHOLE: Self = Self { decimals: 0, digits: 1, plain: None };

    /// The style that shows `digits` of the largest of `values`, and at least two of the smallest.
    pub fn of(values: impl IntoIterator<Item = f64>, digits: usize) -> Self {
        let mut powers: Vec<i32> =
            values.into_iter().filter(|value| value.is_normal()).map(power_of).collect();
        powers.sort_unstable();
        let mut plain = &powers[..];
        while let (Some(&least), Some(&greatest)) = (plain.first(), plain.last()) {
            let decimals = (digits as i32 - 1 - greatest).max(1 - least).max(0);
            if decimals <= Self::MOST_DECIMALS && decimals + greatest < Self::MOST_DIGITS {
                let limits = (plain.len() < powers.len()).then_some([least, greatest]);
                return Self { decimals: decimals as usize, digits, plain: limits };
            }
            // The end that is further from the usual size goes first.
            let middle = plain[plain.len() / 2].clamp(-2, 4);
            plain = if greatest - middle > middle - least {
                &plain[..plain.len() - 1]
            } else {
                &plain[1..]
            };
        }
        Self { decimals: digits - 1, digits, plain: (!powers.is_empty()).then_some([0, 0]) }
    }

    /// The style for `estimates` and their standard errors.
    pub fn of_estimates(estimates: impl IntoIterator<Item = Estimate>) -> Self {
        let sizes = |Estimate { value, standard_error }| {
            [value, standard_error.map_or(value, |error| error.max(1e-5 * value))]
        };
        Self::of(estimates.into_iter().flat_map(sizes), 4)
    }

    /// The style for counts, which may be weighted.
    pub fn of_counts(counts: impl IntoIterator<Item = f64> + Clone) -> Self {
        if counts.clone().into_iter().all(|count| count.fract() == 0.0 && count < 1e15) {
            Self::WHOLE
        } else {
            Self::of(counts, 3)
        }
    }

    pub fn write(self, value: f64) -> String {
        if value == 0.0 {
            return "0".to_owned();
        }
        if value.is_infinite() {
            return if value > 0.0 { "∞" } else { "-∞" }.to_owned();
        }
        if self
            .plain
            .is_some_and(|[least, greatest]| !(least..=greatest).contains(&power_of(value)))
        {
            return format!("{:.*e}", self.digits.min(4) - 1, value);
        }
        let plain = format!("{:.*}", self.decimals, value.abs());
        let (whole, fraction) = plain.split_at(plain.find('.').unwrap_or(plain.len()));
        let whole = whole.parse().map_or(whole.to_owned(), grouped);
        format!("{}{whole}{fraction}", if value < 0.0 { "-" } else { "" })
    }

    pub fn with_error(self, estimate: Estimate) -> String {
        let error = estimate.standard_error.map(|error| format!(" ± {}", self.write(error)));
        self.write(estimate.value) + &error.unwrap_or_default()
    }
}

/// A quantity on its own, to at least `digits` significant digits and with its thousands marked.
pub(crate) fn amount(value: f64, digits: usize) -> String {
    Style::of([value], digits).write(value)
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// A whole number with its thousands marked.
pub fn grouped(number: usize) -> String {
    let mut digits = number.to_string();
    for position in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(position, ',');
    }
    digits
}

/// "1 row" or "2 rows".
pub fn counted(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') || noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(number))
}

#[test]
fn numbers_that_stand_together_share_a_style() {
    let written = |values: &[f64]| {
        values.iter().map(|&value| Style::of(values.to_vec(), 4).write(value)).collect::<Vec<_>>()
    };
    assert_eq!(written(&[1.029e9, 3.1e8]), ["1,029,000,000", "310,000,000"]);
    assert_eq!(written(&[-1234.5, 0.0646, 0.0]), ["-1,234.500", "0.065", "0"]);
    assert_eq!(written(&[1e-12, 2.0]), ["1.000e-12", "2.000"]);
    assert_eq!(written(&[3e-9, 2.5, -0.75, 4e13]), ["3.000e-9", "2.500", "-0.750", "4.000e13"]);
    assert_eq!(written(&[1e-12, 3e-15]), ["1.000e-12", "3.000e-15"]);
}
