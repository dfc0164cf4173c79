//! Which rows are for training, which for each fold, and which for the one test.

use std::sync::Arc;

use crate::dataset::Selection;
use crate::partition::Partition;
use crate::{DataError, Dataset, Subset, limits};

/// How to hold rows out. Shares are of all rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Splitting {
    /// Set the test rows aside, and cut the rest into folds.
    Folds {
        /// How many folds, at least 2.
        folds: usize,
        /// The share of test rows, which may be 0.
        test: f64,
    },
    /// Set the test rows aside, and one validation set, which is fold 0.
    Holdout {
        /// The share of validation rows.
        validation: f64,
        /// The share of test rows, which may be 0.
        test: f64,
    },
    /// Use the dataset's own fold labels, with no test rows.
    Given,
}

impl Splitting {
    /// 60% for training, 20% for validation and 20% for the test.
    pub const SIXTY_TWENTY_TWENTY: Self = Self::Holdout { validation: 0.2, test: 0.2 };

    /// The parts that rows are dealt to, with their shares.
    pub(crate) fn shares(self) -> Result<Vec<(Part, f64)>, DataError> {
        let (mut shares, test): (Vec<_>, f64) = match self {
            Self::Folds { folds, test } => {
                DataError::require(
                    "the number of folds",
                    (2..=limits::FOLDS).contains(&folds),
                    "between 2 and 10,000",
                )?;
                (
                    (0..folds)
                        .map(|fold| (Part::Fold(fold as u16), (1.0 - test) / folds as f64))
                        .collect(),
                    test,
                )
            }
            Self::Holdout { validation, test } => {
                (vec![(Part::Train, 1.0 - validation - test), (Part::Fold(0), validation)], test)
            }
            Self::Given => return Ok(Vec::new()),
        };
        let is_valid = test >= 0.0 && shares.iter().all(|&(_, share)| share > 1e-9);
        DataError::require(
            "the held-out shares",
            is_valid,
            "positive, and leave some rows for training",
        )?;
        shares.extend((test > 0.0).then_some((Part::Test, test)));
        Ok(shares)
    }

    /// The part at `position` in an endless sequence that spreads each part evenly.
    pub(crate) fn deal(self, position: usize) -> Part {
        let taken = |share: f64, count: usize| (count as f64 * share + 0.5) as usize;
        let is_taken =
            |share: f64, position: usize| taken(share, position + 1) > taken(share, position);
        match self {
            Self::Folds { test, .. } | Self::Holdout { test, .. } if is_taken(test, position) => {
                Part::Test
            }
            Self::Folds { folds, test } => {
                Part::Fold(((position - taken(test, position)) % folds) as u16)
            }
            Self::Holdout { validation, test }
                if is_taken(validation / (1.0 - test), position - taken(test, position)) =>
            {
                Part::Fold(0)
            }
            _ => Part::Train,
        }
    }
}

/// Where a row belongs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// Always trained on, and never held out.
    Train,
    /// Held out once, and trained on for the other folds.
    Fold(u16),
    /// Looked at only by [`TestRows::score`].
    Test,
}

impl Part {
    pub(crate) fn fold(fold: usize) -> Self {
        Self::Fold(fold.try_into().unwrap_or(u16::MAX))
    }
}

/// The rows that may be learnt from: everything but the test rows.
#[derive(Debug, Clone)]
pub struct Split<'a> {
    dataset: &'a Dataset<'a>,
    partition: Arc<Partition>,
}

/// The rows set aside for the final score. Looking at them uses them up:
///
/// ```compile_fail,E0382
/// fn peek(test: risk_data::TestRows) {
///     test.score(|rows| rows.rows());
///     test.score(|rows| rows.rows()); // A second look does not compile.
/// }
/// ```
#[derive(Debug)]
pub struct TestRows<'a>(Subset<'a>);

impl TestRows<'_> {
    /// Lends the rows to `score`, once.
    pub fn score<T>(self, score: impl FnOnce(&Subset) -> T) -> T {
        score(&self.0)
    }
}

impl<'a> Dataset<'a> {
    /// Splits the rows, stratified by class or by quantile of the first target, or keeping each
    /// group whole if the dataset has groups. The test rows come back apart, if there are any.
    ///
    /// # Errors
    /// If a share or the number of folds is out of range, or a part would be empty.
    pub fn split(
        &'a self,
        splitting: Splitting,
        seed: u64,
    ) -> Result<(Split<'a>, Option<TestRows<'a>>), DataError> {
        let split =
            Split { dataset: self, partition: Arc::new(Partition::new(self, splitting, seed)?) };
        let test = split.select(Selection::Only(Part::Test));
        Ok((split, (test.rows() > 0).then_some(TestRows(test))))
    }
}

impl<'a> Split<'a> {
    /// The number of folds: 1 for a single validation set.
    pub fn folds(&self) -> usize {
        self.partition.folds()
    }

    /// The number of rows in `part`.
    pub fn rows_in(&self, part: Part) -> usize {
        self.partition.rows_in(part)
    }

    /// The classes that were too rare to split, and stay in training.
    pub fn rare_classes(&self) -> &[String] {
        &self.partition.rare_classes
    }

    /// All rows but the test rows.
    pub fn development(&self) -> Subset<'a> {
        self.select(Selection::Development { without: None })
    }

    /// The rows to train on when `fold` is held out.
    pub fn training(&self, fold: usize) -> Subset<'a> {
        self.select(Selection::Development { without: Some(Part::fold(fold)) })
    }

    /// The rows of `fold`.
    pub fn validation(&self, fold: usize) -> Subset<'a> {
        self.select(Selection::Only(Part::fold(fold)))
    }

    /// Every row's part, in order.
    ///
    /// # Errors
    /// If the rows must be read again, and that fails.
    pub fn parts(&self) -> Result<Vec<Part>, DataError> {
        self.dataset.map_rows(|run| self.partition.assign(run))
    }

    fn select(&self, selection: Selection) -> Subset<'a> {
        Subset::new(self.dataset, Arc::clone(&self.partition), selection)
    }
}
