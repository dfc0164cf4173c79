//! The last digits of a fit whose loss has a kink.
//!
//! Only the rows near the fit decide those. The others are joined into two, one above the fit and one below, at their mean
//! features and targets. By convexity that can only lower the loss, so a lower bound on the joined rows holds for all the rows.

use std::sync::Arc;

use risk_core::ObjectiveValue;
use risk_grad::Affine;

use super::Path;
use crate::fit::KINKED_GAP_TOLERANCE;
use crate::newton::{Newton, solve_unpenalised};
use crate::problem::{Curved, Problem};
use crate::{Algorithm, Fit, OptimError, Start};

/// The share of its objective that the gap of a fit along a path may be. That moves a held-out error by far less than its noise.
pub(super) const SLACK: f64 = 1e-3;

/// About so many rows are kept for each parameter, and at least so many.
const ROWS_PER_PARAMETER: usize = 60;
const LEAST_ROWS: usize = 2000;

/// If some of the joined rows cross the fit, this many times as many are kept.
const GROWTH: usize = 4;

/// The most values in the rows that are kept.
const MOST_VALUES: usize = 1 << 21;

/// A standardised weight below this share of the null model's loss is tried at zero.
const FAINT_WEIGHT: f64 = 1e-8;

impl Path<'_> {
    /// The certified optimum at `lambda`.
    pub(super) async fn fit_kinked(&mut self, lambda: f64) -> Result<Fit, OptimError> {
        let fit = self.solve_kinked(lambda).await?;
        // Tied targets make weights of exactly zero, which smoothing only nears.
        let problem = &mut self.problem.clone();
        let mut theta = problem.scaling.to_standardised(&fit.model);
        let faint = FAINT_WEIGHT * self.null.sizes.excess;
        if theta.split().0.iter().all(|&weight| weight == 0.0 || weight.abs() > faint) {
            return Ok(fit);
        }
        theta.weights_mut().mapv_inplace(|weight| if weight.abs() > faint { weight } else { 0.0 });
        problem.smooth(0.0);
        let point = problem.evaluate(problem.confined(theta), Curved::NoRows).await?;
        let penalty = problem.penalties(lambda).value(point.theta.parameters());
        let value = ObjectiveValue { empirical_risk: point.risk, penalty };
        let gap_bound = fit.gap_bound.map(|gap| gap + (value.total() - fit.value.total()).max(0.0));
        let passes =
            gap_bound.is_some_and(|gap| gap <= KINKED_GAP_TOLERANCE * self.null.sizes.excess);
        Ok(if passes {
            Fit { model: problem.scaling.to_raw(&point.theta), value, gap_bound }
        } else {
            fit
        })
    }

    async fn solve_kinked(&mut self, lambda: f64) -> Result<Fit, OptimError> {
        let size = self.problem.size();
        let is_narrow = !size.is_remote
            && matches!(self.plan.algorithm, Algorithm::Newton { may_form_hessian: true, .. });
        let mut kept = (ROWS_PER_PARAMETER * size.parameters).max(LEAST_ROWS);
        let (rows, row_values) = (self.summary.rows, size.dense + size.entries as usize + 4);
        let is_worthwhile =
            |kept: usize| is_narrow && 3 * kept < rows && kept * row_values <= MOST_VALUES;
        if is_worthwhile(kept) {
            let rough = self.solve_one(lambda).await?.model;
            while is_worthwhile(kept) {
                if let Some(fit) = self.finish_near(&rough, lambda, kept).await? {
                    return Ok(fit);
                }
                kept *= GROWTH;
            }
            self.last = Some(rough);
        } else if self.plan.algorithm == Algorithm::WorkingSet && lambda > 0.0 {
            // Its stops on the way to λ need no more than the slack.
            self.solve_one(lambda).await?;
        }
        self.solved.clear();
        self.release();
        let slack = std::mem::take(&mut self.problem.slack);
        let fit = self.solve_one(lambda).await;
        self.problem.slack = slack;
        self.solved.clear();
        self.release();
        fit
    }

    /// The optimum from about so many rows that are nearest to the `rough` model, if it is proven for them all.
    async fn finish_near(
        &self,
        rough: &Affine,
        lambda: f64,
        kept: usize,
    ) -> Result<Option<Fit>, OptimError> {
        let whole = &self.problem;
        let stored = whole.scaling.to_stored(rough.clone());
        let share = kept as f64 / self.summary.rows as f64;
        let (rows, scaling, reach) = whole.stored.near(&whole.scaling, stored, share).await?;
        let features = (*whole.features).clone();
        let mut near =
            Problem { scaling: Arc::new(scaling), slack: 0.0, ..whole.on(rows, features) };
        near.smooth((0.1 * reach).max(1e-6 * whole.loss.width().unwrap_or_default()));

        let start = whole.confined(whole.scaling.to_standardised(rough));
        let solved = if lambda == 0.0 && self.bounds.is_empty() {
            solve_unpenalised(&near, &self.null, Some(&start)).await
        } else {
            let point = near.evaluate(start, Curved::NoRows).await?;
            let mut newton =
                Newton::new(near.clone(), point, self.null.sizes, Start::Hessian, true)?;
            newton.solve(lambda).await.map(|(fit, _)| fit)
        };
        let fit = match solved {
            Err(OptimError::NotCertified { .. } | OptimError::Decomposition) => return Ok(None),
            solved => solved?,
        };
        let theta = whole.confined(near.scaling.to_standardised(&fit.model));
        let mut kinked = whole.clone();
        kinked.smooth(0.0);
        let risk = kinked.evaluate(theta.clone(), Curved::NoRows).await?.risk;
        // Unless a joined row has crossed the fit, the two losses differ only by rounding.
        let crossed = (risk - fit.value.empirical_risk).max(0.0);
        let tolerances = self.null.sizes.tolerances(&theta, &whole.features);
        let gap = fit.gap_bound.map(|gap| gap + crossed);
        let passes = |&gap: &f64| {
            crossed <= tolerances.gap
                && gap <= KINKED_GAP_TOLERANCE * self.null.sizes.excess + 4.0 * tolerances.value
        };
        Ok(gap.filter(passes).map(|gap| Fit {
            model: whole.scaling.to_raw(&theta),
            value: ObjectiveValue { empirical_risk: risk, ..fit.value },
            gap_bound: Some(gap),
        }))
    }
}
