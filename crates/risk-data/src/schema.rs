//! What the columns of a dataset are, and which features they become.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::shortened;
use crate::text::find_names;
use crate::time::{Clock, DatePart};
use crate::{ColumnError, DataError, Offset, limits};

/// A feature column.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// Its name.
    pub name: String,
    /// The levels of a text column, in order of code point. `None` for a column of numbers.
    pub levels: Option<Vec<String>>,
    /// Whether any cell is missing. If so, the column's last feature marks those rows.
    pub has_missing: bool,
    /// What its values were in the table.
    pub origin: Origin,
}

/// What a column's values were in the table.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// Numbers or text, as they are.
    #[default]
    Plain,
    /// Levels that identify people or things, by the column's name.
    Id,
    /// Numbers with this unit or symbol.
    Unit(String),
    /// Dates. The column holds their trend: the days since 1970 began.
    Date(Clock),
    /// A cycle of the last date column before it.
    Part(DatePart),
}

/// The words in a dataset's columns of free text. A row's sparse entries count them, by position.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vocabulary {
    /// The names of the columns.
    pub columns: Vec<String>,
    /// Each word, with the position of its column among those.
    pub words: Vec<(usize, String)>,
}

impl Column {
    pub(crate) fn number(name: String) -> Self {
        Self { name, levels: None, has_missing: false, origin: Origin::Plain }
    }

    /// The column of levels that is this `part` of a column of dates.
    pub(crate) fn part(&self, part: DatePart) -> Self {
        let mut levels = Vec::from_iter(part.levels().iter().map(|&level| level.to_owned()));
        levels.sort();
        Self {
            name: format!("{}.{}", self.name, part.name()),
            levels: Some(levels),
            has_missing: self.has_missing,
            origin: Origin::Part(part),
        }
    }

    /// How many features the column becomes.
    pub fn width(&self) -> usize {
        self.levels.as_ref().map_or(1, Vec::len) + usize::from(self.has_missing)
    }
}

/// For some columns, by name: the numbers that stand for a missing value there.
pub type MissingCodes = BTreeMap<String, Vec<f64>>;

/// The columns of a dataset.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The feature columns, in order.
    pub columns: Vec<Column>,
    /// The index of each sparse feature, as its file has it, in rising order. They follow the columns.
    pub sparse: Vec<u32>,
    /// The positions of the sparse features that lie far from zero. A fit takes them as its first
    /// numbers, and finds their own places empty.
    pub lifted: Vec<u32>,
    /// Free text. It has no features until it is given [`Terms`](crate::Terms).
    pub vocabulary: Vocabulary,
    /// The names of the targets.
    pub targets: Vec<String>,
    /// If the one target is a class: the labels, in order.
    pub classes: Option<Vec<String>>,
    /// What adds to each row's scores, if anything does.
    pub offset: Option<Offset>,
    /// The spellings of a missing value that the table was read with, besides an empty one.
    pub missing: Vec<String>,
    /// The numbers that were taken for missing values, in features and targets.
    pub missing_codes: MissingCodes,
    /// The units of the targets and the offset, by name, for those that have one.
    pub other_units: BTreeMap<String, String>,
}

/// Where a column's features stand in the order that a fit takes them: all numbers, then their
/// flags, then all text columns' levels, then the sparse features.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Positions {
    /// The number's feature, or one for each level.
    pub(crate) own: Range<usize>,
    /// The feature that marks a missing value, if there is one.
    pub(crate) missing: Option<usize>,
}

impl Positions {
    /// All of them, in the order that a model lists them.
    pub(crate) fn features(&self) -> impl Iterator<Item = usize> + use<> {
        self.own.clone().chain(self.missing)
    }
}

impl Schema {
    /// The number of features, d.
    pub fn features(&self) -> usize {
        self.columns.iter().map(Column::width).sum::<usize>() + self.sparse.len()
    }

    /// Whether its offset is an exposure.
    pub fn has_exposure(&self) -> bool {
        self.offset.as_ref().is_some_and(Offset::is_exposure)
    }

    /// The number of features in a fit, where a lifted one has two places.
    pub fn places_in_all(&self) -> usize {
        self.features() + self.lifted.len()
    }

    /// The place of each sparse feature in a fit.
    pub(crate) fn sparse_places(&self) -> impl Iterator<Item = usize> {
        let first = self.places_in_all() - self.sparse.len();
        (0..self.sparse.len()).map(move |position| {
            self.lifted.binary_search(&(position as u32)).unwrap_or(first + position)
        })
    }

    /// The position of the feature column that goes by `name`.
    ///
    /// # Errors
    /// If there is none.
    pub fn find_column(&self, name: &str) -> Result<usize, DataError> {
        let names: Vec<&str> = self.columns.iter().map(|column| &*column.name).collect();
        match find_names(&names, &[name]) {
            Err(_) if find_names(&self.vocabulary.columns, &[name]).is_ok() => {
                Err(ColumnError::WordsInTerm(shortened(name)).into())
            }
            Err(DataError::Column(ColumnError::UnknownColumns {
                suggestion, available, ..
            })) => {
                Err(ColumnError::NotAFeature { name: shortened(name), suggestion, available }
                    .into())
            }
            found => Ok(found?[0]),
        }
    }

    /// The columns of numbers.
    pub fn numbers(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.levels.is_none())
    }

    /// The text columns.
    pub fn texts(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.levels.is_some())
    }

    /// The number of features that are numbers or their flags.
    pub(crate) fn dense(&self) -> usize {
        self.lifted.len() + self.numbers().map(Column::width).sum::<usize>()
    }

    /// Each column, with the place of its features.
    pub(crate) fn places(&self) -> impl Iterator<Item = (&Column, Positions)> {
        let take = |next: &mut usize, count: usize| std::mem::replace(next, *next + count)..*next;
        let [mut number, mut flag, mut level] =
            [self.lifted.len(), self.lifted.len() + self.numbers().count(), self.dense()];
        self.columns.iter().map(move |column| {
            let (own, next_flag) = match &column.levels {
                None => (take(&mut number, 1), &mut flag),
                Some(levels) => (take(&mut level, levels.len()), &mut level),
            };
            let missing = take(next_flag, usize::from(column.has_missing)).next();
            (column, Positions { own, missing })
        })
    }

    /// The name of the column or sparse feature at a `position` in a fit, or past those, of a target.
    pub fn name_at(&self, position: usize) -> Option<String> {
        if let Some(target) = position.checked_sub(self.places_in_all()) {
            return self.targets.get(target).cloned();
        }
        if let Some(sparse) = self.sparse_places().position(|place| place == position) {
            return Some(self.sparse[sparse].to_string());
        }
        let mut places = self.places();
        let (column, _) = places
            .find(|(_, place)| place.own.contains(&position) || place.missing == Some(position))?;
        Some(column.name.clone())
    }

    /// About the bytes that its names take.
    pub(crate) fn bytes(&self) -> usize {
        let names = self
            .columns
            .iter()
            .flat_map(|column| column.levels.iter().flatten().chain([&column.name]))
            .chain(self.vocabulary.words.iter().map(|(_, word)| word));
        names.map(|name| 56 + name.len()).sum::<usize>() + size_of_val(&self.sparse[..])
    }
}

/// What the rows' labels mean, with the number of rows that has each.
#[derive(Debug, Clone)]
pub(crate) enum Labels {
    None,
    Groups(Vec<usize>),
    Folds(Vec<usize>),
}

/// The column by which a dataset's splits go forwards.
#[derive(Debug, Clone)]
pub(crate) struct TimeColumn {
    pub(crate) name: String,
    /// Its position among the numbers, unless it is no feature and so is stored as the label.
    pub(crate) number: Option<usize>,
    pub(crate) is_date: bool,
    /// Whether the caller asked for it. If not, rows that cannot be split forwards are split at random.
    pub(crate) is_named: bool,
}

/// Whether labels are more like names than categories: over 20 of them, and over half the rows.
pub(crate) fn is_mostly_distinct(distinct: usize, rows: usize) -> bool {
    distinct > 20 && 2 * distinct > rows
}

/// Adds `value` to the sorted `values`, which become `None` past the limit on classes.
pub(crate) fn note_distinct(values: &mut Option<Vec<f64>>, value: f64) {
    if let Some(known) = values
        && let Err(position) = known.binary_search_by(|known| known.total_cmp(&(value + 0.0)))
    {
        known.insert(position, value + 0.0);
        values.take_if(|known| known.len() > limits::CLASSES);
    }
}
