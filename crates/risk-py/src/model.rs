//! A fitted model, as Python holds it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyType;
use rayon::prelude::*;
use risk_data::features::LearntColumn;
use risk_fit::{Features, FitError, ModelFileError, Prediction, Unseen};
use risk_report::notes;

use crate::dialect::Caller;
use crate::errors::failed;
use crate::matrix::{Matrix, chunks};
use crate::rows::new_rows;
use crate::runner::Runner;
use crate::table::Table;

#[pyclass(frozen, module = "riskfit._native")]
pub struct Model(pub risk_fit::Model);

/// Each row's values, scores and class; the notices; and the ends of any intervals, row by row.
type Predicted<'py> = (
    Bound<'py, PyArray2<f64>>,
    Bound<'py, PyArray2<f64>>,
    Bound<'py, PyArray1<usize>>,
    Vec<String>,
    Bound<'py, PyArray1<f64>>,
);

#[pymethods]
impl Model {
    #[new]
    fn from_json(json: &str) -> PyResult<Self> {
        risk_fit::Model::from_json(json)
            .map(Self)
            .map_err(|error| PyValueError::new_err(error.to_string()))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String,)) {
        (py.get_type::<Self>(), (self.0.to_json(),))
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        py.detach(|| risk_fit::Model::load(&path))
            .map(Self)
            .map_err(|error| file_error(error, &path))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(&path)).map_err(|error| file_error(error, &path))
    }

    #[getter]
    fn weights<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f64>> {
        self.0.weights().to_pyarray(py)
    }

    #[getter]
    fn bias<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.0.bias().to_pyarray(py)
    }

    /// The name of each feature, with any of its columns `renamed`.
    #[pyo3(signature = (renamed = HashMap::new()))]
    fn features(&self, renamed: HashMap<String, String>) -> Vec<String> {
        let map = self.0.feature_map();
        let rename = |column: &str| renamed.get(column).map_or(column, String::as_str).to_owned();
        map.features().map(|feature| map.name(feature, rename)).collect()
    }

    /// The number of features.
    #[getter]
    fn width(&self) -> usize {
        self.0.features().len()
    }

    /// The columns that a table must have, apart from an offset.
    #[getter]
    fn columns(&self) -> Vec<&str> {
        self.0.encoding().sources().map(|(name, _)| name).collect()
    }

    /// Those that hold levels.
    #[getter]
    fn texts(&self) -> Vec<&str> {
        let columns = self.0.encoding().columns.iter();
        let is_text =
            |column: &&LearntColumn| !column.levels().is_empty() && column.part().is_none();
        columns.filter(is_text).map(LearntColumn::name).collect()
    }

    /// Those that hold free text.
    #[getter]
    fn words(&self) -> Vec<&str> {
        self.0.encoding().terms.words.iter().map(|column| &*column.name).collect()
    }

    /// The one column of each curve, or the two or three of each product.
    #[getter]
    fn terms(&self) -> Vec<Vec<&str>> {
        let terms = self.0.encoding().terms.terms.iter();
        terms.map(|term| term.axes().map(|axis| &*axis.column).collect()).collect()
    }

    /// The columns that are cut into bands.
    #[getter]
    fn banded(&self) -> Vec<&str> {
        let names = self.0.encoding().columns.iter().map(LearntColumn::name);
        names.filter(|name| self.0.encoding().bands(name).is_some()).collect()
    }

    /// The index of each sparse feature.
    #[getter]
    fn indices<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u32>> {
        self.0.encoding().sparse.to_pyarray(py)
    }

    /// Whether its features are just its columns of numbers, or sparse, so that it can take a matrix.
    #[getter]
    fn takes_matrix(&self) -> bool {
        let columns = &self.0.encoding().columns;
        let is_plain = |column: &LearntColumn| {
            column.levels().is_empty()
                && column.clock().is_none()
                && column.limits().is_none()
                && !column.is_percentage()
                && column.means().count() == 1
        };
        self.0.encoding().terms.is_empty() && columns.iter().all(is_plain)
    }

    #[getter]
    fn classes(&self) -> Option<&[String]> {
        self.0.classes()
    }

    /// Its column, and `offset` or `exposure`.
    #[getter]
    fn offset(&self) -> Option<(&str, &str)> {
        self.0.offset().map(|offset| (&*offset.column, offset.kind.name()))
    }

    #[getter]
    fn threshold(&self) -> Option<f64> {
        self.0.threshold()
    }

    /// λ, the objective and the gap bound.
    #[getter]
    fn certificate(&self) -> (f64, f64, Option<f64>) {
        (self.0.settings().lambda, self.0.certificate().objective(), self.0.certificate().gap_bound)
    }

    /// The `settings` of its file, as JSON.
    #[getter]
    fn settings(&self) -> String {
        serde_json::json!(self.0.settings()).to_string()
    }

    /// As JSON: the columns of a Cox model's event, start and strata, or null.
    #[getter]
    fn survival(&self) -> String {
        serde_json::json!(self.0.baselines().map(|own| &own.columns)).to_string()
    }

    fn with_interval(&self, level: f64) -> PyResult<Self> {
        let model = self.0.clone().with_interval(level);
        model.map(Self).map_err(failed)
    }

    /// Whether it has the intervals of its effects, which are not saved.
    #[getter]
    fn has_intervals(&self) -> bool {
        self.0.uncertainty().is_some()
    }

    #[getter]
    fn targets(&self) -> &[String] {
        self.0.targets()
    }

    fn predict_matrix<'py>(
        &self,
        py: Python<'py>,
        runner: &Runner,
        x: Matrix,
        offsets: Option<PyReadonlyArray1<f64>>,
    ) -> PyResult<Predicted<'py>> {
        let (x, offsets) =
            (x.view()?, offsets.as_ref().map(PyReadonlyArray1::as_slice).transpose()?);
        let gather = |(x, offsets)| {
            let mut gathered = Gathered::new(&self.0);
            self.0
                .predict_each(x, offsets, |prediction| gathered.add(prediction))
                .map(|()| gathered)
        };
        let (chunks, mut gathered) = (chunks(x, offsets), None);
        if chunks.len() > 1 {
            let all = || Ok(chunks.into_par_iter().map(gather).collect::<Result<Vec<_>, _>>().ok());
            gathered = runner.run(py, all)?.and_then(|all| all.into_iter().reduce(Gathered::join));
        }
        // A few rows are not worth a thread. And a chunk's error would count its rows from its own first.
        let gathered = py.detach(|| gathered.map_or_else(|| gather((x, offsets)), Ok));
        Ok(gathered.map_err(failed)?.finish(py, &self.unseen_in(x)))
    }

    fn predict_table<'py>(
        &self,
        py: Python<'py>,
        runner: &Runner,
        table: Table,
    ) -> PyResult<Predicted<'py>> {
        let (batches, mut gathered) = (table.batches()?, Gathered::new(&self.0));
        let options = new_rows();
        let unseen = runner.run(py, || {
            self.0
                .predict_table(
                    batches.input().with_stop(runner.stop.clone()),
                    &[],
                    &options,
                    |prediction, _| {
                        gathered.add(prediction);
                        Ok::<(), FitError>(())
                    },
                )
                .map_err(failed)
        })?;
        Ok(gathered.finish(py, &unseen))
    }
}

impl Model {
    /// The drift of the rows of `x`.
    pub fn unseen_in(&self, x: Features) -> Unseen {
        let Features::Dense(x) = x else { return Unseen::default() };
        Unseen { drift: self.0.drift_of(&x), ..Unseen::default() }
    }
}

struct Gathered<'m> {
    model: &'m risk_fit::Model,
    positions: HashMap<&'m str, usize>,
    values: Vec<f64>,
    scores: Vec<f64>,
    classes: Vec<usize>,
    ends: Vec<f64>,
}

impl<'m> Gathered<'m> {
    fn new(model: &'m risk_fit::Model) -> Self {
        let positions =
            model.classes().unwrap_or_default().iter().map(String::as_str).zip(0..).collect();
        Self {
            model,
            positions,
            values: Vec::new(),
            scores: Vec::new(),
            classes: Vec::new(),
            ends: Vec::new(),
        }
    }

    fn add(&mut self, prediction: &Prediction) {
        self.values.extend(&prediction.values);
        self.ends.extend(prediction.intervals.as_flattened());
        self.scores.extend(&prediction.scores);
        self.classes.extend(prediction.label.and_then(|label| self.positions.get(label)));
    }

    fn join(mut self, later: Self) -> Self {
        self.values.extend(later.values);
        self.scores.extend(later.scores);
        self.classes.extend(later.classes);
        self.ends.extend(later.ends);
        self
    }

    fn finish<'py>(self, py: Python<'py>, unseen: &Unseen) -> Predicted<'py> {
        let matrix = |values: Vec<f64>, width: usize| {
            Array2::from_shape_vec((values.len() / width, width), values)
                .expect("whole rows")
                .into_pyarray(py)
        };
        let model = self.model;
        let values = matrix(self.values, model.classes().unwrap_or(model.targets()).len());
        (
            values,
            matrix(self.scores, model.outputs().len()),
            self.classes.into_pyarray(py),
            notes::spelt(&notes::of_unseen(unseen), &Caller::Estimator),
            self.ends.into_pyarray(py),
        )
    }
}

fn file_error(error: ModelFileError, path: &Path) -> PyErr {
    let named = |error: &dyn std::fmt::Display| format!("{}: {error}", path.display());
    match error {
        ModelFileError::Io(error) => std::io::Error::new(error.kind(), named(&error)).into(),
        error => PyValueError::new_err(named(&error)),
    }
}
