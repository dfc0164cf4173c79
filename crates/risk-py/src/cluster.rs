//! Rows on a cluster: what its driver knows of them, and what its executors do.

use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use risk_data::remote::{Census, Cluster, LooseRows};
use risk_data::schema::{Column, Origin};
use risk_data::{DataError, Dataset, Offset, SparseRows};
use risk_fit::{Features, FitError, Pass};

use crate::dialect::Caller;
use crate::matrix::{Matrix, offset_kind};

/// From the attributes of a `_blocks.Census`.
fn census_of(given: &Bound<PyAny>) -> PyResult<Census> {
    let column =
        |(name, levels, has_missing)| Column { name, levels, has_missing, origin: Origin::Plain };
    let kind = offset_kind(given.getattr("is_exposure")?.extract()?);
    let offset: Option<String> = given.getattr("offset")?.extract()?;
    Ok(Census {
        columns: given.getattr("columns")?.extract::<Vec<_>>()?.into_iter().map(column).collect(),
        sparse: given.getattr("sparse")?.extract()?,
        scales_sparse: given.getattr("scales_sparse")?.extract()?,
        target: given.getattr("target")?.extract()?,
        classes: given.getattr("classes")?.extract()?,
        target_range: given.getattr("target_range")?.extract()?,
        typical: given.getattr("typical")?.extract()?,
        has_weights: given.getattr("has_weights")?.extract()?,
        part_rows: given.getattr("part_rows")?.extract()?,
        offset: offset.map(|column| Offset { column, kind }),
    })
}

/// Mirrors `riskfit._blocks.RemoteRows`.
#[derive(FromPyObject)]
pub struct RemoteRows<'py> {
    #[pyo3(from_py_with = census_of)]
    census: Census,
    fulfil: Bound<'py, PyAny>,
    memory: usize,
}

/// A Python function from an order to its answer.
struct Driver(Py<PyAny>);

impl Cluster for Driver {
    fn fulfil(&self, order: &[u8]) -> Result<Vec<u8>, String> {
        Python::attach(|py| self.0.call1(py, (PyBytes::new(py, order),))?.extract(py))
            .map_err(|error: PyErr| error.to_string())
    }
}

impl RemoteRows<'_> {
    /// Makes the dataset, with no need of the GIL.
    pub fn loader(&self) -> impl FnOnce() -> Result<Dataset<'static>, DataError> + Send + use<> {
        let (census, memory) = (self.census.clone(), self.memory);
        let driver = Arc::new(Driver(self.fulfil.clone().unbind()));
        move || Dataset::remote(census, driver, memory)
    }
}

/// Mirrors `riskfit._blocks.Loose`.
#[derive(FromPyObject)]
struct Loose<'py> {
    numbers: PyReadonlyArray2<'py, f64>,
    texts: Vec<(PyReadonlyArray1<'py, i32>, Vec<String>)>,
    sparse: Option<Matrix<'py>>,
    targets: PyReadonlyArray1<'py, f64>,
    weights: PyReadonlyArray1<'py, f64>,
    offsets: PyReadonlyArray1<'py, f64>,
    parts: PyReadonlyArray1<'py, u16>,
}

#[pyclass(frozen, module = "riskfit._native")]
pub struct Packer(risk_data::remote::Packer);

fn raised(error: impl Into<FitError>) -> PyErr {
    crate::errors::raised(error, Caller::Spark)
}

#[pymethods]
impl Packer {
    #[new]
    fn new(census: &Bound<PyAny>) -> PyResult<Self> {
        risk_data::remote::Packer::new(&census_of(census)?).map(Self).map_err(raised)
    }

    /// The words of a block, or `None` if the rows are not among those that the census counted.
    fn pack<'py>(
        &self,
        py: Python<'py>,
        rows: Loose,
    ) -> PyResult<Option<Bound<'py, PyArray1<u64>>>> {
        let texts =
            rows.texts.iter().map(|(cells, spellings)| Ok((cells.as_slice()?, &spellings[..])));
        let sparse = match rows.sparse.as_ref().map(Matrix::view).transpose()? {
            Some(Features::Sparse(sparse)) => sparse,
            _ => SparseRows::default(),
        };
        let rows = LooseRows {
            numbers: rows.numbers.as_array(),
            texts: texts.collect::<PyResult<_>>()?,
            sparse,
            targets: rows.targets.as_slice()?,
            weights: rows.weights.as_slice()?,
            offsets: rows.offsets.as_slice()?,
            parts: rows.parts.as_slice()?,
        };
        match self.0.pack(&rows) {
            Err(DataError::Changed) => Ok(None),
            words => Ok(Some(words.map_err(raised)?.into_pyarray(py))),
        }
    }
}

/// The answer of some `blocks` to an `order`.
#[pyfunction]
pub fn sum_blocks(order: &[u8], blocks: &Bound<PyAny>) -> PyResult<Vec<u8>> {
    let mut failure = Ok(());
    let answer = Pass::read(order).map_err(raised)?.sum(|add| {
        let mut first_row = 0;
        failure = blocks.try_iter().and_then(|mut blocks| {
            blocks.try_for_each(|block| {
                let words: PyReadonlyArray1<u64> = block?.extract()?;
                let batch = risk_data::remote::unpack(words.as_slice()?, first_row)
                    .ok_or_else(|| PyValueError::new_err("a cached block is damaged"))?;
                first_row += batch.rows();
                add(batch);
                Ok(())
            })
        });
        Ok::<(), FitError>(())
    });
    failure.and(answer.map_err(raised))
}

/// One answer for the rows of all these `answers`.
#[pyfunction]
pub fn merge_answers(order: &[u8], answers: Vec<Bound<PyBytes>>) -> PyResult<Vec<u8>> {
    Pass::read(order)
        .and_then(|pass| pass.merge(answers.iter().map(|answer| answer.as_bytes())))
        .map_err(raised)
}
