//! Times risk beside its peers on the same data, folds and λ, and checks that the answers agree.

mod file;
mod peers;
mod workloads;

use std::time::Instant;

use clap::ValueEnum;

use crate::{Result, output_folder};
use peers::{Peer, Peers};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Workload {
    File,
    Ridge,
    Gradient,
    Sgd,
    Lasso,
    Wide,
    Logistic,
    LogisticSweep,
    Softmax,
}

#[derive(clap::Args)]
pub struct Args {
    /// What to run [default: everything]
    workloads: Vec<Workload>,
    /// Time risk alone, for tuning
    #[arg(long)]
    alone: bool,
}

/// One side's result.
#[derive(serde::Deserialize)]
struct Timed {
    seconds: f64,
    /// Numbers for the other side to match. A yardstick, such as a bare read, has none.
    answer: Vec<f64>,
}

/// risk's result on a workload, and what to hold it against.
struct Contest {
    description: &'static str,
    ours: Timed,
    /// The speed to reach, as a multiple of the fastest of `rivals`.
    target: f64,
    rivals: &'static [Peer],
    /// Peers that are run for their answers, or for scale.
    others: &'static [Peer],
    /// How far answers may differ, as a share of the largest number in ours.
    tolerance: f64,
}

/// The least time of up to seven runs, stopping after ten seconds. The peers follow the same rule.
fn timed(mut work: impl FnMut() -> Result<Vec<f64>>) -> Result<Timed> {
    let (mut best, begun) = (Timed { seconds: f64::INFINITY, answer: Vec::new() }, Instant::now());
    for _ in (0..7).take_while(|_| begun.elapsed().as_secs() < 10) {
        let start = Instant::now();
        best.answer = work()?;
        best.seconds = best.seconds.min(start.elapsed().as_secs_f64());
    }
    Ok(best)
}

pub fn run(args: &Args) -> Result {
    let peers = Peers { folder: output_folder(None, "bench")?, is_enabled: !args.alone };
    let chosen =
        if args.workloads.is_empty() { Workload::value_variants() } else { &args.workloads };
    let mut faults = 0;
    for &workload in chosen {
        let contest = match workload {
            Workload::File => file::contest(&peers)?,
            Workload::Ridge => workloads::ridge(&peers)?,
            Workload::Gradient => workloads::gradient(&peers)?,
            Workload::Sgd => workloads::sgd(&peers)?,
            Workload::Lasso => workloads::lasso(&peers)?,
            Workload::Wide => workloads::wide(&peers)?,
            Workload::Logistic => workloads::logistic(&peers)?,
            Workload::LogisticSweep => workloads::logistic_sweep(&peers)?,
            Workload::Softmax => workloads::softmax(&peers)?,
        };
        say!("\n{}\n  {:<28} {:>8.3} s", contest.description, "risk", contest.ours.seconds);
        if peers.is_enabled {
            faults += compare(&contest, &peers)?;
        }
        if workload == Workload::File {
            faults += file::memory(&contest.ours, &peers)?;
        }
    }
    if faults > 0 {
        Err(format!("{faults} targets were missed or answers differed").into())
    } else {
        Ok(())
    }
}

/// Runs the peers, and returns how many things are wrong.
fn compare(contest: &Contest, peers: &Peers) -> Result<usize> {
    let (mut fastest, mut faults) = (f64::INFINITY, 0);
    for (index, peer) in contest.rivals.iter().chain(contest.others).enumerate() {
        let theirs = peers.run(peer)?;
        if index < contest.rivals.len() {
            fastest = fastest.min(theirs.seconds);
        }
        let mut agreement = String::new();
        if !theirs.answer.is_empty() {
            let difference = difference(&contest.ours.answer, &theirs.answer);
            let agrees = difference <= contest.tolerance;
            agreement = format!(
                "answers {} by {difference:.0e}",
                if agrees { "differ only" } else { "DIFFER" }
            );
            faults += usize::from(!agrees);
        }
        let ratio = theirs.seconds / contest.ours.seconds;
        say!("  {:<28} {:>8.3} s {ratio:>7.2}×  {agreement}", peer.name, theirs.seconds);
    }
    let ratio = fastest / contest.ours.seconds;
    Ok(faults
        + judge(
            &format!("speed {ratio:.2}×, to reach {:.2}×", contest.target),
            ratio >= contest.target,
        )?)
}

fn judge(claim: &str, is_met: bool) -> Result<usize> {
    say!("  {claim}: {}", if is_met { "met" } else { "MISSED" });
    Ok(usize::from(!is_met))
}

fn difference(ours: &[f64], theirs: &[f64]) -> f64 {
    if ours.len() != theirs.len() {
        return f64::INFINITY;
    }
    let largest = |values: &mut dyn Iterator<Item = f64>| values.map(f64::abs).fold(0.0, f64::max);
    largest(&mut ours.iter().zip(theirs).map(|(a, b)| a - b)) / largest(&mut ours.iter().copied())
}
