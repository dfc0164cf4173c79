//! Installs and runs the peers. They get their data as files of raw little-endian `f64`.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::Timed;
use crate::{Result, workspace};

const PYTHON_PACKAGES: &[&str] = &["numpy", "polars", "scikit-learn"];

/// adelie needs NumPy 1, and so an environment of its own.
const ADELIE_PACKAGES: &[&str] = &["numpy<2", "adelie"];

pub struct Peer {
    pub name: &'static str,
    /// Its name in the scripts. Those that start with `glmnet` run in R.
    pub task: &'static str,
}

pub struct Peers {
    pub folder: PathBuf,
    pub is_enabled: bool,
}

impl Peers {
    /// Leaves `values` where the next peer finds them under `name`.
    pub fn share<'a>(&self, name: &str, values: impl IntoIterator<Item = &'a f64>) -> Result {
        if self.is_enabled {
            let bytes: Vec<u8> = values.into_iter().flat_map(|value| value.to_le_bytes()).collect();
            let path = self.folder.join(format!("{name}.f64"));
            std::fs::write(&path, bytes)?;
            // Writing it back later would disturb a timing.
            std::fs::File::open(path)?.sync_all()?;
        }
        Ok(())
    }

    pub fn run(&self, peer: &Peer) -> Result<Timed> {
        let (mut command, script) = match peer.task {
            task if task.starts_with("glmnet") => (r_with_glmnet()?, "peers.R"),
            "adelie" => (self.python("adelie", ADELIE_PACKAGES)?, "peers.py"),
            _ => (self.python("python", PYTHON_PACKAGES)?, "peers.py"),
        };
        command.arg(workspace().join("xtask/peers").join(script)).arg(peer.task).arg(&self.folder);
        Ok(serde_json::from_slice(&output_of(&mut command)?)?)
    }

    fn python(&self, name: &str, packages: &[&str]) -> Result<Command> {
        let home = self.folder.join(name);
        let (python, ready) = (home.join("bin/python"), home.join("ready"));
        if !ready.exists() {
            output_of(Command::new("python3").args(["-m", "venv"]).arg(&home))?;
            output_of(
                Command::new(&python).args(["-m", "pip", "install", "--quiet"]).args(packages),
            )?;
            std::fs::write(ready, "")?;
        }
        Ok(Command::new(python))
    }
}

fn r_with_glmnet() -> Result<Command> {
    output_of(Command::new("Rscript").args(["-e", "library(glmnet)"]).stderr(Stdio::null()))
        .or_else(|_| output_of(Command::new("apt-get").args(["install", "--yes", "r-cran-glmnet"])))
        .map_err(
            |_| "glmnet is missing: install R and its glmnet package (r-cran-glmnet on Debian)",
        )?;
    Ok(Command::new("Rscript"))
}

pub fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.stdout(Stdio::piped()).spawn()?.wait_with_output()?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(format!("{command:?} failed").into())
    }
}
