//! Datasets made from arrays, and what is given for each of their rows.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use ndarray::{Array2, CowArray, Dimension, Ix2};

use super::arrays::GivenRows;
use super::{Dataset, Storage};
use crate::options::usual_missing;
use crate::schema::{Column, Labels, note_distinct};
use crate::{ColumnError, DataError, Offset, OffsetFaults, OffsetKind, Schema, SparseRows, limits};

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
        let dataset = Self::unscanned(x, y)?;
        if let Storage::Given(given) = &dataset.storage {
            given.check_numbers()?;
        }
        Ok(dataset)
    }

    /// The same, less a pass over `x`. A fit refuses a value that is not finite, but names only its column.
    ///
    /// # Errors
    /// As [`new`](Self::new), but for the values of `x`.
    pub fn unscanned<D: Dimension>(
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
        let rows = x.check(features)?;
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

            targets: (1..=outputs).map(name).collect(),

            missing: usual_missing(),
            ..Schema::default()
        };
        match (rows, schema.features()) {
            (0, _) => return Err(DataError::NoRows),
            (_, 0) => return Err(ColumnError::NoFeatures.into()),
            _ => {}
        }
        let mut target_values = (outputs == 1).then(Vec::new);
        given.targets.iter().for_each(|&value| note_distinct(&mut target_values, value));
        Ok(Self { target_values, ..Self::plain(schema, Storage::Given(given), rows) })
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
        let mut faults = OffsetFaults::default();
        for (row, &value) in values.iter().enumerate() {
            faults.admit(&offset, value, || crate::Place::Row(row));
        }
        faults.finish()?;
        let added = values.iter().map(|&value| kind.added(value)).collect();
        self.given("offsets", values.len())?.offsets = Some(added);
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

    fn given(&mut self, what: &'static str, count: usize) -> Result<&mut GivenRows<'a>, DataError> {
        DataError::expect_size(what, self.rows, count)?;
        match &mut self.storage {
            Storage::Given(given) => Ok(given),
            Storage::Table { .. } | Storage::Remote(_) | Storage::Packed(_) => {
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
