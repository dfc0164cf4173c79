//! The whole process, from a 485 MB CSV to a ridge model.

use std::path::PathBuf;
use std::process::Command;

use risk_data::{ColumnRoles, Dataset, Input, ReadOptions};

use super::peers::{Peer, Peers, output_of};
use super::workloads::{share_folds, true_weights};
use super::{Contest, Timed, judge, timed};
use crate::{Result, workspace};

const MATRIX_BYTES: f64 = 8.0 * 1e6 * 51.0;
const STREAMING_LIMIT: f64 = 128e6;

/// Runs a command, and prints its peak resident memory in KiB.
const PEAK_SCRIPT: &str = "import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)";

fn binary() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("risk"))
}

fn sweep(peers: &Peers, flags: &[&str]) -> Result<Command> {
    let mut command = Command::new(binary()?);
    command.arg("sweep").arg(peers.folder.join("table.csv"));
    command
        .args(["--target", "y", "--test", "0", "--json"])
        .args(flags)
        .stderr(std::process::Stdio::null());
    Ok(command)
}

fn path_field(json: &[u8], field: &str) -> Result<Vec<f64>> {
    let result: serde_json::Value = serde_json::from_slice(json)?;
    let path = result["path"].as_array().ok_or("the sweep has no path")?;
    Ok(path.iter().filter_map(|point| point[field].as_f64()).collect())
}

pub fn contest(peers: &Peers) -> Result<Contest> {
    let build = ["build", "--release", "--quiet", "--package", "risk-cli"];
    output_of(Command::new(env!("CARGO")).args(build).current_dir(workspace()))?;
    let table = peers.folder.join("table.csv");
    if !table.exists() {
        let weights: Vec<String> = true_weights(1.0).iter().map(f64::to_string).collect();
        let recipe =
            "generate --rows 1000000 --features 50 --correlation 0.5 --noise 1 --decimals 6";
        let mut generate = Command::new(binary()?);
        output_of(
            generate
                .args(recipe.split(' '))
                .args(["--weights", &weights.join(","), "--output"])
                .arg(&table),
        )?;
    }
    if peers.is_enabled {
        peers.share("lambdas", &path_field(&output_of(&mut sweep(peers, &[])?)?, "lambda")?)?;
        let read = Dataset::read(
            Input::open(&table)?,
            &ColumnRoles::target("y"),
            &ReadOptions::default(),
        )?;
        share_folds(peers, &read.0)?;
    }
    Ok(Contest {
        description: "file: a 1,000,000×50 CSV to a ridge model, 5 folds × 100 λ, whole process",
        ours: timed(|| path_field(&output_of(&mut sweep(peers, &[])?)?, "validation_error"))?,
        target: 1.0,
        rivals: &[Peer { name: "polars.read_csv alone", task: "polars" }],
        others: &[Peer { name: "polars, then NumPy", task: "polars_ridge" }],
        tolerance: 1e-9,
    })
}

/// Checks the peak memory, in and out of memory, and returns how many things are wrong.
pub fn memory(in_memory: &Timed, peers: &Peers) -> Result<usize> {
    let peak = |flags: &[&str]| -> Result<f64> {
        let (sweep, mut python) = (sweep(peers, flags)?, Command::new("python3"));
        let output = output_of(
            python.args(["-c", PEAK_SCRIPT]).arg(sweep.get_program()).args(sweep.get_args()),
        )?;
        Ok(1024.0 * String::from_utf8(output)?.trim().parse::<f64>()?)
    };
    let limited = ["--memory", "128M"];
    let streamed =
        timed(|| path_field(&output_of(&mut sweep(peers, &limited)?)?, "validation_error"))?;
    let (share, bytes, slowdown) =
        (peak(&[])? / MATRIX_BYTES, peak(&limited)?, streamed.seconds / in_memory.seconds);
    Ok(judge(&format!("peak memory {share:.2}× the matrix, at most 1.3×"), share <= 1.3)?
        + judge(
            &format!("under --memory 128M, peak {:.0} MB", bytes / 1e6),
            bytes < STREAMING_LIMIT,
        )?
        + judge(
            &format!("under --memory 128M, {slowdown:.2}× the time, at most 2.5×"),
            slowdown <= 2.5,
        )?
        + judge("under --memory 128M, the same answer", streamed.answer == in_memory.answer)?)
}
