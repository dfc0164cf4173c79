//! The covariance of the fit that is handed over.

use risk_grad::Affine;
use risk_optim::{COVARIANCE_LIMIT, CovarianceRequest};

use super::{Learner, Training};
use crate::FitError;
use crate::model::Uncertainty;

/// Intervals that were not asked for are given for up to this many parameters, besides the largest text column's levels.
const CHEAP_PARAMETERS: usize = 1000;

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
        let covariance = self.run(whole.path.covariance(model, lambda, request))?;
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
