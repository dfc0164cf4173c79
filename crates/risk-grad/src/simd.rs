//! Register-blocked products of R data rows with one row of weights, all of one length.
//!
//! Everything is inlined into the caller, which `pulp` compiles once for each instruction set.
#![allow(clippy::needless_range_loop, reason = "indices name the registers of a block")]

use pulp::{Simd, WithSimd};

/// Runs `work` with the widest instruction set that this processor has.
#[inline]
pub(crate) fn dispatch<W: WithSimd>(work: W) -> W::Output {
    pulp::Arch::new().dispatch(work)
}

/// Starts loading `values` into the cache, on processors where that is known to pay.
#[inline(always)]
pub(crate) fn prefetch(values: &[f64]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        for value in values.iter().step_by(8).chain(values.last()) {
            sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(
                std::ptr::from_ref(value).cast(),
            );
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = values;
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

/// `result[r]` = `weights` · `rows[r]`.
#[inline(always)]
pub(crate) fn dots<S: Simd, const R: usize>(
    simd: S,
    rows: [&[f64]; R],
    weights: &[f64],
) -> [f64; R] {
    let (head, tail) = S::as_simd_f64s(weights);
    let x = vectors::<S, R>(rows, head.len());
    let mut sums = [simd.splat_f64s(0.0); R];
    for i in 0..head.len() {
        for r in 0..R {
            sums[r] = simd.mul_add_e_f64s(x[r][i], head[i], sums[r]);
        }
    }
    let mut result = [0.0; R];
    for r in 0..R {
        if !tail.is_empty() {
            let rest = simd.partial_load_f64s(&rows[r][head.len() * S::F64_LANES..]);
            sums[r] = simd.mul_add_e_f64s(rest, simd.partial_load_f64s(tail), sums[r]);
        }
        result[r] = simd.reduce_sum_f64s(sums[r]);
    }
    result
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
