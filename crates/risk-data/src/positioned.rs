//! A file that several threads read at places of their own.

use std::fs::File;
use std::io;

/// On Windows, each read of a bare file would map it afresh. On Linux, this wrapper would turn reading ahead off.
#[cfg(windows)]
pub(crate) type Positioned = positioned_io::RandomAccessFile;
#[cfg(not(windows))]
pub(crate) type Positioned = File;

pub(crate) fn positioned(file: File) -> io::Result<Positioned> {
    #[cfg(windows)]
    return Positioned::try_new(file);
    #[cfg(not(windows))]
    Ok(file)
}
