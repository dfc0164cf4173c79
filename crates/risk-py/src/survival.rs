//! The time until an event: as a target, as a score, and as the chance of lasting.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use risk_data::survival::Events;
use risk_data::{DataError, Place};
use risk_report::notes;

use crate::dialect::Caller;
use crate::errors::failed;
use crate::model::Model;

/// Mirrors `riskfit._survival.FollowUps`.
#[derive(FromPyObject)]
pub struct FollowUps<'py> {
    times: PyReadonlyArray1<'py, f64>,
    events: PyReadonlyArray1<'py, bool>,
    starts: Option<PyReadonlyArray1<'py, f64>>,
    strata: Option<Vec<String>>,
    event_name: String,
}

impl FollowUps<'_> {
    pub fn events(&self) -> PyResult<Events<'_>> {
        Ok(Events {
            name: &self.event_name,
            happened: self.events.as_slice()?,
            starts: self.starts.as_ref().map(PyReadonlyArray1::as_slice).transpose()?,
            strata: self.strata.as_deref(),
        })
    }
}

/// Harrell's C of these `scores`, unless no two rows can be compared.
#[pyfunction]
pub fn concordance(
    py: Python,
    rows: FollowUps,
    scores: PyReadonlyArray1<f64>,
    weights: Option<PyReadonlyArray1<f64>>,
) -> PyResult<Option<f64>> {
    let (events, times, scores) = (rows.events()?, rows.times.as_slice()?, scores.as_slice()?);
    let weights = weights.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
    py.detach(|| risk_fit::concordance(times, events, scores, weights)).map_err(failed)
}

/// Row by row, the chance of lasting until each of `times`, and the notices.
#[pyfunction]
pub fn survival<'py>(
    py: Python<'py>,
    model: &Model,
    scores: PyReadonlyArray1<f64>,
    strata: Option<Vec<String>>,
    times: Vec<f64>,
) -> PyResult<(Bound<'py, PyArray1<f64>>, Vec<String>)> {
    let (baselines, scores) = (model.0.baselines_at(&times).map_err(failed)?, scores.as_slice()?);
    let chances = py.detach(|| {
        let (mut known, mut chances) = (baselines.strata(), Vec::new());
        for (row, &score) in scores.iter().enumerate() {
            let name = strata.as_ref().and_then(|all| all.get(row)).map_or("", String::as_str);
            known.add_chances(name, score, &times, Place::Row(row), &mut chances)?;
        }
        Ok::<_, DataError>(chances)
    });
    let notices = notes::spelt(notes::of_times(baselines, &times).as_slice(), &Caller::Estimator);
    Ok((chances.map_err(failed)?.into_pyarray(py), notices))
}
