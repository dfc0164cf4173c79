//! A whole job: from a table and a [`Spec`] to a fit, a sweep's outcome or a verdict on a step size.

use risk_data::{Dataset, Input, Reading};
use risk_optim::{DescentRun, StepCheck};

use crate::spec::{Spec, Task};
use crate::{FitError, Fitted, Model, Outcome, Sweep, suitable_loss};

/// Rows, and what is to be done with them.
#[derive(Debug)]
#[non_exhaustive]
pub struct Job<'a> {
    /// What was asked for, with the loss settled.
    pub spec: Spec,
    /// The rows.
    pub dataset: Dataset<'a>,
    /// How they were read, if they are from a table.
    pub reading: Option<Reading>,
}

/// What a [`Job`] gives, by its [`Task`].
#[derive(Debug, Clone)]
pub enum Solution {
    /// One fit.
    Fit(Box<Fitted>),
    /// What a sweep found.
    Sweep(Box<Outcome>),
    /// The verdict on a step size.
    Check(Box<StepCheck>),
}

impl Job<'static> {
    /// Reads the table in `input`.
    ///
    /// # Errors
    /// If it cannot be read, or lacks a column or a class that `spec` names.
    pub fn read(input: Input, spec: Spec) -> Result<Self, FitError> {
        let (dataset, reading) = Dataset::read(input, &spec.roles, &spec.table)?;
        Self::new(dataset, Some(reading), spec)
    }
}

impl<'a> Job<'a> {
    /// A job on rows that are at hand. The table settings and the roles of `spec` are not used.
    ///
    /// # Errors
    /// If `dataset` lacks a column or a class that `spec` names.
    pub fn new(
        dataset: Dataset<'a>,
        reading: Option<Reading>,
        mut spec: Spec,
    ) -> Result<Self, FitError> {
        let dataset = spec.columns.apply(dataset)?;
        if spec.picks_loss {
            spec.estimator.loss = suitable_loss(&dataset).into();
        }
        Ok(Self { spec, dataset, reading })
    }

    /// Does the task, calling `progress` with about the share of it that is done.
    ///
    /// # Errors
    /// As [`Estimator::fit`](crate::Estimator::fit) and [`Sweep::run`].
    pub fn run(&self, progress: impl Fn(f64) + Send + Sync) -> Result<Solution, FitError> {
        let estimator = self.spec.estimator;
        Ok(match &self.spec.task {
            Task::Fit(lambda) => {
                let is_searched =
                    self.dataset.without_auto_terms().is_some() && estimator.has_plain_ridge();
                let lambda = (!(self.spec.picks_lambda && is_searched)).then_some(*lambda);
                Solution::Fit(estimator.fit_at(&self.dataset, lambda, progress)?.into())
            }
            Task::Check(lambda) => Solution::Check(estimator.check(&self.dataset, *lambda)?.into()),
            Task::Sweep(validation) => {
                let sweep = Sweep::with(estimator, validation.clone());
                let on_fits = |done: usize, planned: usize| progress(done as f64 / planned as f64);
                Solution::Sweep(sweep.run_with_progress(&self.dataset, on_fits)?.into())
            }
        })
    }
}

impl Solution {
    /// The model, unless the task was only a check.
    pub fn model(&self) -> Option<&Model> {
        match self {
            Self::Fit(fitted) => Some(&fitted.model),
            Self::Sweep(outcome) => Some(outcome.model()),
            Self::Check(_) => None,
        }
    }

    /// What the sweep found, if the task was one.
    pub fn outcome(&self) -> Option<&Outcome> {
        if let Self::Sweep(outcome) = self { Some(outcome) } else { None }
    }

    /// How the model's fit went, if a descent solver made it.
    pub fn descent(&self) -> Option<&DescentRun> {
        match self {
            Self::Fit(fitted) => fitted.descent.as_ref(),
            Self::Sweep(outcome) => outcome.descent.as_ref(),
            Self::Check(_) => None,
        }
    }
}
