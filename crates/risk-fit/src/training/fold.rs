//! Validation: every fold follows its own path, and is scored on the rows that it left out.

use std::collections::HashMap;

use risk_data::{DataError, Split};
use risk_grad::{Affine, Selection, View, both};
use risk_optim::{Fit, OptimError};

use super::held_out::{HeldOut, refuse_wild_cell};
use super::kept::Kept;
use super::memory::MOST_FITS;
use super::{Learner, Training};
use crate::model::{PERIODS, find_places};
use crate::scores::{MOST_RANKS, Ranking, Scorer};
use crate::spec::SettingError;
use crate::{Estimate, FitError, Model, Scores, Threshold};

/// Models wait to be scored until they have about this many weights between them.
const WAITING_WEIGHTS: usize = 1 << 16;

/// How one fold's models did.
#[derive(Debug)]
pub(crate) struct FoldResult {
    /// The total weight of the held-out rows.
    pub(crate) weight: f64,
    /// One for each λ. A positive λ that fails takes the smaller ones with it, but not λ = 0.
    pub(crate) attempts: Vec<Result<Attempt, OptimError>>,
    /// The held-out error of the model with no weights.
    pub(crate) bias_only: Estimate,
}

/// One model of one fold.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Attempt {
    pub(crate) train_error: f64,
    pub(crate) validation_error: Estimate,
    pub(crate) nonzero_weights: usize,
}

/// All the folds of a sweep. When the grid grows, each resumes where it stopped.
pub(crate) struct Folds<'t, 'a> {
    training: &'t Training<'a>,
    split: &'t Split<'a>,
    /// A split for each fold, if they are not those of the one.
    apart: &'t [Split<'a>],
    /// Each fold's path so far, with its own rows if it has its own terms or split.
    learners: Vec<Option<(Learner<'a>, Option<Training<'a>>)>>,
    kept: Vec<Kept>,
}

/// What is asked of every fold.
trait Task: Sync {
    type Output: Send;
    /// The most folds whose outputs there is room for at once.
    const AT_ONCE: usize = usize::MAX;

    fn run(&self, fold: Fold) -> impl Future<Output = Result<Self::Output, FitError>> + Send;
}

/// Tries some λ, largest first, and tells the function how many more are done.
struct Validate<'v>(&'v [f64], &'v (dyn Fn(usize) + Sync));

impl Task for Validate<'_> {
    type Output = FoldResult;

    async fn run(&self, fold: Fold<'_, '_>) -> Result<FoldResult, FitError> {
        fold.validate(self.0, self.1).await
    }
}

/// Ranks the held-out rows by the probability that the model at this λ gives the positive class.
struct Rank(f64);

impl Task for Rank {
    type Output = Ranking;

    async fn run(&self, fold: Fold<'_, '_>) -> Result<Ranking, FitError> {
        let mut fits = Vec::new();
        fold.learner.solve(&[self.0], &mut fits).await?;
        fold.held_out().ranking(fits.remove(0).model).await
    }
}

/// Gives the model at this λ.
struct Finish(f64);

impl Task for Finish {
    type Output = Model;
    const AT_ONCE: usize = 1;

    async fn run(&self, Fold { training, learner, .. }: Fold<'_, '_>) -> Result<Model, FitError> {
        let mut fits = Vec::new();
        learner.solve(&[self.0], &mut fits).await?;
        learner.path.release();
        Model::new(
            training.setup.estimator,
            &training.rows,
            training.learnt(learner, &fits[0], self.0),
        )
    }
}

impl<'t, 'a> Folds<'t, 'a> {
    pub(crate) fn of(
        training: &'t Training<'a>,
        split: &'t Split<'a>,
        apart: &'t [Split<'a>],
    ) -> Self {
        let folds = 0..split.folds().max(apart.len());
        Self {
            training,
            split,
            apart,
            learners: folds.clone().map(|_| None).collect(),
            kept: folds.map(|_| Kept::default()).collect(),
        }
    }

    /// Tries `lambdas`, largest first, on every fold. `on_fits` is told how many more are done. Where
    /// passes are the whole cost, the path on the `whole` of the rows goes along, so that the refit takes none.
    pub(crate) fn validate(
        &mut self,
        whole: &mut Learner<'a>,
        lambdas: &[f64],
        on_fits: &(dyn Fn(usize) + Sync),
    ) -> Result<Vec<FoldResult>, FitError> {
        let mut results = Vec::new();
        let ahead = self.training.setup.plan.is_side_by_side.then_some((whole, lambdas));
        self.each(&Validate(lambdas, on_fits), ahead, |result| {
            results.push(result);
            Ok(())
        })?;
        Ok(results)
    }

    /// The cut-off that `rule` picks from all the held-out rows' probabilities at `lambda`.
    pub(crate) fn pick_threshold(&mut self, rule: Threshold, lambda: f64) -> Result<f64, FitError> {
        let mut all = Ranking::new(MOST_RANKS);
        self.each(&Rank(lambda), None, |ranking| {
            all.merge(ranking);
            Ok(())
        })?;
        let lone = || {
            SettingError::conflict(
                "threshold",
                "cannot be picked on held-out rows of a single class",
            )
        };
        Ok(rule.pick(all).ok_or_else(lone)?)
    }

    /// The scores of all the held-out rows, each by its own fold's model at `lambda` and any `threshold`.
    pub(crate) fn scores(
        &mut self,
        lambda: f64,
        threshold: Option<f64>,
    ) -> Result<Scores, FitError> {
        let Self { split, apart, .. } = *self;
        let units = split.held_out().units()?;
        let periods = split.held_out().stretches(PERIODS)?;
        let (mut scorer, mut fold) = (None, 0);
        self.each(&Finish(lambda), None, |model| {
            let model = model.with_any_threshold(threshold)?;
            let rows =
                apart.get(fold).map_or_else(|| split.validation(fold), |own| own.validation(0));
            fold += 1;
            let scorer =
                scorer.get_or_insert_with(|| Scorer::new(&model, (&units).into(), periods.clone()));
            model.add_scores(scorer, &rows, &units, None)
        })?;
        let mut scores = scorer.ok_or(DataError::NoRows)?.finish()?;
        find_places(&mut scores, split.development().dataset());
        Ok(scores)
    }

    /// The share of the folds in which each feature had a weight at `lambda`: by its place, or for a term by its name.
    pub(crate) fn kept_shares(self, lambda: f64) -> impl Fn(usize, &str) -> f64 + use<> {
        let mut by_place = vec![0; self.training.rows.dataset().schema().places_in_all()];
        let mut by_name: HashMap<String, usize> = HashMap::new();
        for kept in &self.kept {
            for place in kept.at(lambda) {
                match place.checked_sub(by_place.len()) {
                    None => by_place[place] += 1,
                    Some(term) => *by_name.entry(kept.term_names[term].clone()).or_default() += 1,
                }
            }
        }
        let folds = self.kept.len() as f64;
        move |place, name| {
            by_place.get(place).or(by_name.get(name)).map_or(0.0, |&count| count as f64 / folds)
        }
    }

    /// Runs `task` on every fold, and hands `take` the results in order.
    fn each<T: Task>(
        &mut self,
        task: &T,
        mut ahead: Option<(&mut Learner<'a>, &[f64])>,
        mut take: impl FnMut(T::Output) -> Result<(), FitError>,
    ) -> Result<(), FitError> {
        let Self { training: whole, split, apart, .. } = *self;
        let has_terms = whole.rows.dataset().has_terms();
        let allotment = whole.setup.allotment;
        let (at_once, is_resumed) = match whole.setup.folds_kept {
            kept if has_terms => (kept.max(1), kept > 0),
            _ => (allotment.fits, self.learners.len() <= MOST_FITS),
        };
        let mut folds: Vec<_> = self.learners.iter_mut().zip(&mut self.kept).enumerate().collect();
        for folds in folds.chunks_mut(at_once.min(T::AT_ONCE)) {
            let tasks = folds.iter_mut().map(|(fold, (paused, kept))| {
                let ahead = ahead.take();
                async move {
                    let (split, fold) = apart.get(*fold).map_or((split, *fold), |own| (own, 0));
                    let part = fold as u16 + 1;
                    let (learner, own) = match paused.take() {
                        Some((learner, own)) => (Some(learner), own),
                        None => (None, own_rows(whole, split, fold, !apart.is_empty(), kept)?),
                    };
                    let training = own.as_ref().unwrap_or(whole);
                    let end =
                        if split.time().is_some() { part + 1 } else { training.view.shape().parts };
                    let rows = training.view.select(Selection(vec![0..part, part + 1..end]));
                    let mut learner = match learner {
                        Some(learner) => learner,
                        None => Learner::start(&training.setup, &rows).await?,
                    };
                    let held_out = training.view.select(Selection::of(part..part + 1));
                    let own_work =
                        task.run(Fold { training, held_out, learner: &mut learner, kept });
                    let beside = async {
                        if let Some((refit, lambdas)) = ahead {
                            refit.solve_ahead(lambdas).await;
                        }
                    };
                    let (result, ()) = both(own_work, beside).await;
                    if !allotment.keeps_all {
                        learner.path.release();
                    }
                    **paused = is_resumed.then_some((learner, own));
                    result
                }
            });
            // Of several errors, the first fold's wins.
            whole.view.run_together(tasks).into_iter().try_for_each(|result| take(result?))?;
        }
        Ok(())
    }
}

/// The rows of a `fold` that cannot share those of the `whole`: it learns its own terms, or its split `is_apart`.
fn own_rows<'a>(
    whole: &Training<'a>,
    split: &Split<'a>,
    fold: usize,
    is_apart: bool,
    kept: &mut Kept,
) -> Result<Option<Training<'a>>, FitError> {
    if !whole.rows.dataset().has_terms() {
        return Ok(is_apart.then(|| whole.setup.apart(split.development())));
    }
    let (teaching, rows) = (split.training(fold), split.development());
    let own = whole.setup.with_terms_from(&teaching, &rows, split.folds(), whole.terms.lambda)?;
    if whole.setup.estimator.l1_ratio > 0.0 {
        kept.term_names = own.terms.terms.feature_names().collect();
    }
    Ok(Some(own))
}

struct Fold<'f, 'a> {
    training: &'f Training<'a>,
    held_out: View<'a>,
    learner: &'f mut Learner<'a>,
    kept: &'f mut Kept,
}

impl<'a> Fold<'_, 'a> {
    async fn validate(
        self,
        lambdas: &[f64],
        on_fits: &(dyn Fn(usize) + Sync),
    ) -> Result<FoldResult, FitError> {
        let bias_only = self.learner.path.bias_only().clone();
        let (mut attempts, mut baseline) = (Vec::new(), None);
        for run in lambdas.chunk_by(|&a, &b| a > 0.0 && b > 0.0) {
            let end = attempts.len() + run.len();
            let mut waiting = Vec::new();
            for batch in run.chunks(self.learner.batch) {
                self.training.rows.dataset().stop().check()?;
                let known = waiting.len();
                let solved = self.learner.solve(batch, &mut waiting).await;
                if self.training.setup.estimator.l1_ratio > 0.0 {
                    batch
                        .iter()
                        .zip(&waiting[known..])
                        .for_each(|(&lambda, fit)| self.kept.record(lambda, &fit.model));
                }
                let weights: usize = waiting.iter().map(|fit| fit.model.parameters().len()).sum();
                if solved.is_err()
                    || weights > WAITING_WEIGHTS
                    || attempts.len() + waiting.len() == end
                {
                    let scoring = self.score(std::mem::take(&mut waiting), run[0] > 0.0);
                    let scored = if baseline.is_some() {
                        scoring.await?
                    } else {
                        let (scored, errors) =
                            both(scoring, self.held_out().errors(vec![bias_only.clone()])).await;
                        baseline = Some(errors?);
                        scored?
                    };
                    attempts.extend(scored.into_iter().map(Ok));
                }
                on_fits(batch.len());
                if let Err(error) = solved {
                    attempts.resize(end, Err(without_model(error)));
                    break;
                }
            }
        }
        let (errors, weight) = baseline
            .ok_or(DataError::InvalidSetting { name: "the lambdas", expected: "at least one" })?;
        Ok(FoldResult { weight, attempts, bias_only: errors[0] })
    }

    async fn score(&self, fits: Vec<Fit>, is_penalised: bool) -> Result<Vec<Attempt>, FitError> {
        let error_scale = self.training.setup.estimator.loss.description().error_scale;
        let path = &self.learner.path;
        let (errors, _) =
            self.held_out().errors(fits.iter().map(|fit| fit.model.clone()).collect()).await?;
        if let Some((fit, _)) =
            fits.iter().zip(&errors).find(|(_, error)| is_penalised && !error.value.is_finite())
        {
            refuse_wild_cell(
                self.training.rows.dataset(),
                &self.held_out,
                &fit.model,
                path.summary(),
            )
            .await?;
        }
        let attempt = |(fit, validation_error): (&Fit, Estimate)| Attempt {
            train_error: error_scale * path.excess_risk(fit),
            validation_error,
            nonzero_weights: fit.model.split().0.iter().filter(|&&weight| weight != 0.0).count(),
        };
        Ok(fits.iter().zip(errors).map(attempt).collect())
    }

    fn held_out(&self) -> HeldOut<'_, 'a> {
        let setup = &self.training.setup;
        let is_only_fold = self.held_out.shape().parts == 2;
        HeldOut {
            rows: &self.held_out,
            learner: self.learner,
            error_scale: setup.estimator.loss.description().error_scale,
            // A single set's standard error must come from its rows.
            moments: setup.plan.moments().filter(|_| !is_only_fold),
            is_grouped: is_only_fold && self.training.rows.dataset().groups().is_some(),
        }
    }
}

/// `error`, cheap to copy.
fn without_model(mut error: OptimError) -> OptimError {
    if let OptimError::NotCertified { best } = &mut error {
        best.model = Affine::zeros(1, 1, false);
    }
    error
}
