//! Choosing λ on held-out rows.

mod audit;
mod curve;
mod grid;
mod leaks;
mod outcome;
mod run;
mod trials;

use risk_data::{Dataset, Splitting};
use serde::{Deserialize, Serialize};

use crate::{Estimator, FitError, LossKind};
pub use leaks::Suspect;
pub use outcome::{Notice, Outcome, PathPoint, RowCounts, WeightPaths};
pub use trials::Trial;

/// Which λ to take from the validation curve.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Selection {
    /// The one with the least error.
    #[default]
    #[serde(rename = "min")]
    LeastError,
    /// The largest whose error is within one standard error of the least.
    #[serde(rename = "1se")]
    OneStandardError,
}

/// How rows are held out.
#[derive(Debug, Clone, PartialEq)]
enum Validation {
    Trials(Vec<Trial>),
    Folds(usize),
    Share(f64),
    LeaveOneOut,
}

/// Chooses λ on held-out rows, refits, and scores the test rows once.
///
/// By default 20% of the rows are test rows, and the rest are cut into five folds, stratified by
/// class or target quantile. A dataset's own folds or groups are respected, and one with
/// [times](risk_data::Time) is validated forwards. Copies of a row stay together.
#[derive(Debug, Clone, PartialEq)]
pub struct Sweep {
    estimator: Estimator,
    lambdas: Option<Vec<f64>>,
    validation: Validation,
    test_share: f64,
    selection: Selection,
    seed: u64,
    refit_on_all: bool,
    weight_paths: bool,
    held_out_scores: bool,
    audit: bool,
}

impl Sweep {
    /// A sweep of any `estimator`.
    pub fn new(estimator: Estimator) -> Self {
        Self {
            estimator,
            lambdas: None,
            validation: Validation::Folds(5),
            test_share: 0.2,
            selection: Selection::LeastError,
            seed: 0,
            refit_on_all: false,
            weight_paths: false,
            held_out_scores: false,
            audit: true,
        }
    }

    /// Squared loss with a ridge penalty.
    pub fn ridge() -> Self {
        Self::new(Estimator::default())
    }

    /// Squared loss with an L1 penalty.
    pub fn lasso() -> Self {
        Self::new(Estimator { l1_ratio: 1.0, ..Estimator::default() })
    }

    /// Two classes, with a ridge penalty.
    pub fn logistic() -> Self {
        Self::new(Estimator::new(LossKind::Logistic))
    }

    /// Tries these λ. By default 100 are taken from the data, and more are added until the
    /// curve turns or flattens.
    pub fn lambdas(self, lambdas: impl Into<Vec<f64>>) -> Self {
        Self { lambdas: Some(lambdas.into()), ..self }
    }

    /// Cuts the rows that are not test rows into this many folds.
    pub fn folds(self, folds: usize) -> Self {
        Self { validation: Validation::Folds(folds), ..self }
    }

    /// Makes each of those rows a fold of its own, exactly and at the cost of about one fit. That needs ridge
    /// with squared loss, and independent rows. The scaling and the total penalty Nλ are held as on all of them.
    pub fn leave_one_out(self) -> Self {
        Self { validation: Validation::LeaveOneOut, ..self }
    }

    /// Validates on these `trials`, which may overlap and need not use every row. There are then no test rows.
    pub fn trials(self, trials: Vec<Trial>) -> Self {
        Self { validation: Validation::Trials(trials), ..self }
    }

    /// Uses one validation set, of this share of all rows, in place of folds.
    pub fn validation_share(self, share: f64) -> Self {
        Self { validation: Validation::Share(share), ..self }
    }

    /// Sets this share of all rows aside as test rows. It may be 0.
    pub fn test_share(self, test_share: f64) -> Self {
        Self { test_share, ..self }
    }

    /// Chooses λ by this rule.
    pub fn select(self, selection: Selection) -> Self {
        Self { selection, ..self }
    }

    /// Seeds the split.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Fits the final model on all rows, once the test rows have scored the one without them.
    pub fn refit_on_all(self, refit_on_all: bool) -> Self {
        Self { refit_on_all, ..self }
    }

    /// Also keeps the weights at every λ, at the cost of one more path.
    pub fn weight_paths(self, weight_paths: bool) -> Self {
        Self { weight_paths, ..self }
    }

    /// With no test rows, always scores the [held-out](Outcome::held_out) ones, at the cost of one more fit for each fold.
    pub fn held_out_scores(self, held_out_scores: bool) -> Self {
        Self { held_out_scores, ..self }
    }

    /// Whether it also checks what its score is worth, as it does by default. It then takes an ID that settles
    /// the target for the group, scores other IDs as new, gives a verdict, and looks for leaks.
    pub fn audit(self, audit: bool) -> Self {
        Self { audit, ..self }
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
        let dataset =
            self.estimator.prepare(dataset, self.lambdas.as_deref().unwrap_or_default())?;
        let may_group =
            self.audit && matches!(self.validation, Validation::Folds(_) | Validation::Share(_));
        let (dataset, id) = match may_group.then(|| dataset.grouped_by_id()).transpose()?.flatten()
        {
            Some((grouped, id)) => (grouped, Some(Notice::IdIsGroup(id))),
            None => (dataset, None),
        };
        let mut outcome = self
            .run_prepared(&dataset, &progress)
            .map_err(|error| error.named(dataset.schema()))?;
        outcome.notices.splice(..0, id);
        Ok(outcome)
    }

    fn splitting(&self, dataset: &Dataset) -> Splitting {
        let test = self.test_share;
        match self.validation {
            _ if dataset.folds().is_some() => Splitting::Given,
            Validation::Trials(_) => Splitting::Given,
            Validation::Share(validation) => Splitting::Holdout { validation, test },
            Validation::Folds(folds) => Splitting::Folds { folds, test },
            // Only the test rows of this split matter.
            Validation::LeaveOneOut => Splitting::Folds { folds: 2, test },
        }
    }
}
