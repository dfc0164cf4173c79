//! The rows of a sweep, as one list of trials and any test rows.

use risk_data::{DataError, Dataset, Part, Split, Splitting, TestRows, limits};

use super::outcome::RowCounts;
use crate::Trial;
use crate::training::TrialRows;

/// Every way in which a sweep holds rows out.
pub(super) struct Trials<'a> {
    /// Of all the rows. Its folds are the trials, unless those have splits of their own.
    pub(super) split: Split<'a>,
    own_splits: Vec<Split<'a>>,
}

impl<'a> Trials<'a> {
    /// The folds of this `splitting`, and its test rows.
    pub(super) fn dealt(
        dataset: &'a Dataset<'a>,
        splitting: Splitting,
        seed: u64,
    ) -> Result<(Self, Option<TestRows<'a>>), DataError> {
        let (split, test_rows) = dataset.split(splitting, seed)?;
        Ok((Self { split, own_splits: Vec::new() }, test_rows))
    }

    /// A caller's `trials`. If they are just the folds of one split, they share their passes over the rows.
    pub(super) fn given(dataset: &'a Dataset<'a>, trials: &[Trial]) -> Result<Self, DataError> {
        if trials.is_empty() {
            return Err(DataError::InvalidSetting { name: "the splits", expected: "at least one" });
        }
        let rows = dataset.rows();
        let mut folds = vec![Part::Train; rows];
        let mut are_folds = trials.len() <= limits::FOLDS;
        for (fold, trial) in trials.iter().enumerate() {
            are_folds &= !parts_of(trial, rows)?.contains(&Part::Test);
            for &row in &trial.validation {
                are_folds &= folds[row] == Part::Train;
                folds[row] = Part::fold(fold);
            }
        }
        let mut own_splits = Vec::new();
        if !are_folds {
            folds.fill(Part::Train);
            for trial in trials {
                own_splits.push(dataset.split_as(&parts_of(trial, rows)?)?);
            }
        }
        Ok(Self { split: dataset.split_as(&folds)?, own_splits })
    }

    pub(super) fn are_folds(&self) -> bool {
        self.own_splits.is_empty()
    }

    pub(super) fn list(&self) -> Vec<TrialRows<'_, 'a>> {
        let folds = (0..self.split.folds()).map(|fold| TrialRows {
            split: &self.split,
            fold,
            is_shared: true,
        });
        folds
            .chain(self.own_splits.iter().map(|split| TrialRows {
                split,
                fold: 0,
                is_shared: false,
            }))
            .collect()
    }

    pub(super) fn counts(&self, leaves_one_out: bool) -> RowCounts {
        let train = if self.are_folds() { self.split.rows_in(Part::Train) } else { 0 };
        let validation = self.split.development().rows() - train;
        let folds = if leaves_one_out { validation } else { self.list().len() };
        RowCounts {
            train,
            validation,
            test: self.split.rows_in(Part::Test),
            folds,
            copies: self.split.copies(),
        }
    }
}

/// What each of so many `rows` is for in `trial`. One that it does not use counts as a test row.
fn parts_of(trial: &Trial, rows: usize) -> Result<Vec<Part>, DataError> {
    let invalid = DataError::InvalidSetting {
        name: "each split",
        expected: "two sets of rows that exist, with none in both or twice, and neither empty",
    };
    if trial.training.is_empty() || trial.validation.is_empty() {
        return Err(invalid);
    }
    let mut parts = vec![Part::Test; rows];
    for (members, part) in [(&trial.training, Part::Train), (&trial.validation, Part::Fold(0))] {
        for &row in members {
            if parts.get(row) != Some(&Part::Test) {
                return Err(invalid);
            }
            parts[row] = part;
        }
    }
    Ok(parts)
}
