//! L-BFGS: the last few steps, as corrections to any model of the curvature.

use std::collections::VecDeque;

use risk_grad::Affine;
use risk_grad::vector::{add_scaled, dot};

use super::line_search::moved;
use crate::penalties::Penalties;
use crate::problem::Point;

/// A step, and the change that it made in the objective's gradient.
struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
}

pub(super) struct History {
    /// Newest first.
    secants: VecDeque<Secant>,
    capacity: usize,
    /// The penalty's curvature in each parameter, as the secants have it.
    curvatures: Vec<f64>,
}

impl History {
    pub(super) fn new(capacity: usize) -> Self {
        Self { secants: VecDeque::new(), capacity, curvatures: Vec::new() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.secants.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.secants.clear();
    }

    /// Takes up the penalty at another λ.
    pub(super) fn retune(&mut self, penalties: &Penalties, theta: &Affine) {
        let pieces = theta
            .parameters()
            .iter()
            .enumerate()
            .map(|(index, &value)| penalties.piece(index, value, true));
        let old =
            std::mem::replace(&mut self.curvatures, pieces.map(|piece| piece.curvature).collect());
        for Secant { step, change } in &mut self.secants {
            let rises = self.curvatures.iter().zip(&old).map(|(new, old)| new - old);
            for ((change, step), rise) in change.iter_mut().zip(&*step).zip(rises) {
                *change += rise * step;
            }
        }
    }

    /// Learns from the move `from` one point `to` the next.
    pub(super) fn learn(&mut self, penalties: &Penalties, from: &Point, to: &Point) {
        let difference = |new, old| moved(new, old, -1.0).parameters().to_vec();
        let step = difference(&to.theta, &from.theta);
        let mut change = difference(&to.gradient, &from.gradient);
        for ((change, step), curvature) in change.iter_mut().zip(&step).zip(&self.curvatures) {
            *change += curvature * step;
        }
        penalties.add_turning(&mut change, from.theta.parameters(), to.theta.parameters());
        let [length, size] = [&step, &change].map(|vector| dot(vector, vector).sqrt());
        // A change lost in rounding, or one with no curvature, teaches nothing.
        if length > 1e-13 * to.theta.norm() && dot(&step, &change) > 1e-8 * length * size {
            self.secants.truncate(self.capacity - 1);
            self.secants.push_front(Secant { step, change });
        }
    }

    /// Multiplies `vector` by the inverse curvature: `solve`, corrected by the secants. Only entries
    /// where `free` is 1 take part. If `rescales`, the newest secant also sets the size of `solve`.
    pub(super) fn solve(
        &self,
        vector: &mut Affine,
        free: Option<&[f64]>,
        rescales: bool,
        solve: impl Fn(&mut Affine),
    ) {
        let mask = |values: &mut [f64]| {
            values.iter_mut().zip(free.unwrap_or_default()).for_each(|(value, free)| *value *= free)
        };
        let curvature_of = |Secant { step, change }: &Secant| match free {
            None => Some(dot(step, change)),
            Some(free) => {
                // A step that moved pinned parameters much says little of the free ones.
                let own: f64 = step
                    .iter()
                    .zip(change)
                    .zip(free)
                    .map(|((step, change), free)| step * change * free)
                    .sum();
                (own > 0.5 * dot(step, change)).then_some(own)
            }
        };
        let mut used = Vec::new();
        for (secant, curvature) in
            self.secants.iter().filter_map(|secant| Some((secant, curvature_of(secant)?)))
        {
            let multiple = dot(&secant.step, vector.parameters()) / curvature;
            add_scaled(vector.parameters_mut(), -multiple, &secant.change);
            mask(vector.parameters_mut());
            used.push((secant, curvature, multiple));
        }
        solve(vector);
        if let Some((newest, curvature, _)) = used.first().filter(|_| rescales) {
            let mut solved = vector.clone();
            solved.parameters_mut().copy_from_slice(&newest.change);
            mask(solved.parameters_mut());
            solve(&mut solved);
            let scale = curvature / dot(solved.parameters(), &newest.change);
            vector.parameters_mut().iter_mut().for_each(|value| *value *= scale);
        }
        for (secant, curvature, multiple) in used.into_iter().rev() {
            let correction = multiple - dot(&secant.change, vector.parameters()) / curvature;
            add_scaled(vector.parameters_mut(), correction, &secant.step);
            mask(vector.parameters_mut());
        }
    }
}
