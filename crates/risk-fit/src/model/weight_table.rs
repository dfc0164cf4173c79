//! The weights as a tariff: each level against its column's most common one.

use ndarray::Array1;
use risk_core::Link;
use risk_data::LearntColumn;
use serde::{Deserialize, Serialize};

use super::Model;
use crate::training::Tally;

/// One feature of a model, or its base.
#[derive(Debug, Clone, PartialEq)]
pub struct WeightRow<'m> {
    /// The feature's position, or `None` for the base: a row with every text column at its most
    /// common level, every number at zero, and no offset.
    pub feature: Option<usize>,
    /// The position of its column in the model's [`encoding`](Model::encoding), if it has one.
    pub column: Option<usize>,
    /// Its level, if it is one.
    pub level: Option<&'m str>,
    /// Whether it marks a missing cell.
    pub is_missing: bool,
    /// Whether it is the level that its column's others are measured against.
    pub is_reference: bool,
    /// What it adds to each score: against that level, or for each unit of a number.
    pub changes: Array1<f64>,
    /// The training rows behind it, if it belongs to a column.
    pub rows: Option<usize>,
    /// Their total exposure or, with none, their total weight, if they have either.
    pub amount: Option<f64>,
}

/// The training rows behind each feature of the columns.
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
    /// The base, then every feature in order. A row's scores are the base's plus its features' changes.
    ///
    /// With a log or logit link, e to the power of a change is a relativity or an odds ratio: see
    /// [`has_ratios`](Self::has_ratios).
    pub fn weight_table(&self) -> Vec<WeightRow<'_>> {
        let plain = |feature: Option<usize>| WeightRow {
            feature,
            column: None,
            level: None,
            is_missing: false,
            is_reference: false,
            changes: feature.map_or(self.bias(), |feature| self.weights.column(feature)).to_owned(),
            rows: None,
            amount: None,
        };
        let mut table = vec![plain(None)];
        for (position, column) in self.encoding().columns.iter().enumerate() {
            let first = table.len() - 1;
            let mut shares: Vec<f64> = column.means().collect();
            let own = match column {
                LearntColumn::Text { levels, .. } => levels.len(),
                LearntColumn::Number { missing_share, .. } => {
                    shares[0] = 1.0 - missing_share;
                    1
                }
            };
            let levels = 0..column.levels().len();
            let reference = levels.rev().max_by(|&a, &b| shares[a].total_cmp(&shares[b]));
            let origin = reference.map(|level| self.weights.column(first + level));
            origin.iter().for_each(|origin| table[0].changes += origin);
            for (offset, share) in shares.into_iter().enumerate() {
                let (feature, support) = (first + offset, self.support.as_ref());
                let mut row = WeightRow {
                    column: Some(position),
                    level: column.levels().get(offset).map(|level| &*level.name),
                    is_missing: offset == own,
                    is_reference: reference == Some(offset),
                    rows: Some(
                        support.map_or((share * self.rows as f64).round() as usize, |support| {
                            support.rows[feature]
                        }),
                    ),
                    amount: support.map(|support| support.amounts[feature]),
                    ..plain(Some(feature))
                };
                origin.iter().for_each(|origin| row.changes -= origin);
                table.push(row);
            }
        }
        let others = table.len() - 1..self.features.len();
        table.extend(others.map(Some).map(plain));
        table
    }

    /// Whether its effects multiply the prediction or the odds.
    pub fn has_ratios(&self) -> bool {
        matches!(self.settings.loss.description().link, Link::Log | Link::Logit)
    }
}
