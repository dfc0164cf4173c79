//! Where a table's bytes come from.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use positioned_io::ReadAt;

use super::decode::{Text, decode};
use crate::DataError;

/// Is told the bytes that a pass has read, and the size of the file.
type Watcher = Arc<dyn Fn(u64, u64) + Send + Sync>;

/// A file or a stream that holds a table.
pub struct Input {
    source: Source,
    watcher: Watcher,
    /// Whether its name ends as that of a libsvm file does.
    pub(super) has_libsvm_name: bool,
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
        let file = File::open(&path)?;
        let source = if file.metadata()?.is_file() {
            Source::File(file)
        } else {
            Source::Stream(Box::new(file))
        };
        let extension = path.as_ref().extension().unwrap_or_default();
        let has_libsvm_name =
            ["svm", "libsvm"].iter().any(|known| extension.eq_ignore_ascii_case(known));
        Ok(Self { source, watcher: Arc::new(|_, _| {}), has_libsvm_name })
    }

    /// Any stream, such as standard input. For a job of several passes it is first copied to an
    /// unnamed temporary file.
    pub fn from_reader(reader: impl Read + Send + 'static) -> Self {
        Self {
            source: Source::Stream(Box::new(reader)),
            watcher: Arc::new(|_, _| {}),
            has_libsvm_name: false,
        }
    }

    /// Calls `progress` during every pass over a file, with the bytes read and the file's size.
    pub fn on_progress(self, progress: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { watcher: Arc::new(progress), ..self }
    }

    /// Starts on the text, and keeps the file for further passes if it is one.
    pub(super) fn into_text(
        self,
        encoding: Option<&str>,
    ) -> Result<(Text, Option<Rereadable>), DataError> {
        match self.source {
            Source::Stream(stream) => Ok((decode(stream, encoding)?, None)),
            Source::File(file) => {
                let file = Rereadable::new(file, encoding, self.watcher)?;
                Ok((file.text()?, Some(file)))
            }
        }
    }
}

/// A file that any number of passes can read, each from its start.
#[derive(Clone)]
pub(super) struct Rereadable {
    file: Arc<File>,
    encoding: Option<String>,
    watcher: Watcher,
    pub(super) bytes: u64,
    modified: Option<SystemTime>,
}

impl Rereadable {
    fn new(file: File, encoding: Option<&str>, watcher: Watcher) -> io::Result<Self> {
        let found = file.metadata()?;
        Ok(Self {
            file: Arc::new(file),
            encoding: encoding.map(String::from),
            watcher,
            bytes: found.len(),
            modified: found.modified().ok(),
        })
    }

    /// Copies decoded `text` to an unnamed temporary file.
    pub(super) fn copy_of(mut text: impl Read) -> Result<Self, DataError> {
        let mut file = tempfile::tempfile().map_err(DataError::Spill)?;
        // The mark says that the rest is UTF-8, whatever it starts with.
        let mut piece = "\u{feff}".as_bytes().to_vec();
        while !piece.is_empty() {
            file.write_all(&piece).map_err(DataError::Spill)?;
            piece.clear();
            text.by_ref().take(1 << 20).read_to_end(&mut piece)?;
        }
        Ok(Self::new(file, None, Arc::new(|_, _| {}))?)
    }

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
        let count = self.source.file.read_at(self.position, buffer)?;
        let now = self.source.file.metadata()?;
        if now.len() != self.source.bytes || now.modified().ok() != self.source.modified {
            return Err(io::Error::other(DataError::Changed));
        }
        self.position += count as u64;
        (self.source.watcher)(self.position, self.source.bytes);
        Ok(count)
    }
}
