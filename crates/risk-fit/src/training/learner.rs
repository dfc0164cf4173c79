//! One training set's path, by the exact solver or by descent.

use std::sync::Arc;

use risk_core::{LossKind, LossSpec, NegativeBinomial, NewtonLoss};
use risk_grad::View;
use risk_optim::{Algorithm, Descent, DescentRun, Fit, OptimError, Path, Solver, Trace};

use super::{Setup, huber, theta};
use crate::FitError;
use crate::spec::SettingError;

/// The most times that the weights are fitted again at a new θ.
const MOST_TURNS: usize = 50;

pub(crate) struct Learner<'a> {
    pub(crate) path: Path<'a>,
    pub(super) rows: View<'a>,
    pub(super) loss: Arc<dyn NewtonLoss>,
    /// The same loss, with what was estimated of it.
    pub(super) spec: LossSpec,
    /// Whether the fit that is handed over finds its own θ.
    seeks_theta: bool,
    descent: Option<Descent>,
    /// How many λ are worth solving at once.
    pub(crate) batch: usize,
}

impl<'a> Learner<'a> {
    /// Settles the loss on `rows`, unless that was `studied` elsewhere, and summarises them.
    pub(super) async fn start(
        setup: &Setup<'a>,
        rows: &View<'a>,
        studied: Option<LossSpec>,
    ) -> Result<Self, FitError> {
        let Setup { estimator, solver, plan, .. } = setup;
        let spec = settled(studied.unwrap_or(estimator.loss), solver, rows).await?;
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
            seeks_theta: estimator.loss.kind() == LossKind::NegativeBinomial
                && estimator.loss.unestimated().is_some(),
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

    /// As [`solve`](Self::solve), for one λ.
    pub(super) async fn solve_at(&mut self, lambda: f64) -> Result<Fit, OptimError> {
        let mut fits = Vec::new();
        self.solve(&[lambda], &mut fits).await?;
        Ok(fits.remove(0))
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
    pub(super) async fn fit(&mut self, lambda: f64) -> Result<(Fit, Option<DescentRun>), FitError> {
        if let Some(descent) = self.descent {
            let run = descent.run_along(&mut self.path, lambda).await?;
            return Ok((run.fit.clone(), Some(run)));
        }
        let mut fit = self.path.fit(lambda).await?;
        // The weights and θ hardly depend on each other, so a few turns settle both.
        for _ in 0..if self.seeks_theta { MOST_TURNS } else { 0 } {
            let theta = self.spec.get(&NegativeBinomial::THETA);
            let stored = self.path.scaling().to_stored(fit.model.clone());
            let likeliest = theta::likeliest_loss(&self.rows, stored, theta).await?;
            let has_settled = match (theta, likeliest.get(&NegativeBinomial::THETA)) {
                (Some(old), Some(new)) => (new / old).ln().abs() <= 10.0 * theta::SETTLED_STEP,
                (old, new) => old == new,
            };
            if has_settled {
                break;
            }
            (self.spec, self.loss) = (likeliest, likeliest.build());
            self.path.change_loss(Arc::clone(&self.loss), fit.model).await?;
            fit = self.path.fit(lambda).await?;
        }
        Ok((fit, None))
    }
}

/// `loss`, with what `rows` give any parameter that it lacks.
pub(super) async fn settled(
    loss: LossSpec,
    solver: &Solver,
    rows: &View<'_>,
) -> Result<LossSpec, FitError> {
    match (loss.unestimated(), loss.kind()) {
        (None, _) => Ok(loss),
        (Some(delta), LossKind::Huber) => {
            Ok(loss.with(delta, huber::default_delta(solver, rows).await?)?)
        }
        (Some(_), LossKind::NegativeBinomial) => theta::first_loss(solver, rows).await,
        (Some(parameter), _) => Err(SettingError::conflict(parameter.name, "must be given").into()),
    }
}
