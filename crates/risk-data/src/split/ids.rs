//! Columns of IDs. One that settles the target would let a model look the answer up, so it becomes the group.

use std::sync::Arc;

use crate::schema::{Column, Labels, Origin};
use crate::store::{Shelf, SpareId};
use crate::table::is_code_name;
use crate::{Batch, DataError, Dataset};

/// An ID settles the target if less than this share of the target's variation lies within IDs.
const SETTLED_SHARE: f64 = 0.05;

/// A column with fewer IDs that repeat is a category like any other, and could not be split.
const LEAST_IDS: usize = 10;

/// Text under any other name is taken for IDs only if it has this many levels, with at most so many rows in each,
/// and leaves less than this share within them.
const LEAST_UNNAMED_IDS: usize = 50;
const MOST_UNNAMED_ROWS: usize = 30;
const UNNAMED_SHARE: f64 = 0.005;

/// Rows in time order are a panel of series if each ID has about this many.
const LEAST_PERIODS: usize = 4;

/// A column of IDs that settles the target.
#[derive(Debug, Clone, PartialEq)]
pub struct SettlingId {
    /// Its name.
    pub column: String,
    /// The share of the target's variation that lies within IDs, among those with two or more rows.
    pub share_within: f64,
}

/// Where one column's IDs are.
enum Ids<'d> {
    /// Its position among the text columns, and its first code.
    Feature {
        column: &'d Column,
        position: usize,
        first: u32,
    },
    Spare(&'d SpareId),
}

impl Ids<'_> {
    fn name(&self) -> &str {
        match self {
            Self::Feature { column, .. } => &column.name,
            Self::Spare(spare) => &spare.name,
        }
    }

    fn count(&self) -> usize {
        match self {
            Self::Feature { column, .. } => column.levels.as_ref().map_or(0, Vec::len),
            Self::Spare(spare) => spare.count,
        }
    }

    /// The share within them, below which they settle the target.
    fn settled_share(&self) -> f64 {
        match self {
            Self::Feature { column, .. } if column.origin != Origin::Id => UNNAMED_SHARE,
            _ => SETTLED_SHARE,
        }
    }

    /// Hands `visit` each batch with its rows' IDs, which are past the count where they are missing.
    fn for_each(
        &self,
        dataset: &Dataset,
        mut visit: impl FnMut(&Batch, &[u32]) -> Result<(), DataError>,
    ) -> Result<(), DataError> {
        let (rows, mut buffer) = (dataset.all(), Vec::new());
        rows.for_all_batches(|batch| match self {
            Self::Feature { position, first, .. } => {
                buffer.clear();
                buffer.extend((0..batch.rows()).map(|row| batch.codes_of(row)[*position] - first));
                visit(batch, &buffer)
            }
            Self::Spare(spare) => {
                visit(batch, spare.codes.read(batch.first_row / rows.batch_rows(), &mut buffer)?)
            }
        })
    }

    /// The share of the first target's scatter that lies within IDs, if enough of them repeat.
    fn share_within(&self, dataset: &Dataset) -> Result<Option<f64>, DataError> {
        let mut each = vec![Scatter::default(); self.count()];
        self.for_each(dataset, |batch, ids| {
            for (&id, &target) in ids.iter().zip(batch.targets.column(0)) {
                if let Some(own) = each.get_mut(id as usize) {
                    own.merge(Scatter { rows: 1.0, mean: target, squares: 0.0 });
                }
            }
            Ok(())
        })?;
        each.retain(|own| own.rows > 1.0);
        let mut all = Scatter::default();
        each.iter().for_each(|&own| all.merge(own));
        let within: f64 = each.iter().map(|own| own.squares).sum();
        Ok((each.len() >= LEAST_IDS && all.squares > 0.0).then(|| within / all.squares))
    }

    /// Each row's group, and the size of each. A row with no ID is a group by itself.
    fn groups(&self, dataset: &Dataset) -> Result<(Shelf<f64>, Vec<usize>), DataError> {
        let (mut labels, mut sizes) = (Shelf::new(dataset.is_streamed()), Vec::new());
        let mut numbers = vec![None; self.count()];
        self.for_each(dataset, |_, ids| {
            let mut own = Vec::new();
            for &id in ids {
                let group = numbers
                    .get_mut(id as usize)
                    .map_or(sizes.len(), |known| *known.get_or_insert(sizes.len()));
                sizes.resize(sizes.len().max(group + 1), 0);
                sizes[group] += 1;
                own.push(group as f64);
            }
            labels.push(&own)
        })?;
        Ok((labels, sizes))
    }
}

#[derive(Clone, Copy, Default)]
struct Scatter {
    rows: f64,
    mean: f64,
    squares: f64,
}

impl Scatter {
    fn merge(&mut self, other: Self) {
        let (gap, share) = (other.mean - self.mean, other.rows / (self.rows + other.rows));
        self.squares += other.squares + gap * gap * self.rows * share;
        self.mean += gap * share;
        self.rows += other.rows;
    }
}

impl<'a> Dataset<'a> {
    /// The feature columns that are IDs, by their names and their number of levels.
    pub fn id_columns(&self) -> impl Iterator<Item = &Column> {
        let has_many = |column: &Column| {
            column.levels.as_ref().is_some_and(|levels| levels.len() >= LEAST_IDS)
        };
        self.schema
            .columns
            .iter()
            .filter(move |column| column.origin == Origin::Id && has_many(column))
    }

    /// The same rows, grouped by the levels of the text column called `name`, which stays a feature.
    ///
    /// # Errors
    /// If there is no such column of text, or a temporary file fails.
    pub fn grouped_by_feature(&self, name: &str) -> Result<Self, DataError> {
        let wanted = &self.schema.columns[self.schema.find_column(name)?].name;
        let mut first = 0;
        for (position, column) in self.schema.texts().enumerate() {
            if column.name == *wanted {
                return self.clone().grouped_by(&Ids::Feature { column, position, first }, self);
            }
            first += column.width() as u32;
        }
        Err(DataError::InvalidSetting { name: "a feature that gives the groups", expected: "text" })
    }

    /// With these `ids` of the `whole` dataset as its groups.
    fn grouped_by(mut self, ids: &Ids, whole: &Self) -> Result<Self, DataError> {
        let (labels, sizes) = ids.groups(whole)?;
        self.overlay.labels = Some(Arc::new(labels));
        self.labels = Labels::Groups(sizes);
        self.group = Some(ids.name().to_owned());
        self.time = None;
        Ok(self)
    }

    /// If a column of IDs settles the target: the same rows, with that column as their group and not as a feature.
    ///
    /// That is never done to rows that were given groups, folds or a time, or were said to be independent, nor
    /// to a column that was asked for by name, or is the only feature, or whose IDs are series of a quantity in time.
    ///
    /// # Errors
    /// If a temporary file fails.
    pub fn grouped_by_id(&self) -> Result<Option<(Self, SettlingId)>, DataError> {
        let is_free = matches!(self.labels, Labels::None)
            && self.time.as_ref().is_none_or(|time| !time.is_named);
        if !is_free || self.is_independent || self.schema.targets.is_empty() {
            return Ok(None);
        }
        let has_others = self.schema.columns.len() + self.schema.vocabulary.columns.len() > 1;
        let mut candidates = Vec::new();
        let mut first = 0;
        for (position, column) in self.schema.texts().enumerate() {
            let levels = column.levels.as_ref().map_or(0, Vec::len);
            let may_be_ids = levels >= LEAST_UNNAMED_IDS.max(self.rows() / MOST_UNNAMED_ROWS)
                && !is_code_name(&column.name);
            if (may_be_ids || self.id_columns().any(|id| id.name == column.name))
                && has_others
                && !self.is_asked_for(&column.name)
            {
                candidates.push(Ids::Feature { column, position, first });
            }
            first += column.width() as u32;
        }
        candidates.extend(self.spare_ids.iter().map(Ids::Spare));
        // A person's ID holds those of their visits, so the one with the fewest goes first.
        candidates.sort_by_key(Ids::count);
        for ids in candidates {
            let Some(share_within) =
                ids.share_within(self)?.filter(|&share| share < ids.settled_share())
            else {
                continue;
            };
            // A forecast is for the same IDs, and may know their past.
            let is_quantity = self.schema.classes.is_none()
                && self.target_values().is_none_or(|values| values.len() > 2);
            if self.time.is_some()
                && is_quantity
                && share_within > 0.0
                && self.rows() >= LEAST_PERIODS * ids.count()
            {
                continue;
            }
            let is_kept: Vec<bool> =
                self.schema.columns.iter().map(|column| column.name != ids.name()).collect();
            let dataset = self.with_text_columns(&is_kept)?.grouped_by(&ids, self)?;
            return Ok(Some((dataset, SettlingId { column: ids.name().to_owned(), share_within })));
        }
        Ok(None)
    }
}
