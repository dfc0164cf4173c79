//! What a sweep found, as a plain value.

use std::fmt;

use ndarray::Array3;
use risk_data::split::SettlingId;
use risk_optim::{DescentRun, OptimError};

use crate::spec::{Dialect, PlainNames};
use crate::{Comparison, Estimate, Model, Scores, Suspect};

/// The result of [`Sweep::run`](crate::Sweep::run).
///
/// Errors are MSE for squared loss, mean deviance for a log link, and otherwise the mean loss, summed over targets.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outcome {
    /// The validation curve, largest λ first.
    pub path: Vec<PathPoint>,
    /// The point that was selected.
    pub best: PathPoint,
    /// The point with the least validation error.
    pub least: PathPoint,
    /// The largest λ whose error is within one standard error of the least.
    pub one_standard_error: PathPoint,
    /// The baseline at λ = 0, where it has a finite optimum.
    pub unregularised: Option<PathPoint>,
    /// The validation error of the baseline with no weights.
    pub bias_only: Estimate,
    /// The one look at the test rows, if there were any.
    pub test: Option<Scores>,
    /// The same rows as if every ID were new, for each feature column of IDs.
    pub new_ids: Vec<(String, Scores)>,
    /// With no test rows: the held-out rows, each scored by its own fold's model. They are scored only if that
    /// was [asked for](crate::Sweep::held_out_scores), or the folds left the verdict in doubt.
    pub held_out: Option<Scores>,
    /// The model against the baseline on the test rows, or else on the held-out ones, if the sweep was audited.
    pub comparison: Option<Comparison>,
    /// The columns that alone give the answer away, the strongest first.
    pub suspects: Vec<Suspect>,
    /// The curves and interactions that a plain model clearly lacks, the strongest first.
    pub missed: Vec<super::Missed>,
    /// The column whose groups were kept whole, if there was one.
    pub group: Option<String>,
    /// How the rows were divided.
    pub rows: RowCounts,
    /// What a reader should know before trusting the choice.
    pub notices: Vec<Notice>,
    /// With an L1 part: for each of the model's features, the share of the folds that kept it at the selected λ.
    pub kept_shares: Option<Vec<f64>>,
    /// The weights along the path, if they were asked for.
    pub weight_paths: Option<WeightPaths>,
    /// How the final fit went, if a descent solver made it.
    pub descent: Option<DescentRun>,
    pub(super) model: Model,
}

impl Outcome {
    /// The model at the selected λ, fitted on all rows but the test rows, unless
    /// [`refit_on_all`](crate::Sweep::refit_on_all) was set.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The share of the baseline's validation error that the selected λ removes.
    pub fn validation_explained(&self) -> f64 {
        1.0 - self.best.validation_error.value / self.bias_only.value
    }
}

/// How the weights change along a sweep's path.
#[derive(Debug, Clone, PartialEq)]
pub struct WeightPaths {
    /// The positions of the model's features that are followed: all, or those with the largest
    /// weights if there are over 50,000 weights.
    pub features: Vec<usize>,
    /// Their standardised weights, λ × outputs × features.
    pub weights: Array3<f64>,
}

/// One λ of a sweep.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PathPoint {
    /// The strength of the penalty.
    pub lambda: f64,
    /// The error on the training rows, averaged over the folds.
    pub train_error: f64,
    /// The mean error over all held-out rows. Its standard error is taken across the folds or,
    /// for a single validation set, across its rows or groups.
    pub validation_error: Estimate,
    /// The number of weights that are not zero, averaged over the folds.
    pub nonzero_weights: f64,
}

/// How a sweep divided the rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RowCounts {
    /// Rows that were never held out.
    pub train: usize,
    /// Rows in the folds, or in the single validation set.
    pub validation: usize,
    /// Test rows.
    pub test: usize,
    /// The number of folds: 1 for a single validation set, and one for each row for leave-one-out.
    pub folds: usize,
    /// The rows that repeat an earlier one, and were kept with it.
    pub copies: usize,
}

impl RowCounts {
    /// Whether each row was a fold of its own.
    pub fn is_leave_one_out(&self) -> bool {
        self.folds > 1 && self.folds == self.validation && self.train == 0
    }
}

/// Something to know about a sweep.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Notice {
    /// No positive λ did better than λ = 0.
    UnregularisedWins,
    /// No λ did better than the model with no weights.
    BiasOnlyWins,
    /// The least error is at the largest λ tried.
    BestIsLargest,
    /// The least error is at the smallest λ tried.
    BestIsSmallest,
    /// The fit at λ = 0 failed on some fold.
    NoUnregularisedFit(OptimError),
    /// No fit could be certified at this λ, so the grid ends before it.
    GridCutShort(f64),
    /// λ = 0 would have cost far more than the rest, so it was not tried.
    UnregularisedTooDear,
    /// There are more features than training rows, so λ = 0 was not tried.
    TooWideForUnregularised,
    /// These classes were too rare to split, and stayed in training.
    RareClasses(Vec<String>),
    /// This ID settles the target, so it was the group and not a feature.
    IdIsGroup(SettlingId),
    /// The rows are in order of this column, but could not be split forwards by it.
    Shuffled(String),
    /// The terms that a search found did not lower the validation error, so the model has none of them.
    PlainWins,
    /// The terms that a search found could not be fitted accurately, so the model has none of them.
    TermsUnfitted,
    /// The Poisson loss was picked, since it lowered the squared validation error by this share.
    LogLinkWins(f64),
}

impl Notice {
    /// Whether it only tells of a baseline or a choice, and so calls for no warning.
    pub fn is_routine(&self) -> bool {
        matches!(
            self,
            Self::UnregularisedWins
                | Self::NoUnregularisedFit(_)
                | Self::UnregularisedTooDear
                | Self::TooWideForUnregularised
                | Self::PlainWins
                | Self::LogLinkWins(_)
        )
    }

    /// A sentence, without its full stop.
    pub fn describe(&self, dialect: &dyn Dialect) -> String {
        let lambda = dialect.lambda();
        match self {
            Self::UnregularisedWins => {
                format!("regularisation did not help: no {lambda} did better than {lambda} = 0")
            }
            Self::BiasOnlyWins => format!(
                "the intercept-only baseline wins: no {lambda} made the features useful on held-out rows"
            ),
            Self::PlainWins => "the search found no curves or interactions that help on held-out rows, so the model has none of them".to_owned(),
            Self::TermsUnfitted => "the curves and interactions that the search found could not be fitted accurately, so the model has none of them".to_owned(),
            Self::LogLinkWins(share) => format!("took the Poisson loss, whose effects multiply: its squared error on held-out rows is {:.0}% lower", 100.0 * share),
            Self::BestIsLargest => format!(
                "the best {lambda} is at the end of the grid, the largest tried; a larger one may do better"
            ),
            Self::BestIsSmallest => format!(
                "the best {lambda} is at the end of the grid, the smallest tried; a smaller one may do better"
            ),
            Self::NoUnregularisedFit(OptimError::Separable) => format!(
                "{lambda} = 0 is left out: the features separate some training rows perfectly, so it has no finite optimum"
            ),
            Self::NoUnregularisedFit(error) => format!("{lambda} = 0 is left out: {error}"),
            Self::GridCutShort(end) => format!(
                "the grid ends before {lambda} = {end:.3e}, where the solver could not reach full accuracy"
            ),
            Self::UnregularisedTooDear => format!(
                "{lambda} = 0 is left out: with so many features it would take far more time or memory than the rest"
            ),
            Self::TooWideForUnregularised => format!(
                "{lambda} = 0 is left out: with more features than rows it has no single optimum"
            ),
            Self::IdIsGroup(SettlingId { column, share_within }) => format!(
                "{column} is the group and not a feature: only {:.1}% of the target's variation lies within its IDs, so the score is for new ones",
                100.0 * share_within
            ),
            Self::Shuffled(column) => format!(
                "the rows are in order of {column}, but were shuffled: it has too few times, or its first rows too few classes, to go forwards, so the error is not that of a forecast"
            ),
            Self::RareClasses(classes) => {
                let (shown, rest) = classes.split_at(classes.len().min(8));
                let more = if rest.is_empty() {
                    String::new()
                } else {
                    format!(" and {} more", rest.len())
                };
                format!(
                    "too rare to split, and so kept in training: class \"{}\"{more}",
                    shown.join("\", \"")
                )
            }
        }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.describe(&PlainNames))
    }
}
