//! Sweeps on Spark beside MLlib's `CrossValidator` and `GBTRegressor`, and at ten times the rows.

use std::path::Path;
use std::process::{Command, Stdio};

use super::{difference, judge};
use crate::python::{output_of, with_wheel};
use crate::{Result, workspace};

const ROWS: usize = 1_000_000;

#[derive(serde::Deserialize)]
struct Swept {
    seconds: f64,
    /// Those of the first run, which also warms the JVMs and starts the Python workers.
    first: f64,
    answer: Vec<f64>,
    passes: Option<usize>,
    /// The peak of the driver's Python process.
    megabytes: f64,
}

/// Returns how many targets were missed.
pub fn run(folder: &Path, is_alone: bool) -> Result<usize> {
    output_of(Command::new("java").arg("--version"))
        .map_err(|_| "install Java 17 or later, for Spark")?;
    let python = with_wheel()?;
    let script = |side: &str, model: &str, rows: usize| {
        let mut command = Command::new(&python);
        command.arg(workspace().join("xtask/peers/spark.py")).args([side, model]).arg(folder);
        output_of(command.arg(rows.to_string()).stderr(Stdio::null()))
    };
    let sweep = |side: &str, model: &str, rows: usize| -> Result<Swept> {
        script("rows", model, rows)?;
        let swept: Swept = serde_json::from_slice(&script(side, model, rows)?)?;
        let Swept { seconds, first, megabytes, .. } = swept;
        let passes = swept.passes.map(|passes| format!("; passes: {passes}")).unwrap_or_default();
        say!(
            "  {side:<6} {rows:>9} rows {seconds:>7.1} s (first {first:.1} s); driver {megabytes:.0} MB{passes}"
        );
        Ok(swept)
    };
    let mut faults = 0;
    let sweeps = "50 features, 5 folds × 10 λ";
    for (model, target, job) in [
        ("ridge", 10.0, sweeps),
        ("logistic", 5.0, sweeps),
        ("auto", 1.0, "20 features, beside boosted trees"),
    ] {
        say!("\nspark: {model}, {job}, two executors");
        let ours = sweep("risk", model, ROWS)?;
        if is_alone {
            continue;
        }
        let theirs = sweep("mllib", model, ROWS)?;
        let ratio = theirs.first / ours.first;
        faults +=
            judge(&format!("first runs {ratio:.2}×, to reach {target:.2}×"), ratio >= target)?;
        faults += if model == "auto" {
            let [ours, theirs] = [&ours, &theirs].map(|side| side.answer[0]);
            judge(&format!("MSE on new rows {ours:.3}, against {theirs:.3}"), ours <= theirs)?
        } else {
            let apart = difference(&ours.answer, &theirs.answer);
            judge(&format!("curves differ by {apart:.0e}, to stay within 1e-3"), apart <= 1e-3)?
        };
        let tall = sweep("risk", model, 10 * ROWS)?;
        let is_level = tall.passes <= ours.passes.map(|passes| passes + 1)
            && tall.megabytes <= 1.1 * ours.megabytes;
        faults += judge("passes and the driver's memory stay level", is_level)?;
    }
    Ok(faults)
}
