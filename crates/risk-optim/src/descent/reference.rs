//! What a descent is measured against: the exact solution where one is affordable, or bounds.
//!
//! Everything here is on the mean loss, with λ divided to match, and scaled back at the end.

use ndarray::{Array1, Array2, Axis};
use risk_core::{Curvature, NewtonLoss, ObjectiveValue};
use risk_grad::{Affine, ColumnSummary, Form, Moments, Objective, Samples};

use super::landscape::{FigureKind, Landscape, gradient_variance, largest_row};
use super::{matrix_free, spectral};
use crate::decompose::symmetric_eigen;
use crate::fit::GAP_TOLERANCE;
use crate::linalg::largest_magnitude;
use crate::newton::{self, Design};
use crate::ridge::{Hessian, Ridge};
use crate::{Fit, OptimError, Scaling, Solver, SummarisedRows};

/// The most rows, features or parameters for which a matrix is decomposed.
const EXACT_LIMIT: usize = 1200;

/// The distance from the optimum, as a share of the largest weight, at which a run has converged.
const WEIGHT_TOLERANCE: f64 = 1e-6;

pub(super) struct Reference<'a> {
    samples: Samples<'a>,
    lambda: f64,
    risk_scale: f64,
    bias: bool,
    scaling: Scaling,
    null_excess: f64,
    /// The features' decomposition, unless they are too many.
    ridge: Option<(&'a Ridge<'a>, &'a Moments)>,
    optimum: Optimum<'a>,
}

enum Optimum<'a> {
    /// Squared loss: one Newton step from anywhere reaches it.
    Quadratic(Hessian<'a>),
    /// Another loss, solved beforehand.
    Solved(Fit),
    /// Squared loss on a large problem: only λ is known to curve every weight.
    Unsolved,
    /// Another loss at λ = 0, with no optimum that can be had. The loss is never below `least_risk`.
    Absent { least_risk: f64 },
}

/// Builds the reference for `objective` and lends it to `work`.
pub(super) fn with_reference<T>(
    objective: &Objective<impl NewtonLoss>,
    bias: bool,
    needs_certificate: bool,
    work: impl FnOnce(&Reference) -> Result<T, OptimError>,
) -> Result<T, OptimError> {
    let (samples, risk_scale) = (objective.samples, objective.risk_scale());
    let (lambda, is_quadratic) = (
        objective.penalty.lambda() / risk_scale,
        objective.loss.curvature() == Curvature::Identity,
    );
    let solver = Solver { bias, standardize: false, ..Solver::default() };
    let is_exact = samples.rows().min(samples.features()) <= EXACT_LIMIT
        || (needs_certificate && lambda == 0.0);
    let mut moments =
        is_exact.then(|| samples.moments()).transpose()?.map(std::borrow::Cow::into_owned);
    if let Some(quick) = &moments
        && quick.form() == Form::Gram
        && Ridge::new(&solver, quick)?.check_accuracy(0.0).is_err()
    {
        moments = Some(samples.factor_moments()?);
    }
    let ridge = moments.as_ref().map(|moments| Ridge::new(&solver, moments)).transpose()?;
    let summary = moments
        .as_ref()
        .map_or_else(|| ColumnSummary::of(&samples), |moments| Ok(moments.summary()))?;

    let mut null_excess =
        summary.scales(bias).iter().skip(samples.features()).map(|scale| 0.5 * scale * scale).sum();
    let optimum = match &ridge {
        Some(ridge) if is_quadratic => Optimum::Quadratic(ridge.hessian(lambda)?),
        None if is_quadratic => Optimum::Unsolved,
        _ => {
            let fit = solver.fit(&objective.loss, &samples, lambda);
            let is_absent =
                matches!(fit, Err(OptimError::Separable | OptimError::TooManyParameters { .. }));
            let fit = if is_absent && !needs_certificate { None } else { Some(fit?) };
            let targets = samples.y().as_standard_layout().into_owned();
            let null = Design::new(samples.with_targets(targets.view())?, bias, &[])?
                .null_model(&objective.loss, bias)?;
            null_excess = null.excess;
            fit.map_or(Optimum::Absent { least_risk: null.least_risk }, Optimum::Solved)
        }
    };
    let (scaling, ridge) = (
        Scaling::new(&summary, samples.features(), bias, &[]),
        ridge.as_ref().zip(moments.as_ref()),
    );
    work(&Reference { samples, lambda, risk_scale, bias, scaling, null_excess, ridge, optimum })
}

impl Reference<'_> {
    /// The objective's constants. The gradient variance costs extra passes, so only `with_noise`.
    pub(super) fn landscape(
        &self,
        objective: &Objective<impl NewtonLoss>,
        with_noise: bool,
    ) -> Result<Landscape, OptimError> {
        let (samples, outputs) = (&self.samples, self.samples.outputs());
        let (curvature, loss_kind) = match (objective.loss.curvature(), &self.optimum) {
            (Curvature::AtMost(bound), _) => (bound, FigureKind::UpperBound),
            (Curvature::Unbounded, Optimum::Solved(fit)) => {
                (self.likely_curvature(&objective.loss, &fit.model)?, FigureKind::Estimate)
            }
            (Curvature::Unbounded, _) => {
                let zeros = Affine::zeros(outputs, samples.features(), self.bias);
                (self.likely_curvature(&objective.loss, &zeros)?, FigureKind::Estimate)
            }
            (Curvature::Identity, _) => (1.0, FigureKind::Exact),
        };
        let (largest, mut smallest, rank, kind) = match self.ridge {
            Some((ridge, _)) => {
                let extremes = spectral::extremes(ridge, self.lambda / curvature, self.bias)?;
                (
                    extremes.largest,
                    extremes.smallest,
                    Some(outputs * extremes.rank),
                    FigureKind::Exact,
                )
            }
            None => {
                let largest =
                    matrix_free::smoothness_bound(samples, self.lambda / curvature, self.bias)?;
                let smallest = matrix_free::convexity_bound(
                    self.lambda,
                    self.scaling.centres.pow2().sum(),
                    self.bias,
                );
                (largest, (smallest > 0.0).then_some(smallest), None, FigureKind::UpperBound)
            }
        };
        let mut convexity_kind = kind.inverse();
        let (optimum, optimum_kind) = match (&self.optimum, self.ridge) {
            (Optimum::Solved(fit), _) => {
                (smallest, convexity_kind) =
                    (self.local_convexity(&objective.loss, &fit.model)?, FigureKind::Estimate);
                (Some(fit.model.clone()), FigureKind::Exact)
            }
            (Optimum::Absent { .. }, _) => {
                smallest = None;
                (None, FigureKind::Estimate)
            }
            (_, Some((ridge, _))) => (ridge.models(&[self.lambda])?.pop(), FigureKind::Exact),
            _ => (
                with_noise
                    .then(|| matrix_free::approximate_optimum(samples, self.lambda, self.bias))
                    .transpose()?,
                FigureKind::Estimate,
            ),
        };
        let variance = optimum
            .as_ref()
            .filter(|_| with_noise)
            .map(|optimum| gradient_variance(objective, optimum))
            .transpose()?;
        // With no curvature at all, any step is as good as another.
        let or_one = |smoothness: f64| if smoothness > 0.0 { smoothness } else { 1.0 };
        Ok(Landscape {
            rows: samples.rows(),
            parameters: outputs * (samples.features() + usize::from(self.bias)),
            is_quadratic: loss_kind == FigureKind::Exact,
            smoothness: kind.with(loss_kind).of(or_one(self.risk_scale * curvature * largest)),
            strong_convexity: smallest
                .map(|smallest| convexity_kind.of(self.risk_scale * smallest)),
            rank,
            row_smoothness: loss_kind.of(or_one(
                curvature * largest_row(objective, self.bias) + objective.penalty.lambda(),
            )),
            gradient_variance: variance.map(|variance| optimum_kind.of(variance)),
            distance: optimum.map(|optimum| optimum.norm()),
        })
    }

    /// How far the null model's loss is above the least that the loss can take.
    pub(super) fn null_excess(&self) -> f64 {
        self.null_excess * self.risk_scale
    }

    /// An upper bound on F − F* at `model`, where the objective has this `value` and `gradient`.
    pub(super) fn gap_bound(
        &self,
        model: &Affine,
        value: ObjectiveValue,
        gradient: &Affine,
    ) -> Result<Option<f64>, OptimError> {
        let gap = match (&self.optimum, self.ridge) {
            (Optimum::Quadratic(hessian), Some((ridge, moments))) => {
                let is_cancelled =
                    moments.squared_errors(std::slice::from_ref(model))?[0].is_cancelled;
                let is_accurate =
                    moments.form() == Form::Gram && !is_cancelled && ridge.condition(0.0) < 1e4;
                let residuals = if is_accurate {
                    moments.residuals(model)?
                } else {
                    self.samples.residuals(model, moments)?
                };
                ridge.assess(model.clone(), self.lambda, hessian, &residuals).gap_bound
            }
            (Optimum::Solved(best), _) => {
                let excess = value.total() / self.risk_scale - best.value.total();
                best.gap_bound.map(|gap| {
                    excess.max(0.0)
                        + gap
                        + 16.0 * f64::EPSILON * (excess.abs() + best.value.total().abs())
                })
            }
            (Optimum::Absent { least_risk }, _) => {
                let value = value.total() / self.risk_scale;
                Some(
                    (value - least_risk).max(0.0)
                        + 16.0 * f64::EPSILON * (value.abs() + least_risk.abs()),
                )
            }
            _ => {
                let (correlation, mean) = self.descent_direction(gradient);
                (self.lambda > 0.0).then(|| {
                    correlation.pow2().sum() / (2.0 * self.lambda) + 0.5 * mean.pow2().sum()
                })
            }
        };
        Ok(gap.map(|gap| gap * self.risk_scale))
    }

    /// Whether `model` has reached the accuracy that [`Solver`] promises.
    pub(super) fn is_solved(
        &self,
        model: &Affine,
        value: ObjectiveValue,
        gradient: &Affine,
        smoothness: f64,
    ) -> Result<bool, OptimError> {
        let mut target = GAP_TOLERANCE * self.null_excess;
        match (&self.optimum, self.ridge) {
            (Optimum::Solved(best), _) => target = target.max(2.0 * best.gap_bound.unwrap_or(0.0)),
            (_, Some((ridge, _))) => {
                target = ridge.gap_target(model)
                    + (1e3 * f64::EPSILON * model.norm()).powi(2) * smoothness / self.risk_scale
            }
            _ => {}
        }
        // The gap is at least ‖∇F‖²/2L, which rules out most steps for free.
        if gradient.norm().powi(2) / (2.0 * smoothness) > target * self.risk_scale {
            return Ok(false);
        }
        let size = |weights: Array2<f64>| largest_magnitude(&(weights * &self.scaling.scales));
        let (correlation, mean) = self.descent_direction(gradient);
        let distance = match &self.optimum {
            Optimum::Quadratic(hessian) => {
                size(hessian.apply_inverse(&correlation)).max(largest_magnitude(&mean))
            }
            Optimum::Solved(best) => size(&model.weights() - &best.model.weights()),
            Optimum::Unsolved | Optimum::Absent { .. } => {
                correlation.pow2().sum().sqrt() / self.lambda
                    * largest_magnitude(&self.scaling.scales)
            }
        };
        // Where the optimum is not unique, or has no weights, only a vanishing gradient is left to go by.
        let is_stationary = gradient.norm()
            <= 64.0
                * f64::EPSILON
                * (smoothness * model.norm()
                    + (smoothness * self.risk_scale * self.null_excess).sqrt());
        let is_close =
            is_stationary || distance <= WEIGHT_TOLERANCE * size(model.weights().to_owned());
        Ok(is_close
            && self
                .gap_bound(model, value, gradient)?
                .is_some_and(|gap| gap <= target * self.risk_scale))
    }

    /// −∇F of the mean loss, in the weights with the bias at its best, and in the bias.
    fn descent_direction(&self, gradient: &Affine) -> (Array2<f64>, Array1<f64>) {
        let mean: Array1<f64> = (0..gradient.outputs())
            .map(|output| -gradient.bias_of(output) / self.risk_scale)
            .collect();
        let correlation = &gradient.weights() / -self.risk_scale
            - &mean.view().insert_axis(Axis(1)) * &self.scaling.centres;
        (correlation, mean)
    }

    /// For a loss with no bound on its curvature: twice the most that a row has at zero, at the
    /// optimum, or with none, where it is fitted exactly.
    fn likely_curvature(
        &self,
        loss: &impl NewtonLoss,
        optimum: &Affine,
    ) -> Result<f64, OptimError> {
        let (zeros, mut hessian) =
            (vec![0.0; optimum.outputs()], vec![0.0; optimum.outputs().pow(2)]);
        let mut largest = f64::MIN_POSITIVE;
        for (scores, targets) in
            optimum.forward(self.samples.x())?.rows().into_iter().zip(self.samples.y().rows())
        {
            let mut exact = targets.to_vec();
            loss.link(&mut exact);
            for scores in [&scores.to_vec(), &zeros]
                .into_iter()
                .chain(optimum.parameters().iter().all(|&entry| entry == 0.0).then_some(&exact))
            {
                loss.hessian(scores, &targets.to_vec(), &mut hessian);
                largest = largest.max(largest_magnitude(&hessian));
            }
        }
        Ok(2.0 * largest)
    }

    /// The smallest non-zero eigenvalue of the Hessian at the optimum.
    fn local_convexity(
        &self,
        loss: &impl NewtonLoss,
        optimum: &Affine,
    ) -> Result<Option<f64>, OptimError> {
        if optimum.parameters().len() > EXACT_LIMIT {
            return Ok(None);
        }
        let mut hessian = newton::hessian_at(loss, &self.samples, optimum)?;
        hessian
            .diag_mut()
            .iter_mut()
            .take(optimum.weights().len())
            .for_each(|entry| *entry += self.lambda);
        let eigenvalues = symmetric_eigen(hessian.view())?.0;
        Ok(eigenvalues.iter().copied().rfind(|&eigenvalue| eigenvalue > 1e-14 * eigenvalues[0]))
    }
}
