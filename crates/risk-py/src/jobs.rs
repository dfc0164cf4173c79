//! The jobs that Python starts. Figures that need no speed go back as the command's JSON.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Instant;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use risk_cli::results::ResultArgs;
use risk_data::{Input, Place};
use risk_fit::{FitError, Job, Solution};
use risk_report::{Page, Summary, json, notes};

use crate::errors::raised;
use crate::model::Model;
use crate::rows::Rows;
use crate::runner::Runner;
use crate::spec::Spec;
use crate::survival::FollowUps;
use crate::table::Table;

/// What a job gives. What its task does not is empty.
#[pyclass(frozen, get_all, module = "riskfit._native")]
#[derive(Default)]
pub struct Found {
    pub notices: Vec<String>,
    /// As JSON.
    pub figures: String,
    pub text: String,
    pub report: String,
}

/// An estimator's job: any model, and what else was found. `classes` has the label of each value of the target.
/// For rows on a cluster it also writes the summary and the report, which shows this `call`.
#[pyfunction]
#[pyo3(signature = (runner, rows, spec, classes = None, follow_ups = None, call = ""))]
pub fn solve(
    py: Python,
    runner: &Runner,
    rows: Rows,
    spec: &Spec,
    classes: Option<Vec<String>>,
    follow_ups: Option<FollowUps>,
    call: &str,
) -> PyResult<(Option<Model>, Found)> {
    let events = follow_ups.as_ref().map(FollowUps::events).transpose()?;
    let load = rows.loader()?;
    let positions = rows.positions()?;
    let work = || -> Result<_, FitError> {
        let (mut dataset, mut notes) = load(runner.stop.clone())?;
        if let Some(labels) = classes {
            dataset = dataset.with_class_labels(labels)?;
        }
        if let Some(events) = events {
            dataset = dataset.with_events(events)?;
        }
        let job = Job::new(dataset, None, spec.spec.clone())?;
        let solution = job.run(|share| runner.note_progress(share))?;
        let mut found = Found::default();
        if let Solution::Check(_) = solution {
            let summary = Summary::new(&job, &solution, "X", &spec.caller)?;
            found.figures = summary.json().to_string();
            found.text = summary.text().trim_start().to_owned();
        } else if let Some(outcome) = solution.outcome() {
            let notices = outcome.notices.iter().filter(|notice| !notice.is_routine());
            notes.extend(notices.map(|notice| notes::of_notice(notice, None, &spec.caller)));
            found.figures = serde_json::json!({"path": json::path(outcome), "kept_shares": outcome.kept_shares, "baseline_error": outcome.bias_only.value, "rows": job.dataset.rows()}).to_string();
            if job.dataset.remote_rows().is_some() {
                let summary = Summary::new(&job, &solution, "the DataFrame", &spec.caller)?;
                found.text = summary.text().trim().to_owned();
                found.report = summary.html(call)?.unwrap_or_default();
            }
        }
        notes.extend(solution.model().and_then(|model| notes::of_dispersion(&job, model)));
        found.notices = notes::spelt(&notes, &spec.caller);
        Ok((solution.model().cloned().map(Model), found))
    };
    runner.run(py, || {
        work().map_err(|mut error| {
            if let (Some(Place::Row(row)), Some(positions)) = (error.place_mut(), positions) {
                *row = positions.get(*row).copied().unwrap_or(*row);
            }
            raised(error, spec.caller)
        })
    })
}

#[derive(FromPyObject)]
pub enum Source<'py> {
    File(PathBuf),
    Frame(Table<'py>),
}

/// Mirrors `riskfit._sweep.Outputs`.
#[derive(FromPyObject)]
pub struct Outputs {
    model: Option<PathBuf>,
    report: Option<PathBuf>,
    weight_table: Option<PathBuf>,
    all_weights: bool,
    timings: bool,
    /// The call, as the report shows it.
    call: String,
}

/// The whole job of `risk sweep`.
#[pyfunction]
pub fn sweep_table(
    py: Python,
    runner: &Runner,
    source: Source,
    spec: &Spec,
    outputs: Outputs,
) -> PyResult<(Option<Model>, Found)> {
    let Outputs { model, report, weight_table, all_weights, timings, call } = outputs;
    let results = ResultArgs { model, report, weight_table, all_weights };
    let unwritable = |failure: risk_cli::Failure| PyValueError::new_err(failure.to_string());
    let failed = |error: FitError| raised(error, spec.caller);
    let (path, input) = match source {
        Source::Frame(table) => (None, table.batches()?.input()),
        Source::File(path) => match Input::open(&path) {
            Ok(input) => (Some(path), input),
            Err(error) => {
                return Err(PyValueError::new_err(format!("{}: {error}", path.display())));
            }
        },
    };
    runner.run(py, || {
        let files = results.open(path.as_deref()).map_err(unwritable)?;
        let mut asked = spec.spec.clone().for_report();
        asked.table.memory = risk_cli::memory::budget(asked.table.memory);
        let start = Instant::now();
        let job = Job::read(input.with_stop(runner.stop.clone()), asked).map_err(failed)?;
        let read = start.elapsed();
        let solution = job.run(|share| runner.note_progress(share)).map_err(failed)?;
        let timings = timings.then_some([read, start.elapsed() - read]);

        let name = path.map_or_else(|| "the table".to_owned(), |path| path.display().to_string());
        let summary = Summary::new(&job, &solution, &name, &spec.caller)
            .map_err(failed)?
            .all_weights(all_weights)
            .timings(timings);
        let report = summary.html(&call).map_err(failed)?.unwrap_or_default();
        let mut saved = Page::new(&spec.caller);
        files.save(&summary, Some(&report), &mut saved).map_err(unwritable)?;
        let found = Found {
            notices: summary.notices(),
            figures: summary.json().to_string(),
            text: summary.text() + &saved.finish(),
            report,
        };
        Ok((solution.model().cloned().map(Model), found))
    })
}

/// The `risk` command, which returns its exit status.
#[pyfunction]
pub fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| risk_cli::run(arguments))
}
