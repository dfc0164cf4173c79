//! Rows of features and targets, from arrays or from a table, in memory or read again at need.

mod runs;
mod subset;

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use ndarray::{ArrayView2, Axis, CowArray, Dimension, Ix2};
use rayon::prelude::*;

use crate::partition::Partition;
use crate::table::Table;
use crate::{Column, DataError, Schema, limits};
pub(crate) use runs::Run;
pub(crate) use subset::Selection;
pub use subset::{Arrays, Piece, Subset, Tile};

/// Named features and targets, with optional row weights, groups or folds. Clones share the rows.
#[derive(Debug, Clone)]
pub struct Dataset<'a> {
    pub(crate) schema: Schema,
    pub(crate) storage: Storage<'a>,
    pub(crate) rows: usize,
    pub(crate) labels: Labels,
    /// The distinct values of a single numeric target, sorted, if it has few enough to be classes.
    pub(crate) target_values: Option<Vec<f64>>,
    pub(crate) memory_limit: Option<usize>,
}

#[derive(Debug, Clone)]
pub(crate) enum Storage<'a> {
    Arrays(Held<'a>),
    Table(Arc<Table>),
}

/// `CowArray`, spelt out so that its lifetime can shorten as a reference's does.
type Matrix<'a> = ndarray::ArrayBase<ndarray::CowRepr<'a, f64>, Ix2, f64>;

#[derive(Debug, Clone)]
pub(crate) struct Held<'a> {
    x: Arc<Matrix<'a>>,
    y: Arc<Matrix<'a>>,
    weights: Option<Arc<[f64]>>,
    labels: Arc<[usize]>,
}

/// What the rows' labels mean, with the number of rows that has each.
#[derive(Debug, Clone)]
pub(crate) enum Labels {
    None,
    Groups(Vec<usize>),
    Folds(Vec<usize>),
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
        let (x, mut y) = (x.into(), y.into().into_dyn());
        if y.ndim() == 1 {
            y = y.insert_axis(Axis(1));
        }
        let found = y.ndim();
        let y = y.into_dimensionality::<Ix2>().map_err(|_| DataError::Shape {
            what: "target dimensions",
            expected: 2,
            found,
        })?;
        DataError::expect_size("target rows", x.nrows(), y.nrows())?;
        DataError::expect_size("or more targets", y.ncols().max(1), y.ncols())?;
        match x.dim() {
            (0, _) => return Err(DataError::NoRows),
            (_, 0) => return Err(DataError::NoFeatures),
            _ => check_finite("x", x.view()).and(check_finite("y", y.view()))?,
        }
        let columns = (1..=x.ncols()).map(|number| Column::number(format!("x{number}"))).collect();
        let targets = (1..=y.ncols())
            .map(|number| if y.ncols() == 1 { "y".to_owned() } else { format!("y{number}") })
            .collect();
        let mut target_values = (y.ncols() == 1).then(Vec::new);
        y.iter().for_each(|&value| note_distinct(&mut target_values, value));
        Ok(Self {
            schema: Schema {
                columns,
                targets,
                classes: None,
                missing: crate::table::usual_missing(),
            },
            rows: x.nrows(),
            storage: Storage::Arrays(Held {
                x: Arc::new(x),
                y: Arc::new(y),
                weights: None,
                labels: Arc::default(),
            }),
            labels: Labels::None,
            target_values,
            memory_limit: None,
        })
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
        let slots = self
            .schema
            .columns
            .iter_mut()
            .map(|column| &mut column.name)
            .chain(&mut self.schema.targets);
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
        let held = self.held("row weights", weights.len())?;
        held.weights = Some(weights.into());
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
                self.schema.classes = Some(values.iter().map(f64::to_string).collect())
            }
            _ => return Err(DataError::TooManyClasses(name)),
        }
        Ok(self)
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

    /// The number of groups, if the rows have any.
    pub fn groups(&self) -> Option<usize> {
        if let Labels::Groups(sizes) = &self.labels { Some(sizes.len()) } else { None }
    }

    /// Whether the rows carry their own folds.
    pub fn has_folds(&self) -> bool {
        matches!(self.labels, Labels::Folds(_))
    }

    /// Whether the rows carry weights.
    pub fn has_weights(&self) -> bool {
        match &self.storage {
            Storage::Arrays(held) => held.weights.is_some(),
            Storage::Table(table) => table.row_format.weight.is_some(),
        }
    }

    /// The bytes that a job may use, and how many of them the rows take, if there is a limit.
    pub fn memory(&self) -> Option<(usize, usize)> {
        let held = if let Storage::Table(table) = &self.storage { table.bytes_held() } else { 0 };
        self.memory_limit.map(|limit| (limit, held))
    }

    /// All the rows.
    pub fn all(&'a self) -> Subset<'a> {
        Subset::new(
            self,
            Arc::new(Partition::whole(self.rows)),
            Selection::Development { without: None },
        )
    }

    fn held(&mut self, what: &'static str, count: usize) -> Result<&mut Held<'a>, DataError> {
        DataError::expect_size(what, self.rows, count)?;
        match &mut self.storage {
            Storage::Arrays(held) => Ok(held),
            Storage::Table(_) => {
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
            number
        });
        self.held("labels", labels.len())?.labels = numbered.collect();
        Ok(sizes)
    }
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

fn check_finite(array: &'static str, values: ArrayView2<f64>) -> Result<(), DataError> {
    let rows = ((1 << 16) / values.ncols()).max(1);
    let blocks: Vec<_> = values.axis_chunks_iter(Axis(0), rows).collect();
    // A sum is vectorised, and is finite only if every term is.
    let stray =
        blocks.par_iter().enumerate().filter(|(_, block)| !block.sum().is_finite()).find_map_first(
            |(index, block)| {
                block
                    .indexed_iter()
                    .find(|(_, value)| !value.is_finite())
                    .map(|((row, column), _)| (index * rows + row, column))
            },
        );
    stray.map_or(Ok(()), |(row, column)| Err(DataError::NotFinite { array, row, column }))
}
