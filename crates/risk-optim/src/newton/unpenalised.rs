//! λ = 0, where there may be many optima, or none.

use std::sync::Arc;

use ndarray::Array2;
use risk_grad::Affine;
use risk_grad::remote::Parcel;
use risk_grad::statistics::{ScoredRows, SlopeRule};
use serde::{Deserialize, Serialize};

use super::line_search::Line;
use super::{Newton, Rotated};
use crate::linalg::product;
use crate::penalties::ActiveSet;
use crate::problem::{Curved, NullModel, Problem, SharedLoss};
use crate::ridge::Ridge;
use crate::tolerances::Tolerances;
use crate::{Fit, OptimError, Start};

/// Past this condition number a Hessian has too few digits left, and the features are rotated first.
const ROTATION_CONDITION: f64 = 1e9;

/// Exact steps that have not settled after so many never will.
const EXACT_STEPS: usize = 60;

/// The optimum of least standardised norm, from `start` if there is one.
pub(crate) async fn solve_unpenalised(
    problem: &Problem<'_>,
    null: &NullModel,
    start: Option<&Affine>,
) -> Result<Fit, OptimError> {
    if null.sizes.can_escape && has_pure_indicator(problem).await? {
        return Err(OptimError::Separable);
    }
    let ridge =
        Ridge::accurate_at(problem, Arc::new(problem.stored.moments(problem.form)?), true, 0.0)?;
    let (basis, features) = (ridge.spectrum.basis.clone(), ridge.spectrum.basis.ncols());
    let is_delicate =
        ridge.spectrum.condition(0.0) > ROTATION_CONDITION || features > problem.size().rows;
    if is_delicate && let Some(mut rotated) = Rotated::new(problem, ridge, null).await? {
        return rotated.solve(0.0).await;
    }
    let mut theta = start.unwrap_or(&null.point.theta).clone();
    let flat = (basis.nrows() < features)
        .then(|| Array2::eye(features) - product(basis.t(), basis.view()));
    if let Some(projector) = &flat {
        let unseen = product(theta.weights(), projector.view());
        theta.weights_mut().scaled_add(-1.0, &unseen);
    }
    problem.remove_shifts(&mut theta, true);
    let point = problem.evaluate(theta, Curved::Sample).await?;
    let mut newton = Newton::new(problem.clone(), point, null.sizes, Start::Gram, true)?;
    if let Some(projector) = flat {
        newton.preconditioner.avoid(projector);
    }
    Ok(newton.solve(0.0).await?.0)
}

/// The same by exact steps that eliminate the largest text column, from the null model.
pub(crate) async fn solve_by_elimination(
    problem: &Problem<'_>,
    null: &NullModel,
) -> Result<Fit, OptimError> {
    if null.sizes.can_escape && has_pure_indicator(problem).await? {
        return Err(OptimError::Separable);
    }
    let problem = Problem { max_steps: problem.max_steps.min(EXACT_STEPS), ..problem.clone() };
    let point = problem.evaluate(null.point.theta.clone(), Curved::NoRows).await?;
    let mut newton = Newton::new(problem, point, null.sizes, Start::Diagonal, true)?;
    newton.preconditioner.eliminate();
    Ok(newton.solve(0.0).await?.0)
}

/// Whether the rows of some level or flag are best fitted by an infinite score, as those of one class are,
/// which its bounds allow.
pub(crate) async fn has_pure_indicator(problem: &Problem<'_>) -> Result<bool, OptimError> {
    let shape = problem.stored.shape();
    let mut indicators = shape.numbers..shape.features() - shape.sparse;
    if indicators.is_empty() {
        return Ok(false);
    }
    let sums = problem
        .stored
        .pull_back_each(vec![
            (problem.zeros(), None, Tally::Rows),
            (problem.zeros(), None, Tally::Targets),
        ])
        .await?;
    Ok(indicators.any(|feature| {
        let share = sums[0].gradient.weights_of(0)[feature];
        let mut scores: Vec<f64> =
            sums[1].gradient.weights().column(feature).iter().map(|sum| sum / share).collect();
        problem.loss.link(&mut scores);
        let [lower, upper] = problem.features.bounds_of(feature);
        // Among several classes, one escapes by leaving the others behind.
        let is_open = |score: f64| {
            score == lower || score == upper || (scores.len() > 1 && lower.is_infinite())
        };
        share > 0.0 && scores.iter().any(|&score| score.is_infinite() && is_open(score))
    }))
}

/// r = 1, or r = y.
#[derive(Serialize, Deserialize)]
pub(crate) enum Tally {
    Rows,
    Targets,
}

impl SlopeRule for Tally {
    fn parcel(&self) -> Option<Parcel> {
        Parcel::of(self)
    }

    fn sums(&self) -> usize {
        0
    }

    fn apply(&self, rows: &ScoredRows, slopes: &mut [f64], _: &mut [f64], _: &mut Vec<f64>) {
        match self {
            Self::Rows => slopes.fill(1.0),
            Self::Targets => slopes.copy_from_slice(rows.targets),
        }
    }
}

impl Newton<'_> {
    /// Whether the exact Newton step along `line` shows that the optimum lies at infinity.
    pub(super) async fn is_escaping(&self, line: &Line) -> Result<bool, OptimError> {
        let [moving, unseparated] = self.rows_under(line).await?;
        // Near a finite optimum the scores stop moving as the gain vanishes.
        Ok(!unseparated || (moving && line.descent <= 1e-11 * self.sizes.excess))
    }

    /// The same within bounds, for any step on `active`: it gains nothing, yet moves scores with no bound ahead.
    pub(super) async fn is_drifting(
        &self,
        line: &Line,
        active: &ActiveSet,
        tolerances: Tolerances,
    ) -> Result<bool, OptimError> {
        let is_suspect = line.descent <= tolerances.gap
            && line.step.norm() > 1e-2
            && active.reach(self.point.theta.parameters(), line.step.parameters()) > 1e4;
        Ok(is_suspect && self.rows_under(line).await?[0])
    }

    /// Whether the step moves any row's scores, and whether it leaves any off its right side.
    async fn rows_under(&self, line: &Line) -> Result<[bool; 2], OptimError> {
        let rule = Escape(Arc::clone(&self.problem.loss));
        let shares = self.problem.pull_back(&self.point.theta, Some(&line.step), rule).await?.means;
        Ok([shares[0], shares[1]].map(|share| share > 0.0))
    }
}

/// Sums the rows whose scores a step moves, and those that are not on their right side after it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Escape<'a>(#[serde(with = "risk_grad::remote::loss")] SharedLoss<'a>);

impl SlopeRule for Escape<'_> {
    fn parcel(&self) -> Option<Parcel> {
        Parcel::of(self)
    }

    fn sums(&self) -> usize {
        2
    }

    fn apply(
        &self,
        rows: &ScoredRows,
        slopes: &mut [f64],
        sums: &mut [f64],
        values: &mut Vec<f64>,
    ) {
        let outputs = slopes.len() / rows.weights.len();
        // Scaling up the scores of a row on its right side takes its slopes to zero.
        let far: Vec<f64> = rows
            .products()
            .zip(rows.changes)
            .map(|(score, change)| 1e12 * (score + change))
            .collect();
        values.resize(rows.weights.len(), 0.0);
        self.0.values_and_gradients(&far, rows.targets, slopes, values);
        let any_above = |values: &[f64], limit: f64| {
            let marks = values
                .chunks_exact(outputs)
                .map(|row| f64::from(!row.iter().all(|value| value.abs() <= limit)));
            rows.total(&mut marks.collect::<Vec<_>>())
        };
        sums.copy_from_slice(&[any_above(rows.changes, 0.1), any_above(slopes, 0.0)]);
        slopes.fill(0.0);
    }
}
