//! The parts that rows go to, and in what shares.

use crate::{DataError, limits};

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
    pub(super) fn shares(self) -> Result<Vec<(Part, f64)>, DataError> {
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
        if test > 0.0 {
            shares.push((Part::Test, test));
        }
        Ok(shares)
    }

    /// The same with as many folds as so many distinct `times` allow, going forwards, if they allow one.
    pub(super) fn for_times(self, times: usize) -> Option<Self> {
        let Self::Folds { test, .. } = self else { return None };
        match times.saturating_sub(1 + usize::from(test > 0.0)) {
            0 => None,
            1 => Some(Self::Holdout { validation: (1.0 - test) / 2.0, test }),
            folds => Some(Self::Folds { folds, test }),
        }
    }

    /// The part at `position` in an endless sequence that spreads each part evenly.
    pub(super) fn deal(self, position: usize) -> Part {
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
    /// Looked at only by [`TestRows::score`](crate::TestRows::score).
    Test,
}

impl Part {
    /// The fold at this position. One past the limit holds no rows.
    pub fn fold(fold: usize) -> Self {
        Self::Fold(fold.min(limits::FOLDS) as u16)
    }

    /// Its number in a [`Batch`](crate::Batch): 0 for training, then the folds, with the test last of all.
    pub fn code(self) -> u16 {
        match self {
            Self::Train => 0,
            Self::Fold(fold) => fold.saturating_add(1),
            Self::Test => u16::MAX,
        }
    }

    pub(crate) fn from_code(code: u16) -> Self {
        match code {
            0 => Self::Train,
            u16::MAX => Self::Test,
            fold => Self::Fold(fold - 1),
        }
    }
}
