//! Files that are replaced whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

/// A file that takes the place of any earlier one only at [`commit`](Self::commit).
///
/// An error, a full disk or a kill before then leaves the earlier file whole.
#[derive(Debug)]
pub struct OutputFile(Sink);

#[derive(Debug)]
enum Sink {
    Replacement(BufWriter<AtomicWriteFile>),
    /// A pipe or a device, which must be written to and never replaced.
    Stream(BufWriter<File>),
}

impl OutputFile {
    /// Starts a file at `path`, or where `path` links to.
    ///
    /// # Errors
    /// If nothing can be written there.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        if path.exists() && !path.is_file() {
            return Ok(Self(Sink::Stream(BufWriter::new(File::create(path)?))));
        }
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        Ok(Self(Sink::Replacement(BufWriter::new(AtomicWriteFile::open(path)?))))
    }

    /// Puts the file in place.
    ///
    /// # Errors
    /// If it could not be written in full.
    pub fn commit(self) -> io::Result<()> {
        match self.0 {
            Sink::Replacement(file) => file.into_inner()?.commit(),
            Sink::Stream(mut stream) => stream.flush(),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.0 {
            Sink::Replacement(file) => file,
            Sink::Stream(stream) => stream,
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
