//! The columns of a file, and where its rows start, from its first lines.

use std::collections::HashSet;
use std::io::Read;

use super::changes::Changes;
use super::header::{Row, has_row_names, starts_with_units, table_width};
use super::names::{is_date_name, is_time_name};
use super::number::is_number;
use super::pairs;
use super::records::{Dialect, count_lines, drop_end_mark, last_row_end, line_end};
use super::separator::{Candidate, best_dialect, is_delimiter};
use crate::source::{ColumnType, Text};
use crate::text::{caseless, is_missing, normalised};
use crate::time::{read_date, read_serial, read_unix};
use crate::{DataError, DateOrder, FileError, Format, LeftOut, LineError, ReadOptions, limits};

/// The text that guesses are first made from.
const HEAD_BYTES: usize = 64 << 10;

#[derive(Debug, Clone)]
pub(crate) struct Layout {
    pub(crate) format: Format,
    pub(crate) dialect: Dialect,
    pub(crate) encoding: &'static str,
    /// Each column's name, which is empty if it has none.
    pub(crate) names: Vec<String>,
    pub(crate) types: Vec<ColumnType>,
    /// The columns that are no features unless they are named, each with the reason.
    pub(crate) unfit: Vec<(usize, LeftOut)>,
    /// The sheet that is read, if the workbook has several.
    pub(crate) sheet: Option<String>,
    /// Whether it is a data frame, which has rows where a file has lines.
    pub(crate) is_frame: bool,
    pub(crate) units_line: Option<usize>,
    /// The header and any lines above it, as they were written.
    pub(crate) header_text: String,
    /// Lines above the header that are not blank.
    pub(crate) skipped_lines: usize,
    /// The bytes and lines before the first row of data.
    pub(crate) data_start: usize,
    pub(crate) lines_before: usize,
}

impl Layout {
    /// Columns of these `names`, with nothing before the rows.
    pub(crate) fn bare(format: Format, names: Vec<String>) -> Self {
        Self {
            format,
            dialect: Dialect::of(
                if format == Format::Libsvm { b' ' } else { b',' },
                format != Format::Libsvm,
            ),
            encoding: "UTF-8",
            types: vec![ColumnType::Unknown; names.len()],
            names,
            unfit: Vec::new(),
            sheet: None,
            is_frame: false,
            units_line: None,
            header_text: String::new(),
            skipped_lines: 0,
            data_start: 0,
            lines_before: 0,
        }
    }
}

/// Reads the start of `text`, and returns it with the layout that it shows.
pub(crate) fn detect(
    text: &mut Text,
    options: &ReadOptions,
    wanted: &[&str],
    hint: pairs::Hint,
) -> Result<(Layout, Vec<u8>), DataError> {
    let expected = "a tab, a space, or punctuation that is not part of numbers";
    DataError::require("the delimiter", options.delimiter.is_none_or(is_delimiter), expected)?;
    let (head, is_whole) = read_head(text, options.skip_rows.unwrap_or(0).saturating_add(4))?;
    let mut start = 0;
    for _ in 0..options.skip_rows.unwrap_or(0).min(head.len()) {
        start = line_end(&head, start);
    }
    let is_libsvm = hint == pairs::Hint::Named
        || (options.delimiter.is_none()
            && pairs::looks_like(&head[start..]).unwrap_or(hint == pairs::Hint::Expected));
    if options.format.map_or(is_libsvm, |format| format == Format::Libsvm) {
        options.check_for(Format::Libsvm)?;
        let layout = Layout {
            encoding: text.encoding,
            header_text: String::from_utf8_lossy(&head[..start]).into_owned(),
            skipped_lines: count_lines(&head[..start]),
            data_start: start,
            lines_before: count_lines(&head[..start]),
            ..Layout::bare(Format::Libsvm, pairs::COLUMNS.map(String::from).into())
        };
        return Ok((layout, head));
    }
    let wanted: HashSet<String> = wanted.iter().map(|name| caseless(name)).collect();
    let candidate = best_dialect(&head, start, is_whole, options, &wanted)?;
    check_header(&head, &candidate, text.encoding, options)?;
    let layout =
        Layout { encoding: text.encoding, ..under_header(&head, &candidate, options, &wanted) };
    Ok((layout, head))
}

/// Refuses a header that is no text, has no end, or looks like data.
fn check_header(
    head: &[u8],
    candidate: &Candidate,
    encoding: &'static str,
    options: &ReadOptions,
) -> Result<(), DataError> {
    let Candidate { score, dialect, ref rows, header } = *candidate;
    let Row { cells, span, .. } = &rows[header];

    let line_at = |position: usize| 1 + count_lines(&head[..position]);
    let stray = std::str::from_utf8(&head[..span.end])
        .err()
        .map(|error| error.valid_up_to())
        .or(memchr::memchr(0, &head[..span.end]));
    if let Some(position) = stray {
        return Err(DataError::Line(line_at(position), LineError::NotText { encoding }));
    }
    if last_row_end(&head[span.clone()], dialect).1 {
        return Err(DataError::Line(line_at(span.start), LineError::UnclosedQuote));
    }
    if head[span.clone()].trim_ascii_end().len() > limits::LINE_BYTES {
        return Err(DataError::Line(line_at(span.start), LineError::LineTooLong));
    }
    if cells.len() > limits::COLUMNS {
        return Err(FileError::TooManyColumns(cells.len()).into());
    }

    if options.header
        && !score.is_named
        && 2 * cells.iter().filter(|cell| is_number(cell)).count() > cells.len()
        && options.skip_rows.is_none()
    {
        return Err(DataError::Line(line_at(span.start), LineError::NoHeader));
    }

    Ok(())
}

/// The names and types of the columns, and where the rows start.
fn under_header(
    head: &[u8],
    candidate: &Candidate,
    options: &ReadOptions,
    wanted: &HashSet<String>,
) -> Layout {
    let Candidate { dialect, ref rows, header, .. } = *candidate;
    let Row { cells, span, .. } = &rows[header];
    let mut data_start = if options.header { span.end } else { span.start };
    let line_at = |position: usize| 1 + count_lines(&head[..position]);
    let name = |(index, cell): (usize, &String)| {
        if options.header { normalised(cell).into_owned() } else { format!("column{}", index + 1) }
    };
    let mut names: Vec<String> = cells.iter().enumerate().map(name).collect();
    let mut data = &rows[header + 1..];
    let mut units_line = None;
    if options.header {
        if has_row_names(&names, data, |row| head[row.span.clone()].trim_ascii().starts_with(b"\""))
        {
            names.insert(0, String::new());
        }
        if starts_with_units(
            data,
            &[&options.missing[..], &crate::options::usual_missing()].concat(),
        ) {
            units_line = Some(line_at(data[0].span.start));
            data_start = data[0].span.end;
            data = &data[1..];
        }
        names.truncate(
            table_width(&names, data).max(
                names
                    .iter()
                    .rposition(|name| wanted.contains(&caseless(name)))
                    .map_or(0, |last| last + 1),
            ),
        );
    }
    // Rows that all end in a separator have an empty last column, even if the header does not.
    let padded = data.iter().map(|row| {
        if row.cells.iter().skip(names.len()).all(String::is_empty) { row.cells.len() } else { 0 }
    });
    names.resize(padded.min().unwrap_or(0).clamp(names.len(), limits::COLUMNS), String::new());
    let header_text = String::from_utf8_lossy(&head[..data_start]).into_owned();
    Layout {
        dialect,
        types: (0..names.len()).map(|at| guess_type(data, at, &names[at], options)).collect(),
        names,
        units_line,
        header_text,
        skipped_lines: header,
        data_start,
        lines_before: line_at(data_start) - 1,
        ..Layout::bare(Format::Delimited, Vec::new())
    }
}

fn guess_type(data: &[Row], column: usize, name: &str, options: &ReadOptions) -> ColumnType {
    let serial = |cell: &str| {
        let number = cell.parse().ok()?;
        read_serial(number)
            .filter(|_| is_date_name(name))
            .or_else(|| read_unix(number).filter(|_| is_time_name(name)))
    };
    let is_sorted_in = |order: DateOrder| {
        let cells = data
            .iter()
            .map(|row| row.cell(column))
            .filter(|cell| !is_missing(cell, &options.missing));
        let moment = |cell| serial(cell).or_else(|| read_date(cell)?.in_order(Some(order)));
        let times: Option<Vec<i64>> = cells.map(|cell| Some(moment(cell)?.wall)).collect();
        let Some(times) = times.filter(|times| !times.is_empty()) else { return false };
        let mut changes = Changes::default();
        times.windows(2).for_each(|pair| changes.note(pair[0] as f64, pair[1] as f64));
        changes.may_be_in_order()
    };
    if [DateOrder::DayFirst, DateOrder::MonthFirst].into_iter().any(is_sorted_in) {
        ColumnType::SortedDates
    } else {
        ColumnType::Unknown
    }
}

/// At least `lines` lines of `text`, and whether that is all of it.
fn read_head(text: &mut Text, lines: usize) -> Result<(Vec<u8>, bool), DataError> {
    let mut head = Vec::new();
    loop {
        let wanted = HEAD_BYTES.max(head.len());
        let is_whole = text.bytes.by_ref().take(wanted as u64).read_to_end(&mut head)? < wanted;
        let last_line = head.len() - memchr::memrchr2(b'\n', b'\r', &head).map_or(0, |end| end + 1);
        if is_whole {
            drop_end_mark(&mut head);
        }
        if is_whole || count_lines(&head) >= lines {
            return Ok((head, is_whole));
        }
        if last_line > limits::LINE_BYTES {
            return Err(DataError::Line(1 + count_lines(&head), LineError::LineTooLong));
        }
    }
}
