//! The part of a penalty that is on the lengths of blocks of weights.

use super::Penalties;

/// The term c‖u‖, where u holds unit·θ for each parameter of a block.
#[derive(Clone, Copy)]
pub(crate) struct BlockTerm<'p> {
    pub(super) penalties: &'p Penalties,
    pub(crate) features: &'p [usize],
    /// c.
    pub(super) strength: f64,
}

impl Penalties {
    pub(crate) fn has_blocks(&self) -> bool {
        self.block_strength > 0.0 && !self.features.blocks.is_empty()
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = BlockTerm<'_>> {
        let blocks = if self.has_blocks() { &self.features.blocks[..] } else { &[] };
        blocks.iter().map(|block| BlockTerm {
            penalties: self,
            features: &block.features,
            strength: self.block_strength * block.weight,
        })
    }

    /// Adds the change in the blocks' gradient `from` one point `to` another, for those that are zero at neither.
    pub(crate) fn add_turning(&self, change: &mut [f64], from: &[f64], to: &[f64]) {
        for block in self.blocks() {
            let [before, after] = [from, to].map(|theta| block.length(theta));
            for (index, unit) in block.members().filter(|_| before > 0.0 && after > 0.0) {
                change[index] +=
                    block.strength * unit * unit * (to[index] / after - from[index] / before);
            }
        }
    }
}

impl<'p> BlockTerm<'p> {
    /// Each of its parameters, with its unit.
    pub(crate) fn members(self) -> impl Iterator<Item = (usize, f64)> + Clone + 'p {
        let units = &self.penalties.features.units;
        (0..self.penalties.outputs).flat_map(move |output| {
            self.features
                .iter()
                .map(move |&feature| (output * units.len() + feature, units[feature]))
        })
    }

    /// ‖u‖.
    pub(super) fn length(self, theta: &[f64]) -> f64 {
        norm(self.members().map(|(index, unit)| unit * theta[index]))
    }

    /// The length, as a gradient in u, of the `slope` of each parameter.
    pub(super) fn steepness(self, slope: impl Fn(usize) -> f64) -> f64 {
        norm(self.members().map(|(index, unit)| slope(index) / unit))
    }

    /// The steepness of a rounding error of 1 in the slope of a feature of size 1.
    pub(super) fn size(self) -> f64 {
        self.steepness(|index| self.penalties.size(index))
    }

    pub(super) fn may_be_zero(self) -> bool {
        self.features.iter().all(|&feature| self.penalties.features.home(feature) == 0.0)
    }

    /// How steeply the rest of the objective can fall from zero, where the loss has these `slopes`.
    pub(super) fn pull_at_zero(self, slopes: impl Fn(usize) -> f64) -> f64 {
        self.steepness(|index| self.penalties.least_slope(index, 0.0, slopes(index)))
    }

    /// The multiple of this λ below which it is not zero, where the loss has this `gradient`, which
    /// is allowed its `rounding`.
    pub(crate) fn entry(self, gradient: &[f64], rounding: f64) -> f64 {
        if !self.may_be_zero() {
            return f64::INFINITY;
        }
        (self.pull_at_zero(|index| gradient[index]) - rounding * self.size()).max(0.0)
            / self.strength
    }

    /// Its slope along `step` at `theta`: on leaving it if `ahead`, and else on arriving.
    pub(super) fn slope_along(self, theta: &[f64], step: &[f64], ahead: bool) -> f64 {
        let length = self.length(theta);
        if length == 0.0 {
            return self.strength * self.length(step) * if ahead { 1.0 } else { -1.0 };
        }
        let products = self.members().map(|(index, unit)| unit * unit * theta[index] * step[index]);
        self.strength * products.sum::<f64>() / length
    }
}

fn norm(values: impl Iterator<Item = f64>) -> f64 {
    values.map(|value| value * value).sum::<f64>().sqrt()
}
