//! With each free parameter held to one piece of its penalty, the problem is a linear system. The
//! method solves it, pins any parameter that reaches a kink on the way, then frees those that would
//! gain by moving. Unlike coordinate descent, it does not slow down on correlated features.

use ndarray::ArrayView2;
use risk_core::Piece;

use super::factor::Factor;
use super::{FLAT_DAMPING, Minimiser, Place, Quadratic};
use crate::OptimError;
use crate::linalg::submatrix;
use crate::penalties::{ActiveSet, Penalties};

/// A pinned parameter whose slope is within this many times the members' may be only tied with its
/// kink, as one of a softmax feature's weights often is.
const TIED_SLOPE: f64 = 3.0;

#[derive(Debug, Clone, Copy, PartialEq)]
struct Member {
    index: usize,
    piece: Piece,
}

/// A point, with the parameters that are free there and the factor of their Hessian.
#[derive(Debug)]
pub(super) struct ActiveSetMinimiser {
    place: Place,
    members: Vec<Member>,
    factor: Factor,
}

impl ActiveSetMinimiser {
    /// Starts at `place`, with every parameter free that is not at a kink.
    pub(super) fn new(
        hessian: ArrayView2<f64>,
        penalties: &Penalties,
        place: Place,
    ) -> Result<Self, OptimError> {
        let point = &place.point;
        let all = point
            .iter()
            .enumerate()
            .map(|(index, &value)| Member { index, piece: penalties.piece(index, value, true) });
        let members: Vec<Member> =
            all.filter(|member| member.piece.lower < point[member.index]).collect();
        let mut damping = vec![0.0; point.len()];
        for index in penalties.unpenalised() {
            damping[index] = FLAT_DAMPING * hessian[[index, index]];
        }
        let diagonal: Vec<f64> =
            members.iter().map(|member| member.piece.curvature + damping[member.index]).collect();
        let factor = if members.len() == point.len() {
            Factor::of(hessian, &diagonal)?
        } else {
            let indices = Vec::from_iter(members.iter().map(|member| member.index));
            Factor::of(submatrix(hessian, &indices).view(), &diagonal)?
        };
        Ok(Self { place, members, factor })
    }
}

impl Minimiser for ActiveSetMinimiser {
    fn place(&self) -> &Place {
        &self.place
    }

    /// The factor holds while no member's curvature changes.
    fn reprice(&mut self, penalties: &Penalties) -> bool {
        self.members.iter_mut().all(|Member { index, piece }| {
            let value = self.place.point[*index];
            let new = penalties.piece(*index, value, value < piece.upper);
            std::mem::replace(piece, new).curvature == new.curvature
        })
    }

    /// The members will do if they are the ones that are off their kinks, and no other is much steeper.
    fn as_mask(
        &self,
        theta: &[f64],
        active: &ActiveSet,
        penalties: &Penalties,
    ) -> Option<Vec<f64>> {
        let mut mask = vec![0.0; theta.len()];
        self.members.iter().for_each(|member| mask[member.index] = 1.0);
        let mut steepest = [0.0_f64; 2];
        for (index, (value, piece)) in theta.iter().zip(&active.pieces).enumerate() {
            let is_member = mask[index] == 1.0;
            if is_member != (piece.lower < *value && *value < piece.upper) {
                return None;
            }
            let own = &mut steepest[usize::from(is_member)];
            *own = own.max(active.slopes[index].abs() / penalties.size(index));
        }
        (steepest[0] <= TIED_SLOPE * steepest[1]).then_some(mask)
    }

    fn solve(&self, vector: &mut [f64]) {
        let mut free: Vec<f64> = self.members.iter().map(|member| vector[member.index]).collect();
        self.factor.solve(&mut free);
        self.members.iter().zip(free).for_each(|(member, value)| vector[member.index] = value);
    }

    fn minimise(&mut self, quadratic: &Quadratic, penalties: &Penalties) {
        let mut idle_rounds = 0;
        self.place.update_gradient(quadratic, penalties);
        for _ in 0..100 + 20 * self.place.point.len() {
            let before = self.members.clone();
            let is_level = |member: &Member| {
                self.slope(member).abs() <= self.place.rounding * penalties.size(member.index)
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
            self.place.update_gradient(quadratic, penalties);
            idle_rounds = if self.members == before { idle_rounds + 1 } else { 0 };
            if idle_rounds > 4 {
                return;
            }
        }
    }

    fn polish(&mut self, quadratic: &Quadratic, _: &Penalties) {
        self.place.gradient.copy_from_slice(quadratic.gradient);
        self.descend();
    }
}

impl ActiveSetMinimiser {
    fn slope(&self, member: &Member) -> f64 {
        self.place.gradient[member.index] + member.piece.slope_at(self.place.point[member.index])
    }

    /// The pinned parameters that should move, steepest first.
    fn candidates(&self, penalties: &Penalties) -> Vec<Member> {
        let mut is_pinned = vec![true; self.place.point.len()];
        self.members.iter().for_each(|member| is_pinned[member.index] = false);
        let freed =
            (0..self.place.point.len()).filter(|&index| is_pinned[index]).filter_map(|index| {
                Some(Member {
                    index,
                    piece: penalties.way_down(
                        index,
                        self.place.point[index],
                        self.place.gradient[index],
                        self.place.rounding,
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
                    (position, end, ((end - self.place.point[member.index]) / change).abs())
                });
            let blocker =
                reaches.filter(|&(.., length)| length <= 1.0).min_by(|a, b| a.2.total_cmp(&b.2));
            let length = blocker.map_or(1.0, |(.., length)| length);
            for (Member { index, piece }, change) in self.members.iter().zip(&step) {
                self.place.point[*index] =
                    (self.place.point[*index] + length * change).clamp(piece.lower, piece.upper);
            }
            let Some((position, end, _)) = blocker else { return };
            self.place.point[self.members.remove(position).index] = end;
            self.factor.remove(position);
            descent.remove(position);
            descent.iter_mut().for_each(|slope| *slope *= 1.0 - length);
        }
    }
}
