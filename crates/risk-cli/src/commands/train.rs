//! `risk sweep`, `risk fit` and `risk check`.

use std::time::Instant;

use risk_fit::{FitError, Job, Spec};
use risk_report::{Page, Summary, notes};

use crate::args::TableArgs;
use crate::dialect::Flags;
use crate::failure::Failure;
use crate::results::ResultArgs;
use crate::terminal::{self, Progress};
use crate::{files, memory};

/// Does the job of `spec`. A report shows `command` as the way to run it again.
pub fn run(
    mut spec: Spec,
    table: &TableArgs,
    results: &ResultArgs,
    command: &str,
    as_json: bool,
) -> Result<(), Failure> {
    let in_table = |error: FitError| Failure::in_table(&table.file, error);
    let outputs = results.open(Some(&table.file))?;
    let is_stdout_taken = outputs.takes_standard_output();
    Failure::refuse_if(
        is_stdout_taken && as_json,
        "standard output is named for two outputs: --json writes there too",
    )?;
    spec = results.needs_of(spec);
    spec.table.memory = memory::budget(spec.table.memory);

    let progress = Progress::start();
    let start = Instant::now();
    let input =
        files::open(&table.file, &progress).map_err(|error| Failure::at(&table.file, error))?;
    let job = Job::read(input, spec).map_err(in_table)?;
    let read = start.elapsed();
    progress.show("fitting", 0, 1);
    let solution = job.run(|share| progress.show("fitting", (1000.0 * share) as u64, 1000));
    let timings = [read, start.elapsed() - read];
    if solution.is_err() {
        // What was left out may be the cause.
        progress.clear();
        terminal::notices(&notes::spelt(&notes::of_job(&job), &Flags));
    }
    let solution = solution.map_err(in_table)?;

    let source = files::name(&table.file);
    let summary = Summary::new(&job, &solution, &source, &Flags)
        .map_err(in_table)?
        .all_weights(results.all_weights)
        .timings(table.timings.then_some(timings));
    let html =
        if results.report.is_some() { summary.html(command).map_err(in_table)? } else { None };
    let mut saved = Page::new(&Flags);
    outputs.save(&summary, html.as_deref(), &mut saved)?;
    progress.clear();
    if as_json {
        terminal::print_json(&summary.json())?;
    } else if is_stdout_taken {
        terminal::print_aside(&(summary.text() + &saved.finish()));
    } else {
        terminal::print(&(summary.text() + &saved.finish()))?;
    }
    terminal::notices(&summary.notices());
    Ok(())
}
