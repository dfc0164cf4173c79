//! Any loss and any solver, with each fit's rows in memory.

use risk_data::{Split, Subset};
use risk_grad::{Affine, ColumnSummary};
use risk_optim::LambdaScale;

use super::holes::weigh_unseen_levels;
use super::{FoldResult, Route, Training, Trial, count_nonzero, held_out, memory};
use crate::model::Learnt;
use crate::{Estimator, FitError, Fitted, Model};

pub(super) struct RowRoute<'a> {
    estimator: &'a Estimator,
    rows: Subset<'a>,
    folds_at_once: usize,
}

impl<'a> RowRoute<'a> {
    pub(super) fn new(
        estimator: &'a Estimator,
        rows: Subset<'a>,
        folds: usize,
    ) -> Result<Self, FitError> {
        Ok(Self { estimator, folds_at_once: memory::for_rows(estimator, &rows, folds)?, rows })
    }

    fn try_fold(
        &self,
        split: &Split,
        fold: usize,
        lambdas: &[f64],
    ) -> Result<FoldResult, FitError> {
        let training = Training::of(self.estimator, &split.training(fold))?;
        let (samples, schema) = (training.samples()?, self.rows.dataset().schema());
        let risk_scale = self.estimator.reduction.scale_of_mean(samples.total_weight());
        let least_risk = training.least_risk(&samples);
        let mut models = vec![training.bias_only(&samples)?];
        let fits = training.path(&samples, lambdas)?.into_iter().map(|fit| {
            let fit = fit?;
            let error = training.loss.error(fit.value.empirical_risk / risk_scale, least_risk);
            let nonzero_weights = count_nonzero(&fit.model);
            models.push(fit.model);
            Ok((error, nonzero_weights, models.len() - 1))
        });
        let fits: Vec<_> = fits.collect();
        if !schema.one_hot_blocks().is_empty() {
            weigh_unseen_levels(&mut models, schema, ColumnSummary::of(&samples)?.means.view());
        }
        let (errors, weight) =
            held_out::errors(&split.validation(fold), &models, &training.holes, training.loss)?;
        let is_overflowed =
            |&&(_, _, model): &&(f64, usize, usize)| !errors[model].value.is_finite();
        let penalised = fits.iter().zip(lambdas).filter(|&(_, &lambda)| lambda > 0.0);
        if let Some(&(_, _, model)) = penalised.flat_map(|(fit, _)| fit).find(is_overflowed) {
            let means = ColumnSummary::of(&samples)?.means;
            held_out::refuse_wild_cell(&split.validation(fold), &models[model], means.view())?;
        }
        let trial = |(train_error, nonzero_weights, model): (f64, usize, usize)| Trial {
            train_error,
            validation_error: errors[model],
            nonzero_weights,
        };
        let trials = fits.into_iter().map(|fit| fit.map(trial)).collect();
        Ok(FoldResult { weight, trials, bias_only: errors[0] })
    }
}

impl Route for RowRoute<'_> {
    fn lambda_scale(&self) -> Result<LambdaScale, FitError> {
        let training = Training::of(self.estimator, &self.rows)?;
        Ok(training.solver.lambda_scale(&training.loss, &training.samples()?)?)
    }

    fn validate(
        &mut self,
        split: &Split,
        lambdas: &[f64],
        on_fold: &(dyn Fn() + Sync),
    ) -> Result<Vec<FoldResult>, FitError> {
        super::in_batches(0..split.folds(), self.folds_at_once, |fold| {
            self.try_fold(split, fold, lambdas).inspect(|_| on_fold())
        })
    }

    fn fit(&self, lambda: f64) -> Result<Fitted, FitError> {
        let training = Training::of(self.estimator, &self.rows)?;
        let samples = training.samples()?;
        let (fit, descent) = match self.estimator.descent {
            None => (training.solver.fit(&training.loss, &samples, lambda)?, None),
            Some(descent) => {
                let (fit, run) = training.descend(&samples, descent, &[lambda])?.remove(0)?;
                (fit, Some(run))
            }
        };

        let learnt = Learnt {
            fit: &fit,
            lambda,
            columns: ColumnSummary::of(&samples)?,
            bias_only: training.bias_only(&samples)?,
            huber_delta: training.huber_delta,
            descent: descent.as_ref(),
        };
        Ok(Fitted { model: Model::new(self.estimator, &self.rows, learnt)?, descent })
    }

    fn path(&mut self, lambdas: &[f64]) -> Result<Vec<Affine>, FitError> {
        let training = Training::of(self.estimator, &self.rows)?;
        let fits = training.path(&training.samples()?, lambdas)?;
        fits.into_iter().map(|fit| Ok(fit?.model)).collect()
    }
}
