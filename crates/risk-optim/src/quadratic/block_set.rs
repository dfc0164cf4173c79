//! A penalty on blocks has no linear pieces. Sweeps of proximal steps find which blocks are zero, and
//! often finish the job. Once they have cost as much as a factor, Newton steps on the others take over.

use risk_grad::vector::{add_scaled, dot};

use super::{FLAT_DAMPING, Minimiser, Place, Quadratic};
use crate::linalg::{Cholesky, largest_magnitude, submatrix};
use crate::penalties::{ActiveSet, Penalties};

const MOST_ROUNDS: usize = 5000;

/// Fresh factors that bring no new least residual, after which rounding is taken to be in the way.
const PATIENCE: usize = 12;

const DIVERGED: f64 = 1e10;

/// A factor of this many parameters costs as much as one sweep.
const PARAMETERS_PER_SWEEP: usize = 30;

/// A Newton step that leaves more than this share of the residual had a stale factor.
const SLOW_STEP: f64 = 0.3;

/// Blocks enter once the slopes of those present are below this share of theirs.
const SETTLED_SHARE: f64 = 0.1;

pub(super) struct BlockSet {
    place: Place,
    /// Some parameters, and the factor of their Hessian at an earlier point.
    factor: Option<(Vec<usize>, Cholesky)>,
    /// For each block, the multiple of its Hessian's diagonal that has so far kept its steps short enough.
    stiffnesses: Vec<f64>,
}

impl Minimiser for BlockSet {
    fn place(&self) -> &Place {
        &self.place
    }

    fn reprice(&mut self, _: &Penalties) -> bool {
        true
    }

    fn as_mask(&self, theta: &[f64], active: &ActiveSet, _: &Penalties) -> Option<Vec<f64>> {
        self.has_factor_of(active)
            .then(|| (0..theta.len()).map(|index| f64::from(active.is_free(index))).collect())
    }

    fn solve(&self, vector: &mut [f64]) {
        let Some((members, factor)) = &self.factor else { return };
        let mut free: Vec<f64> = members.iter().map(|&index| vector[index]).collect();
        factor.solve(&mut free);
        members.iter().zip(free).for_each(|(&index, value)| vector[index] = value);
    }

    fn minimise(&mut self, quadratic: &Quadratic, penalties: &Penalties) {
        self.place.update_gradient(quadratic, penalties);
        let curvature = largest_magnitude(quadratic.hessian.diag());
        let mut active = self.active_set(penalties, curvature);
        let mut residual = active.residual(penalties);
        // No step can be finer than the last digit of the point.
        let digits = self.place.point.iter().enumerate().map(|(index, value)| {
            quadratic.row(index)[index] * value.abs() / penalties.size(index).max(f64::EPSILON)
        });
        self.place.rounding = self.place.rounding.max(f64::EPSILON * digits.sum::<f64>());
        if quadratic.leeway > 0.0 && residual <= self.place.rounding && !self.has_factor_of(&active)
        {
            // With a factor, the caller can still find a step that is too short to add to the point.
            active.keep_present(&self.place.point);
            self.refactor(quadratic, &active);
        }
        let (goal, first, mut least) = (quadratic.leeway * residual, residual, residual);
        let (mut sweeps, mut idle_factors, mut is_stepping) = (0, 0, self.factor.is_some());
        for round in 0..MOST_ROUNDS {
            self.place.rounds = round;
            // Rounding can leave a Hessian that is not convex.
            let has_diverged = residual.is_nan() || residual > DIVERGED * first;
            if residual <= goal.max(self.place.rounding) || idle_factors > PATIENCE || has_diverged
            {
                break;
            }
            // A block that came back before the others had settled would only be pushed out again.
            active.keep_present(&self.place.point);
            let before = active.residual(penalties);
            let free = (0..active.slopes.len()).filter(|&index| active.is_free(index)).count();
            is_stepping |= sweeps > free / PARAMETERS_PER_SWEEP;
            is_stepping &= before > (SETTLED_SHARE * residual).max(self.place.rounding);
            if is_stepping && !self.has_factor_of(&active) {
                self.refactor(quadratic, &active);
                (idle_factors, sweeps) = (idle_factors + 1, 0);
            }
            is_stepping &= self.has_factor_of(&active) && self.step(quadratic, penalties, &active);
            if !is_stepping {
                self.factor = None;
                self.sweep(quadratic, penalties);
                sweeps += 1;
            }
            active = self.active_set(penalties, curvature);
            residual = active.residual(penalties);
            if is_stepping && residual > (SLOW_STEP * before).max(self.place.rounding) {
                self.factor = None;
            }
            if residual < 0.9 * least || residual > 1e4 * self.place.rounding {
                (least, idle_factors) = (residual.min(least), 0);
            }
        }
        self.place.update_gradient(quadratic, penalties);
    }

    fn polish(&mut self, quadratic: &Quadratic, penalties: &Penalties) {
        self.minimise(quadratic, penalties);
    }
}

impl BlockSet {
    pub(super) fn new(place: Place) -> Self {
        Self { place, factor: None, stiffnesses: Vec::new() }
    }

    fn active_set(&self, penalties: &Penalties, curvature: f64) -> ActiveSet {
        let Place { point, gradient, rounding, .. } = &self.place;
        penalties.active_set(point, gradient, *rounding, curvature)
    }

    fn has_factor_of(&self, active: &ActiveSet) -> bool {
        let free = (0..active.slopes.len()).filter(|&index| active.is_free(index));
        self.factor.as_ref().is_some_and(|(members, _)| members.iter().copied().eq(free))
            && !active.open_blocks.iter().any(|block| block.is_entering)
    }

    fn refactor(&mut self, quadratic: &Quadratic, active: &ActiveSet) {
        let members: Vec<usize> =
            (0..active.slopes.len()).filter(|&index| active.is_free(index)).collect();
        let mut matrix = submatrix(quadratic.hessian, &members);
        for (entry, &index) in matrix.diag_mut().iter_mut().zip(&members) {
            *entry += FLAT_DAMPING * *entry + active.pieces[index].curvature;
        }
        for block in &active.open_blocks {
            let placed =
                |&(index, entry): &(usize, f64)| Some((members.binary_search(&index).ok()?, entry));
            let normal: Vec<(usize, f64)> = block.normal.iter().filter_map(placed).collect();
            for &(a, one) in &normal {
                normal.iter().for_each(|&(b, other)| matrix[[a, b]] -= block.tension * one * other);
            }
        }
        let factor = Cholesky::damped(matrix.view(), &vec![0.0; members.len()]);
        self.factor = factor.ok().map(|factor| (members, factor));
    }

    /// Takes a Newton step on `active`, or as much of one as lowers the objective, and says whether any did.
    fn step(&mut self, quadratic: &Quadratic, penalties: &Penalties, active: &ActiveSet) -> bool {
        let mut step: Vec<f64> = active.slopes.iter().map(|slope| -slope).collect();
        self.solve(&mut step);
        let Place { point, gradient, rounding, .. } = &mut self.place;
        let start = penalties.value(point);
        // Just past the first kink, so that it is met.
        let reach = active.reach(point, &step) * (1.0 + 1e-9);
        let first = if reach < 1.0 { reach } else { 0.5 };
        for t in std::iter::once(1.0).chain((0..10).map(|halvings| first * 0.5_f64.powi(halvings)))
        {
            let mut end = point.clone();
            add_scaled(&mut end, t, &step);
            active.hold(&mut end);
            let changes: Vec<f64> = end.iter().zip(&*point).map(|(new, old)| new - old).collect();
            let (mut bent, mut distance) = (vec![0.0; changes.len()], 0.0);
            for (index, &change) in changes.iter().enumerate().filter(|&(_, &change)| change != 0.0)
            {
                add_scaled(&mut bent, change, quadratic.row(index));
                distance += change.abs() * penalties.size(index);
            }
            let rise = dot(gradient, &changes)
                + 0.5 * dot(&bent, &changes)
                + (penalties.value(&end) - start);
            if distance > 0.0 && rise <= *rounding * distance + 16.0 * f64::EPSILON * start {
                *point = end;
                add_scaled(gradient, 1.0, &bent);
                return true;
            }
        }
        false
    }

    /// One proximal step on each block, and on each parameter that is in none.
    fn sweep(&mut self, quadratic: &Quadratic, penalties: &Penalties) {
        let Place { point, gradient, .. } = &mut self.place;
        let scale = largest_magnitude(quadratic.hessian.diag());
        let diagonal = |index: usize| {
            let least = 1e-14 * scale * penalties.size(index).powi(2);
            quadratic.hessian[[index, index]].max(least).max(f64::MIN_POSITIVE)
        };
        let mut is_alone = vec![true; point.len()];
        self.stiffnesses.resize(penalties.blocks().count(), 1.0);
        for (block, stiffness) in penalties.blocks().zip(&mut self.stiffnesses) {
            block.members().for_each(|(index, _)| is_alone[index] = false);
            loop {
                let curvature = |index: usize| *stiffness * diagonal(index);
                let values = block.proximal(
                    point,
                    |index| curvature(index) * point[index] - gradient[index],
                    curvature,
                );
                let moves = block
                    .members()
                    .zip(values)
                    .map(|((index, _), value)| (index, value, value - point[index]));
                let moves: Vec<_> = moves.filter(|&(.., change)| change != 0.0).collect();
                let assumed: f64 = moves
                    .iter()
                    .map(|&(index, _, change)| curvature(index) * change * change)
                    .sum();
                let met = moves.iter().map(|&(index, _, change)| {
                    let row = quadratic.row(index);
                    change
                        * moves.iter().map(|&(other, _, change)| row[other] * change).sum::<f64>()
                });
                // The objective falls for as long as the true curvature is below twice the assumed one.
                if met.sum::<f64>() > 1.7 * assumed {
                    *stiffness *= 1.5;
                    continue;
                }
                for (index, value, change) in moves {
                    point[index] = value;
                    add_scaled(gradient, change, quadratic.row(index));
                }
                break;
            }
        }
        for index in (0..point.len()).filter(|&index| is_alone[index]) {
            let pull = diagonal(index) * point[index] - gradient[index];
            let value = penalties.proximal(index, point[index], pull, diagonal(index));
            add_scaled(gradient, value - point[index], quadratic.row(index));
            point[index] = value;
        }
    }
}
