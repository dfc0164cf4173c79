//! A folder of parts, as Spark and PyArrow write it.

use std::path::{Path, PathBuf};

use super::part::Part;
use crate::{DataError, FileError};

/// What stands for a null in a folder's name.
const NULL_KEY: &str = "__HIVE_DEFAULT_PARTITION__";

/// The deepest that folders are followed, which also ends a circle of links.
const MOST_DEPTH: usize = 16;

/// The folder in which each format of table keeps the log of its files.
const LOGS: [(&str, &str); 3] = [
    ("_delta_log", "a Delta Lake table"),
    (".hoodie", "a Hudi table"),
    ("_spark_metadata", "the output of a Spark stream"),
];

fn refuse_logged(folder: &Path) -> Result<(), DataError> {
    let mut metadata = folder.join("metadata").read_dir().into_iter().flatten().flatten();
    let is_iceberg =
        metadata.any(|entry| entry.file_name().to_string_lossy().ends_with("metadata.json"));
    let found = LOGS.into_iter().find(|(log, _)| folder.join(log).is_dir());
    match found.or(is_iceberg.then_some(("metadata", "an Iceberg table"))) {
        Some((log, format)) => Err(FileError::LoggedTable { format, log }.into()),
        None => Ok(()),
    }
}

/// The parts in `folder` and below, in the order of their names. A folder named `key=value` gives
/// its rows that column.
pub(super) fn parts_in(folder: &Path) -> Result<Vec<Part>, DataError> {
    // The folder may be one partition of such a table.
    for inner in folder.canonicalize()?.ancestors() {
        let name = inner.file_name().unwrap_or_default().to_string_lossy();
        match inner.parent() {
            Some(outer) if name.contains('=') || name == "data" => refuse_logged(outer)?,
            _ => break,
        }
    }
    let mut parts = Vec::new();
    add_parts(folder, Path::new(""), &mut parts)?;
    Ok(parts)
}

fn add_parts(root: &Path, inner: &Path, parts: &mut Vec<Part>) -> Result<(), DataError> {
    refuse_logged(&root.join(inner))?;
    let entries = root.join(inner).read_dir()?.map(|entry| Ok(entry?.file_name()));
    let mut names: Vec<PathBuf> = entries
        .map(|name: std::io::Result<_>| name.map(PathBuf::from))
        .collect::<Result<_, _>>()?;
    // Markers and checksums, such as _SUCCESS, are no parts.
    names.retain(|name| !name.to_string_lossy().starts_with(['.', '_']));
    names.sort_by_cached_key(|name| in_counting_order(&name.to_string_lossy()));
    for name in names.into_iter().map(|name| inner.join(name)) {
        if root.join(&name).is_dir() && name.iter().count() < MOST_DEPTH {
            add_parts(root, &name, parts)?;
        } else {
            let keys =
                inner.iter().filter_map(|folder| key_of(&folder.to_string_lossy())).collect();
            parts.push(Part::in_folder(root.join(&name), name.display().to_string(), keys)?);
        }
    }
    Ok(())
}

/// A key by which part-2 comes before part-10.
fn in_counting_order(name: &str) -> Vec<u8> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let padded = |run: &[u8]| {
        [
            &[b'0'; 20]
                [..if run[0].is_ascii_digit() { 20_usize.saturating_sub(run.len()) } else { 0 }],
            run,
        ]
        .concat()
    };
    runs.flat_map(padded).chain(name.bytes()).collect()
}

fn key_of(folder: &str) -> Option<(String, Option<String>)> {
    let (key, value) = folder.split_once('=')?;
    let decoded =
        |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decoded(key), (value != NULL_KEY).then(|| decoded(value))))
}
