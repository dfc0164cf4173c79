//! The tests: the crates', and then the Python package's.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use xtask::{Result, output_folder, python, workspace};

#[derive(clap::Args)]
pub struct Args {
    /// Test only the Python package
    #[arg(long)]
    python: bool,
    /// Build and install the wheel for the Python tests, and test it on the newest Spark and the oldest. That needs Java and PostgreSQL
    #[arg(long)]
    full: bool,
    /// Arguments for pytest
    #[arg(last = true)]
    pytest: Vec<String>,
}

pub fn run(args: &Args) -> Result<ExitStatus> {
    if !args.python {
        let status = cargo(&["test", "--workspace"]).status()?;
        if !status.success() {
            return Ok(status);
        }
    }
    let mut pytest;
    if args.full {
        pytest = Command::new(python::with_wheel()?);
        pytest.env("RISK_TEST_FULL", "1");
    } else {
        pytest = Command::new(python::for_tests()?);
        pytest.env("PYTHONPATH", staged_package()?);
    }
    let status = pytest
        .args(["-m", "pytest", "-rs"])
        .args(&args.pytest)
        .current_dir(workspace())
        .status()?;
    if !(args.full && args.pytest.is_empty() && status.success()) {
        return Ok(status);
    }
    let mut oldest = Command::new(python::with_oldest_spark()?);
    oldest.args(["-m", "pytest", "-m", "short", "crates/risk-py/tests/spark"]);
    Ok(oldest.env("RISK_TEST_FULL", "1").current_dir(workspace()).status()?)
}

fn cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments).current_dir(workspace());
    command
}

/// A folder that holds `riskfit`, with its extension from the same build as the crates' tests.
fn staged_package() -> Result<PathBuf> {
    // With a test among the targets, every dependency has the features that it had in `cargo test`.
    python::output_of(&mut cargo(&["build", "--workspace", "--lib", "--test", "cli"]))?;
    let folder = output_folder(None, "staged")?;
    fs::remove_dir_all(&folder)?;
    copy_folder(&workspace().join("crates/risk-py/python"), &folder)?;
    // This program was built in the same profile.
    let built = std::env::current_exe()?.with_file_name(format!("{DLL_PREFIX}_native{DLL_SUFFIX}"));
    let extension = if cfg!(windows) { "_native.pyd" } else { "_native.abi3.so" };
    fs::copy(built, folder.join("riskfit").join(extension))?;
    Ok(folder)
}

fn copy_folder(from: &Path, to: &Path) -> Result {
    fs::create_dir_all(to)?;
    for entry in from.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()))?;
        } else {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}
