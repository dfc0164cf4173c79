//! A sheet's rows as lines of comma-separated text, with its merged cells filled in.

use std::collections::{BTreeMap, HashSet};

use calamine::Dimensions;

use crate::text::caseless;

pub(super) struct Rows<'a> {
    /// The names that mark the header, caseless. With none, it is the first row of several cells.
    wanted: &'a HashSet<String>,
    is_past_header: bool,
    /// The last row and column of each merged range, by its first.
    merges: BTreeMap<(u32, u32), (u32, u32)>,
    /// By column: the last row of a merged range that has begun, and its text.
    open: BTreeMap<u32, (u32, String)>,
    /// The row that is being gathered, and its cells in order of column.
    pub(super) row: u32,
    pub(super) cells: Vec<(u32, String)>,
    /// The last column that any row has used.
    widest: u32,
}

impl<'a> Rows<'a> {
    pub(super) fn new(merges: Vec<Dimensions>, wanted: &'a HashSet<String>) -> Self {
        let merges = merges.into_iter().map(|range| (range.start, range.end)).collect();
        Self {
            wanted,
            is_past_header: false,
            merges,
            open: BTreeMap::new(),
            row: 0,
            cells: Vec::new(),
            widest: 0,
        }
    }

    /// Ends the row, and writes it to `line`.
    pub(super) fn end_row(&mut self, line: &mut String) {
        if self.is_past_header {
            self.fill();
        } else {
            let is_named = self.cells.iter().any(|(_, text)| self.wanted.contains(&caseless(text)));
            self.is_past_header = self.cells.len() > 1 && (is_named || self.wanted.is_empty());
        }
        line.clear();
        let mut column = 0;
        for (next, text) in &self.cells {
            line.extend((column..*next).map(|_| ','));
            if text.contains([',', '"']) {
                line.extend(["\"", &text.replace('"', "\"\""), "\""]);
            } else {
                line.push_str(text);
            }
            column = *next;
        }
        self.widest = self.widest.max(column);
        line.extend((column..self.widest).filter(|_| !self.cells.is_empty()).map(|_| ','));
        line.push('\n');
        self.cells.clear();
        self.row += 1;
    }

    fn fill(&mut self) {
        // Merged text that is alone in its row is a heading or a note.
        for (first, text) in self.cells.iter().filter(|_| self.cells.len() > 1) {
            if let Some(&(last_row, last)) = self.merges.get(&(self.row, *first)) {
                let columns = *first..=last.min(super::SHEET_SIZE.1 - 1);
                self.open.extend(columns.map(|column| (column, (last_row, text.clone()))));
            }
        }
        self.open.retain(|_, (last_row, _)| *last_row >= self.row);
        if !self.open.is_empty() && !self.cells.is_empty() {
            self.cells
                .splice(..0, self.open.iter().map(|(&column, (_, text))| (column, text.clone())));
            self.cells.sort_by_key(|&(column, _)| column);
            self.cells.dedup_by_key(|&mut (column, _)| column);
        }
    }
}
