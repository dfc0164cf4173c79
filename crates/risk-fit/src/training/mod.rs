//! The one way from a dataset's rows to models: plan, then a path for each training set.

mod fold;
mod held_out;
mod huber;
mod learner;
mod memory;
mod rows;

use std::sync::Arc;

use risk_data::{Dataset, Subset};
use risk_grad::View;
use risk_optim::{Demand, Landscape, Plan, Solver};

use crate::model::Learnt;
use crate::{Estimator, FitError, Fitted, Model};
pub(crate) use fold::{FoldResult, Folds, Trial};
pub(crate) use learner::Learner;
use memory::{Allotment, Budget};
use rows::{DatasetRows, shape_of};

/// Rows with more values than this do not stay in the cache, so fits share their passes.
const CACHED_VALUES: usize = 1 << 20;

/// A method, and the memory for it.
#[derive(Clone)]
pub(crate) struct Job<'a> {
    estimator: &'a Estimator,
    solver: Solver,
    plan: Plan,
    allotment: Allotment,
    /// Whether there is room to fit λ = 0.
    pub(crate) tries_zero: bool,
}

/// A [`Job`] on its rows.
pub(crate) struct Training<'a> {
    pub(crate) job: Job<'a>,
    rows: Subset<'a>,
    view: View<'a>,
}

impl<'a> Job<'a> {
    /// Plans for all of `dataset` but about `test_rows`, and moves its rows to where they are to be.
    /// Several fits also try λ = 0, as a baseline, if that is cheap.
    pub(crate) fn plan(
        estimator: &'a Estimator,
        dataset: &Dataset,
        demand: Demand,
        test_rows: usize,
    ) -> Result<Self, FitError> {
        let solver = estimator.solver(dataset.schema())?;
        let shape =
            shape_of(dataset, estimator.loss, dataset.rows().saturating_sub(test_rows).max(1));
        let budget = Budget::new(
            estimator,
            dataset,
            &shape,
            if test_rows > 0 { test_rows } else { dataset.rows() },
        );
        // No setting of a loss changes the method.
        let loss = estimator.loss.build(Some(1.0))?;
        let job = |demand: Demand| {
            let plan =
                Plan::choose(&solver, &*loss, &shape, demand, budget.for_solver(demand.fits));
            let plan = if estimator.descent.is_some() { plan.in_reserve() } else { plan };
            let allotment = budget.allot(plan.cost, demand.fits)?;
            Ok::<_, FitError>(Self {
                estimator,
                solver: solver.clone(),
                plan,
                allotment,
                tries_zero: demand.with_zero,
            })
        };
        let mut chosen = job(demand)?;
        if demand.fits > 1 && chosen.plan.has_cheap_zero {
            chosen = job(Demand { with_zero: true, ..demand }).unwrap_or(chosen);
        }
        dataset.set_streamed(chosen.allotment.is_streamed)?;
        Ok(chosen)
    }

    /// Takes up `rows`, which are those for training and this many `folds`.
    pub(crate) fn on(self, rows: Subset<'a>, folds: usize) -> Training<'a> {
        let mut view = View::of(Arc::new(DatasetRows::new(
            rows.clone(),
            self.estimator.loss,
            folds,
            self.allotment.workers,
        )));
        if view.shape().values() > CACHED_VALUES {
            view = view.sharing_passes();
        }
        Training { job: self, rows, view }
    }
}

impl<'a> Training<'a> {
    /// One fit at `lambda`, on all of `dataset`.
    pub(crate) fn for_one_fit(
        estimator: &'a Estimator,
        dataset: &'a Dataset<'a>,
        lambda: f64,
    ) -> Result<Self, FitError> {
        Ok(Job::plan(estimator, dataset, Demand::one_fit(lambda), 0)?.on(dataset.all(), 0))
    }

    /// A path on all the rows.
    pub(crate) fn start_whole(&self) -> Result<Learner<'a>, FitError> {
        self.view.run(Learner::start(&self.job, &self.view))
    }

    /// What is known before a descent at `lambda`.
    pub(crate) fn landscape(&self, lambda: f64) -> Result<Landscape, FitError> {
        Ok(self.view.run(Landscape::along(&mut self.start_whole()?.path, lambda))?)
    }

    /// Runs `task`, which may await passes over these rows.
    pub(crate) fn run<T>(&self, task: impl Future<Output = T>) -> T {
        self.view.run(task)
    }

    /// The model at `lambda`, from the path on all the rows.
    pub(crate) fn finish(&self, whole: &mut Learner<'a>, lambda: f64) -> Result<Fitted, FitError> {
        let (fit, descent) = self.run(whole.fit(lambda))?;
        whole.path.release();
        let learnt = Learnt {
            fit: &fit,
            lambda,
            columns: whole.path.summary(),
            bias_only: whole.path.bias_only(),
            huber_delta: whole.huber_delta,
            descent: descent.as_ref(),
        };
        Ok(Fitted { model: Model::new(self.job.estimator, &self.rows, learnt)?, descent })
    }
}
