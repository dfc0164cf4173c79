//! The mean and the spread of each column.

use ndarray::Array1;

pub(crate) const LEAST_RANGE: f64 = 1e-120;

/// The mean and standard deviation (divisor n) of each of the p = d + m columns of \[X Y\].
/// If rows have offsets, Y is the targets less those.
#[derive(Debug, Clone, PartialEq)]
pub struct ColumnSummary {
    /// The number of rows.
    pub rows: usize,
    /// The sum of their weights.
    pub weight: f64,
    /// The row-weighted means.
    pub means: Array1<f64>,
    /// The standard deviations. A feature whose range is at most 16 ε of its size has exactly zero.
    pub deviations: Array1<f64>,
    /// The least and the greatest value of each number. With many other features, not all of those follow.
    pub ranges: Vec<[f64; 2]>,
}

impl ColumnSummary {
    /// Each column's standard deviation if `centred`, and its root mean square if not.
    pub fn scales(&self, centred: bool) -> Array1<f64> {
        let mut scales = self.deviations.clone();
        if !centred {
            scales.zip_mut_with(&self.means, |scale, &mean| *scale = scale.hypot(mean));
            // The square of a smaller constant would vanish.
            scales.mapv_inplace(|scale| if scale < 1e-20 * LEAST_RANGE { 0.0 } else { scale });
        }
        scales
    }
}
