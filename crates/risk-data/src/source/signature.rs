//! What a file's first bytes say that it is.

use crate::Format;

/// The bytes that are looked at.
pub(super) const START_BYTES: u64 = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Signature {
    Gzip,
    Zstd,
    /// A format that is read, but not as text.
    Binary(Format),
    /// A format that is not read, with its article.
    Foreign(&'static str),
    Text,
    /// It has zero bytes, as UTF-16 and damaged files do.
    Unknown,
}

const FOREIGN: [(&[u8], &str); 19] = [
    (b"\xd0\xcf\x11\xe0", "an xls workbook, or one with a password"),
    (b"BZh91AY", "a bzip2 file"),
    (b"\xfd7zXZ\0", "an xz file"),
    (b"7z\xbc\xaf", "a 7z archive"),
    (b"\x04\x22\x4d\x18", "an LZ4 file"),
    (b"SQLite format 3\0", "an SQLite database"),
    (b"\x89HDF", "an HDF5 file"),
    (b"\x93NUMPY", "a NumPy array"),
    (b"\x80\x04\x95", "a Python pickle"),
    (b"\x80\x05\x95", "a Python pickle"),
    (b"Obj\x01", "an Avro file"),
    (b"FEA1\0", "a Feather file of version 1"),
    (b"X\n\0\0\0", "an R data file"),
    (b"RDX3\nX", "an R data file"),
    (b"RDX2\nX", "an R data file"),
    (b"$FL2@", "an SPSS file"),
    (b"<stata_dta>", "a Stata file"),
    (b"\0\0\0\0\0\0\0\0\0\0\0\0\xc2\xea\x81\x60", "a SAS file"),
    (b"%PDF-", "a PDF document"),
];

impl Signature {
    pub(super) fn of(start: &[u8]) -> Self {
        if let Some((_, name)) = FOREIGN.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Self::Foreign(name);
        }
        match start {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            // A header may start with a column called PAR1.
            [b'P', b'A', b'R', b'1', next, ..] if *next == 0x15 || *next == 0 => {
                Self::Binary(Format::Parquet)
            }
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => {
                Self::Binary(Format::Arrow)
            }
            [b'P', b'K', 3, 4, ..] => Self::Binary(Format::Xlsx),
            _ if start.get(257..262) == Some(b"ustar") && start.contains(&0) => {
                Self::Foreign("a tar archive")
            }
            _ if start.contains(&0) => Self::Unknown,
            _ => foreign_text(&String::from_utf8_lossy(start).to_lowercase())
                .map_or(Self::Text, Self::Foreign),
        }
    }
}

fn foreign_text(start: &str) -> Option<&'static str> {
    let start = start.trim_start_matches('\u{feff}').trim_start();
    let first_statement =
        start.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('%'));
    let inside = start.trim_start_matches(|next: char| "[{".contains(next) || next.is_whitespace());
    let opening = &start[..start.len() - inside.len()];
    let has_key = inside.split('"').nth(2).is_some_and(|after| after.trim_start().starts_with(':'));
    if first_statement.is_some_and(|line| line.starts_with("@relation")) {
        Some("an ARFF file")
    } else if (opening.contains('{') && has_key) || opening.matches('[').count() > 1 {
        Some("a JSON file")
    } else if start.starts_with("<!doctype html") || start.starts_with("<html") {
        Some("a web page")
    } else {
        start.starts_with("<?xml").then_some("an XML file")
    }
}
