//! One chunk of a table, parsed, with what it shows about its columns.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::dates::Orders;
use super::dictionary::{Dictionary, Sighting};
use super::nines::Extremes;
use super::units::Units;

/// Whole rows of text.
pub(super) struct Chunk {
    pub(super) text: Vec<u8>,
    /// Where it starts, in bytes after the header.
    pub(super) offset: u64,
}

/// What the numbers show of a decimal mark that is not yet known.
#[derive(Debug, Clone, Default)]
pub(super) struct Marks {
    pub(super) points: usize,
    pub(super) commas: usize,
    /// The first number that could be read either way.
    pub(super) ambiguous: Option<Sighting>,
}

/// The cells of a slot for numbers or dates that are something else.
#[derive(Debug, Clone)]
pub(super) struct Strays {
    pub(super) first: Sighting,
    pub(super) count: usize,
    /// How many are dates, and how many are bands or codes.
    pub(super) dates: usize,
    pub(super) labels: usize,
    /// How many could be durations, and whether any of those could not be a time of day.
    pub(super) durations: usize,
    pub(super) has_clear_duration: bool,
}

impl Strays {
    pub(super) fn merge(&mut self, later: &Self) {
        self.count += later.count;
        self.dates += later.dates;
        self.labels += later.labels;
        self.durations += later.durations;
        self.has_clear_duration |= later.has_clear_duration;
    }
}

/// The first or last row of a block that holds a number, kept in case it is a row of totals.
#[derive(Debug, Clone)]
pub(super) struct EdgeRow {
    pub(super) line: usize,
    pub(super) offset: u64,
    pub(super) values: Vec<f64>,
    /// Whether a cell says "Total" or the like.
    pub(super) is_labelled: bool,
}

#[derive(Debug, Default)]
pub(super) struct Block {
    /// One row after another, with a slot for each column read: a number, the code of a level, or
    /// NaN if the cell is missing or could not be read.
    pub(super) values: Vec<f64>,
    /// For a sparse file: where each row's entries end, their indices as written, and their values.
    pub(super) entry_ends: Vec<usize>,
    pub(super) indices: Vec<u32>,
    pub(super) entries: Vec<f64>,
    pub(super) rows: usize,
    pub(super) lines: usize,
    pub(super) lines_before: usize,
    /// The levels of each text slot.
    pub(super) levels: BTreeMap<usize, Dictionary>,
    pub(super) strays: BTreeMap<usize, Strays>,
    pub(super) units: BTreeMap<usize, Units>,
    pub(super) orders: Orders,
    /// The line of the first note beyond an empty column.
    pub(super) margin_line: Option<usize>,
    pub(super) marks: Marks,
    /// The numeric slots in which a whole number has leading zeros.
    pub(super) padded_slots: BTreeSet<usize>,
    /// The text slots in which `NA` was read as missing.
    pub(super) slots_with_na: BTreeSet<usize>,
    /// The first row with no group or fold.
    pub(super) missing_label: Option<Sighting>,
    /// A hash of the text.
    pub(super) digest: u64,
    /// Each slot's sum, its sum of squares and its count of NaN.
    pub(super) sums: Vec<f64>,
    pub(super) squares: Vec<f64>,
    pub(super) holes: Vec<usize>,
    pub(super) extremes: Extremes,
    pub(super) edges: Option<[EdgeRow; 2]>,
    /// The line of the first row of subtotals.
    pub(super) subtotal_line: Option<usize>,
    /// For each blank row, the number of rows before it, and whether it is more than an empty line.
    pub(super) blanks: Vec<(usize, bool)>,
    /// The cells that are carried through as written, row by row.
    pub(super) kept: Vec<String>,
    /// The same cells as a typed table has them, column by column.
    #[cfg(feature = "parquet")]
    pub(super) kept_arrays: Vec<arrow_array::ArrayRef>,
    /// Each row's line and place in `text`, if the plan asks for them.
    pub(super) places: Vec<(usize, Range<usize>)>,
    pub(super) text: String,
}

impl Block {
    /// The sparse indices and values of `row`.
    pub(super) fn entries_of(&self, row: usize) -> (&[u32], &[f64]) {
        let Some(&end) = self.entry_ends.get(row) else { return (&[], &[]) };
        let start = row.checked_sub(1).map_or(0, |before| self.entry_ends[before]);
        (&self.indices[start..end], &self.entries[start..end])
    }

    /// The slots of `row`, of which there are `width`.
    pub(super) fn slots_of(&self, row: usize, width: usize) -> &[f64] {
        &self.values[row * width..][..width]
    }
}
