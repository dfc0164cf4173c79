//! Finds the separator, by trying each on the first rows.

use std::collections::HashSet;

use super::header::{Row, find_header, mentions};
use super::looks::is_fence;
use super::number::is_number;
use super::records::{Dialect, Splitter, count_lines, last_row_end, line_end};
use crate::{DataError, LineError, Quotes, ReadOptions, limits};

/// The rows that are compared to find the separator and the header.
const SAMPLE_ROWS: usize = 64;

/// In order of preference when two fit equally: commas often stand inside cells, and tabs seldom.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];

/// The first rows as one dialect splits them.
pub(super) struct Candidate {
    pub(super) score: Score,
    pub(super) dialect: Dialect,
    pub(super) rows: Vec<Row>,
    pub(super) header: usize,
}

/// How well a dialect fits, with the weightiest field first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Score {
    /// Whether the header has a wanted column.
    pub(super) is_named: bool,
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

/// The dialect that best fits `head` from `start` on, where the header should have the `wanted` names.
pub(super) fn best_dialect(
    head: &[u8],
    mut start: usize,
    is_whole: bool,
    options: &ReadOptions,
    wanted: &HashSet<String>,
) -> Result<Candidate, DataError> {
    let first_line = &head[start..line_end(head, start)];
    let declared = first_line.strip_prefix(b"\"").unwrap_or(first_line);
    let declared = declared.split_at_checked(4).filter(|(key, value)| {
        key.eq_ignore_ascii_case(b"sep=") && value.first().is_some_and(|&byte| is_delimiter(byte))
    });
    if declared.is_some() {
        start = line_end(head, start);
    }

    let quoting = options.quotes != Some(Quotes::Text);
    let given = options.delimiter.or(declared.map(|(_, value)| value[0]));
    let try_dialect = |dialect: Dialect| {
        let rows = sample_rows(head, start, dialect, is_whole);
        let is_placed = options.skip_rows.is_some() || !options.header;
        let header = if is_placed { 0 } else { find_header(&rows, wanted) };
        let names = rows.get(header)?;
        let has_several = names.cells.len() > 1;
        let with_extra = |extra: usize| {
            rows[header + 1..]
                .iter()
                .filter(|row| row.cells.len() == names.cells.len() + extra)
                .count()
        };
        let score = Score {
            is_named: mentions(names, wanted),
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
    let Some(best) = best else {
        let is_cut_short = !is_whole
            && !head[start..].trim_ascii().is_empty()
            && last_row_end(&head[start..], Dialect::of(b',', quoting)).1;
        return Err(if is_cut_short {
            DataError::Line(1 + count_lines(&head[..start]), LineError::UnclosedQuote)
        } else {
            DataError::NoRows
        });
    };

    Ok(best)
}

/// Whether most rows have a cell such as `21.0 6` under a name with a space: the gap is then too wide.
fn has_joined_numbers(names: &Row, data: &[Row]) -> bool {
    let is_joined = |cell: &String| !is_number(cell) && cell.split(' ').all(is_number);
    names.cells.iter().any(|name| name.contains(' '))
        && 2 * data.iter().filter(|row| row.cells.iter().any(is_joined)).count() > data.len()
}

/// Whether `byte` can stand between cells without being mistaken for part of one.
pub(super) fn is_delimiter(byte: u8) -> bool {
    (byte.is_ascii_punctuation() || byte == b'\t' || byte == b' ') && !b"\".+-".contains(&byte)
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
