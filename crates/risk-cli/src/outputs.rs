//! Where a command's results go: standard output, a stream, or a file that appears whole.

use std::io::{self, BufWriter, Stdout, Write};
use std::path::{Path, PathBuf};

use risk_data::OutputFile;
use same_file::Handle;

use crate::compression::Compression;
use crate::failure::Failure;
use crate::files::is_standard_stream;

/// An output that is known to be writable.
pub struct Output {
    path: PathBuf,
    sink: Sink,
}

enum Sink {
    Standard(BufWriter<Stdout>),
    File(OutputFile),
}

/// The file at `path`. Opening a pipe to compare it would disturb it, and none can be overwritten.
fn identify(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok()).flatten()
}

fn is_standard_output(path: &Path) -> bool {
    is_standard_stream(path)
        || ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"]
            .iter()
            .any(|name| path == Path::new(name))
        || identify(path).is_some_and(|file| Handle::stdout().is_ok_and(|stdout| stdout == file))
}

fn is_input(file: Option<Handle>, inputs: &[&Path]) -> bool {
    let identify =
        |path: &Path| if is_standard_stream(path) { Handle::stdin().ok() } else { identify(path) };
    let is_regular = |file: &Handle| file.as_file().metadata().is_ok_and(|found| found.is_file());
    file.filter(is_regular)
        .is_some_and(|file| inputs.iter().any(|input| identify(input).as_ref() == Some(&file)))
}

/// Where `path` leads, whether or not there is a file there yet.
fn destination(path: &Path) -> Result<PathBuf, Failure> {
    let absolute = std::path::absolute(path).map_err(|error| Failure::at(path, error))?;
    let folder = absolute.parent().unwrap_or(&absolute).canonicalize();
    let folder = folder.map_err(|_| Failure::at(path, "its folder does not exist"))?;
    let unmade = path.read_link().unwrap_or_else(|_| path.file_name().unwrap_or_default().into());
    Ok(path.canonicalize().unwrap_or(folder.join(unmade)))
}

impl Output {
    /// Opens `paths` before any work, once they are known to be neither `inputs` nor each other.
    pub fn open_all(inputs: &[&Path], paths: &[&Path]) -> Result<Vec<Self>, Failure> {
        let mut destinations = Vec::new();
        let open = |&path: &&Path| {
            let is_standard = is_standard_output(path);
            let shown =
                if is_standard { "standard output".to_owned() } else { path.display().to_string() };
            let existing = if is_standard { Handle::stdout().ok() } else { identify(path) };
            Failure::refuse_if(
                is_input(existing, inputs),
                &format!("{shown} is an input; writing to it would overwrite it"),
            )?;
            let destination = (!is_standard).then(|| destination(path)).transpose()?;
            let is_part_of = |input: &&Path| {
                input.is_dir()
                    && destination
                        .as_ref()
                        .zip(input.canonicalize().ok())
                        .is_some_and(|(own, folder)| own.starts_with(folder))
            };
            Failure::refuse_if(
                inputs.iter().any(is_part_of),
                &format!("{shown} is inside the input's folder, and would become one of its parts"),
            )?;
            Failure::refuse_if(
                destinations.contains(&destination),
                &format!("{shown} is named for two outputs"),
            )?;
            destinations.push(destination);
            let sink = match path {
                _ if is_standard => Sink::Standard(BufWriter::with_capacity(1 << 16, io::stdout())),
                _ if path.is_dir() => {
                    return Err(Failure::at(path, "this is a folder, not a file"));
                }
                _ => {
                    Sink::File(OutputFile::create(path).map_err(|error| Failure::at(path, error))?)
                }
            };
            Ok(Self { path: shown.into(), sink })
        };
        paths.iter().map(open).collect()
    }

    /// A command's one output: `path`, or else standard output.
    pub fn open(inputs: &[&Path], path: Option<&Path>) -> Result<Self, Failure> {
        Ok(Self::open_all(inputs, &[path.unwrap_or(Path::new("-"))])?.remove(0))
    }

    pub fn is_standard(&self) -> bool {
        matches!(self.sink, Sink::Standard(_))
    }

    /// What to call it.
    pub fn name(&self) -> &Path {
        &self.path
    }

    /// Lends `write` the output, compressed if its name says so. A file appears only if it succeeds.
    pub fn write_with<T>(
        mut self,
        write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let written = match Compression::of_name(&self.path) {
            Some(compression) => compression.write_with(&mut self, write),
            None => write(&mut self),
        };
        let result = match written.and_then(|result| Ok(self.flush().map(|()| result)?)) {
            Err(Failure::ClosedPipe) if !self.is_standard() => {
                Err(Failure::at(&self.path, "its reader closed the pipe"))
            }
            result => result,
        }?;
        commit_all(vec![self]).map(|()| result)
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.sink {
            Sink::Standard(stdout) => stdout,
            Sink::File(file) => file,
        }
    }

    fn finish(&mut self) -> Result<(), Failure> {
        let finished = match &mut self.sink {
            Sink::Standard(stdout) => stdout.flush(),
            Sink::File(file) => file.finish(),
        };
        finished.map_err(|error| Failure::at(&self.path, error))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

/// Gives each output its text. No file is replaced, and no stream written to, unless every file
/// could be written in full.
pub fn write_all(mut outputs: Vec<(Output, String)>) -> Result<(), Failure> {
    outputs
        .sort_by_key(|(output, _)| !matches!(&output.sink, Sink::File(file) if !file.is_stream()));
    for (output, text) in &mut outputs {
        output.write_all(text.as_bytes()).map_err(|error| Failure::at(&output.path, error))?;
        output.finish()?;
    }
    commit_all(outputs.into_iter().map(|(output, _)| output).collect())
}

/// Puts the files in place, once all are safely written.
pub fn commit_all(mut outputs: Vec<Output>) -> Result<(), Failure> {
    outputs.iter_mut().try_for_each(Output::finish)?;
    outputs.into_iter().try_for_each(|Output { path, sink }| match sink {
        Sink::Standard(_) => Ok(()),
        Sink::File(file) => file.commit().map_err(|error| Failure::at(&path, error)),
    })
}
