//! Codes, sparse features, labels or targets that take the place of those in a dataset's batches, so that the rest
//! need not be copied.

use std::sync::Arc;

use ndarray::{ArrayView2, Axis, aview1};

use super::{Record, Shelf, SparseShelves};
use crate::{Batch, DataError};

#[derive(Debug, Clone, Default)]
pub(crate) struct Overlay {
    pub(crate) codes: Option<Arc<Shelf<u32>>>,
    pub(crate) sparse: Option<Arc<SparseShelves>>,
    pub(crate) labels: Option<Arc<Shelf<f64>>>,
    /// One for each of the dataset's rows.
    pub(crate) targets: Option<Arc<[f64]>>,
}

impl Overlay {
    fn targets_of<'a>(&'a self, batch: &Batch<'a>) -> ArrayView2<'a, f64> {
        let Some(all) = &self.targets else { return batch.targets };
        aview1(&all[batch.first_row..][..batch.rows()]).insert_axis(Axis(1))
    }

    /// The bytes of its codes, labels and targets that are in memory.
    pub(crate) fn held_bytes(&self) -> usize {
        let codes = self.codes.as_deref().map_or(0, Shelf::held_bytes);
        let targets = self.targets.as_deref().map_or(0, size_of_val);
        codes + targets + self.labels.as_deref().map_or(0, Shelf::held_bytes)
    }

    /// The `batch` at `index` under this, if all of it is in memory.
    pub(crate) fn held<'a>(&'a self, index: usize, batch: Batch<'a>) -> Option<Batch<'a>> {
        Some(Batch {
            codes: self.codes.as_ref().map_or(Some(batch.codes), |codes| codes.held(index))?,
            sparse: self.sparse.as_ref().map_or(Some(batch.sparse), |sparse| sparse.held(index))?,
            labels: match &self.labels {
                Some(labels) => Some(aview1(labels.held(index)?)),
                None => batch.labels,
            },
            targets: self.targets_of(&batch),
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
            labels: match &self.labels {
                Some(labels) => Some(aview1(labels.read(index, &mut buffer.cells)?)),
                None => batch.labels,
            },
            targets: self.targets_of(&batch),
            ..batch
        })
    }
}

/// A column of IDs that seldom repeat, and so is no feature.
#[derive(Debug, Clone)]
pub(crate) struct SpareId {
    pub(crate) name: String,
    pub(crate) count: usize,
    /// Batch by batch. A missing value has a code past the `count`.
    pub(crate) codes: Arc<Shelf<u32>>,
}
