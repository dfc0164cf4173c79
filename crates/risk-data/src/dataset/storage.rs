//! Where a dataset's rows are, and what they take there.

use std::sync::{Arc, Mutex, PoisonError};

use super::Dataset;
use super::arrays::GivenRows;
use crate::remote::{Remote, unpack};
use crate::store::{Record, Store};
use crate::table::Lines;
use crate::{Batch, DataError, Place};

#[derive(Debug, Clone)]
pub(super) enum Storage<'a> {
    Given(GivenRows<'a>),
    Table {
        store: Arc<Mutex<Arc<Store>>>,
        lines: Arc<Lines>,
    },
    Remote(Arc<Remote>),
    /// One block of a cluster's rows.
    Packed(Arc<[u64]>),
}

/// A dataset's batches, wherever they were when they were asked for.
#[derive(Debug, Clone)]
pub(crate) enum Batches<'a> {
    Given(&'a GivenRows<'a>),
    Stored(Arc<Store>),
    Remote(&'a Remote),
    Packed(&'a [u64]),
}

/// What a table takes, and what a job on it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Memory {
    /// The bytes that the whole job may use.
    pub limit: usize,
    /// The bytes of the names of columns and levels.
    pub names: usize,
    /// The bytes that are held beside the rows, wherever those are.
    pub beside: usize,
    /// The bytes of the rows, if they are held.
    pub rows: usize,
    /// The bytes of the largest batch, which each thread holds if the rows are streamed.
    pub batch: usize,
}

impl Dataset<'_> {
    /// Whether the rows carry weights.
    pub fn has_weights(&self) -> bool {
        match self.batches() {
            Batches::Given(given) => given.weights.is_some(),
            Batches::Stored(store) => store.layout.has_weight,
            Batches::Remote(remote) => remote.census.has_weights,
            Batches::Packed(words) => unpack(words, 0).is_some_and(|batch| batch.weights.is_some()),
        }
    }

    /// The number of values that its sparse features have.
    pub fn sparse_values(&self) -> usize {
        match self.batches() {
            Batches::Given(given) => given.sparse_values(),
            Batches::Stored(store) => store.sparse_values(),
            Batches::Remote(remote) => remote.census.sparse.1,
            Batches::Packed(words) => unpack(words, 0).map_or(0, |batch| batch.sparse.values.len()),
        }
    }

    /// What the table takes, if it was read under a limit on memory.
    pub fn memory(&self) -> Option<Memory> {
        let (rows, batch) = match self.batches() {
            Batches::Given(_) | Batches::Packed(_) => return None,
            Batches::Stored(store) => store.bytes(),
            Batches::Remote(_) => (0, 0),
        };
        let ids: usize = self.spare_ids.iter().map(|ids| ids.codes.held_bytes()).sum();
        let slots = self.survival().map_or(0, |own| size_of_val(own.timeline.slots()));
        let beside = ids + slots + self.overlay.held_bytes();
        Some(Memory { limit: self.memory_limit?, names: self.schema.bytes(), beside, rows, batch })
    }

    /// Whether its sparse features are standardised, which only a [`Census`](crate::remote::Census) asks for.
    pub fn scales_sparse(&self) -> bool {
        self.remote_rows().is_some_and(|remote| remote.census.scales_sparse)
    }

    /// Its rows, if a cluster holds them.
    pub fn remote_rows(&self) -> Option<&Remote> {
        if let Storage::Remote(remote) = &self.storage { Some(remote) } else { None }
    }

    /// Whether the rows are in a temporary file, and not in memory.
    pub fn is_streamed(&self) -> bool {
        matches!(self.batches(), Batches::Stored(store) if store.is_spilled)
    }

    /// Moves a table's rows to a temporary file if `is_streamed`, and else into memory, for this
    /// dataset and its clones. That changes no result. Splits made earlier keep the rows as they were.
    ///
    /// # Errors
    /// If the file cannot be written or read.
    pub fn set_streamed(&self, is_streamed: bool) -> Result<(), DataError> {
        if let Storage::Table { store, .. } = &self.storage {
            let mut store = store.lock().unwrap_or_else(PoisonError::into_inner);
            if store.is_spilled != is_streamed {
                *store = Arc::new(store.moved(is_streamed)?);
            }
        }
        Ok(())
    }

    /// Where `row` is in the table or the array, for an error to point at. It costs a pass.
    pub fn place_of(&self, row: usize) -> Place {
        self.places_of(&[row])[0]
    }

    /// The same for several `rows`, in one pass.
    pub fn places_of(&self, rows: &[usize]) -> Vec<Place> {
        match &self.storage {
            Storage::Table { lines, .. } => lines.places_of(rows),
            Storage::Given(_) => rows.iter().copied().map(Place::Row).collect(),
            Storage::Remote(_) | Storage::Packed(_) => vec![Place::Unknown; rows.len()],
        }
    }

    pub(crate) fn lines(&self) -> Option<&Lines> {
        if let Storage::Table { lines, .. } = &self.storage { Some(lines) } else { None }
    }

    pub(crate) fn batches(&self) -> Batches<'_> {
        match &self.storage {
            Storage::Given(given) => Batches::Given(given),
            Storage::Remote(remote) => Batches::Remote(remote),
            Storage::Packed(words) => Batches::Packed(words),
            Storage::Table { store, .. } => {
                Batches::Stored(Arc::clone(&store.lock().unwrap_or_else(PoisonError::into_inner)))
            }
        }
    }
}

impl Batches<'_> {
    /// The rows in each batch but the last.
    pub(crate) fn batch_rows(&self) -> usize {
        match self {
            Self::Given(given) => given.batch_rows(),
            Self::Stored(store) => store.batch_rows,
            Self::Remote(_) | Self::Packed(_) => usize::MAX,
        }
    }

    pub(crate) fn held(&self, index: usize) -> Option<Batch<'_>> {
        match self {
            Self::Given(given) => Some(given.batch(index)),
            Self::Stored(store) => store.held(index),
            Self::Remote(_) => None,
            Self::Packed(words) => unpack(words, 0),
        }
    }

    pub(crate) fn read<'r>(
        &'r self,
        index: usize,
        buffer: &'r mut Record,
    ) -> Result<Batch<'r>, DataError> {
        match self {
            Self::Given(given) => Ok(given.batch(index)),
            Self::Stored(store) => store.read(index, buffer),
            Self::Remote(_) => Err(DataError::Remote),
            Self::Packed(words) => unpack(words, 0).ok_or(DataError::Changed),
        }
    }
}
