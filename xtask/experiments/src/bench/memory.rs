//! Peak memory under a limit, and how time and memory grow.

use std::path::Path;
use std::process::Command;

use super::tables::Table;
use super::workloads::{LEVELS, dense};
use super::{judge, ours};
use crate::Result;
use crate::python::output_of;

/// Runs a command, and prints its seconds and its peak resident memory in KiB.
const MEASURING_SCRIPT: &str = "import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss])";

/// Prints the time and the peak of one whole process, and returns the peak in MB.
fn measure(label: &str, verb: &str, table: Table, flags: &str, folder: &Path) -> Result<f64> {
    let risk = ours::command(verb, &table.file(folder)?, flags)?;
    let mut python = Command::new("python3");
    let output = output_of(
        python.args(["-c", MEASURING_SCRIPT]).arg(risk.get_program()).args(risk.get_args()),
    )?;
    let [seconds, kibibytes]: [f64; 2] = serde_json::from_slice(&output)?;
    let peak = 1024e-6 * kibibytes;
    say!("  {label:<44} {seconds:>8.2} s {peak:>6.0} MB");
    Ok(peak)
}

/// Returns how many limits were passed.
pub fn run(folder: &Path) -> Result<usize> {
    say!("\nmemory: whole processes");
    let matrix = 8.0 * 51.0;
    let peak = measure("ridge sweep, 1,000,000×50", "sweep", dense(1_000_000, 50, 0), "", folder)?;
    let mut faults =
        judge(&format!("{:.2}× the matrix, at most 1.3×", peak / matrix), peak <= 1.3 * matrix)?;
    for (label, table, flags, limit) in [
        ("ridge sweep, 1,000,000×50", dense(1_000_000, 50, 0), "", 128.0),
        ("logistic sweep, 1,000,000×50", dense(1_000_000, 50, 2), "", 128.0),
        ("Poisson sweep, levels", LEVELS, "--loss poisson", 300.0),
    ] {
        let peak = measure(
            &format!("{label}, under {limit}M"),
            "sweep",
            table,
            &format!("{flags} --memory {limit}M"),
            folder,
        )?;
        faults += judge("within the limit", peak <= limit)?;
    }
    for (label, rows, stretch) in [
        ("levels", 600_000, 1),
        ("levels, with 10× the rows", 6_000_000, 1),
        ("levels, with 10× the levels", 600_000, 10),
    ] {
        measure(
            label,
            "fit",
            Table::Levels { rows, stretch },
            "--loss poisson --lambda 1e-4",
            folder,
        )?;
    }
    Ok(faults)
}
