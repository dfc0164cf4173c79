//! The protocol: split, validate, select, refit, test.

use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::Array3;
use risk_data::{DataError, Dataset, Part, Split};
use risk_optim::OptimError;

use super::curve::Curve;
use super::grid::Grid;
use super::{Notice, Outcome, PathPoint, RowCounts, Selection, Sweep};
use crate::route::{self, Route};
use crate::{FitError, Fitted, Model, SweepSettings};

type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

impl Sweep {
    pub(super) fn run_prepared(
        &self,
        dataset: &Dataset,
        progress: Progress,
    ) -> Result<Outcome, FitError> {
        let (split, test_rows) = dataset.split(self.splitting(dataset), self.seed)?;
        let (train, test) = (split.rows_in(Part::Train), split.rows_in(Part::Test));
        let validation = dataset.rows() - train - test;
        let rows = RowCounts { train, validation, test, folds: split.folds() };
        progress(0, rows.folds + 1);

        let mut route = route::choose(&self.estimator, split.development(), Some(&split))?;
        let (curve, mut notices) = self.trace_curve(&mut *route, &split, progress)?;
        if let rare @ [_, ..] = split.rare_classes() {
            notices.push(Notice::RareClasses(rare.to_vec()));
        }
        let least = curve.path[curve.least()];
        let one_standard_error = curve.path[curve.within_one_standard_error()];
        let best = if self.selection == Selection::LeastError { least } else { one_standard_error };
        if !best.validation_error.value.is_finite() {
            return Err(FitError::NotFinite { line: None, column: None });
        }

        let mut fitted = route.fit(best.lambda)?;
        let test =
            test_rows.map(|rows| rows.score(|rows| fitted.model.score_rows(rows))).transpose()?;
        let refit_on_all = self.refit_on_all && test.is_some();
        if refit_on_all {
            drop(route);
            route = route::choose(&self.estimator, dataset.all(), None)?;
            fitted = route.fit(best.lambda)?;
        }
        let Fitted { mut model, descent } = fitted;
        model.settings.sweep = Some(SweepSettings {
            folds: rows.folds,
            test_rows: rows.test,
            grouped: dataset.groups().is_some(),
            seed: self.seed,
            selection: self.selection,
            validation_error: best.validation_error.value,
            test_error: test.as_ref().map(|scores| scores.error.value),
            refit_on_all,
        });
        let weight_paths = self
            .weight_paths
            .then(|| weight_paths(&mut *route, &curve.path, &model))
            .transpose()?;
        Ok(Outcome {
            path: curve.path,
            best,
            least,
            one_standard_error,
            unregularised: curve.unregularised.and_then(Result::ok),
            bias_only: curve.bias_only,
            test,
            rows,
            notices,
            weight_paths,
            descent,
            model,
        })
    }

    /// Validates the given λ, or a grid that grows until the curve turns or flattens.
    fn trace_curve(
        &self,
        route: &mut dyn Route,
        split: &Split,
        progress: Progress,
    ) -> Result<(Curve, Vec<Notice>), FitError> {
        let (development, training_rows) = (split.development(), split.training(0).rows());
        let is_wide = development.dataset().schema().features() >= training_rows;
        let mut grid = None;
        let mut lambdas = match &self.lambdas {
            Some(given) => given.iter().map(|lambda| lambda + 0.0).collect(),
            None => grid
                .insert(Grid::new(route.lambda_scale()?, self.estimator.l1_ratio))
                .lambdas
                .clone(),
        };
        let expected = "at least one";
        lambdas.first().ok_or(DataError::InvalidSetting { name: "the lambdas", expected })?;
        let wants_zero = lambdas.contains(&0.0);
        if !is_wide
            || (route::works_on_moments(&self.estimator, &development)
                && self.estimator.l1_ratio == 0.0)
        {
            lambdas.push(0.0);
        }
        lambdas.sort_by(|a, b| b.total_cmp(a));
        lambdas.dedup();

        let (done, mut planned) = (AtomicUsize::new(0), 1);
        let mut validate = |lambdas: &[f64]| {
            planned += split.folds();
            let on_fold =
                || progress((done.fetch_add(1, Ordering::Relaxed) + 1).min(planned), planned);
            Curve::new(lambdas, &route.validate(split, lambdas, &on_fold)?)
        };
        let mut curve = validate(&lambdas)?;
        let mut is_cut_short = grid.is_none();
        while let Some(grid) = &mut grid
            && let Some(more) =
                grid.extension(&curve.path, curve.bias_only.value, self.estimator.loss)
        {
            match validate(&more) {
                Err(FitError::Optim(
                    OptimError::NotCertified { .. } | OptimError::StepCap { .. },
                )) => {
                    is_cut_short = true;
                    break;
                }
                more => curve.extend(more?),
            }
        }
        match &curve.unregularised {
            Some(Ok(point)) if wants_zero => curve.path.push(*point),
            Some(Err(error)) if curve.path.is_empty() => return Err(error.clone().into()),
            _ => {}
        }
        let notices = notices(&curve, is_cut_short || grid.is_some_and(|grid| grid.is_exhausted()));
        Ok((curve, notices))
    }
}

/// What the curve says beyond its best λ. It `is_cut_short` if it may still be falling at an end.
fn notices(curve: &Curve, is_cut_short: bool) -> Vec<Notice> {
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
        None => notices.push(Notice::TooWideForUnregularised),
    }
    if is_cut_short && curve.path.len() > 1 {
        let is_smallest = position + 1 == curve.path.len() && !is_beaten;
        notices.extend((position == 0).then_some(Notice::BestIsLargest));
        notices.extend(is_smallest.then_some(Notice::BestIsSmallest));
    }
    notices
}

/// The standardised weights of `model`'s features at every λ of `path`.
fn weight_paths(
    route: &mut dyn Route,
    path: &[PathPoint],
    model: &Model,
) -> Result<Array3<f64>, FitError> {
    let models = route.path(&path.iter().map(|point| point.lambda).collect::<Vec<_>>())?;
    let kept = &model.schema_features;
    let shape = (path.len(), model.outputs().len(), kept.len());
    Ok(Array3::from_shape_fn(shape, |(point, output, feature)| {
        models[point].weights()[[output, kept[feature]]] * model.scales()[feature]
    }))
}
