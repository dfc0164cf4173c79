//! One chunk of a table, parsed.

use std::collections::BTreeMap;
use std::ops::Range;

use super::dictionary::Dictionary;
use super::evidence::Evidence;

/// Whole rows of text.
pub(crate) struct Chunk {
    pub(crate) text: Vec<u8>,
    /// Where it starts, in bytes after the header.
    pub(crate) offset: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Block {
    /// One row after another, with a slot for each column read: a number, the code of a level, or
    /// NaN if the cell is missing or could not be read.
    pub(crate) values: Vec<f64>,
    /// The entries of a sparse file, with their indices as written.
    pub(crate) sparse: risk_core::SparseBuffer,
    pub(crate) rows: usize,
    pub(crate) lines: usize,
    pub(crate) lines_before: usize,
    /// The levels of each text slot.
    pub(crate) levels: BTreeMap<usize, Dictionary>,
    /// What the cells show about their columns.
    pub(crate) evidence: Evidence,
    /// For each blank row, the number of rows before it, and whether it is more than an empty line.
    pub(crate) blanks: Vec<(usize, bool)>,
    /// The cells that are carried through as written, row by row.
    pub(crate) kept: Vec<String>,
    /// The same cells as a typed table has them, column by column.
    #[cfg(feature = "parquet")]
    pub(crate) kept_arrays: Vec<arrow_array::ArrayRef>,
    /// Each row's line and place in `text`, if the plan asks for them.
    pub(crate) places: Vec<(usize, Range<usize>)>,
    pub(crate) text: String,
}

impl Block {
    /// The slots of `row`, of which there are `width`.
    pub(crate) fn slots_of(&self, row: usize, width: usize) -> &[f64] {
        &self.values[row * width..][..width]
    }
}
