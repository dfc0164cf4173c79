//! One pass, over rows that are here or on a cluster.

use super::order::place;
use super::scan::{Answer, Request, scan};
use crate::Rows;
use crate::rows::sum_batches;

/// The answers to `requests`, in order. Unless the pass `is_shared`, they are all for the same rows.
pub(crate) fn serve(rows: &dyn Rows, requests: &[Request], is_shared: bool) -> Vec<Answer> {
    let sums = if rows.shape().is_remote && !requests.is_empty() {
        place(rows, requests)
    } else {
        scan(rows.shape(), requests, is_shared, |sums| {
            sum_batches(
                rows,
                sums.size,
                &|| sums.empty(),
                &|partials, batch| sums.add(partials, batch),
                &|partials, later| sums.merge(partials, later),
            )
        })
    };
    match sums {
        Ok(sums) => sums.into_iter().map(Ok).collect(),
        Err(error) => requests.iter().map(|_| Err(error.clone())).collect(),
    }
}
