//! How far to go along a step. Every trial is a pass, so the first that is good enough is taken.

use risk_grad::Affine;
use risk_grad::vector::{add_scaled, dot};

use crate::OptimError;
use crate::penalties::{ActiveSet, Penalties};
use crate::problem::{Curved, Point, Problem};
use crate::tolerances::Tolerances;

const MOST_TRIALS: usize = 60;

/// θ + t·`step`.
pub(super) fn moved(theta: &Affine, step: &Affine, t: f64) -> Affine {
    let mut moved = theta.clone();
    add_scaled(moved.parameters_mut(), t, step.parameters());
    moved
}

pub(super) struct Line {
    pub(super) step: Affine,
    /// How fast the objective falls at its start.
    pub(super) descent: f64,
    /// Whether a parameter that meets a kink is to stop there.
    pub(super) stays_on_active_set: bool,
}

/// The objective's rise and slope at some t.
#[derive(Clone, Copy)]
struct Trial {
    t: f64,
    rise: f64,
    slope: f64,
}

impl Line {
    /// The rounding to expect in the slope along the step. A flat direction has no more slope than that.
    pub(super) fn slope_rounding(&self, penalties: &Penalties, tolerances: Tolerances) -> f64 {
        let changes = self.step.parameters().iter().enumerate();
        tolerances.slope
            * changes
                .map(|(index, change)| (change * penalties.size(index)).powi(2))
                .sum::<f64>()
                .sqrt()
    }

    /// The next point after `start`: the step's end if that improves the objective, or else a
    /// point near the minimum on the way. It comes with the share of the step that leads there.
    pub(super) async fn search(
        &self,
        problem: &Problem<'_>,
        penalties: &Penalties,
        start: &Point,
        active: &ActiveSet,
        tolerances: Tolerances,
        curved: Curved,
    ) -> Result<(Point, f64), OptimError> {
        let start_penalty = penalties.value(start.theta.parameters());
        // Bounds can hold the objective far above that of the null model, by which the tolerances go.
        let rounding =
            tolerances.value.max(8.0 * f64::EPSILON * (start.risk.abs() + start_penalty));
        let descent = self.descent.abs();
        let slope_rounding = self.slope_rounding(penalties, tolerances);
        let mut low = Trial { t: 0.0, rise: 0.0, slope: -descent };
        let mut high = low;
        let mut best = None;
        let mut t = 1.0;
        for trial in 0..MOST_TRIALS {
            let mut theta = moved(&start.theta, &self.step, t);
            if self.stays_on_active_set {
                active.hold(theta.parameters_mut());
            }
            penalties.confine(theta.parameters_mut(), start.theta.parameters());
            let chord = self.stays_on_active_set.then(|| moved(&theta, &start.theta, -1.0));
            let (direction, length) = chord
                .as_ref()
                .map_or((self.step.parameters(), 1.0), |chord| (chord.parameters(), t));
            let end = problem.evaluate(theta, curved).await?;
            let theta = end.theta.parameters();
            let rise = (end.risk - start.risk) + (penalties.value(theta) - start_penalty);
            let slope = (dot(end.gradient.parameters(), direction)
                + penalties.slope_along(theta, direction, false))
                / length;
            // Near the optimum the gain drowns in rounding, but the slope can still be read.
            let descent_here =
                chord.as_ref().map_or(descent, |_| -dot(&active.slopes, direction) / length);
            let is_level = rise <= rounding
                && slope <= 0.8 * descent_here + slope_rounding
                && descent_here + slope_rounding >= 0.0;
            let has_gained = -rise > 1e-4 * t * descent + rounding;
            let is_good = has_gained || is_level;
            // After a step that was too long, one that is far too short is no better.
            if is_good && (trial == 0 || slope >= -0.7 * descent || self.stays_on_active_set) {
                return Ok((end, t));
            }
            if is_good {
                low = Trial { t, rise, slope };
                best = Some((end, t));
            } else {
                high = Trial { t, rise, slope };
            }
            if high.t - low.t <= 1e-9 * high.t {
                break;
            }
            t = between(low, high, rounding);
        }
        Ok(best.unwrap_or_else(|| (start.clone(), t)))
    }
}

/// Where to look for the minimum of a convex function that falls at `low` and has risen by `high`.
/// A rise within `rounding` says nothing.
fn between(low: Trial, high: Trial, rounding: f64) -> f64 {
    let width = high.t - low.t;
    if !(high.rise.is_finite() && high.slope.is_finite()) {
        return low.t + width / 16.0;
    }
    // The secant of the slopes is exact for a parabola, and the meeting of the tangents for a V.
    let secant = low.slope / (low.slope - high.slope);
    let meeting = (high.slope - (high.rise - low.rise) / width) / (high.slope - low.slope);
    let share = if high.slope <= 0.0 {
        0.3
    } else if meeting < 0.25 && (high.rise - low.rise).abs() > rounding {
        meeting.max(if low.t == 0.0 { 1e-6 } else { 0.05 })
    } else {
        secant.clamp(if low.t == 0.0 { 0.1 } else { 0.25 }, 0.9)
    };
    low.t + share * width
}
