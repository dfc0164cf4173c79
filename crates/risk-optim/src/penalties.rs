//! A penalty at one λ, as a function of the standardised parameters.

use std::sync::{Arc, OnceLock};

use risk_core::{Piece, SeparablePenalty};

/// What solvers need to know of each feature, on the standardised scale.
#[derive(Debug, Default)]
pub(crate) struct Features {
    /// What its weight is multiplied by before it is penalised.
    pub(crate) units: Vec<f64>,
    /// Its root mean square, which sets the rounding in its slope. Zero if it is constant.
    pub(crate) sizes: Vec<f64>,
    /// Which of the penalty's features it is, in a working set.
    pub(crate) originals: Option<Vec<usize>>,
    /// The λ at which it enters under a slope of 1 and of −1, once that has been asked.
    pub(crate) kinks: OnceLock<Vec<[f64; 2]>>,
}

/// P(θ) = λ Σ term(unit·θ) over the weights, which come before any biases.
#[derive(Debug, Clone)]
pub(crate) struct Penalties {
    penalty: Arc<dyn SeparablePenalty>,
    pub(crate) lambda: f64,
    features: Arc<Features>,
    weights: usize,
    /// λc, if each term is ½cw².
    pub(crate) ridge: Option<f64>,
}

/// Where each parameter may move from a point without meeting a kink.
pub(crate) struct Face {
    /// The piece that it would descend along: a single point if it is pinned at a kink.
    pub(crate) pieces: Vec<Piece>,
    /// The objective's slope on that piece, or zero. These are the smallest subgradient.
    pub(crate) slopes: Vec<f64>,
}

impl Face {
    pub(crate) fn is_free(&self, index: usize) -> bool {
        self.pieces[index].lower < self.pieces[index].upper
    }
}

impl Penalties {
    pub(crate) fn new(
        penalty: &Arc<dyn SeparablePenalty>,
        lambda: f64,
        features: &Arc<Features>,
        outputs: usize,
    ) -> Self {
        let ridge = if lambda == 0.0 {
            Some(0.0)
        } else {
            penalty.ridge_strength().map(|strength| lambda * strength)
        };
        let weights = outputs * features.units.len();
        Self {
            penalty: Arc::clone(penalty),
            lambda,
            features: Arc::clone(features),
            weights,
            ridge,
        }
    }

    /// The feature behind a parameter, unless it is a bias.
    #[inline(always)]
    fn feature_of(&self, index: usize) -> Option<usize> {
        let features = self.features.units.len();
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

    pub(crate) fn value(&self, theta: &[f64]) -> f64 {
        let terms =
            theta[..self.weights].iter().zip(self.features.units.iter().enumerate().cycle());
        match self.ridge {
            Some(strength) => {
                0.5 * strength
                    * terms.map(|(weight, (_, unit))| (weight * unit).powi(2)).sum::<f64>()
            }
            None => {
                let used = terms.filter(|&(&weight, _)| weight != 0.0);
                self.lambda
                    * used
                        .map(|(weight, (feature, unit))| {
                            self.penalty.term(self.original(feature), weight * unit)
                        })
                        .sum::<f64>()
            }
        }
    }

    /// The piece on which a parameter at `value` lies. At a kink, it is the one above if `upward`.
    #[inline(always)]
    pub(crate) fn piece(&self, index: usize, value: f64, upward: bool) -> Piece {
        let Some(feature) = self.feature_of(index) else { return Piece::parabola(0.0) };
        let unit = self.features.units[feature];
        if let Some(strength) = self.ridge {
            return Piece::parabola(strength * unit * unit);
        }
        let piece = self.penalty.piece(self.original(feature), value * unit, upward);
        let inverse = if unit == 1.0 { unit } else { unit.recip() };
        Piece {
            slope: self.lambda * unit * piece.slope,
            curvature: self.lambda * unit * unit * piece.curvature,
            lower: piece.lower * inverse,
            upper: piece.upper * inverse,
        }
    }

    /// The piece along which the objective falls from `value`, where the loss has this `slope`.
    /// At a kink there is none unless it falls faster than the `rounding`.
    #[inline(always)]
    pub(crate) fn way_down(
        &self,
        index: usize,
        value: f64,
        slope: f64,
        rounding: f64,
    ) -> Option<Piece> {
        let above = self.piece(index, value, true);
        if above.lower < value {
            return Some(above);
        }
        let margin = 2.0 * rounding * self.size(index);
        if slope + above.slope_at(value) < -margin {
            return Some(above);
        }
        Some(self.piece(index, value, false)).filter(|below| slope + below.slope_at(value) > margin)
    }

    pub(crate) fn face(&self, theta: &[f64], gradient: &[f64], rounding: f64) -> Face {
        let each =
            theta.iter().zip(gradient).enumerate().map(|(index, (&value, &slope))| {
                match self.way_down(index, value, slope, rounding) {
                    Some(piece) => (piece, slope + piece.slope_at(value)),
                    None => (Piece { lower: value, upper: value, ..Piece::parabola(0.0) }, 0.0),
                }
            });
        let (pieces, slopes) = each.unzip();
        Face { pieces, slopes }
    }

    /// The penalty's slope along `step` at `theta`: on leaving it if `ahead`, and else on arriving.
    pub(crate) fn slope_along(&self, theta: &[f64], step: &[f64], ahead: bool) -> f64 {
        let moves = theta.iter().zip(step).enumerate().filter(|&(_, (_, &change))| change != 0.0);
        moves
            .map(|(index, (&value, &change))| {
                self.piece(index, value, (change > 0.0) == ahead).slope_at(value) * change
            })
            .sum()
    }

    /// The multiple of this λ below which a zero weight moves, where the loss has this `slope`.
    #[inline]
    pub(crate) fn entry(&self, index: usize, slope: f64) -> f64 {
        if slope == 0.0 { 0.0 } else { (slope / self.piece(index, 0.0, slope < 0.0).slope).abs() }
    }

    /// The scales t worth trying for a dual point with this `gradient`, known to within `rounding`:
    /// the largest that brings it within the kinks, and 1.
    pub(crate) fn dual_scales(&self, gradient: &[f64], rounding: f64) -> Vec<f64> {
        let slopes =
            gradient[..if self.ridge.is_some() { 0 } else { self.weights }].iter().enumerate();
        let entries = slopes.map(|(index, slope)| {
            self.entry(index, (slope.abs() - rounding * self.size(index)).max(0.0).copysign(*slope))
        });
        let furthest = entries.filter(|entry| entry.is_finite()).fold(1.0, f64::max);
        if furthest > 1.0 {
            vec![1.0, furthest.recip() * (1.0 - 2.0 * f64::EPSILON)]
        } else {
            vec![1.0]
        }
    }

    /// The penalty's share of a duality gap, P(θ) + P*(−tg) + t⟨θ, g⟩, over as many parameters as
    /// `theta` has. It is infinite if a parameter could gain without end.
    pub(crate) fn gap(&self, theta: &[f64], gradient: &[f64], t: f64, rounding: f64) -> f64 {
        let pairs = theta.iter().zip(gradient).enumerate();
        pairs
            .map(|(index, (&value, slope))| {
                self.best_gain(index, value, -t * slope, rounding * self.size(index))
            })
            .sum()
    }

    /// The most that `pull`·w − P(w) rises as w leaves `value`. Walking the pieces makes it a
    /// product of small numbers, and not a difference of large ones.
    #[inline(always)]
    fn best_gain(&self, index: usize, mut value: f64, pull: f64, rounding: f64) -> f64 {
        let mut piece = self.piece(index, value, true);
        let upward = pull > piece.slope_at(value);
        if !upward && piece.lower >= value {
            piece = self.piece(index, value, false);
        }
        let mut gain = 0.0;
        loop {
            let (excess, end) = if upward {
                (pull - piece.slope_at(value), piece.upper)
            } else {
                (piece.slope_at(value) - pull, piece.lower)
            };
            let length = (end - value).abs();
            if excess <= rounding || length == 0.0 {
                return gain;
            }
            if excess < piece.curvature * length {
                return gain + (excess - rounding).powi(2) / (2.0 * piece.curvature);
            }
            if !(length.is_finite() && excess.is_finite()) {
                return f64::INFINITY;
            }
            gain += length * (excess - 0.5 * piece.curvature * length);
            value = end;
            piece = self.piece(index, value, upward);
        }
    }
}
