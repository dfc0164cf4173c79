use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Events, Spell};

/// For each slot, the sums of a few values of each row: over the rows that leave there, over its events, and over those that enter.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SlotSums {
    width: usize,
    slots: Range<usize>,
    /// Slot by slot from the first, as far as any row has reached.
    sums: Vec<f64>,
}

impl SlotSums {
    /// For so many values a row. Other slots than these are passed over.
    pub fn new(width: usize, slots: Range<usize>) -> Self {
        Self { width, slots, sums: Vec::new() }
    }

    /// The number of values a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Takes in one row's `values`.
    #[inline(always)]
    pub fn add(&mut self, spell: Spell, values: &[f64]) {
        self.add_at(spell.exit, 0, 1.0, values);
        self.add_at(spell.exit, 1, f64::from(spell.is_event), values);
        self.add_at(spell.entry, 2, 1.0, values);
    }

    #[inline(always)]
    fn add_at(&mut self, slot: usize, kind: usize, factor: f64, values: &[f64]) {
        if self.slots.contains(&slot) {
            let start = 3 * (slot - self.slots.start) * self.width;
            if start >= self.sums.len() {
                self.sums.resize(start + 3 * self.width, 0.0);
            }
            let sums = &mut self.sums[start + kind * self.width..][..self.width];
            for (sum, value) in sums.iter_mut().zip(values) {
                *sum += factor * value;
            }
        }
    }

    /// Takes in the sums of other rows.
    pub fn merge(&mut self, mut other: Self) {
        if other.sums.len() > self.sums.len() {
            std::mem::swap(self, &mut other);
        }
        for (sum, more) in self.sums.iter_mut().zip(other.sums) {
            *sum += more;
        }
    }

    /// Slot by slot: the sums of the rows that leave, of the events, and of the rows that enter.
    pub(super) fn each(&self) -> impl DoubleEndedIterator<Item = &[f64]> + ExactSizeIterator {
        self.sums.chunks_exact(3 * self.width.max(1))
    }

    /// Hands `visit` each of its slots that has events, the last first, with the sums over its risk set and over those events.
    ///
    /// `at_risk` has the sums over the rows that are at risk both in its last slot and in the next. It is left the same for the slots before.
    pub fn for_each_risk_set(
        &self,
        events: &Events,
        at_risk: &mut [f64],
        mut visit: impl FnMut(usize, &[f64], &[f64]),
    ) {
        let zeros = vec![0.0; 3 * self.width];
        for slot in (self.slots.start..self.slots.end.min(events.slots())).rev() {
            let start = 3 * (slot - self.slots.start) * self.width;
            let own = self.sums.get(start..start + 3 * self.width).unwrap_or(&zeros);
            // That keeps the rounding of one stratum from the next.
            if events.is_end(slot) {
                at_risk.fill(0.0);
            }
            for (sum, leaving) in at_risk.iter_mut().zip(own) {
                *sum += leaving;
            }
            if events.count(slot) > 0 {
                visit(slot, at_risk, &own[self.width..2 * self.width]);
            }
            for (sum, entering) in at_risk.iter_mut().zip(&own[2 * self.width..]) {
                *sum -= entering;
            }
        }
    }
}
