//! Choosing λ on held-out rows.

mod audit;
mod contest;
mod curve;
mod grid;
mod leaks;
mod missed;
mod outcome;
mod paths;
mod run;
mod search;
mod trials;

use risk_data::{Dataset, Splitting};

use crate::spec::{Scheme, Validation};
use crate::training::prepare;
use crate::{Estimator, FitError, LossKind, Selection, Trial};
pub use leaks::Suspect;
pub use missed::Missed;
pub use outcome::{Notice, Outcome, PathPoint, RowCounts, WeightPaths};

/// Chooses λ on held-out rows, refits, and scores the test rows once.
///
/// By default 20% of the rows are test rows, and the rest are cut into five folds, stratified by
/// class or target quantile. A dataset's own folds or groups are respected, and one with
/// [times](risk_data::Time) is validated forwards. Copies of a row stay together.
#[derive(Debug, Clone, PartialEq)]
pub struct Sweep {
    estimator: Estimator,
    validation: Validation,
}

impl Sweep {
    /// A sweep of any `estimator`.
    pub fn new(estimator: Estimator) -> Self {
        Self::with(estimator, Validation::default())
    }

    pub(crate) fn with(estimator: Estimator, validation: Validation) -> Self {
        Self { estimator, validation }
    }

    /// Squared loss with a ridge penalty.
    pub fn ridge() -> Self {
        Self::new(Estimator::default())
    }

    /// Squared loss with an L1 penalty.
    pub fn lasso() -> Self {
        Self::new(Estimator::lasso())
    }

    /// Two classes, with a ridge penalty.
    pub fn logistic() -> Self {
        Self::new(Estimator::new(LossKind::Logistic))
    }

    /// Tries these λ. By default 100 are taken from the data, and more are added until the
    /// curve turns or flattens.
    pub fn lambdas(mut self, lambdas: impl Into<Vec<f64>>) -> Self {
        self.validation.lambdas = Some(lambdas.into());
        self
    }

    /// Cuts the rows that are not test rows into this many folds.
    pub fn folds(mut self, folds: usize) -> Self {
        self.validation.scheme = Scheme::Folds(folds);
        self
    }

    /// Makes each of those rows a fold of its own, exactly and at the cost of about one fit. That needs ridge
    /// with squared loss, and independent rows. The scaling and the total penalty Nλ are held as on all of them.
    pub fn leave_one_out(mut self) -> Self {
        self.validation.scheme = Scheme::LeaveOneOut;
        self
    }

    /// Validates on these `trials`, which may overlap and need not use every row. There are then no test rows.
    pub fn trials(mut self, trials: Vec<Trial>) -> Self {
        self.validation.scheme = Scheme::Trials(trials);
        self
    }

    /// Uses one validation set, of this share of all rows, in place of folds.
    pub fn validation_share(mut self, share: f64) -> Self {
        self.validation.scheme = Scheme::Share(share);
        self
    }

    /// Sets this share of all rows aside as test rows. It may be 0.
    pub fn test_share(mut self, test_share: f64) -> Self {
        self.validation.test_share = test_share;
        self
    }

    /// Chooses λ by this rule.
    pub fn select(mut self, selection: Selection) -> Self {
        self.validation.selection = selection;
        self
    }

    /// Seeds the split.
    pub fn seed(mut self, seed: u64) -> Self {
        self.validation.seed = seed;
        self
    }

    /// Fits the final model on all rows, once the test rows have scored the one without them.
    pub fn refit_on_all(mut self, refit_on_all: bool) -> Self {
        self.validation.refit_on_all = refit_on_all;
        self
    }

    /// Also keeps the weights at every λ, at the cost of one more path.
    pub fn weight_paths(mut self, weight_paths: bool) -> Self {
        self.validation.weight_paths = weight_paths;
        self
    }

    /// With no test rows, always scores the [held-out](Outcome::held_out) ones, at the cost of one more fit for each fold.
    pub fn held_out_scores(mut self, held_out_scores: bool) -> Self {
        self.validation.held_out_scores = held_out_scores;
        self
    }

    /// Whether it also checks what its score is worth, as it does by default. It then takes an ID that settles
    /// the target for the group, scores other IDs as new, gives a verdict, and looks for leaks.
    pub fn audit(mut self, audit: bool) -> Self {
        self.validation.audit = audit;
        self
    }

    /// Whether to try the Poisson loss beside the squared one, if no target is negative. Both are judged by
    /// their squared error on the held-out rows. The default is false.
    pub fn picks_link(mut self, picks_link: bool) -> Self {
        self.validation.picks_link = picks_link;
        self
    }

    /// Whether a model of numbers learns from the held-out rows how far its predictions miss, so that it can
    /// [give intervals](crate::Model::with_interval). The test rows then show their coverage. The default is false.
    pub fn prediction_intervals(mut self, prediction_intervals: bool) -> Self {
        self.validation.prediction_intervals = prediction_intervals;
        self
    }

    /// Runs the sweep.
    ///
    /// # Errors
    /// If the rows are too few to split, or as [`Estimator::fit`] for any positive λ.
    pub fn run(&self, dataset: &Dataset) -> Result<Outcome, FitError> {
        self.run_with_progress(dataset, |_, _| {})
    }

    /// As [`run`](Self::run), calling `progress` with the fits finished and those planned so far: one
    /// for each fold at each λ.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    pub fn run_with_progress(
        &self,
        dataset: &Dataset,
        progress: impl Fn(usize, usize) + Sync,
    ) -> Result<Outcome, FitError> {
        let dataset = prepare(
            &self.estimator,
            dataset,
            self.validation.lambdas.as_deref().unwrap_or_default(),
        )?;
        let may_group = self.validation.audit
            && matches!(self.validation.scheme, Scheme::Folds(_) | Scheme::Share(_));
        let (dataset, id) = match may_group.then(|| dataset.grouped_by_id()).transpose()?.flatten()
        {
            Some((grouped, id)) => (grouped, Some(Notice::IdIsGroup(id))),
            None => (dataset, None),
        };
        let mut outcome = self
            .best_of_models(&dataset, &progress)
            .map_err(|error| error.named(dataset.schema()))?;
        outcome.notices.splice(..0, id);
        Ok(outcome)
    }

    fn splitting(&self, dataset: &Dataset) -> Splitting {
        let test = self.validation.test_share;
        match self.validation.scheme {
            _ if dataset.folds().is_some() => Splitting::Given,
            Scheme::Trials(_) => Splitting::Given,
            Scheme::Share(validation) => Splitting::Holdout { validation, test },
            Scheme::Folds(folds) => Splitting::Folds { folds, test },
            // Only the test rows of this split matter.
            Scheme::LeaveOneOut => Splitting::Folds { folds: 2, test },
        }
    }
}
