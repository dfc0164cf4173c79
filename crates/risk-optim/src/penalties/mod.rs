//! A penalty at one λ, with its factors and bounds, as a function of the standardised parameters.

mod active_set;
mod blocks;
mod gap;
mod proximal;

use std::sync::Arc;

use risk_core::{Piece, SeparablePenalty};

use crate::features::{Features, UNBOUNDED};
pub(crate) use active_set::ActiveSet;

/// P(θ) = λ Σ factor·term(unit·θ) over the weights, which come before any biases, plus the same
/// multiple of each block's length. It is infinite outside the bounds.
#[derive(Debug, Clone)]
pub(crate) struct Penalties {
    penalty: Arc<dyn SeparablePenalty>,
    pub(crate) lambda: f64,
    features: Arc<Features>,
    outputs: usize,
    weights: usize,
    /// λc, if each term is ½cw², whatever its factor and bounds.
    pub(crate) curvature: Option<f64>,
    /// The same if, besides, there are no bounds and either every weight has a penalty or none has.
    pub(crate) ridge: Option<f64>,
    block_strength: f64,
    /// Whether any feature has a factor, bounds or a block.
    has_rules: bool,
}

impl Penalties {
    pub(crate) fn new(
        penalty: &Arc<dyn SeparablePenalty>,
        lambda: f64,
        features: &Arc<Features>,
        outputs: usize,
    ) -> Self {
        let curvature = if lambda == 0.0 {
            Some(0.0)
        } else {
            penalty.ridge_strength().map(|strength| lambda * strength)
        };
        let is_even = features.bounds.is_empty() && (lambda == 0.0 || !features.has_free());
        let block_strength = lambda * penalty.block_strength();
        Self {
            penalty: Arc::clone(penalty),
            lambda,
            features: Arc::clone(features),
            outputs,
            weights: outputs * features.len(),
            curvature,
            ridge: curvature.filter(|_| is_even),
            block_strength,
            has_rules: block_strength > 0.0
                || !(features.factors.is_empty() && features.bounds.is_empty()),
        }
    }

    /// The feature behind a parameter, unless it is a bias.
    #[inline(always)]
    fn feature_of(&self, index: usize) -> Option<usize> {
        let features = self.features.len();
        (index < self.weights).then(|| if index < features { index } else { index % features })
    }

    fn original(&self, feature: usize) -> usize {
        self.features.originals.as_ref().map_or(feature, |originals| originals[feature])
    }

    /// The size of a parameter's feature.
    #[inline(always)]
    pub(crate) fn size(&self, index: usize) -> f64 {
        self.feature_of(index).map_or(1.0, |feature| self.features.sizes[feature])
    }

    #[inline(always)]
    fn unit(&self, index: usize) -> f64 {
        self.feature_of(index).map_or(1.0, |feature| self.features.units[feature])
    }

    #[inline(always)]
    fn bounds(&self, index: usize) -> [f64; 2] {
        self.feature_of(index).map_or(UNBOUNDED, |feature| self.features.bounds_of(feature))
    }

    /// The weights of varying features that have no penalty, unless this is plain λ = 0, where none has.
    pub(crate) fn unpenalised(&self) -> Vec<usize> {
        let is_free = |&index: &usize| {
            let feature = index % self.features.len();
            let [lower, upper] = self.features.bounds_of(feature);
            self.lambda * self.features.factor(feature) == 0.0
                && self.size(index) > 0.0
                && lower < upper
        };
        let may_have_any = self.ridge.is_none() && self.has_rules;
        (0..if may_have_any { self.weights } else { 0 }).filter(is_free).collect()
    }

    /// Whether a parameter at `value` is off its bounds.
    pub(crate) fn is_inside(&self, index: usize, value: f64) -> bool {
        let [lower, upper] = self.bounds(index);
        lower < value && value < upper
    }

    /// Brings `theta` within its bounds, and onto any that it misses by no more than the rounding of
    /// a step from `start`.
    pub(crate) fn confine(&self, theta: &mut [f64], start: &[f64]) {
        let bounds = self.features.bounds.iter().cycle();
        for ((value, start), &[lower, upper]) in
            theta[..self.weights].iter_mut().zip(start).zip(bounds)
        {
            let rounding = 4.0 * f64::EPSILON * value.abs().max(start.abs());
            if *value <= lower + rounding {
                *value = lower;
            } else if *value >= upper - rounding {
                *value = upper;
            }
        }
    }

    /// P(θ), within the bounds.
    pub(crate) fn value(&self, theta: &[f64]) -> f64 {
        let terms =
            theta[..self.weights].iter().zip(self.features.units.iter().enumerate().cycle());
        let factor = |feature: usize| self.features.factor(feature);
        match self.curvature {
            Some(strength) => {
                0.5 * strength
                    * terms
                        .map(|(weight, (feature, unit))| factor(feature) * (weight * unit).powi(2))
                        .sum::<f64>()
            }
            None => {
                let term = |(weight, (feature, unit)): (&f64, (usize, &f64))| {
                    factor(feature) * self.penalty.term(self.original(feature), weight * unit)
                };
                let lengths = self.blocks().map(|block| block.strength * block.length(theta));
                self.lambda * terms.filter(|&(&weight, _)| weight != 0.0).map(term).sum::<f64>()
                    + lengths.sum::<f64>()
            }
        }
    }

    /// The piece of its own term on which a parameter at `value` lies. At a kink or a bound, it is
    /// the one above if `upward`.
    #[inline(always)]
    pub(crate) fn piece(&self, index: usize, value: f64, upward: bool) -> Piece {
        let Some(feature) = self.feature_of(index) else { return Piece::parabola(0.0) };
        if !self.has_rules {
            return self.unbounded_piece(feature, 1.0, value, upward);
        }
        let [lower, upper] = self.features.bounds_of(feature);
        if self.features.sizes[feature] == 0.0 && self.ridge.is_none()
            || if upward { value >= upper } else { value <= lower }
        {
            return Piece::beyond(value, upward);
        }
        let piece = self.unbounded_piece(feature, self.features.factor(feature), value, upward);
        Piece { lower: piece.lower.max(lower), upper: piece.upper.min(upper), ..piece }
    }

    #[inline(always)]
    fn unbounded_piece(&self, feature: usize, factor: f64, value: f64, upward: bool) -> Piece {
        let unit = self.features.units[feature];
        if let Some(strength) = self.curvature.or((factor == 0.0).then_some(0.0)) {
            return Piece::parabola(strength * factor * unit * unit);
        }
        let piece = self.penalty.piece(self.original(feature), value * unit, upward);
        let inverse = if unit == 1.0 { unit } else { unit.recip() };
        let scale = self.lambda * factor * unit;
        Piece {
            slope: scale * piece.slope,
            curvature: scale * unit * piece.curvature,
            lower: piece.lower * inverse,
            upper: piece.upper * inverse,
        }
    }

    /// The penalty's slope along `step` at `theta`: on leaving it if `ahead`, and else on arriving.
    pub(crate) fn slope_along(&self, theta: &[f64], step: &[f64], ahead: bool) -> f64 {
        let moves = theta.iter().zip(step).enumerate().filter(|&(_, (_, &change))| change != 0.0);
        let own = moves.map(|(index, (&value, &change))| {
            self.piece(index, value, (change > 0.0) == ahead).slope_at(value) * change
        });
        own.chain(self.blocks().map(|block| block.slope_along(theta, step, ahead))).sum()
    }

    /// The multiple of this λ below which a weight leaves its home, where the loss has this `slope`.
    #[inline]
    pub(crate) fn entry(&self, index: usize, slope: f64) -> f64 {
        let [lower, upper] = self.bounds(index);
        let home = 0.0_f64.clamp(lower, upper);
        if slope == 0.0 { 0.0 } else { (slope / self.piece(index, home, slope < 0.0).slope).abs() }
    }
}
