//! A model's errors, from the moments alone.

use faer::linalg::matmul::matmul;
use faer::{Accum, Par};
use faer_ext::IntoFaer;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::{Moments, Residuals, Scatter};
use crate::{Affine, GradError};

/// A Gram matrix gives an error as a difference of terms. Below this share of them, fewer than
/// about nine digits of it are left.
const CANCELLATION_LIMIT: f64 = 1e-6;

/// A mean squared error worked out from [`Moments`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SquaredError {
    /// mean ‖y − Wx − b‖², summed over outputs.
    pub mean: f64,
    /// The fit is so close that [`Form::Gram`](crate::Form::Gram) has lost digits of the error.
    pub is_cancelled: bool,
}

fn product(left: ArrayView2<f64>, right: ArrayView2<f64>) -> Array2<f64> {
    let mut result = Array2::zeros((left.nrows(), right.ncols()));
    matmul(
        result.view_mut().into_faer(),
        Accum::Replace,
        left.into_faer(),
        right.into_faer(),
        1.0,
        Par::Seq,
    );
    result
}

impl Moments {
    /// The mean squared error of each model on these rows, in one matrix product.
    ///
    /// # Errors
    /// If a model has another shape, or there are no rows.
    pub fn squared_errors(&self, models: &[Affine]) -> Result<Vec<SquaredError>, GradError> {
        let contrasts = self.contrasts(models)?;
        let (variances, term_sizes) = match self.scatter() {
            Scatter::LowerGram(_) => {
                let covariance = self.covariance();
                let variances =
                    (product(contrasts.view(), covariance.view()) * &contrasts).sum_axis(Axis(1));
                (variances, contrasts.pow2().dot(&covariance.diag()))
            }
            Scatter::Factor(factor) => {
                let variances = product(contrasts.view(), factor.t()).pow2().sum_axis(Axis(1))
                    / self.total_weight();
                (variances, Array1::zeros(contrasts.nrows()))
            }
        };
        let errors = models.iter().enumerate().map(|(index, model)| {
            let own = s![index * self.outputs()..(index + 1) * self.outputs()];
            let mean =
                variances.slice(own).sum().max(0.0) + self.mean_residuals(model).pow2().sum();
            SquaredError {
                mean,
                is_cancelled: mean < CANCELLATION_LIMIT * term_sizes.slice(own).sum(),
            }
        });
        Ok(errors.collect())
    }

    /// The residuals of `model` on these rows, to the accuracy of the moments.
    ///
    /// # Errors
    /// If the model has another shape, or there are no rows.
    pub fn residuals(&self, model: &Affine) -> Result<Residuals, GradError> {
        let models = std::slice::from_ref(model);
        let contrasts = self.contrasts(models)?;
        let covariances = match self.scatter() {
            Scatter::LowerGram(_) => contrasts.dot(&self.covariance()),
            Scatter::Factor(factor) => {
                product(product(contrasts.view(), factor.t()).view(), factor) / self.total_weight()
            }
        };
        let (mean, features, summary) =
            (self.mean_residuals(model), self.features(), self.summary());
        let mut correlation = covariances.slice_move(s![.., ..features]);
        if !model.has_bias() {
            correlation +=
                &(&mean.view().insert_axis(Axis(1)) * &summary.means.slice(s![..features]));
        }
        let rounding =
            8.0 * f64::EPSILON * contrasts.abs().dot(&summary.scales(model.has_bias())).sum();
        Ok(Residuals {
            mean_square: self.squared_errors(models)?[0].mean,
            mean,
            correlation,
            rounding,
        })
    }

    /// One row (−w, e) for each output of each model: it takes a row of \[X Y\] to its residual.
    fn contrasts(&self, models: &[Affine]) -> Result<Array2<f64>, GradError> {
        let (features, outputs) = (self.features(), self.outputs());
        let mut contrasts = Array2::zeros((models.len() * outputs, features + outputs));
        for (model, mut block) in
            models.iter().zip(contrasts.axis_chunks_iter_mut(Axis(0), outputs.max(1)))
        {
            self.expect_model(model)?;
            block.slice_mut(s![.., ..features]).scaled_add(-1.0, &model.weights());
            block.slice_mut(s![.., features..]).diag_mut().fill(1.0);
        }
        Ok(contrasts)
    }

    fn mean_residuals(&self, model: &Affine) -> Array1<f64> {
        let of_output = |output: usize| {
            self.mean_residual(output, model.weights().row(output), model.bias_of(output))
        };
        (0..self.outputs()).map(of_output).collect()
    }
}
