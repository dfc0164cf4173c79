//! Turns a chunk of rows into a [`Block`]. Rows of plain numbers take a short cut; `csv` decides the rest.

use std::ops::Range;

use super::Decimal;
use super::block::{Block, EdgeRow, Sighting, Tally};
use super::chunks::Chunk;
use super::looks::{has_leading_zeros, is_subtotal_label, is_total_label};
use super::number::{Undecided, parse_number, parse_undecided, plain_prefix};
use super::plan::{Kind, Plan};
use super::records::{Splitter, count_lines};
use crate::DataError;
use crate::encoding::{is_missing, missing_numbers};
use crate::text::shortened;

pub(super) fn parse(plan: &Plan, chunk: Chunk) -> Result<Block, DataError> {
    let (bytes, width) = (&chunk.text[..], plan.slots.len());
    let valid = encoding_rs::Encoding::utf8_valid_up_to(bytes);
    if valid < bytes.len() {
        let line = 1 + count_lines(&bytes[..valid]);
        return Err(DataError::NotText { line, encoding: plan.encoding });
    }
    let mut parser = Parser::new(plan);
    // A mark that is also the separator can only stand inside quotes.
    let (plain_slots, plain_decimal) = (
        plan.plain_slots(),
        plan.decimal.filter(|decimal| decimal.mark() != plan.dialect.delimiter),
    );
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
        let mut is_dropped = plan.dropped_rows.contains(&(chunk.offset + position as u64));
        let plain = plain_slots
            .as_ref()
            .and_then(|slots| plain_row(rest, slots, plan.dialect.delimiter, plain_decimal, row));
        let length = plain.unwrap_or_else(|| parser.splitter.read(rest));
        let span = position..position + length;
        position = span.end;
        parser.block.lines += if plain.is_some() { 1 } else { count_lines(&rest[..length]) };
        if plain.is_none() && plan.refuses_stray_quotes {
            check_quotes(plan, rest[..length].trim_ascii_end(), line)?;
        }
        if plain.is_none() && parser.splitter.cells().any(is_subtotal_label) {
            parser.block.subtotal_line.get_or_insert(line);
            is_dropped |= plan.drops_subtotals;
        }
        if plain.is_none() && parser.splitter.cells().all(str::is_empty) {
            parser.block.blanks.push((rows, !bytes[span].trim_ascii().is_empty()));
        } else if !is_dropped {
            if plain.is_none() {
                parser.read_cells(line, row)?;
            }
            parser.block.places.extend(plan.keeps_places.then(|| (line, span.clone())));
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
    parser.block.digest = twox_hash::XxHash3_64::oneshot(bytes);
    parser.summarise();
    parser.block.edges = edges.map(|edges| {
        edges.map(|(line, span, row)| {
            let is_labelled = bytes[span.clone()].iter().any(|&byte| byte >= b'A') && {
                parser.splitter.read(&bytes[span.clone()]);
                parser.splitter.cells().any(is_total_label)
            };
            let values = parser.block.values[row * width..][..width].to_vec();
            EdgeRow { line, offset: chunk.offset + span.start as u64, values, is_labelled }
        })
    });
    let text = String::from_utf8_lossy(if plan.keeps_places { bytes } else { &[] }).into_owned();
    Ok(Block { text, ..parser.block })
}

/// Refuses a `row` of several lines if each line after the first looks like a row of its own.
fn check_quotes(plan: &Plan, row: &[u8], line: usize) -> Result<(), DataError> {
    let Some(first_end) = memchr::memchr2(b'\n', b'\r', row) else { return Ok(()) };
    let mut splitter = Splitter::new(plan.dialect);
    let is_number = |cell: &str| {
        is_missing(cell, &plan.missing) || !matches!(parse_undecided(cell), Undecided::Text)
    };
    let looks_like_row = |text: &[u8]| {
        splitter.read(text);
        let mut numbers = plan.slots.iter().filter(|(_, kind)| kind.is_number());
        (plan.least_cells()..=plan.names.len()).contains(&splitter.len())
            && numbers.all(|&(column, _)| is_number(splitter.cell(column)))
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
        return Err(DataError::StrayQuote { line, swallowed: count_lines(row) });
    }
    Ok(())
}

/// Reads a row that is only numbers and separators, and returns its length with its line end.
#[inline(always)]
fn plain_row(
    text: &[u8],
    slots: &[usize],
    delimiter: u8,
    decimal: Option<Decimal>,
    row: &mut [f64],
) -> Option<usize> {
    let (&last, slots) = slots.split_last()?;
    let (mut rest, mut usual_decimals) = (text, 0);
    for &slot in slots {
        let (number, length) = plain_prefix(rest, decimal, &mut usual_decimals)?;
        row[slot] = number;
        rest = rest[length..].strip_prefix(&[delimiter])?;
    }
    let (number, length) = plain_prefix(rest, decimal, &mut usual_decimals)?;
    row[last] = number;
    match &rest[length..] {
        [b'\r', b'\n', rest @ ..] | [b'\n' | b'\r', rest @ ..] => Some(text.len() - rest.len()),
        _ => None,
    }
}

struct Parser<'a> {
    plan: &'a Plan,
    splitter: Splitter,
    block: Block,
    /// Columns after the first that have no name, and so must be empty.
    unnamed: Vec<usize>,
    least_cells: usize,
}

impl<'a> Parser<'a> {
    fn new(plan: &'a Plan) -> Self {
        let unnamed =
            (1..plan.names.len()).filter(|&column| plan.names[column].is_empty()).collect();
        Self {
            plan,
            splitter: Splitter::new(plan.dialect),
            block: Block::default(),
            unnamed,
            least_cells: plan.least_cells(),
        }
    }

    /// Fills `row` from the cells that the splitter holds.
    fn read_cells(&mut self, line: usize, row: &mut [f64]) -> Result<(), DataError> {
        let Self { plan, splitter, block, .. } = self;
        if !(self.least_cells..=plan.names.len()).contains(&splitter.len()) {
            return Err(DataError::WrongLength {
                line,
                expected: self.least_cells,
                found: splitter.len(),
            });
        }
        if plan.names.len() > 1 && splitter.cells().eq(plan.names.iter().map(String::as_str)) {
            return Err(DataError::RepeatedHeader { line });
        }
        if let Some(&column) =
            self.unnamed.iter().find(|&&column| !splitter.cell(column).is_empty())
        {
            return Err(DataError::UnnamedColumn {
                line,
                position: column + 1,
                value: shortened(splitter.cell(column)),
            });
        }
        block.kept.extend(plan.kept.iter().map(|&column| splitter.raw(column).trim().to_owned()));
        for ((slot, &(column, kind)), value) in plan.slots.iter().enumerate().zip(row) {
            let text = splitter.cell(column);
            let sighting = || Sighting { line, slot, value: text.to_owned() };
            *value = match kind {
                Kind::Text | Kind::Label if text == "NA" && plan.is_missing(slot, text) => {
                    block.slots_with_na.insert(slot);
                    f64::NAN
                }
                _ if plan.is_missing(slot, text) => f64::NAN,
                Kind::Text | Kind::Code | Kind::Label => {
                    block.levels.entry(slot).or_default().code(text, line, slot) as f64
                }
                Kind::Number | Kind::NumberOrCode | Kind::Weight => {
                    if kind == Kind::NumberOrCode && has_leading_zeros(text) {
                        block.padded_slots.insert(slot);
                    }
                    read_number(plan, text, block, sighting)
                }
            };
            let role = match kind {
                Kind::Weight if *value < 0.0 || is_missing(text, &plan.missing) => {
                    "a row weight, which is a number of zero or more"
                }
                Kind::Label if value.is_nan() => {
                    // Only the whole column can say whether NA is a label.
                    block.missing_label.get_or_insert_with(sighting);
                    continue;
                }
                _ => continue,
            };
            return Err(DataError::InvalidCell { cell: plan.cell(&sighting()), role });
        }
        Ok(())
    }

    /// Blanks numbers that stand for "missing", then totals each slot.
    fn summarise(&mut self) {
        let (block, slots) = (&mut self.block, &self.plan.slots);
        for code in missing_numbers(&self.plan.missing) {
            let cells = block.values.iter_mut().zip(slots.iter().cycle());
            cells
                .filter(|(value, (_, kind))| kind.is_number() && **value == code)
                .for_each(|(value, _)| *value = f64::NAN);
        }
        (block.sums, block.holes) = (vec![0.0; slots.len()], vec![0; slots.len()]);
        block.squares = block.sums.clone();
        for row in block.values.chunks_exact(slots.len().max(1)) {
            for ((sum, squares), value) in block.sums.iter_mut().zip(&mut block.squares).zip(row) {
                *sum += value;
                *squares += value * value;
            }
        }
        for slot in (0..slots.len()).filter(|&slot| block.sums[slot].is_nan()).collect::<Vec<_>>() {
            let column = block.values[slot..].iter().step_by(slots.len());
            block.holes[slot] = column.clone().filter(|value| value.is_nan()).count();
            let present = column.filter(|value| !value.is_nan());
            block.squares[slot] = present.clone().map(|value| value * value).sum();
            block.sums[slot] = present.sum();
        }
    }
}

/// The number in `text`, or NaN, with a note in `block` of why not.
fn read_number(plan: &Plan, text: &str, block: &mut Block, sighting: impl Fn() -> Sighting) -> f64 {
    let parsed = match plan.decimal {
        Some(decimal) => parse_number(text, decimal).map_or(Undecided::Text, Undecided::Neutral),
        None => parse_undecided(text),
    };
    match parsed {
        Undecided::Neutral(number) => return number,
        Undecided::Shows(decimal, number) => {
            *if decimal == Decimal::Point {
                &mut block.marks.points
            } else {
                &mut block.marks.commas
            } += 1;
            return number;
        }
        Undecided::Ambiguous => drop(block.marks.ambiguous.get_or_insert_with(sighting)),
        Undecided::Text => {
            let first = sighting();
            block.strays.entry(first.slot).or_insert(Tally { count: 0, first }).count += 1;
        }
    }
    f64::NAN
}
