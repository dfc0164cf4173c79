//! Rows on a cluster: how its driver reaches them, and what its executors do.

use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use risk_data::remote::{Census, Cluster, LooseRows};
use risk_data::survival::FollowUp;
use risk_data::{DataError, Dataset, SparseRows};
use risk_fit::{Features, FitError, Pass};

use crate::census::{census_of, raised};
use crate::matrix::Matrix;
use crate::runner::Runner;

/// Mirrors `riskfit._blocks.RemoteRows`.
#[derive(FromPyObject)]
pub struct RemoteRows<'py> {
    #[pyo3(from_py_with = census_of)]
    census: Census,
    fulfil: Bound<'py, PyAny>,
    send: Bound<'py, PyAny>,
    memory: usize,
}

/// Python's functions for each.
struct Driver {
    fulfil: Py<PyAny>,
    send: Py<PyAny>,
}

impl Cluster for Driver {
    fn fulfil(&self, order: &[u8]) -> Result<Vec<u8>, String> {
        Python::attach(|py| self.fulfil.call1(py, (PyBytes::new(py, order),))?.extract(py))
            .map_err(|error: PyErr| error.to_string())
    }

    fn send(&self, errands: &[Vec<u8>], share: f64) -> Result<Vec<Vec<u8>>, String> {
        Python::attach(|py| self.send.call1(py, (errands, share))?.extract(py))
            .map_err(|error: PyErr| error.to_string())
    }
}

impl RemoteRows<'_> {
    /// Makes the dataset, with no need of the GIL.
    pub fn loader(&self) -> impl FnOnce() -> Result<Dataset<'static>, DataError> + Send + use<> {
        let (census, memory) = (self.census.clone(), self.memory);
        let driver = Arc::new(Driver {
            fulfil: self.fulfil.clone().unbind(),
            send: self.send.clone().unbind(),
        });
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
    clusters: PyReadonlyArray1<'py, f64>,
    parts: PyReadonlyArray1<'py, u16>,
    /// For the time until an event: whether each row had it, its stratum, and any start.
    events: PyReadonlyArray1<'py, bool>,
    strata: PyReadonlyArray1<'py, usize>,
    starts: PyReadonlyArray1<'py, f64>,
}

impl Loose<'_> {
    fn follow_ups(&self) -> PyResult<Vec<FollowUp>> {
        let (strata, starts) = (self.strata.as_slice()?, self.starts.as_slice()?);
        let rows = self.events.as_slice()?.iter().zip(self.targets.as_slice()?).enumerate();
        let follow_up = |(row, (&is_event, &time)): (usize, _)| FollowUp {
            stratum: strata.get(row).copied().unwrap_or(0),
            start: starts.get(row).copied(),
            time,
            is_event,
        };
        Ok(rows.map(follow_up).collect())
    }
}

#[pyclass(frozen, module = "riskfit._native")]
pub struct Packer(risk_data::remote::Packer);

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
            follow_ups: &rows.follow_ups()?,
            clusters: rows.clusters.as_slice()?,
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

/// The answer to an `order` of the `blocks` in one `partition`.
#[pyfunction]
pub fn sum_blocks(order: &[u8], partition: usize, blocks: &Bound<PyAny>) -> PyResult<Vec<u8>> {
    let mut failure = Ok(());
    let answer = Pass::read(order).map_err(raised)?.sum(|add| {
        // A sample goes by position, so no two partitions are to start at the same one.
        let mut first_row = partition << 24;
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

/// About the most bytes in an answer to `order`.
#[pyfunction]
pub fn answer_bytes(order: &[u8]) -> PyResult<usize> {
    Ok(Pass::read(order).map_err(raised)?.answer_bytes())
}

/// The result of an `errand`, on the `block` of a sample.
#[pyfunction]
pub fn run_errand(
    py: Python,
    runner: &Runner,
    errand: &[u8],
    census: &Bound<PyAny>,
    block: PyReadonlyArray1<u64>,
) -> PyResult<Vec<u8>> {
    let (census, block) = (census_of(census)?, block.as_slice()?.into());
    runner.run(py, || risk_fit::run_errand(errand, &census, block).map_err(raised))
}
