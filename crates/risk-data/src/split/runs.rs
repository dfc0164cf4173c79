//! Fixed runs of rows, within which rows are stratified. Their boundaries depend only on the row count.

use rayon::prelude::*;

use crate::batch::MOST_BATCH_ROWS;
use crate::dataset::Batches;
use crate::schema::TimeColumn;
use crate::store::Record;
use crate::{DataError, Dataset};

const RUN_ROWS: usize = 2 * MOST_BATCH_ROWS;

/// Runs that are read side by side.
const WINDOW_RUNS: usize = 8;

/// What a split goes by.
pub(super) struct Run {
    pub(super) first_row: usize,
    /// Each row's first target. A class is its position.
    pub(super) targets: Vec<f64>,
    /// Each row's group or fold.
    pub(super) labels: Vec<usize>,
    /// Each row's time, if the dataset has them.
    pub(super) times: Vec<f64>,
}

/// Hands `visit` each run in order, with what `map` made of it in parallel.
pub(super) fn for_each_run<T: Send>(
    dataset: &Dataset,
    map: impl Fn(&Run) -> T + Sync,
    mut visit: impl FnMut(&Run, T) -> Result<(), DataError>,
) -> Result<(), DataError> {
    let (batches, classes) = (dataset.batches(), dataset.class_values());
    let starts: Vec<usize> = (0..dataset.rows()).step_by(RUN_ROWS).collect();
    // Each thread that reads streamed rows holds a batch of them.
    let at_once = if dataset.is_streamed() { 2 } else { WINDOW_RUNS };
    for window in starts.chunks(at_once) {
        let runs = window.par_iter().map(|&first_row| {
            let run = read(
                &batches,
                first_row..dataset.rows().min(first_row + RUN_ROWS),
                classes.as_deref(),
                dataset.time.as_ref(),
            )?;
            Ok((map(&run), run))
        });
        for (mapped, run) in runs.collect::<Result<Vec<_>, DataError>>()? {
            visit(&run, mapped)?;
        }
    }
    Ok(())
}

fn read(
    batches: &Batches,
    rows: std::ops::Range<usize>,
    classes: Option<&[f64]>,
    time: Option<&TimeColumn>,
) -> Result<Run, DataError> {
    let mut run =
        Run { first_row: rows.start, targets: Vec::new(), labels: Vec::new(), times: Vec::new() };
    let mut buffer = Record::default();
    for first_row in rows.step_by(batches.batch_rows()) {
        let batch = batches.read(first_row / batches.batch_rows(), &mut buffer)?;
        run.targets.extend(
            (0..batch.rows()).map(|row| batch.targets.get([row, 0]).copied().unwrap_or(0.0)),
        );
        run.times.extend(
            time.and_then(|time| {
                time.number.map(|number| batch.numbers.column(number)).or(batch.labels)
            })
            .into_iter()
            .flatten(),
        );
        run.labels.extend((0..batch.rows()).map(|row| batch.label(row)));
    }
    if let Some(classes) = classes {
        run.targets
            .iter_mut()
            .for_each(|target| *target = classes.partition_point(|class| class < target) as f64);
    }
    Ok(run)
}
