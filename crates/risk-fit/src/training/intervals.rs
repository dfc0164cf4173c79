//! The covariance of the fit that is handed over.

use std::sync::Arc;

use risk_core::Quantile;
use risk_grad::Affine;
use risk_grad::statistics::Misses;
use risk_optim::{COVARIANCE_LIMIT, CovarianceRequest};
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use super::{Learner, Training};
use crate::FitError;
use crate::model::Uncertainty;
use crate::order::quantile_of;

/// Intervals that were not asked for are given for up to this many parameters, besides the largest text column's levels.
const CHEAP_PARAMETERS: usize = 1000;

/// About the most residuals that a kernel's bandwidth is taken from.
const SAMPLED_MISSES: usize = 100_000;

/// The quartiles of a normal distribution are this many standard deviations apart.
const QUARTILES_APART: f64 = 1.34;

impl<'a> Training<'a> {
    /// How sure `model` is, which is the optimum at `lambda` on the `whole` of the rows, if that is wanted.
    pub(super) fn uncertainty(
        &self,
        whole: &Learner<'a>,
        model: &Affine,
        lambda: f64,
    ) -> Result<Option<Uncertainty>, FitError> {
        let Some(settings) = self.setup.estimator.intervals else { return Ok(None) };
        let dataset = self.rows.dataset();
        let request = CovarianceRequest {
            errors: settings.errors,
            groups: dataset.groups(),
            has_dispersion: whole.spec.description().has_dispersion,
            most_parameters: if settings.only_if_cheap {
                CHEAP_PARAMETERS
            } else {
                COVARIANCE_LIMIT
            },
            memory: self.setup.spare_bytes,
        };
        let mut loss = Arc::clone(&whole.loss);
        if let Some(quantile) = whole.spec.get(&Quantile::QUANTILE) {
            let model = whole.path.scaling().to_stored(model.clone());
            let stride = self.rows.rows().div_ceil(SAMPLED_MISSES).max(1);
            let misses = self.run(whole.rows.reduce(Misses { model, stride }))?;
            let bandwidth = bandwidth(misses, quantile, whole.path.summary().weight);
            loss = Arc::new(Quantile::new(quantile)?.with_kernel(bandwidth));
        }
        let covariance = self.run(whole.path.covariance(loss, model, lambda, request))?;
        let mixing = self
            .terms
            .loadings
            .clone()
            .map(|loadings| (dataset.schema().places_in_all(), loadings));
        let is_searched = dataset.without_auto_terms().is_some()
            || !dataset.term_request().bands.named.is_empty();
        Ok(Some(Uncertainty::new(
            settings,
            covariance,
            model.outputs(),
            mixing,
            lambda == 0.0 && !is_searched,
        )))
    }
}

/// Hall and Sheather's bandwidth for this `quantile` of so many `rows`, in the units of their weighted `misses`.
fn bandwidth(mut misses: Vec<(f64, f64)>, quantile: f64, rows: f64) -> f64 {
    let normal = Normal::standard();
    let score = normal.inverse_cdf(quantile);
    let shape = 1.5 * normal.pdf(score).powi(2) / (2.0 * score * score + 1.0);
    let mut reach = (normal.inverse_cdf(0.975).powi(2) * shape / rows).cbrt();
    while reach >= quantile.min(1.0 - quantile) {
        reach /= 2.0;
    }
    let mean = |part: &dyn Fn(f64) -> f64| {
        let total = misses.iter().map(|&(miss, weight)| weight * part(miss)).sum::<f64>();
        total / misses.iter().map(|(_, weight)| weight).sum::<f64>()
    };
    let centre = mean(&|miss| miss);
    let deviation = mean(&|miss| (miss - centre).powi(2)).sqrt();
    let robust =
        (quantile_of(&mut misses, 0.75) - quantile_of(&mut misses, 0.25)) / QUARTILES_APART;
    // Where most rows are on the fit, their quartiles say nothing.
    let spread = if robust > 1e-6 * deviation { robust.min(deviation) } else { deviation };
    spread.max(1e-100)
        * (normal.inverse_cdf(quantile + reach) - normal.inverse_cdf(quantile - reach))
}
