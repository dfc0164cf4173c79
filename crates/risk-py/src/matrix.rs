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

/// About the values in the rows that one thread takes at a time.
const CHUNK_VALUES: usize = 1 << 17;

/// The rows of `x` in one of the chunks that [`chunks`] gives.
pub fn chunk_rows(x: Features) -> usize {
    match x {
        Features::Dense(x) => (CHUNK_VALUES / x.ncols().max(1)).max(1),
        Features::Sparse(x) => x.starts.len().max(1),
    }
}

/// The rows of `x` with their `offsets`, in chunks that can be worked on side by side. Sparse rows stay whole.
pub fn chunks<'a>(
    x: Features<'a>,
    offsets: Option<&'a [f64]>,
) -> Vec<(Features<'a>, Option<&'a [f64]>)> {
    let (Features::Dense(all), rows) = (x, chunk_rows(x)) else { return vec![(x, offsets)] };
    let chunk = |first: usize| {
        let own = first..all.nrows().min(first + rows);
        let offsets = offsets.map(|offsets| offsets.get(own.clone()).unwrap_or_default());
        (Features::Dense(all.slice_move(ndarray::s![own, ..])), offsets)
    };
    (0..all.nrows().max(1)).step_by(rows).map(chunk).collect()
}
