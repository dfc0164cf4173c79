//! What counts as rounding, and what as solved.

use risk_grad::Affine;

use crate::features::Features;
use crate::fit::GAP_TOLERANCE;

/// The sizes at the null model against which a problem's errors are judged.
#[derive(Debug, Clone, Copy)]
pub(crate) struct NullSizes {
    /// The least that the mean loss can take, with every row fitted perfectly.
    pub(crate) least_risk: f64,
    /// How far the null model's mean loss is above that.
    pub(crate) excess: f64,
    /// The size of the terms that make up a gradient.
    pub(crate) slope: f64,
    /// The size of the terms that make up the mean loss.
    pub(crate) value: f64,
    /// The root mean square of the rows' offsets.
    pub(crate) offset: f64,
    /// The loss's curvature, where it has any.
    pub(crate) curvature: f64,
    /// Whether some row's loss keeps falling as its scores grow, as for a class or a zero count.
    pub(crate) can_escape: bool,
    /// About how many times more than (1 − t)² × the excess it costs to scale a dual point by t.
    pub(crate) stiffness: f64,
}

/// The tolerances at one point.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tolerances {
    /// The rounding to expect in the slope of a feature of size 1: from its terms, and from the scores.
    pub(crate) slope: f64,
    /// The rounding to expect in the objective, or in a gap.
    pub(crate) value: f64,
    /// The largest gap bound that passes.
    pub(crate) gap: f64,
}

impl NullSizes {
    /// About the loss's share of a gap, if its slopes are scaled by `t`.
    pub(crate) fn cost_of_scale(&self, t: f64) -> f64 {
        (1.0 - t) * (self.stiffness * (1.0 - t)).min(1.0) * self.excess
    }

    pub(crate) fn tolerances(&self, theta: &Affine, features: &Features) -> Tolerances {
        let (weights, biases) = theta.split();
        let terms: f64 = weights
            .iter()
            .zip(features.sizes.iter().cycle())
            .map(|(weight, size)| weight.abs() * size)
            .sum();
        let scores = terms + self.offset + biases.iter().map(|bias| bias.abs()).sum::<f64>();
        let slope = 8.0 * f64::EPSILON * (self.slope + self.curvature * scores);
        let value = 8.0 * f64::EPSILON * (self.value + self.slope * scores) + slope * terms;
        Tolerances { slope, value, gap: GAP_TOLERANCE * self.excess + 4.0 * value }
    }
}
