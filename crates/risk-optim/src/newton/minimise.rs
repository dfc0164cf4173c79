//! The (proximal) quasi-Newton loop.

use ndarray::Array1;
use risk_core::NewtonLoss;
use risk_grad::Affine;
use risk_grad::vector::dot;

use super::dual::{Certificate, Yardsticks};
use super::line_search::moved;
use super::metric::Metric;
use super::problem::{Point, Problem};
use crate::OptimError;
use crate::linalg::largest_magnitude;
use crate::penalties::Penalties;

/// The most parameters for which a Hessian is formed: it takes 290 MB.
pub(crate) const DENSE_LIMIT: usize = 6000;

/// The step, as a share of the largest weight, below which the weights have settled. It is well
/// under the promised 1e-5 because a quasi-Newton step can understate the distance left.
pub(super) const SETTLED_STEP: f64 = 3e-7;

/// Steps without a new best, after which rounding is taken to be in the way.
const PATIENCE: usize = 30;

/// Steps without a new best, after which an updated Hessian is no longer trusted.
const STUCK_STEPS: usize = 5;

/// A solver's state along a path: each λ starts where the last one ended.
pub(super) struct Newton<'a, L> {
    pub(super) problem: &'a Problem<'a, L>,
    pub(super) yardsticks: Yardsticks,
    pub(super) point: Point,
    /// Where the step that was too small to take would have led.
    pub(super) next_guess: Affine,
    metric: Metric,
    pub(super) max_steps: usize,
    /// If θ is in a rotated basis: what takes each coordinate to the standardised scale.
    pub(super) sensitivities: Option<Array1<f64>>,
    /// Passes spent on slow steps since the last exact Hessian.
    wasted_passes: usize,
}

impl<'a, L: NewtonLoss> Newton<'a, L> {
    pub(super) fn new(
        problem: &'a Problem<'a, L>,
        point: Point,
        yardsticks: Yardsticks,
        metric: Metric,
        max_steps: usize,
    ) -> Self {
        Self {
            problem,
            yardsticks,
            next_guess: point.theta.clone(),
            point,
            metric,
            max_steps,
            sensitivities: None,
            wasted_passes: 0,
        }
    }

    /// Moves to `guess` if the objective is lower there.
    pub(super) fn try_start(&mut self, mut guess: Affine, penalties: &Penalties) {
        self.problem.remove_shifts(&mut guess, penalties.is_smooth());
        let value = |point: &Point| point.risk + penalties.value(point.theta.parameters());
        if let Some(point) =
            self.problem.evaluate(guess).ok().filter(|point| value(point) < value(&self.point))
        {
            self.metric.learn(&self.point, &point, penalties.is_smooth());
            self.point = point;
        }
    }

    /// Moves to the optimum, or as near as the steps allow. Returns the certificate, and whether it passes.
    pub(super) fn minimise(
        &mut self,
        penalties: &Penalties,
    ) -> Result<(Certificate, bool), OptimError> {
        let (problem, smooth, unpenalised) =
            (self.problem, penalties.is_smooth(), penalties.is_zero());
        let can_escape = unpenalised && self.can_escape();
        let (mut last_decrement, mut best_decrement, mut stalled) =
            (f64::INFINITY, f64::INFINITY, 0);
        self.metric.forget_penalty();
        let mut steps = 0;
        loop {
            // A Hessian is bought once slow steps have cost as much. Without a penalty, the
            // certificate and the test for separation both need an exact one.
            let is_stuck = stalled % PATIENCE == STUCK_STEPS && !smooth;
            if unpenalised
                || is_stuck
                || !self.metric.is_ready()
                || self.wasted_passes >= self.hessian_price()
            {
                self.metric.set_hessian(problem.hessian(&self.point, smooth));
                self.wasted_passes = 0;
            }
            let (point, theta) = (&self.point, &self.point.theta);
            let (rounding, target) =
                (self.yardsticks.slope_rounding(theta), self.yardsticks.target(theta));
            let mut step = match self.metric.step(problem, penalties, point, &self.yardsticks) {
                // Rounding in the updates can leave a nearly singular Hessian indefinite.
                Err(OptimError::Decomposition) => {
                    self.metric.set_hessian(problem.hessian(point, smooth));
                    self.metric.step(problem, penalties, point, &self.yardsticks)?
                }
                step => step?,
            };
            problem.remove_shifts(&mut step, smooth);
            let slope = dot(point.gradient.parameters(), step.parameters());
            let decrement = -(slope + penalties.slope(theta.parameters(), step.parameters(), 0.0));
            stalled = if decrement.abs() < best_decrement { 0 } else { stalled + 1 };
            best_decrement = best_decrement.min(decrement.abs());

            let is_last =
                steps >= self.max_steps || (stalled > 2 * PATIENCE && best_decrement <= target);
            let is_stationary = penalties
                .optimality_residual(theta.parameters(), point.gradient.parameters())
                <= rounding;
            let has_settled =
                self.is_settled(&step) || (!can_escape && (is_stationary || stalled > PATIENCE));
            if is_last
                || (has_settled
                    && problem.estimate_gap(penalties, point, &self.yardsticks) <= 0.5 * target)
            {
                let certificate = problem.certify(
                    penalties,
                    point,
                    unpenalised.then_some(&step),
                    &self.yardsticks,
                )?;
                let passes = has_settled && certificate.gap <= target;
                if passes || is_last {
                    self.next_guess = moved(theta, &step, 1.0);
                    return Ok((certificate, passes));
                }
            }

            let next = problem.advance(penalties, point, &step, &self.yardsticks)?;
            if can_escape && self.is_escaping(&next, decrement) {
                return Err(OptimError::Separable);
            }
            self.metric.learn(point, &next, smooth);
            self.wasted_passes += usize::from(decrement > 0.01 * last_decrement);
            (self.point, last_decrement, steps) = (next, decrement, steps + 1);
        }
    }

    /// What an exact Hessian costs, in passes over the rows.
    fn hessian_price(&self) -> usize {
        let (rows, parameters) = (self.problem.samples.rows(), self.problem.parameters());
        match parameters {
            _ if parameters > DENSE_LIMIT => usize::MAX,
            _ if rows * parameters * parameters < 1 << 20 => 0,
            _ => 1 + parameters / 12 + parameters * parameters / (36 * rows),
        }
    }

    /// Whether `step` is negligible beside the weights, and leaves every zero as it is.
    fn is_settled(&self, step: &Affine) -> bool {
        let theta = &self.point.theta;
        let floor = 16.0 * self.yardsticks.slope_rounding(theta) / self.yardsticks.curvature;
        let is_small = |step: f64, size: f64| step <= SETTLED_STEP * size + floor;
        let is_small_unrotated = self.sensitivities.as_ref().is_none_or(|sensitivities| {
            let size = |model: &Affine| largest_magnitude(&(&model.weights() * sensitivities));
            size(step) <= SETTLED_STEP * size(theta) + floor * largest_magnitude(sensitivities)
        });
        let mut changes = theta.split().0.iter().zip(step.split().0);
        is_small(largest_magnitude(step.parameters()), largest_magnitude(theta.split().0))
            && is_small_unrotated
            && changes.all(|(weight, change)| *weight == 0.0 || weight + change != 0.0)
    }

    /// Whether some row's loss keeps falling as its scores grow, as for a class or a zero count.
    fn can_escape(&self) -> bool {
        let mut best_scores = vec![0.0; self.problem.outputs()];
        (0..self.problem.samples.rows()).any(|row| {
            best_scores.copy_from_slice(self.problem.targets(row));
            self.problem.loss.link(&mut best_scores);
            best_scores.iter().any(|score| !score.is_finite())
        })
    }

    /// Whether the move to `next` shows that the optimum lies at infinity.
    fn is_escaping(&self, next: &Point, decrement: f64) -> bool {
        // Near a finite optimum the scores stop moving as the gain vanishes.
        let is_moving =
            next.scores.iter().zip(&self.point.scores).any(|(new, old)| (new - old).abs() > 0.1);
        if is_moving && decrement <= 1e-13 * self.yardsticks.null_excess {
            return true;
        }
        // If every row is on its right side, scaling the scores up takes every slope to zero.
        let (mut scores, mut slopes) =
            (vec![0.0; self.problem.outputs()], vec![0.0; self.problem.outputs()]);
        (0..self.problem.samples.rows()).all(|row| {
            scores
                .iter_mut()
                .zip(&next.scores[self.problem.span(row)])
                .for_each(|(far, score)| *far = 1e12 * score);
            self.problem.loss.value_and_gradient(&scores, self.problem.targets(row), &mut slopes);
            slopes.iter().all(|&slope| slope == 0.0)
        })
    }
}
