//! From the names that a caller gives to the columns that are read.

use super::kinds::Kinds;
use crate::error::shortened;
use crate::source::ColumnType;
use crate::table::parse::plan::Kind;
use crate::table::sniff::layout::Layout;
use crate::table::sniff::pairs;
use crate::text::find_names;
use crate::{ColumnError, ColumnRoles, DataError, FileError, Format, LeftOut, Time};

/// The columns to read, as slots: features, then targets, then any weight and offset, then any label or time.
#[derive(Debug)]
pub(crate) struct Assignment {
    pub(crate) slots: Vec<(usize, Kind)>,
    pub(crate) features: usize,
    pub(crate) targets: usize,
    /// The slot of the offset.
    pub(crate) offset: Option<usize>,
    /// For each slot, whether the caller said that it is text.
    pub(crate) is_categorical: Vec<bool>,
    /// The slots of the features and targets that the caller did not say are quantities.
    pub(crate) guessed: Vec<usize>,
    /// Whether the caller named the features.
    pub(crate) are_named: bool,
    /// The slot of the column that was named as the time, or of a date column that is read only
    /// in case the rows are sorted by it.
    pub(crate) time: Option<usize>,
    /// Columns that could have been features, each with the reason that it is not.
    pub(crate) unfit: Vec<(usize, LeftOut)>,
}

impl ColumnRoles {
    pub(crate) fn wants_features(&self) -> bool {
        self.features.as_ref().is_none_or(|features| !features.is_empty())
    }

    /// The names that the header must hold.
    pub(crate) fn wanted(&self) -> Vec<&str> {
        let names = self
            .targets
            .iter()
            .chain(self.features.iter().flatten())
            .chain(&self.group)
            .chain(&self.fold)
            .chain(&self.words);
        names.map(String::as_str).collect()
    }

    pub(crate) fn assign(&self, layout: &Layout) -> Result<Assignment, DataError> {
        if layout.format != Format::Libsvm && self.targets.is_empty() && self.wants_features() {
            return Err(ColumnError::TargetNeeded.into());
        }
        self.assign_with_any_targets(layout)
    }

    pub(crate) fn assign_with_any_targets(&self, layout: &Layout) -> Result<Assignment, DataError> {
        if layout.format != Format::Libsvm {
            return self.assign_to(layout);
        }
        let chooses_features = self.features.as_ref().is_some_and(|features| !features.is_empty());
        if chooses_features || !self.ignore.is_empty() || !self.words.is_empty() {
            return Err(FileError::NotForFormat {
                setting: "a choice of features",
                format: Format::Libsvm,
            }
            .into());
        }
        let targets = if self.targets.is_empty() {
            vec![pairs::LABEL.to_owned()]
        } else {
            self.targets.clone()
        };
        Self { targets, features: Some(Vec::new()), ..self.clone() }.assign_to(layout)
    }

    fn assign_to(&self, layout: &Layout) -> Result<Assignment, DataError> {
        let splits =
            [self.group.is_some(), self.fold.is_some(), matches!(self.time, Time::Column(_))];
        DataError::require(
            "groups, given folds and a time",
            splits.into_iter().filter(|&is_given| is_given).count() <= 1,
            "used one at a time",
        )?;
        let columns = self.find_columns(layout)?;
        let kinds = Kinds::new(self, layout, &columns.words)?;

        let mut slots: Vec<(usize, Kind)> = Vec::new();
        slots.extend(columns.features.iter().map(|&column| (column, kinds.of_feature(column))));
        slots.extend(columns.targets.iter().map(|&column| (column, kinds.of_target(column))));
        let guessed = (0..slots.len()).filter(|&slot| !kinds.is_numeric(slots[slot].0)).collect();
        slots.extend(columns.weight.map(|column| (column, Kind::Weight)));
        let offset = columns.offset.map(|_| slots.len());
        slots.extend(columns.offset.map(|column| (column, Kind::Number)));
        slots.extend(columns.label.map(|column| (column, Kind::Label)));

        let slot_of = |column: usize| slots.iter().position(|&(read, _)| read == column);
        let mut time_column = kinds.named_time.map(|column| (column, kinds.of_feature(column)));
        if self.time == Time::Sorted && !splits.contains(&true) {
            let is_unread_date = |&column: &usize| {
                matches!(layout.types[column], ColumnType::Date(_) | ColumnType::SortedDates)
                    && slot_of(column).is_none()
            };
            time_column =
                (0..layout.names.len()).find(is_unread_date).map(|column| (column, Kind::Date));
        }
        let time = time_column.map(|(column, _)| slot_of(column).unwrap_or(slots.len()));
        if time == Some(slots.len()) {
            slots.extend(time_column);
        }

        let is_nested = |column: usize| layout.types[column] == ColumnType::Other;
        if let Some(&(column, _)) = slots.iter().find(|&&(column, _)| is_nested(column)) {
            return Err(ColumnError::NestedColumn(shortened(&layout.names[column])).into());
        }
        if slots.is_empty() {
            // Rows still have to be counted.
            slots.push((
                (0..layout.names.len()).find(|&column| !is_nested(column)).unwrap_or(0),
                Kind::Text,
            ));
        }
        Ok(Assignment {
            is_categorical: slots.iter().map(|&(_, kind)| kind == Kind::Text).collect(),
            slots,
            features: columns.features.len(),
            targets: columns.targets.len(),
            offset,
            guessed,
            are_named: self.features.is_some(),
            time,
            unfit: columns.unfit,
        })
    }

    /// Finds each role's columns, and refuses a column with two.
    fn find_columns(&self, Layout { names, unfit, .. }: &Layout) -> Result<Columns, DataError> {
        let mut jobs: Vec<Option<&'static str>> = vec![None; names.len()];
        let mut claim =
            |wanted: &[String], second: &'static str| -> Result<Vec<usize>, DataError> {
                let columns = find_names(names, wanted)?;
                for &column in &columns {
                    if let Some(first) = jobs[column].replace(second) {
                        let column = shortened(&names[column]);
                        return Err(ColumnError::ConflictingRoles { column, first, second }.into());
                    }
                }
                Ok(columns)
            };
        let targets = claim(&self.targets, "a target")?;
        let weight = claim(self.row_weights.as_slice(), "the row weights")?.pop();
        let offset = match &self.offset {
            Some(offset) => claim(std::slice::from_ref(&offset.column), offset.kind.role())?.pop(),
            None => None,
        };
        let group = claim(self.group.as_slice(), "the group")?.pop();
        let fold = claim(self.fold.as_slice(), "the fold")?.pop();
        let words = claim(&self.words, "free text")?;
        let mut chosen = None;
        if let Some(mut features) = self.features.clone() {
            // Naming a column of words among the features as well is no conflict.
            features.retain(|name| {
                !find_names(names, &[name]).is_ok_and(|found| words.contains(&found[0]))
            });
            chosen = Some(claim(&features, "a feature")?);
        }
        // Ignoring a name ignores every column that has it, which is how a duplicate is left out.
        let mut ignored = self.ignore.clone();
        ignored.retain(|name| names.iter().filter(|known| *known == name).count() <= 1);
        claim(&ignored, "ignored")?;

        let is_free = |&column: &usize| {
            jobs[column].is_none()
                && !names[column].is_empty()
                && !self.ignore.contains(&names[column])
        };
        let is_fit = |column: &usize| unfit.binary_search_by_key(column, |own| own.0).is_err();
        let unfit = unfit
            .iter()
            .copied()
            .filter(|(column, _)| chosen.is_none() && is_free(column))
            .collect();
        let mut features =
            chosen.unwrap_or_else(|| (0..names.len()).filter(is_free).filter(is_fit).collect());
        features.extend(&words);
        find_names(names, &features.iter().map(|&column| &names[column]).collect::<Vec<_>>())?;
        Ok(Columns { features, words, targets, weight, offset, label: group.or(fold), unfit })
    }
}

/// The positions of the columns with each role.
struct Columns {
    /// With the `words` last.
    features: Vec<usize>,
    words: Vec<usize>,
    targets: Vec<usize>,
    weight: Option<usize>,
    offset: Option<usize>,
    /// The group or the fold.
    label: Option<usize>,
    unfit: Vec<(usize, LeftOut)>,
}
