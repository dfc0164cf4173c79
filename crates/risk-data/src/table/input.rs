//! Where a table's bytes come from.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use super::decode::{Text, decode};
use crate::DataError;

/// Is told the bytes that a pass has read, and the size of the file.
type Watcher = Arc<dyn Fn(u64, u64) + Send + Sync>;

/// A file or a stream that holds a table.
pub struct Input {
    source: Source,
    watcher: Watcher,
}

enum Source {
    File(File),
    Stream(Box<dyn Read + Send>),
}

impl Input {
    /// The file at `path`, which may be a pipe.
    ///
    /// # Errors
    /// If it cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, DataError> {
        let file = File::open(path)?;
        Ok(if file.metadata()?.is_file() {
            Self { source: Source::File(file), watcher: Arc::new(|_, _| {}) }
        } else {
            Self::from_reader(file)
        })
    }

    /// Any stream, such as standard input. For a job of several passes it is first copied to an
    /// unnamed temporary file.
    pub fn from_reader(reader: impl Read + Send + 'static) -> Self {
        Self { source: Source::Stream(Box::new(reader)), watcher: Arc::new(|_, _| {}) }
    }

    /// Calls `progress` during every pass over a file, with the bytes read and the file's size.
    pub fn on_progress(self, progress: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { watcher: Arc::new(progress), ..self }
    }

    /// The first `length` bytes, which stay part of the input.
    pub(super) fn peek(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut start = Vec::new();
        match &mut self.source {
            Source::File(file) => {
                file.take(length as u64).read_to_end(&mut start)?;
                file.rewind()?;
            }
            Source::Stream(stream) => {
                stream.take(length as u64).read_to_end(&mut start)?;
                let rest = std::mem::replace(stream, Box::new(io::empty()));
                *stream = Box::new(io::Cursor::new(start.clone()).chain(rest));
            }
        }
        Ok(start)
    }

    /// The text, for one pass.
    pub(super) fn into_text(self, encoding: Option<&str>) -> Result<Text, DataError> {
        match self.source {
            Source::File(_) => self.into_rereadable(encoding)?.text(),
            Source::Stream(stream) => decode(stream, encoding),
        }
    }

    pub(super) fn into_rereadable(self, encoding: Option<&str>) -> Result<Rereadable, DataError> {
        let file = match self.source {
            Source::File(file) => file,
            Source::Stream(mut stream) => {
                let mut spool = tempfile::tempfile()?;
                io::copy(&mut stream, &mut spool)?;
                spool
            }
        };
        Ok(Rereadable {
            bytes: file.metadata()?.len(),
            modified: file.metadata()?.modified().ok(),
            file: Arc::new(Mutex::new(file)),
            encoding: encoding.map(String::from),
            watcher: self.watcher,
        })
    }
}

/// A file that any number of passes can read, each from its start.
#[derive(Clone)]
pub(super) struct Rereadable {
    file: Arc<Mutex<File>>,
    encoding: Option<String>,
    watcher: Watcher,
    pub(super) bytes: u64,
    modified: Option<SystemTime>,
}

impl std::fmt::Debug for Rereadable {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.file.fmt(f)
    }
}

impl Rereadable {
    pub(super) fn text(&self) -> Result<Text, DataError> {
        decode(Pass { source: self.clone(), position: 0 }, self.encoding.as_deref())
    }
}

struct Pass {
    source: Rereadable,
    position: u64,
}

impl Read for Pass {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.source.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        let count = file.read(buffer)?;
        let now = file.metadata()?;
        if now.len() != self.source.bytes || now.modified().ok() != self.source.modified {
            return Err(io::Error::other(DataError::Changed));
        }
        self.position += count as u64;
        (self.source.watcher)(self.position, self.source.bytes);
        Ok(count)
    }
}
