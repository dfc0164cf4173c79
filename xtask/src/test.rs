//! Every test: the crates', and then the Python package's on its wheel.

use std::process::Command;

use crate::{Result, python, workspace};

#[derive(clap::Args)]
pub struct Args {
    /// Test only the Python package
    #[arg(long)]
    python: bool,
    /// Arguments for pytest
    #[arg(last = true)]
    pytest: Vec<String>,
}

pub fn run(args: &Args) -> Result {
    if !args.python {
        succeed(Command::new(env!("CARGO")).args(["test", "--workspace"]))?;
    }
    succeed(Command::new(python::with_wheel()?).args(["-m", "pytest", "-rs"]).args(&args.pytest))
}

fn succeed(command: &mut Command) -> Result {
    if command.current_dir(workspace()).status()?.success() {
        Ok(())
    } else {
        Err("some tests failed".into())
    }
}
