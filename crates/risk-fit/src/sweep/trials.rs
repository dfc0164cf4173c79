//! A caller's own trials, as splits.

use risk_data::{DataError, Dataset, Part, Split, limits};

use crate::Trial;

impl Trial {
    /// Each of so many `rows`' part. One that it does not use counts as a test row.
    fn parts(&self, rows: usize) -> Result<Vec<Part>, DataError> {
        let mut parts = vec![Part::Test; rows];
        for (members, part) in [(&self.training, Part::Train), (&self.validation, Part::Fold(0))] {
            let mut place = |&row: &usize| {
                parts.get_mut(row).is_some_and(|own| std::mem::replace(own, part) == Part::Test)
            };
            let is_valid = !members.is_empty() && members.iter().all(&mut place);
            if !is_valid {
                let expected =
                    "two sets of rows that exist, with none in both or twice, and neither empty";
                return Err(DataError::InvalidSetting { name: "each split", expected });
            }
        }
        Ok(parts)
    }
}

/// A split of all rows and, unless `trials` are just the folds of that, one for each trial.
pub(super) fn splits<'a>(
    dataset: &'a Dataset<'a>,
    trials: &[Trial],
) -> Result<(Split<'a>, Vec<Split<'a>>), DataError> {
    if trials.is_empty() {
        return Err(DataError::InvalidSetting { name: "the splits", expected: "at least one" });
    }
    let mut folds = vec![Part::Train; dataset.rows()];
    let mut are_folds = trials.len() <= limits::FOLDS;
    for (fold, trial) in trials.iter().enumerate() {
        are_folds &= !trial.parts(dataset.rows())?.contains(&Part::Test);
        for &row in &trial.validation {
            are_folds &= std::mem::replace(&mut folds[row], Part::fold(fold)) == Part::Train;
        }
    }
    if are_folds {
        return Ok((dataset.split_as(&folds)?, Vec::new()));
    }
    let apart = trials.iter().map(|trial| dataset.split_as(&trial.parts(dataset.rows())?));
    Ok((dataset.split_as(&vec![Part::Train; dataset.rows()])?, apart.collect::<Result<_, _>>()?))
}
