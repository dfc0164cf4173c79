use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;
use risk_core::CoreError;

use crate::OptimError;

/// How minibatches are drawn.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Sampling {
    /// Each batch is a new draw of distinct rows. The step-size theory covers this.
    #[default]
    Fresh,
    /// Each epoch shuffles the rows and visits them once. Its last batch may be short.
    Reshuffled,
}

/// An endless, seeded supply of minibatches of row indices.
#[derive(Debug, Clone)]
pub struct Batches {
    order: Vec<usize>,
    size: usize,
    sampling: Sampling,
    next: usize,
    random: ChaCha8Rng,
}

impl Batches {
    /// Batches of `size` out of `rows` rows.
    ///
    /// # Errors
    /// Unless `size` is between 1 and `rows`.
    pub fn new(
        rows: usize,
        size: usize,
        sampling: Sampling,
        seed: u64,
    ) -> Result<Self, OptimError> {
        check_batch_size(size, rows)?;
        Ok(Self {
            order: (0..rows).collect(),
            size,
            sampling,
            next: 0,
            random: ChaCha8Rng::seed_from_u64(seed),
        })
    }

    /// Replaces the contents of `batch` with the next batch.
    #[inline]
    pub fn draw(&mut self, batch: &mut Vec<usize>) {
        let rows = self.order.len();
        batch.clear();
        if self.sampling == Sampling::Fresh && self.size == 1 {
            return batch.push(self.below(rows));
        }
        // A partial Fisher–Yates shuffle. Fresh batches always restart it.
        let (start, end) = (self.next, rows.min(self.next + self.size));
        for position in start..end {
            let pick = position + self.below(rows - position);
            self.order.swap(position, pick);
        }
        batch.extend_from_slice(&self.order[start..end]);
        self.next = if self.sampling == Sampling::Fresh { 0 } else { end % rows };
    }

    /// Spelt out, since `rand` may change its own method between versions.
    fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.random.next_u64()) * bound as u128) >> 64) as usize
    }
}

pub(crate) fn check_batch_size(size: usize, rows: usize) -> Result<(), CoreError> {
    CoreError::require(
        "the batch size",
        size as f64,
        (1..=rows).contains(&size),
        "between 1 and the number of rows",
    )
    .map(drop)
}
