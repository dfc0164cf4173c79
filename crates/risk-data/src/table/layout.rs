//! Finds the separator and the header in the first lines of a file.

use std::collections::HashSet;
use std::io::Read;

use super::header::{Row, find_header, has_row_names, mentions, starts_with_units, table_width};
use super::looks::is_fence;
use super::names::{is_date_name, is_time_name};
use super::number::is_number;
use super::order::Changes;
use super::records::{Dialect, Splitter, count_lines, drop_end_mark, last_row_end, line_end};
use super::{Format, LeftOut, Quotes, ReadOptions, libsvm};
use crate::source::Text;
use crate::text::{caseless, is_missing, normalised};
use crate::time::{read_date, read_serial, read_unix};
use crate::{DataError, DateOrder, FileError, LineError, Zone, limits};

/// The text that guesses are first made from.
const HEAD_BYTES: usize = 64 << 10;

/// The rows that are compared to find the separator and the header.
const SAMPLE_ROWS: usize = 64;

/// In order of preference when two fit equally: commas often stand inside cells, and tabs seldom.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];

/// What a file says, or its first rows suggest, that a column holds.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(
    not(feature = "parquet"),
    expect(dead_code, reason = "only a schema gives most of these")
)]
pub(crate) enum ColumnType {
    Unknown,
    /// Integers or decimals, which may be codes.
    Exact,
    Float,
    Duration,
    Text,
    Category,
    /// With any zone that it names.
    Date(Option<Zone>),
    /// Text whose first rows are dates that may be in order.
    SortedDates,
    /// Not one value in each row.
    Other,
}

#[derive(Debug, Clone)]
pub(super) struct Layout {
    pub(super) format: Format,
    pub(super) dialect: Dialect,
    pub(super) encoding: &'static str,
    /// Each column's name, which is empty if it has none.
    pub(super) names: Vec<String>,
    pub(super) types: Vec<ColumnType>,
    /// The columns that are no features unless they are named, each with the reason.
    pub(super) unfit: Vec<(usize, LeftOut)>,
    /// The sheet that is read, if the workbook has several.
    pub(super) sheet: Option<String>,
    /// Whether it is a data frame, which has rows where a file has lines.
    pub(super) is_frame: bool,
    pub(super) units_line: Option<usize>,
    /// The header and any lines above it, as they were written.
    pub(super) header_text: String,
    /// Lines above the header that are not blank.
    pub(super) skipped_lines: usize,
    /// The bytes and lines before the first row of data.
    pub(super) data_start: usize,
    pub(super) lines_before: usize,
}

impl Layout {
    /// Columns of these `names`, with nothing before the rows.
    pub(super) fn bare(format: Format, names: Vec<String>) -> Self {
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

/// The first rows as one dialect splits them.
struct Candidate {
    score: Score,
    dialect: Dialect,
    rows: Vec<Row>,
    header: usize,
}

/// How well a dialect fits, with the weightiest field first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    /// Whether the header has a wanted column.
    is_named: bool,
    has_several: bool,
    /// The rows that are as long as the header, or that have a row name too.
    agreeing: usize,
    /// A single column is taken to be comma-separated.
    is_usual: bool,
}

impl Candidate {
    fn is_regular(&self) -> bool {
        let (names, data) = (&self.rows[self.header], &self.rows[self.header + 1..]);
        self.score.has_several
            && 2 * self.score.agreeing >= data.len()
            && !has_joined_numbers(names, data)
    }
}

/// Reads the start of `text`, and returns it with the layout that it shows.
pub(super) fn detect(
    text: &mut Text,
    options: &ReadOptions,
    wanted: &[&str],
    hint: libsvm::Hint,
) -> Result<(Layout, Vec<u8>), DataError> {
    let expected = "a tab, a space, or punctuation that is not part of numbers";
    DataError::require("the delimiter", options.delimiter.is_none_or(is_delimiter), expected)?;
    let (head, is_whole) = read_head(text, options.skip_rows.unwrap_or(0).saturating_add(4))?;
    let mut start = 0;
    for _ in 0..options.skip_rows.unwrap_or(0).min(head.len()) {
        start = line_end(&head, start);
    }
    let is_libsvm = hint == libsvm::Hint::Named
        || (options.delimiter.is_none()
            && libsvm::looks_like(&head[start..]).unwrap_or(hint == libsvm::Hint::Expected));
    if options.format.map_or(is_libsvm, |format| format == Format::Libsvm) {
        options.check_for(Format::Libsvm)?;
        let layout = Layout {
            encoding: text.encoding,
            header_text: String::from_utf8_lossy(&head[..start]).into_owned(),
            skipped_lines: count_lines(&head[..start]),
            data_start: start,
            lines_before: count_lines(&head[..start]),
            ..Layout::bare(Format::Libsvm, libsvm::COLUMNS.map(String::from).into())
        };
        return Ok((layout, head));
    }
    let first_line = &head[start..line_end(&head, start)];
    let declared = first_line.strip_prefix(b"\"").unwrap_or(first_line);
    let declared = declared.split_at_checked(4).filter(|(key, value)| {
        key.eq_ignore_ascii_case(b"sep=") && value.first().is_some_and(|&byte| is_delimiter(byte))
    });
    if declared.is_some() {
        start = line_end(&head, start);
    }

    let wanted: HashSet<String> = wanted.iter().map(|name| caseless(name)).collect();
    let quoting = options.quotes != Some(Quotes::Text);
    let given = options.delimiter.or(declared.map(|(_, value)| value[0]));
    let try_dialect = |dialect: Dialect| {
        let rows = sample_rows(&head, start, dialect, is_whole);
        let is_placed = options.skip_rows.is_some() || !options.header;
        let header = if is_placed { 0 } else { find_header(&rows, &wanted) };
        let names = rows.get(header)?;
        let has_several = names.cells.len() > 1;
        let with_extra = |extra: usize| {
            rows[header + 1..]
                .iter()
                .filter(|row| row.cells.len() == names.cells.len() + extra)
                .count()
        };
        let score = Score {
            is_named: mentions(names, &wanted),
            has_several,
            agreeing: if has_several { with_extra(0).max(with_extra(1)) } else { with_extra(0) },
            is_usual: has_several || dialect.delimiter == b',',
        };
        Some(Candidate { score, dialect, rows, header })
    };
    let delimiters = given.map_or(DELIMITERS.to_vec(), |delimiter| vec![delimiter]);
    let delimited = delimiters
        .into_iter()
        .rev()
        .filter_map(|delimiter| try_dialect(Dialect::of(delimiter, quoting)));
    let mut best = delimited.max_by_key(|candidate| candidate.score);
    let is_doubtful = |Candidate { score, .. }: &Candidate| {
        !score.has_several || (!score.is_named && !wanted.is_empty())
    };
    if given.is_none() && best.as_ref().is_some_and(is_doubtful) {
        let aligned = [1, 2].into_iter().filter_map(|gap| {
            try_dialect(Dialect { gap: Some(gap), ..Dialect::of(b' ', quoting) })
        });
        best = aligned
            .filter(Candidate::is_regular)
            .chain(best)
            .max_by_key(|candidate| candidate.score);
    }
    let Some(Candidate { score, dialect, rows, header }) = best else {
        let is_cut_short = !is_whole
            && !head[start..].trim_ascii().is_empty()
            && last_row_end(&head[start..], Dialect::of(b',', quoting)).1;
        return Err(if is_cut_short {
            LineError::UnclosedQuote { line: 1 + count_lines(&head[..start]) }.into()
        } else {
            DataError::NoRows
        });
    };

    let Row { cells, span, .. } = &rows[header];
    let mut data_start = if options.header { span.end } else { span.start };
    let line_at = |position: usize| 1 + count_lines(&head[..position]);
    let stray = std::str::from_utf8(&head[..span.end])
        .err()
        .map(|error| error.valid_up_to())
        .or(memchr::memchr(0, &head[..span.end]));
    if let Some(position) = stray {
        return Err(LineError::NotText { line: line_at(position), encoding: text.encoding }.into());
    }
    if last_row_end(&head[span.clone()], dialect).1 {
        return Err(LineError::UnclosedQuote { line: line_at(span.start) }.into());
    }
    if head[span.clone()].trim_ascii_end().len() > limits::LINE_BYTES {
        return Err(LineError::LineTooLong { line: line_at(span.start) }.into());
    }
    if cells.len() > limits::COLUMNS {
        return Err(FileError::TooManyColumns(cells.len()).into());
    }

    if options.header
        && !score.is_named
        && 2 * cells.iter().filter(|cell| is_number(cell)).count() > cells.len()
        && options.skip_rows.is_none()
    {
        return Err(LineError::NoHeader { line: line_at(span.start) }.into());
    }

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
        if starts_with_units(data, &[&options.missing[..], &super::usual_missing()].concat()) {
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
    let layout = Layout {
        format: Format::Delimited,
        dialect,
        encoding: text.encoding,
        types: (0..names.len()).map(|at| guess_type(data, at, &names[at], options)).collect(),
        names,
        unfit: Vec::new(),
        sheet: None,
        is_frame: false,
        units_line,
        header_text,
        skipped_lines: header,
        data_start,
        lines_before: line_at(data_start) - 1,
    };
    Ok((layout, head))
}

/// Whether most rows have a cell such as `21.0 6` under a name with a space: the gap is then too wide.
fn has_joined_numbers(names: &Row, data: &[Row]) -> bool {
    let is_joined = |cell: &String| !is_number(cell) && cell.split(' ').all(is_number);
    names.cells.iter().any(|name| name.contains(' '))
        && 2 * data.iter().filter(|row| row.cells.iter().any(is_joined)).count() > data.len()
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

/// Whether `byte` can stand between cells without being mistaken for part of one.
fn is_delimiter(byte: u8) -> bool {
    (byte.is_ascii_punctuation() || byte == b'\t' || byte == b' ') && !b"\".+-".contains(&byte)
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
            return Err(LineError::LineTooLong { line: 1 + count_lines(&head) }.into());
        }
    }
}

/// The first rows from `start` on that are not blank.
fn sample_rows(head: &[u8], mut start: usize, dialect: Dialect, is_whole: bool) -> Vec<Row> {
    let end = if is_whole { head.len() } else { start + last_row_end(&head[start..], dialect).0 };
    let (mut splitter, mut rows) = (Splitter::new(dialect), Vec::new());
    while start < end && rows.len() < SAMPLE_ROWS {
        let span = start..start + splitter.read(&head[start..end]);
        let (cells, filled) = (
            splitter.cells().take(limits::COLUMNS + 1),
            splitter.cells().filter(|cell| !cell.is_empty()).count(),
        );
        start = span.end;
        if filled > 0 && !is_fence(&head[span.clone()]) {
            rows.push(Row { cells: cells.map(String::from).collect(), filled, span });
        }
    }
    rows
}
