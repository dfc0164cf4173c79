//! The Hessian as if the columns were independent, in memory proportional to the parameters.
//!
//! With rows weighted by their curvature, the bias is eliminated exactly, each number has its own
//! variance, and the levels of a text column have their exact covariance diag(a) − aaᵀ/s. That, and each
//! block's term, is a change of rank one.

use risk_grad::Affine;
use risk_grad::statistics::DiagonalHessian;
use risk_grad::vector::{add_scaled, dot};
use std::ops::Range;

use crate::OptimError;
use crate::penalties::ActiveSet;
use crate::problem::Problem;

/// No feature is taken to have less than this share of the curvature that the average row would give it.
const LEAST_CURVATURE: f64 = 1e-4;

/// The share for one whose rows have none at all, as outliers of the Huber loss have. Some lies not far off.
const FLAT_CURVATURE: f64 = 0.1;

pub(super) struct Diagonal {
    /// Where it was taken.
    pub(super) theta: Affine,
    outputs: Vec<Output>,
    one_hot_blocks: Vec<Range<usize>>,
}

struct Output {
    /// s, the mean curvature.
    total: f64,
    /// The standardised features' means, with rows weighted by their curvature.
    means: Vec<f64>,
    /// Their curvatures about those means, or for a level, its share a of the total.
    curvatures: Vec<f64>,
}

impl Diagonal {
    pub(super) async fn at(
        problem: &Problem<'_>,
        theta: &Affine,
        usual_curvature: f64,
    ) -> Result<Self, OptimError> {
        let statistic = DiagonalHessian {
            loss: problem.loss_at(theta).await?,
            model: problem.scaling.to_view(theta),
        };
        let mut sums = problem.view.reduce(statistic).await?.into_iter();
        let one_hot_blocks: Vec<_> =
            problem.view.shape().one_hot_blocks().filter(|_| problem.bias).collect();
        let levels = one_hot_blocks.first().map_or(0, |block| block.start)
            ..one_hot_blocks.last().map_or(0, |block| block.end);
        let mut outputs = Vec::new();
        while let Some((mut means, mut curvatures)) = sums.next().zip(sums.next()) {
            let sum = means.pop().unwrap_or(0.0).max(1e-12 * usual_curvature * problem.weight);
            let total = sum / problem.weight;
            curvatures.pop();
            for (feature, curvature) in curvatures.iter_mut().enumerate() {
                let is_flat = *curvature == 0.0;
                if problem.bias && !levels.contains(&feature) {
                    *curvature -= means[feature] * means[feature] / sum;
                }
                let usual = total * problem.features.sizes[feature].powi(2);
                let own =
                    *curvature * problem.scaling.inverse_scales[feature].powi(2) / problem.weight;
                *curvature =
                    if is_flat { FLAT_CURVATURE * usual } else { own.max(LEAST_CURVATURE * usual) };
            }
            problem.scaling.pull_back(&mut means, sum);
            means.iter_mut().for_each(|mean| *mean /= sum);
            outputs.push(Output { total, means, curvatures });
        }
        Ok(Self { theta: theta.clone(), outputs, one_hot_blocks })
    }

    /// What solves with this and the penalty's curvature on `active`.
    pub(super) fn solver<'s>(&'s self, active: &'s ActiveSet) -> impl Fn(&mut Affine) + 's {
        let curvatures = self.outputs.iter().flat_map(|output| &output.curvatures);
        let inverse = |(&own, piece): (&f64, &risk_core::Piece)| {
            if own > 0.0 && piece.lower < piece.upper {
                (own + piece.curvature).recip()
            } else {
                0.0
            }
        };
        let inverses: Vec<f64> = curvatures.zip(&active.pieces).map(inverse).collect();
        // No two blocks share a text column, so one solve serves all their normals.
        let mut bent = vec![0.0; if active.open_blocks.is_empty() { 0 } else { inverses.len() }];
        active
            .open_blocks
            .iter()
            .flat_map(|block| &block.normal)
            .for_each(|&(index, entry)| bent[index] = entry);
        self.solve_weights(&mut bent, &inverses);
        move |vector: &mut Affine| {
            let mut outputs = self.outputs.iter();
            vector.for_each_output(|weights, bias| {
                if let Some(output) = outputs.next() {
                    add_scaled(weights, -*bias, &output.means);
                }
            });
            let weights = vector.split_mut().0;
            self.solve_weights(weights, &inverses);
            for block in &active.open_blocks {
                let multiple = block.tension * block.along(weights)
                    / (1.0 - block.tension * block.along(&bent)).max(1e-13);
                for &(index, _) in block.normal.iter() {
                    weights[index] += multiple * bent[index];
                }
            }
            let mut outputs = self.outputs.iter();
            vector.for_each_output(|weights, bias| {
                if let Some(output) = outputs.next() {
                    *bias = *bias / output.total - dot(&output.means, weights);
                }
            });
        }
    }

    /// Solves in the `weights` alone, given the inverse of each one's curvature, or zero if it is pinned.
    fn solve_weights(&self, weights: &mut [f64], inverses: &[f64]) {
        let features = self.theta.features().max(1);
        let each = weights.chunks_mut(features).zip(inverses.chunks(features));
        for ((weights, inverses), Output { total, curvatures, .. }) in each.zip(&self.outputs) {
            weights.iter_mut().zip(inverses).for_each(|(value, inverse)| *value *= inverse);
            // Sherman and Morrison's formula.
            for block in &self.one_hot_blocks {
                let (shares, inverses) = (&curvatures[block.clone()], &inverses[block.clone()]);
                let explained: f64 = shares
                    .iter()
                    .zip(inverses)
                    .map(|(share, inverse)| share * share * inverse)
                    .sum();
                let multiple =
                    dot(shares, &weights[block.clone()]) / (total - explained).max(1e-7 * total);
                for ((value, share), inverse) in
                    weights[block.clone()].iter_mut().zip(shares).zip(inverses)
                {
                    *value += multiple * share * inverse;
                }
            }
        }
    }
}
