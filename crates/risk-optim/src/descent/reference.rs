//! The objective that a descent follows, and the optimum that it is measured against.
//!
//! The optimum is solved for only once a figure needs it.

use std::sync::Arc;

use risk_core::{NewtonLoss, ObjectiveValue};
use risk_grad::vector::add_scaled;
use risk_grad::{Affine, GradError, Objective, Scaling};

use crate::fit::GAP_TOLERANCE;
use crate::linalg::largest_magnitude;
use crate::problem::{Curved, Problem};
use crate::{Demand, Fit, OptimError, Path, Plan, Solver};

/// The distance from the optimum, as a share of the largest weight, at which a run has converged.
const WEIGHT_TOLERANCE: f64 = 1e-6;

pub(super) struct Reference<'p, 'a> {
    pub(super) path: &'p mut Path<'a>,
    /// The mean loss in the coordinates that the descent moves in: those that the penalty sees.
    pub(super) problem: Problem<'a>,
    pub(super) lambda: f64,
    optimum: Option<Result<Fit, OptimError>>,
}

/// A path on the samples of `objective` as they are, which is solved only if need be.
pub(super) async fn path_of<'a>(
    objective: &'a Objective<'a, impl NewtonLoss>,
    bias: bool,
) -> Result<Path<'a>, OptimError> {
    let solver =
        Solver { bias, standardize: false, reduction: objective.reduction, ..Solver::default() };
    let view = objective.samples.view();
    let plan = Plan::choose(
        &solver,
        &objective.loss,
        view.shape(),
        Demand::one_fit(objective.penalty.lambda()),
        usize::MAX,
    );
    Path::start(&solver, Arc::new(&objective.loss), &view, plan.in_reserve()).await
}

impl<'p, 'a> Reference<'p, 'a> {
    pub(super) fn new(path: &'p mut Path<'a>, lambda: f64) -> Result<Self, OptimError> {
        if path.problem.penalty.ridge_strength() != Some(1.0) || !path.is_plain_ridge {
            return Err(OptimError::Inapplicable {
                setting: "a penalty other than plain ridge",
                method: "descent",
            });
        }
        let mut problem = path.problem.clone();
        if !path.standardize {
            problem.scaling = Arc::new(Scaling::filling(&path.summary, problem.stored.shape()));
            problem.view = problem.stored.clone();
        }
        Ok(Self { path, problem, lambda: risk_core::L2::new(lambda)?.lambda(), optimum: None })
    }

    /// How far the null model's loss is above the least that the loss can take.
    pub(super) fn null_excess(&self) -> f64 {
        self.path.null.sizes.excess * self.path.risk_scale
    }

    /// F and ∇F at `theta`, unless they overflow.
    pub(super) async fn evaluate(
        &self,
        theta: &Affine,
    ) -> Result<Option<(ObjectiveValue, Affine)>, GradError> {
        let point = self.problem.evaluate(theta.clone(), Curved::NoRows).await?;
        let weights = theta.split().0;
        let mut gradient = theta.zeros_like();
        add_scaled(gradient.parameters_mut(), self.path.risk_scale, point.gradient.parameters());
        add_scaled(gradient.split_mut().0, self.lambda, weights);
        let penalty = 0.5 * self.lambda * weights.iter().map(|weight| weight * weight).sum::<f64>();
        let value = ObjectiveValue { empirical_risk: point.risk * self.path.risk_scale, penalty };
        Ok(value.total().is_finite().then_some((value, gradient)))
    }

    /// The certified optimum, in the descent's coordinates.
    pub(super) async fn optimum(&mut self) -> Result<&Fit, OptimError> {
        let solved = match self.optimum.take() {
            Some(solved) => solved,
            None => {
                let observer = self.path.problem.observer.take();
                let fit = self.path.fit(self.lambda).await;
                self.path.problem.observer = observer;
                fit.map(|fit| Fit {
                    model: self.problem.scaling.to_standardised(&fit.model),
                    ..fit
                })
            }
        };
        self.optimum.insert(solved).as_ref().map_err(Clone::clone)
    }

    /// The optimum, unless there is none that can be had.
    pub(super) async fn any_optimum(&mut self) -> Result<Option<Fit>, OptimError> {
        match self.optimum().await {
            Err(
                OptimError::Separable
                | OptimError::TooManyParameters { .. }
                | OptimError::NotCertified { .. },
            ) => Ok(None),
            solved => solved.map(|fit| Some(fit.clone())),
        }
    }

    /// The work of a solve, in the units of [`Size`](crate::size::Size).
    pub(super) fn solve_work(&self) -> f64 {
        let size = self.problem.size();
        let iterative =
            if self.lambda > 0.0 { 30.0 * size.pass_work() } else { 8.0 * size.hessian_work() };
        let direct = size.gram_work() + size.spectrum_work();
        if !self.problem.is_quadratic() {
            iterative
        } else if self.lambda > 0.0 {
            direct.min(iterative)
        } else {
            direct
        }
    }

    /// An upper bound on F − F* at `theta`, where the objective has this `value`. It is exact if
    /// the optimum is known or `may_solve`, and is otherwise a duality gap.
    pub(super) async fn gap_bound(
        &mut self,
        theta: &Affine,
        value: ObjectiveValue,
        may_solve: bool,
    ) -> Result<Option<f64>, OptimError> {
        let best =
            if may_solve || self.optimum.is_some() { self.any_optimum().await? } else { None };
        let Some((best, best_gap)) =
            best.and_then(|best| Some((best.value.total(), best.gap_bound?)))
        else {
            let assessed =
                self.path.assess(&self.problem.scaling.to_raw(theta), self.lambda).await?;
            // The weight of a constant feature is lost on the way, and with it some of the penalty.
            return Ok(assessed
                .gap_bound
                .map(|gap| gap + (value.total() - assessed.value.total()).max(0.0)));
        };
        Ok(Some((value.total() - best).max(0.0) + best_gap + self.rounding(theta, value)))
    }

    /// The rounding in F at `theta`: from its sum, and from the scores.
    fn rounding(&self, theta: &Affine, value: ObjectiveValue) -> f64 {
        let raw = self.problem.scaling.to_raw(theta);
        let spreads = self.path.summary.scales(self.path.standardize && self.problem.bias);
        let terms = raw.split().0.iter().zip(spreads.iter().take(raw.features()).cycle());
        let scores: f64 = terms.map(|(weight, spread)| weight.abs() * spread).sum::<f64>()
            + largest_magnitude(theta.split().1);
        let sizes = &self.path.null.sizes;
        let error = 4.0 * f64::EPSILON * scores;
        16.0 * f64::EPSILON * value.total().abs()
            + self.path.risk_scale * error * (sizes.slope + sizes.curvature * error)
    }

    /// Whether `theta` has reached the accuracy that [`Solver`] promises.
    pub(super) async fn is_solved(
        &mut self,
        theta: &Affine,
        value: ObjectiveValue,
        gradient: &Affine,
        smoothness: f64,
    ) -> Result<bool, OptimError> {
        let excess = self.null_excess();
        let stationary =
            64.0 * f64::EPSILON * (smoothness * theta.norm() + (smoothness * excess).sqrt());
        // The gap is at least ‖∇F‖²/2L, which rules out most steps for free.
        if gradient.norm() > stationary
            && gradient.norm().powi(2) / (2.0 * smoothness) > GAP_TOLERANCE * excess
        {
            return Ok(false);
        }
        let rounding = self.rounding(theta, value);
        let scales = &self.path.problem.scaling.scales * &self.problem.scaling.inverse_scales;
        let best = self.optimum().await?;
        let size = |weights: ndarray::Array2<f64>| largest_magnitude(&(weights * &scales));
        // Where the optimum is not unique, or has no weights, only a vanishing gradient is left to go by.
        let is_close = gradient.norm() <= stationary
            || size(&theta.weights() - &best.model.weights())
                <= WEIGHT_TOLERANCE * size(theta.weights().to_owned());
        Ok(is_close
            && value.total() - best.value.total() <= 0.5 * GAP_TOLERANCE * excess + 2.0 * rounding)
    }
}
