//! SIMD operations on slices. The shorter slice sets the length.

use pulp::{Simd, WithSimd};

use crate::simd::{add_rows, dispatch, long_dot, vectorised};

/// a · b.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    struct Dot<'a>(&'a [f64], &'a [f64]);
    impl WithSimd for Dot<'_> {
        type Output = f64;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            long_dot(simd, self.0, self.1)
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
