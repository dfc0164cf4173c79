//! Outputs whose names ask for gzip or zstd.

use std::io::{BufWriter, Write};
use std::path::Path;

use crate::failure::Failure;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    pub fn of_name(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_string_lossy().to_lowercase() {
            "gz" => Some(Self::Gzip),
            "zst" => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Lends `write` a writer that compresses into `output`.
    pub fn write_with<T>(
        self,
        output: &mut (dyn Write + Send),
        write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let buffered = |encoder: &mut (dyn Write + Send)| {
            let mut buffer = BufWriter::with_capacity(1 << 16, encoder);
            let result = write(&mut buffer)?;
            buffer.flush()?;
            Ok::<T, Failure>(result)
        };
        match self {
            Self::Gzip => {
                let mut encoder =
                    flate2::write::GzEncoder::new(output, flate2::Compression::default());
                let result = buffered(&mut encoder)?;
                Ok(encoder.finish().map(|_| result)?)
            }
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(output, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                let result = buffered(&mut encoder)?;
                Ok(encoder.finish().map(|_| result)?)
            }
        }
    }
}
