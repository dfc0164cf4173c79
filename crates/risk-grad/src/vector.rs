//! SIMD operations on slices. The shorter slice sets the length.

use pulp::{Simd, WithSimd};

use crate::kernels::simd::{add_rows, dispatch, dots, vectorised};

/// a · b.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    struct Dot<'a>(&'a [f64], &'a [f64]);
    impl WithSimd for Dot<'_> {
        type Output = f64;

        /// Four quarters at once, so that no sum waits for the one before it.
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            let ((a, _), (b, _)) = (S::as_simd_f64s(self.0), S::as_simd_f64s(self.1));
            let mut sums = [simd.splat_f64s(0.0); 4];
            for (a, b) in a.chunks_exact(4).zip(b.chunks_exact(4)) {
                for ((sum, &a), &b) in sums.iter_mut().zip(a).zip(b) {
                    *sum = simd.mul_add_e_f64s(a, b, *sum);
                }
            }
            let sum =
                simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
            let done = a.len() / 4 * 4 * S::F64_LANES;
            simd.reduce_sum_f64s(sum) + dots(simd, [&self.0[done..]], &self.1[done..])[0]
        }
    }
    let length = a.len().min(b.len());
    dispatch(Dot(&a[..length], &b[..length]))
}

/// `target` += `factor` · `source`.
#[inline]
pub fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    struct AddScaled<'a>(&'a mut [f64], f64, &'a [f64]);
    impl WithSimd for AddScaled<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            add_rows(simd, [self.2], [self.1], self.0);
        }
    }
    let length = target.len().min(source.len());
    dispatch(AddScaled(&mut target[..length], factor, &source[..length]));
}

/// Multiplies `values` by `weights` and returns their sum. A weight of zero gives zero, whatever its value.
#[inline]
pub fn weigh(values: &mut [f64], weights: &[f64]) -> f64 {
    vectorised(
        #[inline(always)]
        || {
            for (value, &weight) in values.iter_mut().zip(weights) {
                // A mask, since a branch on a row's fold could not be predicted.
                *value = f64::from_bits(
                    (weight * *value).to_bits() & u64::from(weight > 0.0).wrapping_neg(),
                );
            }
            sum(values)
        },
    )
}

/// The sum of `values`, in eight strands that do not wait for each other.
#[inline(always)]
pub fn sum(values: &[f64]) -> f64 {
    let (eights, rest) = values.as_chunks::<8>();
    let mut strands = [0.0; 8];
    for eight in eights {
        strands.iter_mut().zip(eight).for_each(|(strand, value)| *strand += value);
    }
    strands.iter().chain(rest).sum()
}
