//! From the names that a caller gives to the columns that are read.

use super::layout::{ColumnType, Layout};
use super::names::{is_code_name, is_date_name, is_time_name};
use super::plan::Kind;
use super::{ColumnRoles, Format, LeftOut, Time, libsvm};
use crate::error::shortened;
use crate::{ColumnError, DataError, FileError, find_names};

/// The columns to read, as slots: features, then targets, then any weight and offset, then any label or time.
#[derive(Debug)]
pub(super) struct Assignment {
    pub(super) slots: Vec<(usize, Kind)>,
    pub(super) features: usize,
    pub(super) targets: usize,
    /// The slot of the offset.
    pub(super) offset: Option<usize>,
    /// For each slot, whether the caller said that it is text.
    pub(super) is_categorical: Vec<bool>,
    /// The slots of the features and targets that the caller did not say are quantities.
    pub(super) guessed: Vec<usize>,
    /// Whether the caller named the features.
    pub(super) are_named: bool,
    /// The slot of the column that was named as the time, or of a date column that is read only
    /// in case the rows are sorted by it.
    pub(super) time: Option<usize>,
    /// Columns that could have been features, each with the reason that it is not.
    pub(super) unfit: Vec<(usize, LeftOut)>,
}

impl ColumnRoles {
    /// The names that the header must hold.
    pub(super) fn wanted(&self) -> Vec<&str> {
        let names = self
            .targets
            .iter()
            .chain(self.features.iter().flatten())
            .chain(&self.group)
            .chain(&self.fold)
            .chain(&self.words);
        names.map(String::as_str).collect()
    }

    pub(super) fn assign(&self, layout: &Layout) -> Result<Assignment, DataError> {
        let has_features = self.features.as_ref().is_none_or(|features| !features.is_empty());
        if layout.format != Format::Libsvm && self.targets.is_empty() && has_features {
            return Err(ColumnError::TargetNeeded.into());
        }
        self.assign_with_any_targets(layout)
    }

    pub(super) fn assign_with_any_targets(&self, layout: &Layout) -> Result<Assignment, DataError> {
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
            vec![libsvm::LABEL.to_owned()]
        } else {
            self.targets.clone()
        };
        Self { targets, features: Some(Vec::new()), ..self.clone() }.assign_to(layout)
    }

    fn assign_to(
        &self,
        Layout { names, types, unfit, .. }: &Layout,
    ) -> Result<Assignment, DataError> {
        let splits =
            [self.group.is_some(), self.fold.is_some(), matches!(self.time, Time::Column(_))];
        DataError::require(
            "groups, given folds and a time",
            splits.into_iter().filter(|&is_given| is_given).count() <= 1,
            "used one at a time",
        )?;
        let mut jobs: Vec<Option<&'static str>> = vec![None; names.len()];
        let mut claim =
            |wanted: &[String], second: &'static str| -> Result<Vec<usize>, DataError> {
                let columns = find_names(names, wanted)?;
                for &column in &columns {
                    if let Some(first) = jobs[column].replace(second) {
                        return Err(ColumnError::ConflictingRoles {
                            column: shortened(&names[column]),
                            first,
                            second,
                        }
                        .into());
                    }
                }
                Ok(columns)
            };
        let targets = claim(&self.targets, "a target")?;
        let weight = claim(self.row_weights.as_slice(), "the row weights")?;
        let offset = match &self.offset {
            Some(offset) => claim(std::slice::from_ref(&offset.column), offset.kind.role())?.pop(),
            None => None,
        };
        let label =
            [claim(self.group.as_slice(), "the group")?, claim(self.fold.as_slice(), "the fold")?]
                .concat();
        // Naming a column of words among the features as well is no conflict.
        let words = claim(&self.words, "free text")?;
        let is_other = |name: &&String| {
            !find_names(names, &[name]).is_ok_and(|found| words.contains(&found[0]))
        };
        let chosen = self
            .features
            .as_ref()
            .map(|features| features.iter().filter(is_other).cloned().collect::<Vec<_>>());
        let chosen = chosen.map(|features| claim(&features, "a feature")).transpose()?;
        // Ignoring a name ignores every column that has it, which is how a duplicate is left out.
        let is_ignored = |column: usize| self.ignore.contains(&names[column]);
        let repeated = |name: &&String| names.iter().filter(|known| known == name).count() > 1;
        claim(
            &self.ignore.iter().filter(|name| !repeated(name)).cloned().collect::<Vec<_>>(),
            "ignored",
        )?;

        let is_free = |&column: &usize| {
            jobs[column].is_none() && !names[column].is_empty() && !is_ignored(column)
        };
        let is_nested = |&column: &usize| types[column] == ColumnType::Other;
        let is_fit = |column: &usize| unfit.binary_search_by_key(column, |own| own.0).is_err();
        let (unfit, mut features) = match chosen {
            Some(features) => (Vec::new(), features),
            None => (
                unfit.iter().copied().filter(|(column, _)| is_free(column)).collect(),
                (0..names.len()).filter(is_free).filter(is_fit).collect(),
            ),
        };
        features.extend(&words);
        find_names(names, &features.iter().map(|&column| &names[column]).collect::<Vec<_>>())?;

        let mut categorical = find_names(names, &self.categorical)?;
        categorical.sort_unstable();
        let mut numeric = find_names(names, &self.numeric)?;
        numeric.sort_unstable();
        let is_numeric = |column: usize| numeric.binary_search(&column).is_ok();
        if let Some(&column) = categorical.iter().find(|&&column| is_numeric(column)) {
            return Err(ColumnError::ConflictingRoles {
                column: shortened(&names[column]),
                first: "categorical",
                second: "numeric",
            }
            .into());
        }
        let slot = |column: usize, unless_categorical: Kind| {
            (
                column,
                if categorical.binary_search(&column).is_ok() {
                    Kind::Text
                } else {
                    unless_categorical
                },
            )
        };
        let named_time = if let Time::Column(name) = &self.time {
            find_names(names, &[name])?.pop()
        } else {
            None
        };
        let feature = |&column: &usize| {
            let kind = match types[column] {
                _ if words.contains(&column) => return (column, Kind::Words),
                ColumnType::Duration => Kind::Duration,
                _ if is_numeric(column) => Kind::Number,
                ColumnType::Date(_) => Kind::Date,
                ColumnType::Category if named_time != Some(column) => Kind::Text,
                // Only a clock gives such numbers under such a name.
                ColumnType::Float
                    if is_date_name(&names[column]) || is_time_name(&names[column]) =>
                {
                    Kind::UnixOrNumber
                }
                ColumnType::Float => Kind::Number,
                _ if is_date_name(&names[column]) => Kind::DateOrNumber,
                ColumnType::Text if named_time != Some(column) => Kind::Code,
                _ if is_time_name(&names[column]) && !is_code_name(&names[column]) => {
                    Kind::UnixOrNumber
                }
                _ if named_time == Some(column) => return (column, Kind::Number),
                _ if is_code_name(&names[column]) => Kind::Code,
                _ => Kind::NumberOrCode,
            };
            slot(column, kind)
        };
        let target = |&column: &usize| {
            let kind = match types[column] {
                ColumnType::Duration => Kind::Duration,
                _ if is_numeric(column) => Kind::Number,
                ColumnType::Text => Kind::Code,
                ColumnType::Category => Kind::Text,
                _ => Kind::Number,
            };
            slot(column, kind)
        };
        let mut slots: Vec<(usize, Kind)> = features.iter().map(feature).collect();
        slots.extend(targets.iter().map(target));
        let guessed = (0..slots.len()).filter(|&slot| !is_numeric(slots[slot].0)).collect();
        slots.extend(weight.into_iter().map(|column| (column, Kind::Weight)));
        let offset = offset.map(|column| {
            slots.push((column, Kind::Number));
            slots.len() - 1
        });
        slots.extend(label.into_iter().map(|column| (column, Kind::Label)));
        let is_unread_date = |&column: &usize| {
            matches!(types[column], ColumnType::Date(_) | ColumnType::SortedDates)
                && slots.iter().all(|&(read, _)| read != column)
        };
        let may_be_sorted = self.time == Time::Sorted && !splits.contains(&true);
        let time =
            named_time.or_else(|| (0..names.len()).filter(|_| may_be_sorted).find(is_unread_date));
        let time = time.map(|column| {
            slots.iter().position(|&(read, _)| read == column).unwrap_or_else(|| {
                slots.push(if named_time.is_some() {
                    feature(&column)
                } else {
                    (column, Kind::Date)
                });
                slots.len() - 1
            })
        });
        if let Some(&(column, _)) = slots.iter().find(|(column, _)| is_nested(column)) {
            return Err(ColumnError::NestedColumn(shortened(&names[column])).into());
        }
        if slots.is_empty() {
            // Rows still have to be counted.
            slots.push((
                (0..names.len()).find(|column| !is_nested(column)).unwrap_or(0),
                Kind::Text,
            ));
        }
        let is_categorical = slots.iter().map(|&(_, kind)| kind == Kind::Text).collect();
        Ok(Assignment {
            slots,
            features: features.len(),
            targets: targets.len(),
            offset,
            is_categorical,
            guessed,
            are_named: self.features.is_some(),
            time,
            unfit,
        })
    }
}
