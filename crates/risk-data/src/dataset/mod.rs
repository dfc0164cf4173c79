//! Rows of features and targets, from arrays or from a table, in memory, in a temporary file or on a cluster.

mod arrays;
mod bases;
mod classes;
mod from_arrays;
mod on_cluster;
mod storage;

use std::sync::{Arc, Mutex};

use ndarray::ArrayView1;

use crate::schema::{Labels, TimeColumn};
use crate::store::{Overlay, SpareId};
use crate::survival::Survival;
use crate::table::Table;
use crate::{
    Batch, ColumnRoles, DataError, Input, ReadOptions, Reading, Schema, Stop, TermRequest,
    WeightRules,
};
pub use bases::{Amounts, Base, Bases};
pub use on_cluster::Asked;
pub(crate) use storage::Batches;
pub use storage::Memory;
use storage::Storage;

/// Named features and targets, with optional row weights, offsets, groups or folds. Clones share the rows.
#[derive(Debug, Clone)]
pub struct Dataset<'a> {
    pub(crate) schema: Arc<Schema>,
    pub(crate) overlay: Overlay,
    pub(crate) time: Option<TimeColumn>,
    terms: TermRequest,
    rules: WeightRules,
    bases: Bases,
    is_first_positive: bool,
    storage: Storage<'a>,
    rows: usize,
    pub(crate) labels: Labels,
    /// The column that gives the groups, if one does.
    pub(crate) group: Option<String>,
    /// The number of groups that a census found, where the labels are of folds.
    counted_groups: Option<usize>,
    pub(crate) spare_ids: Vec<SpareId>,
    pub(crate) is_independent: bool,
    are_features_named: bool,
    /// The distinct values of a single numeric target, sorted, if it has few enough to be classes.
    pub(crate) target_values: Option<Vec<f64>>,
    pub(crate) survival: Option<Arc<Survival>>,
    memory_limit: Option<usize>,
    stop: Stop,
}

impl Dataset<'static> {
    /// Reads a table, and says how it was read.
    ///
    /// # Errors
    /// Whatever cannot be read in exactly one way, with its line, column and value.
    pub fn read(
        input: Input,
        roles: &ColumnRoles,
        options: &ReadOptions,
    ) -> Result<(Self, Reading), DataError> {
        let stop = input.stop.clone();
        let to_read = roles.survival.as_ref().map(|columns| columns.to_read(roles)).transpose()?;
        let table = Table::read(input, to_read.as_ref().unwrap_or(roles), options)?;
        let (dataset, reading) = Self::of_table(table, options);
        let mut dataset = Self { are_features_named: roles.features.is_some(), stop, ..dataset };
        if let Some(columns) = &roles.survival {
            dataset = dataset.with_survival_columns(columns)?;
        }
        Ok((dataset, reading))
    }

    /// Reads a table that is only to be split, and so needs no target. Its other columns become features, by
    /// which copies, IDs and panels are found, but only if all of them can be read as such.
    ///
    /// # Errors
    /// As [`read`](Self::read), for the columns that `roles` gives another job.
    pub fn read_to_split(
        input: Input,
        roles: &ColumnRoles,
        options: &ReadOptions,
    ) -> Result<(Self, Reading), DataError> {
        let stop = input.stop.clone();
        let (dataset, reading) =
            Self::of_table(Table::read_to_split(input, roles, options)?, options);
        Ok((dataset.with_stop(stop), reading))
    }

    fn of_table(table: Table, options: &ReadOptions) -> (Self, Reading) {
        let Table { schema, store, lines, labels, group, spare_ids, time, target_values, reading } =
            table;
        let rows = store.rows;
        let storage =
            Storage::Table { store: Arc::new(Mutex::new(Arc::new(store))), lines: Arc::new(lines) };
        let plain = Self::plain(schema, storage, rows);
        let memory_limit = options.budget();
        (Self { time, labels, group, spare_ids, target_values, memory_limit, ..plain }, reading)
    }
}

impl<'a> Dataset<'a> {
    fn plain(schema: Schema, storage: Storage<'a>, rows: usize) -> Self {
        Self {
            schema: Arc::new(schema),
            overlay: Overlay::default(),
            time: None,
            terms: TermRequest::default(),
            rules: WeightRules::default(),
            bases: Bases::new(),
            is_first_positive: false,
            storage,
            rows,
            labels: Labels::None,
            group: None,
            counted_groups: None,
            spare_ids: Vec::new(),
            is_independent: false,
            are_features_named: false,
            target_values: None,
            survival: None,
            memory_limit: None,
            stop: Stop::default(),
        }
    }

    /// Renames the feature columns and the targets.
    ///
    /// # Errors
    /// Unless there is one name for each, and no two are the same.
    pub fn with_names(
        mut self,
        columns: &[impl AsRef<str>],
        targets: &[impl AsRef<str>],
    ) -> Result<Self, DataError> {
        DataError::expect_size("column names", self.schema.columns.len(), columns.len())?;
        DataError::expect_size("target names", self.schema.targets.len(), targets.len())?;
        let names: Vec<&str> =
            columns.iter().map(AsRef::as_ref).chain(targets.iter().map(AsRef::as_ref)).collect();
        crate::text::find_names(&names, &names)?;
        let schema = Arc::make_mut(&mut self.schema);
        let slots =
            schema.columns.iter_mut().map(|column| &mut column.name).chain(&mut schema.targets);
        slots.zip(names).for_each(|(slot, name)| name.clone_into(slot));
        Ok(self)
    }

    /// Makes every job on it heed `stop`.
    pub fn with_stop(self, stop: Stop) -> Self {
        Self { stop, ..self }
    }

    /// The signal that it heeds.
    pub fn stop(&self) -> &Stop {
        &self.stop
    }

    /// Says that its rows are independent, so that no split keeps copies together or groups them by an ID.
    pub fn with_independent_rows(self) -> Self {
        Self { is_independent: true, ..self }
    }

    pub(crate) fn may_have_copies(&self) -> bool {
        !self.is_independent && self.schema.features() + self.schema.vocabulary.words.len() > 0
    }

    /// Whether the caller named the column called `name`: as a feature, or in a term, a rule or a base.
    pub(crate) fn is_asked_for(&self, name: &str) -> bool {
        let in_terms =
            self.terms.smooth.named.iter().chain(self.terms.interact.named.iter().flatten());
        let in_rules = self.rules.penalty_factors.keys().chain(self.rules.bounds.keys());
        let mut asked = in_terms.chain(in_rules).chain(self.bases.keys());
        self.are_features_named
            || asked
                .any(|own| own.split('=').next().is_some_and(|own| own.eq_ignore_ascii_case(name)))
    }

    /// Asks that every fit on it has these curves and products, learnt from that fit's own rows.
    ///
    /// # Errors
    /// If a name is no feature column's, or a curve is asked of text.
    pub fn with_terms(self, request: TermRequest) -> Result<Self, DataError> {
        Ok(Self { terms: request.checked(&self.schema)?, ..self })
    }

    /// The same dataset with only the terms that were named, if any others were to be found.
    pub fn without_auto_terms(&self) -> Option<Self> {
        let mut plain = self.clone();
        plain.terms.smooth.auto = false;
        plain.terms.interact.auto = false;
        (plain.terms != self.terms).then_some(plain)
    }

    /// Asks that every fit on it follows these penalty factors and bounds. The fit checks them.
    pub fn with_weight_rules(self, rules: WeightRules) -> Self {
        Self { rules, ..self }
    }

    /// The penalty factors and bounds that were asked for.
    pub fn weight_rules(&self) -> &WeightRules {
        &self.rules
    }

    /// The curves and products that were asked for, by the positions of their columns.
    pub fn term_request(&self) -> TermRequest<usize> {
        self.terms.positions(&self.schema, false).unwrap_or_default()
    }

    /// Whether a fit on it has curves, products or words.
    pub fn has_terms(&self) -> bool {
        !(self.terms.is_empty() && self.schema.vocabulary.columns.is_empty())
    }

    /// The columns and their names.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The column by which its splits go forwards if they can, if it has one.
    pub fn time(&self) -> Option<&str> {
        self.time.as_ref().map(|time| &*time.name)
    }

    /// Whether that column holds dates, whose times are the days since 1970 began.
    pub fn is_time_a_date(&self) -> bool {
        self.time.as_ref().is_some_and(|time| time.is_date)
    }

    /// The time of each row of one of its batches, if it has that column.
    pub fn times<'b>(&self, batch: &Batch<'b>) -> Option<ArrayView1<'b, f64>> {
        match self.time.as_ref()?.number {
            Some(number) => Some(batch.numbers.index_axis_move(ndarray::Axis(1), number)),
            None => batch.labels,
        }
    }

    /// The column that gives its groups, if one does.
    pub fn group(&self) -> Option<&str> {
        self.group.as_deref()
    }

    /// The number of groups, if the rows have any.
    pub fn groups(&self) -> Option<usize> {
        if let Labels::Groups(sizes) = &self.labels {
            Some(sizes.len())
        } else {
            self.counted_groups
        }
    }

    /// The number of folds, if the rows carry their own.
    pub fn folds(&self) -> Option<usize> {
        if let Labels::Folds(sizes) = &self.labels { Some(sizes.len()) } else { None }
    }
}
