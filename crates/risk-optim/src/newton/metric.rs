//! Models of the curvature, which turn a gradient into a step.

use std::collections::VecDeque;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use risk_core::NewtonLoss;
use risk_grad::Affine;
use risk_grad::vector::{add_scaled, dot};

use super::dual::Yardsticks;
use super::problem::{Point, Problem};
use crate::OptimError;
use crate::decompose::symmetric_eigen;
use crate::lasso::{ActiveSet, Quadratic};
use crate::linalg::{Cholesky, largest_magnitude};
use crate::penalties::Penalties;

/// How many past steps correct a smooth metric.
const HISTORY: usize = 30;

/// About how many rows estimate the mean curvature for a Kronecker metric.
const CURVATURE_SAMPLE: usize = 2048;

/// A step along a flat direction is at most the size of the weights over this.
const DAMPING: f64 = 0.3;

/// A step s and the change y that it made in the gradient of the data term.
struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
}

/// A Hessian, ready to solve with.
enum Factored {
    Dense(Cholesky),
    /// H̄ ⊗ G + diag(l2), for the loss's mean curvature H̄ and the features' Gram matrix G.
    /// In H̄'s eigenbasis it falls apart into one d×d system for each output.
    Kronecker {
        curvatures: Array1<f64>,
        basis: Array2<f64>,
        blocks: Vec<Cholesky>,
    },
}

/// The last exact Hessian, or a Kronecker product in its place, corrected by BFGS since.
pub(super) struct Metric {
    /// The standardised Gram matrix. Only smooth penalties use it.
    gram: Option<Array2<f64>>,
    hessian: Option<Array2<f64>>,
    factored: Option<Factored>,
    history: VecDeque<Secant>,
}

impl Metric {
    pub(super) fn new(gram: Option<Array2<f64>>) -> Self {
        Self { gram, hessian: None, factored: None, history: VecDeque::new() }
    }

    /// Whether there is anything to take a step with.
    pub(super) fn is_ready(&self) -> bool {
        self.gram.is_some() || self.hessian.is_some()
    }

    pub(super) fn set_hessian(&mut self, hessian: Array2<f64>) {
        (self.hessian, self.factored) = (Some(hessian), None);
        self.history.clear();
    }

    pub(super) fn forget_penalty(&mut self) {
        self.factored = None;
    }

    /// The step to the minimum of the quadratic model plus the penalty.
    pub(super) fn step(
        &mut self,
        problem: &Problem<impl NewtonLoss>,
        penalties: &Penalties,
        point: &Point,
        yardsticks: &Yardsticks,
    ) -> Result<Affine, OptimError> {
        let (anchor, gradient) = (point.theta.parameters(), point.gradient.parameters());
        let mut step = point.theta.clone();
        match &mut self.hessian {
            Some(hessian) if !penalties.is_smooth() => {
                // An L1 term lends no curvature, so flat directions are damped, by an amount that
                // vanishes at the optimum.
                let size = largest_magnitude(anchor).max(yardsticks.slope / yardsticks.curvature);
                let rounding = yardsticks.slope_rounding(&point.theta);
                let damping =
                    DAMPING * (penalties.optimality_residual(anchor, gradient) + rounding) / size;
                let undamped = hessian.diag().to_owned();
                hessian.diag_mut().assign(&(&undamped + damping.max(0.0)));
                let gradient_scale = rounding / (32.0 * f64::EPSILON);
                let quadratic =
                    Quadratic { hessian: hessian.view(), anchor, gradient, gradient_scale };
                ActiveSet::new(hessian.view(), penalties, anchor)?.minimise(
                    &quadratic,
                    penalties,
                    step.parameters_mut(),
                );
                hessian.diag_mut().assign(&undamped);
                add_scaled(step.parameters_mut(), -1.0, anchor);
                if !step.norm().is_finite() {
                    return Err(OptimError::Decomposition);
                }
            }
            _ => {
                self.factor(problem, penalties, point)?;
                let slopes = step.parameters_mut().iter_mut().zip(gradient).zip(&penalties.l2);
                slopes.for_each(|((theta, slope), l2)| *theta = -(slope + l2 * *theta));
                self.solve_with_history(&mut step, &penalties.l2);
            }
        }
        Ok(step)
    }

    /// Learns from the move `from` one point `to` the next.
    pub(super) fn learn(&mut self, from: &Point, to: &Point, smooth: bool) {
        let difference = |new: &Affine, old: &Affine| -> Vec<f64> {
            new.parameters().iter().zip(old.parameters()).map(|(new, old)| new - old).collect()
        };
        let (step, change) =
            (difference(&to.theta, &from.theta), difference(&to.gradient, &from.gradient));
        let curvature = dot(&step, &change);
        // A change lost in rounding, or one with no curvature, teaches nothing.
        let is_measurable = dot(&step, &step).sqrt() > 1e-12 * to.theta.norm();
        if !is_measurable || curvature <= 1e-8 * (dot(&step, &step) * dot(&change, &change)).sqrt()
        {
            return;
        }
        match &mut self.hessian {
            Some(hessian) if !smooth => {
                let predicted = hessian.dot(&ndarray::aview1(&step)).to_vec();
                let predicted_curvature = dot(&step, &predicted);
                for (i, mut row) in
                    hessian.rows_mut().into_iter().enumerate().filter(|_| predicted_curvature > 0.0)
                {
                    let row = row.as_slice_mut().expect("stored row by row");
                    add_scaled(row, change[i] / curvature, &change);
                    add_scaled(row, -predicted[i] / predicted_curvature, &predicted);
                }
            }
            _ => {
                self.history.truncate(HISTORY - 1);
                self.history.push_front(Secant { step, change });
            }
        }
    }

    fn factor(
        &mut self,
        problem: &Problem<impl NewtonLoss>,
        penalties: &Penalties,
        point: &Point,
    ) -> Result<(), OptimError> {
        // A small step leaves the mean curvature as it was.
        let is_small =
            |last: &Secant| dot(&last.step, &last.step).sqrt() < 0.01 * point.theta.norm();
        let is_current = self.factored.is_some() && self.history.front().is_some_and(is_small);
        match (&self.hessian, &self.gram) {
            (Some(hessian), _) if self.factored.is_none() => {
                self.factored =
                    Some(Factored::Dense(Cholesky::damped(hessian.view(), &penalties.l2)?));
            }
            (None, Some(gram)) if !is_current => {
                let mean =
                    problem.mean_hessian(point, problem.samples.rows().div_ceil(CURVATURE_SAMPLE));
                let is_close =
                    |old: &Array1<f64>| (old.sum() / mean.diag().sum() - 1.0).abs() < 0.05;
                if !matches!(&self.factored, Some(Factored::Kronecker { curvatures, .. }) if is_close(curvatures))
                {
                    self.factored = Some(Factored::kronecker(
                        mean.view(),
                        gram,
                        &penalties.l2[..gram.nrows()],
                    )?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The two-loop recursion of L-BFGS around the factored Hessian.
    fn solve_with_history(&self, vector: &mut Affine, l2: &[f64]) {
        let secants = self.history.iter().map(|Secant { step, change }| {
            let change: Vec<f64> = change
                .iter()
                .zip(step)
                .zip(l2)
                .map(|((change, step), l2)| change + l2 * step)
                .collect();
            let curvature = dot(step, &change);
            let multiple = dot(step, vector.parameters()) / curvature;
            add_scaled(vector.parameters_mut(), -multiple, &change);
            (step, change, curvature, multiple)
        });
        let secants: Vec<_> = secants.collect();
        if let Some(factored) = &self.factored {
            factored.solve(vector);
        }
        for (step, change, curvature, multiple) in secants.into_iter().rev() {
            let correction = multiple - dot(&change, vector.parameters()) / curvature;
            add_scaled(vector.parameters_mut(), correction, step);
        }
    }
}

impl Factored {
    fn kronecker(
        mean_hessian: ArrayView2<f64>,
        gram: &Array2<f64>,
        l2: &[f64],
    ) -> Result<Self, OptimError> {
        let (curvatures, basis) = symmetric_eigen(mean_hessian)?;
        let floor = if curvatures[0] > 0.0 { 1e-8 * curvatures[0] } else { 1e-4 };
        let curvatures = curvatures.mapv(|curvature| curvature.max(floor));
        let blocks =
            curvatures.iter().map(|&curvature| Cholesky::damped((gram * curvature).view(), l2));
        Ok(Self::Kronecker { blocks: blocks.collect::<Result<_, _>>()?, curvatures, basis })
    }

    fn solve(&self, vector: &mut Affine) {
        match self {
            Self::Dense(cholesky) => cholesky.solve(vector.parameters_mut()),
            Self::Kronecker { curvatures, basis, blocks } => {
                let mut rotated = basis.dot(&vector.weights()).as_standard_layout().into_owned();
                for (mut row, block) in rotated.axis_iter_mut(Axis(0)).zip(blocks) {
                    block.solve(row.as_slice_mut().expect("stored row by row"));
                }
                vector.weights_mut().assign(&basis.t().dot(&rotated));
                if let Some(mut bias) = vector.bias_mut() {
                    let rotated = basis.dot(&bias) / curvatures;
                    bias.assign(&basis.t().dot(&rotated));
                }
            }
        }
    }
}
