//! A least-squares model's residuals, from a pass of their own.

use ndarray::Array2;

use super::View;
use crate::moments::residuals::{ExactResiduals, Sums};
use crate::{Affine, GradError, Moments, Residuals, Scaling};

impl View<'_> {
    /// The residuals of `model`, taken from the rows themselves in double-double arithmetic.
    /// `moments` are those of the same rows.
    ///
    /// # Errors
    /// If the model has another shape, or the rows cannot be read.
    pub async fn residuals(
        &self,
        model: &Affine,
        moments: &Moments,
    ) -> Result<Residuals, GradError> {
        moments.expect_model(model)?;
        let filling = Scaling::filling(&moments.summary(), self.shape());
        let Sums { squares, sums, products } =
            self.reduce(ExactResiduals { model: model.clone(), filling }).await?;
        let weight = moments.total_weight();
        let correlation = Array2::from_shape_fn(model.weights().dim(), |(output, feature)| {
            let centre = if model.has_bias() { moments.precise_mean(feature) } else { 0.0.into() };
            (products[output * model.features() + feature] - centre * sums[output]).rounded()
                / weight
        });
        let mean = sums.iter().map(|sum| sum.rounded() / weight).collect();
        Ok(Residuals { mean_square: squares.rounded() / weight, mean, correlation, rounding: 0.0 })
    }
}
