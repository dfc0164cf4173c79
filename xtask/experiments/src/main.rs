//! Experiments and benchmarks, which `cargo xtask` starts. They use only what the library crates make public.

/// `println!` that returns an error, where that would panic on a closed pipe.
macro_rules! say {
    ($($text:tt)*) => {{
        use std::io::Write;
        writeln!(std::io::stdout(), $($text)*)?
    }};
}

mod bench;
mod convergence;
mod coverage;
mod plot;
mod sweep_lambda;

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use xtask::{Result, output_folder, python, workspace};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    SweepLambda(sweep_lambda::Args),
    Convergence(convergence::Args),
    Coverage(coverage::Args),
    Bench(bench::Args),
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::SweepLambda(args) => sweep_lambda::run(&args),
        Task::Convergence(args) => convergence::run(&args),
        Task::Coverage(args) => coverage::run(&args),
        Task::Bench(args) => bench::run(&args),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    let _ = writeln!(io::stderr(), "error: {error}");
    ExitCode::FAILURE
}

/// `path` from the current folder, if it is inside that.
fn shown(path: &Path) -> String {
    path.strip_prefix(std::env::current_dir().unwrap_or_default())
        .unwrap_or(path)
        .display()
        .to_string()
}
