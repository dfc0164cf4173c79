//! The files that a command reads.

use std::io;
use std::path::Path;

use risk_data::{DataError, Input};

use crate::terminal::Progress;

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// What to call the input at `path`.
pub fn name(path: &Path) -> String {
    if is_standard_stream(path) { "standard input".to_owned() } else { path.display().to_string() }
}

pub fn open(path: &Path, progress: &Progress) -> Result<Input, DataError> {
    let input = if is_standard_stream(path) {
        Ok(Input::from_reader(io::stdin()))
    } else {
        Input::open(path)
    };
    let progress = progress.clone();
    Ok(input?.on_progress(move |done, total| progress.show("reading", done, total)))
}
