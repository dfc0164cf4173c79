//! eˣ with no call and no branch, so that a loop over it vectorises.

/// Adding this rounds to a whole number, and leaves that number in the low bits.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;

/// ln 2 in two parts. The first has 32 bits, so that its whole multiples are exact.
const LN_2_HIGH: f64 = 2_977_044_471.0 / (1_u64 << 32) as f64;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// 1/n!. For |r| ≤ ln(2)/2 the first term left out is below 5e-18.
const SERIES: [f64; 14] = {
    let (mut series, mut n) = ([1.0; 14], 1);
    while n < series.len() {
        series[n] = series[n - 1] / n as f64;
        n += 1;
    }
    series
};

/// eˣ for x ≤ 0, as 2ᵏ·eʳ with r = x − k·ln 2. Results below 1e-307 are zero.
#[inline(always)]
pub(super) fn exp_of_negative(x: f64) -> f64 {
    let rounded = x * std::f64::consts::LOG2_E + ROUNDER;
    let k = rounded - ROUNDER;
    let r = (x - k * LN_2_HIGH) - k * LN_2_LOW;
    let mut series = 0.0;
    for coefficient in SERIES.into_iter().rev() {
        series = series * r + coefficient;
    }
    let power = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    if x < -707.0 { 0.0 } else { series * power }
}

#[test]
fn it_agrees_with_the_standard_library() {
    for x in (0..700_000).map(|step| -1.0099e-3 * f64::from(step)) {
        assert!((exp_of_negative(x) / x.exp() - 1.0).abs() <= 2.0 * f64::EPSILON, "{x}");
    }
    assert_eq!([0.0, -800.0, f64::NEG_INFINITY].map(exp_of_negative), [1.0, 0.0, 0.0]);
    assert!(exp_of_negative(f64::NAN).is_nan());
}
