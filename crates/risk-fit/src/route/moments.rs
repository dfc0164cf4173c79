//! Squared loss from one pass: each part is summarised, and merging parts gives every training set.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use ndarray::Array2;
use risk_data::{Part, Piece, Split, Subset};
use risk_grad::{Affine, Form, Moments, ResidualSums, Residuals};
use risk_optim::{LambdaScale, OptimError, Solver, SummarisedRows, preferred_form};

use super::holes::{fill, weigh_unseen_levels};
use super::summary::Summary;
use super::{FoldResult, Route, Trial, count_nonzero, held_out, in_batches, memory};
use crate::loss::ChosenLoss;
use crate::model::Learnt;
use crate::{Estimate, Estimator, FitError, Fitted, Model};

/// Up to this many folds, each training set is merged from the other folds one by one.
const DIRECT_FOLDS: usize = 16;

pub(super) struct MomentRoute<'a> {
    estimator: &'a Estimator,
    solver: Solver,
    rows: Subset<'a>,
    folds: usize,
    form: Form,
    parts: BTreeMap<Part, Summary>,
    /// How many summaries or solves may be in memory at once.
    at_once: memory::AtOnce,
}

impl<'a> MomentRoute<'a> {
    pub(super) fn new(
        estimator: &'a Estimator,
        rows: Subset<'a>,
        folds: usize,
    ) -> Result<Self, FitError> {
        let features = rows.dataset().schema().features();
        // With very many folds, their Gram matrices would outweigh their rows.
        let has_thin_folds = folds * features > 8 * rows.rows();
        let form =
            if has_thin_folds { Form::Factor } else { preferred_form(rows.rows(), features) };
        Self::in_form(estimator, rows, folds, form)
    }

    fn in_form(
        estimator: &'a Estimator,
        rows: Subset<'a>,
        folds: usize,
        form: Form,
    ) -> Result<Self, FitError> {
        let at_once = memory::for_moments(&rows, folds, form)?;
        let parts = Summary::of_parts(&rows, form, at_once.summaries)?;
        let solver = estimator.solver(rows.dataset().schema());
        Ok(Self { estimator, solver, rows, folds, form, parts, at_once })
    }

    /// Runs `work`, and again on a factor of the moments if a Gram matrix loses too many digits.
    fn accurately<T>(
        &mut self,
        work: impl Fn(&Self) -> Result<T, FitError>,
    ) -> Result<T, FitError> {
        match work(self) {
            Err(FitError::Optim(OptimError::NeedsFactor | OptimError::NotCertified { .. }))
                if self.form == Form::Gram =>
            {
                self.parts.clear();
                *self = Self::in_form(self.estimator, self.rows.clone(), self.folds, Form::Factor)?;
                work(self)
            }
            result => result,
        }
    }

    fn empty(&self) -> Summary {
        Summary::empty(self.rows.dataset().schema(), self.form)
    }

    fn whole(&self) -> Result<Summary, FitError> {
        Ok(self.empty().with(self.parts.values())?)
    }

    fn folds_in(&self, folds: impl Iterator<Item = usize>) -> impl Iterator<Item = &Summary> {
        folds.filter_map(|fold| self.parts.get(&Part::Fold(fold as u16)))
    }

    /// Calls `solve` with each of `folds` and its training rows, given those `outside` the range.
    /// Halving the range keeps the merges at K log K.
    fn for_each_fold(
        &self,
        folds: Range<usize>,
        outside: &Summary,
        solve: &(impl Fn(usize, Summary) -> Result<FoldResult, FitError> + Sync),
    ) -> Result<Vec<FoldResult>, FitError> {
        if folds.len() <= DIRECT_FOLDS {
            return in_batches(folds.clone(), self.at_once.solves, |fold| {
                let others = self.folds_in(folds.clone().filter(|&other| other != fold));
                solve(fold, outside.clone().with(others)?)
            });
        }
        let (middle, mut results) = (folds.start.midpoint(folds.end), Vec::new());
        let (first, second) = (folds.start..middle, middle..folds.end);
        for (half, other) in [(first.clone(), second.clone()), (second, first)] {
            let outside = outside.clone().with(self.folds_in(other))?;
            results.extend(self.for_each_fold(half, &outside, solve)?);
        }
        Ok(results)
    }

    fn try_fold(
        &self,
        split: &Split,
        fold: usize,
        training: &Summary,
        lambdas: &[f64],
    ) -> Result<FoldResult, FitError> {
        let mut models = self.solver.models_from_moments(&training.moments, lambdas)?;
        models.push(self.bias_only(&training.moments)?);
        let train_errors = squared_errors(&training.moments, &models)?;
        let nonzero: Vec<usize> = models.iter().map(count_nonzero).collect();
        let means = training.moments.summary().means;
        weigh_unseen_levels(&mut models, self.rows.dataset().schema(), means.view());

        let held_out = self.parts[&Part::Fold(fold as u16)].filled_from(&training.holes)?;
        held_out.check_range()?;
        let mut errors = if self.folds == 1 {
            // A single set's standard error must come from its rows.
            held_out::errors(
                &split.validation(fold),
                &models,
                &training.holes,
                ChosenLoss::Squared,
            )?
            .0
        } else {
            let errors = squared_errors(&held_out, &models)?.into_iter();
            errors.map(|value| Estimate { value, standard_error: None }).collect()
        };
        let bias_only = errors.remove(lambdas.len());
        let trials = errors.into_iter().enumerate().map(|(index, validation_error)| {
            let (train_error, nonzero_weights) = (train_errors[index], nonzero[index]);
            Ok(Trial { train_error, validation_error, nonzero_weights })
        });
        Ok(FoldResult { weight: held_out.total_weight(), trials: trials.collect(), bias_only })
    }

    fn bias_only(&self, moments: &Moments) -> Result<Affine, FitError> {
        let zeros = Array2::zeros((moments.outputs(), moments.features()));
        Ok(moments.model_with(zeros.view(), self.estimator.bias)?)
    }
}

fn squared_errors(moments: &Moments, models: &[Affine]) -> Result<Vec<f64>, FitError> {
    let errors = moments.squared_errors(models)?;
    if errors.iter().any(|error| error.is_cancelled) {
        return Err(OptimError::NeedsFactor.into());
    }
    Ok(errors.into_iter().map(|error| error.mean).collect())
}

impl Route for MomentRoute<'_> {
    fn lambda_scale(&self) -> Result<LambdaScale, FitError> {
        Ok(self.solver.lambda_scale_from_moments(&self.whole()?.moments)?)
    }

    fn validate(
        &mut self,
        split: &Split,
        lambdas: &[f64],
        on_fold: &(dyn Fn() + Sync),
    ) -> Result<Vec<FoldResult>, FitError> {
        self.accurately(|route| {
            let always_trained_on = route.empty().with(route.parts.get(&Part::Train))?;
            route.for_each_fold(0..route.folds, &always_trained_on, &|fold, training| {
                route.try_fold(split, fold, &training, lambdas).inspect(|_| on_fold())
            })
        })
    }

    fn fit(&self, lambda: f64) -> Result<Fitted, FitError> {
        let whole = self.whole()?;
        let fit =
            self.solver.fit_summarised(&Rescannable { route: self, whole: &whole }, lambda)?;
        let learnt = Learnt {
            fit: &fit,
            lambda,
            columns: whole.moments.summary(),
            bias_only: self.bias_only(&whole.moments)?,
            huber_delta: None,
            descent: None,
        };
        Ok(Fitted { model: Model::new(self.estimator, &self.rows, learnt)?, descent: None })
    }

    fn path(&mut self, lambdas: &[f64]) -> Result<Vec<Affine>, FitError> {
        self.accurately(|route| {
            Ok(route.solver.models_from_moments(&route.whole()?.moments, lambdas)?)
        })
    }
}

/// All of a route's rows, for a solver that may need another look at them.
struct Rescannable<'r> {
    route: &'r MomentRoute<'r>,
    whole: &'r Summary,
}

impl SummarisedRows for Rescannable<'_> {
    type Error = FitError;

    fn moments(&self) -> Result<Cow<'_, Moments>, FitError> {
        Ok(Cow::Borrowed(&self.whole.moments))
    }

    fn factor_moments(&self) -> Result<Moments, FitError> {
        let MomentRoute { estimator, rows, folds, .. } = self.route;
        Ok(MomentRoute::in_form(estimator, rows.clone(), *folds, Form::Factor)?.whole()?.moments)
    }

    fn residuals(&self, model: &Affine, moments: &Moments) -> Result<Residuals, FitError> {
        let sum = |piece: &Piece| {
            let mut sums = ResidualSums::empty(model);
            piece.for_each_tile(|tile| {
                fill(tile.values, model.features() + model.outputs(), &self.whole.holes);
                sums.add_rows(tile.values, tile.weights)
            })?;
            Ok::<_, FitError>(sums)
        };
        let mut total = ResidualSums::empty(model);
        self.route.rows.scan(self.route.at_once.summaries, sum, |_, sums| {
            total.merge(&sums);
            Ok(())
        })?;
        Ok(total.finish(moments)?)
    }
}
