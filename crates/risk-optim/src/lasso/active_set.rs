//! The exact minimiser of a quadratic plus an elastic-net penalty.
//!
//! With the non-zero parameters and their signs fixed, the problem is a linear system. The method
//! solves it, drops any parameter that reaches zero on the way, then admits those whose gradient
//! exceeds their L1 factor. Unlike coordinate descent, it does not slow down on correlated features.

use ndarray::{Array2, ArrayView2};
use risk_grad::vector::add_scaled;

use super::factor::Factor;
use crate::OptimError;
use crate::penalties::Penalties;

/// q(θ) = g·(θ − a) + ½(θ − a)ᵀH(θ − a), around the anchor a.
pub(crate) struct Quadratic<'a> {
    /// H, symmetric and stored row by row.
    pub(crate) hessian: ArrayView2<'a, f64>,
    pub(crate) anchor: &'a [f64],
    pub(crate) gradient: &'a [f64],
    /// The size of the terms that were summed into g, which sets its rounding.
    pub(crate) gradient_scale: f64,
}

impl Quadratic<'_> {
    /// Writes ∇q(θ) into `gradient`, and returns the rounding error to expect in each entry.
    fn gradient_at(&self, theta: &[f64], gradient: &mut [f64]) -> f64 {
        gradient.copy_from_slice(self.gradient);
        let mut scale = self.gradient_scale;
        for (j, row) in self.hessian.rows().into_iter().enumerate() {
            let change = theta[j] - self.anchor[j];
            if change != 0.0 {
                add_scaled(gradient, change, row.to_slice().expect("stored row by row"));
                scale += row[j] * change.abs();
            }
        }
        8.0 * f64::EPSILON * scale
    }
}

/// The parameters that are free to move, with the factor of their Hessian.
#[derive(Debug, Default)]
pub(crate) struct ActiveSet {
    /// Each parameter's index and sign. The sign is 0 for one without an L1 term.
    members: Vec<(usize, f64)>,
    factor: Factor,
    /// ∇q at the last solution.
    pub(crate) gradient: Vec<f64>,
    /// The rounding error to expect in each entry of `gradient`.
    pub(crate) rounding: f64,
}

impl ActiveSet {
    /// Starts from the non-zero entries of `theta`. It stays valid while H and the L2 factors do.
    pub(crate) fn new(
        hessian: ArrayView2<f64>,
        penalties: &Penalties,
        theta: &[f64],
    ) -> Result<Self, OptimError> {
        let sign = |j: usize| if penalties.l1[j] > 0.0 { theta[j].signum() } else { 0.0 };
        let free = (0..theta.len()).filter(|&j| theta[j] != 0.0 || penalties.l1[j] == 0.0);
        let members: Vec<(usize, f64)> = free.map(|j| (j, sign(j))).collect();
        let block = Array2::from_shape_fn((members.len(), members.len()), |(a, b)| {
            hessian[[members[a].0, members[b].0]]
        });
        let diagonal: Vec<f64> = members.iter().map(|&(j, _)| penalties.l2[j]).collect();
        let factor = Factor::of(block.view(), &diagonal)?;
        Ok(Self { members, factor, gradient: vec![0.0; theta.len()], rounding: 0.0 })
    }

    /// Moves `theta` to the minimiser of q + P.
    pub(crate) fn minimise(
        &mut self,
        quadratic: &Quadratic,
        penalties: &Penalties,
        theta: &mut [f64],
    ) {
        let (mut scratch, mut violators, mut before) = (Vec::new(), Vec::new(), Vec::new());
        let mut idle_rounds = 0;
        self.rounding = quadratic.gradient_at(theta, &mut self.gradient);
        for _ in 0..100 + 20 * theta.len() {
            before.clone_from(&self.members);
            let is_stationary = self
                .members
                .iter()
                .all(|&member| self.slope(member, penalties, theta).abs() <= self.rounding);
            // Parameters enter only at a minimum over the present ones, where some must improve on it.
            if is_stationary || idle_rounds > 0 {
                self.find_violators(penalties, theta, &mut violators);
                if violators.is_empty() && is_stationary {
                    return;
                }
                let room = if idle_rounds > 1 { 1 } else { 4 + self.members.len() / 8 };
                // A dependent parameter enters alone: a second would be solved against a pivot
                // that is only rounding.
                for (rank, &(j, _)) in violators.iter().take(room).enumerate() {
                    scratch
                        .splice(.., self.members.iter().map(|&(k, _)| quadratic.hessian[[j, k]]));
                    let diagonal = quadratic.hessian[[j, j]] + penalties.l2[j];
                    let is_independent = self.factor.push(&mut scratch, diagonal, rank == 0);
                    if is_independent || rank == 0 {
                        self.members.push((j, -self.gradient[j].signum()));
                    }
                    if !is_independent && rank == 0 {
                        break;
                    }
                }
            }
            self.descend(penalties, theta, &mut scratch);
            self.rounding = quadratic.gradient_at(theta, &mut self.gradient);
            idle_rounds = if self.members == before { idle_rounds + 1 } else { 0 };
            if idle_rounds > 4 {
                return;
            }
        }
    }

    /// One more step over the members, from a more accurate `gradient` at `theta`.
    pub(crate) fn polish(&mut self, gradient: Vec<f64>, penalties: &Penalties, theta: &mut [f64]) {
        self.gradient = gradient;
        self.descend(penalties, theta, &mut Vec::new());
    }

    fn slope(&self, (j, sign): (usize, f64), penalties: &Penalties, theta: &[f64]) -> f64 {
        self.gradient[j] + sign * penalties.l1[j] + penalties.l2[j] * theta[j]
    }

    /// The zero parameters that should move, with the most urgent first.
    fn find_violators(
        &self,
        penalties: &Penalties,
        theta: &[f64],
        violators: &mut Vec<(usize, f64)>,
    ) {
        let resting = (0..theta.len()).filter(|&j| theta[j] == 0.0 && penalties.l1[j] > 0.0);
        let excesses = resting.map(|j| (j, self.gradient[j].abs() - penalties.l1[j]));
        violators.splice(.., excesses.filter(|&(_, excess)| excess > 2.0 * self.rounding));
        violators.sort_by(|a, b| b.1.total_cmp(&a.1));
    }

    /// Goes to the minimum over the members, dropping each one that reaches zero on the way.
    fn descend(&mut self, penalties: &Penalties, theta: &mut [f64], step: &mut Vec<f64>) {
        let mut descent: Vec<f64> =
            self.members.iter().map(|&member| -self.slope(member, penalties, theta)).collect();
        loop {
            step.clone_from(&descent);
            self.factor.solve(step);
            let crossings = self
                .members
                .iter()
                .zip(&*step)
                .enumerate()
                .filter(|(_, ((_, sign), change))| sign * *change < 0.0);
            let lengths = crossings
                .map(|(position, (&(j, _), change))| (position, (theta[j] / change).abs()));
            let blocker =
                lengths.filter(|&(_, length)| length <= 1.0).min_by(|a, b| a.1.total_cmp(&b.1));
            let length = blocker.map_or(1.0, |(_, length)| length);
            for (&(j, sign), change) in self.members.iter().zip(&*step) {
                let moved = theta[j] + length * change;
                theta[j] = if sign * moved < 0.0 { 0.0 } else { moved };
            }
            let Some((position, _)) = blocker else { return };
            theta[self.members.remove(position).0] = 0.0;
            self.factor.remove(position);
            descent.remove(position);
            descent.iter_mut().for_each(|slope| *slope *= 1.0 - length);
        }
    }
}
