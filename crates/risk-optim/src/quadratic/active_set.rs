//! With each free parameter held to one piece of its penalty, the problem is a linear system. The
//! method solves it, pins any parameter that reaches a kink on the way, then frees those that would
//! gain by moving. Unlike coordinate descent, it does not slow down on correlated features.

use ndarray::{Array2, ArrayView2};
use risk_core::Piece;
use risk_grad::vector::add_scaled;

use super::factor::Factor;
use crate::OptimError;
use crate::penalties::{Face, Penalties};

/// A pinned parameter whose slope is within this many times the members' may be only tied with its
/// kink, as one of a softmax feature's weights often is.
const TIED_SLOPE: f64 = 3.0;

/// q(θ) = g·(θ − a) + ½(θ − a)ᵀH(θ − a), around the anchor a.
pub(crate) struct Quadratic<'a> {
    /// H, symmetric and stored row by row.
    pub(crate) hessian: ArrayView2<'a, f64>,
    pub(crate) anchor: &'a [f64],
    pub(crate) gradient: &'a [f64],
    /// The size of the terms that were summed into g, which sets its rounding.
    pub(crate) gradient_scale: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Member {
    index: usize,
    piece: Piece,
}

/// A point, with the parameters that are free there and the factor of their Hessian.
#[derive(Debug)]
pub(crate) struct ActiveSet {
    pub(crate) point: Vec<f64>,
    members: Vec<Member>,
    factor: Factor,
    /// ∇q at the point.
    pub(crate) gradient: Vec<f64>,
    /// The rounding to expect in the slope of a feature of size 1.
    pub(crate) rounding: f64,
}

impl ActiveSet {
    /// Starts at `point`, with every parameter free that is not at a kink.
    pub(crate) fn new(
        hessian: ArrayView2<f64>,
        penalties: &Penalties,
        point: Vec<f64>,
    ) -> Result<Self, OptimError> {
        let all = point
            .iter()
            .enumerate()
            .map(|(index, &value)| Member { index, piece: penalties.piece(index, value, true) });
        let members: Vec<Member> =
            all.filter(|member| member.piece.lower < point[member.index]).collect();
        let diagonal: Vec<f64> = members.iter().map(|member| member.piece.curvature).collect();
        let factor = if members.len() == point.len() {
            Factor::of(hessian, &diagonal)?
        } else {
            let block = Array2::from_shape_fn((members.len(), members.len()), |(a, b)| {
                hessian[[members[a].index, members[b].index]]
            });
            Factor::of(block.view(), &diagonal)?
        };
        Ok(Self { members, factor, gradient: vec![0.0; point.len()], rounding: 0.0, point })
    }

    /// Takes up another λ, and says whether the factor still holds.
    pub(crate) fn reprice(&mut self, penalties: &Penalties) -> bool {
        self.members.iter_mut().all(|Member { index, piece }| {
            let value = self.point[*index];
            let new = penalties.piece(*index, value, value < piece.upper);
            std::mem::replace(piece, new).curvature == new.curvature
        })
    }

    /// 1 for each member and 0 for the other parameters, if a step in the members alone will do: they
    /// are the ones that are off their kinks at `theta`, and no other is much steeper on `face`.
    pub(crate) fn as_mask(
        &self,
        theta: &[f64],
        face: &Face,
        penalties: &Penalties,
    ) -> Option<Vec<f64>> {
        let mut mask = vec![0.0; theta.len()];
        self.members.iter().for_each(|member| mask[member.index] = 1.0);
        let mut steepest = [0.0_f64; 2];
        for (index, (value, piece)) in theta.iter().zip(&face.pieces).enumerate() {
            let is_member = mask[index] == 1.0;
            if is_member != (piece.lower < *value && *value < piece.upper) {
                return None;
            }
            let own = &mut steepest[usize::from(is_member)];
            *own = own.max(face.slopes[index].abs() / penalties.size(index));
        }
        (steepest[0] <= TIED_SLOPE * steepest[1]).then_some(mask)
    }

    /// Multiplies the free entries of `vector` by the inverse of their Hessian.
    pub(crate) fn solve(&self, vector: &mut [f64]) {
        let mut free: Vec<f64> = self.members.iter().map(|member| vector[member.index]).collect();
        self.factor.solve(&mut free);
        self.members.iter().zip(free).for_each(|(member, value)| vector[member.index] = value);
    }

    /// Moves the point to the minimiser of q + P.
    pub(crate) fn minimise(&mut self, quadratic: &Quadratic, penalties: &Penalties) {
        let mut idle_rounds = 0;
        self.update_gradient(quadratic, penalties);
        for _ in 0..100 + 20 * self.point.len() {
            let before = self.members.clone();
            let is_level = |member: &Member| {
                self.slope(member).abs() <= self.rounding * penalties.size(member.index)
            };
            let is_stationary = self.members.iter().all(is_level);
            // Parameters enter only at a minimum over the present ones, where some must improve on it.
            if is_stationary || idle_rounds > 0 {
                let candidates = self.candidates(penalties);
                if candidates.is_empty() && is_stationary {
                    return;
                }
                let room = if idle_rounds > 1 { 1 } else { 4 + self.members.len() / 8 };
                self.admit(quadratic.hessian, candidates.into_iter().take(room));
            }
            self.descend();
            self.update_gradient(quadratic, penalties);
            idle_rounds = if self.members == before { idle_rounds + 1 } else { 0 };
            if idle_rounds > 4 {
                return;
            }
        }
    }

    /// One more step over the members, from a more accurate `gradient` at the point.
    pub(crate) fn polish(&mut self, gradient: Vec<f64>) {
        self.gradient = gradient;
        self.descend();
    }

    fn update_gradient(&mut self, quadratic: &Quadratic, penalties: &Penalties) {
        self.gradient.copy_from_slice(quadratic.gradient);
        let mut scale = quadratic.gradient_scale;
        for (index, row) in quadratic.hessian.rows().into_iter().enumerate() {
            let change = self.point[index] - quadratic.anchor[index];
            if change != 0.0 {
                add_scaled(&mut self.gradient, change, row.to_slice().expect("stored row by row"));
                scale += row[index] * change.abs() / penalties.size(index).max(f64::EPSILON);
            }
        }
        self.rounding = 8.0 * f64::EPSILON * scale;
    }

    fn slope(&self, member: &Member) -> f64 {
        self.gradient[member.index] + member.piece.slope_at(self.point[member.index])
    }

    /// The pinned parameters that should move, steepest first.
    fn candidates(&self, penalties: &Penalties) -> Vec<Member> {
        let mut is_pinned = vec![true; self.point.len()];
        self.members.iter().for_each(|member| is_pinned[member.index] = false);
        let freed = (0..self.point.len()).filter(|&index| is_pinned[index]).filter_map(|index| {
            Some(Member {
                index,
                piece: penalties.way_down(
                    index,
                    self.point[index],
                    self.gradient[index],
                    self.rounding,
                )?,
            })
        });
        let mut candidates: Vec<Member> = freed.collect();
        candidates.sort_by(|a, b| self.slope(b).abs().total_cmp(&self.slope(a).abs()));
        candidates
    }

    /// A candidate that depends on the members enters alone: a second would be solved against a
    /// pivot that is only rounding.
    fn admit(&mut self, hessian: ArrayView2<f64>, candidates: impl Iterator<Item = Member>) {
        for (rank, candidate) in candidates.enumerate() {
            let row = hessian.row(candidate.index);
            let mut column: Vec<f64> =
                self.members.iter().map(|member| row[member.index]).collect();
            let diagonal = row[candidate.index] + candidate.piece.curvature;
            let is_independent = self.factor.push(&mut column, diagonal, rank == 0);
            if is_independent || rank == 0 {
                self.members.push(candidate);
            }
            if !is_independent && rank == 0 {
                return;
            }
        }
    }

    /// Goes to the minimum over the members, pinning each one that reaches a kink on the way.
    fn descend(&mut self) {
        let mut descent: Vec<f64> = self.members.iter().map(|member| -self.slope(member)).collect();
        loop {
            let mut step = descent.clone();
            self.factor.solve(&mut step);
            let reaches =
                self.members.iter().zip(&step).enumerate().map(|(position, (member, &change))| {
                    let end = if change > 0.0 { member.piece.upper } else { member.piece.lower };
                    (position, end, ((end - self.point[member.index]) / change).abs())
                });
            let blocker =
                reaches.filter(|&(.., length)| length <= 1.0).min_by(|a, b| a.2.total_cmp(&b.2));
            let length = blocker.map_or(1.0, |(.., length)| length);
            for (Member { index, piece }, change) in self.members.iter().zip(&step) {
                self.point[*index] =
                    (self.point[*index] + length * change).clamp(piece.lower, piece.upper);
            }
            let Some((position, end, _)) = blocker else { return };
            self.point[self.members.remove(position).index] = end;
            self.factor.remove(position);
            descent.remove(position);
            descent.iter_mut().for_each(|slope| *slope *= 1.0 - length);
        }
    }
}
