//! What the test command and the experiments share.

pub mod python;

use std::path::{Path, PathBuf};

/// Any error ends a task.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The top folder of the checkout.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// The folder `given`, or else `target/NAME`, made if need be.
pub fn output_folder(given: Option<&Path>, name: &str) -> Result<PathBuf> {
    let folder = given.map_or_else(|| workspace().join("target").join(name), Path::to_owned);
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}
