//! What a sweep's score is worth: against the baseline, and for IDs that the model has not met.

use risk_data::Subset;

use super::curve::Curve;
use crate::model::Scoring;
use crate::{Comparison, FitError, Model, Pairing, Scores};

/// A difference of this many standard errors, over this many folds, leaves nothing for single rows to add.
const BEYOND_DOUBT: f64 = 10.0;
const LEAST_FOLDS: usize = 5;

/// The most columns of IDs for which the test is scored again.
const RESCORED_IDS: usize = 4;

/// The comparison at `lambda`, paired by the `folds` of `curve`, and whether that settles it.
pub(super) fn by_folds(curve: &Curve, lambda: f64, folds: usize) -> Option<(Comparison, bool)> {
    let difference = curve.difference(lambda)?;
    let is_settled = folds >= LEAST_FOLDS
        && difference.standard_error.is_some_and(|error| difference.value < -BEYOND_DOUBT * error);
    Some((Comparison::new(difference, curve.bias_only.value, Pairing::Folds(folds)), is_settled))
}

/// For each of the model's columns of IDs, its scores on `rows` as if every ID there were new.
pub(super) fn with_new_ids(
    model: &Model,
    rows: &Subset,
) -> Result<Vec<(String, Scores)>, FitError> {
    let mut all = Vec::new();
    for id in rows.dataset().id_columns().take(RESCORED_IDS) {
        let position = model.encoding().columns.iter().position(|column| column.name() == id.name);
        all.push((
            id.name.clone(),
            model.score_rows(rows, position.map_or(Scoring::Plain, Scoring::AsIfNew))?,
        ));
    }
    Ok(all)
}
