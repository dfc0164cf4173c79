//! The protocol: split, validate, select, refit, test.

use std::sync::atomic::{AtomicUsize, Ordering};

use risk_data::{DataError, Dataset, Split, Splitting, TestRows};
use risk_optim::{Demand, OptimError};

use super::curve::Curve;
use super::grid::{FEW_POINTS, POINTS};
use super::paths::weight_paths;
use super::search::is_beyond_reach;
use super::trials::Trials;
use super::{Notice, Outcome, PathPoint, RowCounts, Sweep, audit, leaks};
use crate::model::{Misses, Scoring};
use crate::spec::{Scheme, Selection};
use crate::training::{Depth, Fitted, Folds, KeptCounts, Learner, Setup, Training, Validate};
use crate::{Comparison, FitError, LossKind, Model, Pairing, Scores, SweepSettings};

pub(super) type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// A model that removes this share of the baseline's error leaves only rounding.
const EXACT: f64 = 1.0 - 1e-9;

/// If the chosen λ cannot be refitted, the choice is made again among those over this many times as large.
const RETREAT: f64 = 10.0;

/// The level of the prediction intervals whose coverage the test rows show.
const TESTED_LEVEL: f64 = 0.9;

/// How far a sweep is to go.
#[derive(Debug, Clone, Copy)]
pub(super) enum Goal {
    /// To its end.
    Outcome,
    /// To its end if its error is below this, and otherwise only as far as that error.
    Beat(f64),
    /// To about that error, from few λ.
    Estimate,
}

/// One model's sweep.
pub(super) struct Candidate {
    /// The least validation error: a squared one, if the link is being picked.
    pub(super) error: f64,
    /// If the sweep went to its end. A failure on the test rows is kept here, so that it has no say in the choice.
    pub(super) outcome: Option<Result<Outcome, FitError>>,
}

/// What the held-out rows decide, before the test rows are looked at.
struct Choice {
    curve: Curve,
    best: PathPoint,
    threshold: Option<f64>,
    /// With no test rows: the model against the baseline, and the scores of the held-out rows.
    comparison: Option<Comparison>,
    held_out: Option<Scores>,
    misses: Vec<Misses>,
    kept: KeptCounts,
    /// The least validation error: a squared one, if the link is being picked.
    comparable_error: f64,
    notices: Vec<Notice>,
}

/// The one look at the test rows.
#[derive(Default)]
struct Test {
    scores: Option<Scores>,
    new_ids: Vec<(String, Scores)>,
}

impl Sweep {
    pub(super) fn run_prepared(
        &self,
        dataset: &Dataset,
        goal: Goal,
        progress: Progress,
    ) -> Result<Candidate, FitError> {
        self.run_on_grid(dataset, goal, progress, self.validation.lambdas.is_none())
    }

    /// A grid that `is_own`, and not the caller's, may end where the refit's accuracy does, as it may where a fold's does.
    fn run_on_grid(
        &self,
        dataset: &Dataset,
        goal: Goal,
        progress: Progress,
        is_own: bool,
    ) -> Result<Candidate, FitError> {
        let validation = &self.validation;
        let is_rough = matches!(goal, Goal::Estimate);
        let mut setup = self.plan(dataset, is_rough)?;
        let (trials, test_rows) = match &validation.scheme {
            Scheme::Trials(trials) => (Trials::given(dataset, trials)?, None),
            _ => Trials::dealt(dataset, self.splitting(dataset), validation.seed)?,
        };
        let split = &trials.split;
        if let Some(narrower) = split.development().without_uncovered_parts()? {
            return self.run_on_grid(&narrower, goal, progress, is_own);
        }
        if self.leaves_one_out() {
            self.check_leave_one_out(dataset, split)?;
        }
        let rows = trials.counts(self.leaves_one_out());

        setup.is_shuffled = split.time().is_none() && trials.are_folds();
        setup.is_rough = is_rough;
        setup.tries_zero &= !is_rough;
        let training = setup.on(split.development(), split.folds())?;
        let mut whole = training.start_whole()?;
        let choice = self.choose(&training, &mut whole, &trials, rows, progress)?;
        let error = choice.comparable_error;
        let goes_on = match goal {
            Goal::Outcome => true,
            Goal::Beat(best) => error < best,
            Goal::Estimate => false,
        };
        let chosen = choice.best.lambda;
        let lambdas = choice.curve.path.iter().map(|point| point.lambda);
        let larger = Vec::from_iter(lambdas.filter(|&lambda| lambda > RETREAT * chosen));
        match goes_on.then(|| self.conclude(training, whole, split, test_rows, rows, choice)) {
            Some(Err(FitError::Optim(fault)))
                if is_beyond_reach(&fault) && is_own && !larger.is_empty() =>
            {
                let mut shorter =
                    self.clone().lambdas(larger).run_on_grid(dataset, goal, progress, is_own)?;
                if let Some(Ok(outcome)) = &mut shorter.outcome
                    && !outcome.notices.iter().any(|own| matches!(own, Notice::GridCutShort(_)))
                {
                    outcome.notices.push(Notice::GridCutShort(chosen));
                }
                Ok(shorter)
            }
            outcome => Ok(Candidate { error, outcome }),
        }
    }

    /// Fits the chosen λ, tests it and audits it.
    fn conclude<'a>(
        &self,
        mut training: Training<'a>,
        mut whole: Learner<'a>,
        split: &Split<'a>,
        test_rows: Option<TestRows>,
        rows: RowCounts,
        choice: Choice,
    ) -> Result<Outcome, FitError> {
        let (validation, dataset) = (&self.validation, split.development().dataset());
        let Choice {
            curve, best, threshold, mut comparison, held_out, misses, kept, notices, ..
        } = choice;
        let mut fitted = finish(&training, &mut whole, best.lambda, threshold, &misses)?;
        let test = self.test(&fitted.model, test_rows)?;
        let mut suspects = Vec::new();
        let mut missed = Vec::new();
        if validation.audit {
            let scores = test.scores.as_ref().or(held_out.as_ref());
            comparison = comparison.or(scores.map(|scores| scores.comparison.clone()));
            let share = 1.0 - best.validation_error.value / curve.bias_only.value;
            suspects = leaks::suspects(&fitted.model, share, &split.development())?;
            if suspects.is_empty() && share < EXACT && self.estimator.descent.is_none() {
                missed = super::missed::find(&fitted.model, split)?;
            }
        }

        let refit_on_all = validation.refit_on_all && test.scores.is_some();
        if refit_on_all {
            drop((whole, fitted));
            let setup = training.setup.clone();
            drop(training);
            training = setup.on(dataset.all(), 0)?;
            whole = training.start_whole()?;
            fitted = finish(&training, &mut whole, best.lambda, threshold, &misses)?;
        }
        let Fitted { mut model, descent } = fitted;
        model.settings.sweep = Some(SweepSettings {
            folds: rows.folds,
            test_rows: rows.test,
            grouped: dataset.groups().is_some(),
            time: split.time().map(String::from),
            seed: validation.seed,
            selection: validation.selection,
            validation_error: best.validation_error.value,
            test_error: test.scores.as_ref().map(|scores| scores.error.value),
            refit_on_all,
        });
        let mut paths = None;
        if validation.weight_paths {
            paths = Some(weight_paths(&training, &mut whole, &curve.path, &model)?);
        }
        let has_kept_shares = self.estimator.has_l1() && rows.folds > 1;
        Ok(Outcome {
            best,
            least: curve.path[curve.least()],
            one_standard_error: curve.path[curve.within_one_standard_error()],
            path: curve.path,
            unregularised: curve.unregularised.and_then(Result::ok),
            bias_only: curve.bias_only,
            test: test.scores,
            new_ids: test.new_ids,
            held_out,
            comparison,
            suspects,
            missed,
            group: dataset.group().map(String::from),
            rows,
            notices,
            kept_shares: has_kept_shares.then(|| kept.shares(model.feature_map())),
            weight_paths: paths,
            descent,
            model,
        })
    }

    /// Validates every λ and selects one. `whole` is the path on all but the test rows.
    fn choose<'a>(
        &self,
        training: &Training<'a>,
        whole: &mut Learner<'a>,
        trials: &Trials<'a>,
        rows: RowCounts,
        progress: Progress,
    ) -> Result<Choice, FitError> {
        let split = &trials.split;
        let dataset = split.development().dataset();
        let grid = match self.validation.lambdas {
            None => Some(self.first_grid(training, whole, split.time().is_some())?),
            Some(_) => None,
        };
        whole.path.release();
        let mut folds = Folds::of(training, trials.list())?;
        let done = AtomicUsize::new(0);
        let mut planned = 1;
        let (curve, mut notices) =
            self.trace_curve(grid, training.setup.tries_zero, split, |lambdas, depth| {
                if self.leaves_one_out() {
                    return Ok(vec![training.leave_one_out(whole, lambdas)?]);
                }
                let depth = if training.setup.may_scout() { depth } else { Depth::Full };
                planned += rows.folds * lambdas.len();
                let on_fits =
                    |fits: usize| progress(done.fetch_add(fits, Ordering::Relaxed) + fits, planned);
                on_fits(0);
                folds.validate(whole, &Validate { lambdas, depth, on_fits: &on_fits })
            })?;
        if !split.rare_classes().is_empty() {
            notices.push(Notice::RareClasses(split.rare_classes().to_vec()));
        }
        if let Some(time) = dataset.time()
            && split.time().is_none()
            && trials.are_folds()
        {
            notices.push(Notice::Shuffled(time.to_owned()));
        }
        let best = curve.path[match self.validation.selection {
            Selection::LeastError => curve.least(),
            Selection::OneStandardError => curve.within_one_standard_error(),
        }];
        if !best.validation_error.value.is_finite() {
            return Err(FitError::NotFinite { place: None, column: None });
        }

        let rule = self.estimator.threshold.filter(|rule| rule.given().is_none());
        let threshold = rule.map(|rule| folds.pick_threshold(rule, best.lambda)).transpose()?;
        let mut comparison = None;
        let mut held_out = None;
        let needs_verdict = self.validation.audit && rows.test == 0 && !training.setup.is_rough;
        if needs_verdict && self.leaves_one_out() {
            let difference = training.left_out_difference(whole, best.lambda)?;
            comparison = Some(Comparison::new(difference, curve.bias_only.value, Pairing::Rows));
        } else if needs_verdict {
            let is_remote = dataset.remote_rows().is_some();
            if let Some((by_folds, is_settled)) = audit::by_folds(&curve, best.lambda, rows.folds)
                && (is_settled || is_remote)
            {
                comparison = Some(by_folds);
            }
            if !is_remote && (self.validation.held_out_scores || comparison.is_none()) {
                held_out = Some(folds.scores(&split.held_out(), best.lambda, threshold)?);
            }
        }
        let least = curve.path[curve.least()];
        let mut comparable_error = least.validation_error.value;
        if self.validation.picks_link && self.estimator.loss.kind() == LossKind::Poisson {
            comparable_error = folds.squared_error(least.lambda)?;
        }
        let mut misses = Vec::new();
        let has_numbers =
            !self.estimator.loss.kind().is_classification() && dataset.survival().is_none();
        if self.validation.prediction_intervals && has_numbers && !training.setup.is_rough {
            misses = folds.misses(rows.validation, best.lambda)?;
        }
        let kept = folds.kept_at(best.lambda);
        Ok(Choice {
            curve,
            best,
            threshold,
            comparison,
            held_out,
            misses,
            kept,
            comparable_error,
            notices,
        })
    }

    fn test(&self, model: &Model, test_rows: Option<TestRows>) -> Result<Test, FitError> {
        let Some(test_rows) = test_rows else { return Ok(Test::default()) };
        test_rows.score(|rows| {
            let with_intervals = (!model.misses.is_empty())
                .then(|| model.clone().with_interval(TESTED_LEVEL).ok())
                .flatten();
            let scoring = if self.validation.held_out_scores {
                Scoring::AlongColumns
            } else {
                Scoring::Plain
            };
            let scores = Some(with_intervals.as_ref().unwrap_or(model).score_rows(rows, scoring)?);
            let new_ids =
                if self.validation.audit { audit::with_new_ids(model, rows)? } else { Vec::new() };
            Ok(Test { scores, new_ids })
        })
    }

    fn leaves_one_out(&self) -> bool {
        self.validation.scheme == Scheme::LeaveOneOut
    }

    fn plan(&self, dataset: &Dataset, is_rough: bool) -> Result<Setup<'_>, FitError> {
        let (folds, test_share) = match self.splitting(dataset) {
            Splitting::Folds { folds, test } => (folds, test),
            Splitting::Holdout { test, .. } => (1, test),
            Splitting::Given if let Scheme::Trials(trials) = &self.validation.scheme => {
                (trials.len(), 0.0)
            }
            Splitting::Given => (dataset.folds().unwrap_or(1), 0.0),
        };
        let given = self.validation.lambdas.as_deref();
        if given.is_some_and(<[f64]>::is_empty) {
            return Err(DataError::InvalidSetting {
                name: "the lambdas",
                expected: "at least one",
            }
            .into());
        }
        let is_searched = !dataset.term_request().is_empty() && self.estimator.has_plain_ridge();
        let points = if is_rough || is_searched { FEW_POINTS } else { POINTS };
        let demand = Demand {
            fits: folds.clamp(2, risk_data::limits::FOLDS),
            lambdas: given
                .map_or(points, |given| given.iter().filter(|&&lambda| lambda > 0.0).count()),
            // λ = 0 and leave-one-out both take a decomposition.
            with_zero: given.is_some_and(|given| given.contains(&0.0)) || self.leaves_one_out(),
        };
        Setup::plan(&self.estimator, dataset, demand, (test_share * dataset.rows() as f64) as usize)
    }

    fn check_leave_one_out(&self, dataset: &Dataset, split: &Split) -> Result<(), FitError> {
        let estimator = &self.estimator;
        let obstacles = [
            (estimator.loss.kind() != LossKind::Squared, "a loss other than squared"),
            (estimator.has_l1() || dataset.weight_rules().has_bounds(), "an L1 part or bounds"),
            (estimator.descent.is_some(), "descent"),
            (
                !dataset.term_request().is_empty(),
                "curves and interactions, which each fold must choose for itself",
            ),
            (
                dataset.groups().is_some() || dataset.folds().is_some() || split.time().is_some(),
                "rows with groups, folds or times",
            ),
        ];
        let found = obstacles.into_iter().find(|&(is_there, _)| is_there);
        found.map_or(Ok(()), |(_, obstacle)| Err(OptimError::NoLeaveOneOut(obstacle).into()))
    }
}

/// The model at `lambda`, with any `threshold` that was picked and any `misses` that were learnt.
fn finish<'a>(
    training: &Training<'a>,
    whole: &mut Learner<'a>,
    lambda: f64,
    threshold: Option<f64>,
    misses: &[Misses],
) -> Result<Fitted, FitError> {
    let Fitted { mut model, descent } = training.finish(whole, lambda)?;
    model.misses = misses.to_vec();
    Ok(Fitted { model: model.with_any_threshold(threshold)?, descent })
}
