//! The exact extreme eigenvalues of \[X 1\]ᵀ\[X 1\]/N + λ·diag(1, …, 1, 0).

use ndarray::{Array2, Axis, concatenate, s};
use risk_grad::Triangle;

use crate::OptimError;
use crate::linalg::decompose::Svd;
use crate::ridge::Ridge;

pub(super) struct Extremes {
    pub(super) largest: f64,
    /// The smallest that is not zero, unless rounding hides it or there is none.
    pub(super) smallest: Option<f64>,
    pub(super) rank: usize,
}

/// Works on a square root of the Hessian, so that μ keeps its digits even at L/μ = 1e20.
pub(super) fn extremes(ridge: &Ridge, lambda: f64, bias: bool) -> Result<Extremes, OptimError> {
    let biases = usize::from(bias);
    let mut root = ridge.root();
    let mut centres = ridge.scaling.centres.clone();
    if ridge.standardize {
        root *= &ridge.scaling.inverse_scales;
        centres.fill(0.0);
    }
    let (data_rank, features) = (root.nrows() + biases, root.ncols());
    if bias {
        root = concatenate![Axis(0), root, centres.view().insert_axis(Axis(0))];
    }
    // Outside the rows' span the Hessian is λI, so wide data is rotated into that span.
    let is_wide = features > data_rank;
    if is_wide {
        let mut triangle = Triangle::zeros(data_rank);
        triangle.absorb(root.t());
        root = triangle.view().t().to_owned();
    }
    let width = root.ncols();
    let mut stacked = Array2::zeros((data_rank + width, width + biases));
    stacked.slice_mut(s![..data_rank, ..width]).assign(&root);
    stacked.slice_mut(s![data_rank - biases..data_rank, width..]).fill(1.0);
    stacked.slice_mut(s![data_rank.., ..width]).diag_mut().fill(lambda.sqrt());

    let mut eigenvalues = Vec::new();
    if !stacked.is_empty() {
        let mut triangle = Triangle::zeros(stacked.ncols());
        triangle.absorb(stacked.view());
        eigenvalues = Svd::of(triangle.view())?.values.pow2().to_vec();
    }
    eigenvalues.truncate(if lambda > 0.0 { width + biases } else { data_rank });
    if is_wide && lambda > 0.0 {
        eigenvalues.push(lambda);
    }
    let largest = eigenvalues.iter().copied().fold(0.0, f64::max);
    let smallest =
        eigenvalues.into_iter().reduce(f64::min).filter(|&smallest| smallest > 1e-24 * largest);
    Ok(Extremes {
        largest,
        smallest,
        rank: if lambda > 0.0 { features + biases } else { data_rank },
    })
}
