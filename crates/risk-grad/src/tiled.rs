//! The pass for several outputs: two matrix products on each tile of rows, while it is in the cache.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use faer_ext::IntoFaer;
use ndarray::s;
use pulp::{Simd, WithSimd};
use risk_core::Loss;

use crate::kernel::Term;
use crate::simd::prefetch;
use crate::{Affine, Samples};

/// From this many outputs on, matrix products beat the row-by-row kernel.
pub(crate) const LEAST_OUTPUTS: usize = 4;

const TILE_ROWS: usize = 96;

/// As [`Pass`](crate::kernel::Pass), for consecutive `rows`.
pub(crate) struct TiledPass<'a, L> {
    pub(crate) samples: &'a Samples<'a>,
    pub(crate) term: Term<'a, L>,
    pub(crate) rows: Range<usize>,
    pub(crate) gradient: &'a mut Affine,
    /// Room for every row's scores, or empty if they are not wanted.
    pub(crate) kept_scores: &'a mut [f64],
}

impl<L: Loss> WithSimd for TiledPass<'_, L> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> f64 {
        let Self { samples, term: Term { loss, model, factor }, rows, gradient, mut kept_scores } =
            self;
        let (features, outputs) = (model.features(), model.outputs());
        let all_x = samples.x().to_slice().unwrap_or_default();
        // Stored by column, no operand of either product needs packing.
        let weights = model.weights().into_faer().to_owned();
        let biases: Vec<f64> =
            (0..TILE_ROWS * outputs).map(|at| model.bias_of(at % outputs)).collect();
        let (mut scores, mut slopes) = (biases.clone(), biases.clone());
        let (mut values, mut bias_slopes, mut total) =
            ([0.0; TILE_ROWS], vec![0.0; biases.len()], 0.0);
        for start in rows.clone().step_by(TILE_ROWS) {
            let span = start..rows.end.min(start + TILE_ROWS);
            let (count, y) = (span.len(), samples.y().slice_move(s![span.clone(), ..]));
            let x = samples.x().slice_move(s![span.clone(), ..]).into_faer();
            let (scores, slopes) = (&mut scores[..count * outputs], &mut slopes[..count * outputs]);
            scores.copy_from_slice(&biases[..count * outputs]);
            let transposed = MatMut::from_column_major_slice_mut(scores, outputs, count);
            matmul(transposed, Accum::Add, &weights, x.transpose(), 1.0, Par::Seq);
            if let Some(kept) = kept_scores.split_off_mut(..scores.len()) {
                kept.copy_from_slice(scores);
            }

            let targets = y.as_standard_layout();
            loss.values_and_gradients(
                scores,
                targets.as_slice().expect("stored row by row"),
                slopes,
                &mut values[..count],
            );
            for ((row, value), slopes) in span.zip(values).zip(slopes.chunks_exact_mut(outputs)) {
                prefetch(
                    all_x
                        .get((row + TILE_ROWS) * features..)
                        .and_then(|rest| rest.get(..features))
                        .unwrap_or_default(),
                );
                let share = factor * samples.weight_of(row);
                total += share * value;
                slopes.iter_mut().for_each(|slope| *slope *= share);
            }
            bias_slopes.iter_mut().zip(&*slopes).for_each(|(sum, slope)| *sum += slope);
            let (transposed, slopes) = (
                gradient.weights_mut().reversed_axes(),
                MatRef::from_row_major_slice(slopes, count, outputs),
            );
            matmul(transposed.into_faer(), Accum::Add, x.transpose(), slopes, 1.0, Par::Seq);
        }
        for slopes in bias_slopes.chunks_exact(outputs) {
            gradient.split_mut().1.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += slope);
        }
        total
    }
}
