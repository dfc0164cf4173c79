//! One pass, over rows that are here or on a cluster.

use std::collections::BTreeMap;

use super::order::place;
use super::scan::{Answer, Partial, Request, Scan};
use crate::rows::sum_batches;
use crate::{GradError, Rows};

/// Some rows, and what is asked of them.
pub(super) type Asked<'r, 'a> = (&'r dyn Rows, &'r [Request<'a>]);

/// The answers to all that is `asked`, in order. Unless the pass `is_shared`, they are all for the same parts.
pub(super) fn serve(asked: &[Asked], is_shared: bool) -> Vec<Answer> {
    let sums = if asked.first().is_some_and(|(rows, _)| rows.shape().is_remote) {
        place(asked)
    } else {
        asked.iter().map(|&own| sum_here(own, is_shared)).collect()
    };
    match sums {
        Ok(sums) => sums.into_iter().flatten().map(Ok).collect(),
        Err(error) => {
            asked.iter().flat_map(|(_, requests)| *requests).map(|_| Err(error.clone())).collect()
        }
    }
}

fn sum_here((rows, requests): Asked, is_shared: bool) -> Result<Vec<Partial>, GradError> {
    let (scan, mut answers) = (Scan::new(rows.shape(), requests, is_shared), BTreeMap::new());
    for sums in scan.sums() {
        let partials = sum_batches(
            rows,
            sums.size,
            &|| sums.empty(),
            &|partials, batch| sums.add(partials, batch),
            &|partials, later| sums.merge(partials, later),
        )?;
        sums.hand_out(partials, &mut answers);
    }
    Ok(answers.into_values().collect())
}
