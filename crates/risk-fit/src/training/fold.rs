//! What is asked of one fold: it follows its own path, and is scored on the rows that it left out.

use risk_data::DataError;
use risk_grad::{Affine, View, both};
use risk_optim::{Fit, OptimError};

use super::held_out::{HeldOut, refuse_wild_cell};
use super::kept::Kept;
use super::{Learner, Training};
use crate::model::Miss;
use crate::scores::Ranking;
use crate::{Estimate, FitError, Model};

/// Models wait to be scored until they have about this many weights between them.
const WAITING_WEIGHTS: usize = 1 << 16;

/// An error has clearly risen by this share of its least or of the model's gain, whichever is less, but never by under the second share of its least.
const CLEAR_RISE: f64 = 0.03;
const LEAST_RISE: f64 = 1e-3;

/// With no more rows than this for each weight that is not zero, a model is crowded.
const CROWDED_ROWS: usize = 3;

/// A fold that may pause takes at most so many λ at once, or it would leap far among crowded models.
const PAUSING_STRIDE: usize = 8;

/// How one fold's models did.
#[derive(Debug)]
pub(crate) struct FoldResult {
    /// The total weight of the held-out rows.
    pub(crate) weight: f64,
    /// One for each λ, unless the fold [paused](Depth::Pausing). A positive λ that fails takes the smaller ones with it, but not λ = 0.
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
    /// Whether it only [scouted](risk_optim::Path::scout).
    pub(crate) is_scout: bool,
    /// Whether doing a scout again was [hard work](risk_optim::Path::has_dear_refits).
    pub(crate) is_laboured: bool,
}

/// What is asked of every fold.
pub(super) trait Task: Sync {
    type Output: Send;
    /// The most folds whose outputs there is room for at once.
    const AT_ONCE: usize = usize::MAX;

    fn run(&self, fold: Fold) -> impl Future<Output = Result<Self::Output, FitError>> + Send;
}

/// How much work a fold puts into its λ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    Full,
    /// Its fits may only [scout](risk_optim::Path::scout).
    Scouting,
    /// It may also leave the rest untried, once its models are dear and crowded.
    Pausing,
}

/// Tries some λ, largest first.
pub(crate) struct Validate<'v> {
    pub(crate) lambdas: &'v [f64],
    pub(crate) depth: Depth,
    /// Is told how many more are done.
    pub(crate) on_fits: &'v (dyn Fn(usize) + Sync),
}

impl Task for Validate<'_> {
    type Output = FoldResult;

    async fn run(&self, mut fold: Fold<'_, '_>) -> Result<FoldResult, FitError> {
        fold.learner.path.scout(self.depth != Depth::Full);
        let result = fold.validate(self).await;
        fold.learner.path.scout(false);
        result
    }
}

/// Ranks the held-out rows by the probability that the model at this λ gives the positive class.
pub(super) struct Rank(pub(super) f64);

impl Task for Rank {
    type Output = Ranking;

    async fn run(&self, fold: Fold<'_, '_>) -> Result<Ranking, FitError> {
        let fit = fold.learner.solve_at(self.0).await?;
        fold.held_out().ranking(fit.model).await
    }
}

/// Gives each target's misses at `lambda`, on about one held-out row in `stride`.
pub(super) struct SampleMisses {
    pub(super) lambda: f64,
    pub(super) stride: usize,
}

impl Task for SampleMisses {
    type Output = Vec<Vec<Miss>>;

    async fn run(&self, fold: Fold<'_, '_>) -> Result<Vec<Vec<Miss>>, FitError> {
        let fit = fold.learner.solve_at(self.lambda).await?;
        fold.held_out().misses(fit.model, self.stride).await
    }
}

/// Gives the held-out rows' weight, and their total squared miss at this λ.
pub(super) struct SumSquaredMisses(pub(super) f64);

impl Task for SumSquaredMisses {
    type Output = [f64; 2];

    async fn run(&self, fold: Fold<'_, '_>) -> Result<[f64; 2], FitError> {
        let fit = fold.learner.solve_at(self.0).await?;
        fold.held_out().squared_misses(fit.model).await
    }
}

/// Gives the model at this λ.
pub(super) struct Finish(pub(super) f64);

impl Task for Finish {
    type Output = Model;
    const AT_ONCE: usize = 1;

    async fn run(&self, Fold { training, learner, .. }: Fold<'_, '_>) -> Result<Model, FitError> {
        let fit = learner.solve_at(self.0).await?;
        learner.path.release();
        Model::new(
            training.setup.estimator,
            &training.rows,
            training.learnt(learner, fit, self.0).await?,
        )
    }
}

pub(super) struct Fold<'f, 'a> {
    pub(super) training: &'f Training<'a>,
    pub(super) held_out: View<'a>,
    pub(super) learner: &'f mut Learner<'a>,
    pub(super) kept: &'f mut Kept,
}

impl<'a> Fold<'_, 'a> {
    async fn validate(&mut self, task: &Validate<'_>) -> Result<FoldResult, FitError> {
        let Validate { lambdas, depth, on_fits } = *task;
        let may_scout = depth != Depth::Full;
        let bias_only = self.learner.path.bias_only().clone();
        let (mut attempts, mut baseline): (Vec<Result<Attempt, _>>, _) = (Vec::new(), None);
        'runs: for run in lambdas.chunk_by(|&a, &b| a > 0.0 && b > 0.0) {
            let end = attempts.len() + run.len();
            let mut waiting = Vec::new();
            let mut rest = run;
            while !rest.is_empty() {
                let most = if depth == Depth::Pausing { PAUSING_STRIDE } else { usize::MAX };
                let stride =
                    self.learner.path.stride(&rest[..most.min(rest.len())], self.learner.batch);
                let batch;
                (batch, rest) = rest.split_at(stride);
                self.training.rows.dataset().stop().check()?;
                let known = waiting.len();
                let solved = self.learner.solve(batch, &mut waiting).await;
                if self.training.setup.estimator.has_l1() {
                    for (&lambda, fit) in batch.iter().zip(&waiting[known..]) {
                        self.kept.record(lambda, &self.training.unmix(fit.model.clone()));
                    }
                }
                let weights: usize = waiting.iter().map(|fit| fit.model.parameters().len()).sum();
                if solved.is_err()
                    || weights > WAITING_WEIGHTS
                    || rest.is_empty()
                    || self.learner.path.is_labouring()
                {
                    let scoring = self.score(std::mem::take(&mut waiting), run[0] > 0.0, may_scout);
                    let scored = if baseline.is_some() {
                        scoring.await?
                    } else {
                        let (scored, errors) =
                            both(scoring, self.held_out().errors(vec![bias_only.clone()])).await;
                        baseline = Some(errors?);
                        scored?
                    };
                    attempts.extend(scored.into_iter().map(Ok));
                    if self.learner.path.is_labouring()
                        && let Some((errors, _)) = &baseline
                    {
                        let values =
                            attempts.iter().flatten().map(|own| own.validation_error.value);
                        self.learner.path.hasten(is_past_best(values, errors[0].value));
                    }
                }
                on_fits(batch.len());
                if let Err(error) = solved {
                    attempts.resize(end, Err(without_model(error)));
                    break;
                }
                if depth == Depth::Pausing && waiting.is_empty() && self.is_crowded(&attempts) {
                    on_fits(lambdas.len() - attempts.len());
                    break 'runs;
                }
            }
        }
        let (errors, weight) = baseline
            .ok_or(DataError::InvalidSetting { name: "the lambdas", expected: "at least one" })?;
        Ok(FoldResult { weight, attempts, bias_only: errors[0] })
    }

    /// Whether the last of `attempts` took hard work and many weights for its rows.
    fn is_crowded(&self, attempts: &[Result<Attempt, OptimError>]) -> bool {
        let (Some(Ok(last)), path) = (attempts.last(), &self.learner.path) else { return false };
        path.is_labouring() && CROWDED_ROWS * last.nonzero_weights >= path.summary().rows
    }

    async fn score(
        &self,
        fits: Vec<Fit>,
        is_penalised: bool,
        may_scout: bool,
    ) -> Result<Vec<Attempt>, FitError> {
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
            is_scout: may_scout && fit.gap_bound.is_none(),
            is_laboured: path.has_dear_refits(),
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

/// Whether the last of `errors` is clearly worse than the best, and not clearly better than any since. The model with no
/// weights has the error `bias_only`.
pub(crate) fn is_past_best(errors: impl Iterator<Item = f64>, bias_only: f64) -> bool {
    let [mut least, mut peak, mut last] = [f64::INFINITY; 3];
    for error in errors {
        last = error;
        peak = if last < least { last } else { peak.max(last) };
        least = least.min(last);
    }
    let clear = (CLEAR_RISE * least.min(bias_only - least)).max(LEAST_RISE * least);
    last > least + clear && last > peak - clear
}

/// `error`, cheap to copy.
fn without_model(mut error: OptimError) -> OptimError {
    if let OptimError::NotCertified { best } = &mut error {
        best.model = Affine::zeros(1, 1, false);
    }
    error
}
