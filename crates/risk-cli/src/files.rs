//! The files that a command reads and writes.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use risk_data::{Input, OutputFile};
use same_file::Handle;

use crate::failure::Failure;
use crate::terminal::Progress;

fn is_standard_stream(path: &Path) -> bool {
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

/// Checks, before any work, that `outputs` can be written and are neither `inputs` nor each other.
pub fn check_outputs(inputs: &[&Path], outputs: &[&Path]) -> Result<(), Failure> {
    // Opening a pipe to compare it would disturb it, and no pipe can be overwritten.
    let identify = |path: &Path| match path {
        _ if is_standard_stream(path) => Handle::stdin().ok(),
        _ => path.is_file().then(|| Handle::from_path(path).ok()).flatten(),
    };
    let mut places = Vec::new();
    for &output in outputs {
        let shown = output.display();
        Failure::refuse_if(is_standard_stream(output), "an output flag needs a file name, not -")?;
        let existing = identify(output);
        let is_input = existing.is_some() && inputs.iter().any(|input| identify(input) == existing);
        Failure::refuse_if(
            is_input,
            &format!("{shown} is an input; writing to it would overwrite it"),
        )?;
        if output.is_dir() {
            return Err(Failure::at(output, "this is a folder, not a file"));
        }
        let absolute = std::path::absolute(output).map_err(|error| Failure::at(output, error))?;
        let folder = absolute.parent().unwrap_or(&absolute).canonicalize();
        let folder = folder.map_err(|_| Failure::at(output, "its folder does not exist"))?;
        let place =
            output.canonicalize().unwrap_or(folder.join(output.file_name().unwrap_or_default()));
        Failure::refuse_if(places.contains(&place), &format!("{shown} is named for two outputs"))?;
        places.push(place);
    }
    Ok(())
}

/// Lends `write` the file at `path`, which appears only if it succeeds, or else standard output.
pub fn write_to<T>(
    path: Option<&Path>,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let Some(path) = path else {
        let mut stdout = BufWriter::with_capacity(1 << 16, io::stdout());
        let result = write(&mut stdout)?;
        stdout.flush()?;
        return Ok(result);
    };
    let mut file = OutputFile::create(path).map_err(|error| Failure::at(path, error))?;
    let result = write(&mut file)?;
    file.commit().map_err(|error| Failure::at(path, error))?;
    Ok(result)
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
