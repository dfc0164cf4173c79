//! gzip and zstd around any text.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::bufread::GzDecoder;

use super::signature::{START_BYTES, Signature};
use crate::{DataError, FileError};

pub(super) type Bytes = Box<dyn Read + Send>;

/// The largest zstd window with no limit on memory, as a power of two: what `--long=31` writes.
const MOST_WINDOW_BITS: u32 = 31;

/// What `bytes` start with, and the same bytes again.
pub(super) fn peek(mut bytes: Bytes) -> io::Result<(Signature, Bytes)> {
    let mut start = Vec::new();
    bytes.by_ref().take(START_BYTES).read_to_end(&mut start)?;
    Ok((Signature::of(&start), Box::new(Cursor::new(start).chain(bytes))))
}

/// `bytes`, decompressed if they need to be, within a share of `memory`. Also says what they then hold.
pub(super) fn expand(bytes: Bytes, memory: Option<usize>) -> Result<(Signature, Bytes), DataError> {
    let expanded: Bytes = match peek(bytes)? {
        (Signature::Gzip, bytes) => Box::new(Named {
            format: "gzip",
            inner: Members(Some(GzDecoder::new(BufReader::with_capacity(32 << 10, bytes)))),
        }),
        (Signature::Zstd, bytes) => {
            let mut inner = zstd::Decoder::new(bytes)?;
            inner.window_log_max(
                memory.map_or(MOST_WINDOW_BITS, |bytes| (bytes / 3).ilog2().min(MOST_WINDOW_BITS)),
            )?;
            Box::new(Named { format: "zstd", inner })
        }
        plain => return Ok(plain),
    };
    match peek(expanded)? {
        (Signature::Gzip | Signature::Zstd, _) => {
            Err(FileError::UnreadFormat("a file that is compressed twice").into())
        }
        (Signature::Binary(_), _) => {
            Err(FileError::UnreadFormat("a compressed file that holds no text").into())
        }
        text => Ok(text),
    }
}

/// The members of a gzip file, any of which may be padded with zeros.
struct Members(Option<GzDecoder<BufReader<Bytes>>>);

impl Read for Members {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = self.0.as_mut().filter(|_| !buffer.is_empty()) {
            let count = member.read(buffer)?;
            if count > 0 {
                return Ok(count);
            }
            let rest = member.get_mut();
            while rest.fill_buf()?.first() == Some(&0) {
                rest.consume(1);
            }
            let has_more = !rest.fill_buf()?.is_empty();
            self.0 = self
                .0
                .take()
                .filter(|_| has_more)
                .map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// A decoder whose errors name its format.
struct Named<R> {
    format: &'static str,
    inner: R,
}

impl<R: Read> Read for Named<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).map_err(|error| {
            io::Error::other(match DataError::from(error) {
                DataError::Io(error) if error.to_string().contains("too much memory") => {
                    FileError::ExpandsPastMemory("the zstd window").into()
                }
                DataError::Io(error) if error.raw_os_error().is_none() => {
                    DataError::damaged(self.format, error)
                }
                other => other,
            })
        })
    }
}
