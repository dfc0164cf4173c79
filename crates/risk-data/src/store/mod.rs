//! A table's parsed rows, in batches of one size. They are parsed once, whether or not they fit in memory.

mod builder;
pub(crate) mod lifting;
mod overlay;
mod shelf;
mod sparse;

use ndarray::{ArrayView2, Axis};

use crate::{Batch, DataError, SparseRows};
pub(crate) use builder::StoreBuilder;
pub(crate) use overlay::{Overlay, SpareId};
pub(crate) use risk_core::SparseBuffer;
pub(crate) use shelf::Shelf;
pub(crate) use sparse::SparseShelves;

/// What a row's cells are: its numbers, its targets, then any weight, offset and label.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cells {
    pub(crate) numbers: usize,
    pub(crate) targets: usize,
    pub(crate) has_weight: bool,
    pub(crate) has_offset: bool,
    pub(crate) has_label: bool,
}

impl Cells {
    pub(crate) fn width(self) -> usize {
        self.offset() + usize::from(self.has_offset) + usize::from(self.has_label)
    }

    /// Where an offset stands.
    pub(crate) fn offset(self) -> usize {
        self.numbers + self.targets + usize::from(self.has_weight)
    }
}

/// One batch's values, owned.
#[derive(Debug, Default)]
pub(crate) struct Record {
    pub(crate) cells: Vec<f64>,
    pub(crate) codes: Vec<u32>,
    sparse: SparseBuffer,
}

#[derive(Debug)]
pub(crate) struct Store {
    pub(crate) layout: Cells,
    pub(crate) rows: usize,
    pub(crate) batch_rows: usize,
    pub(crate) is_spilled: bool,
    cells: Shelf<f64>,
    codes: Shelf<u32>,
    sparse: SparseShelves,
}

impl Store {
    /// The bytes in all batches, and the most in one.
    pub(crate) fn bytes(&self) -> (usize, usize) {
        let shelves = [self.cells.bytes(), self.codes.bytes(), self.sparse.bytes()];
        shelves.into_iter().fold((0, 0), |sums, bytes| (sums.0 + bytes.0, sums.1 + bytes.1))
    }

    pub(crate) fn sparse_values(&self) -> usize {
        self.sparse.values()
    }

    /// A copy, in temporary files if `is_spilled` and else in memory.
    pub(crate) fn moved(&self, is_spilled: bool) -> Result<Self, DataError> {
        Ok(Self {
            is_spilled,
            cells: self.cells.moved(is_spilled)?,
            codes: self.codes.moved(is_spilled)?,
            sparse: self.sparse.moved(is_spilled)?,
            ..*self
        })
    }

    /// The batch at `index`, if the rows are in memory.
    pub(crate) fn held(&self, index: usize) -> Option<Batch<'_>> {
        let sparse = self.sparse.held(index)?;
        Some(self.batch(index, self.cells.held(index)?, self.codes.held(index)?, sparse))
    }

    /// The batch at `index`, through `buffer` if the rows are not in memory.
    pub(crate) fn read<'r>(
        &'r self,
        index: usize,
        buffer: &'r mut Record,
    ) -> Result<Batch<'r>, DataError> {
        let sparse = self.sparse.read(index, &mut buffer.sparse)?;
        Ok(self.batch(
            index,
            self.cells.read(index, &mut buffer.cells)?,
            self.codes.read(index, &mut buffer.codes)?,
            sparse,
        ))
    }

    /// Hands `visit` each row's position and its cell in `column`.
    pub(crate) fn for_each_cell(
        &self,
        column: usize,
        mut visit: impl FnMut(usize, f64),
    ) -> Result<(), DataError> {
        let mut buffer = Vec::new();
        for (index, first) in (0..self.rows).step_by(self.batch_rows).enumerate() {
            let cells =
                self.cells.read(index, &mut buffer)?[column..].iter().step_by(self.layout.width());
            (first..).zip(cells).for_each(|(row, &cell)| visit(row, cell));
        }
        Ok(())
    }

    /// Replaces each cell in one `column` by what `map` makes of it.
    pub(crate) fn map_cells(
        &mut self,
        column: usize,
        map: impl Fn(f64) -> f64,
    ) -> Result<(), DataError> {
        let width = self.layout.width();
        self.cells.rewrite(|cells| {
            cells[column..].iter_mut().step_by(width).for_each(|cell| *cell = map(*cell));
            cells.len()
        })
    }

    /// Replaces each row's codes by those that `write` adds for it.
    pub(crate) fn rebuild_codes(
        &mut self,
        write: impl Fn(&Batch, usize, &mut Vec<u32>),
    ) -> Result<(), DataError> {
        let mut rebuilt = Shelf::new(self.is_spilled);
        let (mut record, mut codes) = (Record::default(), Vec::new());
        for index in 0..self.rows.div_ceil(self.batch_rows) {
            let batch = self.read(index, &mut record)?;
            codes.clear();
            (0..batch.rows()).for_each(|row| write(&batch, row, &mut codes));
            rebuilt.push(&codes)?;
        }
        self.codes = rebuilt;
        Ok(())
    }

    /// A copy of the codes of the text column at `position`, of so many `columns`.
    pub(crate) fn codes_of(
        &self,
        position: usize,
        columns: usize,
    ) -> Result<Shelf<u32>, DataError> {
        let (mut copy, mut buffer) = (Shelf::new(self.is_spilled), Vec::new());
        for index in 0..self.rows.div_ceil(self.batch_rows) {
            let codes = self.codes.read(index, &mut buffer)?[position..].iter().step_by(columns);
            copy.push(&codes.copied().collect::<Vec<u32>>())?;
        }
        Ok(copy)
    }

    /// Replaces each text column's codes by its `positions`, of which the last is for a missing
    /// cell. A column that has none is dropped.
    pub(crate) fn renumber_codes(
        &mut self,
        positions: &[Option<Vec<u32>>],
    ) -> Result<(), DataError> {
        self.codes.rewrite(|codes| {
            let mut kept = 0;
            for (cell, positions) in (0..codes.len()).zip(positions.iter().cycle()) {
                if let Some(positions) = positions {
                    codes[kept] = positions[(codes[cell] as usize).min(positions.len() - 1)];
                    kept += 1;
                }
            }
            kept
        })
    }

    /// Replaces each sparse index by its `position`.
    pub(crate) fn renumber_indices(
        &mut self,
        position: impl Fn(u32) -> u32,
    ) -> Result<(), DataError> {
        self.sparse.renumber(position)
    }

    fn batch<'r>(
        &self,
        index: usize,
        cells: &'r [f64],
        codes: &'r [u32],
        sparse: SparseRows<'r>,
    ) -> Batch<'r> {
        let first_row = self.rows.min(index * self.batch_rows);
        let shape = (self.batch_rows.min(self.rows - first_row), self.layout.width());
        let cells = ArrayView2::from_shape(shape, cells).expect("whole rows");
        let (numbers, rest) = cells.split_at(Axis(1), self.layout.numbers);
        let (targets, rest) = rest.split_at(Axis(1), self.layout.targets);
        let weights = self.layout.has_weight.then(|| rest.index_axis_move(Axis(1), 0));
        let offsets =
            self.layout.has_offset.then(|| cells.index_axis_move(Axis(1), self.layout.offset()));
        let labels = self.layout.has_label.then(|| rest.index_axis_move(Axis(1), rest.ncols() - 1));
        Batch { first_row, numbers, codes, sparse, targets, weights, offsets, labels, parts: &[] }
    }
}

/// The usual most bytes in a batch of average rows.
const BATCH_BYTES: usize = 4 << 20;

/// The most rows in a batch. Every batch's size divides it.
pub(crate) const MOST_BATCH_ROWS: usize = 4096;

/// The rows in each batch, for rows of about `row_bytes`. Memory has no say, so results do not
/// depend on where the rows are kept.
pub(crate) fn batch_rows(row_bytes: usize) -> usize {
    let rows = BATCH_BYTES / row_bytes.max(1);
    // Very wide rows get up to four times the room: a pass has a cost for each batch and each feature.
    1 << rows.max((4 * rows).min(64)).clamp(4, MOST_BATCH_ROWS).ilog2()
}
