//! Explanations, as one array with a row for each row. Text is given by its position among the texts that occur.

use std::collections::HashMap;

use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use rayon::prelude::*;
use risk_data::Value;
use risk_data::table::Kept;
use risk_fit::{Explained, Features, FitError, Reasons};
use risk_report::columns::ExplanationColumns;
use risk_report::notes;

use crate::dialect::Caller;
use crate::errors::failed;
use crate::matrix::{Matrix, chunk_rows, chunks};
use crate::model::Model;
use crate::rows::new_rows;
use crate::runner::Runner;
use crate::table::Table;

#[derive(FromPyObject)]
pub enum NewRows<'py> {
    Table(Table<'py>),
    /// With any offsets.
    Matrix(Matrix<'py>, Option<PyReadonlyArray1<'py, f64>>),
}

/// Each column's name and whether it holds text; the cells, row by row; the texts; and the notices.
type Explanations<'py> = (Vec<(String, bool)>, Bound<'py, PyArray1<f64>>, Vec<String>, Vec<String>);

/// The position of each text. A model's classes come first.
#[derive(Clone)]
struct Texts(HashMap<String, usize>);

impl Texts {
    /// `cell` as a number. NaN is missing.
    #[inline]
    fn code(&mut self, cell: Value) -> f64 {
        match cell {
            Value::Number(number) => number,
            Value::Text(text) if let Some(&position) = self.0.get(text) => position as f64,
            Value::Text(text) => {
                self.0.insert(text.to_owned(), self.0.len());
                (self.0.len() - 1) as f64
            }
            Value::Missing | Value::Moment(_) => f64::NAN,
        }
    }

    fn in_order(self) -> Vec<String> {
        let mut all = vec![String::new(); self.0.len()];
        for (text, position) in self.0 {
            all[position] = text;
        }
        all
    }
}

fn reasons(top: Option<usize>, raising: bool) -> Option<Reasons> {
    top.map(if raising { Reasons::Raising } else { Reasons::Largest })
}

/// The name of each column that [`explain`] gives, and whether it holds text.
#[pyfunction]
pub fn explanation_header(
    model: &Model,
    top: Option<usize>,
    raising: bool,
    of: Option<&str>,
) -> PyResult<Vec<(String, bool)>> {
    let explainer = model.0.explainer(of).map_err(failed)?;
    Ok(ExplanationColumns::new(&explainer, reasons(top, raising))
        .map_err(failed)?
        .header()
        .to_vec())
}

#[pyfunction]
pub fn explain<'py>(
    py: Python<'py>,
    runner: &Runner,
    model: &Model,
    rows: NewRows,
    top: Option<usize>,
    raising: bool,
    of: Option<&str>,
) -> PyResult<Explanations<'py>> {
    let explainer = model.0.explainer(of).map_err(failed)?;
    let reasons = reasons(top, raising);
    let layout = ExplanationColumns::new(&explainer, reasons).map_err(failed)?;
    let mut texts = Texts(model.0.classes().unwrap_or_default().iter().cloned().zip(0..).collect());
    let (mut values, width) = (Vec::new(), layout.header().len());
    let mut add = |explained: &Explained, texts: &mut Texts| {
        layout.for_each_cell(explained, |cell| values.push(texts.code(cell)));
    };
    let mut filled = None;
    let unseen = match &rows {
        NewRows::Table(table) => {
            let input = table.batches()?.input().with_stop(runner.stop.clone());
            let each = |explained: &Explained, _: Kept| {
                add(explained, &mut texts);
                Ok::<(), FitError>(())
            };
            runner.run(py, || {
                explainer.explain_table(input, &[], &new_rows(), each).map_err(failed)
            })?
        }
        NewRows::Matrix(x, offsets) => {
            let (x, offsets) =
                (x.view()?, offsets.as_ref().map(PyReadonlyArray1::as_slice).transpose()?);
            // Without reasons there are no new texts, so the rows can be written side by side.
            if let (Features::Dense(all), None) = (x, reasons) {
                let array = PyArray1::<f64>::zeros(py, all.nrows() * width, false);
                let mut borrowed = array.readwrite();
                let cells = borrowed.as_slice_mut()?.par_chunks_mut(chunk_rows(x) * width);
                let work = cells.zip(chunks(x, offsets)).map(|(cells, (x, offsets))| {
                    let (mut cells, mut texts) = (cells.iter_mut(), texts.clone());
                    explainer.explain_each(x, offsets, |explained| {
                        layout.for_each_cell(explained, |cell| {
                            if let Some(place) = cells.next() {
                                *place = texts.code(cell);
                            }
                        });
                    })
                });
                filled =
                    runner.run(py, || Ok(work.all(|done| done.is_ok())))?.then(|| array.clone());
            }
            // A chunk's error would count its rows from its own first.
            if filled.is_none() {
                let each = |explained: &Explained| add(explained, &mut texts);
                runner.run(py, || explainer.explain_each(x, offsets, each).map_err(failed))?;
            }
            model.unseen_in(x)
        }
    };
    let mut all = notes::of_unseen(&unseen);
    all.extend(notes::of_guesses(&model.0));
    let cells = filled.unwrap_or_else(|| values.into_pyarray(py));
    Ok((layout.header().to_vec(), cells, texts.in_order(), notes::spelt(&all, &Caller::Estimator)))
}
