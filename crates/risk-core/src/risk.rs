//! From the loss of one row to the loss of many.

use ndarray::{Array2, ArrayView2};

use crate::{CoreError, Loss};

/// How row losses are combined. It is part of the objective: λ and step sizes do not carry over.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Reduction {
    /// (1/M) Σ ℓᵢ.
    #[default]
    Mean,
    /// Σ ℓᵢ.
    Sum,
}

impl Reduction {
    /// The factor that turns a mean over `rows` rows (or that total row weight) into this reduction.
    pub fn scale_of_mean(self, rows: f64) -> f64 {
        match self {
            Self::Mean => 1.0,
            Self::Sum => rows,
        }
    }
}

/// An objective's value, with its two terms kept apart.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ObjectiveValue {
    /// The reduced loss over all rows.
    pub empirical_risk: f64,
    /// The penalty on the weights.
    pub penalty: f64,
}

impl ObjectiveValue {
    /// F = empirical risk + penalty.
    pub fn total(self) -> f64 {
        self.empirical_risk + self.penalty
    }
}

/// The reduced loss over all N rows. `scores` and `targets` are N×m.
///
/// # Errors
/// If the shapes differ, there are no rows, or the loss is not finite.
pub fn empirical_risk(
    loss: &impl Loss,
    scores: ArrayView2<f64>,
    targets: ArrayView2<f64>,
    reduction: Reduction,
) -> Result<f64, CoreError> {
    reduce(loss, scores, targets, 0..scores.nrows(), reduction, |_, _, _| {})
}

/// The reduced loss over the M rows listed in `batch`. `scores` and `targets` are N×m.
///
/// # Errors
/// As [`empirical_risk`], or if `batch` is empty or names a row that does not exist.
pub fn batch_loss(
    loss: &impl Loss,
    scores: ArrayView2<f64>,
    targets: ArrayView2<f64>,
    batch: &[usize],
    reduction: Reduction,
) -> Result<f64, CoreError> {
    reduce(loss, scores, targets, batch.iter().copied(), reduction, |_, _, _| {})
}

/// G = ∂(empirical risk)/∂Z, N×m like `scores` and `targets`: the upstream gradient of a VJP.
///
/// # Errors
/// As [`empirical_risk`].
pub fn score_gradient(
    loss: &impl Loss,
    scores: ArrayView2<f64>,
    targets: ArrayView2<f64>,
    reduction: Reduction,
) -> Result<Array2<f64>, CoreError> {
    let mut upstream = Array2::zeros(scores.dim());
    reduce(loss, scores, targets, 0..scores.nrows(), reduction, |row, slopes, factor| {
        for (entry, slope) in upstream.row_mut(row).iter_mut().zip(slopes) {
            *entry = slope * factor;
        }
    })?;
    Ok(upstream)
}

/// Reduces the loss over `rows`, passing each row's ∂ℓ/∂z and the reduction's factor to `visit`.
fn reduce(
    loss: &impl Loss,
    scores: ArrayView2<f64>,
    targets: ArrayView2<f64>,
    rows: impl ExactSizeIterator<Item = usize>,
    reduction: Reduction,
    mut visit: impl FnMut(usize, &[f64], f64),
) -> Result<f64, CoreError> {
    if scores.dim() != targets.dim() {
        return Err(CoreError::ShapeMismatch { scores: scores.dim(), targets: targets.dim() });
    }
    if rows.len() == 0 {
        return Err(CoreError::NoRows);
    }
    let factor = reduction.scale_of_mean(rows.len() as f64) / rows.len() as f64;
    let (mut z, mut y, mut slopes) = (Vec::new(), Vec::new(), vec![0.0; scores.ncols()]);
    let mut total = 0.0;
    for row in rows {
        if row >= scores.nrows() {
            return Err(CoreError::RowOutOfRange { row, rows: scores.nrows() });
        }
        z.splice(.., scores.row(row).iter().copied());
        y.splice(.., targets.row(row).iter().copied());
        total += loss.value_and_gradient(&z, &y, &mut slopes);
        if !total.is_finite() {
            return Err(CoreError::NotFinite { row });
        }
        visit(row, &slopes, factor);
    }
    Ok(total * factor)
}
