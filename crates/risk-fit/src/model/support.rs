//! The training rows behind each feature of the columns.

use serde::{Deserialize, Serialize};

use super::Model;

/// A number of rows, and their Σ weight·exposure, where either is 1 if rows have none.
pub(crate) type Tally = (usize, f64);

/// It is kept only for rows with weights or exposures: otherwise the levels' shares say it all.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Support {
    rows: Vec<usize>,
    /// Σ weight·exposure, where either is 1 if rows have none.
    amounts: Vec<f64>,
}

impl Support {
    /// For the features at the places `kept`.
    pub(super) fn of(tallies: &[Tally], kept: &[usize]) -> Self {
        let (rows, amounts) = kept.iter().map_while(|&place| tallies.get(place).copied()).unzip();
        Self { rows, amounts }
    }

    pub(super) fn covers(&self, features: usize) -> bool {
        [self.rows.len(), self.amounts.len()] == [features; 2]
    }
}

impl Model {
    /// The rows behind a column's `feature`, which stands in this `share` of them.
    pub(super) fn rows_of(&self, feature: usize, share: f64) -> usize {
        match &self.support {
            Some(support) => support.rows[feature],
            None => (share * self.rows as f64).round() as usize,
        }
    }

    /// Their total exposure or weight, if they have either.
    pub(super) fn amount_of(&self, feature: usize) -> Option<f64> {
        self.support.as_ref().map(|support| support.amounts[feature])
    }
}
