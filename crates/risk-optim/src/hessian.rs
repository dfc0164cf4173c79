//! The Hessian of the mean loss, as a matrix in the standardised parameters.

use ndarray::Array2;
use risk_grad::statistics::{FullHessian, SampledGram};
use risk_grad::vector::add_scaled;
use risk_grad::{Affine, ColumnSummary, GradError, Scaling};

use crate::problem::Problem;

/// A share of curvature that stops rounding from driving steps along a flat direction, and holds no real step back.
const SLIGHT_CURVATURE: f64 = 1e-5;

impl Problem<'_> {
    /// In all the parameters, at `theta`.
    ///
    /// A loss that ignores shifts is given curvature along them: in the bias, and in the weights
    /// too if `is_ridge`, where the optimum has none of them either. Under another penalty the weights
    /// get a little.
    pub(crate) async fn hessian(
        &self,
        theta: &Affine,
        is_ridge: bool,
    ) -> Result<Array2<f64>, GradError> {
        let (outputs, features) = (theta.outputs(), theta.features());
        let statistic = FullHessian::new(self.loss_at(theta).await?, self.scaling.to_view(theta));
        let mut hessian = self.assembled(self.view.reduce(statistic).await?, &self.scaling);
        if let Some(events) = &self.events {
            self.make_exact(events, theta, &Vec::from_iter(0..features), &mut hessian).await?;
        }
        if self.loss.is_shift_invariant() {
            let diagonal = hessian.diag().to_owned();
            for j in 0..features + usize::from(self.bias) {
                let place = |output: usize| place(outputs, features, output, j);
                let share = if is_ridge || j == features { 1.0 } else { SLIGHT_CURVATURE };
                let shift = share * (0..outputs).map(|k| diagonal[place(k)]).sum::<f64>()
                    / (outputs * outputs) as f64;
                for (k, l) in ndarray::indices((outputs, outputs)) {
                    hessian[[place(k), place(l)]] += shift;
                }
            }
        }
        Ok(hessian)
    }

    /// For each output alone, in its weights and then the bias, at `theta`.
    pub(crate) async fn hessians_by_output(
        &self,
        theta: &Affine,
    ) -> Result<Vec<Array2<f64>>, GradError> {
        let statistic = FullHessian::new(self.loss_at(theta).await?, self.scaling.to_view(theta));
        let size = theta.features() + 1;
        let matrix = |block: Vec<f64>| {
            let block = standardised_block(block, &self.scaling);
            Array2::from_shape_fn((size, size), |(i, j)| block[i * size + j] / self.weight)
        };
        Ok(self.view.reduce(statistic.by_output()).await?.into_iter().map(matrix).collect())
    }

    /// In the weights of these `features`, in rising order, and the bias.
    pub(crate) async fn hessian_within(
        &self,
        theta: &Affine,
        features: &[usize],
    ) -> Result<Array2<f64>, GradError> {
        let model = self.scaling.to_stored(self.scaling.to_raw(theta));
        let (statistic, scaling) = FullHessian::new(self.loss_at(theta).await?, model).within(
            self.stored.shape(),
            &self.scaling,
            features,
        );
        let mut hessian = self.assembled(self.stored.reduce(statistic).await?, &scaling);
        if let Some(events) = &self.events {
            self.make_exact(events, theta, features, &mut hessian).await?;
        }
        Ok(hessian)
    }

    /// The mean of xxᵀ for the standardised features, from a sample of the rows that have this `summary`.
    pub(crate) async fn sampled_gram(
        &self,
        summary: &ColumnSummary,
    ) -> Result<Array2<f64>, GradError> {
        let (features, stride) = (self.scaling.scales.len(), self.size().gram_stride());
        let block = self.view.reduce(SampledGram { features, stride }).await?;
        let weight = block[block.len() - 1].max(f64::MIN_POSITIVE);
        let block = standardised_block(block, &self.scaling);
        let mut gram = Array2::from_shape_fn((features, features), |(i, j)| {
            block[i * (features + 1) + j] / weight
        });
        // A rare level may have missed the sample, and steps along it would then be far too long.
        for (feature, inverse) in self.scaling.inverse_scales.iter().enumerate() {
            let variance = (summary.deviations[feature] * inverse).powi(2);
            if gram[[feature; 2]] < 0.5 * variance {
                gram[[feature; 2]] = variance;
            }
        }
        Ok(gram)
    }

    /// From the `blocks` of a [`FullHessian`], whose features `scaling` standardises.
    pub(crate) fn assembled(&self, blocks: Vec<Vec<f64>>, scaling: &Scaling) -> Array2<f64> {
        let (outputs, features) = (self.outputs(), scaling.scales.len());
        let place = |output: usize, j: usize| place(outputs, features, output, j);
        let width = features + usize::from(self.bias);
        let share = self.weight.recip();
        let mut hessian = Array2::zeros((outputs * width, outputs * width));
        for ((k, l), block) in FullHessian::pairs(outputs).zip(blocks) {
            let block = standardised_block(block, scaling);
            for (i, sums) in block.chunks_exact(features + 1).take(width).enumerate() {
                for (own, other) in [(k, l), (l, k)].into_iter().take(1 + usize::from(k != l)) {
                    let row =
                        hessian.row_mut(place(own, i)).into_slice().expect("stored row by row");
                    add_scaled(&mut row[other * features..][..features], share, sums);
                    if self.bias {
                        row[place(other, features)] = share * sums[features];
                    }
                }
            }
        }
        hessian
    }
}

/// The parameter of `output` for feature `j`, or past the features, for its bias.
pub(crate) fn place(outputs: usize, features: usize, output: usize, j: usize) -> usize {
    if j < features { output * features + j } else { outputs * features + output }
}

/// TᵀBT, for the lower triangle of B and the map T from θ to the view's weights and bias.
fn standardised_block(mut block: Vec<f64>, scaling: &Scaling) -> Vec<f64> {
    let features = scaling.scales.len();
    let size = features + 1;
    for is_symmetric in [true, false] {
        // Tile by tile, so that the columns stay in the cache.
        for (top, left) in
            (0..size).step_by(32).flat_map(|top| (0..=top).step_by(32).map(move |left| (top, left)))
        {
            for i in top..size.min(top + 32) {
                for j in left..i.min(left + 32) {
                    if is_symmetric {
                        block[j * size + i] = block[i * size + j]
                    } else {
                        block.swap(j * size + i, i * size + j)
                    }
                }
            }
        }
        for row in block.chunks_exact_mut(size) {
            let (weights, bias) = row.split_at_mut(features);
            scaling.pull_back(weights, bias[0]);
        }
    }
    block
}
