//! One fit's rows in memory, ready for a solver.

use ndarray::{Array2, CowArray, Ix2};
use risk_core::{L2, NewtonLoss};
use risk_data::{Arrays, Subset};
use risk_grad::{Affine, ColumnSummary, Objective, Samples};
use risk_optim::{Descent, DescentRun, Fit, Landscape, OptimError, Scaling, Solver, StepCheck};

use super::holes::{Observed, fill};
use super::huber::default_delta;
use crate::loss::ChosenLoss;
use crate::{Estimator, FitError, LossKind};

/// One result for each λ. Only the one at λ = 0 can fail alone.
type Path<T> = Vec<Result<T, OptimError>>;

pub(crate) struct Training<'a> {
    estimator: &'a Estimator,
    pub(super) solver: Solver,
    pub(super) loss: ChosenLoss,
    pub(super) huber_delta: Option<f64>,
    pub(super) holes: Vec<Observed>,
    x: CowArray<'a, f64, Ix2>,
    y: Array2<f64>,
    weights: Option<Vec<f64>>,
}

impl<'a> Training<'a> {
    /// Copies `rows` out, fills their holes, and settles the loss.
    pub(crate) fn of(estimator: &'a Estimator, rows: &Subset<'a>) -> Result<Self, FitError> {
        let (schema, Arrays { mut x, y, weights }) = (rows.dataset().schema(), rows.to_arrays()?);
        let mut holes = Observed::for_schema(schema);
        if !holes.is_empty() {
            let (width, values) = (x.ncols(), x.as_slice_mut().expect("a table's rows are copied"));
            holes
                .iter_mut()
                .for_each(|hole| *hole = hole.with_rows(values, width, weights.as_deref()));
            fill(values, width, &holes);
        }
        let y = match estimator.loss {
            LossKind::Softmax => {
                let shape = (y.nrows(), estimator.outputs(schema).len());
                Array2::from_shape_fn(shape, |(row, class)| f64::from(y[[row, 0]] == class as f64))
            }
            _ => y,
        };
        let (solver, loss) = (estimator.solver(schema), ChosenLoss::Squared);
        let mut training =
            Self { estimator, solver, loss, huber_delta: None, holes, x, y, weights };
        if estimator.loss == LossKind::Huber {
            training.huber_delta = Some(match estimator.huber_delta {
                Some(delta) => delta,
                None => default_delta(&training.solver, &training.samples()?)?,
            });
        }
        training.loss = ChosenLoss::new(estimator.loss, training.huber_delta)?;
        Ok(training)
    }

    pub(super) fn samples(&self) -> Result<Samples<'_>, FitError> {
        let samples = Samples::new(self.x.view(), self.y.view())?;
        Ok(self.weights.as_ref().map_or(Ok(samples), |weights| samples.weighted(weights))?)
    }

    /// The best model with no weights. But for Huber's, every loss has it in closed form.
    pub(super) fn bias_only(&self, samples: &Samples) -> Result<Affine, FitError> {
        if self.huber_delta.is_some() {
            return Ok(self.solver.null_model(&self.loss, samples)?);
        }
        let mut model = Affine::zeros(samples.outputs(), samples.features(), self.estimator.bias);
        let bias = model.split_mut().1;
        for (row, targets) in self.y.outer_iter().enumerate() {
            let share = samples.weight_of(row) / samples.total_weight();
            bias.iter_mut().zip(targets).for_each(|(mean, target)| *mean += share * target);
        }
        self.loss.link(bias);
        if bias.iter().all(|score| score.is_finite()) {
            Ok(model)
        } else {
            Err(OptimError::ConstantTarget.into())
        }
    }

    /// The mean loss with every row fitted perfectly.
    pub(super) fn least_risk(&self, samples: &Samples) -> f64 {
        let least = |(row, targets): (usize, ndarray::ArrayView1<f64>)| {
            samples.weight_of(row) * self.loss.least_loss(targets.as_slice().unwrap_or_default())
        };
        self.y.outer_iter().enumerate().map(least).sum::<f64>() / samples.total_weight()
    }

    /// The fit at each λ.
    pub(super) fn path(&self, samples: &Samples, lambdas: &[f64]) -> Result<Path<Fit>, FitError> {
        let Some(descent) = self.estimator.descent else {
            return Ok(self.solver.try_path(&self.loss, samples, lambdas)?);
        };
        let runs = self.descend(samples, Descent { trace: false, ..descent }, lambdas)?;
        Ok(runs.into_iter().map(|run| run.map(|(fit, _)| fit)).collect())
    }

    /// A run at each λ, beside its fit in the units of the features as given.
    pub(super) fn descend(
        &self,
        samples: &Samples,
        descent: Descent,
        lambdas: &[f64],
    ) -> Result<Path<(Fit, DescentRun)>, FitError> {
        let descent = Descent { bias: self.estimator.bias, ..descent };
        self.on_penalty_scale(samples, |samples, scaling| {
            let runs = lambdas.iter().map(|&lambda| {
                let run = match descent.run(&self.objective(samples, lambda)?) {
                    Err(error) if lambda == 0.0 => return Ok(Err(error)),
                    run => run?,
                };
                let model = &run.fit.model;
                let model = scaling.map_or_else(|| model.clone(), |scaling| scaling.to_raw(model));
                Ok(Ok((Fit { model, ..run.fit }, run)))
            });
            runs.collect()
        })
    }

    pub(crate) fn check(&self, descent: Descent, lambda: f64) -> Result<StepCheck, FitError> {
        self.on_penalty_scale(&self.samples()?, |samples, _| {
            let objective = self.objective(samples, lambda)?;
            Ok(descent.check(Landscape::of(&objective, self.estimator.bias)?)?)
        })
    }

    fn objective<'s>(
        &self,
        samples: Samples<'s>,
        lambda: f64,
    ) -> Result<Objective<'s, ChosenLoss>, FitError> {
        let objective = Objective::new(samples, self.loss, L2::new(lambda)?);
        Ok(objective.with_reduction(self.estimator.reduction))
    }

    /// Lends `work` the samples on the scale that the penalty is on, with the scaling if any.
    fn on_penalty_scale<T>(
        &self,
        samples: &Samples,
        work: impl FnOnce(Samples, Option<&Scaling>) -> Result<T, FitError>,
    ) -> Result<T, FitError> {
        if !self.estimator.standardize {
            return work(*samples, None);
        }
        let summary = ColumnSummary::of(samples)?;
        let scaling = Scaling::new(
            &summary,
            samples.features(),
            self.estimator.bias,
            &self.solver.indicators,
        );
        let scaled = scaling.applied_to(samples.x());
        work(samples.with_features(scaled.view())?, Some(&scaling))
    }
}
