//! The data term of an objective, as a function of the standardised parameters θ.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut1, s};
use risk_core::{L2, Loss, NewtonLoss};
use risk_grad::vector::add_scaled;
use risk_grad::{Affine, Evaluation, Objective, Samples};

use crate::linalg::add_lower_product;
use crate::{OptimError, Scaling};

/// Rows in one thread's share of work on the scores.
pub(super) const SCORE_TASK: usize = 4096;

/// Rows in one product of the Hessian.
const HESSIAN_TILE: usize = 256;

/// ℓ(z, u) = u·z. Its gradient pass computes Xᵀu for any u.
struct Linear;

impl Loss for Linear {
    #[inline(always)]
    fn value_and_gradient(&self, _: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        gradient.iter_mut().zip(targets).for_each(|(slope, &target)| *slope = target);
        0.0
    }
}

/// The mean loss and its gradient at θ.
#[derive(Debug, Clone)]
pub(super) struct Point {
    pub(super) theta: Affine,
    pub(super) risk: f64,
    pub(super) gradient: Affine,
    /// N×m, row by row.
    pub(super) scores: Vec<f64>,
}

pub(super) struct Problem<'a, L> {
    pub(super) loss: &'a L,
    /// The targets must be stored row by row.
    pub(super) samples: Samples<'a>,
    /// Folded into the weights at each pass, so that the features need no standardised copy.
    pub(super) scaling: Scaling,
    pub(super) bias: bool,
}

impl<L: NewtonLoss> Problem<'_, L> {
    pub(super) fn outputs(&self) -> usize {
        self.samples.outputs()
    }

    pub(super) fn parameters(&self) -> usize {
        self.outputs() * (self.samples.features() + usize::from(self.bias))
    }

    pub(super) fn evaluate(&self, theta: Affine) -> Result<Point, OptimError> {
        self.pass(self.loss, self.samples, theta)
    }

    /// The scores of `theta`, whatever their loss would be.
    pub(super) fn scores(&self, theta: &Affine) -> Result<Vec<f64>, OptimError> {
        Ok(self.pass(&Linear, self.samples, theta.clone())?.scores)
    }

    /// The gradient in θ that row slopes `dual` (N×m) would give.
    pub(super) fn gradient_of(&self, dual: &[f64]) -> Result<Affine, OptimError> {
        let dual = ArrayView2::from_shape(self.samples.y().dim(), dual)
            .expect("one slope for each target");
        let zeros = Affine::zeros(self.outputs(), self.samples.features(), self.bias);
        Ok(self.pass(&Linear, self.samples.with_targets(dual)?, zeros)?.gradient)
    }

    fn pass(&self, loss: &impl Loss, samples: Samples, theta: Affine) -> Result<Point, OptimError> {
        let objective = Objective::new(samples, loss, L2::default());
        let Evaluation { value, mut gradient, scores } =
            objective.evaluate(&self.scaling.to_raw(&theta))?;
        self.scaling.standardise_gradient(&mut gradient);
        Ok(Point { theta, risk: value.empirical_risk, gradient, scores })
    }

    /// For a loss that ignores shifts, makes the biases sum to zero over the outputs, and each
    /// feature's weights too if `smooth`. The loss stays the same, and a ridge penalty only falls.
    pub(super) fn remove_shifts(&self, theta: &mut Affine, smooth: bool) {
        let centre = |mut values: ArrayViewMut1<f64>| values -= values.mean().unwrap_or(0.0);
        if self.loss.is_shift_invariant() {
            theta.bias_mut().into_iter().for_each(centre);
            theta.weights_mut().columns_mut().into_iter().filter(|_| smooth).for_each(centre);
        }
    }

    /// Where the m values of `row` lie in an N×m array.
    pub(super) fn span(&self, row: usize) -> Range<usize> {
        row * self.outputs()..(row + 1) * self.outputs()
    }

    pub(super) fn targets(&self, row: usize) -> &[f64] {
        &self.samples.y().to_slice().expect("targets stored row by row")[self.span(row)]
    }

    /// The row's weight in a mean.
    pub(super) fn share(&self, row: usize) -> f64 {
        self.samples.weight_of(row) / self.samples.total_weight()
    }

    /// The mean over every `stride`-th row of `width` values, which `visit` writes for a row.
    /// Its last argument is scratch space, m long.
    pub(super) fn mean(
        &self,
        width: usize,
        stride: usize,
        visit: impl Fn(usize, &mut [f64], &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let sum = |rows: Range<usize>| {
            let (mut sums, mut values, mut scratch) =
                (vec![0.0; width + 1], vec![1.0; width + 1], vec![0.0; self.outputs()]);
            for row in rows.step_by(stride) {
                visit(row, &mut values[..width], &mut scratch);
                let weight = self.samples.weight_of(row);
                sums.iter_mut().zip(&values).for_each(|(sum, value)| *sum += weight * value);
            }
            sums
        };
        let mut sums =
            self.samples.map_reduce(SCORE_TASK.max(256 * stride), &sum, &|mut sums, more| {
                add_scaled(&mut sums, 1.0, &more);
                sums
            });
        let weight = sums.remove(width);
        sums.into_iter().map(|sum| sum / weight).collect()
    }

    /// The mean of ∂²ℓ/∂z² (m×m) over every `stride`-th row, made definite if the loss ignores shifts.
    pub(super) fn mean_hessian(&self, point: &Point, stride: usize) -> Array2<f64> {
        let outputs = self.outputs();
        let mean = self.mean(outputs * outputs, stride, |row, hessian, _| {
            self.loss.hessian(&point.scores[self.span(row)], self.targets(row), hessian);
        });
        let mean = Array2::from_shape_vec((outputs, outputs), mean).expect("m×m entries");
        let shift_curvature = if self.loss.is_shift_invariant() {
            mean.diag().sum() / mean.len() as f64
        } else {
            0.0
        };
        mean + shift_curvature
    }

    /// The Hessian of the mean loss in θ.
    ///
    /// A loss that ignores shifts is given curvature along them: in the bias, and in the weights
    /// too if `smooth`, where the optimum has none of them either.
    pub(super) fn hessian(&self, point: &Point, smooth: bool) -> Array2<f64> {
        let (outputs, features) = (self.outputs(), self.samples.features());
        let pairs: Vec<(usize, usize)> =
            (0..outputs).flat_map(|k| (0..=k).map(move |l| (k, l))).collect();
        let task = self.samples.rows().div_ceil(16).max(4 * HESSIAN_TILE);
        let blocks = self.samples.map_reduce(
            task,
            &|rows| self.hessian_blocks(point, &pairs, rows),
            &|mut sums, more| {
                sums.iter_mut().zip(more).for_each(|(sum, block)| *sum += &block);
                sums
            },
        );

        let index = |output: usize, j: usize| {
            if j < features { output * features + j } else { outputs * features + output }
        };
        let trace: f64 = pairs
            .iter()
            .zip(&blocks)
            .filter(|((k, l), _)| k == l)
            .map(|(_, block)| block.diag().sum())
            .sum();
        let shift = if self.loss.is_shift_invariant() {
            trace / (self.parameters() * outputs) as f64
        } else {
            0.0
        };
        let mut hessian = Array2::zeros((self.parameters(), self.parameters()));
        for (&(k, l), block) in pairs.iter().zip(&blocks) {
            for (i, j) in ndarray::indices(block.dim()) {
                let entry = block[[i.max(j), i.min(j)]]
                    + if i == j && (smooth || j == features) { shift } else { 0.0 };
                hessian[[index(k, i), index(l, j)]] = entry;
                hessian[[index(l, j), index(k, i)]] = entry;
            }
        }
        hessian
    }

    /// For each pair of outputs, the lower triangle of Σ shareᵢ·Hᵢ\[k, l\]·\[x̃ᵢ 1\]ᵀ\[x̃ᵢ 1\] over `rows`.
    fn hessian_blocks(
        &self,
        point: &Point,
        pairs: &[(usize, usize)],
        rows: Range<usize>,
    ) -> Vec<Array2<f64>> {
        let (outputs, features) = (self.outputs(), self.samples.features());
        let width = features + usize::from(self.bias);
        let mut blocks = vec![Array2::zeros((width, width)); pairs.len()];
        let (mut tile, mut weighted) =
            (Array2::ones((HESSIAN_TILE, width)), Array2::zeros((HESSIAN_TILE, width)));
        let mut curvatures = vec![Array1::zeros(outputs * outputs); HESSIAN_TILE];
        for start in rows.clone().step_by(HESSIAN_TILE) {
            let count = HESSIAN_TILE.min(rows.end - start);
            for ((row, mut scaled), curvature) in
                (start..start + count).zip(tile.rows_mut()).zip(&mut curvatures)
            {
                ndarray::azip!((scaled in scaled.slice_mut(s![..features]), x in self.samples.x().row(row),
                    centre in &self.scaling.centres, inverse in &self.scaling.inverse_scales) *scaled = (x - centre) * inverse);
                let entries = curvature.as_slice_mut().expect("a new array");
                self.loss.hessian(&point.scores[self.span(row)], self.targets(row), entries);
                *curvature *= self.share(row);
            }
            for (&(k, l), block) in pairs.iter().zip(&mut blocks) {
                for ((mut weighted, scaled), curvature) in
                    weighted.rows_mut().into_iter().zip(tile.rows()).zip(&curvatures)
                {
                    let factor = curvature[k * outputs + l];
                    weighted.zip_mut_with(&scaled, |weighted, scaled| *weighted = factor * scaled);
                }
                add_lower_product(
                    block.view_mut(),
                    tile.slice(s![..count, ..]).t(),
                    weighted.slice(s![..count, ..]),
                );
            }
        }
        blocks
    }
}
