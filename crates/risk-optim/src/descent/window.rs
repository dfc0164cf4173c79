//! The batches of many steps, drawn and copied ahead of their use.

use risk_grad::{Gathered, GradError, Samples};

use crate::steppers::Batches;

/// About how many values a window holds: it should stay in the cache.
const WINDOW_VALUES: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Window {
    pub(super) rows: Gathered,
    sizes: Vec<usize>,
    /// 0, 1, 2, …: a batch is a stretch of it.
    positions: Vec<usize>,
    picks: Vec<usize>,
}

impl Window {
    /// Draws the next batches, and takes their number off the steps that `remain`.
    pub(super) fn fill(
        &mut self,
        samples: &Samples,
        batches: &mut Batches,
        remain: &mut usize,
    ) -> Result<(), GradError> {
        let mut batch = Vec::new();
        self.sizes.clear();
        self.picks.clear();
        while *remain > 0 && self.picks.len() * (samples.features() + 8) < WINDOW_VALUES {
            batches.draw(&mut batch);
            self.picks.extend(&batch);
            self.sizes.push(batch.len());
            *remain -= 1;
        }
        self.positions.extend(self.positions.len()..self.picks.len());
        self.rows.fill(samples, &self.picks)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sizes.is_empty()
    }

    /// Each batch, as positions in [`rows`](Self::rows).
    pub(super) fn batches(&self) -> impl Iterator<Item = &[usize]> {
        let mut rest = &self.positions[..];
        self.sizes.iter().map_while(move |&size| rest.split_off(..size))
    }
}
