//! Accelerated proximal gradient (FISTA with restarts), for an L1 term on too many parameters
//! for a Hessian.

use risk_core::NewtonLoss;
use risk_grad::Affine;
use risk_grad::vector::dot;

use super::dual::Certificate;
use super::line_search::moved;
use super::minimise::{Newton, SETTLED_STEP};
use super::problem::Point;
use crate::OptimError;
use crate::linalg::largest_magnitude;
use crate::penalties::Penalties;

/// First-order steps are short and cheap, so each Newton step allowed stands for this many.
const STEPS_PER_NEWTON_STEP: usize = 50;

impl<L: NewtonLoss> Newton<'_, L> {
    /// As [`minimise`](Self::minimise), in memory proportional to the parameters.
    pub(super) fn minimise_accelerated(
        &mut self,
        penalties: &Penalties,
    ) -> Result<(Certificate, bool), OptimError> {
        let mut smoothness = self.yardsticks.curvature;
        let (mut lookahead, mut age) = (self.point.clone(), 0.0);
        for _ in 0..self.max_steps.saturating_mul(STEPS_PER_NEWTON_STEP) {
            let next = self.proximal_step(penalties, &lookahead, &mut smoothness)?;
            let (step, motion) = (
                moved(&next.theta, &lookahead.theta, -1.0),
                moved(&next.theta, &self.point.theta, -1.0),
            );
            self.point = next;

            let (theta, target) = (&self.point.theta, self.yardsticks.target(&self.point.theta));
            // An L2 term turns the size of the gradient into a distance. Without one, the gap
            // shrinks only as fast as the gradient, and is the stricter test.
            let convexity =
                penalties.l2.iter().copied().filter(|&l2| l2 > 0.0).fold(f64::INFINITY, f64::min);
            let residual =
                penalties.optimality_residual(theta.parameters(), self.point.gradient.parameters());
            let allowed = SETTLED_STEP
                * largest_magnitude(theta.split().0)
                * convexity.min(self.yardsticks.curvature);
            let has_settled = residual <= allowed + self.yardsticks.slope_rounding(theta);
            if has_settled
                && self.problem.estimate_gap(penalties, &self.point, &self.yardsticks)
                    <= 0.5 * target
            {
                let certificate =
                    self.problem.certify(penalties, &self.point, None, &self.yardsticks)?;
                if certificate.gap <= target {
                    return Ok((certificate, true));
                }
            }

            age = if dot(step.parameters(), motion.parameters()) < 0.0 { 0.0 } else { age + 1.0 };
            let extrapolated = (age > 0.0)
                .then(|| self.problem.evaluate(moved(theta, &motion, age / (age + 3.0))));
            lookahead = extrapolated.and_then(Result::ok).unwrap_or_else(|| self.point.clone());
        }
        Ok((self.problem.certify(penalties, &self.point, None, &self.yardsticks)?, false))
    }

    /// One proximal gradient step from `start`, adapting `smoothness` to the curvature that it meets.
    fn proximal_step(
        &self,
        penalties: &Penalties,
        start: &Point,
        smoothness: &mut f64,
    ) -> Result<Point, OptimError> {
        *smoothness *= 0.97;
        loop {
            let mut theta: Affine = moved(&start.theta, &start.gradient, -smoothness.recip());
            for ((weight, l1), l2) in
                theta.parameters_mut().iter_mut().zip(&penalties.l1).zip(&penalties.l2)
            {
                *weight = (*weight - weight.clamp(-l1 / *smoothness, l1 / *smoothness))
                    / (1.0 + l2 / *smoothness);
            }
            let step = moved(&theta, &start.theta, -1.0);
            match self.problem.evaluate(theta) {
                Ok(next) => {
                    let curvature = dot(
                        moved(&next.gradient, &start.gradient, -1.0).parameters(),
                        step.parameters(),
                    );
                    let rounding = self.yardsticks.slope_rounding(&next.theta) * step.norm();
                    if curvature <= *smoothness * step.norm().powi(2) + rounding {
                        return Ok(next);
                    }
                }
                Err(error) if !smoothness.is_finite() => return Err(error),
                Err(_) => {}
            }
            *smoothness *= 2.0;
        }
    }
}
