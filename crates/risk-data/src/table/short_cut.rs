//! Ordinary rows, split and parsed in one sweep over their bytes. Any other row is left to `csv`.

use std::ops::Range;

use super::Decimal;
use super::looks::is_subtotal_label;
use super::number::plain_prefix;
use super::plan::Plan;

#[derive(Debug, Clone, Copy)]
struct Column {
    /// A column that is not read goes to a spare slot, which the next row overwrites.
    slot: usize,
    is_text: bool,
}

pub(super) struct ShortCut<'p> {
    plan: &'p Plan,
    columns: Vec<Column>,
    /// The slots of the numbers that a row starts with, bar its last cell.
    leading: Vec<usize>,
    decimal: Option<Decimal>,
    /// The last row's cells that were not plain numbers: each one's slot, and its place in the row.
    pub(super) others: Vec<(usize, Range<usize>)>,
}

impl<'p> ShortCut<'p> {
    /// `None` if no row can take it.
    pub(super) fn new(plan: &'p Plan) -> Option<Self> {
        let mut columns = vec![Column { slot: plan.slots.len(), is_text: false }; plan.names.len()];
        for (slot, &(column, kind)) in plan.slots.iter().enumerate() {
            columns[column] = Column { slot, is_text: !kind.is_number() };
        }
        // A mark that is also the separator can only stand inside quotes.
        let decimal = plan.decimal.filter(|decimal| decimal.mark() != plan.dialect.delimiter);
        let is_possible =
            plan.kept.is_empty() && plan.names.iter().skip(1).all(|name| !name.is_empty());
        let numbers = columns[..columns.len() - 1].iter().take_while(|column| !column.is_text);
        let leading = numbers.map(|column| column.slot).collect();
        is_possible.then_some(Self { plan, columns, leading, decimal, others: Vec::new() })
    }

    /// Reads the numbers of the row that `text` starts with into `slots`, lists its other cells, and
    /// returns its length with its line end. It must be one line, with a number and no sign of being
    /// a header, a footer or a subtotal.
    #[inline(always)]
    pub(super) fn read(&mut self, text: &str, slots: &mut [f64]) -> Option<usize> {
        let (bytes, delimiter) = (text.as_bytes(), self.plan.dialect.delimiter);

        self.others.clear();
        let (done, mut start) = self.read_leading(bytes, slots);
        let [mut usual_decimals, mut texts] = [0; 2];
        let mut numbers = self.columns.len();
        let last = self.columns.len() - 1;
        for (index, &Column { slot, is_text }) in self.columns.iter().enumerate().skip(done) {
            let rest = &bytes[start..];
            let number =
                if is_text { None } else { plain_prefix(rest, self.decimal, &mut usual_decimals) };
            let end = match number {
                Some((number, length)) if rest.get(length) == Some(&delimiter) && index < last => {
                    slots[slot] = number;
                    start += length + 1;
                    continue;
                }
                Some((number, length)) if matches!(rest.get(length), Some(b'\n' | b'\r')) => {
                    slots[slot] = number;
                    start + length
                }
                _ => {
                    let (cell, end) = self.other_cell(text, start, index)?;
                    numbers -= 1;
                    texts += usize::from(!cell.is_empty());
                    self.others.extend((slot < self.plan.slots.len()).then_some((slot, cell)));
                    end
                }
            };
            if (bytes[end] == delimiter) == (index == last) {
                return None;
            }
            start = end + 1;
        }
        let is_ordinary = numbers > 0 && numbers + texts > last.min(1);
        is_ordinary.then(|| start + usize::from(bytes[start - 1..].starts_with(b"\r\n")))
    }

    /// Reads numbers up to the first other cell, in a loop that has nothing else to keep in its
    /// registers. Returns how many, and their length.
    #[inline(always)]
    fn read_leading(&self, bytes: &[u8], slots: &mut [f64]) -> (usize, usize) {
        let (decimal, delimiter) = (self.decimal, self.plan.dialect.delimiter);
        let mut rest = bytes;
        let mut usual_decimals = 0;
        let mut unread = &self.leading[..];
        while let [slot, later @ ..] = unread
            && let Some((number, length)) = plain_prefix(rest, decimal, &mut usual_decimals)
            && let Some(next) = rest[length..].strip_prefix(&[delimiter])
        {
            slots[*slot] = number;
            rest = next;
            unread = later;
        }
        (self.leading.len() - unread.len(), bytes.len() - rest.len())
    }

    /// The cell at `start` without its quotes or padding, and the place of the byte that ends it.
    #[inline(always)]
    fn other_cell(&self, text: &str, start: usize, column: usize) -> Option<(Range<usize>, usize)> {
        let (bytes, dialect) = (text.as_bytes(), self.plan.dialect);
        let is_quoted = dialect.quoting && bytes.get(start) == Some(&b'"');
        let first = start + usize::from(is_quoted);
        let closing = if is_quoted { b'"' } else { dialect.delimiter };
        let past = first + first_stop(&bytes[first..], closing)?;
        let end = past + usize::from(is_quoted);
        if (bytes[past] == b'"') != is_quoted
            || ![dialect.delimiter, b'\n', b'\r'].contains(bytes.get(end)?)
        {
            return None;
        }
        let mut cell = first..past;
        if !(bytes[first].is_ascii_graphic() && bytes[past.max(1) - 1].is_ascii_graphic()) {
            cell.start = past - text[first..past].trim_start().len();
            cell.end = cell.start + text[cell.clone()].trim_end().len();
        }
        let value = &text[cell.clone()];
        (!is_subtotal_label(value) && value != self.plan.names[column]).then_some((cell, end))
    }
}

/// The place of the first `closing` byte, quote or line end, sought eight bytes at a time.
#[inline(always)]
fn first_stop(bytes: &[u8], closing: u8) -> Option<usize> {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let stops = [closing, b'"', b'\n', b'\r'];
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, &word) in words.iter().enumerate() {
        let mut found = 0;
        for stop in stops {
            // The lowest byte that is zero gets its top bit set.
            let differences = u64::from_le_bytes(word) ^ (u64::from(stop) * ONES);
            found |= differences.wrapping_sub(ONES) & !differences & (0x80 * ONES);
        }
        if found != 0 {
            return Some(8 * index + found.trailing_zeros() as usize / 8);
        }
    }
    Some(8 * words.len() + rest.iter().position(|byte| stops.contains(byte))?)
}
