//! The level or value of each column that a weight table measures the others against.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Dataset;
use crate::error::shortened;
use crate::schema::{Column, Origin};
use crate::text::{Matching, find_level};
use crate::{ColumnError, DataError};

/// What one column's effects are measured against.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Base {
    /// A level, by name.
    Level(String),
    /// A value of a number.
    Value(f64),
}

/// By the columns' names.
pub type Bases = BTreeMap<String, Base>;

/// Sums over all of a dataset's rows, in which each counts by its weight times its exposure.
#[derive(Debug, Clone, PartialEq)]
pub struct Amounts {
    /// For each text column, the total of each of its levels.
    pub levels: Vec<Vec<f64>>,
    /// The mean and the standard deviation of each number that was asked for.
    pub numbers: Vec<[f64; 2]>,
}

impl Base {
    fn of(column: &Column, text: &str) -> Option<Self> {
        match (&column.levels, &column.origin) {
            (Some(levels), _) => {
                Some(Self::Level(levels[find_level(levels, text, Matching::AsWritten)?].clone()))
            }
            (None, Origin::Date(clock)) => {
                Some(Self::Value(clock.trend(clock.settle(clock.read(text)?)?)))
            }
            (None, _) => {
                text.parse().ok().filter(|number: &f64| number.is_finite()).map(Self::Value)
            }
        }
    }
}

impl Dataset<'_> {
    /// Makes `base`, a level or a value, what the weight table measures the rest of `column` against.
    ///
    /// # Errors
    /// If that is no feature column, or has no such level.
    pub fn with_base(mut self, column: &str, base: &str) -> Result<Self, DataError> {
        let column = &self.schema.columns[self.schema.find_column(column)?];
        let found = Base::of(column, base.trim()).ok_or_else(|| ColumnError::UnknownBase {
            column: shortened(&column.name),
            base: shortened(base),
        })?;
        self.bases.insert(column.name.clone(), found);
        Ok(self)
    }

    /// The bases that were named.
    pub fn bases(&self) -> &Bases {
        &self.bases
    }

    /// The amounts of every level, and of the `numbers` at these positions among the columns of numbers.
    ///
    /// # Errors
    /// If the rows are on a cluster, or in a temporary file that cannot be read.
    pub fn amounts(&self, numbers: &[usize]) -> Result<Amounts, DataError> {
        let mut totals = vec![0.0; self.schema.texts().map(Column::width).sum()];
        // Each number's amount, mean and scatter.
        let mut moments = vec![[0.0; 3]; numbers.len()];
        let (rows, has_exposure) = (self.all(), self.schema.has_exposure());
        let batches = if totals.is_empty() && numbers.is_empty() { 0 } else { rows.batches() };
        rows.for_each_batch(0..batches, |batch| {
            for row in 0..batch.rows() {
                let amount =
                    batch.weight(row) * if has_exposure { batch.offset(row).exp() } else { 1.0 };
                for &code in batch.codes_of(row) {
                    totals[code as usize] += amount;
                }
                for (&number, [total, mean, scatter]) in numbers.iter().zip(&mut moments) {
                    let surprise = batch.numbers[[row, number]] - *mean;
                    if !surprise.is_nan() {
                        *total += amount;
                        *mean += surprise * amount / *total;
                        *scatter += surprise * surprise * amount * (1.0 - amount / *total);
                    }
                }
            }
            Ok::<(), DataError>(())
        })?;
        let mut totals = totals.into_iter();
        Ok(Amounts {
            levels: self
                .schema
                .texts()
                .map(|column| totals.by_ref().take(column.width()).collect())
                .collect(),
            numbers: moments
                .iter()
                .map(|[total, mean, scatter]| [*mean, (scatter / total).sqrt()])
                .collect(),
        })
    }
}
