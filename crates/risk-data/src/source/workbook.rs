//! One sheet of an xlsx workbook, as text with one line for each of its rows.

use std::io::BufReader;

use calamine::{DataRef, Reader, Xlsx, XlsxError};

use super::Rereadable;
use crate::time::Moment;
use crate::{DataError, ReadOptions, find_names};

/// The most rows and columns that a sheet has.
const SHEET_SIZE: (u32, u32) = (1 << 20, 1 << 14);

pub(super) fn sheet_as_text(
    file: &Rereadable,
    options: &ReadOptions,
) -> Result<Rereadable, DataError> {
    let damaged = |error: XlsxError| DataError::damaged("xlsx", error);
    check_archive(file, options.budget())?;
    let mut workbook = Xlsx::new(BufReader::new(file.at(0))).map_err(damaged)?;
    let names = workbook.sheet_names();
    let position = match &options.sheet {
        None => 0,
        Some(wanted) => {
            let numbered =
                wanted.parse::<usize>().ok().filter(|number| (1..=names.len()).contains(number));
            let named = find_names(&names, &[wanted]).ok().map(|found| found[0]);
            named.or(numbered.map(|number| number - 1)).ok_or_else(|| DataError::UnknownSheet {
                name: wanted.clone(),
                available: names.clone(),
            })?
        }
    };
    let mut cells = workbook
        .worksheet_cells_reader(names.get(position).ok_or(DataError::NoRows)?)
        .map_err(damaged)?;
    Rereadable::of_text(|write| {
        // The place in the sheet, and the last column that any row has used.
        let [mut row, mut column, mut widest] = [0; 3];
        let separators = |count: u32| vec![b','; count as usize];
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            let (Some(text), place) = (spelt(cell.get_value()), cell.get_position()) else {
                continue;
            };
            if place < (row, column) || place.0 >= SHEET_SIZE.0 || place.1 >= SHEET_SIZE.1 {
                return Err(DataError::damaged("xlsx", "a cell is out of place"));
            }
            if place.0 > row {
                write(&separators(widest - std::mem::take(&mut column)))?;
                write(&vec![b'\n'; (place.0 - row) as usize])?;
            }
            write(&separators(place.1 - column))?;
            write(text.as_bytes())?;
            (row, column) = place;
            widest = widest.max(column);
        }
        write(&separators(widest - column))?;
        write(b"\n")
    })
}

/// Refuses another kind of zip archive, and a workbook whose text would not fit in `memory`.
fn check_archive(file: &Rereadable, memory: Option<usize>) -> Result<(), DataError> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file.at(0)))
        .map_err(|error| DataError::damaged("xlsx or zip", error))?;
    let has = |name: &str| archive.index_for_name(name).is_some();
    match () {
        () if has("content.xml") => return Err(DataError::UnreadFormat("an OpenDocument file")),
        () if has("xl/workbook.bin") => return Err(DataError::UnreadFormat("an xlsb workbook")),
        () if !has("[Content_Types].xml") => return Err(DataError::UnreadFormat("a zip archive")),
        () => {}
    }
    let text_bytes = archive.by_name("xl/sharedStrings.xml").map_or(0, |strings| strings.size());
    if memory.is_some_and(|memory| text_bytes > memory as u64 / 4) {
        return Err(DataError::ExpandsPastMemory("the workbook's text"));
    }
    Ok(())
}

fn spelt(value: &DataRef) -> Option<String> {
    let quoted =
        |text: &str| format!("\"{}\"", text.replace('"', "\"\"").replace(['\n', '\r'], " "));
    Some(match value {
        DataRef::Empty => return None,
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::SharedString(text) => quoted(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            quoted(text)
        }
        DataRef::DateTime(time) if time.is_duration() => (86_400.0 * time.as_f64()).to_string(),
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, millisecond) = time.to_ymd_hms_milli();
            let seconds = 3600 * i64::from(hour)
                + 60 * i64::from(minute)
                + i64::from(second)
                + i64::from(millisecond >= 500);
            match jiff::civil::Date::new(year as i16, month as i8, day as i8) {
                _ if time.as_f64() < 1.0 => {
                    format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
                }
                Ok(date) => Moment::on(date, seconds, None).to_string(),
                Err(_) => time.as_f64().to_string(),
            }
        }
    })
}
