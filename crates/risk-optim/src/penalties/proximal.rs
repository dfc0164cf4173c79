//! The minimum of a penalty plus Σ ½kθ² − pθ, for a curvature k and a pull p on each parameter.

use risk_core::Piece;

use super::Penalties;
use super::blocks::BlockTerm;

const MOST_TRIALS: usize = 60;

impl Penalties {
    /// The minimum for one parameter's own term, found by walking its pieces from `value`.
    pub(crate) fn proximal(&self, index: usize, mut value: f64, pull: f64, curvature: f64) -> f64 {
        let mut piece = self.piece(index, value, true);
        let upward = pull > piece.slope_at(value) + curvature * value;
        if !upward && piece.lower >= value {
            piece = self.piece(index, value, false);
        }
        loop {
            let least = (pull - piece.slope) / (curvature + piece.curvature);
            let end = if upward { piece.upper } else { piece.lower };
            let next = if upward { least.max(value).min(end) } else { least.min(value).max(end) };
            if next != end || next == value {
                return next;
            }
            value = next;
            piece = self.piece(index, value, upward);
        }
    }
}

impl BlockTerm<'_> {
    /// The minimum for each of the block's parameters, which are now at `theta`.
    ///
    /// c‖u‖ is the least of c‖u‖²/2η + cη/2 over η. So the parameters can be solved one by one, for
    /// the one η that then equals ‖u‖.
    pub(crate) fn proximal(
        self,
        theta: &[f64],
        pull: impl Fn(usize) -> f64,
        curvature: impl Fn(usize) -> f64,
    ) -> Vec<f64> {
        let pull_at_zero = if self.may_be_zero() {
            self.pull_at_zero(|index| -pull(index))
        } else {
            f64::INFINITY
        };
        if pull_at_zero <= self.strength {
            return self.members().map(|_| 0.0).collect();
        }
        if let Some(values) = self.proximal_of_parabolas(&pull, &curvature) {
            return values;
        }
        let solve = |length: f64| -> (Vec<f64>, f64) {
            let (tension, mut squares) = (self.strength / length, 0.0);
            let values = self.members().map(|(index, unit)| {
                let value = self.penalties.proximal(
                    index,
                    theta[index],
                    pull(index),
                    curvature(index) + tension * unit * unit,
                );
                squares += (unit * value).powi(2);
                value
            });
            (values.collect(), squares.sqrt())
        };
        // η/‖u‖ − 1 rises with η, and nearly in a line. This is false position, in the Illinois form.
        let (mut values, mut length) = solve(f64::INFINITY);
        let mut ends = [(0.0, self.strength / pull_at_zero - 1.0), (length, f64::NAN)];
        let mut last_side = 0;
        for _ in 0..MOST_TRIALS {
            let found;
            (values, found) = solve(length);
            let excess = length / found - 1.0;
            let side = usize::from(excess > 0.0);
            if excess.abs() <= 8.0 * f64::EPSILON || (side == 0 && ends[1].1.is_nan()) {
                break;
            }
            if side == std::mem::replace(&mut last_side, side) {
                ends[1 - side].1 *= 0.5;
            }
            ends[side] = (length, excess);
            let [(low, below), (high, above)] = ends;
            length = low + (high - low) * below / (below - above);
            if !(low < length && length < high) {
                break;
            }
        }
        values
    }

    /// The same for a block that is not zero, if each own term is one parabola about zero, or holds its weight there.
    ///
    /// With curvatures a and pulls b in u, the minimum is u = ηb/(ηa + c), where ‖b/(ηa + c)‖ = 1. The inverse of
    /// that norm is concave in η and nearly a line, so Newton's steps rise to it from zero.
    fn proximal_of_parabolas(
        self,
        pull: impl Fn(usize) -> f64,
        curvature: impl Fn(usize) -> f64,
    ) -> Option<Vec<f64>> {
        let mut terms = Vec::with_capacity(self.features.len() * self.penalties.outputs);
        for (index, unit) in self.members() {
            let piece = self.penalties.piece(index, 0.0, true);
            if self.penalties.size(index) == 0.0 && self.penalties.is_inside(index, 0.0) {
                terms.push((0.0, 0.0));
            } else if piece == Piece::parabola(piece.curvature) {
                let inverse = unit.recip();
                let a = (curvature(index) + piece.curvature) * inverse * inverse;
                terms.push((a, pull(index) * inverse));
            } else {
                return None;
            }
        }
        let mut length = 0.0;
        for _ in 0..MOST_TRIALS {
            let (mut squares, mut fall) = (0.0, 0.0);
            for &(a, b) in &terms {
                let inverse = (length * a + self.strength).recip();
                let square = (b * inverse).powi(2);
                squares += square;
                fall += square * a * inverse;
            }
            let step = (squares.sqrt() - 1.0) * squares / fall;
            length += step;
            if step <= 1e-9 * length {
                break;
            }
        }
        let value = |((_, unit), (a, b)): ((usize, f64), (f64, f64))| {
            length.max(0.0) * b / ((length * a + self.strength) * unit)
        };
        length.is_finite().then(|| self.members().zip(terms).map(value).collect())
    }
}
