//! From an estimator's settings to what a solver takes.

use risk_core::L2;
use risk_data::Dataset;
use risk_optim::Solver;

use super::rules;
use crate::spec::SettingError;
use crate::terms::ChosenTerms;
use crate::{Estimator, FitError, Threshold, target};

/// Checks the settings, and returns `dataset` with its target as the loss takes it.
pub(crate) fn prepare<'a>(
    estimator: &Estimator,
    dataset: &Dataset<'a>,
    lambdas: &[f64],
) -> Result<Dataset<'a>, FitError> {
    estimator.penalty()?;
    for &lambda in lambdas {
        L2::new(lambda)?;
    }
    if let Some(threshold) = estimator.threshold {
        threshold.given().map(Threshold::check).transpose()?;
        Threshold::suit(estimator.loss.kind())?;
    }
    estimator.refuse_conflicts(dataset.weight_rules(), dataset.schema().offset.as_ref())?;
    if !dataset.term_request().bands.named.is_empty() {
        SettingError::refuse_if(
            estimator.descent.is_some(),
            "bands",
            "applies only to `solver=auto`",
        )?;
        SettingError::refuse_if(
            !estimator.bias,
            "bands",
            "needs an intercept, which the steps start from",
        )?;
    }
    SettingError::refuse_if(
        estimator.descent.is_some() && dataset.remote_rows().is_some(),
        "solver",
        "does not apply to rows on a cluster",
    )?;
    rules::check_bounds(dataset)?;
    target::prepared(estimator.loss, dataset)
}

/// The solver for the features of `dataset` and `terms`.
pub(super) fn solver(
    estimator: &Estimator,
    dataset: &Dataset,
    terms: &ChosenTerms,
) -> Result<Solver, FitError> {
    let schema = dataset.schema();
    // Sparse features that are stored as numbers are still not scaled, and a descent takes all as they are.
    let is_raw =
        !schema.lifted.is_empty() || (estimator.descent.is_some() && !schema.sparse.is_empty());
    let mut solver = Solver {
        penalty: estimator.penalty()?,
        bias: estimator.bias,
        standardize: estimator.standardize && !is_raw,
        reduction: estimator.reduction,
        ..Solver::default()
    };
    rules::apply(&mut solver, dataset, terms)?;
    Ok(solver)
}
