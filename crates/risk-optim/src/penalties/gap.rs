//! The penalty's share of a duality gap.

use super::Penalties;
use super::blocks::BlockTerm;

impl Penalties {
    /// The scales t worth trying for a dual point with this `gradient` at `theta`, known to within
    /// `rounding`: 1, and the largest that brings it within the kinks.
    pub(crate) fn dual_scales(&self, theta: &[f64], gradient: &[f64], rounding: f64) -> Vec<f64> {
        let slopes =
            gradient[..if self.curvature.is_some() { 0 } else { self.weights }].iter().enumerate();
        // A bound holds a weight against any slope.
        let unheld = slopes.filter(|&(index, &slope)| {
            !self.has_rules || self.bounds(index)[usize::from(slope < 0.0)].is_infinite()
        });
        let entries = unheld.map(|(index, slope)| {
            self.entry(index, (slope.abs() - rounding * self.size(index)).max(0.0).copysign(*slope))
        });
        let block_entries = self.blocks().map(|block| {
            (block.load(theta, gradient).1 - rounding.min(0.0) * block.size()) / block.strength
        });
        let furthest =
            entries.chain(block_entries).filter(|entry| entry.is_finite()).fold(1.0, f64::max);
        if furthest > 1.0 {
            vec![1.0, furthest.recip() * (1.0 - 2.0 * f64::EPSILON)]
        } else {
            vec![1.0]
        }
    }

    /// At least P(θ) + P*(−tg) + t⟨θ, g⟩, over as many parameters as `theta` has. It is infinite if a
    /// parameter could gain without end.
    pub(crate) fn gap(&self, theta: &[f64], gradient: &[f64], t: f64, rounding: f64) -> f64 {
        let gain = |index: usize| {
            self.best_gain(index, theta[index], -t * gradient[index], rounding * self.size(index))
        };
        if !self.has_blocks() {
            return (0..theta.len()).map(gain).sum();
        }
        let mut is_alone = vec![true; theta.len()];
        self.blocks().flat_map(BlockTerm::members).for_each(|(index, _)| is_alone[index] = false);
        let blocks = self.blocks().map(|block| block.gap(theta, gradient, t, rounding));
        (0..theta.len()).filter(|&index| is_alone[index]).map(gain).chain(blocks).sum()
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

impl BlockTerm<'_> {
    /// What is left of the loss's pull on each parameter once its own term and bounds have taken
    /// their share, and the length of that. At the optimum it is a subgradient of c‖u‖.
    fn load(self, theta: &[f64], gradient: &[f64]) -> (Vec<f64>, f64) {
        let length = self.length(theta);
        let tension = if length > 0.0 { self.strength / length } else { 0.0 };
        let mut squares = 0.0;
        let loads = self.members().map(|(index, unit)| {
            let own = tension * unit * unit * theta[index];
            let load = own - self.penalties.least_slope(index, theta[index], gradient[index] + own);
            squares += (load / unit).powi(2);
            load
        });
        (loads.collect(), squares.sqrt())
    }

    /// c‖u‖ ≥ a·θ for any a no longer than c, which leaves terms that are separable. Two multiples of the
    /// load are tried for a: the one that leaves those terms nothing to gain, and the longest.
    fn gap(self, theta: &[f64], gradient: &[f64], t: f64, rounding: f64) -> f64 {
        let (loads, size) = self.load(theta, gradient);
        let gap_with = |multiple: f64| {
            let gains = self.members().zip(&loads).map(|((index, _), load)| {
                let (taken, allowance) =
                    (multiple * load, rounding.max(0.0) * self.penalties.size(index));
                let pull = -t * gradient[index];
                let allowance = allowance + 4.0 * f64::EPSILON * pull.abs();
                self.penalties.best_gain(index, theta[index], pull - taken, allowance)
                    - taken * theta[index]
            });
            (self.strength * self.length(theta) + gains.sum::<f64>()).max(0.0)
        };
        let longest = if size > 0.0 { self.strength / size } else { 0.0 };
        gap_with(t.min(longest)).min(gap_with(longest))
    }
}
