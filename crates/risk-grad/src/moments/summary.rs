//! Means and scales alone, for solvers that need no cross-products.

use ndarray::Array1;

use super::columns::{Columns, LEAST_RANGE};
use crate::{GradError, Samples};

/// The mean and standard deviation (divisor n) of each of the p = d + m columns of \[X Y\].
#[derive(Debug, Clone, PartialEq)]
pub struct ColumnSummary {
    /// The row-weighted means.
    pub means: Array1<f64>,
    /// The standard deviations. A feature whose range is at most 16 ε of its size has exactly zero.
    pub deviations: Array1<f64>,
}

impl ColumnSummary {
    /// Summarises `samples` in one threaded pass.
    ///
    /// # Errors
    /// [`GradError::ColumnOutOfRange`] if a column's squares cannot be held in an `f64`.
    pub fn of(samples: &Samples) -> Result<Self, GradError> {
        type Partial = Result<(Columns, Vec<f64>), GradError>;
        let width = samples.features() + samples.outputs();
        let summarise = |rows| -> Partial {
            let (mut columns, mut squares) = (Columns::empty(width), vec![0.0; width]);
            samples.for_each_tile(rows, |tile, weights| {
                add_squares(&mut squares, columns.absorb(tile, weights));
                Ok(())
            })?;
            Ok((columns, squares))
        };
        let merge = |first: Partial, second: Partial| {
            let ((mut columns, mut squares), (more, more_squares)) = (first?, second?);
            squares.iter_mut().zip(more_squares).for_each(|(sum, term)| *sum += term);
            add_squares(&mut squares, &columns.merge(&more).unwrap_or_default());
            Ok((columns, squares))
        };
        let (columns, squares) = samples.map_reduce(samples.task_rows(), &summarise, &merge)?;
        columns.check_range()?;
        Ok(Self::new(&columns, squares, samples.features()))
    }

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

    /// From the centred sums of `squares`.
    pub(super) fn new(columns: &Columns, squares: Vec<f64>, features: usize) -> Self {
        let deviations = squares.into_iter().enumerate().map(|(column, squares)| {
            let varies = columns.least[column] < columns.greatest[column]
                && (column >= features || !columns.is_constant(column));
            if varies { (squares.max(0.0) / columns.weight).sqrt() } else { 0.0 }
        });
        Self {
            means: columns.means.iter().map(|mean| mean.rounded()).collect(),
            deviations: deviations.collect(),
        }
    }
}

/// Adds each column's squares over `rows`, which are as wide as `squares`.
pub(super) fn add_squares(squares: &mut [f64], rows: &[f64]) {
    for row in rows.chunks_exact(squares.len().max(1)) {
        squares.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value);
    }
}
