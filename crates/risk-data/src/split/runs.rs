//! Fixed runs of rows, within which rows are stratified. Their boundaries depend only on the row count.

use rayon::prelude::*;

use super::Subset;
use super::hashing::row_hash;
use crate::store::MOST_BATCH_ROWS;
use crate::{DataError, Dataset};

const RUN_ROWS: usize = 2 * MOST_BATCH_ROWS;

/// Runs that are read side by side.
const WINDOW_RUNS: usize = 16;

/// What a split goes by.
#[derive(Default)]
pub(super) struct Run {
    pub(super) first_row: usize,
    /// Each row's first target. A class is its position.
    pub(super) targets: Vec<f64>,
    /// Each row's group or fold.
    pub(super) labels: Vec<usize>,
    /// Each row's time, if the dataset has them.
    pub(super) times: Vec<f64>,
    /// Each row's hash, if they were asked for.
    pub(super) hashes: Vec<u64>,
}

/// Visits each run in order. Rows are hashed by their first `hashed_cells` of each kind, if that is given.
pub(super) fn for_each_run(
    dataset: &Dataset,
    hashed_cells: Option<usize>,
    mut visit: impl FnMut(&Run),
) -> Result<(), DataError> {
    map_runs(
        dataset,
        hashed_cells,
        |_| (),
        |run, ()| {
            visit(run);
            Ok(())
        },
    )
}

/// The same, with each row's hash of so many `hashed_cells` of each kind, if that is given.
pub(super) fn map_runs<T: Send>(
    dataset: &Dataset,
    hashed_cells: Option<usize>,
    map: impl Fn(&Run) -> T + Sync,
    mut visit: impl FnMut(&Run, T) -> Result<(), DataError>,
) -> Result<(), DataError> {
    let (rows, classes) = (dataset.all(), dataset.class_values());
    let starts: Vec<usize> = (0..dataset.rows()).step_by(RUN_ROWS).collect();
    // Each thread that reads streamed rows holds a batch of them.
    let at_once = if dataset.is_streamed() { 2 } else { WINDOW_RUNS };
    for window in starts.chunks(at_once) {
        let runs = window.par_iter().map(|&first_row| {
            let mut run = read(&rows, first_row, hashed_cells)?;
            if let Some(classes) = &classes {
                for target in &mut run.targets {
                    *target = classes.partition_point(|class| class < target) as f64;
                }
            }
            Ok((map(&run), run))
        });
        for (mapped, run) in runs.collect::<Result<Vec<_>, DataError>>()? {
            visit(&run, mapped)?;
        }
    }
    Ok(())
}

fn read(rows: &Subset, first_row: usize, hashed_cells: Option<usize>) -> Result<Run, DataError> {
    let mut run = Run { first_row, ..Run::default() };
    let [first, end] = [first_row, first_row + RUN_ROWS].map(|row| row / rows.batch_rows());
    rows.for_each_batch(first..end.min(rows.batches()), |batch| {
        match batch.targets.columns().into_iter().next() {
            Some(targets) => run.targets.extend(targets),
            None => run.targets.resize(run.targets.len() + batch.rows(), 0.0),
        }
        if let Some(cells) = hashed_cells {
            run.hashes.extend((0..batch.rows()).map(|row| row_hash(batch, row, cells)));
        }
        run.times.extend(rows.dataset().times(batch).into_iter().flatten());
        run.labels.extend((0..batch.rows()).map(|row| batch.label(row)));
        Ok::<(), DataError>(())
    })?;
    Ok(run)
}
