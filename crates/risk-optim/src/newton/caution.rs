//! Levenberg and Marquardt's rule, for a loss whose curvature is in only a few rows.
//!
//! Such a Hessian knows nothing of the rows that a step is about to meet, so the step can be thousands of times too long. Each step
//! that is cut short raises the loss's [caution](risk_core::NewtonLoss::cautious), and each that is not lowers it.

use crate::problem::Problem;

/// Less than this is none at all, and a rise starts from no less than the second.
const LEAST: f64 = 1e-7;
const FIRST: f64 = 1e-4;

/// Whole steps divide it by this, and steps of half their length leave it as it is.
const RELIEF: f64 = 4.0;

#[derive(Default)]
pub(super) struct Caution {
    /// That of the curvature in use.
    level: f64,
    /// The steps since that was taken, and the sum of the logs of the shares by which they were cut.
    steps: usize,
    log_shares: f64,
    /// Whether the next curvature is to be the loss's own.
    is_waived: bool,
}

impl Caution {
    /// `problem`, as its next curvature is to be taken.
    pub(super) fn applied<'a>(&mut self, problem: &Problem<'a>) -> Problem<'a> {
        let mut level = self.level;
        if self.steps > 0 {
            let factor = (-2.0 * self.log_shares / self.steps as f64).exp() / RELIEF;
            level = (factor * if factor > 1.0 { level.max(FIRST) } else { level }).min(1.0);
        }
        let mut problem = problem.clone();
        match problem.loss.cautious(level).filter(|_| level >= LEAST && !self.is_waived) {
            Some(loss) => problem.loss = loss,
            None => level = 0.0,
        }
        *self = Self { level, ..Self::default() };
        problem
    }

    /// Learns from a step, of which this `share` was taken.
    pub(super) fn learn(&mut self, share: f64) {
        self.steps += 1;
        self.log_shares += share.ln();
    }

    /// Whether the curvature in use is the loss's own.
    pub(super) fn is_off(&self) -> bool {
        self.level == 0.0
    }

    pub(super) fn waive(&mut self) {
        self.is_waived = true;
    }
}
