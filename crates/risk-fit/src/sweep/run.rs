//! The protocol: split, validate, select, refit, test.

use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::{Array3, Axis};
use risk_data::{DataError, Dataset, Part, Split, Splitting};
use risk_optim::{Demand, OptimError};

use super::curve::Curve;
use super::grid::{Grid, POINTS};
use super::{Notice, Outcome, PathPoint, RowCounts, Sweep, WeightPaths, audit, leaks};
use crate::spec::{Scheme, Selection};
use crate::training::{FoldResult, Folds, Learner, Setup, Training};
use crate::{Comparison, FitError, Fitted, LossKind, Model, Pairing, SweepSettings};

type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// The most weights whose paths are kept.
const FOLLOWED_WEIGHTS: usize = 50_000;

impl Sweep {
    pub(super) fn run_prepared(
        &self,
        dataset: &Dataset,
        progress: Progress,
    ) -> Result<Outcome, FitError> {
        let setup = self.plan(dataset)?;
        let ((split, apart), test_rows) = match &self.validation.scheme {
            Scheme::Trials(trials) => (super::trials::splits(dataset, trials)?, None),
            _ => dataset
                .split(self.splitting(dataset), self.validation.seed)
                .map(|(split, test)| ((split, Vec::new()), test))?,
        };
        if let Some(narrower) = split.development().without_uncovered_parts()? {
            return self.run_prepared(&narrower, progress);
        }
        let leaves_one_out = self.validation.scheme == Scheme::LeaveOneOut;
        if leaves_one_out {
            self.check_leave_one_out(dataset, &split)?;
        }
        let (train, test) = (
            if apart.is_empty() { split.rows_in(Part::Train) } else { 0 },
            split.rows_in(Part::Test),
        );
        let validation = dataset.rows() - train - test;
        let rows = RowCounts {
            train,
            validation,
            test,
            folds: if leaves_one_out { validation } else { split.folds().max(apart.len()) },
            copies: split.copies(),
        };

        let mut training = setup.on(split.development(), split.folds())?;
        let mut whole = training.start_whole()?;
        let grid = self
            .validation
            .lambdas
            .is_none()
            .then(|| self.first_grid(&training, &mut whole))
            .transpose()?;
        whole.path.release();
        let mut folds = Folds::of(&training, &split, &apart);
        let done = AtomicUsize::new(0);
        let mut fits_planned = 1;
        let (curve, mut notices) =
            self.trace_curve(grid, training.setup.tries_zero, &split, |lambdas| {
                if leaves_one_out {
                    return Ok(vec![training.leave_one_out(&mut whole, lambdas)?]);
                }
                fits_planned += rows.folds * lambdas.len();
                let on_fits = |fits: usize| {
                    progress(done.fetch_add(fits, Ordering::Relaxed) + fits, fits_planned)
                };
                on_fits(0);
                folds.validate(&mut whole, lambdas, &on_fits)
            })?;
        if let rare @ [_, ..] = split.rare_classes() {
            notices.push(Notice::RareClasses(rare.to_vec()));
        }
        if let (Some(time), None, true) = (dataset.time(), split.time(), apart.is_empty()) {
            notices.push(Notice::Shuffled(time.to_owned()));
        }
        let least = curve.path[curve.least()];
        let one_standard_error = curve.path[curve.within_one_standard_error()];
        let best = if self.validation.selection == Selection::LeastError {
            least
        } else {
            one_standard_error
        };
        if !best.validation_error.value.is_finite() {
            return Err(FitError::NotFinite { place: None, column: None });
        }

        let rule = self.estimator.threshold.filter(|rule| rule.given().is_none());
        let threshold = rule.map(|rule| folds.pick_threshold(rule, best.lambda)).transpose()?;
        let (mut comparison, mut held_out) = (None, None);
        if self.validation.audit && test_rows.is_none() && leaves_one_out {
            let difference = training.left_out_difference(&mut whole, best.lambda)?;
            comparison = Some(Comparison::new(difference, curve.bias_only.value, Pairing::Rows));
        } else if self.validation.audit && test_rows.is_none() {
            let is_remote = dataset.remote_rows().is_some();
            let by_folds = audit::by_folds(&curve, best.lambda, rows.folds);
            comparison =
                by_folds.filter(|&(_, is_settled)| is_settled || is_remote).map(|(own, _)| own);
            if !is_remote && (self.validation.held_out_scores || comparison.is_none()) {
                held_out = Some(folds.scores(best.lambda, threshold)?);
            }
        }
        let kept_share = folds.kept_shares(best.lambda);
        let decided = |Fitted { model, descent }| {
            Ok::<_, FitError>(Fitted { model: model.with_any_threshold(threshold)?, descent })
        };

        let mut fitted = decided(training.finish(&mut whole, best.lambda)?)?;
        let (mut test, mut new_ids, mut suspects) = (None, Vec::new(), Vec::new());
        if let Some(test_rows) = test_rows {
            test_rows.score(|rows| {
                test = Some(fitted.model.score_rows(rows)?);
                if self.validation.audit {
                    new_ids = audit::with_new_ids(&fitted.model, rows)?;
                }
                Ok::<(), FitError>(())
            })?;
        }
        if self.validation.audit {
            let scores = test.as_ref().or(held_out.as_ref());
            comparison = comparison.or(scores.map(|scores| scores.comparison.clone()));
            let share = 1.0 - best.validation_error.value / curve.bias_only.value;
            suspects = leaks::suspects(&fitted.model, share, &split.development())?;
        }
        let refit_on_all = self.validation.refit_on_all && test.is_some();
        if refit_on_all {
            drop((whole, fitted));
            drop(training);
            training = setup.on(dataset.all(), 0)?;
            whole = training.start_whole()?;
            fitted = decided(training.finish(&mut whole, best.lambda)?)?;
        }
        let Fitted { mut model, descent } = fitted;
        model.settings.sweep = Some(SweepSettings {
            folds: rows.folds,
            test_rows: rows.test,
            grouped: dataset.groups().is_some(),
            time: split.time().map(String::from),
            seed: self.validation.seed,
            selection: self.validation.selection,
            validation_error: best.validation_error.value,
            test_error: test.as_ref().map(|scores| scores.error.value),
            refit_on_all,
        });
        let weight_paths = self
            .validation
            .weight_paths
            .then(|| weight_paths(&training, &mut whole, &curve.path, &model))
            .transpose()?;
        let kept_shares = (self.estimator.l1_ratio > 0.0 && rows.folds > 1).then(|| {
            let features = model.fitted_features.iter().zip(model.features());
            features.map(|(&(place, _), name)| kept_share(place, name)).collect()
        });
        Ok(Outcome {
            path: curve.path,
            best,
            least,
            one_standard_error,
            unregularised: curve.unregularised.and_then(Result::ok),
            bias_only: curve.bias_only,
            test,
            new_ids,
            held_out,
            comparison,
            suspects,
            group: dataset.group().map(String::from),
            unseen_from: split.test_start().filter(|_| !refit_on_all),
            rows,
            notices,
            kept_shares,
            weight_paths,
            descent,
            model,
        })
    }

    fn plan(&self, dataset: &Dataset) -> Result<Setup<'_>, FitError> {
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
        let demand = Demand {
            fits: folds.clamp(2, risk_data::limits::FOLDS),
            lambdas: given
                .map_or(POINTS, |given| given.iter().filter(|&&lambda| lambda > 0.0).count()),
            // λ = 0 and leave-one-out both take a decomposition.
            with_zero: given.is_some_and(|given| given.contains(&0.0))
                || self.validation.scheme == Scheme::LeaveOneOut,
        };
        Setup::plan(&self.estimator, dataset, demand, (test_share * dataset.rows() as f64) as usize)
    }

    fn check_leave_one_out(&self, dataset: &Dataset, split: &Split) -> Result<(), FitError> {
        let estimator = &self.estimator;
        let obstacles = [
            (estimator.loss.kind() != LossKind::Squared, "a loss other than squared"),
            (
                estimator.l1_ratio > 0.0 || dataset.weight_rules().has_bounds(),
                "an L1 part or bounds",
            ),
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

    /// Ridge with curves or products looks around the λ that their pilot found.
    fn first_grid<'a>(
        &self,
        training: &Training<'a>,
        whole: &mut Learner<'a>,
    ) -> Result<Grid, FitError> {
        Ok(
            match training
                .terms
                .lambda
                .filter(|_| self.estimator.l1_ratio == 0.0 && self.estimator.standardize)
            {
                Some(lambda) => Grid::around(
                    lambda * self.estimator.reduction.scale_of_mean(whole.path.summary().weight),
                ),
                None => Grid::new(training.run(whole.path.lambda_scale())?),
            },
        )
    }

    /// Validates the given λ, or a `grid` that grows until the curve turns or flattens.
    fn trace_curve(
        &self,
        mut grid: Option<Grid>,
        tries_zero: bool,
        split: &Split,
        mut validate: impl FnMut(&[f64]) -> Result<Vec<FoldResult>, FitError>,
    ) -> Result<(Curve, Vec<Notice>), FitError> {
        let first = grid.as_ref().map(|grid| &grid.lambdas).or(self.validation.lambdas.as_ref());
        let mut lambdas: Vec<f64> =
            first.into_iter().flatten().map(|lambda| lambda + 0.0).collect();
        let wants_zero = lambdas.contains(&0.0);
        lambdas.extend(tries_zero.then_some(0.0));
        lambdas.sort_by(|a, b| b.total_cmp(a));
        lambdas.dedup();

        let mut validate =
            |lambdas: &[f64]| Ok::<_, FitError>(Curve::new(lambdas, &validate(lambdas)?));
        let mut curve = validate(&lambdas)?;
        while curve.failure.is_none()
            && let Some(more) = grid.as_mut().and_then(|grid| {
                grid.extension(&curve.path, curve.bias_only.value, self.estimator.loss.kind())
            })
        {
            curve.extend(validate(&more)?);
        }
        let mut notices = Vec::new();
        // A grid of our own choosing may end where accuracy does. A caller's may not.
        match curve.failure.take() {
            Some((lambda, OptimError::NotCertified { .. } | OptimError::StepCap { .. }))
                if grid.as_ref().is_some_and(|grid| curve.path.len() >= grid.lambdas.len() / 2) =>
            {
                notices.push(Notice::GridCutShort(lambda));
            }
            Some((_, error)) => return Err(error.into()),
            None => {}
        }
        match &curve.unregularised {
            Some(Ok(point)) if wants_zero => curve.path.push(*point),
            Some(Err(error)) if curve.path.is_empty() => return Err(error.clone().into()),
            _ => {}
        }
        let is_cut_short = !notices.is_empty() || grid.is_none_or(|grid| grid.is_exhausted());
        let is_wide = split.development().dataset().schema().features() >= split.training(0).rows();
        notices.splice(..0, read_curve(&curve, is_cut_short, is_wide));
        // Terms rest on their penalty, so λ = 0 is no baseline for them.
        let is_excuse = |notice: &Notice| {
            matches!(notice, Notice::TooWideForUnregularised | Notice::UnregularisedTooDear)
        };
        notices.retain(|notice| !(is_excuse(notice) && split.development().dataset().has_terms()));
        Ok((curve, notices))
    }
}

/// What the curve says beyond its best λ. It `is_cut_short` if it may still be falling at an end.
fn read_curve(curve: &Curve, is_cut_short: bool, is_wide: bool) -> Vec<Notice> {
    let (position, mut notices) = (curve.least(), Vec::new());
    let (lambda, error) =
        (curve.path[position].lambda, curve.path[position].validation_error.value);
    let mut is_beaten = curve.bias_only.value <= error;
    notices.extend(is_beaten.then_some(Notice::BiasOnlyWins));
    match &curve.unregularised {
        Some(Ok(point)) if point.validation_error.value <= error && !is_beaten => {
            is_beaten = lambda == 0.0;
            notices.push(Notice::UnregularisedWins);
        }
        Some(Ok(_)) => {}
        Some(Err(error)) => notices.push(Notice::NoUnregularisedFit(error.clone())),
        None if is_wide => notices.push(Notice::TooWideForUnregularised),
        None => notices.push(Notice::UnregularisedTooDear),
    }
    if is_cut_short && curve.path.len() > 1 {
        let is_smallest = position + 1 == curve.path.len() && !is_beaten;
        notices.extend((position == 0).then_some(Notice::BestIsLargest));
        notices.extend(is_smallest.then_some(Notice::BestIsSmallest));
    }
    notices
}

/// The standardised weights of `model`'s features at every λ of `path`.
fn weight_paths<'a>(
    training: &Training<'a>,
    whole: &mut Learner<'a>,
    path: &[PathPoint],
    model: &Model,
) -> Result<WeightPaths, FitError> {
    let sizes = model.standardised_weights().abs().sum_axis(Axis(0));
    let mut features: Vec<usize> = (0..sizes.len()).collect();
    features.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    features.truncate(FOLLOWED_WEIGHTS / model.outputs().len());
    features.sort_unstable();

    let lambdas: Vec<f64> = path.iter().map(|point| point.lambda).collect();
    let mut weights = Array3::zeros((path.len(), model.outputs().len(), features.len()));
    let mut points = weights.outer_iter_mut();
    for lambdas in lambdas.chunks(whole.batch) {
        let mut fits = Vec::new();
        training.run(whole.solve(lambdas, &mut fits))?;
        for (fit, mut point) in fits.into_iter().zip(&mut points) {
            for ((output, followed), weight) in point.indexed_iter_mut() {
                let (place, spread) = model.fitted_features[features[followed]];
                *weight = fit.model.weights_of(output)[place] * spread;
            }
        }
    }
    Ok(WeightPaths { features, weights })
}
