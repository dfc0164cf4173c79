//! NumPy's and SciPy's matrices, borrowed.

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use risk_data::{OffsetKind, SparseRows};
use risk_fit::Features;

/// A matrix of features, as `riskfit._inputs.matrix` makes it.
#[derive(FromPyObject)]
pub enum Matrix<'py> {
    Dense(PyReadonlyArray2<'py, f64>),
    Sparse {
        starts: PyReadonlyArray1<'py, usize>,
        indices: PyReadonlyArray1<'py, u32>,
        values: PyReadonlyArray1<'py, f64>,
    },
}

impl Matrix<'_> {
    pub fn view(&self) -> PyResult<Features<'_>> {
        Ok(match self {
            Self::Dense(x) => Features::Dense(x.as_array()),
            Self::Sparse { starts, indices, values } => Features::Sparse(SparseRows {
                starts: starts.as_slice()?,
                indices: indices.as_slice()?,
                values: values.as_slice()?,
            }),
        })
    }
}

pub fn offset_kind(is_exposure: bool) -> OffsetKind {
    if is_exposure { OffsetKind::Exposure } else { OffsetKind::Offset }
}
