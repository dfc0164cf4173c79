//! From a row's cells to a model's features: for test rows and new rows alike.

use std::sync::OnceLock;

use crate::text::{NameIndex, is_missing, missing_numbers, normalised, shortened};
use crate::{Batch, CellType, DataError, Encoding, LearntColumn, Schema, Value};

/// A cell in the terms of an [`Encoding`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Coded {
    /// Nothing is known.
    Missing,
    /// A finite number.
    Number(f64),
    /// The position of a level.
    Level(usize),
    /// A level that training never saw.
    Unseen,
}

/// An [`Encoding`], indexed for turning cells into features.
#[derive(Debug, Clone)]
pub struct Encoder {
    encoding: Encoding,
    columns: Vec<Indexed>,
    first_sparse: usize,
    missing_numbers: Vec<f64>,
}

#[derive(Debug, Clone)]
struct Indexed {
    first_feature: usize,
    has_na_level: bool,
    /// Built once a level is not found as it is spelt.
    levels: OnceLock<NameIndex>,
}

impl Encoder {
    /// Indexes `encoding`.
    pub fn new(encoding: Encoding) -> Self {
        let mut next = 0;
        let index = |column: &LearntColumn| {
            let first_feature = next;
            next += column.means().count();
            Indexed {
                first_feature,
                has_na_level: column.cell_type() == CellType::TextWithNa,
                levels: OnceLock::new(),
            }
        };
        let columns = encoding.columns.iter().map(index).collect();
        Self {
            columns,
            first_sparse: next,
            missing_numbers: missing_numbers(&encoding.missing).collect(),
            encoding,
        }
    }

    /// What was indexed.
    pub fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    /// What `value` is in the `column` at this position.
    ///
    /// # Errors
    /// [`DataError::NotANumber`] if a column of numbers is given text or an infinity.
    pub fn code(&self, column: usize, value: Value) -> Result<Coded, DataError> {
        let learnt = &self.encoding.columns[column];
        let is_number = matches!(learnt, LearntColumn::Number { .. });
        let refuse = |value: &str| DataError::NotANumber {
            column: learnt.name().to_owned(),
            value: shortened(value),
        };
        Ok(match value {
            Value::Missing => Coded::Missing,
            Value::Number(number) if number.is_infinite() => {
                return Err(refuse(&number.to_string()));
            }
            Value::Number(number) if number.is_nan() || self.missing_numbers.contains(&number) => {
                Coded::Missing
            }
            Value::Number(number) if is_number => Coded::Number(number),
            Value::Number(number) => self.level(column, &number.to_string()),
            Value::Text(text) if self.columns[column].has_na_level && text.trim() == "NA" => {
                self.level(column, text)
            }
            Value::Text(text) if is_missing(&normalised(text), &self.encoding.missing) => {
                Coded::Missing
            }
            Value::Text(text) if is_number => {
                self.code(column, Value::Number(text.trim().parse().map_err(|_| refuse(text))?))?
            }
            Value::Text(text) => self.level(column, text),
        })
    }

    /// Calls `emit(feature, value)` for the features of the `column` at this position that may not
    /// be zero, and returns true.
    ///
    /// A level or a missing cell that training never saw gives false. The column's features should
    /// then take their training [`means`](LearntColumn::means).
    #[inline]
    pub fn encode(&self, column: usize, cell: Coded, mut emit: impl FnMut(usize, f64)) -> bool {
        let (learnt, first) = (&self.encoding.columns[column], self.columns[column].first_feature);
        match (cell, learnt) {
            (Coded::Number(number), _) => emit(first, number),
            (Coded::Level(level), _) => emit(first + level, 1.0),
            (Coded::Unseen, _) => return false,
            (Coded::Missing, _) if learnt.missing_share().is_none() => return false,
            (Coded::Missing, LearntColumn::Text { levels, .. }) => emit(first + levels.len(), 1.0),
            (Coded::Missing, LearntColumn::Number { mean, .. }) => {
                emit(first, *mean);
                emit(first + 1, 1.0);
            }
        }
        true
    }

    /// The feature of a sparse `index`, unless training had none.
    #[inline]
    pub fn sparse_feature(&self, index: u32) -> Option<usize> {
        let indices = &self.encoding.sparse;
        let unbroken = index.checked_sub(*indices.first()?)? as usize;
        let position = if indices.get(unbroken) == Some(&index) {
            unbroken
        } else {
            indices.binary_search(&index).ok()?
        };
        Some(self.first_sparse + position)
    }

    /// Translates the batches of a dataset, if its `schema` has the same columns in the same order.
    pub fn recoder<'s>(&self, schema: &'s Schema) -> Option<Recoder<'s>> {
        let given = schema.columns.iter().map(|column| (&*column.name, column.levels.is_some()));
        let own = self
            .encoding
            .columns
            .iter()
            .map(|column| (column.name(), matches!(column, LearntColumn::Text { .. })));
        if !given.eq(own) || schema.sparse.is_empty() != self.encoding.sparse.is_empty() {
            return None;
        }
        let mut levels = Vec::new();
        for (index, column) in schema.columns.iter().enumerate() {
            let Some(names) = &column.levels else { continue };
            levels.extend(
                names
                    .iter()
                    .map(|name| self.code(index, Value::Text(name)).unwrap_or(Coded::Unseen)),
            );
            levels.extend(column.has_missing.then_some(Coded::Missing));
        }
        Some(Recoder { schema, levels })
    }

    fn level(&self, column: usize, text: &str) -> Coded {
        let levels = self.encoding.columns[column].levels();
        let loosely = || {
            let names = levels.iter().map(|level| level.name.as_str());
            self.columns[column]
                .levels
                .get_or_init(|| NameIndex::new(names, self.encoding.matching))
                .find(text)
                .flatten()
        };
        levels
            .binary_search_by(|level| level.name.as_str().cmp(text))
            .ok()
            .or_else(loosely)
            .map_or(Coded::Unseen, Coded::Level)
    }
}

/// What one dataset's codes are in an [`Encoding`].
#[derive(Debug)]
pub struct Recoder<'s> {
    schema: &'s Schema,
    levels: Vec<Coded>,
}

impl Recoder<'_> {
    /// Each column's cell in a `row` of `batch`.
    pub fn cells(&self, batch: &Batch, row: usize) -> impl Iterator<Item = Coded> {
        let mut numbers = batch.numbers.row(row).into_iter();
        let mut codes = batch.codes_of(row).iter();
        self.schema.columns.iter().map(move |column| {
            let cell = match column.levels {
                Some(_) => codes.next().map(|&code| self.levels[code as usize]),
                None => numbers
                    .next()
                    .filter(|number| !number.is_nan())
                    .map(|&number| Coded::Number(number)),
            };
            cell.unwrap_or(Coded::Missing)
        })
    }

    /// The sparse entries of that row, with their indices as the file has them.
    pub fn entries(&self, batch: &Batch, row: usize) -> impl Iterator<Item = (u32, f64)> {
        let lifted =
            self.schema.lifted.iter().copied().zip(batch.numbers.row(row).into_iter().copied());
        let mut entries: Vec<(u32, f64)> = lifted.chain(batch.sparse.row(row)).collect();
        entries.sort_by_key(|&(position, _)| position);
        entries.into_iter().map(|(position, value)| (self.schema.sparse[position as usize], value))
    }
}
