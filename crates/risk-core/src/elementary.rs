//! eˣ and ln x with no call and no branch, so that a loop over them vectorises.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// Adding this rounds to a whole number, and leaves that number in the low bits.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;

/// ln 2 in two parts. The first has 32 bits, so that its whole multiples are exact.
const LN_2_HIGH: f64 = 2_977_044_471.0 / (1_u64 << 32) as f64;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// 1/(n + 2)!. For |r| ≤ ln(2)/2 the first term left out is below 5e-18.
const EXP_SERIES: [f64; 12] = {
    let mut series = [0.5; 12];
    let mut n = 1;
    while n < series.len() {
        series[n] = series[n - 1] / (n + 2) as f64;
        n += 1;
    }
    series
};

/// 2/(2n + 3), from ln((1 + s)/(1 − s)) = 2s + 2s³/3 + …. Enough for |s| ≤ 0.172.
const LN_SERIES: [f64; 10] = {
    let mut series = [0.0; 10];
    let mut n = 0;
    while n < series.len() {
        series[n] = 2.0 / (2 * n + 3) as f64;
        n += 1;
    }
    series
};

/// Σ cₙxⁿ for an even number of terms, in pairs to shorten the chain of dependent steps.
#[inline(always)]
fn polynomial<const N: usize>(coefficients: [f64; N], x: f64) -> f64 {
    let square = x * x;
    let mut sum = coefficients[N - 2] + coefficients[N - 1] * x;
    for pair in (0..N / 2 - 1).rev() {
        sum = sum * square + (coefficients[2 * pair] + coefficients[2 * pair + 1] * x);
    }
    sum
}

/// eˣ, as 2ᵏ·eʳ with r = x − k·ln 2. Results below 1e-307 are zero, and above 8e307 infinite.
/// Unlike the standard one, it vectorises.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let rounded = x * LOG2_E + ROUNDER;
    let k = rounded - ROUNDER;
    let r = (x - k * LN_2_HIGH) - k * LN_2_LOW;
    let power = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    let value = (1.0 + (r + r * r * polynomial(EXP_SERIES, r))) * power;
    let value = if x < -707.0 { 0.0 } else { value };
    if x > 709.0 { f64::INFINITY } else { value }
}

/// ln x for a positive, normal x, as k·ln 2 + ln m with m between 1/√2 and √2.
#[inline(always)]
pub(crate) fn ln(x: f64) -> f64 {
    let biased = x.to_bits().wrapping_add(1_f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let k = f64::from_bits(ROUNDER.to_bits() | biased) - (ROUNDER + 1023.0);
    let excess = f64::from_bits(x.to_bits().wrapping_sub(biased.wrapping_sub(1023) << 52)) - 1.0;
    let s = excess / (2.0 + excess);
    let tail = s * (excess - s * s * polynomial(LN_SERIES, s * s));
    k * LN_2_HIGH + (excess - (tail - k * LN_2_LOW))
}

/// p·ln p, extended by 0 at zero and by infinity below it.
#[inline(always)]
pub(crate) fn entropy_term(p: f64) -> f64 {
    let term = p * ln(if p > f64::MIN_POSITIVE { p } else { f64::MIN_POSITIVE });
    if p >= 0.0 { term } else { f64::INFINITY }
}

#[test]
fn they_agree_with_the_standard_library() {
    for x in (-700_000..700_000).map(|step| 1.0099e-3 * f64::from(step)) {
        assert!((exp(x) / x.exp() - 1.0).abs() <= 2.0 * f64::EPSILON, "{x}");
        assert!((ln(x.exp()) - x.exp().ln()).abs() <= 2.0 * f64::EPSILON * x.abs(), "{x}");
    }
    assert_eq!([0.0, -800.0, f64::NEG_INFINITY, 800.0].map(exp), [1.0, 0.0, 0.0, f64::INFINITY]);
    assert!(exp(f64::NAN).is_nan());
}
