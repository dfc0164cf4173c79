//! The jobs that Python starts. Figures that need no speed go back as the command's JSON.

use std::ffi::OsString;

use pyo3::prelude::*;
use risk_cli::embedded::{self, Swept};
use risk_fit::Estimator;
use serde_json::json;

use crate::model::Model;
use crate::rows::Rows;
use crate::runner::{Fault, Runner};
use crate::settings::{Protocol, Settings, Steps};
use crate::table::Table;

/// The model at one λ, and the notices.
#[pyfunction]
pub fn fit(
    py: Python,
    runner: &Runner,
    rows: Rows,
    settings: Settings,
    alpha: f64,
) -> PyResult<(Model, Vec<String>)> {
    let load = rows.loader()?;
    runner.run(py, || {
        let (estimator, (dataset, notices)) = (settings.estimator()?, load(runner.stop.clone())?);
        Ok::<_, Fault>((
            Model(estimator.fit(&settings.applied_to(dataset)?, alpha)?.model),
            notices,
        ))
    })
}

/// The model at the λ that a sweep selects, the notices, and the path.
#[pyfunction]
pub fn sweep(
    py: Python,
    runner: &Runner,
    rows: Rows,
    settings: Settings,
    protocol: Protocol,
) -> PyResult<(Model, Vec<String>, String)> {
    let estimator = settings.estimator().map_err(|message| Fault::from(message).0)?;
    let (load, sweep) = (rows.loader()?, protocol.sweep(estimator));
    runner.run(py, || {
        let (dataset, mut notices) = load(runner.stop.clone())?;
        let outcome = sweep.run(&settings.applied_to(dataset)?)?;
        // An estimator shows no baseline at λ = 0, and so need not excuse its absence.
        notices.extend(
            outcome
                .notices
                .iter()
                .filter(|notice| !notice.is_about_zero())
                .map(ToString::to_string),
        );
        let found = json!({"path": embedded::path(&outcome), "kept_shares": outcome.kept_shares});
        Ok::<_, Fault>((Model(outcome.model().clone()), notices, found.to_string()))
    })
}

/// The verdict on a step size, as JSON and as text.
#[pyfunction]
pub fn check(
    py: Python,
    runner: &Runner,
    rows: Rows,
    settings: Settings,
    alpha: f64,
    steps: Steps,
) -> PyResult<(String, String)> {
    let load = rows.loader()?;
    runner.run(py, || {
        let descent = steps.descent()?;
        let estimator = Estimator { descent: Some(descent), ..settings.estimator()? };
        let dataset = settings.applied_to(load(runner.stop.clone())?.0)?;
        let (json, text) =
            embedded::verdict(&estimator, &descent, &dataset, &estimator.check(&dataset, alpha)?);
        Ok::<_, Fault>((json.to_string(), text))
    })
}

/// `risk sweep`: the model, the notices, the JSON, the text and the report.
#[pyfunction]
pub fn sweep_table(
    py: Python,
    runner: &Runner,
    arguments: Vec<String>,
    command: String,
    table: Option<Table>,
) -> PyResult<(Model, Vec<String>, String, String, String)> {
    let batches = table.map(|table| table.batches()).transpose()?;
    let Swept { model, json, text, report, notices } = runner.run(py, || {
        embedded::sweep(
            arguments,
            command,
            batches.map(|batches| batches.input()),
            runner.stop.clone(),
        )
    })?;
    Ok((Model(model), notices, json.to_string(), text, report))
}

/// The `risk` command, which returns its exit status.
#[pyfunction]
pub fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| risk_cli::run(arguments))
}
