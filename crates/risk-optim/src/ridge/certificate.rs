//! Refinement of a ridge solution against the raw rows, and its gap bound ½∇FᵀH⁺∇F.

use ndarray::{Array1, Array2};
use risk_core::ObjectiveValue;
use risk_grad::{Affine, Form, Residuals, View};

use super::{Hessian, Ridge};
use crate::fit::GAP_TOLERANCE;
use crate::linalg::largest_magnitude;
use crate::{Fit, OptimError};

/// Past this condition number, a Gram solve is short of "solved to rounding" and is refined.
const REFINEMENT_CONDITION: f64 = 1e3;

/// Each round multiplies the error by the decomposition's relative error, so one is usually enough.
const MAX_REFINEMENTS: usize = 4;

impl Ridge {
    /// The optimum at each of `lambdas`, with no certificate. `None` if the moments cannot give
    /// one accurately, or its error.
    pub(crate) fn quick_fits(&self, lambdas: &[f64]) -> Result<Option<Vec<Fit>>, OptimError> {
        if !lambdas.iter().all(|&lambda| self.is_accurate_at(lambda)) {
            return Ok(None);
        }
        let models = self.models(lambdas)?;
        let errors = self.moments.squared_errors(&models)?;
        let fits = models.into_iter().zip(errors).zip(lambdas).map(|((model, error), &lambda)| {
            let value = ObjectiveValue {
                empirical_risk: 0.5 * error.mean,
                penalty: self.penalty(&model, lambda),
            };
            (!error.is_cancelled).then_some(Fit { model, value, gap_bound: None })
        });
        Ok(fits.collect())
    }

    /// The certified optimum at `lambda`, refined against `rows` when that can gain digits.
    pub(crate) async fn fit(&self, rows: &View<'_>, lambda: f64) -> Result<Fit, OptimError> {
        let mut model = self.models(&[lambda])?.remove(0);
        let hessian = self.hessian(lambda)?;
        let error = self.moments.squared_errors(std::slice::from_ref(&model))?[0];
        let is_accurate =
            self.moments.form() == Form::Gram && self.condition(lambda) <= REFINEMENT_CONDITION;
        if is_accurate && !error.is_cancelled {
            return self.certify_from_moments(model, lambda);
        }
        for _ in 0..MAX_REFINEMENTS {
            let residuals = rows.residuals(&model, &self.moments).await?;
            let step = hessian.apply_inverse(&self.descent(&model, lambda, &residuals));
            model.weights_mut().scaled_add(1.0, &step);
            if let Some(mut bias) = model.bias_mut() {
                bias += &(residuals.mean - step.dot(&self.scaling.centres));
            }
            // Each weight is judged by its own size, unless that is lost beside the largest.
            let (changes, sizes) =
                (step * &self.scaling.scales, &model.weights() * &self.scaling.scales);
            let floor = 1e-9 * largest_magnitude(&sizes);
            if changes
                .iter()
                .zip(&sizes)
                .all(|(change, size)| change.abs() <= 1e-9 * (size.abs() + floor))
            {
                break;
            }
        }
        let residuals = rows.residuals(&model, &self.moments).await?;
        let target = self.gap_target(&model);
        self.assess(model, lambda, &hessian, &residuals).certified(target)
    }

    /// Certifies `model` with no pass over the rows.
    fn certify_from_moments(&self, model: Affine, lambda: f64) -> Result<Fit, OptimError> {
        let (residuals, target) = (self.moments.residuals(&model)?, self.gap_target(&model));
        self.assess(model, lambda, &self.hessian(lambda)?, &residuals).certified(target)
    }

    /// The objective and gap bound of any `model`, given its residuals.
    fn assess(&self, model: Affine, lambda: f64, hessian: &Hessian, residuals: &Residuals) -> Fit {
        let descent = self.descent(&model, lambda, residuals);
        let bias_gap = if self.bias { 0.5 * residuals.mean.pow2().sum() } else { 0.0 };
        let gap = 0.5 * (hessian.apply_inverse(&descent) * descent).sum().abs() + bias_gap;

        // Room for the rounding in the gradient, and then in the decomposition.
        let curvature = self.spectrum.smallest() + if self.standardize { lambda } else { 0.0 };
        let rounding = residuals.rounding * (model.features() as f64 / (2.0 * curvature)).sqrt();
        let mut error = self.spectrum.relative_error(if self.standardize { lambda } else { 0.0 });
        if let Hessian::Spectral { spectrum, .. } = hessian {
            error = error.max(spectrum.relative_error(lambda));
        }
        let gap_bound = (error < 0.5).then(|| (gap.sqrt() + rounding).powi(2) / (1.0 - error));

        let penalty = self.penalty(&model, lambda);
        let value = ObjectiveValue { empirical_risk: 0.5 * residuals.mean_square, penalty };
        Fit { model, value, gap_bound }
    }

    /// The gap that counts as solved, with room for the rounding of `model` to `f64`.
    fn gap_target(&self, model: &Affine) -> f64 {
        let summary = self.moments.summary();
        let null_risk: f64 = summary
            .scales(self.bias)
            .iter()
            .skip(model.features())
            .map(|scale| 0.5 * scale * scale)
            .sum();
        let sizes = summary.scales(false);
        let (feature_sizes, target_sizes) =
            sizes.view().split_at(ndarray::Axis(0), model.features());
        let score_sizes = model.weights().abs().dot(&feature_sizes) + target_sizes;
        GAP_TOLERANCE * null_risk + (4.0 * f64::EPSILON * score_sizes).pow2().sum()
    }

    /// −∇F in the weights, with the bias at its best.
    fn descent(&self, model: &Affine, lambda: f64, residuals: &Residuals) -> Array2<f64> {
        &residuals.correlation - &model.weights() * &self.penalty_factors(lambda)
    }

    fn penalty(&self, model: &Affine, lambda: f64) -> f64 {
        let factors = self.penalty_factors(lambda);
        let terms = model.split().0.iter().zip(factors.iter().cycle());
        0.5 * terms.map(|(weight, factor)| factor * weight * weight).sum::<f64>()
    }

    /// The penalty is Σ ½·factor·w² over the weights as given.
    fn penalty_factors(&self, lambda: f64) -> Array1<f64> {
        self.scaling
            .scales
            .mapv(|scale| if self.standardize { lambda * scale * scale } else { lambda })
    }
}
