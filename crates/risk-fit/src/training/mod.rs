//! The one way from a dataset's rows to models: plan, then a path for each training set.

mod dispersion;
mod fold;
mod folds;
mod held_out;
mod huber;
mod intervals;
mod kept;
mod learner;
mod leave_one_out;
mod memory;
mod pilot;
mod prepare;
mod remote;
mod rows;
mod rules;
mod support;
mod theta;

use std::sync::Arc;

use risk_core::LossSpec;
use risk_data::split::Expansion;
use risk_data::{ColumnError, Dataset, Subset};
use risk_grad::{Affine, Shape, View, both};
use risk_optim::{Algorithm, Demand, DescentRun, Fit, Landscape, Plan, Solver};

use crate::model::Learnt;
use crate::terms::ChosenTerms;
use crate::{Estimator, FitError, Model};
pub(crate) use fold::{Attempt, Depth, FoldResult, Validate, is_past_best};
pub(crate) use folds::{Folds, KeptCounts, TrialRows};
pub(crate) use learner::Learner;
use memory::{Allotment, Budget};
pub(crate) use prepare::prepare;
use remote::Study;
pub use remote::{Pass, run_errand};
use rows::{DatasetRows, Expanded, shape_of};

/// Rows with more values than this do not stay in the cache, so fits share their passes.
const CACHED_VALUES: usize = 1 << 20;

/// The result of one fit.
#[derive(Debug, Clone)]
pub struct Fitted {
    /// The model, with its certificate.
    pub model: Model,
    /// How the run went, if a descent solver made it.
    pub descent: Option<DescentRun>,
}

/// A method, and the memory for it, chosen before any row is read.
#[derive(Clone)]
pub(crate) struct Setup<'a> {
    estimator: &'a Estimator,
    solver: Solver,
    plan: Plan,
    allotment: Allotment,
    /// Whether there is room to fit λ = 0.
    pub(crate) tries_zero: bool,
    /// Whether held-out rows lie among the others in time, so that a trend may curve.
    pub(crate) is_shuffled: bool,
    /// Whether the sweep is only to show about how well its model would do.
    pub(crate) is_rough: bool,
    /// What is free once a solver has let go of its state.
    spare_bytes: usize,
    demand: Demand,
    test_rows: usize,
    /// How many folds with terms of their own are kept at once.
    folds_kept: usize,
}

/// A [`Setup`] on its rows.
pub(crate) struct Training<'a> {
    pub(crate) setup: Setup<'a>,
    rows: Subset<'a>,
    view: View<'a>,
    pub(crate) terms: ChosenTerms,
    /// The loss, if it was settled on a sample of remote rows.
    studied: Option<LossSpec>,
}

impl<'a> Setup<'a> {
    /// Whether its fits take steps towards the optimum, and so can stop early.
    pub(crate) fn may_scout(&self) -> bool {
        self.estimator.descent.is_none()
            && self.plan.algorithm != Algorithm::Spectral
            && !self.plan.is_by_levels
    }

    /// Plans for all of `dataset` but about `test_rows`, and moves its rows to where they are to be.
    /// Several fits also try λ = 0, as a baseline, if that is cheap.
    pub(crate) fn plan(
        estimator: &'a Estimator,
        dataset: &Dataset,
        demand: Demand,
        test_rows: usize,
    ) -> Result<Self, FitError> {
        let setup = Self::plan_with(estimator, dataset, demand, test_rows, None)?;
        dataset.set_streamed(setup.allotment.is_streamed)?;
        Ok(setup)
    }

    /// Plans for the dataset's own features or, as one of so many sharers, with an expansion of them.
    fn plan_with(
        estimator: &'a Estimator,
        dataset: &Dataset,
        demand: Demand,
        test_rows: usize,
        share: Option<(usize, Expanded)>,
    ) -> Result<Self, FitError> {
        let no_terms = ChosenTerms::default();
        let expansion = share.map(|(_, expansion)| expansion);
        let solver =
            prepare::solver(estimator, dataset, expansion.map_or(&no_terms, |own| own.terms))?;
        let (shape, mut budget) = Self::budget(estimator, dataset, expansion, demand, test_rows);
        let folds_kept = budget.folds_kept(if demand.fits > 1 { demand.fits } else { 0 });
        if let Some((sharers, expansion)) = share {
            budget = budget.shared(sharers).holding(expansion);
        }
        let fits = if share.is_some() { 1 } else { demand.fits };
        let loss = estimator.loss.build();
        let setup = |demand: Demand| {
            // A plan for remote rows is for all the fits that share its passes.
            let together = share.filter(|_| shape.is_remote).map_or(1, |(sharers, _)| sharers);
            let memory = budget.for_solver(fits).saturating_mul(together);
            let plan = Plan::choose(&solver, &*loss, &shape, demand, memory);
            let plan = if estimator.descent.is_some() { plan.in_reserve() } else { plan };
            let allotment = budget.allot(plan.cost, fits)?;
            Ok::<_, FitError>(Self {
                estimator,
                solver: solver.clone(),
                plan,
                allotment,
                tries_zero: demand.with_zero,
                is_shuffled: false,
                is_rough: false,
                spare_bytes: budget.spare(allotment.is_streamed),
                demand,
                test_rows,
                folds_kept,
            })
        };
        let mut chosen = setup(demand)?;
        if demand.fits > 1 && chosen.plan.has_cheap_zero && !dataset.has_terms() {
            chosen = setup(Demand { with_zero: true, ..demand }).unwrap_or(chosen);
        }
        Ok(chosen)
    }

    fn budget(
        estimator: &Estimator,
        dataset: &Dataset,
        expansion: Option<Expanded>,
        demand: Demand,
        test_rows: usize,
    ) -> (Shape, Budget) {
        let shape = shape_of(
            dataset,
            expansion,
            estimator,
            dataset.rows().saturating_sub(test_rows).max(1),
        );
        let budget = Budget::new(estimator, dataset, &shape, test_rows, demand.fits > 1);
        (shape, budget)
    }

    /// Takes up `rows`, which are those for training and this many `folds`.
    pub(crate) fn on(&self, rows: Subset<'a>, folds: usize) -> Result<Training<'a>, FitError> {
        let has_terms = rows.dataset().has_terms();
        let mut training = match Study::of_each(self, std::slice::from_ref(&rows), None)?.pop() {
            Some(study) => self.as_studied(study, rows, folds)?,
            None if has_terms => {
                return self.with_terms(self.learn_terms(&rows, folds, None)?, &rows, folds);
            }
            None => self.clone().train(rows, folds, ChosenTerms::default(), None),
        };
        if training.view.shape().values() > CACHED_VALUES || training.view.shape().is_remote {
            training.view = training.view.sharing_passes();
        }
        Ok(training)
    }

    /// Takes up remote `rows` with the terms and the loss of `study`.
    fn as_studied(
        &self,
        study: Study,
        rows: Subset<'a>,
        folds: usize,
    ) -> Result<Training<'a>, FitError> {
        let Study { terms, expansion, loss } = study;
        let training = if rows.dataset().has_terms() {
            self.with_expansion(terms, expansion, rows, folds)?
        } else {
            self.clone().train(rows, folds, terms, None)
        };
        Ok(Training { studied: Some(loss), ..training })
    }

    /// Takes up `rows` that have no terms and one fold, and share their passes with no others.
    fn apart(&self, rows: Subset<'a>) -> Training<'a> {
        self.clone().train(rows, 1, ChosenTerms::default(), None)
    }

    /// How many fits with terms share the memory, in a job with so many `folds`, and what each has.
    fn share(&self, dataset: &Dataset, folds: usize) -> (usize, Budget) {
        let sharers = 1 + self.folds_kept.max(folds.min(1));
        let (_, budget) = Self::budget(self.estimator, dataset, None, self.demand, self.test_rows);
        (sharers, budget.shared(sharers))
    }

    /// Terms that are learnt from these `rows` alone, to suit any of the `whole`.
    fn learn_terms(
        &self,
        rows: &Subset,
        folds: usize,
        whole: Option<&ChosenTerms>,
    ) -> Result<ChosenTerms, FitError> {
        self.share(rows.dataset(), folds).1.require(ChosenTerms::search_bytes(rows))?;
        ChosenTerms::learn(rows, rows.rows(), self.estimator, whole, self.is_shuffled)
    }

    /// Takes up `rows` with these `terms`.
    fn with_terms(
        &self,
        terms: ChosenTerms,
        rows: &Subset<'a>,
        folds: usize,
    ) -> Result<Training<'a>, FitError> {
        let is_stochastic = self.estimator.descent.is_some_and(|own| own.method.is_stochastic());
        let room =
            if is_stochastic { usize::MAX } else { self.share(rows.dataset(), folds).1.free() / 3 };
        let (rows, expansion) = rows.expanded(&terms.terms, room)?;
        self.with_expansion(terms, expansion, rows, folds)
    }

    /// The same for `rows` that have their features, or whose holders work them out.
    fn with_expansion(
        &self,
        terms: ChosenTerms,
        expansion: Expansion,
        rows: Subset<'a>,
        folds: usize,
    ) -> Result<Training<'a>, FitError> {
        let Self { estimator, demand, test_rows, folds_kept, .. } = *self;
        let dataset = rows.dataset();
        let (sharers, _) = self.share(dataset, folds);
        if dataset.schema().features() + terms.directions() == 0 {
            return Err(ColumnError::NoFeatures.into());
        }
        let setup = Self::plan_with(
            estimator,
            dataset,
            demand,
            test_rows,
            Some((sharers, Expanded { terms: &terms, expansion })),
        )?;
        Ok(Self { folds_kept, is_shuffled: self.is_shuffled, ..setup }.train(
            rows,
            folds,
            terms,
            Some(expansion),
        ))
    }

    fn train(
        self,
        rows: Subset<'a>,
        folds: usize,
        terms: ChosenTerms,
        expansion: Option<Expansion>,
    ) -> Training<'a> {
        let view = View::of(Arc::new(DatasetRows::new(
            rows.clone(),
            expansion.map(|expansion| Expanded { terms: &terms, expansion }),
            self.estimator,
            folds,
            self.allotment.workers,
        )));

        Training { setup: self, rows, view, terms, studied: None }
    }
}

impl<'a> Training<'a> {
    /// One fit at `lambda`, on all of `dataset`.
    pub(crate) fn for_one_fit(
        estimator: &'a Estimator,
        dataset: &'a Dataset<'a>,
        lambda: f64,
    ) -> Result<Self, FitError> {
        Setup::plan(estimator, dataset, Demand::one_fit(lambda), 0)?.on(dataset.all(), 0)
    }

    /// A path on all the rows.
    pub(crate) fn start_whole(&self) -> Result<Learner<'a>, FitError> {
        self.view.run(Learner::start(&self.setup, &self.view, self.studied))
    }

    /// The λ that the search for terms found for the path on the `whole` of the rows, if it holds for this penalty.
    pub(crate) fn searched_lambda(&self, whole: &Learner) -> Option<f64> {
        let estimator = self.setup.estimator;
        let lambda = self.terms.lambda.filter(|_| estimator.has_plain_ridge())?;
        Some(lambda * estimator.reduction.scale_of_mean(whole.path.summary().weight))
    }

    /// What is known before a descent at `lambda`.
    pub(crate) fn landscape(&self, lambda: f64) -> Result<Landscape, FitError> {
        Ok(self.view.run(Landscape::along(&mut self.start_whole()?.path, lambda))?)
    }

    /// `model`, with a weight for each of the terms' features.
    pub(crate) fn unmix(&self, model: Affine) -> Affine {
        self.view.shape().unmix(model)
    }

    /// Runs `task`, which may await passes over these rows.
    pub(crate) fn run<T>(&self, task: impl Future<Output = T>) -> T {
        self.view.run(task)
    }

    /// What `learner` learnt with its `fit` at `lambda`.
    async fn learnt<'l>(
        &'l self,
        learner: &'l Learner<'a>,
        fit: Fit,
        lambda: f64,
    ) -> Result<Learnt<'l>, FitError> {
        let shape = self.view.shape();
        let columns = match shape.loadings {
            Some(_) => learner.rows.unmixed_summary().await?,
            None => learner.path.summary().clone(),
        };
        Ok(Learnt {
            tallies: None,
            hazards: learner.path.hazards(&fit.model).await?,
            fit: Fit { model: shape.unmix(fit.model), ..fit },
            lambda,
            columns,
            bias_only: learner.path.bias_only(),
            loss: learner.spec,
            descent: None,
            terms: &self.terms.terms,
        })
    }

    /// The model at `lambda`, from the path on all the rows.
    pub(crate) fn finish(&self, whole: &mut Learner<'a>, lambda: f64) -> Result<Fitted, FitError> {
        let (fit, descent) = self.run(whole.fit(lambda))?;
        whole.path.release();
        let uncertainty = self.uncertainty(whole, &fit.model, lambda)?;
        // These share their passes.
        let (counts, learnt) = self.run(both(
            both(
                support::tally(self.rows.dataset(), &self.view),
                dispersion::overdispersion(whole, &fit.model),
            ),
            self.learnt(whole, fit.clone(), lambda),
        ));
        let (tallies, overdispersion) = (counts.0?, counts.1?);
        let learnt = Learnt { tallies, descent: descent.as_ref(), ..learnt? };
        let mut model = Model::new(self.setup.estimator, &self.rows, learnt)?;
        model.choose_bases(self.rows.dataset())?;
        model.take_sample(&self.rows.unexpanded())?;
        if self.view.shape().is_remote && !self.terms.terms.is_empty() {
            remote::fetch_profile(&mut model, &self.rows, self.setup.estimator)?;
        }
        model.overdispersion = overdispersion;
        model.uncertainty = uncertainty.map(Arc::new);
        Ok(Fitted { model, descent })
    }
}
