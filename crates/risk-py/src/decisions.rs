//! What a fitted model is put to besides predictions: explanations, evaluations, its report and its exports.

use std::collections::HashMap;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use risk_data::Value;
use risk_fit::{Checks, Explained, Features, FitError, Reasons, Unseen};
use risk_report::columns::ExplanationColumns;
use risk_report::export::{self, ExportError, Points};
use risk_report::{Assessment, Card, notes};

use crate::dialect::Caller;
use crate::errors::raised;
use crate::jobs::Found;
use crate::matrix::Matrix;
use crate::model::Model;
use crate::rows::new_rows;
use crate::runner::Runner;
use crate::table::Table;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

fn failed(error: impl Into<FitError>) -> PyErr {
    raised(error, Caller::Estimator)
}

fn refused(error: ExportError) -> PyErr {
    PyValueError::new_err(error.to_string())
}

#[derive(FromPyObject)]
pub enum NewRows<'py> {
    Table(Table<'py>),
    /// With any offsets.
    Sparse(Matrix<'py>, Option<PyReadonlyArray1<'py, f64>>),
}

/// A column of numbers, or one of text as each row's position among its levels. NaN is missing.
#[derive(Default)]
struct Column {
    values: Vec<f64>,
    levels: HashMap<String, usize>,
}

impl Column {
    fn push(&mut self, cell: Value) {
        self.values.push(match cell {
            Value::Number(number) => number,
            Value::Text(text) if let Some(&level) = self.levels.get(text) => level as f64,
            Value::Text(text) => {
                self.levels.insert(text.to_owned(), self.levels.len());
                (self.levels.len() - 1) as f64
            }
            Value::Missing | Value::Moment(_) => f64::NAN,
        });
    }
}

/// A column's name and values, and the position of each of its levels if it holds text.
type NamedColumn<'py> = (String, Array<'py, f64>, Option<HashMap<String, usize>>);

/// The columns of the explanations of `rows`, and the notices.
#[pyfunction]
pub fn explain<'py>(
    py: Python<'py>,
    runner: &Runner,
    model: &Model,
    rows: NewRows,
    top: Option<usize>,
    raising: bool,
    of: Option<&str>,
) -> PyResult<(Vec<NamedColumn<'py>>, Vec<String>)> {
    let explainer = model.0.explainer(of).map_err(failed)?;
    let reasons = top.map(if raising { Reasons::Raising } else { Reasons::Largest });
    let layout = ExplanationColumns::new(&explainer, reasons).map_err(failed)?;
    let mut columns = Vec::from_iter(layout.header().iter().map(|_| Column::default()));
    let mut add = |explained: &Explained| {
        layout.with_cells(explained, |cells| {
            for (column, &cell) in columns.iter_mut().zip(cells) {
                column.push(cell);
            }
        });
    };
    let mut unseen = Unseen::default();
    match &rows {
        NewRows::Table(table) => {
            let input = table.batches()?.input().with_stop(runner.stop.clone());
            let each = |explained: &Explained, _: risk_data::table::Kept| {
                add(explained);
                Ok::<(), FitError>(())
            };
            unseen = runner.run(py, || {
                explainer.explain_table(input, &[], &new_rows(), each).map_err(failed)
            })?;
        }
        NewRows::Sparse(x, offsets) => {
            let Features::Sparse(x) = x.view()? else { return Err(failed(FitError::OtherColumns)) };
            let offsets = offsets.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
            runner.run(py, || explainer.explain_sparse(x, offsets, add).map_err(failed))?;
        }
    }
    let named = |((name, is_text), column): (&(String, bool), Column)| {
        (name.clone(), column.values.into_pyarray(py), is_text.then_some(column.levels))
    };
    let mut all = notes::of_unseen(&unseen);
    all.extend(notes::of_guesses(&model.0));
    Ok((
        layout.header().iter().zip(columns).map(named).collect(),
        notes::spelt(&all, &Caller::Estimator),
    ))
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

/// As JSON.
#[pyfunction]
pub fn to_tables(model: &Model, points: Option<[f64; 3]>) -> PyResult<String> {
    let points = points.map(|[score, odds, to_double]| Points::new(score, odds, to_double));
    let records =
        export::tables(&model.0, points.transpose().map_err(refused)?).map_err(refused)?;
    Ok(serde_json::Value::from(records).to_string())
}
