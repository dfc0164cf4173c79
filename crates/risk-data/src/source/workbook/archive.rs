//! A workbook as a zip archive: whether it is one, and what a quick search of its parts shows.

use std::io::{BufReader, Read};

use zip::ZipArchive;

use crate::source::Rereadable;
use crate::source::rereadable::Pass;
use crate::{DataError, FileError};

const SEARCHED_BYTES: u64 = 1 << 20;

/// What would each take a pass over a sheet to find.
pub(super) struct Contents {
    pub(super) has_merges: bool,
    pub(super) has_formulas: bool,
    /// Whether its writer left the formulas for a spreadsheet to work out.
    pub(super) awaits_calculation: bool,
}

/// Refuses another kind of zip archive, and a workbook whose text would not fit in `memory`.
pub(super) fn inspect(file: &Rereadable, memory: Option<usize>) -> Result<Contents, DataError> {
    let mut archive = ZipArchive::new(BufReader::new(file.at(0)))
        .map_err(|error| DataError::damaged("xlsx or zip", error))?;
    let has = |name: &str| archive.index_for_name(name).is_some();
    match () {
        () if has("content.xml") => {
            return Err(FileError::UnreadFormat("an OpenDocument file").into());
        }
        () if has("xl/workbook.bin") => {
            return Err(FileError::UnreadFormat("an xlsb workbook").into());
        }
        () if !has("[Content_Types].xml") => {
            return Err(FileError::UnreadFormat("a zip archive").into());
        }
        () => {}
    }
    let text_bytes = archive.by_name("xl/sharedStrings.xml").map_or(0, |strings| strings.size());
    if memory.is_some_and(|memory| text_bytes > memory as u64 / 4) {
        return Err(FileError::ExpandsPastMemory("the workbook's text").into());
    }
    let [has_merges, plain, prefixed] = search(&mut archive, "sheet", ["mergeCell", "</f>", ":f>"]);
    let [awaits_calculation] = search(&mut archive, "workbook.xml", ["fullCalcOnLoad=\"1\""]);
    Ok(Contents { has_merges, has_formulas: plain || prefixed, awaits_calculation })
}

/// Whether each of `needles` is in a part whose name holds `stem`. Damage is for the reader to report.
fn search<const N: usize>(
    archive: &mut ZipArchive<BufReader<Pass>>,
    stem: &str,
    needles: [&str; N],
) -> [bool; N] {
    let overlap = needles.iter().map(|needle| needle.len()).max().unwrap_or(0);
    let (mut found, mut text) = ([false; N], Vec::new());
    for index in 0..archive.len() {
        let Ok(mut part) = archive.by_index(index) else { continue };
        if memchr::memmem::find(part.name_raw(), stem.as_bytes()).is_none() {
            continue;
        }
        while part.by_ref().take(SEARCHED_BYTES).read_to_end(&mut text).is_ok_and(|count| count > 0)
        {
            for (found, needle) in found.iter_mut().zip(needles) {
                *found = *found || memchr::memmem::find(&text, needle.as_bytes()).is_some();
            }
            text.drain(..text.len().saturating_sub(overlap));
        }
    }
    found
}
