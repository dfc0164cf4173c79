//! Register-blocked products of rows with weights, all of one length.
//!
//! The order of each sum does not depend on the blocking, so a model gets the same bits alone as
//! beside others.
//!
//! Everything is inlined into the caller, which `pulp` compiles once for each instruction set.
#![allow(clippy::needless_range_loop, reason = "indices name the registers of a block")]

use std::ops::Range;

use pulp::{Simd, WithSimd};

/// Runs `work` with the widest instruction set that this processor has.
#[inline]
pub(crate) fn dispatch<W: WithSimd>(work: W) -> W::Output {
    pulp::Arch::new().dispatch(work)
}

/// The same for plain loops. Taking them as `FnOnce` is what lets them be inlined.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// Starts loading the cache line at `address`, on processors where that is known to pay.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Each slice as `length` whole vectors.
#[inline(always)]
fn vectors<'a, S: Simd, const N: usize>(
    slices: [&'a [f64]; N],
    length: usize,
) -> [&'a [S::f64s]; N] {
    let mut vectors: [&'a [S::f64s]; N] = [&[]; N];
    for n in 0..N {
        vectors[n] = &S::as_simd_f64s(slices[n]).0[..length];
    }
    vectors
}

/// `result[c][r]` = `weights[c]` · `rows[r]`. It asks memory for what lies `ahead` values past
/// the even rows, and [`add_panel`] for the odd ones, so that memory is kept busy during both.
#[inline(always)]
pub(crate) fn products<S: Simd, const R: usize, const C: usize>(
    simd: S,
    rows: [&[f64]; R],
    weights: [&[f64]; C],
    ahead: usize,
) -> [[f64; R]; C] {
    let length = rows[0].len() / S::F64_LANES;
    let x = vectors::<S, R>(rows, length);
    let w = vectors::<S, C>(weights, length);
    let mut sums = [[simd.splat_f64s(0.0); R]; C];
    for i in 0..length {
        for r in 0..R {
            if ahead > 0 && r % 2 == 0 {
                prefetch(rows[r].as_ptr().wrapping_add(i * S::F64_LANES + ahead));
            }
            for c in 0..C {
                sums[c][r] = simd.mul_add_e_f64s(x[r][i], w[c][i], sums[c][r]);
            }
        }
    }
    let tail = length * S::F64_LANES..rows[0].len();
    if !tail.is_empty() {
        for c in 0..C {
            let rest = simd.partial_load_f64s(&weights[c][tail.clone()]);
            for r in 0..R {
                sums[c][r] = simd.mul_add_e_f64s(
                    simd.partial_load_f64s(&rows[r][tail.clone()]),
                    rest,
                    sums[c][r],
                );
            }
        }
    }
    let mut result = [[0.0; R]; C];
    for c in 0..C {
        for r in 0..R {
            result[c][r] = simd.reduce_sum_f64s(sums[c][r]);
        }
    }
    result
}

/// `result[r]` = `weights` · `rows[r]`.
#[inline(always)]
pub(crate) fn dots<S: Simd, const R: usize>(
    simd: S,
    rows: [&[f64]; R],
    weights: &[f64],
) -> [f64; R] {
    products(simd, rows, [weights], 0)[0]
}

/// a · b, in four sums so that none waits for the one before it.
#[inline(always)]
pub(crate) fn long_dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let fours = a.len() / (4 * S::F64_LANES);
    let [left, right] = vectors::<S, 2>([a, b], 4 * fours);
    let mut sums = [simd.splat_f64s(0.0); 4];
    for (left, right) in left.chunks_exact(4).zip(right.chunks_exact(4)) {
        for part in 0..4 {
            sums[part] = simd.mul_add_e_f64s(left[part], right[part], sums[part]);
        }
    }
    let sum = simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
    let done = 4 * fours * S::F64_LANES;
    simd.reduce_sum_f64s(sum) + dots(simd, [&a[done..]], &b[done..])[0]
}

/// `targets[c]` += Σᵣ `factors[r][c]` · `rows[r]`, for V vectors of columns from `start`.
/// It asks memory for what lies `ahead` values past the odd rows.
#[inline(always)]
pub(crate) fn add_panel<S: Simd, const C: usize, const V: usize>(
    simd: S,
    rows: &[&[f64]],
    factors: &[[f64; C]],
    targets: &mut [&mut [f64]],
    start: usize,
    ahead: usize,
) {
    let columns = start..start + V * S::F64_LANES;
    let mut sums = [[simd.splat_f64s(0.0); V]; C];
    for row in rows.iter().skip(if ahead > 0 { 1 } else { rows.len() }).step_by(2) {
        for line in (0..V * S::F64_LANES).step_by(8) {
            prefetch(row.as_ptr().wrapping_add(start + line + ahead));
        }
    }
    for (row, factors) in rows.iter().zip(factors) {
        let x = &S::as_simd_f64s(&row[columns.clone()]).0[..V];
        for c in 0..C {
            let factor = simd.splat_f64s(factors[c]);
            for v in 0..V {
                sums[c][v] = simd.mul_add_e_f64s(factor, x[v], sums[c][v]);
            }
        }
    }
    for c in 0..C {
        let Some(target) = targets.get_mut(c) else { break };
        let target = S::as_mut_simd_f64s(&mut target[columns.clone()]).0;
        for v in 0..V {
            target[v] = simd.add_f64s(target[v], sums[c][v]);
        }
    }
}

/// The same for `columns` that do not fill a vector.
#[inline(always)]
pub(crate) fn add_last_columns<S: Simd, const C: usize>(
    simd: S,
    rows: &[&[f64]],
    factors: &[[f64; C]],
    targets: &mut [&mut [f64]],
    columns: Range<usize>,
) {
    let mut sums = [simd.splat_f64s(0.0); C];
    for (row, factors) in rows.iter().zip(factors) {
        let x = simd.partial_load_f64s(&row[columns.clone()]);
        for c in 0..C {
            sums[c] = simd.mul_add_e_f64s(simd.splat_f64s(factors[c]), x, sums[c]);
        }
    }
    for (target, sum) in targets.iter_mut().zip(sums) {
        let tail = &mut target[columns.clone()];
        simd.partial_store_f64s(tail, simd.add_f64s(simd.partial_load_f64s(tail), sum));
    }
}

/// `target` += Σᵣ `factors[r]` · `rows[r]`.
#[inline(always)]
pub(crate) fn add_rows<S: Simd, const R: usize>(
    simd: S,
    rows: [&[f64]; R],
    factors: [f64; R],
    target: &mut [f64],
) {
    let (head, tail) = S::as_mut_simd_f64s(target);
    let x = vectors::<S, R>(rows, head.len());
    let mut splats = [simd.splat_f64s(0.0); R];
    for r in 0..R {
        splats[r] = simd.splat_f64s(factors[r]);
    }
    for i in 0..head.len() {
        let mut sum = head[i];
        for r in 0..R {
            sum = simd.mul_add_e_f64s(splats[r], x[r][i], sum);
        }
        head[i] = sum;
    }
    for (j, sum) in (head.len() * S::F64_LANES..).zip(tail) {
        for r in 0..R {
            *sum += factors[r] * rows[r][j];
        }
    }
}
