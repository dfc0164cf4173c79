//! The hash of a row, by which its copies are found.

use crate::Batch;

/// SplitMix64's finaliser.
pub(super) fn mixed(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// Hands `visit` a hash of each of a row's cells, of which each kind has at most `most`. Its sparse entries count as one.
#[inline(always)]
pub(super) fn for_each_cell(batch: &Batch, row: usize, most: usize, mut visit: impl FnMut(u64)) {
    let hash = |place: usize, value: f64| {
        mixed(
            (value + 0.0)
                .to_bits()
                .wrapping_add((place as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)),
        )
    };
    let mut place = 0;
    let mut add = |value: f64| {
        visit(hash(place, value));
        place += 1;
    };
    // The last numbers lie beside the targets.
    let numbers = batch.numbers.ncols();
    (numbers.saturating_sub(most)..numbers).for_each(|number| add(batch.numbers[[row, number]]));
    (0..batch.targets.ncols()).for_each(|target| add(batch.targets[[row, target]]));
    batch.codes_of(row).iter().take(most).for_each(|&code| add(f64::from(code)));
    add(batch.offset(row));
    let entries =
        batch.sparse.row(row).take(most).map(|(index, value)| hash(index as usize, value));
    visit(mixed(entries.fold(0, u64::wrapping_add)));
}

/// The sum of those hashes, so that any one can be taken out again.
pub(super) fn row_hash(batch: &Batch, row: usize, most: usize) -> u64 {
    let mut sum = 0_u64;
    for_each_cell(batch, row, most, |cell| sum = sum.wrapping_add(cell));
    sum
}

/// The copies in a dataset.
#[derive(Debug, Clone)]
pub(super) struct Copies {
    /// The rows that repeat an earlier one. For a long table, it is an estimate.
    pub(super) rows: usize,
    /// The hash and the target of each row that has copies, in order, unless the table is too long for that.
    pub(super) listed: Option<Vec<(u64, f64)>>,
    /// The hashes of the common cases.
    pub(super) common: Vec<u64>,
}
