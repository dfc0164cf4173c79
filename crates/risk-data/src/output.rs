//! Files that are replaced whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

/// As many symbolic links as Linux follows.
const MOST_LINKS: usize = 40;

/// A file that takes the place of any earlier one only at [`commit`](Self::commit).
///
/// An error, a full disk or a kill before then leaves the earlier file whole. On Linux the new one
/// has no name until then, so nothing is left behind.
#[derive(Debug)]
pub struct OutputFile(Sink);

#[derive(Debug)]
enum Sink {
    Replacement(BufWriter<AtomicWriteFile>),
    /// A pipe, a device or an open descriptor, which is added to and never replaced. It is opened
    /// at the first write, since opening a pipe waits for its reader.
    Stream(PathBuf, Option<BufWriter<File>>),
}

impl OutputFile {
    /// Starts a file at `path`, or where `path` links to.
    ///
    /// # Errors
    /// If nothing can be written there, or a read-only file is in the way.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let mut path = std::path::absolute(path)?;
        for _ in 0..MOST_LINKS {
            let folder = path.parent().unwrap_or(&path).canonicalize()?;
            let is_descriptor = folder.ends_with("fd")
                && (folder.starts_with("/proc") || folder.starts_with("/dev"));
            match fs::symlink_metadata(&path) {
                Ok(found) if found.is_symlink() && !is_descriptor => {
                    path = folder.join(path.read_link()?)
                }
                Ok(found) if found.is_dir() => return Err(ErrorKind::IsADirectory.into()),
                Ok(found) if is_descriptor || !found.is_file() => {
                    return Ok(Self(Sink::Stream(path, None)));
                }
                Ok(found) if found.permissions().readonly() => {
                    return Err(io::Error::new(
                        ErrorKind::PermissionDenied,
                        "the file is read-only",
                    ));
                }
                found => {
                    // Replacing a file takes only the folder's permission, so ask for the file's too.
                    found.ok().map(|_| File::options().append(true).open(&path)).transpose()?;
                    return Ok(Self(Sink::Replacement(BufWriter::new(AtomicWriteFile::open(
                        path,
                    )?))));
                }
            }
        }
        Err(io::Error::other("its symbolic links go round in a circle"))
    }

    /// Whether what is written goes out at once, and cannot be taken back.
    pub fn is_stream(&self) -> bool {
        matches!(self.0, Sink::Stream(..))
    }

    /// Writes everything out, so that only the change of name is left to [`commit`](Self::commit).
    ///
    /// # Errors
    /// If it could not be written in full.
    pub fn finish(&mut self) -> io::Result<()> {
        self.flush()?;
        match &self.0 {
            Sink::Replacement(file) => file.get_ref().sync_all(),
            Sink::Stream(..) => Ok(()),
        }
    }

    /// Puts the file in place.
    ///
    /// # Errors
    /// If it could not be written in full.
    pub fn commit(mut self) -> io::Result<()> {
        self.flush()?;
        match self.0 {
            Sink::Replacement(file) => file.into_inner()?.commit(),
            Sink::Stream(..) => Ok(()),
        }
    }

    fn writer(&mut self) -> io::Result<&mut dyn Write> {
        Ok(match &mut self.0 {
            Sink::Replacement(file) => file,
            Sink::Stream(_, Some(stream)) => stream,
            Sink::Stream(path, unopened) => {
                unopened.insert(BufWriter::new(File::options().append(true).open(path)?))
            }
        })
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer()?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer()?.flush()
    }
}
