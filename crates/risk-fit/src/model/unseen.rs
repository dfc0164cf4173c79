//! What new rows held that training never saw.

use std::collections::BTreeMap;

use super::{Drift, Prediction};

/// What the rows of a table held that training never saw.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Unseen {
    /// The number of rows with an unseen level or missing value.
    pub rows: usize,
    /// That number for each column that had any.
    pub columns: BTreeMap<String, usize>,
    /// The number of rows with a number far outside the training range.
    pub outside_rows: usize,
    /// That number for each column that had any.
    pub outside_columns: BTreeMap<String, usize>,
    /// The number of sparse entries whose indices the model lacks.
    pub unknown_entries: usize,
    /// How far each column has moved since training, if the model [knows](super::Model::has_profile).
    pub drift: Vec<Drift>,
    /// The same for its score, if it has just one.
    pub score_drift: Option<Drift>,
    /// The sheet that the rows were read from, if their workbook has several.
    pub sheet: Option<String>,
}

impl Unseen {
    pub(super) fn count(&mut self, prediction: &Prediction) {
        self.unknown_entries += prediction.unknown_entries;
        let kinds = [
            (&prediction.unseen, &mut self.rows, &mut self.columns),
            (&prediction.outside, &mut self.outside_rows, &mut self.outside_columns),
        ];
        for (names, rows, columns) in kinds {
            *rows += usize::from(!names.is_empty());
            for &name in names {
                match columns.get_mut(name) {
                    Some(rows) => *rows += 1,
                    None => drop(columns.insert(name.to_owned(), 1)),
                }
            }
        }
    }
}
