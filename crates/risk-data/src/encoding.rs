//! What a fit learns about its columns, and how new rows are then turned into features.

use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

use crate::text::{NameIndex, normalised, shortened};
use crate::{CellType, DataError, Matching, Schema};

/// One cell of a row to predict for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    /// Nothing is known.
    Missing,
    /// A number. NaN is missing.
    Number(f64),
    /// A level, or a number written with a decimal point.
    Text(&'a str),
}

impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

/// A level of a text column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Level {
    /// How it is spelt.
    pub name: String,
    /// Its share of the training rows: the mean of its feature.
    pub share: f64,
}

/// A column as the training rows showed it. A `missing_share` above zero adds a feature `NAME:missing`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
pub enum LearntColumn {
    /// One feature, `NAME`.
    Number {
        /// The column's name.
        name: String,
        /// The training mean, which stands in for a missing cell.
        mean: f64,
        /// The share of training rows in which it was missing.
        missing_share: f64,
    },
    /// One feature `NAME=level` for each level.
    Text {
        /// The column's name.
        name: String,
        /// The levels seen in training.
        levels: Vec<Level>,
        /// The share of training rows in which it was missing.
        missing_share: f64,
    },
}

impl LearntColumn {
    /// The column's name.
    pub fn name(&self) -> &str {
        let (Self::Number { name, .. } | Self::Text { name, .. }) = self;
        name
    }

    fn missing_share(&self) -> Option<f64> {
        let (Self::Number { missing_share, .. } | Self::Text { missing_share, .. }) = self;
        (*missing_share > 0.0).then_some(*missing_share)
    }

    /// The levels of a text column. A column of numbers has none.
    pub fn levels(&self) -> &[Level] {
        if let Self::Text { levels, .. } = self { levels } else { &[] }
    }

    /// How its cells are read from a table.
    pub fn cell_type(&self) -> CellType {
        match self {
            Self::Number { .. } => CellType::Number,
            Self::Text { levels, .. } => {
                CellType::of_levels(levels.iter().map(|level| &level.name))
            }
        }
    }

    /// The training mean of each of its features.
    pub fn means(&self) -> impl Iterator<Item = f64> {
        let own = if let Self::Number { mean, .. } = self { Some(*mean) } else { None };
        own.into_iter()
            .chain(self.levels().iter().map(|level| level.share))
            .chain(self.missing_share())
    }
}

/// The levels and stand-in values learnt from training rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Encoding {
    /// The feature columns, in order.
    pub columns: Vec<LearntColumn>,
    /// The spellings of a missing cell, besides an empty one. Letter case does not matter.
    pub missing: Vec<String>,
    /// Which other spellings of a level or a class are taken for it.
    pub matching: Matching,
}

impl Encoding {
    /// Learns from the training `means` of the features of `schema`.
    ///
    /// Levels and missing cells that no training row has get no feature, so this also returns
    /// which of the schema's features remain.
    ///
    /// # Errors
    /// [`DataError::Shape`] unless there is one mean for each feature.
    pub fn learn(schema: &Schema, means: ArrayView1<f64>) -> Result<(Self, Vec<usize>), DataError> {
        DataError::expect_size("feature means", schema.features(), means.len())?;
        let mut kept = Vec::new();
        let columns = schema.spans().map(|(column, span)| {
            kept.extend(span.clone().filter(|&feature| {
                means[feature] > 0.0 || (column.levels.is_none() && feature == span.start)
            }));
            let (name, missing_share) =
                (column.name.clone(), if column.has_missing { means[span.end - 1] } else { 0.0 });
            let Some(levels) = &column.levels else {
                return LearntColumn::Number { name, mean: means[span.start], missing_share };
            };
            let levels = levels
                .iter()
                .zip(span)
                .map(|(name, feature)| Level { name: name.clone(), share: means[feature] });
            LearntColumn::Text {
                name,
                levels: levels.filter(|level| level.share > 0.0).collect(),
                missing_share,
            }
        });
        Ok((
            Self {
                columns: columns.collect(),
                missing: schema.missing.clone(),
                matching: Matching::AsWritten,
            },
            kept,
        ))
    }

    /// The names of the features, in order.
    pub fn feature_names(&self) -> impl Iterator<Item = String> {
        self.columns.iter().flat_map(|column| {
            let (name, levels) = (column.name(), column.levels());
            let own = matches!(column, LearntColumn::Number { .. }).then(|| name.to_owned());
            let levels = levels.iter().map(move |level| format!("{name}={}", level.name));
            own.into_iter()
                .chain(levels)
                .chain(column.missing_share().map(|_| format!("{name}:missing")))
        })
    }
}

/// An [`Encoding`], indexed for turning values into features.
#[derive(Debug, Clone)]
pub struct Encoder {
    encoding: Encoding,
    /// Each column's first feature, and its levels.
    columns: Vec<(usize, NameIndex)>,
    has_na_level: Vec<bool>,
    missing_numbers: Vec<f64>,
}

impl Encoder {
    /// Indexes `encoding`.
    pub fn new(encoding: Encoding) -> Self {
        let columns = encoding.columns.iter().scan(0, |next, column| {
            let levels = NameIndex::new(
                column.levels().iter().map(|level| level.name.as_str()),
                encoding.matching,
            );
            Some((std::mem::replace(next, *next + column.means().count()), levels))
        });
        Self {
            columns: columns.collect(),
            has_na_level: encoding
                .columns
                .iter()
                .map(|column| column.cell_type() == CellType::TextWithNa)
                .collect(),
            missing_numbers: missing_numbers(&encoding.missing).collect(),
            encoding,
        }
    }

    /// What was indexed.
    pub fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    /// Calls `emit(feature, value)` for the features of one row that may be non-zero, given the
    /// `value_of` each column.
    ///
    /// A level or a missing cell that training never saw goes to `unseen(column)` in place of
    /// that column's features, which should then take their training [`means`](LearntColumn::means).
    ///
    /// # Errors
    /// [`DataError::NotANumber`] if a column of numbers is given text or an infinity.
    pub fn encode<'a>(
        &self,
        value_of: impl Fn(usize) -> Value<'a>,
        mut emit: impl FnMut(usize, f64),
        mut unseen: impl FnMut(usize),
    ) -> Result<(), DataError> {
        for (index, (column, (first, levels))) in
            self.encoding.columns.iter().zip(&self.columns).enumerate()
        {
            let value = match value_of(index) {
                Value::Text(text) if self.has_na_level[index] && text.trim() == "NA" => text.into(),
                value => self.resolve(column, value)?,
            };
            let hot = match (column, value) {
                (LearntColumn::Number { .. }, Value::Number(number)) => {
                    emit(*first, number);
                    continue;
                }
                (LearntColumn::Number { mean, .. }, _) => column.missing_share().map(|_| {
                    emit(*first, *mean);
                    1
                }),
                (LearntColumn::Text { levels, .. }, Value::Missing) => {
                    column.missing_share().map(|_| levels.len())
                }
                (_, Value::Text(text)) => levels.find(text).flatten(),
                (_, Value::Number(number)) => levels.find(&number.to_string()).flatten(),
            };
            match hot {
                Some(offset) => emit(first + offset, 1.0),
                None => unseen(index),
            }
        }
        Ok(())
    }

    /// `value` with every spelling of "missing" recognised, and text parsed for a column of numbers.
    fn resolve<'a>(&self, column: &LearntColumn, value: Value<'a>) -> Result<Value<'a>, DataError> {
        let refuse = |value: &str| DataError::NotANumber {
            column: column.name().to_owned(),
            value: shortened(value),
        };
        let missing = &self.encoding.missing;
        match value {
            Value::Number(number) if number.is_infinite() => Err(refuse(&number.to_string())),
            Value::Number(number) if number.is_nan() || self.missing_numbers.contains(&number) => {
                Ok(Value::Missing)
            }
            Value::Text(text) if is_missing(&normalised(text), missing) => Ok(Value::Missing),
            Value::Text(text) if matches!(column, LearntColumn::Number { .. }) => {
                self.resolve(column, Value::Number(text.trim().parse().map_err(|_| refuse(text))?))
            }
            value => Ok(value),
        }
    }
}

/// Whether trimmed `text` is empty or one of the `missing` spellings.
pub(crate) fn is_missing(text: &str, missing: &[String]) -> bool {
    text.is_empty() || missing.iter().any(|spelling| spelling.eq_ignore_ascii_case(text))
}

/// The `missing` spellings that are numbers, such as -999.
pub(crate) fn missing_numbers(missing: &[String]) -> impl Iterator<Item = f64> {
    missing
        .iter()
        .filter_map(|spelling| spelling.parse::<f64>().ok())
        .filter(|number| number.is_finite())
}
