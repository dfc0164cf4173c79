//! Sparse rows on shelves.

use risk_core::SparseBuffer;

use super::Shelf;
use crate::{DataError, SparseRows};

/// Compressed sparse rows, batch by batch.
#[derive(Debug)]
pub(crate) struct SparseShelves {
    starts: Shelf<usize>,
    indices: Shelf<u32>,
    values: Shelf<f64>,
}

impl SparseShelves {
    pub(crate) fn new(is_spilled: bool) -> Self {
        Self {
            starts: Shelf::new(is_spilled),
            indices: Shelf::new(is_spilled),
            values: Shelf::new(is_spilled),
        }
    }

    pub(crate) fn push(&mut self, rows: SparseRows) -> Result<(), DataError> {
        self.starts.push(rows.starts)?;
        self.indices.push(rows.indices)?;
        self.values.push(rows.values)
    }

    /// The bytes in all batches, and the most in one.
    pub(crate) fn bytes(&self) -> (usize, usize) {
        let shelves = [self.starts.bytes(), self.indices.bytes(), self.values.bytes()];
        shelves.into_iter().fold((0, 0), |sums, bytes| (sums.0 + bytes.0, sums.1 + bytes.1))
    }

    pub(crate) fn values(&self) -> usize {
        self.values.total_bytes() / size_of::<f64>()
    }

    pub(crate) fn moved(&self, is_spilled: bool) -> Result<Self, DataError> {
        Ok(Self {
            starts: self.starts.moved(is_spilled)?,
            indices: self.indices.moved(is_spilled)?,
            values: self.values.moved(is_spilled)?,
        })
    }

    pub(super) fn renumber(&mut self, position: impl Fn(u32) -> u32) -> Result<(), DataError> {
        self.indices.rewrite(|indices| {
            indices.iter_mut().for_each(|index| *index = position(*index));
            indices.len()
        })
    }

    pub(super) fn held(&self, index: usize) -> Option<SparseRows<'_>> {
        Some(SparseRows {
            starts: self.starts.held(index)?,
            indices: self.indices.held(index)?,
            values: self.values.held(index)?,
        })
    }

    pub(super) fn read<'r>(
        &'r self,
        index: usize,
        buffer: &'r mut SparseBuffer,
    ) -> Result<SparseRows<'r>, DataError> {
        Ok(SparseRows {
            starts: self.starts.read(index, &mut buffer.starts)?,
            indices: self.indices.read(index, &mut buffer.indices)?,
            values: self.values.read(index, &mut buffer.values)?,
        })
    }
}
