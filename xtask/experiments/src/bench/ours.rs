//! risk's side of a workload: the command, as users run it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use risk_core::{HalfSquared, L2};
use risk_grad::{Affine, Objective, Samples};
use serde_json::Value;

use super::sharing::{read, standardised};
use super::workloads::{Task, Workload};
use super::{Timed, median_of};
use crate::python::output_of;
use crate::{Result, workspace};

/// The λ and every parameter at which the gradient is taken.
const GRADIENT_AT: (f64, f64) = (1e-4, 0.1);

pub fn build() -> Result {
    let build = ["build", "--release", "--quiet", "--package", "risk-cli"];
    output_of(Command::new(env!("CARGO")).args(build).current_dir(workspace())).map(drop)
}

pub fn binary() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("risk"))
}

/// `risk VERB FILE FLAGS`, with JSON and timings.
pub fn command(verb: &str, file: &Path, flags: &str) -> Result<Command> {
    let target =
        if file.extension().is_some_and(|extension| extension == "svm") { "label" } else { "y" };
    let mut command = Command::new(binary()?);
    command
        .arg(verb)
        .arg(file)
        .args(["--target", target, "--json", "--timings"])
        .args(flags.split_whitespace())
        .stderr(Stdio::null());
    Ok(command)
}

pub fn run(command: &mut Command) -> Result<Value> {
    Ok(serde_json::from_slice(&output_of(command)?)?)
}

pub fn along_path(result: &Value, field: &str) -> Vec<f64> {
    result["path"]
        .as_array()
        .into_iter()
        .flatten()
        .flat_map(|point| numbers(&point[field]))
        .collect()
}

fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(
        || vec![value.as_f64().unwrap_or(f64::NAN)],
        |values| values.iter().flat_map(numbers).collect(),
    )
}

/// The λ of `workload`.
pub fn lambdas(workload: &Workload, file: &Path) -> Result<Vec<f64>> {
    Ok(match workload.task {
        Task::Weights(lambda) | Task::Objective(lambda) => vec![lambda],
        Task::Gradient => vec![GRADIENT_AT.0],
        Task::Sweep(count, first, last) => (0..count)
            .map(|step| first * (last / first).powf(step as f64 / (count - 1) as f64))
            .collect(),
        Task::DefaultSweep | Task::Process => {
            let mut lambdas = along_path(
                &run(command("sweep", file, workload.flags)?.args(["--test", "0"]))?,
                "lambda",
            );
            lambdas.truncate(if matches!(workload.task, Task::Process) { usize::MAX } else { 100 });
            lambdas
        }
    })
}

pub fn time(workload: &Workload, file: &Path, lambdas: &[f64]) -> Result<Timed> {
    let listed = lambdas.iter().map(f64::to_string).collect::<Vec<_>>().join(",");
    let (verb, flags) = match workload.task {
        Task::Gradient => return gradient(file),
        Task::Weights(_) | Task::Objective(_) => ("fit", format!("--lambda {listed}")),
        Task::Sweep(..) | Task::DefaultSweep => ("sweep", format!("--test 0 --lambdas {listed}")),
        Task::Process => ("sweep", "--test 0".to_owned()),
    };
    median_of(|| {
        let start = Instant::now();
        let result = run(&mut command(verb, file, &format!("{flags} {}", workload.flags))?)?;
        let seconds = if matches!(workload.task, Task::Process) {
            start.elapsed().as_secs_f64()
        } else {
            numbers(&result["seconds"]["solve"])[0]
        };
        let answer = match workload.task {
            Task::Weights(_) => numbers(&result["standardized_weights"]),
            Task::Objective(_) => numbers(&result["objective"]),
            _ => along_path(&result, "validation_error"),
        };
        Ok(Timed { seconds, answer, kernel: None })
    })
}

fn gradient(file: &Path) -> Result<Timed> {
    let arrays = read(file)?.all().to_arrays()?;
    let x = standardised(arrays.x);
    let objective = Objective::new(
        Samples::new(x.view(), arrays.y.view())?,
        HalfSquared,
        L2::new(GRADIENT_AT.0)?,
    );
    let mut model = Affine::zeros(1, x.ncols(), true);
    model.parameters_mut().fill(GRADIENT_AT.1);
    median_of(|| {
        let start = Instant::now();
        let (value, gradient) = objective.value_and_gradient(&model)?;
        Ok(Timed {
            seconds: start.elapsed().as_secs_f64(),
            answer: [&[value.total()], gradient.parameters()].concat(),
            kernel: None,
        })
    })
}
