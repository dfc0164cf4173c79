//! Python environments under `target/`, and the package's wheel in one.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Result, output_folder, workspace};

/// What the package's tests and benchmarks import.
const PACKAGES: &[&str] = &[
    "duckdb==2.0.1",
    "numpy==2.4.6",
    "pandas==3.1.2",
    "polars==2.2.0",
    "psycopg[binary]==3.3.11",
    "pyarrow==27.0.0",
    "pytest==9.2.0",
    "scikit-learn==1.9.1",
];

/// What builds the wheel, and what runs it on a cluster.
const FOR_WHEEL: &[&str] = &["maturin==1.17.3", "pyspark==4.3.0"];

/// The oldest Spark that the package runs on, and what its tests import.
const OLDEST_SPARK: &[&str] = &[
    "numpy==2.4.6",
    "pandas==2.3.3",
    "pyarrow==27.0.0",
    "pyspark==3.5.10",
    "pytest==9.2.0",
    "scikit-learn==1.9.1",
    "setuptools==80.9.0",
];

/// The Python of an environment at `home` that has `packages`.
pub fn environment(home: &Path, packages: &[&str]) -> Result<PathBuf> {
    let python = home.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" });
    let installed = home.join("installed");
    if std::fs::read_to_string(&installed).ok() != Some(packages.join(" ")) {
        output_of(Command::new("python3").args(["-m", "venv"]).arg(home))?;
        output_of(pip_install(&python).args(packages))?;
        std::fs::write(installed, packages.join(" "))?;
    }
    Ok(python)
}

/// A Python that has all that the tests need, but the package itself and Spark.
pub fn for_tests() -> Result<PathBuf> {
    environment(&output_folder(None, "python-tests")?, PACKAGES)
}

/// Builds the wheel, and returns a Python that has it.
pub fn with_wheel() -> Result<PathBuf> {
    let python = environment(&output_folder(None, "python")?, &[PACKAGES, FOR_WHEEL].concat())?;
    let wheels = output_folder(None, "python/wheel")?;
    std::fs::remove_dir_all(&wheels)?;
    let mut build = Command::new(python.with_file_name("maturin"));
    build.args(["build", "--quiet", "--release", "--out"]).arg(&wheels);
    output_of(build.current_dir(workspace()))?;
    install_wheel(python)
}

/// A Python that has the oldest Spark, and the wheel that was last built.
pub fn with_oldest_spark() -> Result<PathBuf> {
    install_wheel(environment(&output_folder(None, "python-oldest-spark")?, OLDEST_SPARK)?)
}

fn install_wheel(python: PathBuf) -> Result<PathBuf> {
    let wheels = output_folder(None, "python/wheel")?;
    let wheel = wheels.read_dir()?.next().ok_or("maturin built no wheel")??.path();
    output_of(pip_install(&python).args(["--force-reinstall", "--no-deps"]).arg(wheel))?;
    Ok(python)
}

fn pip_install(python: &Path) -> Command {
    let mut command = Command::new(python);
    command.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]);
    command
}

/// What `command` prints, if it succeeds.
pub fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.stdout(Stdio::piped()).spawn()?.wait_with_output()?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(format!("{command:?} failed").into())
    }
}
