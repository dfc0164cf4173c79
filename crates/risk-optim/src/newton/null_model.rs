//! The best model with no weights. Paths start from it, and its loss sets what "solved" means.

use ndarray::Array2;
use risk_core::{ElasticNet, NewtonLoss};
use risk_grad::Affine;

use super::dual::Yardsticks;
use super::metric::Metric;
use super::minimise::Newton;
use super::problem::{Point, Problem};
use crate::linalg::largest_magnitude;
use crate::penalties::Penalties;
use crate::{OptimError, Scaling};

impl<L: NewtonLoss> Problem<'_, L> {
    /// The bias-only optimum, or the zero model if there is no bias, and the sizes that it sets.
    pub(super) fn null_model(&self) -> Result<(Point, Yardsticks), OptimError> {
        let mut theta = Affine::zeros(self.outputs(), self.samples.features(), self.bias);
        if self.bias {
            let mut scores = self.mean(self.outputs(), 1, |row, targets, _| {
                targets.copy_from_slice(self.targets(row))
            });
            self.loss.link(&mut scores);
            if scores.iter().any(|score| !score.is_finite()) {
                return Err(OptimError::ConstantTarget);
            }
            theta.split_mut().1.copy_from_slice(&scores);
        }
        let mut point = self.evaluate(theta)?;
        let mut yardsticks = self.yardsticks(&point);
        // For most losses the link is already exact.
        if largest_magnitude(point.gradient.split().1) > yardsticks.slope_rounding(&point.theta) {
            let bias = self.best_bias(point.theta.split().1, yardsticks)?;
            point.theta.split_mut().1.copy_from_slice(&bias);
            point = self.evaluate(point.theta)?;
            yardsticks = self.yardsticks(&point);
        }
        Ok((point, yardsticks))
    }

    /// Minimises over the bias alone, as a problem whose one feature is always zero.
    fn best_bias(&self, start: &[f64], yardsticks: Yardsticks) -> Result<Vec<f64>, OptimError> {
        let blank = Array2::zeros((self.samples.rows(), 1));
        let samples = self.samples.with_features(blank.view())?;
        let problem =
            Problem { loss: self.loss, samples, scaling: Scaling::identity(1), bias: true };
        let mut theta = Affine::zeros(self.outputs(), 1, true);
        theta.split_mut().1.copy_from_slice(start);
        let mut newton =
            Newton::new(&problem, problem.evaluate(theta)?, yardsticks, Metric::new(None), 200);
        newton.minimise(&Penalties::new(
            ElasticNet::new(1.0, 0.0)?,
            ndarray::aview1(&[1.0]),
            start.len(),
            start.len(),
        ))?;
        Ok(newton.point.theta.split().1.to_vec())
    }

    fn yardsticks(&self, null: &Point) -> Yardsticks {
        let zeros = vec![0.0; self.outputs()];
        let means = self.mean(3, 1, |row, sizes, slopes| {
            let targets = self.targets(row);
            let value = self.loss.value_and_gradient(&null.scores[self.span(row)], targets, slopes);
            let least = -self.loss.conjugate(&zeros, targets);
            sizes.copy_from_slice(&[
                least,
                slopes.iter().map(|slope| slope * slope).sum(),
                value.abs() + least.abs(),
            ]);
        });
        let (least_risk, slope, value) = (means[0], means[1].sqrt(), means[2]);
        let stride = self.samples.rows().div_ceil(1 << 12);
        let curvature = largest_magnitude(self.mean_hessian(null, stride).diag());
        let curvature = if curvature > 0.0 { curvature } else { 1.0 / self.samples.rows() as f64 };
        Yardsticks {
            least_risk,
            null_excess: (null.risk - least_risk).max(0.0),
            slope,
            value,
            curvature,
        }
    }
}
