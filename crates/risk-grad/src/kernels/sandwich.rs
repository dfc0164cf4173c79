//! XᵀDX for a diagonal D.

use std::borrow::Cow;

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, MatMut, MatRef, Par};

use crate::Tile;

/// With an entry for one feature in this many, a matrix product is quicker than going entry by entry.
const FILLED_SHARE: usize = 8;

impl Tile<'_> {
    /// The tile's dense part as one matrix or, if the rows are well filled, all of its `features`.
    pub(crate) fn spelt_out(&self, features: usize) -> Cow<'_, [f64]> {
        let entries: usize =
            (0..self.rows()).map(|row| self.codes(row).len() + self.sparse(row).0.len()).sum();
        if FILLED_SHARE * entries < self.rows() * features {
            return self.contiguous().map_or_else(|| self.dense.concat().into(), Cow::from);
        }
        let mut values = vec![0.0; self.rows() * features];
        for (row, values) in values.chunks_exact_mut(features.max(1)).enumerate() {
            self.write_features(row, values);
        }
        values.into()
    }

    /// The batch's own numbers, if they are just the tile's dense part.
    fn contiguous(&self) -> Option<&[f64]> {
        let values = self.batch.numbers.to_slice()?;
        let mut rows = self.dense.iter().zip(values.chunks(self.dense_width().max(1)));
        let is_whole = values.len() == self.rows() * self.dense_width();
        (is_whole && rows.all(|(own, stored)| std::ptr::eq(*own, stored))).then_some(values)
    }

    /// Adds \[X 1\]ᵀ·diag(`factors`)·\[X 1\] to the lower triangle of `sums`, which is stored row by row.
    /// `dense` is from [`spelt_out`](Self::spelt_out).
    pub(crate) fn add_sandwich(&self, dense: &[f64], factors: &[f64], sums: &mut [f64]) {
        let size = sums.len().isqrt();
        let width = dense.len() / self.rows().max(1);
        let rows = Vec::from_iter((0..self.rows()).filter(|&row| factors[row] != 0.0));
        let (mut kept, mut weighted) = (Vec::new(), Vec::with_capacity(rows.len() * width));
        for &row in &rows {
            let (values, factor) = (&dense[row * width..][..width], factors[row]);
            weighted.extend(values.iter().map(|value| factor * value));
            if rows.len() < self.rows() {
                kept.extend_from_slice(values);
            }
        }
        let [plain, scaled] = [if rows.len() < self.rows() { &kept } else { dense }, &weighted]
            .map(|values| MatRef::from_row_major_slice(values, rows.len(), width));
        let corner =
            MatMut::from_row_major_slice_mut(sums, size, size).submatrix_mut(0, 0, width, width);
        let full = BlockStructure::Rectangular;
        matmul(
            corner,
            BlockStructure::TriangularLower,
            Accum::Add,
            plain.transpose(),
            full,
            scaled,
            full,
            1.0,
            Par::Seq,
        );

        for (place, &row) in rows.iter().enumerate().filter(|_| size > width + 1) {
            let (weighted, factor) = (&weighted[place * width..][..width], factors[row]);
            self.for_each_entry(row, |feature, value| {
                let sums = &mut sums[feature * size..][..=feature];
                sums.iter_mut().zip(weighted).for_each(|(sum, other)| *sum += value * other);
                self.for_each_entry(row, |other, other_value| {
                    if let Some(sum) = sums.get_mut(other) {
                        *sum += factor * value * other_value;
                    }
                });
            });
        }
        let (last_row, corner) = sums[(size - 1) * size..].split_at_mut(size - 1);
        self.add_pulled_back(factors, 1, &mut [last_row]);
        corner[0] += factors.iter().sum::<f64>();
    }
}
