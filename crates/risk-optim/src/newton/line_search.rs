//! How far to go along a step.

use risk_core::NewtonLoss;
use risk_grad::Affine;
use risk_grad::vector::{add_scaled, dot};

use super::dual::Yardsticks;
use super::problem::{Point, Problem};
use crate::OptimError;
use crate::penalties::Penalties;

/// θ + t·`step`.
pub(super) fn moved(theta: &Affine, step: &Affine, t: f64) -> Affine {
    let mut moved = theta.clone();
    add_scaled(moved.parameters_mut(), t, step.parameters());
    moved
}

impl<L: NewtonLoss> Problem<'_, L> {
    /// The next point along `step`: its end if that improves the objective, or else the minimum on it.
    pub(super) fn advance(
        &self,
        penalties: &Penalties,
        point: &Point,
        step: &Affine,
        yardsticks: &Yardsticks,
    ) -> Result<Point, OptimError> {
        let (theta, direction) = (point.theta.parameters(), step.parameters());
        let slope_at = |point: &Point, t: f64| {
            dot(point.gradient.parameters(), direction) + penalties.slope(theta, direction, t)
        };
        let (descent, rounding) = (-slope_at(point, 0.0), yardsticks.value_rounding(&point.theta));
        let slope_rounding = yardsticks.slope_rounding(&point.theta) * step.norm();
        if let Ok(end) = self.evaluate(moved(&point.theta, step, 1.0)) {
            let gain = (point.risk - end.risk)
                + (penalties.value(theta) - penalties.value(end.theta.parameters()));
            // Near the optimum the gain drowns in rounding, but the slope can still be read.
            let is_level =
                gain >= -rounding && slope_at(&end, 1.0) <= 0.8 * descent.abs() + slope_rounding;
            if gain > 1e-4 * descent.abs() + rounding || is_level {
                return Ok(end);
            }
        }
        let changes = self.scores(step)?;
        let slope =
            |t: f64| self.slope_along(point, &changes, t) + penalties.slope(theta, direction, t);
        self.evaluate(moved(&point.theta, step, find_level(slope, 0.01 * descent)))
    }

    /// The slope of the mean loss at scores z + t·`changes`. It needs no pass over the features.
    fn slope_along(&self, point: &Point, changes: &[f64], t: f64) -> f64 {
        let terms = self.mean(self.outputs(), 1, |row, slopes, scores| {
            let changes = &changes[self.span(row)];
            scores.copy_from_slice(&point.scores[self.span(row)]);
            add_scaled(scores, t, changes);
            self.loss.value_and_gradient(scores, self.targets(row), slopes);
            slopes.iter_mut().zip(changes).for_each(|(slope, change)| *slope *= change);
        });
        terms.iter().sum()
    }
}

/// A t in \[0, 1) where the rising function `slope` is within `tolerance` of zero, or just below it.
fn find_level(slope: impl Fn(f64) -> f64, tolerance: f64) -> f64 {
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..80 {
        // With no curvature a step can be too long by many orders of magnitude, so shrink fast.
        let t = if low == 0.0 { high / 4.0 } else { 0.5 * (low + high) };
        match slope(t) {
            level if level.abs() <= tolerance => return t,
            falling if falling < 0.0 => low = t,
            _ => high = t,
        }
        if high - low <= 1e-9 * high {
            break;
        }
    }
    low
}
