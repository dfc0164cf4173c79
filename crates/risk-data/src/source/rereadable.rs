//! A file that any number of passes can read, each from its start.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;
use std::time::SystemTime;

use positioned_io::ReadAt;

use super::compression::expand;
use super::decode::{Text, decode};
use crate::positioned::{Positioned, positioned};
use crate::{DataError, ReadOptions};

/// Is told the bytes that a pass has read, and the size of the file.
pub(super) type Watcher = Arc<dyn Fn(u64, u64) + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Rereadable {
    /// The same file twice: to ask whether it has changed, and to read.
    file: Arc<(File, Positioned)>,
    /// Bytes that are read in place of those at these positions.
    pub(super) patches: Arc<[(u64, u8)]>,
    encoding: Option<String>,
    memory: Option<usize>,
    watcher: Option<Watcher>,
    pub(crate) bytes: u64,
    modified: Option<SystemTime>,
}

impl Rereadable {
    pub(super) fn new(
        file: File,
        options: &ReadOptions,
        watcher: Option<Watcher>,
    ) -> io::Result<Self> {
        let found = file.metadata()?;
        Ok(Self {
            file: Arc::new((file.try_clone()?, positioned(file)?)),
            patches: Arc::default(),
            encoding: options.encoding.clone(),
            memory: options.budget(),
            watcher,
            bytes: found.len(),
            modified: found.modified().ok(),
        })
    }

    /// An unnamed temporary file of the pieces that `fill` hands over.
    pub(super) fn spilled(
        fill: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<(), DataError>) -> Result<(), DataError>,
    ) -> Result<Self, DataError> {
        let mut file = tempfile::tempfile().map(io::BufWriter::new).map_err(DataError::Spill)?;
        fill(&mut |piece| file.write_all(piece).map_err(DataError::Spill))?;
        let file = file.into_inner().map_err(|error| DataError::Spill(error.into_error()))?;
        Ok(Self::new(file, &ReadOptions::default(), None)?)
    }

    /// The same for pieces of decoded text.
    pub(crate) fn of_text(
        fill: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<(), DataError>) -> Result<(), DataError>,
    ) -> Result<Self, DataError> {
        Self::spilled(|write| {
            // The mark says that the rest is UTF-8, whatever it starts with.
            write("\u{feff}".as_bytes())?;
            fill(write)
        })
    }

    pub(crate) fn text(&self) -> Result<Text, DataError> {
        decode(expand(Box::new(self.at(0)), self.memory)?.1, self.encoding.as_deref())
    }

    /// The same file, for a reader that jumps about and so reports its own progress.
    #[cfg(feature = "parquet")]
    pub(super) fn unwatched(self) -> Self {
        Self { watcher: None, ..self }
    }

    /// The bytes from `position` on.
    pub(super) fn at(&self, position: u64) -> Pass {
        Pass { source: self.clone(), position }
    }
}

pub(crate) struct Pass {
    source: Rereadable,
    position: u64,
}

impl Read for Pass {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.file.1.read_at(self.position, buffer)?;
        for &(position, byte) in self.source.patches.iter() {
            if (self.position..self.position + count as u64).contains(&position) {
                buffer[(position - self.position) as usize] = byte;
            }
        }
        let now = self.source.file.0.metadata()?;
        if now.len() != self.source.bytes || now.modified().ok() != self.source.modified {
            return Err(io::Error::other(DataError::Changed));
        }
        self.position += count as u64;
        if let Some(watcher) = &self.source.watcher {
            watcher(self.position, self.source.bytes);
        }
        Ok(count)
    }
}

impl Seek for Pass {
    fn seek(&mut self, place: SeekFrom) -> io::Result<u64> {
        let position = match place {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(change) => self.source.bytes.checked_add_signed(change),
            SeekFrom::Current(change) => self.position.checked_add_signed(change),
        };
        self.position = position.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(self.position)
    }
}
