//! The duality gap: a proof of how far a point can be from the optimum.
//!
//! Any row slopes u give the lower bound F* ≥ −mean ℓ*(uᵢ) − P*(−Xᵀu), provided that u is
//! orthogonal to every unpenalised column, the bias's included. The loss's own slopes nearly are,
//! and a Newton step in those columns, uᵢ = ∇ℓᵢ + HᵢΔzᵢ, makes them so.

use std::ops::Range;

use risk_core::NewtonLoss;
use risk_grad::Affine;
use risk_grad::vector::dot;

use super::problem::{Point, Problem, SCORE_TASK};
use crate::OptimError;
use crate::fit::GAP_TOLERANCE;
use crate::linalg::{Cholesky, largest_magnitude};
use crate::penalties::Penalties;

/// The sizes against which one problem's errors are judged.
#[derive(Debug, Clone, Copy)]
pub(super) struct Yardsticks {
    /// The least that the mean loss can take, with every row fitted perfectly.
    pub(super) least_risk: f64,
    /// How far the null model's mean loss is above that.
    pub(super) null_excess: f64,
    /// The size of the terms that make up a gradient.
    pub(super) slope: f64,
    /// The size of the terms that make up the mean loss.
    pub(super) value: f64,
    /// The loss's curvature at the null model, where it has any.
    pub(super) curvature: f64,
}

impl Yardsticks {
    /// The rounding to expect in an entry of the gradient at θ: from its terms, and from the scores.
    pub(super) fn slope_rounding(&self, theta: &Affine) -> f64 {
        8.0 * f64::EPSILON * (self.slope + self.curvature * l1_norm(theta))
    }

    /// The rounding to expect in the objective, or a gap, at θ.
    pub(super) fn value_rounding(&self, theta: &Affine) -> f64 {
        8.0 * f64::EPSILON * self.value
            + self.slope_rounding(theta) * theta.split().0.iter().map(|w| w.abs()).sum::<f64>()
            + 8.0 * f64::EPSILON * self.slope * l1_norm(theta)
    }

    /// The largest gap bound that passes at θ.
    pub(super) fn target(&self, theta: &Affine) -> f64 {
        GAP_TOLERANCE * self.null_excess + 4.0 * self.value_rounding(theta)
    }
}

fn l1_norm(theta: &Affine) -> f64 {
    theta.parameters().iter().map(|parameter| parameter.abs()).sum()
}

pub(super) struct Certificate {
    pub(super) gap: f64,
    /// The row slopes u behind the gap, N×m, before any scaling down.
    pub(super) dual: Vec<f64>,
}

impl<L: NewtonLoss> Problem<'_, L> {
    /// The gap's leading term, from the gradient alone. It is no proof, but it costs no pass.
    pub(super) fn estimate_gap(
        &self,
        penalties: &Penalties,
        point: &Point,
        yardsticks: &Yardsticks,
    ) -> f64 {
        let (theta, gradient) = (point.theta.parameters(), point.gradient.parameters());
        let rounding = yardsticks.slope_rounding(&point.theta);
        let gap_at = |t: f64| {
            penalties.gap(theta, gradient, t, rounding) + (1.0 - t).powi(2) * yardsticks.null_excess
        };
        penalties
            .dual_scales(gradient, rounding)
            .into_iter()
            .map(gap_at)
            .fold(f64::INFINITY, f64::min)
    }

    /// Bounds F − F* at `point`. With no penalty, `newton_step` must be the exact Newton step.
    pub(super) fn certify(
        &self,
        penalties: &Penalties,
        point: &Point,
        newton_step: Option<&Affine>,
        yardsticks: &Yardsticks,
    ) -> Result<Certificate, OptimError> {
        let changes = match newton_step {
            Some(step) => self.scores(step)?,
            None => self.bias_step(point)?,
        };
        let (dual, correction) = self.corrected_slopes(point, &changes);
        if let Some(gap) = self.gap_without_a_pass(penalties, point, &dual, correction, yardsticks)
        {
            return Ok(Certificate { gap, dual });
        }
        let theta = point.theta.parameters();
        // u = 0 is always feasible.
        let mut gap = point.risk - yardsticks.least_risk + penalties.value(theta);
        let Ok(gradient) = self.gradient_of(&dual) else {
            return Ok(Certificate { gap, dual: vec![0.0; dual.len()] });
        };

        let (gradient, rounding) = (gradient.parameters(), yardsticks.slope_rounding(&point.theta));
        let is_free = |j: &usize| penalties.l1[*j] == 0.0 && penalties.l2[*j] == 0.0;
        if (0..theta.len()).filter(is_free).all(|j| gradient[j].abs() <= rounding) {
            let gap_at = |t: f64| {
                self.loss_gap(point, &dual, t) + penalties.gap(theta, gradient, t, rounding)
            };
            for t in penalties.dual_scales(gradient, rounding) {
                // Rounding can push a slope at the edge of the conjugate's domain just past it.
                let finite =
                    [t, t * (1.0 - 1e-13)].into_iter().map(gap_at).find(|gap| gap.is_finite());
                gap = gap.min(finite.unwrap_or(gap));
            }
        }
        Ok(Certificate { gap: gap.max(0.0) + yardsticks.value_rounding(&point.theta), dual })
    }

    /// A ridge penalty's gap from the gradient at hand, if that is small enough to pass.
    ///
    /// Standardised features have a root mean square of at most 1, so by Cauchy–Schwarz the dual point's
    /// gradient is within the `correction`'s root mean square of it in every entry.
    fn gap_without_a_pass(
        &self,
        penalties: &Penalties,
        point: &Point,
        dual: &[f64],
        correction: f64,
        yardsticks: &Yardsticks,
    ) -> Option<f64> {
        let (theta, rounding) = (&point.theta, yardsticks.slope_rounding(&point.theta));
        if !penalties.is_smooth() || penalties.l2[..theta.weights().len()].contains(&0.0) {
            return None;
        }
        let share = penalties.gap(
            theta.parameters(),
            point.gradient.parameters(),
            1.0,
            rounding - correction,
        );
        let sums = || {
            self.mean(self.outputs(), 1, |row, slopes, _| {
                slopes.copy_from_slice(&dual[self.span(row)])
            })
        };
        if share > 0.5 * yardsticks.target(theta)
            || (self.bias && largest_magnitude(&sums()) > rounding)
        {
            return None;
        }
        let gap =
            (self.loss_gap(point, dual, 1.0) + share).abs() + yardsticks.value_rounding(theta);
        (gap <= yardsticks.target(theta)).then_some(gap)
    }

    /// The Newton step in the bias alone: the same change to every row's scores.
    fn bias_step(&self, point: &Point) -> Result<Vec<f64>, OptimError> {
        let mut step: Vec<f64> =
            (0..self.outputs()).map(|output| -point.gradient.bias_of(output)).collect();
        if self.bias {
            Cholesky::damped(self.mean_hessian(point, 1).view(), &vec![0.0; step.len()])?
                .solve(&mut step);
        }
        Ok(step)
    }

    /// ∇ℓᵢ + HᵢΔzᵢ for every row, and the root mean square of HᵢΔzᵢ. `changes` holds Δz for each
    /// row, or one Δz for all.
    fn corrected_slopes(&self, point: &Point, changes: &[f64]) -> (Vec<f64>, f64) {
        let outputs = self.outputs();
        let correct = |rows: Range<usize>, dual: &mut [f64]| {
            let mut hessian = vec![0.0; outputs * outputs];
            let mut squares = 0.0;
            for (row, slopes) in rows.zip(dual.chunks_exact_mut(outputs)) {
                let (scores, targets) = (&point.scores[self.span(row)], self.targets(row));
                let (change, share) =
                    (changes.get(self.span(row)).unwrap_or(changes), self.share(row));
                self.loss.value_and_gradient(scores, targets, slopes);
                self.loss.hessian(scores, targets, &mut hessian);
                for (slope, curvatures) in slopes.iter_mut().zip(hessian.chunks_exact(outputs)) {
                    let correction: f64 = curvatures.iter().zip(change).map(|(h, z)| h * z).sum();
                    *slope += correction;
                    squares += share * correction * correction;
                }
            }
            squares
        };
        let mut dual = vec![0.0; point.scores.len()];
        let squares = self.samples.map_reduce_into(SCORE_TASK, &mut dual, &correct, &|a, b| a + b);
        (dual, squares.sqrt())
    }

    /// mean ℓ(zᵢ) + ℓ*(tuᵢ) − t·uᵢ·zᵢ, which is never negative and is zero at tu = ∇ℓ.
    fn loss_gap(&self, point: &Point, dual: &[f64], t: f64) -> f64 {
        let rest = self.mean(1, 1, |row, value, scaled| {
            scaled
                .iter_mut()
                .zip(&dual[self.span(row)])
                .for_each(|(scaled, slope)| *scaled = t * slope);
            value[0] = self.loss.conjugate(scaled, self.targets(row))
                - dot(scaled, &point.scores[self.span(row)]);
        });
        point.risk + rest[0]
    }
}
