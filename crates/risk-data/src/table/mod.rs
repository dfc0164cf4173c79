//! Reading tables as people save them.
//!
//! The first lines suggest a layout, column types and a decimal mark. A pass over the whole file
//! then confirms the guesses, or corrects them for another pass, so that no answer depends on
//! where in the file the evidence stands.

mod audit;
mod block;
mod chunks;
mod decode;
mod format;
mod input;
mod layout;
mod levels;
mod looks;
mod number;
mod options;
mod parser;
mod plan;
mod read;
mod records;
mod roles;
mod rows;
mod store;
mod survey;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::io::Read;

use crate::DataError;
use block::Block;
use chunks::{CHUNK_BYTES, Chunks};
pub(crate) use format::RowFormat;
pub use input::Input;
use input::Rereadable;
use layout::Layout;
pub(crate) use options::usual_missing;
pub use options::{ColumnRoles, Decimal, LevelCase, Quotes, ReadOptions, Totals};
use plan::Plan;
pub use read::Line;
pub use rows::{CellType, RowBlock, RowRequest, read_rows};
use store::Store;
use survey::Survey;

/// Why a column was not used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LeftOut {
    /// It is the first column and has no name, as a row index does.
    Unnamed,
    /// It holds distinct whole numbers, under a name that says that they are IDs.
    RowId,
    /// It holds dates or times.
    Dates,
    /// It is text with over 20 levels that is distinct in over half the rows.
    MostlyDistinct,
}

/// How a table was read.
#[derive(Debug, Clone, PartialEq)]
pub struct Reading {
    /// The byte between cells.
    pub delimiter: u8,
    /// The decimal mark, if any number showed one.
    pub decimal: Option<Decimal>,
    /// Lines of text above the header.
    pub skipped_lines: usize,
    /// Rows left out because a target is missing.
    pub rows_without_target: usize,
    /// Rows left out because their weight is zero.
    pub rows_without_weight: usize,
    /// The line of a row of totals that was left out.
    pub totals_line: Option<usize>,
    /// Columns that were not used, though nobody asked for that.
    pub left_out: Vec<(String, LeftOut)>,
    /// Features of whole numbers that are taken as levels, for their name or their leading zeros.
    pub codes: Vec<String>,
    /// Numeric features that count up by one from row to row.
    pub id_like: Vec<String>,
    /// Whether the table is too large to hold, and is read again for each pass.
    pub is_streamed: bool,
}

/// A table that has been surveyed, and its parsed rows if they fit in memory.
#[derive(Debug)]
pub(crate) struct Table {
    source: Source,
    held: Option<Store>,
    pub(crate) row_format: RowFormat,
}

/// All that a pass over a file needs.
#[derive(Debug)]
struct Source {
    file: Rereadable,
    layout: Layout,
    plan: Plan,
    targets: std::ops::Range<usize>,
    weight: Option<usize>,
    /// The hash of the text as it was surveyed.
    digest: Option<u64>,
}

impl Source {
    /// Reads every block, with its levels numbered for the whole file.
    fn pass<E: From<DataError> + Send>(
        &self,
        plan: &Plan,
        mut visit: impl FnMut(Block) -> Result<(), E> + Send,
    ) -> Result<Survey, E> {
        let (mut text, mut survey) = (self.file.text()?.bytes, Survey::new(plan));
        std::io::copy(&mut text.by_ref().take(self.layout.data_start as u64), &mut std::io::sink())
            .map_err(DataError::from)?;
        Chunks::new(Vec::new(), text, CHUNK_BYTES).for_each_block(plan, |mut block| {
            survey.absorb(plan, &mut block);
            visit(block)
        })?;
        if self.digest.is_some_and(|digest| digest != survey.digest) {
            return Err(DataError::Changed.into());
        }
        Ok(survey)
    }

    fn lacks_target(&self, row: &[f64]) -> bool {
        row[self.targets.clone()].iter().any(|target| target.is_nan())
    }

    fn is_used(&self, row: &[f64]) -> bool {
        !self.lacks_target(row) && self.weight.is_none_or(|slot| row[slot] > 0.0)
    }

    /// The block's values, without the rows that lack a target or weigh nothing.
    fn used_rows(&self, block: Block) -> Vec<f64> {
        if self.weight.is_none()
            && block.holes[self.targets.clone()].iter().all(|&holes| holes == 0)
        {
            return block.values;
        }
        block
            .values
            .chunks_exact(self.plan.slots.len())
            .filter(|row| self.is_used(row))
            .flatten()
            .copied()
            .collect()
    }
}

impl Table {
    /// The number of slots in a row.
    pub(crate) fn width(&self) -> usize {
        self.source.plan.slots.len()
    }

    pub(crate) fn is_held(&self) -> bool {
        self.held.is_some()
    }

    pub(crate) fn bytes_held(&self) -> usize {
        self.held.iter().flat_map(Store::blocks).map(size_of_val).sum()
    }

    /// About the most that a pass holds in text and in parsed blocks.
    pub(crate) fn reading_bytes(&self) -> usize {
        8 * self.source.plan.batch_bytes
    }

    /// Hands over the rows in use, in order, a block at a time.
    pub(crate) fn for_each_block<'t, E: From<DataError> + Send>(
        &'t self,
        mut visit: impl FnMut(Cow<'t, [f64]>) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        match &self.held {
            Some(store) => store.blocks().try_for_each(|block| visit(block.into())),
            None => self
                .source
                .pass(&self.source.plan, |block| visit(self.source.used_rows(block).into()))
                .map(drop),
        }
    }
}
