//! Validation: every fold follows its own path, and is scored on the rows that it left out.

use risk_data::Split;
use risk_grad::{Affine, Selection, View};
use risk_optim::{Fit, OptimError};

use super::held_out::{HeldOut, refuse_wild_cell};
use super::memory::MOST_FITS;
use super::{Learner, Training};
use crate::{Estimate, FitError};

/// Models wait to be scored until they have about this many weights between them.
const WAITING_WEIGHTS: usize = 1 << 16;

/// How one fold's models did.
#[derive(Debug)]
pub(crate) struct FoldResult {
    /// The total weight of the held-out rows.
    pub(crate) weight: f64,
    /// One for each λ. A positive λ that fails takes the smaller ones with it, but not λ = 0.
    pub(crate) trials: Vec<Result<Trial, OptimError>>,
    /// The held-out error of the model with no weights.
    pub(crate) bias_only: Estimate,
}

/// One model of one fold.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Trial {
    pub(crate) train_error: f64,
    pub(crate) validation_error: Estimate,
    pub(crate) nonzero_weights: usize,
}

/// All the folds of a sweep. When the grid grows, each resumes where it stopped.
pub(crate) struct Folds<'t, 'a> {
    training: &'t Training<'a>,
    split: &'t Split<'a>,
    /// Each fold's path so far, with its own terms if the dataset has any.
    learners: Vec<Option<(Learner<'a>, Option<Training<'a>>)>>,
}

impl<'t, 'a> Folds<'t, 'a> {
    pub(crate) fn of(training: &'t Training<'a>, split: &'t Split<'a>) -> Self {
        Self { training, split, learners: (1..training.view.shape().parts).map(|_| None).collect() }
    }

    /// Tries `lambdas`, largest first, on every fold. `on_fits` is told how many more are done.
    pub(crate) fn validate(
        &mut self,
        lambdas: &[f64],
        on_fits: &(dyn Fn(usize) + Sync),
    ) -> Result<Vec<FoldResult>, FitError> {
        let Self { training: whole, split, .. } = *self;
        let has_terms = whole.rows.dataset().has_terms();
        let allotment = whole.job.allotment;
        let (at_once, is_kept) = match whole.job.folds_kept {
            kept if has_terms => (kept.max(1), kept > 0),
            _ => (allotment.fits, self.learners.len() <= MOST_FITS),
        };
        let mut results = Vec::new();
        for learners in self.learners.chunks_mut(at_once) {
            let tasks = (results.len()..).zip(learners).map(|(fold, kept)| async move {
                let part = fold as u16 + 1;
                let (learner, own) = match kept.take() {
                    Some((learner, own)) => (Some(learner), own),
                    None if has_terms => {
                        let (teaching, rows) = (split.training(fold), split.development());
                        let own = whole.job.with_terms_from(
                            &teaching,
                            &rows,
                            split.folds(),
                            whole.terms.lambda,
                        )?;
                        (None, Some(own))
                    }
                    None => (None, None),
                };
                let training = own.as_ref().unwrap_or(whole);
                let end =
                    if split.time().is_some() { part + 1 } else { training.view.shape().parts };
                let rows = training.view.select(Selection(vec![0..part, part + 1..end]));
                let mut learner = match learner {
                    Some(learner) => learner,
                    None => Learner::start(&training.job, &rows).await?,
                };
                let held_out = training.view.select(Selection::of(part..part + 1));
                let result = Fold { training, held_out, learner: &mut learner }
                    .validate(lambdas, on_fits)
                    .await;
                if !allotment.keeps_all {
                    learner.path.release();
                }
                *kept = is_kept.then_some((learner, own));
                result
            });
            // Of several errors, the first fold's wins.
            results
                .extend(whole.view.run_together(tasks).into_iter().collect::<Result<Vec<_>, _>>()?);
        }
        Ok(results)
    }
}

struct Fold<'f, 'a> {
    training: &'f Training<'a>,
    held_out: View<'a>,
    learner: &'f mut Learner<'a>,
}

impl Fold<'_, '_> {
    async fn validate(
        self,
        lambdas: &[f64],
        on_fits: &(dyn Fn(usize) + Sync),
    ) -> Result<FoldResult, FitError> {
        let (errors, weight) = self.errors(vec![self.learner.path.bias_only().clone()]).await?;
        let mut trials = Vec::new();
        for run in lambdas.chunk_by(|&a, &b| a > 0.0 && b > 0.0) {
            let end = trials.len() + run.len();
            let mut waiting = Vec::new();
            for batch in run.chunks(self.learner.batch) {
                let solved = self.learner.solve(batch, &mut waiting).await;
                let weights: usize = waiting.iter().map(|fit| fit.model.parameters().len()).sum();
                if solved.is_err()
                    || weights > WAITING_WEIGHTS
                    || trials.len() + waiting.len() == end
                {
                    let scored = self.score(std::mem::take(&mut waiting), run[0] > 0.0).await?;
                    trials.extend(scored.into_iter().map(Ok));
                }
                on_fits(batch.len());
                if let Err(error) = solved {
                    trials.resize(end, Err(without_model(error)));
                    break;
                }
            }
        }
        Ok(FoldResult { weight, trials, bias_only: errors[0] })
    }

    async fn score(&self, fits: Vec<Fit>, is_penalised: bool) -> Result<Vec<Trial>, FitError> {
        let error_scale = self.training.job.estimator.loss.description().error_scale;
        let path = &self.learner.path;
        let (errors, _) = self.errors(fits.iter().map(|fit| fit.model.clone()).collect()).await?;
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
        let trial = |(fit, validation_error): (&Fit, Estimate)| Trial {
            train_error: error_scale * path.excess_risk(fit),
            validation_error,
            nonzero_weights: fit.model.split().0.iter().filter(|&&weight| weight != 0.0).count(),
        };
        Ok(fits.iter().zip(errors).map(trial).collect())
    }

    async fn errors(&self, models: Vec<Affine>) -> Result<(Vec<Estimate>, f64), FitError> {
        let job = &self.training.job;
        let is_only_fold = self.held_out.shape().parts == 2;
        let held_out = HeldOut {
            rows: &self.held_out,
            learner: self.learner,
            error_scale: job.estimator.loss.description().error_scale,
            // A single set's standard error must come from its rows.
            moments: job.plan.moments().filter(|_| !is_only_fold),
            is_grouped: is_only_fold && self.training.rows.dataset().groups().is_some(),
        };
        held_out.errors(models).await
    }
}

/// `error`, cheap to copy.
fn without_model(mut error: OptimError) -> OptimError {
    if let OptimError::NotCertified { best } = &mut error {
        best.model = Affine::zeros(1, 1, false);
    }
    error
}
