//! The Hessian as if the columns were independent, in memory proportional to the parameters.
//!
//! With rows weighted by their curvature, the bias is eliminated exactly, each number has its own
//! variance, and the levels of a text column have their exact covariance diag(a) − aaᵀ/s.

use std::ops::Range;
use std::sync::Arc;

use risk_grad::Affine;
use risk_grad::statistics::DiagonalHessian;
use risk_grad::vector::{add_scaled, dot};

use crate::OptimError;
use crate::penalties::Face;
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
            loss: Arc::clone(&problem.loss),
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

    /// The inverse of each weight's curvature, the penalty's included, or zero if it is pinned.
    pub(super) fn inverses(&self, face: &Face) -> Vec<f64> {
        let curvatures = self.outputs.iter().flat_map(|output| &output.curvatures);
        let inverse = |(&own, piece): (&f64, &risk_core::Piece)| {
            if own > 0.0 && piece.lower < piece.upper {
                (own + piece.curvature).recip()
            } else {
                0.0
            }
        };
        curvatures.zip(&face.pieces).map(inverse).collect()
    }

    pub(super) fn solve(&self, vector: &mut Affine, inverses: &[f64]) {
        let mut outputs = self.outputs.iter().zip(inverses.chunks(vector.features().max(1)));
        vector.for_each_output(|weights, bias| {
            let Some((Output { total, means, curvatures }, inverses)) = outputs.next() else {
                return;
            };
            add_scaled(weights, -*bias, means);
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
            *bias = *bias / total - dot(means, weights);
        });
    }
}
