//! The two ways from rows to models: through their moments, or with the rows themselves in memory.

mod held_out;
mod holes;
mod huber;
mod memory;
mod moments;
mod rows;
mod summary;
mod training;

use std::ops::Range;

use rayon::prelude::*;
use risk_core::HalfSquared;
use risk_data::{Split, Subset};
use risk_grad::Affine;
use risk_optim::{LambdaScale, OptimError};

use crate::{Estimate, Estimator, FitError, Fitted, LossKind};
pub(crate) use memory::for_rows as memory_for_rows;
pub(crate) use training::Training;

/// How one fold's models did.
#[derive(Debug)]
pub(crate) struct FoldResult {
    /// The total weight of the held-out rows.
    pub(crate) weight: f64,
    /// One for each λ. Only λ = 0 can fail without failing the fold.
    pub(crate) trials: Vec<Result<Trial, OptimError>>,
    /// The held-out error of the model with no weights.
    pub(crate) bias_only: Estimate,
}

/// One model of one fold.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Trial {
    pub(crate) train_error: f64,
    pub(crate) validation_error: Estimate,
    pub(crate) nonzero_weights: usize,
}

/// Fits on a fixed set of rows.
pub(crate) trait Route {
    /// Where λ starts to matter.
    fn lambda_scale(&self) -> Result<LambdaScale, FitError>;

    /// Fits every λ without each fold of `split` in turn, calling `on_fold` after each.
    fn validate(
        &mut self,
        split: &Split,
        lambdas: &[f64],
        on_fold: &(dyn Fn() + Sync),
    ) -> Result<Vec<FoldResult>, FitError>;

    /// The model at `lambda`, on all the rows.
    fn fit(&self, lambda: f64) -> Result<Fitted, FitError>;

    /// The model at each λ, on all the rows and all the schema's features.
    fn path(&mut self, lambdas: &[f64]) -> Result<Vec<Affine>, FitError>;
}

/// The route for `rows`, which `split` may divide into folds.
pub(crate) fn choose<'a>(
    estimator: &'a Estimator,
    rows: Subset<'a>,
    split: Option<&Split>,
) -> Result<Box<dyn Route + 'a>, FitError> {
    let folds = split.map_or(0, Split::folds);
    Ok(if works_on_moments(estimator, &rows) {
        Box::new(moments::MomentRoute::new(estimator, rows, folds)?)
    } else {
        Box::new(rows::RowRoute::new(estimator, rows, folds)?)
    })
}

pub(crate) fn works_on_moments(estimator: &Estimator, rows: &Subset) -> bool {
    let schema = rows.dataset().schema();
    estimator.loss == LossKind::Squared
        && estimator.descent.is_none()
        && estimator.solver(schema).works_on_moments(&HalfSquared, rows.rows(), schema.features())
}

fn count_nonzero(model: &Affine) -> usize {
    model.split().0.iter().filter(|&&weight| weight != 0.0).count()
}

/// Tries `folds` in parallel, at most `at_once` at a time. Of several errors, the first fold's wins.
fn in_batches(
    folds: Range<usize>,
    at_once: usize,
    try_fold: impl Fn(usize) -> Result<FoldResult, FitError> + Sync,
) -> Result<Vec<FoldResult>, FitError> {
    let batches = folds.clone().step_by(at_once).flat_map(|start| {
        let batch = (start..folds.end.min(start + at_once)).into_par_iter();
        batch.with_max_len(1).map(&try_fold).collect::<Vec<_>>()
    });
    batches.collect()
}
