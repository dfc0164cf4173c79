//! When quasi-Newton steps have done all that they can.

use risk_grad::Affine;

use super::line_search::Line;
use crate::linalg::largest_magnitude;
use crate::penalties::{ActiveSet, Penalties};
use crate::problem::Problem;
use crate::tolerances::{NullSizes, Tolerances};

/// Steps without a new least gain, after which rounding is taken to be in the way.
const PATIENCE: usize = 30;

/// The step of each such spell at which the preconditioner is rebuilt.
const REBUILDING_STEP: usize = 5;

/// A gain is a new least if it is below this share of the old one.
const CLEAR_FALL: f64 = 0.9;

/// A good preconditioner leaves each gain below this share of the last.
const QUICK_FALL: f64 = 0.01;

/// Shares of the tolerated gap: a stalled run with gains below the first has settled, and below the second it gives up.
const SETTLED_GAIN: f64 = 1e-4;
const HOPELESS_GAIN: f64 = 1e-6;

/// No better preconditioner can repay its cost within so many steps.
const FEW_STEPS: f64 = 8.0;

/// Follows the gain that each step promises.
pub(super) struct StopRule {
    steps: usize,
    first: Option<f64>,
    last: f64,
    /// The last gain that was clearly below all before it, and the steps since.
    least: f64,
    stalled: usize,
    /// The steps in a row that left the gain exactly as it was.
    repeats: usize,
    /// The largest of the gains, each halved for every step since.
    recent: f64,
}

impl StopRule {
    pub(super) fn new() -> Self {
        Self {
            steps: 0,
            first: None,
            last: f64::INFINITY,
            least: f64::INFINITY,
            stalled: 0,
            repeats: 0,
            recent: 0.0,
        }
    }

    /// Takes in the next gain, and says whether it fell slowly.
    pub(super) fn record(&mut self, gain: f64) -> bool {
        self.first.get_or_insert(gain);
        self.stalled += 1;
        self.recent = gain.max(0.5 * self.recent);
        self.repeats = if gain == self.last { self.repeats + 1 } else { 0 };
        if gain < CLEAR_FALL * self.least {
            self.stalled = 0;
            self.least = gain;
        }
        gain > QUICK_FALL * std::mem::replace(&mut self.last, gain)
    }

    /// Whether a few more steps at the rate so far would end the solve, so that no better preconditioner can pay.
    pub(super) fn is_nearly_done(&self, tolerances: Tolerances) -> bool {
        let fall = self.first.map_or(1.0, |first| self.last / first);
        self.last * fall.powf(FEW_STEPS / self.steps.max(1) as f64) <= SETTLED_GAIN * tolerances.gap
    }

    pub(super) fn steps(&self) -> usize {
        self.steps
    }

    pub(super) fn count_step(&mut self) {
        self.steps += 1;
    }

    /// The share of the digits gained, on the way to `target`.
    pub(super) fn progress(&self, target: f64) -> f64 {
        self.first.map_or(0.0, |first| (first / self.least).ln() / (first / (1e-3 * target)).ln())
    }

    pub(super) fn wants_new_preconditioner(&self) -> bool {
        self.stalled % PATIENCE == REBUILDING_STEP
    }

    /// Whether no more steps are to be taken, whatever the certificate says.
    pub(super) fn is_exhausted(&self, max_steps: usize, tolerances: Tolerances) -> bool {
        self.steps >= max_steps
            || (self.repeats > 2 * REBUILDING_STEP && self.last > tolerances.gap)
            || (self.stalled > 2 * PATIENCE
                && self.least <= HOPELESS_GAIN * tolerances.gap
                && (self.recent <= SETTLED_GAIN * tolerances.gap || self.stalled > 10 * PATIENCE))
    }

    /// Whether rounding is all that is left of the slopes, or of the gain along `line`.
    pub(super) fn is_flat(
        &self,
        line: &Line,
        active: &ActiveSet,
        penalties: &Penalties,
        tolerances: Tolerances,
    ) -> bool {
        let mut slopes = active.slopes.iter().enumerate();
        slopes.all(|(index, slope)| slope.abs() <= tolerances.slope * penalties.size(index))
            || line.descent.abs() <= 0.1 * line.slope_rounding(penalties, tolerances)
            || (self.stalled > PATIENCE && self.least <= SETTLED_GAIN * tolerances.gap)
    }
}

/// Whether `step` is negligible beside the weights of `theta`, on the standardised scale and on the
/// penalty's, and takes none to zero.
pub(super) fn is_negligible(
    problem: &Problem,
    sizes: &NullSizes,
    theta: &Affine,
    step: &Affine,
    tolerances: Tolerances,
) -> bool {
    let (weights, changes) = (theta.split().0, step.split().0);
    let units = &problem.features.units;
    let floor = 16.0 * tolerances.slope / sizes.curvature;
    let share = problem.settled_step;
    let in_units = |values: &[f64]| {
        values
            .iter()
            .zip(units.iter().cycle())
            .fold(0.0, |most, (value, unit)| (value * unit).abs().max(most))
    };
    largest_magnitude(step.parameters()) <= share * largest_magnitude(weights) + floor
        && in_units(changes) <= share * in_units(weights) + floor * largest_magnitude(units)
        && weights
            .iter()
            .zip(changes)
            .all(|(weight, change)| *weight == 0.0 || weight + change != 0.0)
}
