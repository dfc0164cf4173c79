//! What a fitted model is put to besides predictions: its features, evaluations, its report and its exports.

use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use risk_fit::Checks;
use risk_report::export::{self, ExportError, Points};
use risk_report::{Assessment, Card, Stability, notes};

use crate::dialect::Caller;
use crate::errors::failed;
use crate::jobs::Found;
use crate::model::Model;
use crate::rows::new_rows;
use crate::runner::Runner;
use crate::table::Table;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

fn refused(error: ExportError) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// Compressed sparse rows, as their values, indices and starts.
type Csr<'py> = (Array<'py, f64>, Array<'py, i64>, Array<'py, i64>);

/// The features of the rows of `table`, and the notices.
#[pyfunction]
pub fn transform<'py>(
    py: Python<'py>,
    runner: &Runner,
    model: &Model,
    table: Table,
) -> PyResult<(Csr<'py>, Vec<String>)> {
    let input = table.batches()?.input().with_stop(runner.stop.clone());
    let (mut values, mut indices, mut starts) = (Vec::new(), Vec::new(), vec![0]);
    let add = |entries: &[(usize, f64)]| {
        values.extend(entries.iter().map(|&(_, value)| value));
        indices.extend(entries.iter().map(|&(feature, _)| feature as i64));
        starts.push(values.len() as i64);
    };
    let unseen =
        runner.run(py, || model.0.transform_table(input, &new_rows(), add).map_err(failed))?;
    let notices = notes::spelt(&notes::of_unseen(&unseen), &Caller::Estimator);
    Ok(((values.into_pyarray(py), indices.into_pyarray(py), starts.into_pyarray(py)), notices))
}

/// Mirrors `riskfit._decisions.Questions`.
#[derive(FromPyObject)]
pub struct Questions<'py> {
    row_weights: Option<String>,
    by: Vec<String>,
    against: Option<PyRef<'py, Model>>,
    /// The call, as the report shows it.
    call: String,
}

/// The whole job of `risk eval`.
#[pyfunction]
pub fn evaluate(
    py: Python,
    runner: &Runner,
    model: &Model,
    table: Table,
    questions: Questions,
) -> PyResult<Found> {
    let Questions { row_weights, by, against, call } = &questions;
    let (model, other, batches) = (&model.0, against.as_ref().map(|own| &own.0), table.batches()?);
    let (row_weights, by) = (row_weights.as_deref(), Vec::from_iter(by.iter().map(String::as_str)));
    runner.run(py, || {
        let (input, options) = (|| batches.input().with_stop(runner.stop.clone()), new_rows());
        let rival = other.map(|other| model.rival(other, input(), row_weights, &options));
        let rival = rival.transpose().map_err(failed)?;
        let checks = Checks { row_weights, by: &by, against: rival.as_ref(), along_columns: true };
        let evaluation = &model.evaluate(input(), checks, &options).map_err(failed)?;
        let own = Assessment {
            model,
            evaluation,
            source: "the table",
            rival: "the other model",
            dialect: &Caller::Estimator,
        };
        Ok(Found {
            notices: own.notices(),
            figures: own.json().to_string(),
            text: own.text(),
            report: own.html(call),
        })
    })
}

/// The whole job of `risk eval --drift-only`.
#[pyfunction]
pub fn drift(py: Python, runner: &Runner, model: &Model, table: Table) -> PyResult<Found> {
    let (model, input) = (&model.0, table.batches()?.input().with_stop(runner.stop.clone()));
    runner.run(py, || {
        let unseen = &model
            .predict_table(input, &[], &new_rows(), |_, _| Ok::<(), risk_fit::FitError>(()))
            .map_err(failed)?;
        let own = Stability { model, unseen, source: "the table", dialect: &Caller::Estimator };
        Ok(Found {
            notices: own.notices(),
            figures: own.json().to_string(),
            text: own.text(),
            report: own.html("model.drift(X)"),
        })
    })
}

/// The text and the page of `risk show`.
#[pyfunction]
pub fn card(py: Python, model: &Model, call: &str) -> (String, String) {
    py.detach(|| {
        let card = Card::new(&model.0, &Caller::Estimator);
        (card.text(), card.html(call))
    })
}

/// As JSON.
#[pyfunction]
pub fn weight_records(py: Python, model: &Model) -> String {
    py.detach(|| Card::new(&model.0, &Caller::Estimator).weight_records().to_string())
}

/// As JSON.
#[pyfunction]
pub fn effect_records(py: Python, model: &Model) -> String {
    py.detach(|| Card::new(&model.0, &Caller::Estimator).effect_records().to_string())
}

#[pyfunction]
pub fn to_sql(model: &Model, dialect: &str, table: &str, keep: Vec<String>) -> PyResult<String> {
    let keep = Vec::from_iter(keep.iter().map(String::as_str));
    export::sql(&model.0, dialect.parse().map_err(refused)?, table, &keep).map_err(refused)
}

/// As JSON, and the notices.
#[pyfunction]
pub fn to_tables(model: &Model, points: Option<[f64; 3]>) -> PyResult<(String, Vec<String>)> {
    let points = points.map(|[score, odds, to_double]| Points::new(score, odds, to_double));
    let points = points.transpose().map_err(refused)?;
    let records = export::tables(&model.0, points).map_err(refused)?;
    let notes = Vec::from_iter(points.and_then(|_| notes::of_points(&model.0)));
    Ok((serde_json::Value::from(records).to_string(), notes::spelt(&notes, &Caller::Estimator)))
}
