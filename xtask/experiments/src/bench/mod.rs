//! Times risk beside its peers on the same data, folds and λ, and checks that the answers agree.

mod accuracy;
mod curves;
mod limit;
mod memory;
mod ours;
mod peers;
mod sharing;
mod spark;
mod survey;
mod tables;
mod workloads;

use std::path::Path;
use std::time::Instant;

use clap::builder::PossibleValuesParser;

use crate::{Result, output_folder};
use tables::Table;
use workloads::{PYTHON_CALLS, Task, WORKLOADS, Workload};

#[derive(clap::Args)]
pub struct Args {
    /// What to run [default: everything]
    #[arg(value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|workload| workload.name).chain(["curves", "memory", "accuracy", "small-fit", "spark", "survey"])))]
    workloads: Vec<String>,
    /// Time risk alone, for tuning
    #[arg(long)]
    alone: bool,
    /// Time only the Python call beside the command
    #[arg(long, conflicts_with = "alone")]
    python: bool,
}

/// One side's result.
#[derive(serde::Deserialize)]
struct Timed {
    seconds: f64,
    /// Numbers for the other side to match. A yardstick, such as a bare read, has none.
    answer: Vec<f64>,
    /// The BLAS kernel that a peer used.
    kernel: Option<String>,
}

/// The median of three runs, or of up to seven within ten seconds. The peers follow the same rule.
fn median_of(mut work: impl FnMut() -> Result<Timed>) -> Result<Timed> {
    let (mut runs, begun) = (Vec::new(), Instant::now());
    while runs.len() < 3
        || runs.len() % 2 == 0
        || (runs.len() < 7 && begun.elapsed().as_secs() < 10)
    {
        runs.push(work()?);
    }
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(runs.swap_remove(runs.len() / 2))
}

pub fn run(args: &Args) -> Result {
    let folder = output_folder(None, "bench")?;
    let is_chosen = |name: &str| {
        args.workloads.is_empty() || args.workloads.iter().any(|chosen| chosen == name)
    };
    ours::build()?;
    let rates = limit::Rates::measure();
    say!(
        "In a second, this machine reads {:.1} GB or does {:.1} billion multiplications.",
        rates.bytes / 1e9,
        rates.multiplications / 1e9
    );
    let mut faults = 0;
    for workload in WORKLOADS.iter().filter(|workload| is_chosen(workload.name)) {
        let file = workload.table.file(&folder)?;
        let lambdas = ours::lambdas(workload, &file)?;
        let ours = ours::time(workload, &file, &lambdas)?;
        let limit =
            rates.limit(workload.least, matches!(workload.task, Task::Process).then_some(&file))?;
        say!("\n{}: {}", workload.name, workload.description);
        say!(
            "  {:<28} {:>8.3} s, {:.1} times its limit of {limit:.3} s",
            "risk",
            ours.seconds,
            ours.seconds / limit
        );
        if !args.alone {
            // This program is built without Parquet, and the same rows have the same folds.
            let text = if matches!(workload.table, Table::Parquet) {
                Table::Export.file(&folder)?
            } else {
                file.clone()
            };
            sharing::share(workload, &text, &lambdas, &folder)?;
            if let Some(call) = PYTHON_CALLS.iter().find(|call| call.name == workload.name) {
                faults += compare_python(workload, &ours, &call.run(&folder, &file)?)?;
            }
            if !args.python {
                faults += compare(workload, &ours, &folder, &file)?;
            }
        }
    }
    if is_chosen("small-fit") && !args.alone {
        let call =
            peers::Peer { name: "a small fit", task: "riskfit_small" }.run(&folder, &folder)?;
        let (whole, validation) = (1e3 * call.seconds, 1e3 * call.answer[0]);
        say!(
            "\nsmall-fit: 100×5 from Python takes {whole:.3} ms, and scikit-learn's validation {validation:.3} ms"
        );
        faults += judge("under a millisecond more", whole - validation < 1.0)?;
    }
    if is_chosen("curves") && !args.python {
        faults += curves::run(&folder, args.alone)?;
    }
    if is_chosen("spark") {
        faults += spark::run(&folder, args.alone)?;
    }
    if is_chosen("survey") {
        faults += survey::run(&folder)?;
    }
    if is_chosen("memory") {
        faults += memory::run(&folder)?;
    }
    if is_chosen("accuracy") && !args.alone {
        faults += accuracy::run(&folder)?;
    }
    if faults > 0 {
        Err(format!("{faults} targets were missed or answers differed").into())
    } else {
        Ok(())
    }
}

/// Runs the peers, and returns how many things are wrong.
fn compare(workload: &Workload, ours: &Timed, folder: &Path, file: &Path) -> Result<usize> {
    let (mut fastest, mut faults) = (f64::INFINITY, 0);
    for (index, peer) in workload.rivals.iter().chain(workload.others).enumerate() {
        let theirs = peer.run(folder, file)?;
        if index < workload.rivals.len() {
            fastest = fastest.min(theirs.seconds);
        }
        let mut remarks: Vec<String> =
            theirs.kernel.into_iter().filter(|kernel| !kernel.is_empty()).collect();
        if !theirs.answer.is_empty() {
            let ours = Vec::from_iter(ours.answer.iter().copied().step_by(peer.stride()));
            let difference = difference(&ours, &theirs.answer);
            let agrees = difference <= workload.tolerance;
            remarks.insert(
                0,
                format!(
                    "answers {} by {difference:.0e}",
                    if agrees { "differ only" } else { "DIFFER" }
                ),
            );
            faults += usize::from(!agrees);
        }
        let ratio = theirs.seconds / ours.seconds;
        say!("  {:<28} {:>8.3} s {ratio:>7.2}×  {}", peer.name, theirs.seconds, remarks.join("; "));
    }
    let ratio = fastest / ours.seconds;
    Ok(faults
        + judge(
            &format!("speed {ratio:.2}×, to reach {:.2}×", workload.target),
            ratio >= workload.target,
        )?)
}

/// Returns how many things are wrong with the same job from Python.
fn compare_python(workload: &Workload, ours: &Timed, call: &Timed) -> Result<usize> {
    let (ratio, difference) = (call.seconds / ours.seconds, difference(&ours.answer, &call.answer));
    say!(
        "  {:<28} {:>8.3} s {ratio:>7.2}×  answers differ by {difference:.0e}",
        "risk, from Python",
        call.seconds
    );
    judge(
        "Python within 10% of the command's time, with its answer",
        ratio <= 1.1 && difference <= workload.tolerance,
    )
}

fn judge(claim: &str, is_met: bool) -> Result<usize> {
    say!("  {claim}: {}", if is_met { "met" } else { "MISSED" });
    Ok(usize::from(!is_met))
}

/// The largest difference, as a share of the largest of `ours`. A NaN is infinitely far from anything.
fn difference(ours: &[f64], theirs: &[f64]) -> f64 {
    if ours.len() != theirs.len() || ours.iter().chain(theirs).any(|value| !value.is_finite()) {
        return f64::INFINITY;
    }
    let largest = |values: &mut dyn Iterator<Item = f64>| values.map(f64::abs).fold(0.0, f64::max);
    largest(&mut ours.iter().zip(theirs).map(|(a, b)| a - b)) / largest(&mut ours.iter().copied())
}

#[test]
fn a_nan_is_a_disagreement() {
    assert_eq!(difference(&[1.0, 4.0], &[2.0, 4.0]), 0.25);
    assert_eq!(difference(&[1.0, f64::NAN], &[1.0, 4.0]), f64::INFINITY);
}
