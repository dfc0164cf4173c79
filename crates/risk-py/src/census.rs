//! What the driver of a cluster learns of its rows, and the rules that go by that.

use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use risk_data::remote::{Census, Dates};
use risk_data::schema::{Column, Origin};
use risk_data::split::{Dealing, Heap};
use risk_data::survival::{Survival, SurvivalColumns, Timeline, event_labels};
use risk_data::{DataError, Offset};
use risk_fit::FitError;

use crate::dialect::Caller;
use crate::matrix::offset_kind;

pub fn raised(error: impl Into<FitError>) -> PyErr {
    crate::errors::raised(error, Caller::Spark)
}

fn dates_of(json: &str) -> PyResult<Dates> {
    serde_json::from_str(json).map_err(|error| PyValueError::new_err(error.to_string()))
}

/// Mirrors `riskfit._blocks.Endings`.
#[derive(FromPyObject)]
struct Endings<'py> {
    event: String,
    positive: String,
    negative: Option<String>,
    start: Option<String>,
    strata: Option<String>,
    names: Vec<String>,
    of_times: PyReadonlyArray1<'py, usize>,
    times: PyReadonlyArray1<'py, f64>,
}

impl Endings<'_> {
    fn survival(self) -> PyResult<Arc<Survival>> {
        let Self { event, positive, negative, start, strata, names, of_times, times } = self;
        let slots = of_times.as_slice()?.iter().copied().zip(times.as_slice()?.iter().copied());
        Ok(Arc::new(Survival {
            columns: SurvivalColumns { event, positive: Some(positive), negative, start, strata },
            strata: names,
            timeline: Timeline::through(slots).map_err(|error| raised(DataError::from(error)))?,
        }))
    }
}

/// From the attributes of a `_blocks.Census`.
pub fn census_of(given: &Bound<PyAny>) -> PyResult<Census> {
    let column =
        |(name, levels, has_missing)| Column { name, levels, has_missing, origin: Origin::Plain };
    let kind = offset_kind(given.getattr("is_exposure")?.extract()?);
    let offset: Option<String> = given.getattr("offset")?.extract()?;
    let dates: Vec<(usize, String)> = given.getattr("dates")?.extract()?;
    let endings: Option<Endings> = given.getattr("endings")?.extract()?;
    Ok(Census {
        columns: given.getattr("columns")?.extract::<Vec<_>>()?.into_iter().map(column).collect(),
        dates: dates
            .iter()
            .map(|(own, json)| Ok((*own, dates_of(json)?)))
            .collect::<PyResult<_>>()?,
        sparse: given.getattr("sparse")?.extract()?,
        scales_sparse: given.getattr("scales_sparse")?.extract()?,
        target: given.getattr("target")?.extract()?,
        classes: given.getattr("classes")?.extract()?,
        target_range: given.getattr("target_range")?.extract()?,
        typical: given.getattr("typical")?.extract()?,
        has_weights: given.getattr("has_weights")?.extract()?,
        offset: offset.map(|column| Offset { column, kind }),
        part_rows: given.getattr("part_rows")?.extract()?,
        rare_classes: given.getattr("rare_classes")?.extract()?,
        group: given.getattr("group")?.extract()?,
        clusters: given.getattr("clusters")?.len()?,
        time: given.getattr("time")?.extract()?,
        survival: endings.map(Endings::survival).transpose()?,
    })
}

/// As JSON: what more `seconds` of a column of dates in any `zone` show, with all that is `known` of others.
#[pyfunction]
pub fn survey_dates(
    zone: Option<&str>,
    known: Vec<String>,
    seconds: PyReadonlyArray1<f64>,
) -> PyResult<String> {
    let mut dates = Dates::new(zone.map(str::parse).transpose().map_err(raised)?);
    for json in known {
        dates.merge(&dates_of(&json)?);
    }
    dates.add(seconds.as_array().iter().copied()).map_err(raised)?;
    Ok(serde_json::json!(dates).to_string())
}

/// The time at which each of so many forward `folds` starts, from a sample of `times`.
#[pyfunction]
pub fn fold_starts(times: PyReadonlyArray1<f64>, folds: usize) -> PyResult<Vec<f64>> {
    risk_data::split::fold_starts(times.as_array().to_vec(), folds).map_err(raised)
}

/// The code of the part of each heap, which is a class, a unit and its rows; and the rare classes.
///
/// With no `folds` and seed to deal them by, each unit is a part already.
#[pyfunction]
pub fn deal(
    heaps: Vec<(usize, usize, usize)>,
    folds: Option<(usize, u64)>,
    is_forward: bool,
    has_classes: bool,
) -> PyResult<(Vec<u16>, Vec<usize>)> {
    let dealing = match folds {
        Some((folds, seed)) => Dealing::Even { folds, seed },
        None if is_forward => Dealing::Forward,
        None => Dealing::Given,
    };
    let heaps =
        Vec::from_iter(heaps.into_iter().map(|(class, unit, rows)| Heap { class, unit, rows }));
    let (parts, rare) = dealing.deal(&heaps, has_classes).map_err(raised)?;
    Ok((parts.into_iter().map(|part| part.code()).collect(), rare))
}

/// The one of a `column`'s `labels` that marks an event, and any other.
#[pyfunction]
pub fn event_among(
    column: &str,
    labels: Vec<String>,
    positive: Option<&str>,
) -> PyResult<(String, Option<String>)> {
    event_labels(column, &labels, positive).map_err(|error| raised(DataError::from(error)))
}

/// How many distinct rows of so many cells [`are_copies`] takes.
#[pyfunction]
pub fn compared_rows(width: usize) -> usize {
    risk_data::split::compared_rows(width)
}

/// Whether rows repeat more than chance explains, from this `share` of the `distinct` ones: each one's count and its cells' hashes.
#[pyfunction]
pub fn are_copies(distinct: Vec<(usize, Vec<i64>)>, share: f64, folds: usize) -> bool {
    let unsigned = |(count, cells): (usize, Vec<i64>)| {
        (count, cells.into_iter().map(i64::cast_unsigned).collect())
    };
    risk_data::split::are_copies(&Vec::from_iter(distinct.into_iter().map(unsigned)), share, folds)
}
