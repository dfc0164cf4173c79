//! Rows picked at random, copied next to each other.

use ndarray::ArrayView2;
use rayon::prelude::*;
use risk_core::CoreError;

use crate::samples::copy_row;
use crate::{GradError, Samples};

/// The values in one thread's share of a copy.
const TASK_VALUES: usize = 1 << 14;

/// How many rows ahead a copy asks memory for.
const PREFETCHED_ROWS: usize = 4;

/// A reusable copy of some rows of [`Samples`], for
/// [`Objective::batches_from`](crate::Objective::batches_from).
///
/// A row picked at random takes longer to arrive from memory than to use, so one thread can fill
/// one of these while another steps through the last.
#[derive(Debug, Clone, Default)]
pub struct Gathered {
    x: Vec<f64>,
    y: Vec<f64>,
    weights: Vec<f64>,
}

impl Gathered {
    /// Becomes `rows` of `samples`, in that order.
    ///
    /// # Errors
    /// If a row does not exist.
    pub fn fill(&mut self, samples: &Samples, rows: &[usize]) -> Result<(), GradError> {
        if let Some(&row) = rows.iter().find(|&&row| row >= samples.rows()) {
            return Err(CoreError::RowOutOfRange { row, rows: samples.rows() }.into());
        }
        copy_rows(samples.x(), rows, &mut self.x);
        copy_rows(samples.y(), rows, &mut self.y);
        self.weights.splice(.., rows.iter().map(|&row| samples.weight_of(row)));
        Ok(())
    }

    /// These rows, which must have the columns of `source`.
    pub(crate) fn samples(&self, source: &Samples) -> Result<Samples<'_>, GradError> {
        let view = |values, columns: usize| {
            GradError::expect_size(
                "gathered values",
                self.weights.len() * columns,
                <[f64]>::len(values),
            )?;
            Ok::<_, GradError>(
                ArrayView2::from_shape((self.weights.len(), columns), values).expect("whole rows"),
            )
        };
        let (x, y) = (view(&self.x[..], source.features())?, view(&self.y[..], source.outputs())?);
        Ok(Samples::already_checked(x, y, &self.weights))
    }
}

fn copy_rows(matrix: ArrayView2<f64>, rows: &[usize], copy: &mut Vec<f64>) {
    let width = matrix.ncols();
    copy.resize(rows.len() * width, 0.0);
    let task_rows = TASK_VALUES.div_ceil(width);
    copy.par_chunks_mut(task_rows * width).zip(rows.par_chunks(task_rows)).for_each(
        |(copy, rows)| {
            for (position, (&row, copy)) in
                rows.iter().zip(copy.chunks_exact_mut(width)).enumerate()
            {
                copy_row(
                    matrix,
                    row,
                    rows.get(position + PREFETCHED_ROWS).copied().unwrap_or(row),
                    copy,
                );
            }
        },
    );
}
