//! `cargo xtask`. The experiments are a package of their own, which is built only when one is asked for.

mod test;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Command, ExitCode, ExitStatus};

use clap::Parser;
use xtask::{Result, workspace};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Sweep λ by real gradient descent on five synthetic features
    SweepLambda(PassedOn),
    /// Put predicted beside measured convergence, for gradient descent and SGD
    Convergence(PassedOn),
    /// Count how often intervals hold a known truth
    Coverage(PassedOn),
    /// Time risk beside NumPy, polars, scikit-learn, glum, glmnet and adelie
    Bench(PassedOn),
    /// Run the tests of the crates and of the Python package
    Test(test::Args),
}

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
struct PassedOn {
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    arguments: Vec<OsString>,
}

fn main() -> ExitCode {
    let status = match Task::parse() {
        Task::SweepLambda(rest) => experiment("sweep-lambda", &rest),
        Task::Convergence(rest) => experiment("convergence", &rest),
        Task::Coverage(rest) => experiment("coverage", &rest),
        Task::Bench(rest) => experiment("bench", &rest),
        Task::Test(args) => test::run(&args),
    };
    match status {
        Ok(status) => ExitCode::from(status.code().unwrap_or(1) as u8),
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn experiment(name: &str, rest: &PassedOn) -> Result<ExitStatus> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--quiet", "--release", "--package", "experiments", "--manifest-path"]);
    Ok(cargo
        .arg(workspace().join("Cargo.toml"))
        .args(["--", name])
        .args(&rest.arguments)
        .status()?)
}
