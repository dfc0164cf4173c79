//! Rows in batches, from memory, a stream or a cluster. Nothing above this module sees how they are stored.

mod held;
mod loadings;
mod parts;
mod portion;
mod projection;
mod scaling;
mod shape;
mod summary;
mod tile;

use std::ops::Range;

use rayon::prelude::*;

use crate::GradError;
pub use held::HeldRows;
pub use loadings::Loadings;
pub use parts::PartSet;
pub use portion::Portion;
pub(crate) use portion::{Frame, Scratch};
pub use projection::Projection;
pub use risk_core::{Batch, SparseRows};
pub use scaling::Scaling;
pub use shape::Shape;
pub use summary::ColumnSummary;
pub(crate) use summary::LEAST_RANGE;
pub use tile::Tile;

/// The most values in a partial sum that takes no memory to speak of.
const SMALL_SUM: usize = 512;

/// Rows that can be visited any number of times, in batches with fixed boundaries.
#[auto_impl::auto_impl(&)]
pub trait Rows: Send + Sync {
    /// The columns, and how many rows there are.
    fn shape(&self) -> &Shape;

    /// The number of batches.
    fn batches(&self) -> usize;

    /// The batch at `index`, if the rows are in memory.
    fn held_batch(&self, index: usize) -> Option<Batch<'_>>;

    /// Hands `batches` to `visit`, in order. Rows that are not in memory must provide this.
    ///
    /// # Errors
    /// If they cannot be read.
    fn visit(&self, batches: Range<usize>, visit: &mut dyn FnMut(&Batch)) -> Result<(), GradError> {
        batches.into_iter().try_for_each(|index| {
            self.held_batch(index).map(|batch| visit(&batch)).ok_or(GradError::NotHeld)
        })
    }

    /// The answer of all the rows to an [`Order`](crate::remote::Order). Rows whose shape
    /// [`is_remote`](Shape::is_remote) provide this, and no batches.
    ///
    /// # Errors
    /// If they cannot be reached.
    fn fulfil(&self, _order: &[u8]) -> Result<Vec<u8>, GradError> {
        Err(GradError::NotHeld)
    }

    /// For remote rows: what tells their holders which features to work out. It is empty for those that are stored.
    fn recipe(&self) -> &[u8] {
        &[]
    }

    /// How many threads may each hold a partial sum and a batch. It never changes a result.
    fn workers(&self) -> usize {
        rayon::current_num_threads()
    }
}

/// Sums over all batches. They are cut into lanes, which are summed in parallel into `size` values each and
/// merged in order, so the rounding depends on neither the threads nor the storage.
pub(crate) fn sum_batches<T: Send>(
    rows: &dyn Rows,
    size: usize,
    empty: &(dyn Fn() -> T + Sync),
    add: &(dyn Fn(&mut T, &Batch) + Sync),
    merge: &(dyn Fn(&mut T, T) + Sync),
) -> Result<T, GradError> {
    let batches = rows.batches();
    let lanes = rows.shape().lanes(size).min(batches).max(1);
    let sum_lane = |lane: usize| {
        let mut partial = empty();
        let stretch = batches * lane / lanes..batches * (lane + 1) / lanes;
        rows.visit(stretch, &mut |batch| add(&mut partial, batch)).map(|()| partial)
    };
    if lanes == 1 {
        return sum_lane(0);
    }
    let workers = rows.workers().max(1);
    // More lanes at once spare the threads waiting for each other, if there is room for their sums.
    let has_room = size <= SMALL_SUM && workers >= rayon::current_num_threads();
    let at_once = if has_room { 8 * workers } else { workers };
    // Inside the pool, handing out the next lanes wakes nobody.
    rayon::scope(|_| {
        let mut total = None;
        for first in (0..lanes).step_by(at_once) {
            let wave = (first..lanes.min(first + at_once)).into_par_iter().with_max_len(1);
            for partial in wave.map(sum_lane).collect::<Result<Vec<T>, _>>()? {
                match &mut total {
                    Some(total) => merge(total, partial),
                    None => total = Some(partial),
                }
            }
        }
        Ok(total.unwrap_or_else(empty))
    })
}
