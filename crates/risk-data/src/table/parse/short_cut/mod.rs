//! Ordinary rows, split and parsed in one sweep over their bytes. Any other row is left to `csv`.

mod plain;
mod recent;
mod stops;

use std::ops::Range;

use super::block::Block;
use super::cells::read_cell;
use super::plan::Plan;
use crate::DataError;
use crate::table::sniff::looks::is_subtotal_label;
use crate::table::sniff::records::Dialect;
use plain::{BEFORE, Groups, NO_DIGITS, PlainNumbers, divide, window_at};
use recent::{Key, Recent};
use stops::Stops;

#[derive(Debug, Clone, Copy)]
struct Column {
    /// A column that is not read goes to a spare slot, which the next row overwrites.
    slot: usize,
    is_text: bool,
    /// How many columns from this one on hold numbers for slots in a row, bar the last column.
    run: usize,
}

pub(crate) struct ShortCut<'a> {
    plan: &'a Plan,
    text: &'a str,
    columns: Vec<Column>,
    stops: Stops,
    numbers: PlainNumbers,
    /// The last row's digits, slot by slot.
    groups: Vec<Groups>,
    recent: Recent,
    /// The last row's cells that are still to be read: each one's slot, its place, and its key.
    unread: Vec<(usize, Range<usize>, Option<Key>)>,
}

impl<'a> ShortCut<'a> {
    /// `None` if no row of `text` can take it.
    #[inline(always)]
    pub(crate) fn new(plan: &'a Plan, text: &'a str) -> Option<Self> {
        if !plan.kept.is_empty()
            || plan.dialect.gap.is_some()
            || plan.names.iter().skip(1).any(String::is_empty)
        {
            return None;
        }
        let mut columns =
            vec![Column { slot: plan.slots.len(), is_text: false, run: 0 }; plan.names.len()];
        for (slot, &(column, kind)) in plan.slots.iter().enumerate() {
            columns[column] = Column { slot, is_text: !kind.is_number(), run: 0 };
        }
        for index in (0..columns.len() - 1).rev() {
            let (column, next) = (columns[index], columns[index + 1]);
            if !column.is_text {
                columns[index].run = 1 + if next.slot == column.slot + 1 { next.run } else { 0 };
            }
        }
        Some(Self {
            plan,
            text,
            columns,
            stops: Stops::of(text.as_bytes(), plan.dialect.delimiter),
            numbers: PlainNumbers::new(plan.decimal),
            groups: vec![NO_DIGITS; plan.slots.len() + 1],
            recent: Recent::default(),
            unread: Vec::new(),
        })
    }

    /// Reads the plain numbers and recent cells of the row at `first` into `slots`, and returns its
    /// length with its line end. It must be one line, with a number and no sign of being a header,
    /// a footer or a subtotal.
    #[inline(always)]
    pub(crate) fn read(&mut self, first: usize, slots: &mut [f64]) -> Option<usize> {
        let (bytes, delimiter) = (self.text.as_bytes(), self.plan.dialect.delimiter);
        self.unread.clear();
        let groups = &mut self.groups[..slots.len()];
        let last = self.columns.len() - 1;
        let mut start = first;
        let mut numbers = self.columns.len();
        let mut texts = 0;
        let mut next = 0;
        while let Some(&Column { slot, is_text, run }) = self.columns.get(next) {
            let first_unread = next;
            // Numbers go in a loop that has nothing else to keep in its registers.
            for (groups, value) in groups[slot..slot + run].iter_mut().zip(&mut slots[slot..]) {
                let length = self.stops.distance(start);
                let Some(window) = window_at(bytes, start) else { break };
                let Some(number) = self.numbers.split(window, length) else { break };
                if window[BEFORE + length] != delimiter {
                    break;
                }
                (*groups, *value) = number;
                start += length + 1;
                next += 1;
            }
            if next > first_unread {
                continue;
            }
            let index = next;
            next += 1;
            let mut end = self.stops.next(start);
            let mut cell = start..end;
            if *bytes.get(end)? != delimiter || index == last {
                (cell, end) =
                    unusual_cell(bytes, &self.stops, self.plan.dialect, start..end, index == last)?;
            }
            start = end + 1;
            if !is_text && let Some(number) = self.numbers.read(bytes, cell.clone()) {
                (groups[slot], slots[slot]) = number;
                continue;
            }
            groups[slot] = NO_DIGITS;
            numbers -= 1;
            // Padding may be all that a cell holds.
            texts += usize::from(!cell.is_empty() && bytes[cell.start] > b' ');
            let key = Key::of(slot, bytes, &cell);
            if let Some(key) = key
                && let Some(value) = self.recent.get(key)
            {
                slots[slot] = value;
                continue;
            }
            let value = self.text[cell.clone()].trim();
            if is_subtotal_label(value) || value == self.plan.names[index] {
                return None;
            }
            if slot < self.plan.slots.len() {
                self.unread.push((slot, cell, key));
            }
        }
        let is_ordinary = numbers > 0 && numbers + texts > last.min(1) && divide(groups, slots);
        is_ordinary.then(|| start - first + usize::from(bytes[start - 1..].starts_with(b"\r\n")))
    }

    /// Reads the other cells of the last row, which stands on `line`.
    #[inline(always)]
    pub(crate) fn finish_row(
        &mut self,
        line: usize,
        slots: &mut [f64],
        block: &mut Block,
    ) -> Result<(), DataError> {
        for (slot, cell, key) in self.unread.drain(..) {
            let text = self.text[cell].trim();
            slots[slot] = read_cell(self.plan, slot, text, line, block)?;
            // An odd number is counted each time that it is read.
            let may_repeat =
                self.plan.slots[slot].1.has_levels() || self.plan.is_missing(slot, text);
            if let Some(key) = key.filter(|_| may_repeat) {
                self.recent.insert(key, slots[slot]);
            }
        }
        Ok(())
    }
}

/// The cell that starts as `unquoted` does and is quoted or `is_last`, and the place of the byte that ends it.
#[inline(always)]
fn unusual_cell(
    bytes: &[u8],
    stops: &Stops,
    dialect: Dialect,
    unquoted: Range<usize>,
    is_last: bool,
) -> Option<(Range<usize>, usize)> {
    let mut end = unquoted.end;
    let mut cell = unquoted;
    if bytes[cell.start] == b'"' && dialect.quoting {
        cell.end = stops.next(cell.start + 1);
        while *bytes.get(cell.end)? == dialect.delimiter {
            cell.end = stops.next(cell.end + 1);
        }
        if bytes[cell.end] != b'"' {
            return None;
        }
        cell.start += 1;
        end = cell.end + 1;
    }
    let byte = *bytes.get(end)?;
    let is_proper =
        if is_last { byte == b'\n' || byte == b'\r' } else { byte == dialect.delimiter };
    is_proper.then_some((cell, end))
}
