//! Experiments, benchmarks and the test command. They use only what the library crates make public.

/// `println!` that returns an error, where that would panic on a closed pipe.
macro_rules! say {
    ($($text:tt)*) => {{
        use std::io::Write;
        writeln!(std::io::stdout(), $($text)*)?
    }};
}

mod bench;
mod convergence;
mod plot;
mod python;
mod sweep_lambda;
mod test;

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Sweep λ by real gradient descent on five synthetic features
    SweepLambda(sweep_lambda::Args),
    /// Put predicted beside measured convergence, for gradient descent and SGD
    Convergence(convergence::Args),
    /// Time risk beside NumPy, polars, scikit-learn, glum, glmnet and adelie
    Bench(bench::Args),
    /// Run the Rust tests, then build the Python wheel and test that
    Test(test::Args),
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::SweepLambda(args) => sweep_lambda::run(&args),
        Task::Convergence(args) => convergence::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Test(args) => test::run(&args),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    let _ = writeln!(io::stderr(), "error: {error}");
    ExitCode::FAILURE
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// The folder `given`, or else `target/NAME`, made if need be.
fn output_folder(given: Option<&Path>, name: &str) -> Result<PathBuf> {
    let folder = given.map_or_else(|| workspace().join("target").join(name), Path::to_owned);
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// `path` from the current folder, if it is inside that.
fn shown(path: &Path) -> String {
    path.strip_prefix(std::env::current_dir().unwrap_or_default())
        .unwrap_or(path)
        .display()
        .to_string()
}
