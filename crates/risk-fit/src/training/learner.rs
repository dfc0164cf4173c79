//! One training set's path, by the exact solver or by descent.

use std::sync::Arc;

use risk_core::{Huber, LossSpec, NewtonLoss, Parameter};
use risk_grad::View;
use risk_optim::{Algorithm, Descent, DescentRun, Fit, OptimError, Path, Solver, Trace};

use super::{Setup, huber};
use crate::FitError;
use crate::spec::SettingError;

pub(crate) struct Learner<'a> {
    pub(crate) path: Path<'a>,
    pub(super) rows: View<'a>,
    pub(super) loss: Arc<dyn NewtonLoss>,
    /// The same loss, with what was estimated of it.
    pub(super) spec: LossSpec,
    descent: Option<Descent>,
    /// How many λ are worth solving at once.
    pub(crate) batch: usize,
}

impl<'a> Learner<'a> {
    /// Settles the loss on `rows`, and summarises them.
    pub(super) async fn start(setup: &Setup<'a>, rows: &View<'a>) -> Result<Self, FitError> {
        let Setup { estimator, solver, plan, .. } = setup;
        let mut spec = estimator.loss;
        while let Some(parameter) = spec.unestimated() {
            spec = spec.with(parameter, estimate(parameter, solver, rows).await?)?;
        }
        let loss = spec.build();
        let path = Path::start(solver, Arc::clone(&loss), rows, *plan).await?;
        let solves_each = estimator.descent.is_some()
            || (matches!(plan.algorithm, Algorithm::Newton { .. } | Algorithm::Rotated)
                && !plan.is_side_by_side);
        Ok(Self {
            path,
            rows: rows.clone(),
            loss,
            spec,
            descent: estimator.descent,
            batch: if solves_each { 1 } else { plan.batch },
        })
    }

    pub(crate) fn observed(self, observer: impl Fn(f64) + Send + Sync + 'a) -> Self {
        Self { path: self.path.observed(observer), ..self }
    }

    pub(super) fn only_for_scoring(self) -> Self {
        Self { path: self.path.only_for_scoring(), ..self }
    }

    /// Adds the fit at each of `lambdas` to `fits`, as far as they succeed.
    pub(crate) async fn solve(
        &mut self,
        lambdas: &[f64],
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        let Some(descent) = self.descent else { return self.path.solve(lambdas, fits).await };
        for &lambda in lambdas {
            fits.push(
                Descent { trace: Trace::Off, ..descent }
                    .run_along(&mut self.path, lambda)
                    .await?
                    .fit,
            );
        }
        Ok(())
    }

    /// Solves at `lambdas` only so that the path knows them. A λ that fails here is tried again if it is wanted.
    pub(super) async fn solve_ahead(&mut self, lambdas: &[f64]) {
        for batch in lambdas.chunks(self.batch) {
            if self.solve(batch, &mut Vec::new()).await.is_err() {
                return;
            }
        }
    }

    /// The fit that is to be handed over, and the descent that found it.
    pub(super) async fn fit(
        &mut self,
        lambda: f64,
    ) -> Result<(Fit, Option<DescentRun>), OptimError> {
        let Some(descent) = self.descent else { return Ok((self.path.fit(lambda).await?, None)) };
        let run = descent.run_along(&mut self.path, lambda).await?;
        Ok((run.fit.clone(), Some(run)))
    }
}

/// The value that `rows` give a `parameter` of the loss.
async fn estimate(
    parameter: &Parameter,
    solver: &Solver,
    rows: &View<'_>,
) -> Result<f64, FitError> {
    if parameter.name == Huber::DELTA.name {
        return huber::default_delta(solver, rows).await;
    }
    Err(SettingError::conflict(parameter.name, "must be given").into())
}
