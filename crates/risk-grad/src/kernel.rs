//! The fused pass: each row is read from memory once, for both its scores and its gradient.

use ndarray::ArrayView2;
use pulp::{Simd, WithSimd};
use risk_core::Loss;

use crate::simd::{add_rows, dots, prefetch};
use crate::{Affine, Samples};

/// Rows handled together, so that each load of a weight serves several.
const BLOCK: usize = 4;

/// How many values ahead of its work a pass asks memory for.
const LOOKAHEAD: usize = 1024;

/// The rows of a matrix as slices, copied only when the layout is not row by row.
#[derive(Debug)]
struct RowReader<'a> {
    matrix: ArrayView2<'a, f64>,
    contiguous: Option<&'a [f64]>,
    copies: Vec<f64>,
}

impl<'a> RowReader<'a> {
    fn new(matrix: ArrayView2<'a, f64>) -> Self {
        Self { matrix, contiguous: matrix.to_slice(), copies: Vec::new() }
    }

    /// Starts loading the values some way after `rows`, if those are consecutive. Hardware
    /// prefetching stops at the end of each page.
    #[inline(always)]
    fn prefetch_after(&self, rows: [usize; BLOCK]) {
        let (length, start) =
            (BLOCK * self.matrix.ncols(), rows[0] * self.matrix.ncols() + LOOKAHEAD);
        if length <= LOOKAHEAD && rows[BLOCK - 1] == rows[0] + BLOCK - 1 {
            prefetch(
                self.contiguous
                    .and_then(|values| values.get(start..start + length))
                    .unwrap_or_default(),
            );
        }
    }

    #[inline(always)]
    fn read<const R: usize>(&mut self, rows: [usize; R]) -> [&[f64]; R] {
        let width = self.matrix.ncols();
        let (values, positions) = match self.contiguous {
            Some(values) => (values, rows),
            None => {
                self.copies.clear();
                rows.iter().for_each(|&row| self.copies.extend(self.matrix.row(row)));
                (&self.copies[..], std::array::from_fn(|position| position))
            }
        };
        let mut slices: [&[f64]; R] = [&[]; R];
        for (slice, position) in slices.iter_mut().zip(positions) {
            *slice = &values[position * width..][..width];
        }
        slices
    }
}

/// Buffers for passes over one set of samples, kept so that a pass allocates nothing.
#[derive(Debug)]
pub(crate) struct Kernel<'a> {
    samples: Samples<'a>,
    x: RowReader<'a>,
    y: RowReader<'a>,
    scores: Vec<f64>,
    slopes: Vec<f64>,
    /// Room for the scores of the rows to come, or empty if they are not wanted.
    kept_scores: &'a mut [f64],
}

impl<'a> Kernel<'a> {
    pub(crate) fn new(samples: Samples<'a>, kept_scores: &'a mut [f64]) -> Self {
        let buffer = vec![0.0; BLOCK * samples.outputs()];
        let (x, y) = (RowReader::new(samples.x()), RowReader::new(samples.y()));
        Self { samples, x, y, scores: buffer.clone(), slopes: buffer, kept_scores }
    }

    /// Adds `factor` · Σ sᵢ∇ℓᵢ over `rows` to `gradient` and returns `factor` · Σ sᵢℓᵢ.
    #[inline(always)]
    pub(crate) fn accumulate<S: Simd>(
        &mut self,
        simd: S,
        term: Term<impl Loss>,
        mut rows: impl ExactSizeIterator<Item = usize>,
        gradient: &mut Affine,
    ) -> f64 {
        let mut total = 0.0;
        while rows.len() >= BLOCK {
            let mut block = [0; BLOCK];
            block.iter_mut().zip(&mut rows).for_each(|(slot, row)| *slot = row);
            self.x.prefetch_after(block);
            total += self.block(simd, &term, block, gradient);
        }
        for row in rows {
            total += self.block(simd, &term, [row], gradient);
        }
        total
    }

    #[inline(always)]
    fn block<S: Simd, const R: usize>(
        &mut self,
        simd: S,
        term: &Term<impl Loss>,
        rows: [usize; R],
        gradient: &mut Affine,
    ) -> f64 {
        let (model, outputs, features) = (term.model, term.model.outputs(), term.model.features());
        let (x, y) = (self.x.read(rows), self.y.read(rows));
        let weights_of = |output: usize| &model.split().0[output * features..][..features];

        for output in 0..outputs {
            for (r, product) in dots(simd, x, weights_of(output)).into_iter().enumerate() {
                self.scores[r * outputs + output] = product + model.bias_of(output);
            }
        }

        if let Some(kept) = self.kept_scores.split_off_mut(..R * outputs) {
            kept.copy_from_slice(&self.scores[..R * outputs]);
        }

        let (mut total, mut factors) = (0.0, [0.0; R]);
        for r in 0..R {
            let span = r * outputs..(r + 1) * outputs;
            factors[r] = term.factor * self.samples.weight_of(rows[r]);
            total += factors[r]
                * term.loss.value_and_gradient(
                    &self.scores[span.clone()],
                    y[r],
                    &mut self.slopes[span],
                );
        }

        let (weight_gradient, bias_gradient) = gradient.split_mut();
        for output in 0..outputs {
            let mut slopes = factors;
            for (r, slope) in slopes.iter_mut().enumerate() {
                *slope *= self.slopes[r * outputs + output];
            }
            add_rows(simd, x, slopes, &mut weight_gradient[output * features..][..features]);
            if let Some(bias) = bias_gradient.get_mut(output) {
                *bias += slopes.iter().sum::<f64>();
            }
        }
        total
    }
}

/// `factor` times the loss of `model`.
pub(crate) struct Term<'a, L> {
    pub(crate) loss: &'a L,
    pub(crate) model: &'a Affine,
    pub(crate) factor: f64,
}

/// [`Kernel::accumulate`], waiting for an instruction set.
pub(crate) struct Pass<'a, 'k, L, I, F> {
    /// Prepares the gradient, with the same instruction set.
    pub(crate) start: F,
    pub(crate) kernel: &'a mut Kernel<'k>,
    pub(crate) term: Term<'a, L>,
    pub(crate) rows: I,
    pub(crate) gradient: &'a mut Affine,
}

impl<L: Loss, I: ExactSizeIterator<Item = usize>, F: FnOnce(&mut Affine)> WithSimd
    for Pass<'_, '_, L, I, F>
{
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        (self.start)(self.gradient);
        self.kernel.accumulate(simd, self.term, self.rows, self.gradient)
    }
}
