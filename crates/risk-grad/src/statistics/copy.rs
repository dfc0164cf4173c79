use super::Statistic;
use crate::{HeldRows, Portion};

/// Every `stride`-th row, added to the rows of `start`.
pub(crate) struct CopyRows {
    pub(crate) start: HeldRows,
    pub(crate) stride: usize,
}

impl Statistic for CopyRows {
    type Partial = HeldRows;

    fn empty(&self) -> HeldRows {
        self.start.clone()
    }

    fn add(&self, copy: &mut HeldRows, rows: &Portion) {
        // A scrambled position, since the rows may repeat with a period of their own.
        let is_taken =
            |position: usize| (position.wrapping_mul(0x9e37_79b9) >> 8).is_multiple_of(self.stride);
        rows.for_each_tile(|tile| {
            (0..tile.rows()).filter(|&row| is_taken(tile.position(row))).for_each(|row| {
                copy.push(tile, row);
            });
        });
    }

    fn merge(&self, copy: &mut HeldRows, later: HeldRows) {
        copy.append(later);
    }
}
