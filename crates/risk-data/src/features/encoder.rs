//! From a row's cells to a model's features: for test rows and new rows alike.

use std::sync::OnceLock;

use jiff::civil::DateTime;

use super::map::{FeatureMap, Source};
use super::row::{Coded, CodedRow};
use crate::error::shortened;
use crate::features::LearntColumn;
use crate::text::words::{counted, for_each_word};
use crate::text::{NameIndex, is_missing, missing_numbers, normalised};
use crate::time::{Moment, SECONDS, read_duration, read_serial};
use crate::{CellError, CellType, DataError, Encoding, Expander, Value};

/// An [`Encoding`], indexed for turning cells into features.
#[derive(Debug, Clone)]
pub struct Encoder {
    map: FeatureMap,
    columns: Vec<Indexed>,
    expander: Expander,
    missing_numbers: Vec<f64>,
}

#[derive(Debug, Clone)]
struct Indexed {
    has_na_level: bool,
    missing_codes: Vec<f64>,
    /// Built once a level is not found as it is spelt.
    levels: OnceLock<NameIndex>,
}

impl Encoder {
    /// Indexes a map, or that of an [`Encoding`].
    ///
    /// # Errors
    /// If its terms do not suit its columns.
    pub fn new(map: impl Into<FeatureMap>) -> Result<Self, DataError> {
        let map = map.into();
        let encoding = map.encoding();
        let index = |column: &LearntColumn| Indexed {
            has_na_level: column.cell_type() == CellType::TextWithNa,
            missing_codes: encoding.missing_codes.get(column.name()).cloned().unwrap_or_default(),
            levels: OnceLock::new(),
        };
        let columns = encoding.columns.iter().map(index).collect();
        Ok(Self {
            columns,

            expander: Expander::new(&encoding.terms, &encoding.columns)?,
            missing_numbers: missing_numbers(&encoding.missing).collect(),
            map,
        })
    }

    /// Which feature is which.
    pub fn map(&self) -> &FeatureMap {
        &self.map
    }

    /// The columns, levels and terms.
    pub fn encoding(&self) -> &Encoding {
        self.map.encoding()
    }

    /// The features of the terms, counted from the first of them.
    pub fn expander(&self) -> &Expander {
        &self.expander
    }

    /// Fills `row` from `values`, one for each of the encoding's [`sources`](Encoding::sources).
    ///
    /// # Errors
    /// If a value does not suit a column of numbers or dates.
    pub fn code_row<'v>(
        &self,
        mut values: impl Iterator<Item = Value<'v>>,
        row: &mut CodedRow,
    ) -> Result<(), DataError> {
        row.cells.clear();
        let mut time = None;
        for (column, learnt) in self.encoding().columns.iter().enumerate() {
            row.cells.push(if learnt.part().is_some() {
                self.part(column, time)
            } else if let Some(clock) = learnt.clock() {
                let moment = self.moment(learnt, values.next().unwrap_or(Value::Missing))?;
                let settle = |moment: Moment| {
                    let unknown = || CellError::UnknownOffset {
                        column: learnt.name().to_owned(),
                        value: moment.to_string(),
                    };
                    clock.settle(moment).ok_or_else(unknown)
                };
                let moment = moment.filter(|moment| !moment.is_never()).map(settle).transpose()?;
                time = moment.and_then(Moment::civil);
                moment.map_or(Coded::Missing, |moment| self.number(column, clock.trend(moment)))
            } else {
                self.code(column, values.next().unwrap_or(Value::Missing))?
            });
        }
        let (mut words, mut first) = (Vec::new(), 0);
        for (column, value) in self.encoding().terms.words.iter().zip(values) {
            let mut add = |word: &str| {
                words.extend(column.position_of(word).map(|position| (first + position) as u32))
            };
            match value {
                Value::Text(text) if !is_missing(text.trim(), &self.encoding().missing) => {
                    for_each_word(text, add)
                }
                Value::Number(number) => add(&number.to_string()),
                _ => {}
            }
            first += column.words.len();
        }
        row.words.splice(.., counted(&mut words));
        Ok(())
    }

    /// What `number` is in the `column` of numbers at this position.
    #[inline]
    pub(crate) fn number(&self, column: usize, number: f64) -> Coded {
        if number.is_nan() || self.columns[column].missing_codes.contains(&number) {
            return Coded::Missing;
        }
        Coded::Number(number)
    }

    /// The level of `time` in the `column` of a date's part.
    pub(crate) fn part(&self, column: usize, time: Option<DateTime>) -> Coded {
        let found = self.encoding().columns[column].part().zip(time);
        found
            .map_or(Coded::Missing, |(part, time)| self.level(column, part.levels()[part.of(time)]))
    }

    fn moment(&self, learnt: &LearntColumn, value: Value) -> Result<Option<Moment>, DataError> {
        let (moment, spelt) = match value {
            Value::Missing => return Ok(None),
            Value::Moment(moment) => return Ok(Some(moment)),
            Value::Number(number) if number.is_nan() => return Ok(None),
            Value::Text(text) if is_missing(text.trim(), &self.encoding().missing) => {
                return Ok(None);
            }
            Value::Number(number) => (read_serial(number), number.to_string()),
            Value::Text(text) => {
                (learnt.clock().and_then(|clock| clock.read(text.trim())), shortened(text))
            }
        };
        moment.map(Some).ok_or_else(|| {
            CellError::NotADate { column: learnt.name().to_owned(), value: spelt }.into()
        })
    }

    /// What `value` is in the `column` at this position, which holds numbers or levels.
    ///
    /// # Errors
    /// If a column of numbers is given other text.
    ///
    /// # Panics
    /// If there is no such column.
    pub fn code(&self, column: usize, value: Value) -> Result<Coded, DataError> {
        let learnt = &self.encoding().columns[column];
        let is_number = matches!(learnt, LearntColumn::Number { .. });
        let refuse = |value: &str| {
            CellError::NotANumber { column: learnt.name().to_owned(), value: shortened(value) }
                .into()
        };
        Ok(match value {
            Value::Missing => Coded::Missing,
            Value::Moment(moment) => self.code(column, Value::Text(&moment.to_string()))?,
            Value::Number(number) if number.is_infinite() => {
                return Err(refuse(&number.to_string()));
            }
            Value::Number(number) if number.is_nan() || self.missing_numbers.contains(&number) => {
                Coded::Missing
            }
            Value::Number(number) if is_number => self.number(column, number),
            Value::Number(number) => self.level(column, &number.to_string()),
            Value::Text(text) if self.columns[column].has_na_level && text.trim() == "NA" => {
                self.level(column, text)
            }
            Value::Text(text) if is_missing(&normalised(text), &self.encoding().missing) => {
                Coded::Missing
            }
            Value::Text(text) if is_number => {
                let seconds = || {
                    read_duration(text.trim())
                        .filter(|_| learnt.cell_type() == CellType::Number(Some(SECONDS)))
                };
                let number = text.trim().parse().ok().or_else(seconds);
                self.code(column, Value::Number(number.ok_or_else(|| refuse(text))?))?
            }
            Value::Text(text) => self.level(column, text),
        })
    }

    /// Calls `emit(feature, value)` for the features of the `column` at this position that may not
    /// be zero, and returns true.
    ///
    /// A level or a missing value that training never saw gives false. The column's features should
    /// then take their training [`means`](LearntColumn::means).
    #[inline]
    pub fn encode(&self, column: usize, cell: Coded, mut emit: impl FnMut(usize, f64)) -> bool {
        let (learnt, first) =
            (&self.encoding().columns[column], self.map.of(Source::Column(column)).start);
        match (cell, learnt) {
            (
                Coded::Number(number),
                LearntColumn::Number { limits: Some([least, greatest]), .. },
            ) => emit(first, number.max(*least).min(*greatest)),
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

    fn level(&self, column: usize, text: &str) -> Coded {
        let levels = self.encoding().columns[column].levels();
        let loosely = || {
            let names = levels.iter().map(|level| level.name.as_str());
            self.columns[column]
                .levels
                .get_or_init(|| NameIndex::new(names, self.encoding().matching))
                .find(text)
                .flatten()
        };
        let exactly =
            |text: &str| levels.binary_search_by(|level| level.name.as_str().cmp(text)).ok();
        // A model of format 2 has a typed table's long codes as the nearest `f64`.
        let rounded = || {
            let number = text
                .parse::<f64>()
                .ok()
                .filter(|number| !self.encoding().is_wary && number.abs() >= 1e15)?;
            exactly(&number.to_string())
        };
        exactly(text).or_else(loosely).or_else(rounded).map_or(Coded::Unseen, Coded::Level)
    }
}
