//! Codes or sparse features that take the place of those in a dataset's batches, so that the rest
//! need not be copied.

use std::sync::Arc;

use super::{Record, Shelf, SparseShelves};
use crate::{Batch, DataError};

#[derive(Debug, Clone, Default)]
pub(crate) struct Overlay {
    pub(crate) codes: Option<Arc<Shelf<u32>>>,
    pub(crate) sparse: Option<Arc<SparseShelves>>,
}

impl Overlay {
    /// The `batch` at `index` under this, if all of it is in memory.
    pub(crate) fn held<'a>(&'a self, index: usize, batch: Batch<'a>) -> Option<Batch<'a>> {
        Some(Batch {
            codes: self.codes.as_ref().map_or(Some(batch.codes), |codes| codes.held(index))?,
            sparse: self.sparse.as_ref().map_or(Some(batch.sparse), |sparse| sparse.held(index))?,
            ..batch
        })
    }

    /// The same, through `buffer` if it is not.
    pub(crate) fn read<'r>(
        &'r self,
        index: usize,
        batch: Batch<'r>,
        buffer: &'r mut Record,
    ) -> Result<Batch<'r>, DataError> {
        Ok(Batch {
            codes: self
                .codes
                .as_ref()
                .map_or(Ok(batch.codes), |codes| codes.read(index, &mut buffer.codes))?,
            sparse: self
                .sparse
                .as_ref()
                .map_or(Ok(batch.sparse), |sparse| sparse.read(index, &mut buffer.sparse))?,
            ..batch
        })
    }
}
