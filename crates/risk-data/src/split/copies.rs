//! Rows that stand more than once, where chance cannot explain it.
//!
//! A row that repeats by chance has near misses too: rows that differ from it in one cell. Copies have none.

use std::collections::HashMap;

use super::Splitting;
use super::dealing::{CopyDealer, Rule};
use super::hashing::{Copies, for_each_cell};
use super::runs::{Run, for_each_run};
use crate::{DataError, Dataset};

/// Up to this many rows, every copy is found. A longer table is judged by a sample of its distinct rows.
const SEARCHED_ROWS: usize = 1 << 16;

/// The numbers, codes and sparse entries that the first two looks compare. If those never repeat, no row does.
const FIRST_CELLS: usize = 1;
const SECOND_CELLS: usize = 6;

/// A row that makes up this share of a table, and stands this often, is a common case and no copy.
const COMMON_SHARE: f64 = 0.05;
const COMMON_COUNT: usize = 10;
const COUNTED_ROWS: usize = 1 << 10;

/// The most cells, and the most rows, among which near misses are counted.
const COMPARED_CELLS: usize = 1 << 18;
const COMPARED_ROWS: usize = 1 << 13;

/// One distinct row.
struct Distinct {
    hash: u64,
    first: usize,
    target: f64,
    count: usize,
}

/// The share of the distinct rows that is searched.
fn searched_share(dataset: &Dataset) -> f64 {
    (SEARCHED_ROWS as f64 / dataset.rows() as f64).min(1.0)
}

/// A count of those rows, going by some of their cells.
pub(super) struct Look {
    /// The most cells of each kind.
    pub(super) cells: usize,
    /// The greatest hash that is searched.
    limit: u64,
    found: HashMap<u64, Distinct, foldhash::fast::RandomState>,
    /// The hashes of rows that are `step` apart.
    counted: Vec<u64>,
    step: usize,
}

impl Look {
    /// It is cheap enough to take while the rows are dealt.
    pub(super) fn first(dataset: &Dataset) -> Self {
        Self::new(dataset, FIRST_CELLS)
    }

    fn new(dataset: &Dataset, cells: usize) -> Self {
        let searched = dataset.rows().min(SEARCHED_ROWS);
        Self {
            cells,
            limit: (searched_share(dataset) * u64::MAX as f64) as u64,
            found: HashMap::with_capacity_and_hasher(searched, Default::default()),
            counted: Vec::new(),
            step: dataset.rows().div_ceil(COUNTED_ROWS) | 1,
        }
    }

    fn take(dataset: &Dataset, cells: usize) -> Result<Self, DataError> {
        let mut look = Self::new(dataset, cells);
        for_each_run(dataset, Some(cells), |run| look.add(run))?;
        Ok(look)
    }

    pub(super) fn add(&mut self, run: &Run) {
        for (row, &hash) in run.hashes.iter().enumerate() {
            if hash <= self.limit {
                let new = Distinct {
                    hash,
                    first: run.first_row + row,
                    target: run.targets[row],
                    count: 0,
                };
                self.found.entry(hash).or_insert(new).count += 1;
            }
        }
        self.counted.extend(run.hashes.iter().step_by(self.step));
    }

    /// The hashes of the common cases.
    fn common(&mut self) -> Vec<u64> {
        self.counted.sort_unstable();
        let least = COMMON_COUNT.max((COMMON_SHARE * self.counted.len() as f64) as usize);
        self.counted
            .chunk_by(u64::eq)
            .filter(|same| same.len() > least)
            .map(|same| same[0])
            .collect()
    }

    fn has_repeats(mut self) -> bool {
        !self.common().is_empty() || self.found.values().any(|row| row.count > 1)
    }
}

/// The pairs of equal `hashes`.
fn equal_pairs(mut hashes: Vec<u64>) -> f64 {
    hashes.sort_unstable();
    hashes.chunk_by(u64::eq).map(|same| (same.len() * (same.len() - 1) / 2) as f64).sum()
}

/// About how many of the `distinct` rows that were searched would repeat by chance.
fn repeats_by_chance(dataset: &Dataset, distinct: &mut [Distinct]) -> Result<f64, DataError> {
    let schema = dataset.schema();
    let width = schema.lifted.len() + schema.columns.len() + schema.targets.len() + 2;
    let count = distinct.len().min(compared_rows(width));
    distinct.sort_unstable_by_key(|row| row.hash);
    let share = count as f64 / distinct.len() as f64;
    let compared = &mut distinct[..count];
    compared.sort_unstable_by_key(|row| row.first);

    let (rows, mut cells, mut waiting) = (dataset.all(), Vec::new(), compared.iter().peekable());
    rows.for_all_batches(|batch| {
        while let Some(row) = waiting.next_if(|row| row.first < batch.first_row + batch.rows()) {
            for_each_cell(batch, row.first - batch.first_row, usize::MAX, |cell| cells.push(cell));
        }
        Ok::<(), DataError>(())
    })?;
    let hashes = Vec::from_iter(compared.iter().map(|row| row.hash));
    // A sample keeps a row's copies together, but holds its near misses only as often as it does any row.
    Ok(pairs_by_chance(&cells, &hashes, width) / (share * share * searched_share(dataset)))
}

/// How many distinct rows, of so many cells, are compared with each other.
pub fn compared_rows(width: usize) -> usize {
    (COMPARED_CELLS / width.max(1)).clamp(2, COMPARED_ROWS)
}

/// About how many pairs of rows like these would be equal by chance. Each of `hashes` is the sum of those of its `width` cells.
fn pairs_by_chance(cells: &[u64], hashes: &[u64], width: usize) -> f64 {
    let all_pairs = (hashes.len() * hashes.len().saturating_sub(1) / 2).max(1) as f64;
    let (mut by_near_misses, mut if_independent) = (0.0_f64, all_pairs);
    for column in 0..width {
        let own = || cells.iter().skip(column).step_by(width).copied();
        let agreement = equal_pairs(own().collect()) / all_pairs;
        let others = hashes.iter().zip(own()).map(|(hash, cell)| hash.wrapping_sub(cell));
        if agreement < 1.0 {
            // As many pairs agree in this cell too, for each that does not.
            let odds = agreement / (1.0 - agreement);
            by_near_misses = by_near_misses.max(equal_pairs(others.collect()) * odds);
        }
        if_independent *= agreement;
    }
    by_near_misses.max(if_independent)
}

fn is_beyond_chance(repeated: f64, by_chance: f64) -> bool {
    repeated > 4.0 * by_chance + 5.0 * by_chance.sqrt()
}

/// Whether rows that are elsewhere have copies, which so many `folds` must keep together.
///
/// It takes this `share` of the distinct rows, with how often each stands and a hash of each of its cells.
pub fn are_copies(distinct: &[(usize, Vec<u64>)], share: f64, folds: usize) -> bool {
    let cells = Vec::from_iter(distinct.iter().flat_map(|(_, cells)| cells).copied());
    let hash = |(_, cells): &(usize, Vec<u64>)| cells.iter().copied().fold(0, u64::wrapping_add);
    let width = cells.len() / distinct.len().max(1);
    let by_chance =
        pairs_by_chance(&cells, &Vec::from_iter(distinct.iter().map(hash)), width) / share;
    let repeated = distinct.iter().filter(|(count, _)| *count > 1).count();
    distinct.len() >= 2 * folds && is_beyond_chance(repeated as f64, by_chance)
}

impl Copies {
    /// `None` if `dataset` has no copies, or no more than chance explains.
    pub(super) fn find(dataset: &Dataset, first: Look) -> Result<Option<Self>, DataError> {
        if !first.has_repeats() || !Look::take(dataset, SECOND_CELLS)?.has_repeats() {
            return Ok(None);
        }
        let mut look = Look::take(dataset, usize::MAX)?;
        let common = look.common();
        let mut distinct: Vec<Distinct> = look.found.into_values().collect();
        let is_copied = |row: &&Distinct| row.count > 1 && !common.contains(&row.hash);
        let repeated = distinct.iter().filter(is_copied).count() as f64;
        if repeated == 0.0 {
            return Ok(None);
        }
        let by_chance = repeats_by_chance(dataset, &mut distinct)?;
        if !is_beyond_chance(repeated, by_chance) {
            return Ok(None);
        }
        distinct.sort_unstable_by_key(|row| row.first);
        let copied = || distinct.iter().filter(is_copied);
        let share = searched_share(dataset);
        let rows = copied().map(|row| row.count - 1).sum::<usize>() as f64 / share;
        let listed = (share == 1.0).then(|| copied().map(|row| (row.hash, row.target)).collect());
        Ok(Some(Self { rows: (rows as usize).min(dataset.rows() - 1), listed, common }))
    }

    /// Whether a row with this `hash` goes wherever its copies do.
    pub(super) fn binds(&self, hash: u64) -> bool {
        !self.common.contains(&hash)
    }

    /// A way to give all copies of a row one part.
    pub(super) fn dealer(&self, splitting: Splitting, seed: u64, parts: usize) -> CopyDealer {
        let listed = self.listed.as_ref().map(|listed| {
            let (hashes, targets): (Vec<u64>, _) = listed.iter().copied().unzip();
            let codes =
                Rule::by_quantile(splitting, seed, parts).deal(&Run { targets, ..Run::default() });
            hashes.into_iter().zip(codes).collect()
        });
        CopyDealer { listed, common: self.common.clone(), splitting, seed }
    }
}
