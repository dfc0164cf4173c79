//! The files that a command reads.

use std::io;
use std::path::Path;

use risk_data::Input;

use crate::failure::Failure;
use crate::terminal::Progress;

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// What to call the input at `path`.
pub fn name(path: &Path) -> String {
    if is_standard_stream(path) { "standard input".to_owned() } else { path.display().to_string() }
}

pub fn open(path: &Path, progress: &Progress) -> Result<Input, Failure> {
    let input = if is_standard_stream(path) {
        Ok(Input::from_reader(io::stdin()))
    } else {
        Input::open(path)
    };
    let progress = progress.clone();
    let input = input.map_err(|error| Failure::at(path, error))?;
    Ok(input.on_progress(move |done, total| progress.show("reading", done, total)))
}

/// The memory that a job may use: `limit`, or else what the machine and any container have free.
pub fn memory(limit: Option<usize>) -> Option<usize> {
    limit.or_else(|| {
        let mut system = sysinfo::System::new().ok()?;
        system.refresh_memory();
        let container =
            system.cgroup_limits().map(|group| group.total_memory.saturating_sub(group.rss));
        let available = system.available_memory().min(container.unwrap_or(u64::MAX));
        usize::try_from(available).ok().filter(|&bytes| bytes > 0)
    })
}
