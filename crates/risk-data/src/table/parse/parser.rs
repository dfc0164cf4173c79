//! Turns a chunk of rows into a [`Block`]. Ordinary rows take a short cut; `csv` decides the rest.

use std::ops::Range;

use super::block::{Block, Chunk};
use super::cells::{read_cell, summarise};
use super::evidence::EdgeRow;
use super::libsvm;
use super::plan::Plan;
use super::short_cut::ShortCut;
use crate::error::shortened;
use crate::table::sniff::looks::{is_fence, is_subtotal_label, is_total_label};
use crate::table::sniff::number::is_number;
use crate::table::sniff::records::{Splitter, count_lines, line_end};
use crate::text::is_missing;
use crate::{DataError, Format, LineError};

pub(crate) fn parse(plan: &Plan, chunk: Chunk) -> Result<Block, DataError> {
    let not_text = |error: simdutf8::compat::Utf8Error| {
        DataError::Line(
            1 + count_lines(&chunk.text[..error.valid_up_to()]),
            LineError::NotText { encoding: plan.encoding },
        )
    };
    let text = simdutf8::compat::from_utf8(&chunk.text).map_err(not_text)?;
    let mut block = with_best_instructions(
        #[inline(always)]
        || match plan.format {
            Format::Libsvm => parse_libsvm(plan, text),
            _ => parse_delimited(plan, text, chunk.offset),
        },
    )?;
    block.evidence.digest = twox_hash::XxHash3_64::oneshot(text.as_bytes());
    block.text.extend(plan.keeps_places.then_some(text));
    Ok(block)
}

/// Newer processors count bits and shift in one step, which a number needs several times.
#[inline(always)]
fn with_best_instructions<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

#[inline(always)]
fn parse_libsvm(plan: &Plan, text: &str) -> Result<Block, DataError> {
    let mut block = Block::default();
    let mut start = 0;
    while start < text.len() {
        let span = start..line_end(text.as_bytes(), start);
        start = span.end;
        block.lines += 1;
        let line = block.lines;
        let Some(cells) = libsvm::read_row(&text[span.clone()], line, &mut block)? else {
            continue;
        };
        for (slot, &(column, _)) in plan.slots.iter().enumerate() {
            let value = read_cell(plan, slot, cells[column], line, &mut block)?;
            block.values.push(value);
        }
        block.kept.extend(plan.kept.iter().map(|&column| cells[column].to_owned()));
        if plan.keeps_places {
            block.places.push((line, span));
        }
        block.rows += 1;
    }
    summarise(plan, &mut block);
    Ok(block)
}

#[inline(always)]
fn parse_delimited(plan: &Plan, text: &str, offset: u64) -> Result<Block, DataError> {
    let (bytes, width) = (text.as_bytes(), plan.slots.len());
    let mut parser = Parser::new(plan);
    let mut short_cut = ShortCut::new(plan, text);
    let most_rows = memchr::memchr_iter(b'\n', bytes).count() + 1;
    let mut values = vec![0.0; (most_rows * width).min(bytes.len()) + width + 1];
    let (mut position, mut rows) = (0, 0);
    let mut edges: Option<[(usize, Range<usize>, usize); 2]> = None;
    while position < bytes.len() {
        if values.len() <= (rows + 1) * width {
            values.resize(2 * values.len(), 0.0);
        }
        let (rest, row, line) = (
            &bytes[position..],
            &mut values[rows * width..=(rows + 1) * width],
            parser.block.lines + 1,
        );
        let mut is_dropped = plan.dropped_rows.contains(&(offset + position as u64));
        // No closure, which would be compiled for the oldest processors.
        let plain = match &mut short_cut {
            Some(short_cut) => short_cut.read(position, row),
            None => None,
        };
        let length = plain.unwrap_or_else(|| parser.splitter.read(rest));
        let span = position..position + length;
        position = span.end;
        parser.block.lines += if plain.is_some() { 1 } else { count_lines(&rest[..length]) };
        if plain.is_none() && plan.refuses_stray_quotes {
            check_quotes(plan, rest[..length].trim_ascii_end(), line)?;
        }
        if plain.is_none() && parser.splitter.cells().any(is_subtotal_label) {
            parser.block.evidence.subtotal_line.get_or_insert(line);
            is_dropped |= plan.drops_subtotals;
        }
        if plain.is_none() && is_fence(&bytes[span.clone()]) {
            continue;
        }
        if plain.is_none() && parser.is_blank(line) {
            parser.block.blanks.push((rows, !bytes[span].trim_ascii().is_empty()));
        } else if !is_dropped {
            match short_cut.as_mut().filter(|_| plain.is_some()) {
                None => parser.read_cells(line, row)?,
                Some(short_cut) => short_cut.finish_row(line, row, &mut parser.block)?,
            }
            if plan.keeps_places {
                parser.block.places.push((line, span.clone()));
            }
            // A footer, such as a source, must not hide the totals above it.
            if plain.is_some()
                || bytes[span.clone()].iter().any(u8::is_ascii_digit)
                    && parser.splitter.cells().skip(1).any(|cell| !cell.is_empty())
            {
                edges.get_or_insert_with(|| [(line, span.clone(), rows), (0, 0..0, 0)])[1] =
                    (line, span.clone(), rows);
            }
            rows += 1;
        }
    }
    values.truncate(rows * width);

    parser.block.values = values;
    parser.block.rows = rows;
    summarise(plan, &mut parser.block);
    parser.block.evidence.edges = edges.map(|edges| {
        edges.map(|(line, span, row)| {
            let mut cells = text[span.clone()]
                .split(char::from(plan.dialect.delimiter))
                .map(|cell| cell.trim().trim_matches('"').trim());
            let has_letters = bytes[span.clone()].iter().any(|&byte| byte >= b'A');
            // A grade such as "Average" stands in other rows too.
            let is_rare = |label: &str| memchr::memmem::find_iter(bytes, label).nth(2).is_none();
            let is_labelled =
                has_letters && cells.any(|label| is_total_label(label) && is_rare(label));
            let values = parser.block.values[row * width..][..width].to_vec();
            EdgeRow { line, offset: offset + span.start as u64, values, is_labelled }
        })
    });
    Ok(parser.block)
}

/// Refuses a `row` of several lines if each line after the first looks like a row of its own.
fn check_quotes(plan: &Plan, row: &[u8], line: usize) -> Result<(), DataError> {
    let Some(first_end) = memchr::memchr2(b'\n', b'\r', row) else { return Ok(()) };
    let mut splitter = Splitter::new(plan.dialect);
    let suits_a_number = |cell: &str| is_missing(cell, &plan.missing) || is_number(cell);
    let looks_like_row = |text: &[u8]| {
        splitter.read(text);
        let mut numbers = plan.slots.iter().filter(|(_, kind)| kind.is_number());
        (plan.least_cells()..=plan.names.len()).contains(&splitter.len())
            && numbers.all(|&(column, _)| suits_a_number(splitter.cell(column)))
    };
    // A quote that closes at the start of a line must not open another.
    let mut inner = row[first_end..].to_vec();
    if let Some(closing) = memchr::memrchr(b'"', &inner)
        && memchr::memchr_iter(b'"', &inner).count() % 2 == 1
    {
        inner[closing] = b' ';
    }
    let lines =
        inner.split(|byte| b"\r\n".contains(byte)).filter(|text| !text.trim_ascii().is_empty());
    let mut lines = lines.peekable();
    if lines.peek().is_some() && lines.all(looks_like_row) {
        return Err(DataError::Line(line, LineError::StrayQuote { swallowed: count_lines(row) }));
    }
    Ok(())
}

struct Parser<'a> {
    plan: &'a Plan,
    splitter: Splitter,
    block: Block,
    /// Columns after the first and before the margin that have no name, and so must be empty.
    unnamed: Vec<usize>,
    least_cells: usize,
}

impl<'a> Parser<'a> {
    fn new(plan: &'a Plan) -> Self {
        let unnamed = (1..plan.names.len().min(plan.least_cells() + 1))
            .filter(|&column| plan.names[column].is_empty())
            .collect();
        Self {
            plan,
            splitter: Splitter::new(plan.dialect),
            block: Block::default(),
            unnamed,
            least_cells: plan.least_cells(),
        }
    }

    /// Whether the splitter holds nothing within the table. Notes any cell beyond an empty column.
    fn is_blank(&mut self, line: usize) -> bool {
        let mut margin = self.splitter.cells().skip(self.least_cells + 1);
        if self.splitter.cell(self.least_cells).is_empty() && margin.any(|cell| !cell.is_empty()) {
            self.block.evidence.margin_line.get_or_insert(line);
        }
        self.splitter.cells().take(self.least_cells + 1).all(str::is_empty)
    }

    /// Fills `row` from the cells that the splitter holds.
    fn read_cells(&mut self, line: usize, row: &mut [f64]) -> Result<(), DataError> {
        let Self { plan, splitter, block, .. } = self;
        let has_margin = splitter.cell(self.least_cells).is_empty()
            && (plan.format == Format::Xlsx
                || plan.names.len() > self.least_cells
                || splitter.cells().skip(self.least_cells).any(|cell| !cell.is_empty()));
        if splitter.len() < self.least_cells || (splitter.len() > plan.names.len() && !has_margin) {
            return Err(DataError::Line(
                line,
                LineError::WrongLength { expected: self.least_cells, found: splitter.len() },
            ));
        }
        if plan.names.len() > 1 && splitter.cells().eq(plan.names.iter().map(String::as_str)) {
            return Err(DataError::Line(line, LineError::RepeatedHeader));
        }
        if let Some(&column) =
            self.unnamed.iter().find(|&&column| !splitter.cell(column).is_empty())
        {
            return Err(DataError::Line(
                line,
                LineError::UnnamedColumn {
                    position: column + 1,
                    value: shortened(splitter.cell(column)),
                },
            ));
        }
        block.kept.extend(plan.kept.iter().map(|&column| splitter.raw(column).trim().to_owned()));
        for ((slot, &(column, _)), value) in plan.slots.iter().enumerate().zip(row) {
            *value = read_cell(plan, slot, splitter.cell(column), line, block)?;
        }
        Ok(())
    }
}
