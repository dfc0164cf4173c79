//! The units of some held-out rows that are independent of each other, which a standard error counts.

use super::Subset;
use super::hashing::row_hash;
use crate::{Batch, DataError};

/// Later rows are cut into this many stretches of time, unless they have too few times to be cut at all.
const STRETCHES: usize = 8;
const LEAST_STRETCHES: usize = 4;

/// The most times that the cuts are placed among.
const SAMPLED_TIMES: usize = 1 << 16;

/// Sets of copies are pooled into this many, which are as independent, and take little memory.
const POOLS: usize = 1 << 12;

/// What is taken to be independent.
#[derive(Debug, Clone, PartialEq)]
pub enum Units {
    /// Each row.
    Rows,
    /// Each group.
    Groups,
    /// Each row together with its copies.
    Copies,
    /// Each of these stretches of time.
    Time(Stretches),
}

/// Stretches of time with about as many rows in each. Equal times are in the same one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Stretches {
    /// When each starts.
    pub starts: Vec<f64>,
}

impl Stretches {
    /// The position of the one that holds `time`.
    pub fn position(&self, time: f64) -> usize {
        self.starts.partition_point(|&start| start <= time).saturating_sub(1)
    }
}

impl Subset<'_> {
    /// The units of these rows, as their split has them.
    ///
    /// # Errors
    /// If they are in a temporary file that cannot be read.
    pub fn units(&self) -> Result<Units, DataError> {
        let stretches = self.stretches(STRETCHES)?;
        Ok(if stretches.starts.len() >= LEAST_STRETCHES {
            Units::Time(stretches)
        } else if self.dataset().groups().is_some() {
            Units::Groups
        } else if self.partition.copies.is_some() {
            Units::Copies
        } else {
            Units::Rows
        })
    }

    /// Which of its `units` a `row` of `batch` is in.
    pub fn unit_of(&self, units: &Units, batch: &Batch, row: usize) -> usize {
        match units {
            Units::Rows => batch.first_row + row,
            Units::Groups => batch.label(row),
            Units::Copies => {
                let hash = row_hash(batch, row, usize::MAX);
                let is_bound =
                    self.partition.copies.as_ref().is_some_and(|copies| copies.binds(hash));
                (if is_bound { hash as usize } else { batch.first_row + row }) % POOLS
            }
            Units::Time(stretches) => {
                self.dataset().times(batch).map_or(0, |times| stretches.position(times[row]))
            }
        }
    }

    /// Up to `count` stretches of these rows' times. There are none unless their split goes forwards.
    ///
    /// # Errors
    /// As [`units`](Self::units).
    pub fn stretches(&self, count: usize) -> Result<Stretches, DataError> {
        if !self.partition.is_forward {
            return Ok(Stretches::default());
        }
        let mut times = Vec::new();
        self.for_each_sampled_row(SAMPLED_TIMES, |batch, row| {
            times.extend(
                self.dataset().times(batch).map(|times| times[row]).filter(|time| !time.is_nan()),
            );
        })?;
        times.sort_unstable_by(f64::total_cmp);
        let cuts = (0..count).filter_map(|stretch| times.get(stretch * times.len() / count));
        let mut starts: Vec<f64> = cuts.copied().collect();
        starts.dedup();
        Ok(Stretches { starts })
    }
}
