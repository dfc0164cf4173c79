//! Fills a store a row at a time.

use super::{Cells, Record, Shelf, SparseBuffer, SparseShelves, Store};
use crate::DataError;
use crate::store::lifting::lift;

#[derive(Debug)]
pub(crate) struct StoreBuilder {
    store: Store,
    /// The batch that is not yet full. A row's cells and codes go here before it is ended.
    pub(crate) pending: Record,
    /// The most bytes to hold. Past that, all rows are spilled.
    room: usize,
}

impl StoreBuilder {
    pub(crate) fn new(layout: Cells, batch_rows: usize, room: usize) -> Self {
        let store = Store {
            layout,
            rows: 0,
            batch_rows,
            is_spilled: false,
            cells: Shelf::new(false),
            codes: Shelf::new(false),
            sparse: SparseShelves::new(false),
        };
        let pending =
            Record { cells: Vec::with_capacity(batch_rows * layout.width()), ..Record::default() };
        Self { store, pending, room }
    }

    /// Starts the next row with these sparse `entries`. Those at the `lifted` indices become its numbers.
    pub(crate) fn add_sparse(&mut self, lifted: &[u32], entries: (&[u32], &[f64])) {
        lift(lifted, entries, &mut self.pending.cells, &mut self.pending.sparse);
    }

    #[inline]
    pub(crate) fn end_row(&mut self) -> Result<(), DataError> {
        self.store.rows += 1;
        // The size of a batch is a power of two.
        if self.store.rows & (self.store.batch_rows - 1) == 0 { self.shelve() } else { Ok(()) }
    }

    pub(crate) fn finish(mut self) -> Result<Store, DataError> {
        self.shelve().map(|()| self.store)
    }

    fn shelve(&mut self) -> Result<(), DataError> {
        let Record { cells, codes, sparse } = &mut self.pending;
        let SparseBuffer { starts, indices, values } = &*sparse;
        let bytes =
            8 * (cells.len() + starts.len() + values.len()) + 4 * (codes.len() + indices.len());
        match self.room.checked_sub(bytes) {
            Some(room) => self.room = room,
            None if !self.store.is_spilled => self.store = self.store.moved(true)?,
            None => {}
        }
        self.store.cells.push(cells).map(|()| cells.clear())?;
        self.store.codes.push(codes).map(|()| codes.clear())?;
        self.store.sparse.push(sparse.rows()).map(|()| sparse.clear())
    }
}
