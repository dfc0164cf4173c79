//! Rows of features and targets, from arrays or from a table, in memory, in a temporary file or on a cluster.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use ndarray::{Array2, CowArray, Dimension, Ix2};

use crate::arrays::GivenRows;
use crate::schema::{Labels, TimeColumn, is_mostly_distinct, note_distinct};
use crate::store::{Overlay, Record, Store};
use crate::table::{Lines, Table, usual_missing};
use crate::{
    Batch, Census, Cluster, Column, ColumnRoles, DataError, Input, Offset, OffsetKind, ReadOptions,
    Reading, Remote, Schema, SparseRows, Stop, TermRequest, Vocabulary, WeightRules, limits,
};

/// Named features and targets, with optional row weights, offsets, groups or folds. Clones share the rows.
#[derive(Debug, Clone)]
pub struct Dataset<'a> {
    pub(crate) schema: Arc<Schema>,
    pub(crate) overlay: Overlay,
    pub(crate) time: Option<TimeColumn>,
    terms: TermRequest,
    rules: WeightRules,
    is_first_positive: bool,
    storage: Storage<'a>,
    rows: usize,
    pub(crate) labels: Labels,
    /// The distinct values of a single numeric target, sorted, if it has few enough to be classes.
    target_values: Option<Vec<f64>>,
    memory_limit: Option<usize>,
    stop: Stop,
}

#[derive(Debug, Clone)]
enum Storage<'a> {
    Given(GivenRows<'a>),
    Table { store: Arc<Mutex<Arc<Store>>>, lines: Arc<Lines> },
    Remote(Arc<Remote>),
}

/// A dataset's batches, wherever they were when they were asked for.
#[derive(Debug, Clone)]
pub(crate) enum Batches<'a> {
    Given(&'a GivenRows<'a>),
    Stored(Arc<Store>),
    Remote(&'a Remote),
}

/// What a table takes, and what a job on it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Memory {
    /// The bytes that the whole job may use.
    pub limit: usize,
    /// The bytes of the names of columns and levels.
    pub names: usize,
    /// The bytes of the rows, if they are held.
    pub rows: usize,
    /// The bytes of the largest batch, which each thread holds if the rows are streamed.
    pub batch: usize,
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
        let Table { schema, store, lines, labels, time, target_values, reading } =
            Table::read(input, roles, options)?;
        let rows = store.rows;
        let storage =
            Storage::Table { store: Arc::new(Mutex::new(Arc::new(store))), lines: Arc::new(lines) };
        let plain = Self::plain(schema, storage, rows);
        Ok((
            Self { time, labels, target_values, memory_limit: options.budget(), stop, ..plain },
            reading,
        ))
    }

    /// The table of `census`, whose rows `cluster` holds. A job on it may take this much `memory` here.
    ///
    /// # Errors
    /// Unless it has features, and rows in each of two or more folds.
    pub fn remote(
        census: Census,
        cluster: Arc<dyn Cluster>,
        memory: usize,
    ) -> Result<Self, DataError> {
        let (schema, rows) = (census.schema()?, census.part_rows.iter().sum());
        let labels = Labels::Folds(census.part_rows[1..].to_vec());
        let storage = Storage::Remote(Arc::new(Remote { census, cluster }));
        Ok(Self { labels, memory_limit: Some(memory), ..Self::plain(schema, storage, rows) })
    }
}

impl<'a> Dataset<'a> {
    /// Features `x` (N×d) and targets `y` (N×m, or of length N), owned or borrowed, in any layout.
    /// They are named `x1`, `x2`, … and `y`, or `y1`, `y2`, ….
    ///
    /// # Errors
    /// If the row counts differ, a dimension is zero, or a value is not finite.
    pub fn new<D: Dimension>(
        x: impl Into<CowArray<'a, f64, Ix2>>,
        y: impl Into<CowArray<'a, f64, D>>,
    ) -> Result<Self, DataError> {
        let x = x.into();
        let columns = (1..=x.ncols()).map(|number| Column::number(format!("x{number}"))).collect();
        Self::of(GivenRows::new(x, SparseRows::default(), y.into())?, columns, Vec::new())
    }

    /// Compressed sparse rows `x` with this many `features`, and targets `y`. A feature is named
    /// by its index, and is never scaled.
    ///
    /// # Errors
    /// As [`new`](Self::new), or if `x` is malformed or has more features than the limit.
    pub fn sparse<D: Dimension>(
        x: SparseRows<'a>,
        features: usize,
        y: impl Into<CowArray<'a, f64, D>>,
    ) -> Result<Self, DataError> {
        DataError::require(
            "the number of sparse features",
            features <= limits::SPARSE_INDEX + 1,
            "at most 16,777,217",
        )?;
        let rows = x.starts.len().saturating_sub(1);
        x.check(rows, features)?;
        Self::of(
            GivenRows::new(Array2::zeros((rows, 0)).into(), x, y.into())?,
            Vec::new(),
            (0..features as u32).collect(),
        )
    }

    fn of(
        mut given: GivenRows<'a>,
        columns: Vec<Column>,
        sparse: Vec<u32>,
    ) -> Result<Self, DataError> {
        let (rows, outputs) = given.targets.dim();
        let name = |number: usize| if outputs == 1 { "y".to_owned() } else { format!("y{number}") };
        let schema = Schema {
            columns,
            lifted: if sparse.is_empty() { Vec::new() } else { given.lift() },
            sparse,
            vocabulary: Vocabulary::default(),
            targets: (1..=outputs).map(name).collect(),
            classes: None,
            offset: None,
            missing: usual_missing(),
        };
        match (rows, schema.features()) {
            (0, _) => return Err(DataError::NoRows),
            (_, 0) => return Err(DataError::NoFeatures),
            _ => {}
        }
        let mut target_values = (outputs == 1).then(Vec::new);
        given.targets.iter().for_each(|&value| note_distinct(&mut target_values, value));
        Ok(Self { target_values, ..Self::plain(schema, Storage::Given(given), rows) })
    }

    fn plain(schema: Schema, storage: Storage<'a>, rows: usize) -> Self {
        Self {
            schema: Arc::new(schema),
            overlay: Overlay::default(),
            time: None,
            terms: TermRequest::default(),
            rules: WeightRules::default(),
            is_first_positive: false,
            storage,
            rows,
            labels: Labels::None,
            target_values: None,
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
        crate::find_names(&names, &names)?;
        let schema = Arc::make_mut(&mut self.schema);
        let slots =
            schema.columns.iter_mut().map(|column| &mut column.name).chain(&mut schema.targets);
        slots.zip(names).for_each(|(slot, name)| name.clone_into(slot));
        Ok(self)
    }

    /// Weights the rows of a dataset made from arrays: a whole weight equals repeating the row.
    ///
    /// # Errors
    /// Unless there is one positive, finite weight for each row.
    pub fn with_weights(mut self, weights: Vec<f64>) -> Result<Self, DataError> {
        DataError::require(
            "row weights",
            weights.iter().all(|&weight| weight > 0.0 && weight.is_finite()),
            "positive and finite",
        )?;
        let given = self.given("row weights", weights.len())?;
        given.weights = Some(weights.into());
        Ok(self)
    }

    /// Gives each row of a dataset made from arrays one of `values`, as its offset or its exposure.
    ///
    /// # Errors
    /// Unless there is one finite value for each row, and each exposure is positive.
    pub fn with_offsets(mut self, kind: OffsetKind, values: &[f64]) -> Result<Self, DataError> {
        let offset = Offset::unnamed(kind);
        let added = values
            .iter()
            .enumerate()
            .map(|(row, &value)| offset.of(value, || format!("row {row}")));
        self.given("offsets", values.len())?.offsets = Some(added.collect::<Result<_, _>>()?);
        Arc::make_mut(&mut self.schema).offset = Some(offset);
        Ok(self)
    }

    /// Gives each row of a dataset made from arrays a group. No split divides a group.
    ///
    /// # Errors
    /// Unless there is one label for each row.
    pub fn with_groups(mut self, groups: &[impl Hash + Eq]) -> Result<Self, DataError> {
        self.labels = Labels::Groups(self.set_labels(groups)?);
        Ok(self)
    }

    /// Gives each row of a dataset made from arrays a fold, for [`Splitting::Given`](crate::Splitting::Given).
    ///
    /// # Errors
    /// Unless there is one label for each row.
    pub fn with_folds(mut self, folds: &[impl Hash + Eq]) -> Result<Self, DataError> {
        self.labels = Labels::Folds(self.set_labels(folds)?);
        Ok(self)
    }

    /// Treats the values of the one numeric target as class labels, sorted by value.
    ///
    /// # Errors
    /// If there are several targets, or too many distinct values.
    pub fn with_classes(mut self) -> Result<Self, DataError> {
        let name = self.schema.targets.first().cloned().unwrap_or_default();
        match &self.target_values {
            _ if self.schema.classes.is_some() => {}
            _ if self.schema.targets.len() != 1 => {
                return Err(DataError::SeveralClassTargets(name));
            }
            Some(values) if !is_mostly_distinct(values.len(), self.rows) => {
                Arc::make_mut(&mut self.schema).classes =
                    Some(values.iter().map(f64::to_string).collect())
            }
            _ => return Err(DataError::TooManyClasses(name)),
        }
        Ok(self)
    }

    /// Treats the values of the one numeric target as classes with these `labels`, in the order of the values.
    ///
    /// # Errors
    /// Unless there is one target, and one distinct label for each of its values.
    pub fn with_class_labels(mut self, labels: Vec<String>) -> Result<Self, DataError> {
        let name = self.schema.targets.first().cloned().unwrap_or_default();
        if self.schema.targets.len() != 1 {
            return Err(DataError::SeveralClassTargets(name));
        }
        let values = self.target_values.as_ref().ok_or(DataError::TooManyClasses(name))?;
        let distinct = labels.iter().collect::<std::collections::HashSet<_>>().len();
        [labels.len(), distinct].into_iter().try_for_each(|found| {
            DataError::expect_size("distinct class labels", values.len(), found)
        })?;
        Arc::make_mut(&mut self.schema).classes = Some(labels);
        Ok(self)
    }

    /// Makes every job on it heed `stop`.
    pub fn heeding(self, stop: Stop) -> Self {
        Self { stop, ..self }
    }

    /// The signal that it heeds.
    pub fn stop(&self) -> &Stop {
        &self.stop
    }

    /// Asks that every fit on it has these curves and products, learnt from that fit's own rows.
    ///
    /// # Errors
    /// If a name is no feature column's, or a curve is asked of text.
    pub fn with_terms(self, request: TermRequest) -> Result<Self, DataError> {
        Ok(Self { terms: request.checked(&self.schema)?, ..self })
    }

    /// Asks that every fit on it follows these penalty factors and bounds. The fit checks them.
    pub fn with_weight_rules(self, rules: WeightRules) -> Self {
        Self { rules, ..self }
    }

    /// The penalty factors and bounds that were asked for.
    pub fn weight_rules(&self) -> &WeightRules {
        &self.rules
    }

    /// Of the target's two classes, makes `class` the one whose odds are modelled. By default it is the last.
    ///
    /// # Errors
    /// As [`with_classes`](Self::with_classes), or unless there are two, and this is one of them.
    pub fn with_positive(self, class: &str) -> Result<Self, DataError> {
        let dataset = self.with_classes()?;
        let classes = dataset.schema.classes.as_deref().unwrap_or_default();
        match crate::find_level(classes, class, crate::Matching::AsWritten)
            .filter(|_| classes.len() == 2)
        {
            Some(position) => Ok(Self { is_first_positive: position == 0, ..dataset }),
            None => Err(DataError::UnknownPositive {
                class: class.to_owned(),
                classes: classes.to_vec(),
            }),
        }
    }

    /// Something for `each` class, reordered so that the positive one of two is last.
    pub fn positive_last<T>(&self, mut each: Vec<T>) -> Vec<T> {
        if self.is_first_positive {
            each.reverse();
        }
        each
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

    /// The distinct values of a single numeric target, sorted, unless there are over [`limits::CLASSES`].
    pub fn target_values(&self) -> Option<&[f64]> {
        self.target_values.as_deref()
    }

    /// The value that stands for each class among the targets of a [`Batch`], if they are classes.
    pub fn class_values(&self) -> Option<Vec<f64>> {
        let positions = (0..self.schema.classes.as_ref()?.len()).map(|class| class as f64);
        Some(self.target_values.clone().unwrap_or_else(|| positions.collect()))
    }

    /// The number of groups, if the rows have any.
    pub fn groups(&self) -> Option<usize> {
        if let Labels::Groups(sizes) = &self.labels { Some(sizes.len()) } else { None }
    }

    /// The number of folds, if the rows carry their own.
    pub fn folds(&self) -> Option<usize> {
        if let Labels::Folds(sizes) = &self.labels { Some(sizes.len()) } else { None }
    }

    /// Whether the rows carry weights.
    pub fn has_weights(&self) -> bool {
        match self.batches() {
            Batches::Given(given) => given.weights.is_some(),
            Batches::Stored(store) => store.layout.has_weight,
            Batches::Remote(remote) => remote.census.has_weights,
        }
    }

    /// The number of values that its sparse features have.
    pub fn sparse_values(&self) -> usize {
        match self.batches() {
            Batches::Given(given) => given.sparse_values(),
            Batches::Stored(store) => store.sparse_values(),
            Batches::Remote(remote) => remote.census.sparse.1,
        }
    }

    /// What the table takes, if it was read under a limit on memory.
    pub fn memory(&self) -> Option<Memory> {
        let (rows, batch) = match self.batches() {
            Batches::Given(_) => return None,
            Batches::Stored(store) => store.bytes(),
            Batches::Remote(_) => (0, 0),
        };
        Some(Memory { limit: self.memory_limit?, names: self.schema.bytes(), rows, batch })
    }

    /// Its rows, if a cluster holds them.
    pub fn remote_rows(&self) -> Option<&Remote> {
        if let Storage::Remote(remote) = &self.storage { Some(remote) } else { None }
    }

    /// Whether the rows are in a temporary file, and not in memory.
    pub fn is_streamed(&self) -> bool {
        matches!(self.batches(), Batches::Stored(store) if store.is_spilled)
    }

    /// Moves a table's rows to a temporary file if `is_streamed`, and else into memory, for this
    /// dataset and its clones. That changes no result. Splits made earlier keep the rows as they were.
    ///
    /// # Errors
    /// If the file cannot be written or read.
    pub fn set_streamed(&self, is_streamed: bool) -> Result<(), DataError> {
        if let Storage::Table { store, .. } = &self.storage {
            let mut store = store.lock().unwrap_or_else(PoisonError::into_inner);
            if store.is_spilled != is_streamed {
                *store = Arc::new(store.moved(is_streamed)?);
            }
        }
        Ok(())
    }

    /// The line of the table on which `row` starts, for an error to point at. It costs a pass.
    pub fn line_of(&self, row: usize) -> Option<usize> {
        self.lines()?.line_of(row)
    }

    /// Where `row` is, in words: its line or, if the rows are not from a table, its position.
    pub fn place_of(&self, row: usize) -> String {
        self.lines().map_or_else(|| format!("row {row}"), |lines| lines.place_of(row))
    }

    pub(crate) fn lines(&self) -> Option<&Lines> {
        if let Storage::Table { lines, .. } = &self.storage { Some(lines) } else { None }
    }

    pub(crate) fn batches(&self) -> Batches<'_> {
        match &self.storage {
            Storage::Given(given) => Batches::Given(given),
            Storage::Remote(remote) => Batches::Remote(remote),
            Storage::Table { store, .. } => {
                Batches::Stored(Arc::clone(&store.lock().unwrap_or_else(PoisonError::into_inner)))
            }
        }
    }

    fn given(&mut self, what: &'static str, count: usize) -> Result<&mut GivenRows<'a>, DataError> {
        DataError::expect_size(what, self.rows, count)?;
        match &mut self.storage {
            Storage::Given(given) => Ok(given),
            Storage::Table { .. } | Storage::Remote(_) => {
                Err(DataError::InvalidSetting { name: what, expected: "a column, for a table" })
            }
        }
    }

    /// Numbers the labels in order of appearance, and returns how many rows have each.
    fn set_labels(&mut self, labels: &[impl Hash + Eq]) -> Result<Vec<usize>, DataError> {
        let (mut numbers, mut sizes) = (HashMap::new(), Vec::new());
        let numbered = labels.iter().map(|label| {
            let number = *numbers.entry(label).or_insert(sizes.len());
            sizes.resize(numbers.len(), 0);
            sizes[number] += 1;
            number as f64
        });
        self.given("labels", labels.len())?.labels = Some(numbered.collect());
        Ok(sizes)
    }
}

impl Batches<'_> {
    /// The rows in each batch but the last.
    pub(crate) fn batch_rows(&self) -> usize {
        match self {
            Self::Given(given) => given.batch_rows(),
            Self::Stored(store) => store.batch_rows,
            Self::Remote(_) => usize::MAX,
        }
    }

    pub(crate) fn held(&self, index: usize) -> Option<Batch<'_>> {
        match self {
            Self::Given(given) => Some(given.batch(index)),
            Self::Stored(store) => store.held(index),
            Self::Remote(_) => None,
        }
    }

    pub(crate) fn read<'r>(
        &'r self,
        index: usize,
        buffer: &'r mut Record,
    ) -> Result<Batch<'r>, DataError> {
        match self {
            Self::Given(given) => Ok(given.batch(index)),
            Self::Stored(store) => store.read(index, buffer),
            Self::Remote(_) => Err(DataError::Remote),
        }
    }
}
