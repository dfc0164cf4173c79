//! Fixed runs of rows: the unit of stratifying and of parallel work.
//!
//! Their boundaries depend only on the row count, so results are the same at any thread count,
//! and whether or not the rows are held in memory.

use std::borrow::Cow;
use std::collections::VecDeque;

use ndarray::aview_mut1;
use rayon::prelude::*;

use super::{Dataset, Held, Storage};
use crate::DataError;
use crate::table::{RowFormat, Table};

const RUN_ROWS: usize = 8192;

/// The most bytes of parsed cells that wait for their turn when a table is streamed.
const WINDOW_BYTES: usize = 16 << 20;

pub(crate) struct Run<'r> {
    pub(crate) first_row: usize,
    /// The sorted values of a numeric target that stands for classes.
    class_values: Option<&'r [f64]>,
    rows: Rows<'r>,
}

enum Rows<'r> {
    Arrays { held: &'r Held<'r>, count: usize },
    Table { format: &'r RowFormat, cells: &'r [&'r [f64]] },
}

impl Run<'_> {
    pub(crate) fn len(&self) -> usize {
        match self.rows {
            Rows::Arrays { count, .. } => count,
            Rows::Table { cells, .. } => cells.len(),
        }
    }

    /// Writes the d features of `row`, with NaN for a missing number.
    #[inline]
    pub(crate) fn write_features(&self, row: usize, features: &mut [f64]) {
        match self.rows {
            Rows::Arrays { held, .. } => match held.x.row(self.first_row + row) {
                values if let Some(values) = values.as_slice() => features.copy_from_slice(values),
                values => aview_mut1(features).assign(&values),
            },
            Rows::Table { format, cells } => format.write_features(cells[row], features),
        }
    }

    /// One target of `row`. For a class, it is the class's position.
    #[inline]
    pub(crate) fn target(&self, row: usize, output: usize) -> f64 {
        let value = match self.rows {
            Rows::Arrays { held, .. } => held.y[[self.first_row + row, output]],
            Rows::Table { format, cells } => format.target(cells[row], output),
        };
        self.class_values.map_or(value, |values| {
            values.partition_point(|&class| class < value).min(values.len() - 1) as f64
        })
    }

    /// What rows are stratified by.
    pub(crate) fn first_target(&self, row: usize) -> f64 {
        self.target(row, 0)
    }

    pub(crate) fn weight(&self, row: usize) -> Option<f64> {
        match self.rows {
            Rows::Arrays { held, .. } => {
                held.weights.as_ref().map(|weights| weights[self.first_row + row])
            }
            Rows::Table { format, cells } => format.weight.map(|slot| cells[row][slot]),
        }
    }

    /// The row's group or fold, or 0 if rows have neither.
    pub(crate) fn label(&self, row: usize) -> usize {
        match self.rows {
            Rows::Arrays { held, .. } => {
                held.labels.get(self.first_row + row).copied().unwrap_or(0)
            }
            Rows::Table { format, cells } => format.label(cells[row]),
        }
    }
}

impl Dataset<'_> {
    /// Hands all runs to `visit`, in order, several at a time.
    pub(crate) fn for_each_runs<E: From<DataError> + Send>(
        &self,
        mut visit: impl FnMut(&[Run]) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let class_values = self.schema.classes.as_ref().and(self.target_values.as_deref());
        let window = RUN_ROWS * 8 * rayon::current_num_threads();
        match &self.storage {
            Storage::Arrays(held) => (0..self.rows).step_by(window).try_for_each(|start| {
                let runs =
                    (start..self.rows.min(start + window)).step_by(RUN_ROWS).map(|first_row| Run {
                        first_row,
                        class_values,
                        rows: Rows::Arrays { held, count: RUN_ROWS.min(self.rows - first_row) },
                    });
                visit(&runs.collect::<Vec<_>>())
            }),
            Storage::Table(table) => {
                let affordable =
                    self.memory_limit.map_or(WINDOW_BYTES, |limit| WINDOW_BYTES.min(limit / 8))
                        / (8 * table.width());
                let window = if table.is_held() {
                    window
                } else {
                    window.min(affordable).max(RUN_ROWS) / RUN_ROWS * RUN_ROWS
                };
                regroup(table, self.rows, window, |start, cells| {
                    let runs = cells.chunks(RUN_ROWS).zip((start..).step_by(RUN_ROWS)).map(
                        |(cells, first_row)| Run {
                            first_row,
                            class_values,
                            rows: Rows::Table { format: &table.row_format, cells },
                        },
                    );
                    visit(&runs.collect::<Vec<_>>())
                })
            }
        }
    }

    /// One value for each row, worked out a run at a time.
    pub(crate) fn map_rows<T: Send>(
        &self,
        map: impl Fn(&Run) -> Vec<T> + Sync,
    ) -> Result<Vec<T>, DataError> {
        let mut values = Vec::with_capacity(self.rows);
        self.for_each_runs(|runs| {
            values.extend(runs.par_iter().map(&map).collect::<Vec<_>>().into_iter().flatten());
            Ok::<(), DataError>(())
        })?;
        Ok(values)
    }

    /// The bytes that a pass over a table that is not in memory holds at once.
    pub fn streaming_bytes(&self) -> usize {
        match &self.storage {
            Storage::Table(table) if !table.is_held() => {
                let window =
                    self.memory_limit.map_or(WINDOW_BYTES, |limit| WINDOW_BYTES.min(limit / 8));
                window.max(8 * table.width() * RUN_ROWS.min(self.rows)) + table.reading_bytes()
            }
            _ => 0,
        }
    }
}

/// Cuts the table's blocks, which hold any number of rows, into windows of `window` rows.
fn regroup<E: From<DataError> + Send>(
    table: &Table,
    total: usize,
    window: usize,
    mut visit: impl FnMut(usize, &[&[f64]]) -> Result<(), E> + Send,
) -> Result<(), E> {
    let width = table.width();
    let mut waiting: VecDeque<Cow<[f64]>> = VecDeque::new();
    // Rows handed over so far, rows received so far, and rows of the first waiting block that are done.
    let (mut done, mut received, mut used) = (0, 0, 0);
    table.for_each_block(|block| -> Result<(), E> {
        received += block.len() / width;
        waiting.push_back(block);
        if received > total {
            return Err(DataError::Changed.into());
        }
        while received > done && (received - done >= window || received == total) {
            let rows: Vec<&[f64]> = waiting
                .iter()
                .flat_map(|block| block.chunks_exact(width))
                .skip(used)
                .take(window)
                .collect();
            visit(done, &rows)?;
            (done, used) = (done + rows.len(), used + rows.len());
            while let Some(finished) = waiting.pop_front_if(|block| block.len() / width <= used) {
                used -= finished.len() / width;
            }
        }
        Ok(())
    })?;
    if done == total { Ok(()) } else { Err(DataError::Changed.into()) }
}
