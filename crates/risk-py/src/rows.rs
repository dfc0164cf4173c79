//! Training rows: arrays that are borrowed, or a table that is read as a file would be.

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use risk_data::{
    ColumnError, ColumnRoles, DataError, Dataset, LevelCase, Offset, ReadOptions, Stop, Time,
    Totals,
};
use risk_fit::Features;
use risk_report::notes::{self, Note};

use crate::cluster::RemoteRows;
use crate::matrix::{Matrix, offset_kind};
use crate::table::{Batches, Table, unreadable};

/// Mirrors `riskfit._inputs.ArrayRows`.
#[derive(FromPyObject)]
pub struct ArrayRows<'py> {
    x: Matrix<'py>,
    y: PyReadonlyArray2<'py, f64>,
    width: usize,
    features: Vec<String>,
    targets: Vec<String>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    offsets: Option<PyReadonlyArray1<'py, f64>>,
    is_exposure: bool,
    groups: Option<PyReadonlyArray1<'py, i64>>,
    positions: Option<PyReadonlyArray1<'py, usize>>,
}

/// Mirrors `riskfit._inputs.TableRows`.
#[derive(FromPyObject)]
pub struct TableRows<'py> {
    table: Table<'py>,
    features: Vec<String>,
    targets: Vec<String>,
    categorical: Vec<String>,
    numeric: Vec<String>,
    words: Vec<String>,
    weights: Option<String>,
    offsets: Option<String>,
    is_exposure: bool,
    groups: Option<String>,
    time: Option<String>,
}

#[derive(FromPyObject)]
pub enum Rows<'py> {
    Table(TableRows<'py>),
    Arrays(ArrayRows<'py>),
    Remote(RemoteRows<'py>),
}

/// Makes the dataset, with the notices of its reading. It needs no GIL.
pub type Loader<'a> =
    Box<dyn FnOnce(Stop) -> Result<(Dataset<'a>, Vec<Note>), DataError> + Send + 'a>;

impl Rows<'_> {
    /// Each row's position among the caller's, if some of those are not used.
    pub fn positions(&self) -> PyResult<Option<&[usize]>> {
        match self {
            Self::Arrays(ArrayRows { positions: Some(positions), .. }) => {
                Ok(Some(positions.as_slice()?))
            }
            _ => Ok(None),
        }
    }

    pub fn loader(&self) -> PyResult<Loader<'_>> {
        match self {
            Self::Arrays(rows) => rows.loader(),
            Self::Remote(rows) => {
                let load = rows.loader();
                Ok(Box::new(move |stop| Ok((load()?.with_stop(stop), Vec::new()))))
            }
            Self::Table(rows) => {
                let (mut batches, mut roles) = (rows.table.batches()?, rows.roles());
                if batches.is_numeric() {
                    batches = batches.into_matrix().map_err(unreadable)?;
                    let is_free = |name: &&String| !rows.categorical.contains(name);
                    roles.numeric.extend(rows.features.iter().filter(is_free).cloned());
                }
                Ok(Box::new(move |stop| read(&batches, roles, &stop)))
            }
        }
    }
}

impl ArrayRows<'_> {
    fn loader(&self) -> PyResult<Loader<'_>> {
        let Self { width, features, targets, is_exposure, .. } = self;
        let (x, y) = (self.x.view()?, self.y.as_array());
        let [weights, offsets] = [&self.weights, &self.offsets]
            .map(|values| values.as_ref().map(|values| values.as_array().to_vec()));
        let groups = self.groups.as_ref().map(|groups| groups.as_array().to_vec());
        Ok(Box::new(move |stop| {
            let mut dataset = match x {
                Features::Dense(x) => Dataset::unscanned(x, y)?,
                Features::Sparse(x) => Dataset::sparse(x, *width, y)?,
            };
            dataset = dataset.with_names(features, targets)?;
            if let Some(weights) = weights {
                dataset = dataset.with_weights(weights)?;
            }
            if let Some(offsets) = offsets {
                dataset = dataset.with_offsets(offset_kind(*is_exposure), &offsets)?;
            }
            if let Some(groups) = groups {
                dataset = dataset.with_groups(&groups)?;
            }
            Ok((dataset.with_stop(stop), Vec::new()))
        }))
    }
}

impl TableRows<'_> {
    fn roles(&self) -> ColumnRoles {
        ColumnRoles {
            targets: self.targets.clone(),
            features: Some(self.features.clone()),
            categorical: self.categorical.clone(),
            // Every row of y is taken as it is.
            numeric: [&self.numeric[..], &self.targets].concat(),
            words: self.words.clone(),
            row_weights: self.weights.clone(),
            offset: self
                .offsets
                .clone()
                .map(|column| Offset { column, kind: offset_kind(self.is_exposure) }),
            group: self.groups.clone(),
            time: self.time.clone().map_or(Time::None, Time::Column),
            ..ColumnRoles::default()
        }
    }
}

/// An estimator takes every row and level as it is.
fn options() -> ReadOptions {
    ReadOptions {
        totals: Some(Totals::Keep),
        level_case: Some(LevelCase::Keep),
        ..ReadOptions::default()
    }
}

/// The same for a fitted model, which brings its own spellings of a missing value.
pub fn new_rows() -> ReadOptions {
    ReadOptions { missing: Vec::new(), ..options() }
}

/// Reads a table with every column: text that the command would leave out becomes levels.
fn read(
    batches: &Batches,
    mut roles: ColumnRoles,
    stop: &Stop,
) -> Result<(Dataset<'static>, Vec<Note>), DataError> {
    let read = |roles: &ColumnRoles| {
        Dataset::read(batches.input().with_stop(stop.clone()), roles, &options())
    };
    let left_out = match read(&roles) {
        Ok((dataset, how)) if how.left_out.is_empty() => {
            return Ok((dataset, notes::of_reading(&how)));
        }
        Ok((_, how)) => how.left_out,
        Err(DataError::Column(ColumnError::AllLeftOut(left_out))) => left_out,
        Err(error) => return Err(error),
    };
    let names: Vec<String> = left_out.into_iter().map(|(name, _)| name).collect();
    let note = Note::with_tips(
        format!("taken as levels, though they seldom repeat: {}", names.join(", ")),
        &["drop them, or name free text in `words`"],
    );
    roles.categorical.extend(names);
    let (dataset, how) = read(&roles)?;
    Ok((dataset, [notes::of_reading(&how), vec![note]].concat()))
}
