//! A kink lends no curvature, so under such a penalty flat directions are damped, by an amount that vanishes at the optimum.

use crate::linalg::largest_magnitude;
use crate::penalties::{ActiveSet, Penalties};
use crate::problem::{Point, Problem};
use crate::tolerances::NullSizes;

/// A step along a flat direction is at most the size of the weights over this.
const MOST: f64 = 0.3;

/// Whole steps earn trust, which lowers that as far as this. Else the weights would crawl along a valley between nearly equal columns.
const LEAST: f64 = 1e-4;

pub(super) struct Damping {
    share: f64,
}

impl Damping {
    pub(super) fn new() -> Self {
        Self { share: MOST }
    }

    /// Learns from a step, of which this share was `taken`. One that `is_slight` may be only rounding, and earns no trust.
    pub(super) fn learn(&mut self, taken: f64, is_slight: bool) {
        self.share =
            if is_slight { MOST } else { (0.5 * self.share / taken.sqrt()).clamp(LEAST, MOST) };
    }

    /// The curvature to add to each parameter at `point`.
    pub(super) fn at<'p>(
        &self,
        problem: &Problem,
        penalties: &'p Penalties,
        point: &Point,
        active: &ActiveSet,
        sizes: &NullSizes,
    ) -> impl Fn(usize) -> f64 + use<'p> {
        // Along a shift of all the classes, nothing else holds a step back.
        let share = if problem.loss.is_shift_invariant() { MOST } else { self.share };
        let size = largest_magnitude(point.theta.parameters()).max(sizes.slope / sizes.curvature);
        let residual =
            active.residual(penalties) + sizes.tolerances(&point.theta, &problem.features).slope;
        let damping =
            if penalties.ridge.is_none() { (share * residual / size).max(0.0) } else { 0.0 };
        move |index| damping * penalties.size(index).powi(2)
    }
}
