//! From the names that a caller gives to the columns that are read.

use super::layout::Layout;
use super::looks::is_id_name;
use super::plan::Kind;
use super::{ColumnRoles, Format, libsvm};
use crate::text::shortened;
use crate::{DataError, find_names};

/// The columns to read, as slots: features, then targets, then any weight, then any label.
#[derive(Debug)]
pub(super) struct Assignment {
    pub(super) slots: Vec<(usize, Kind)>,
    pub(super) features: usize,
    pub(super) targets: usize,
    /// For each slot, whether the caller said that it is text.
    pub(super) is_categorical: Vec<bool>,
    /// Whether the caller named the features.
    pub(super) are_named: bool,
}

impl ColumnRoles {
    /// The names that the header must hold.
    pub(super) fn wanted(&self) -> Vec<&str> {
        let names = self
            .targets
            .iter()
            .chain(self.features.iter().flatten())
            .chain(&self.group)
            .chain(&self.fold);
        names.map(String::as_str).collect()
    }

    pub(super) fn assign(&self, layout: &Layout) -> Result<Assignment, DataError> {
        let chooses_features = self.features.as_ref().is_some_and(|features| !features.is_empty());
        if layout.format == Format::Delimited {
            let needs_target =
                self.targets.is_empty() && (chooses_features || self.features.is_none());
            return if needs_target {
                Err(DataError::TargetNeeded)
            } else {
                self.assign_to(&layout.names)
            };
        }
        if chooses_features || !self.ignore.is_empty() {
            return Err(DataError::NotForLibsvm("a choice of features"));
        }
        let targets = if self.targets.is_empty() {
            vec![libsvm::LABEL.to_owned()]
        } else {
            self.targets.clone()
        };
        Self { targets, features: Some(Vec::new()), ..self.clone() }.assign_to(&layout.names)
    }

    fn assign_to(&self, names: &[String]) -> Result<Assignment, DataError> {
        DataError::require(
            "groups and given folds",
            self.group.is_none() || self.fold.is_none(),
            "used one at a time",
        )?;
        let mut jobs: Vec<Option<&'static str>> = vec![None; names.len()];
        let mut claim = |wanted: &[String], second: &'static str| {
            let columns = find_names(names, wanted)?;
            for &column in &columns {
                if let Some(first) = jobs[column].replace(second) {
                    return Err(DataError::ConflictingRoles {
                        column: shortened(&names[column]),
                        first,
                        second,
                    });
                }
            }
            Ok(columns)
        };
        let targets = claim(&self.targets, "a target")?;
        let weight = claim(self.row_weights.as_slice(), "the row weights")?;
        let label =
            [claim(self.group.as_slice(), "the group")?, claim(self.fold.as_slice(), "the fold")?]
                .concat();
        let chosen =
            self.features.as_ref().map(|features| claim(features, "a feature")).transpose()?;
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
        let features = chosen.unwrap_or_else(|| (0..names.len()).filter(is_free).collect());
        find_names(names, &features.iter().map(|&column| &names[column]).collect::<Vec<_>>())?;

        let mut categorical = find_names(names, &self.categorical)?;
        categorical.sort_unstable();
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
        let feature = |&column: &usize| {
            slot(column, if is_id_name(&names[column]) { Kind::Code } else { Kind::NumberOrCode })
        };
        let mut slots: Vec<(usize, Kind)> = features.iter().map(feature).collect();
        slots.extend(targets.iter().map(|&column| slot(column, Kind::Number)));
        slots.extend(weight.into_iter().map(|column| (column, Kind::Weight)));
        slots.extend(label.into_iter().map(|column| (column, Kind::Label)));
        if slots.is_empty() {
            // Rows still have to be counted.
            slots.push((0, Kind::Text));
        }
        let is_categorical = slots.iter().map(|&(_, kind)| kind == Kind::Text).collect();
        Ok(Assignment {
            slots,
            features: features.len(),
            targets: targets.len(),
            is_categorical,
            are_named: self.features.is_some(),
        })
    }
}
