//! Numbers as programs write them, read with no branch that depends on their digits.
//!
//! Each cell's digits are joined into groups of eight. A row's groups then become numbers together,
//! several at a time: two short loops keep a processor busier than one long one.

use std::ops::Range;

use crate::Decimal;

/// The longest cell that is read at once. Its power of ten is exact in an `f64`.
const MOST_BYTES: usize = 23;

/// 10ᵏ at k, and −10ᵏ at 32 + k.
const SIGNED_POWERS: [f64; 64] = {
    let mut powers = [0.0; 64];
    let mut decimals = 0;
    while decimals < MOST_BYTES {
        powers[decimals] = 10_u128.pow(decimals as u32) as f64;
        powers[32 + decimals] = -powers[decimals];
        decimals += 1;
    }
    powers
};

/// Digits in groups of eight, of which the first is zero. If it is not, the slot holds its value.
pub(super) type Groups = [i32; 4];

pub(super) const NO_DIGITS: Groups = [1; 4];

/// The bytes around a cell, which starts at [`BEFORE`].
pub(super) type Window = [u8; 64];

pub(super) const BEFORE: usize = 33;

#[inline(always)]
pub(super) fn window_at(text: &[u8], start: usize) -> Option<&Window> {
    text.get(start.wrapping_sub(BEFORE)..start + 64 - BEFORE)?.first_chunk()
}

/// Reads numbers that have no grouping and no padding. Without a decimal mark, only whole ones.
#[derive(Debug, Clone, Copy)]
pub(super) struct PlainNumbers {
    /// No UTF-8 holds `0xff`, which stands for none.
    marks: [u8; 32],
    #[cfg(target_arch = "x86_64")]
    simd: Option<pulp::x86::V3>,
}

impl PlainNumbers {
    pub(super) fn new(decimal: Option<Decimal>) -> Self {
        Self {
            marks: [decimal.map_or(0xff, Decimal::mark); 32],
            #[cfg(target_arch = "x86_64")]
            simd: pulp::x86::V3::try_new(),
        }
    }

    /// The digits of `cell` of `text` and what they are to be divided by, or else no digits and the number.
    #[inline(always)]
    pub(super) fn read(&self, text: &[u8], cell: Range<usize>) -> Option<(Groups, f64)> {
        if let Some(window) = window_at(text, cell.start)
            && let Some(number) = self.split(window, cell.end - cell.start)
        {
            return Some(number);
        }
        Some((NO_DIGITS, read_any(&text[cell], self.marks[0])?))
    }

    /// The digits of the cell of `length` bytes in `window`, and what they are to be divided by.
    #[inline(always)]
    pub(super) fn split(&self, window: &Window, length: usize) -> Option<(Groups, f64)> {
        let start = [window[BEFORE], window[BEFORE + 1]];
        if length > MOST_BYTES || is_padded(start) {
            return None;
        }
        let sign = usize::from(start[0] == b'-');
        let (groups, decimals) =
            self.digits(window[length..].first_chunk()?, length.checked_sub(sign)?)?;
        Some((groups, SIGNED_POWERS[(32 * sign + decimals) % 64]))
    }

    /// The digits in the last `length` bytes of `window`, and how many stand after the mark.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn digits(&self, window: &[u8; 33], length: usize) -> Option<(Groups, usize)> {
        use std::arch::x86_64::__m256i;

        use bytemuck::cast;

        const TAILS: [[u8; 32]; 2] = [[0; 32], [0xff; 32]];
        let pulp::x86::V3 { avx2, .. } = self.simd?;
        let load = |bytes: &[u8]| bytemuck::pod_read_unaligned::<__m256i>(&bytes[..32]);
        let last_bytes = |count: usize| load(&TAILS.as_flattened()[count..]);

        let bytes = load(&window[1..]);
        let marks = avx2._mm256_cmpeq_epi8(bytes, cast(self.marks));
        let after_mark = avx2._mm256_movemask_epi8(marks).leading_zeros() as usize;
        let has_mark = after_mark < length;
        let count = length - usize::from(has_mark);
        // The digits before the mark move up, into its place.
        let joined = avx2._mm256_blendv_epi8(load(window), bytes, last_bytes(after_mark));
        let ones = avx2._mm256_sub_epi8(joined, cast([b'0'; 32]));
        let ones = avx2._mm256_and_si256(ones, last_bytes(count));
        let past_nine = avx2._mm256_adds_epu8(ones, cast([0x80 - 10_u8; 32]));
        if avx2._mm256_movemask_epi8(past_nine) != 0 || count == 0 {
            return None;
        }
        let twos = avx2._mm256_maddubs_epi16(ones, cast([[10_u8, 1]; 16]));
        let fours = avx2._mm256_madd_epi16(twos, cast([[100_i16, 1]; 8]));
        let fours = avx2._mm256_packus_epi32(fours, fours);
        let eights = avx2._mm256_madd_epi16(fours, cast([[10_000_i16, 1]; 8]));
        let [groups, _]: [Groups; 2] = cast(avx2._mm256_permute4x64_epi64::<0b1000>(eights));
        Some((groups, if has_mark { after_mark } else { 0 }))
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn digits(&self, _: &[u8; 33], _: usize) -> Option<(Groups, usize)> {
        None
    }
}

/// Replaces each divisor in `slots` by its `groups` over it, correctly rounded. Returns false if one
/// is too near a tie to say.
#[inline(always)]
pub(super) fn divide(groups: &[Groups], slots: &mut [f64]) -> bool {
    const DOUBT: f64 = 16.0 * f64::EPSILON;
    let mut is_sure = true;
    for (&[first, high, middle, low], slot) in groups.iter().zip(slots) {
        let (head, low) = (f64::from(high) * 1e8 + f64::from(middle), f64::from(low));
        // The digits are exactly `whole` + `rest`.
        let whole = head.mul_add(1e8, low);
        let rest = head.mul_add(1e8, -whole) + low;
        let quotient = whole / *slot;
        let correction = ((-quotient).mul_add(*slot, whole) + rest) / *slot;
        let above = correction.mul_add(1.0 + DOUBT, quotient);
        is_sure &= (first != 0) | (above == correction.mul_add(1.0 - DOUBT, quotient));
        *slot = if first == 0 { above } else { *slot };
    }
    is_sure
}

/// A start from "00" to "09" may make the column one of codes.
#[inline(always)]
fn is_padded(start: [u8; 2]) -> bool {
    u16::from_be_bytes(start).wrapping_sub(0x3030) < 10
}

#[inline(never)]
fn read_any(cell: &[u8], mark: u8) -> Option<f64> {
    if cell.first_chunk().is_some_and(|&start| is_padded(start)) {
        return None;
    }
    let number = fast_float2::parse::<f64, _>(cell).ok()?;
    (number.is_finite() && (mark == b'.' || !cell.contains(&b'.'))).then_some(number)
}
