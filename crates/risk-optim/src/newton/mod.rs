//! Any loss with any elastic-net penalty, by quasi-Newton steps on standardised parameters.

mod accelerated;
mod dual;
mod forecast;
mod line_search;
mod metric;
mod minimise;
mod null_model;
mod problem;

use std::ops::Range;

use ndarray::Array2;
use risk_core::{ElasticNet, NewtonLoss, ObjectiveValue};
use risk_grad::{Affine, ColumnSummary, Samples};

use crate::linalg::product;
use crate::penalties::Penalties;
use crate::ridge::{Hessian, Ridge};
use crate::{Fit, OptimError, Scaling, Solver, SummarisedRows};
use forecast::Forecast;
use metric::Metric;
pub(crate) use minimise::DENSE_LIMIT;
use minimise::Newton;
use problem::Problem;

/// Past this condition number the features are rotated to uncorrelated ones first.
const ROTATION_CONDITION: f64 = 1e6;

/// Past this many scales from zero, centring inside the weights loses too many digits.
const IMPLICIT_OFFSET_LIMIT: f64 = 4.0;

/// Receives each λ's fit, with the row slopes (N×m) that certify it.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(Fit, Vec<f64>);

/// The null model and what it says about λ.
pub(crate) struct NullModel {
    pub(crate) model: Affine,
    /// How far its mean loss is above the least that the loss can take.
    pub(crate) excess: f64,
    pub(crate) least_risk: f64,
    /// The gradient in the standardised weights, m×d.
    pub(crate) gradient: Array2<f64>,
    pub(crate) curvature: f64,
}

/// Whether an L1 problem of this size is solved with a Hessian.
pub(crate) fn suits_hessian(parameters: usize, samples: &Samples) -> bool {
    parameters <= (2 * samples.y().len()).clamp(1500, DENSE_LIMIT)
}

/// Features to solve on, and what is known of them.
pub(crate) struct Design<'a> {
    /// The targets must be stored row by row.
    pub(crate) samples: Samples<'a>,
    pub(crate) scaling: Scaling,
    gram: Option<Array2<f64>>,
    is_rotated: bool,
}

impl<'a> Design<'a> {
    pub(crate) fn new(
        samples: Samples<'a>,
        bias: bool,
        indicators: &[Range<usize>],
    ) -> Result<Self, OptimError> {
        let scaling =
            Scaling::new(&ColumnSummary::of(&samples)?, samples.features(), bias, indicators);
        Ok(Self { samples, scaling, gram: None, is_rotated: false })
    }

    pub(crate) fn null_model(
        &self,
        loss: &impl NewtonLoss,
        bias: bool,
    ) -> Result<NullModel, OptimError> {
        self.with_problem(loss, bias, |problem| {
            let (point, yardsticks) = problem.null_model()?;
            let gradient = point.gradient.weights().to_owned();
            Ok(NullModel {
                model: point.theta,
                gradient,
                curvature: yardsticks.curvature,
                excess: yardsticks.null_excess,
                least_risk: yardsticks.least_risk,
            })
        })
    }

    /// Solves for each of `path` in turn, starting from `start` or the null model.
    pub(crate) fn solve_path(
        &self,
        solver: &Solver,
        loss: &impl NewtonLoss,
        path: &[ElasticNet],
        start: Option<&Affine>,
        visit: Visit,
    ) -> Result<(), OptimError> {
        self.with_problem(loss, solver.bias, |problem| {
            let (null, yardsticks) = problem.null_model()?;
            let point = start.map_or(Ok(null), |start| {
                let mut theta = self.scaling.to_standardised(start);
                problem.remove_shifts(&mut theta, solver.l1_ratio == 0.0);
                problem.evaluate(theta)
            })?;
            let (outputs, parameters) = (problem.outputs(), problem.parameters());
            let mut newton = Newton::new(
                problem,
                point,
                yardsticks,
                Metric::new(self.gram.clone()),
                solver.max_steps,
            );
            newton.sensitivities = self.is_rotated.then(|| self.scaling.inverse_scales.clone());
            let units = self.scaling.penalty_units(solver.standardize);
            let mut forecast = Forecast::new(yardsticks.curvature);
            for &penalty in path {
                let penalties = Penalties::new(
                    penalty,
                    units.view(),
                    outputs,
                    outputs * usize::from(solver.bias),
                );
                if let Some(guess) = forecast.at(penalty.l2()) {
                    newton.try_start(guess, &penalties);
                }
                let (certificate, passes) =
                    if penalties.is_smooth() || suits_hessian(parameters, &self.samples) {
                        newton.minimise(&penalties)?
                    } else {
                        newton.minimise_accelerated(&penalties)?
                    };
                let theta = &newton.point.theta;
                let value = ObjectiveValue {
                    empirical_risk: newton.point.risk,
                    penalty: penalties.value(theta.parameters()),
                };
                let mut model = self.scaling.to_raw(theta);
                problem.remove_shifts(&mut model, false);
                let fit = Fit { model, value, gap_bound: Some(certificate.gap) };
                if !passes {
                    return Err(OptimError::NotCertified { best: Box::new(fit) });
                }
                if penalties.is_smooth() {
                    forecast.record(penalty.l2(), newton.next_guess.clone());
                }
                visit(fit, certificate.dual);
            }
            Ok(())
        })
    }

    /// Runs `work` on the standardised problem, copying the features only if that gains speed or digits.
    fn with_problem<L: NewtonLoss, T>(
        &self,
        loss: &L,
        bias: bool,
        work: impl FnOnce(&Problem<L>) -> Result<T, OptimError>,
    ) -> Result<T, OptimError> {
        let Self { samples, scaling, .. } = self;
        if samples.x().is_standard_layout() && scaling.largest_offset() <= IMPLICIT_OFFSET_LIMIT {
            return work(&Problem { loss, samples: *samples, scaling: scaling.clone(), bias });
        }
        let copy = scaling.applied_to(samples.x());
        work(&Problem {
            loss,
            samples: samples.with_features(copy.view())?,
            scaling: Scaling::identity(copy.ncols()),
            bias,
        })
    }
}

/// The Hessian of the mean loss at `model`, in the parameters as given.
pub(crate) fn hessian_at(
    loss: &impl NewtonLoss,
    samples: &Samples,
    model: &Affine,
) -> Result<Array2<f64>, OptimError> {
    let targets = samples.y().as_standard_layout().into_owned();
    let (samples, scaling) =
        (samples.with_targets(targets.view())?, Scaling::identity(samples.features()));
    let problem = Problem { loss, samples, scaling, bias: model.has_bias() };
    Ok(problem.hessian(&problem.evaluate(model.clone())?, true))
}

/// Adds to `fits` along a `path` with no L1 term. Collinear or wide features are first rotated onto their
/// principal axes, which leaves a ridge penalty unchanged and picks the minimum-norm optimum.
pub(crate) fn smooth_path(
    solver: &Solver,
    loss: &impl NewtonLoss,
    samples: &Samples,
    path: &[ElasticNet],
    start: Option<&Affine>,
    fits: &mut Vec<Fit>,
) -> Result<(), OptimError> {
    let (quick, accurate) = (samples.moments()?, std::cell::OnceCell::new());
    let mut ridge = Ridge::new(solver, &quick)?;
    if ridge.check_accuracy(0.0).is_err() {
        ridge = Ridge::new(
            solver,
            accurate.get_or_init(|| samples.factor_moments()).as_ref().map_err(Clone::clone)?,
        )?;
    }
    let scaling = &ridge.scaling;
    let needs_rotation = ridge.spectrum.rank() > 0
        && (ridge.is_singular() || ridge.spectrum.condition(0.0) > ROTATION_CONDITION);
    let Some(Hessian::Spectral { spectrum, units, .. }) =
        needs_rotation.then(|| ridge.hessian(1.0)).transpose()?
    else {
        let gram = Some(scaling.second_moments(&quick, solver.bias).0);
        let design =
            Design { samples: *samples, scaling: scaling.clone(), gram, is_rotated: false };
        return design.solve_path(solver, loss, path, start, &mut |fit, _| fits.push(fit));
    };

    // Each row is one axis, as standardised weights.
    let axes = &spectrum.basis * &(units * &scaling.scales);
    let rotated = product(scaling.applied_to(samples.x()).view(), axes.t());
    let design = Design::new(samples.with_features(rotated.view())?, solver.bias, &[])?;
    let design = Design { gram: Some(Array2::eye(axes.nrows())), is_rotated: true, ..design };
    let rotate_back = |fit: Fit| {
        let mut model = Affine::zeros(samples.outputs(), samples.features(), solver.bias);
        model.weights_mut().assign(&fit.model.weights().dot(&axes));
        model.split_mut().1.copy_from_slice(fit.model.split().1);
        Fit { model: scaling.to_raw(&model), ..fit }
    };
    let unscaled = Solver { standardize: false, ..solver.clone() };
    match design.solve_path(&unscaled, loss, path, None, &mut |fit, _| fits.push(rotate_back(fit)))
    {
        Err(OptimError::NotCertified { best }) => {
            Err(OptimError::NotCertified { best: Box::new(rotate_back(*best)) })
        }
        result => result,
    }
}
