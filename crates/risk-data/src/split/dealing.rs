//! The rules that give each row its part.

use std::collections::HashMap;

use rand::RngCore;

use super::forward::Cuts;
use super::hashing::mixed;
use super::runs::{Run, for_each_run};
use super::{Part, Splitting};
use crate::random::{shuffle, stream};
use crate::{DataError, Dataset};

/// Up to this many rows, each class is dealt over the whole table. That takes six bytes a row, so
/// the classes of a longer table are dealt within each run.
const WHOLE_CLASS_ROWS: usize = 1 << 21;

pub(super) enum Rule {
    /// Evenly among each `stratum` of rows with neighbouring targets.
    Quantile {
        splitting: Splitting,
        seed: u64,
        stratum: usize,
    },
    /// By group or given fold.
    Label(Vec<Part>),
    Forward(Cuts),
    /// Each row's code.
    Row(Vec<u16>),
    /// Copies of a row together, and the other rows by another rule.
    Copies(CopyDealer, Box<Self>),
}

impl Rule {
    pub(super) fn by_quantile(splitting: Splitting, seed: u64, parts: usize) -> Self {
        Self::Quantile { splitting, seed, stratum: (2 * parts).max(10).next_multiple_of(5) }
    }

    /// How many cells of each kind go into the hashes that it needs of a run, if it needs any.
    pub(super) fn hashed_cells(&self) -> Option<usize> {
        matches!(self, Self::Copies(..)).then_some(usize::MAX)
    }

    /// Stratifies by class or by quantile, among this many `parts`.
    pub(super) fn stratified(
        dataset: &Dataset,
        splitting: Splitting,
        seed: u64,
        parts: usize,
    ) -> Result<Self, DataError> {
        let Some(classes) =
            dataset.schema().classes.as_ref().filter(|_| dataset.rows() <= WHOLE_CLASS_ROWS)
        else {
            return Ok(Self::by_quantile(splitting, seed, parts));
        };
        let mut members = vec![Vec::new(); classes.len()];
        for_each_run(dataset, None, |run| {
            for (row, &class) in (run.first_row..).zip(&run.targets) {
                members[class as usize].push(row as u32);
            }
        })?;
        let mut codes = vec![Part::Train.code(); dataset.rows()];
        let mut random = stream(seed, 0);
        let mut positions = 0..;
        // With more folds than a class has rows, as in leave-one-out, a few rows are enough.
        for members in members.iter_mut().filter(|members| members.len() >= parts.min(6)) {
            shuffle(members, &mut random);
            for (&row, position) in members.iter().zip(&mut positions) {
                codes[row as usize] = splitting.deal(position).code();
            }
        }
        Ok(Self::Row(codes))
    }

    /// The code of each row's part.
    pub(super) fn deal(&self, run: &Run) -> Vec<u16> {
        let rows = run.targets.len();
        match self {
            Self::Label(parts) => run.labels.iter().map(|&label| parts[label].code()).collect(),
            Self::Forward(cuts) => cuts.deal(&run.times),
            Self::Row(codes) => codes[run.first_row..][..rows].to_vec(),
            Self::Copies(copies, others) => {
                let rows = run.hashes.iter().zip(others.deal(run));
                rows.map(|(&hash, code)| copies.code(hash).unwrap_or(code)).collect()
            }
            Self::Quantile { splitting, seed, stratum } => {
                // Rows are ranked by target, with ties in random order. Each stratum of
                // neighbours then shuffles its even share of the parts.
                let mut random = stream(*seed, run.first_row as u64);
                let key = |(row, &target): (usize, &f64)| {
                    (u128::from(sort_key(target)) << 64)
                        | u128::from(random.next_u32()) << 32
                        | row as u128
                };
                let mut ranked: Vec<u128> = run.targets.iter().enumerate().map(key).collect();
                ranked.sort_unstable();
                let mut dealt: Vec<u16> =
                    (0..rows).map(|rank| splitting.deal(run.first_row + rank).code()).collect();
                dealt.chunks_mut(*stratum).for_each(|stratum| shuffle(stratum, &mut random));
                let mut codes = vec![0; rows];
                for (key, code) in ranked.into_iter().zip(dealt) {
                    codes[key as u32 as usize] = code;
                }
                codes
            }
        }
    }
}

/// An integer that sorts as `value` does.
pub(super) fn sort_key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

/// Gives all copies of a row one part.
pub(super) struct CopyDealer {
    pub(super) listed: Option<HashMap<u64, u16>>,
    pub(super) common: Vec<u64>,
    pub(super) splitting: Splitting,
    pub(super) seed: u64,
}

impl CopyDealer {
    /// The [code](Part::code) of the part for a row with this `hash`, unless it is free to go anywhere.
    pub(super) fn code(&self, hash: u64) -> Option<u16> {
        match &self.listed {
            Some(listed) => listed.get(&hash).copied(),
            None if self.common.contains(&hash) => None,
            None => {
                let position = mixed(hash ^ mixed(self.seed)) >> 36;
                Some(Part::code(self.splitting.deal(position as usize)))
            }
        }
    }
}

impl Dataset<'_> {
    /// About the most bytes that dealing its rows to folds takes.
    pub fn dealing_bytes(&self) -> usize {
        let is_dealt_whole = self.schema().classes.is_some() && self.rows() <= WHOLE_CLASS_ROWS;
        if is_dealt_whole && self.remote_rows().is_none() { 6 * self.rows() } else { 0 }
    }
}
