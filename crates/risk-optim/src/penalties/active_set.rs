//! Where the parameters may move from a point without meeting a kink.

use risk_core::Piece;

use super::Penalties;
use super::blocks::BlockTerm;

/// A block that leaves zero is held to its ray by this many times the loss's curvature along it.
const RAY_TENSION: f64 = 1e5;

pub(crate) struct ActiveSet {
    /// The piece that each parameter would descend along: a single point if it is pinned at a kink.
    /// Its curvature includes its block's tension.
    pub(crate) pieces: Vec<Piece>,
    /// The objective's slope on that piece, or zero. These are the smallest subgradient.
    pub(crate) slopes: Vec<f64>,
    pub(crate) open_blocks: Vec<OpenBlock>,
}

/// A block that is not zero, or is about to leave zero.
///
/// Its term has the gradient c·n and the Hessian τ(diag(unit²) − nnᵀ), with the tension τ = c/‖u‖.
pub(crate) struct OpenBlock {
    /// Each of its parameters, with its entry of n.
    pub(crate) normal: Vec<(usize, f64)>,
    pub(crate) tension: f64,
    pub(crate) is_entering: bool,
    may_be_zero: bool,
}

impl OpenBlock {
    /// n·`vector`: for a step, the growth in the block's length.
    pub(crate) fn along(&self, vector: &[f64]) -> f64 {
        self.normal.iter().map(|&(index, entry)| entry * vector[index]).sum()
    }

    /// The share of `step` after which the block has shrunk from `theta` to nothing, if it shrinks.
    fn reach(&self, theta: &[f64], step: &[f64]) -> Option<f64> {
        let growth = self.along(step);
        (self.may_be_zero && growth < 0.0).then(|| self.along(theta) / -growth)
    }
}

impl ActiveSet {
    pub(crate) fn is_free(&self, index: usize) -> bool {
        self.pieces[index].lower < self.pieces[index].upper
    }

    /// The share of `step` from `theta` that stays on the active set. It may be infinite.
    pub(crate) fn reach(&self, theta: &[f64], step: &[f64]) -> f64 {
        let moves =
            theta.iter().zip(step).zip(&self.pieces).filter(|&((_, &change), _)| change != 0.0);
        let own = moves.map(|((value, &change), piece)| {
            (if change > 0.0 { piece.upper } else { piece.lower } - value) / change
        });
        own.chain(self.open_blocks.iter().filter_map(|block| block.reach(theta, step)))
            .fold(f64::INFINITY, f64::min)
    }

    /// Stops each parameter of `theta` at the kink that it has overrun, and each block at zero.
    pub(crate) fn hold(&self, theta: &mut [f64]) {
        for block in &self.open_blocks {
            if block.may_be_zero && block.along(theta) <= 0.0 {
                block.normal.iter().for_each(|&(index, _)| theta[index] = 0.0);
            }
        }
        for (value, piece) in theta.iter_mut().zip(&self.pieces) {
            *value = value.clamp(piece.lower, piece.upper);
        }
    }

    /// Keeps `step` to the ray of each block that enters. Only there is its term linear.
    pub(crate) fn straighten(&self, penalties: &Penalties, step: &mut [f64]) {
        for block in self.open_blocks.iter().filter(|block| block.is_entering) {
            let growth = block.along(step);
            for &(index, entry) in &block.normal {
                step[index] = growth * entry / penalties.unit(index).powi(2);
            }
        }
    }

    /// The steepest of its slopes, each for a feature of size 1.
    pub(crate) fn residual(&self, penalties: &Penalties) -> f64 {
        let relative = |(index, slope): (usize, &f64)| {
            slope.abs() / penalties.size(index).max(f64::MIN_POSITIVE)
        };
        self.slopes.iter().enumerate().map(relative).fold(0.0, f64::max)
    }

    /// Pins all that is only about to leave a kink at `theta`.
    pub(crate) fn keep_present(&mut self, theta: &[f64]) {
        let entrants: Vec<_> = self.open_blocks.extract_if(.., |block| block.is_entering).collect();
        entrants
            .iter()
            .flat_map(|block| &block.normal)
            .for_each(|&(index, _)| self.pin(index, 0.0));
        for (index, &value) in theta.iter().enumerate() {
            if value <= self.pieces[index].lower || value >= self.pieces[index].upper {
                self.pin(index, value);
            }
        }
    }

    fn pin(&mut self, index: usize, value: f64) {
        self.pieces[index] = pinned(value);
        self.slopes[index] = 0.0;
    }
}

fn pinned(value: f64) -> Piece {
    Piece { lower: value, upper: value, ..Piece::parabola(0.0) }
}

impl Penalties {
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

    /// The smallest subgradient of a parameter's own term plus a line of this `slope`.
    pub(super) fn least_slope(&self, index: usize, value: f64, slope: f64) -> f64 {
        self.way_down(index, value, slope, 0.0).map_or(0.0, |piece| slope + piece.slope_at(value))
    }

    /// The active set at `theta`, where the loss has this `gradient`, known to within `rounding`, and about this `curvature`.
    pub(crate) fn active_set(
        &self,
        theta: &[f64],
        gradient: &[f64],
        rounding: f64,
        curvature: f64,
    ) -> ActiveSet {
        let descend =
            |index: usize, slope: f64| match self.way_down(index, theta[index], slope, rounding) {
                Some(piece) => (piece, slope + piece.slope_at(theta[index])),
                None => (pinned(theta[index]), 0.0),
            };
        let (pieces, slopes) =
            gradient.iter().enumerate().map(|(index, &slope)| descend(index, slope)).unzip();
        let mut active = ActiveSet { pieces, slopes, open_blocks: Vec::new() };
        for block in self.blocks() {
            let length = block.length(theta);
            let open = if length > 0.0 {
                let normal: Vec<_> = block
                    .members()
                    .map(|(index, unit)| (index, unit * unit * theta[index] / length))
                    .collect();
                for &(index, entry) in &normal {
                    (active.pieces[index], active.slopes[index]) =
                        descend(index, gradient[index] + block.strength * entry);
                }
                OpenBlock {
                    normal,
                    tension: block.strength / length,
                    is_entering: false,
                    may_be_zero: block.may_be_zero(),
                }
            } else if let Some(open) = block.entering(&mut active, rounding, curvature) {
                open
            } else {
                block.members().for_each(|(index, _)| active.pin(index, 0.0));
                continue;
            };
            block.members().for_each(|(index, unit)| {
                active.pieces[index].curvature += open.tension * unit * unit
            });
            active.open_blocks.push(open);
        }
        active
    }
}

impl BlockTerm<'_> {
    /// Opens a block at zero, if the slopes of `active` outweigh its term, and adds that to them.
    fn entering(self, active: &mut ActiveSet, rounding: f64, curvature: f64) -> Option<OpenBlock> {
        let pull = self.steepness(|index| active.slopes[index]);
        if pull <= self.strength + 2.0 * rounding * self.size() {
            return None;
        }
        let normal: Vec<_> =
            self.members().map(|(index, _)| (index, -active.slopes[index] / pull)).collect();
        let sizes = self.members().zip(&normal).map(|((index, unit), (_, entry))| {
            (entry * self.penalties.size(index) / (unit * unit)).powi(2)
        });
        let tension = RAY_TENSION * curvature * sizes.sum::<f64>();
        normal.iter().for_each(|&(index, entry)| active.slopes[index] += self.strength * entry);
        Some(OpenBlock { normal, tension, is_entering: true, may_be_zero: true })
    }
}
