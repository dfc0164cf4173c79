//! Rows and cells, as `csv` defines them.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};
use memchr::{memchr, memchr2_iter, memrchr2};

/// What divides text into rows and cells.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Dialect {
    pub(crate) delimiter: u8,
    /// Whether a cell may be quoted.
    pub(crate) quoting: bool,
    /// For columns that are aligned: the fewest spaces between two cells.
    pub(crate) gap: Option<usize>,
}

impl Dialect {
    pub(crate) fn of(delimiter: u8, quoting: bool) -> Self {
        Self { delimiter, quoting, gap: None }
    }
}

/// Splits one row at a time into cells.
pub(crate) struct Splitter {
    dialect: Dialect,
    /// Built at first use: that takes longer than many plain rows do.
    reader: Option<Reader>,
    cells: Vec<u8>,
    ends: Vec<usize>,
    count: usize,
}

impl Splitter {
    pub(crate) fn new(dialect: Dialect) -> Self {
        Self { dialect, reader: None, cells: vec![0; 1024], ends: vec![0; 64], count: 0 }
    }

    /// Reads the row at the start of `text`, and returns its length with its line end. An empty
    /// line is a row of no cells.
    pub(crate) fn read(&mut self, text: &[u8]) -> usize {
        let line = &text[..line_end(text, 0)];
        if let Some(gap) = self.dialect.gap {
            self.read_aligned(line, gap);
        } else if let Some(unpadded) = without_padding_at_quotes(line, self.dialect) {
            self.read_delimited(&unpadded);
        } else {
            return self.read_delimited(text);
        }
        line.len()
    }

    fn read_aligned(&mut self, line: &[u8], gap: usize) {
        self.count = 0;
        let mut written = 0;
        let mut rest = line.trim_ascii();
        while let Some(&first) = rest.first() {
            let is_gap = |&at: &usize| rest[at] == b'\t' || rest[at..].starts_with(&b"  "[..gap]);
            // Quotes within the cell are escaped, so only one before a gap closes it.
            let closes = |at: &usize| at + 2 == rest.len() || is_gap(&(at + 2));
            let closing = (self.dialect.quoting && first == b'"')
                .then(|| memchr::memchr_iter(b'"', &rest[1..]).find(closes))
                .flatten();
            let length = closing
                .map(|at| at + 2)
                .or_else(|| (0..rest.len()).find(is_gap))
                .unwrap_or(rest.len());
            let cell = closing.map_or(&rest[..length], |at| &rest[1..=at]);
            self.cells.resize(self.cells.len().max(written + cell.len()), 0);
            self.cells[written..][..cell.len()].copy_from_slice(cell);
            written += cell.len();
            self.ends.resize(self.ends.len().max(self.count + 1), 0);
            self.ends[self.count] = written;
            self.count += 1;
            rest = rest[length..].trim_ascii_start();
        }
    }

    fn read_delimited(&mut self, text: &[u8]) -> usize {
        let (mut read, mut written) = (0, 0);
        self.count = 0;
        let Dialect { delimiter, quoting, .. } = self.dialect;
        let reader = self.reader.get_or_insert_with(|| {
            ReaderBuilder::new().delimiter(delimiter).quoting(quoting).build()
        });
        reader.reset();
        if text.starts_with(b"\r") || text.starts_with(b"\n") {
            read = 1;
        } else {
            loop {
                let (result, consumed, bytes, cells) = reader.read_record(
                    &text[read..],
                    &mut self.cells[written..],
                    &mut self.ends[self.count..],
                );
                (read, written, self.count) =
                    (read + consumed, written + bytes, self.count + cells);
                match result {
                    ReadRecordResult::InputEmpty => {}
                    ReadRecordResult::OutputFull => self.cells.resize(2 * self.cells.len(), 0),
                    ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
                    ReadRecordResult::Record | ReadRecordResult::End => break,
                }
            }
        }
        read + usize::from(text[..read].ends_with(b"\r") && text[read..].starts_with(b"\n"))
    }

    pub(crate) fn len(&self) -> usize {
        self.count
    }

    /// A cell of the last row as it was written, or nothing past the row's end.
    pub(crate) fn raw(&self, index: usize) -> &str {
        let start =
            index.checked_sub(1).and_then(|before| self.ends.get(before)).copied().unwrap_or(0);
        let bytes = if index < self.count { &self.cells[start..self.ends[index]] } else { &[] };
        std::str::from_utf8(bytes).unwrap_or("\u{fffd}")
    }

    /// A cell without its padding, or the quotes that padding hid from `csv`.
    pub(crate) fn cell(&self, index: usize) -> &str {
        let (raw, trimmed) = (self.raw(index), self.raw(index).trim());
        let unquoted = trimmed
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
            .filter(|_| !(self.dialect.quoting && raw.starts_with('"')));
        unquoted.map_or(trimmed, str::trim)
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.count).map(|index| self.cell(index))
    }
}

/// `line` without the spaces before each quoted cell, if it has any and its quotes all close.
fn without_padding_at_quotes(line: &[u8], dialect: Dialect) -> Option<Vec<u8>> {
    let is_possible = dialect.quoting && dialect.delimiter != b' ';
    memchr::memmem::find(line, b" \"").filter(|_| is_possible)?;
    let (mut unpadded, mut rest) = (Vec::with_capacity(line.len()), line);
    while !rest.is_empty() {
        let cell = &rest[rest.iter().take_while(|&&byte| byte == b' ').count()..];
        let mut quotes = 0;
        if cell.starts_with(b"\"") {
            rest = cell;
            while rest.get(quotes) == Some(&b'"') {
                quotes += 2 + memchr(b'"', &rest[quotes + 1..])?;
            }
        }
        let length =
            memchr(dialect.delimiter, &rest[quotes..]).map_or(rest.len(), |at| quotes + at + 1);
        unpadded.extend_from_slice(rest.split_off(..length)?);
    }
    (unpadded.len() < line.len()).then_some(unpadded)
}

/// The number of line ends in `text`: LF, CR, or the two together.
pub(crate) fn count_lines(text: &[u8]) -> usize {
    memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n")).count()
}

/// Where the last whole row of `text` ends, and whether the text ends inside a quoted cell.
///
/// `text` starts at the start of a row. As in `csv`, only a quote that starts a cell opens one.
pub(crate) fn last_row_end(text: &[u8], dialect: Dialect) -> (usize, bool) {
    let (mut row_end, mut position) = (0, 0);
    // A final CR may be half of a CRLF.
    let searched = text.len() - usize::from(text.ends_with(b"\r"));
    loop {
        let quote = dialect.quoting.then(|| memchr(b'"', &text[position..])).flatten();
        let quote = quote.map(|offset| position + offset);
        let unquoted = &text[position..quote.unwrap_or(searched).max(position)];
        row_end = memrchr2(b'\n', b'\r', unquoted).map_or(row_end, |offset| position + offset + 1);
        let Some(quote) = quote else { return (row_end, false) };
        position = quote + 1;
        let mut is_open =
            quote == 0 || [dialect.delimiter, b'\n', b'\r'].contains(&text[quote - 1]);
        while is_open {
            let Some(offset) = memchr(b'"', &text[position..]) else { return (row_end, true) };
            is_open = text.get(position + offset + 1) == Some(&b'"');
            position += offset + 1 + usize::from(is_open);
        }
    }
}

/// Where the line that holds `start` ends, after its line end.
pub(crate) fn line_end(text: &[u8], start: usize) -> usize {
    let Some(offset) = memchr::memchr2(b'\n', b'\r', &text[start..]) else { return text.len() };
    start + offset + 1 + usize::from(text[start + offset..].starts_with(b"\r\n"))
}

/// Drops the Ctrl-Z with which old programs end a file, from the last `text` of one.
pub(crate) fn drop_end_mark(text: &mut Vec<u8>) {
    if let Some(rest) = text.trim_ascii_end().strip_suffix(b"\x1a") {
        text.truncate(rest.len());
    }
}
