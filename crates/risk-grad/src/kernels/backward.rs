//! Row slopes pulled back to the weights, for many models at once.

use pulp::{Simd, WithSimd};

use super::simd::{add_panel, dispatch};
use crate::Tile;

impl Tile<'_> {
    /// Adds Xᵀr to each of `sums`, one for each output of each model. `slopes` holds r for each
    /// model in turn: row by row, `outputs` for each.
    pub(crate) fn add_pulled_back(&self, slopes: &[f64], outputs: usize, sums: &mut [&mut [f64]]) {
        let own =
            |vector: usize| &slopes[vector / outputs * self.rows() * outputs + vector % outputs..];
        let slopes: Vec<&[f64]> = (0..sums.len()).map(own).collect();
        dispatch(DenseSums { tile: self, slopes: &slopes, outputs, sums });
        for (sums, slopes) in
            sums.iter_mut().zip(slopes).filter(|(sums, _)| sums.len() > self.dense_width())
        {
            for (row, &slope) in slopes.iter().step_by(outputs).take(self.rows()).enumerate() {
                self.add_sparse(row, slope, sums);
            }
        }
    }

    /// Adds `slope` times the levels and sparse columns of `row` to `sums`.
    #[inline(always)]
    pub(crate) fn add_sparse(&self, row: usize, slope: f64, sums: &mut [f64]) {
        if slope == 0.0 {
            return;
        }
        let levels = &mut sums[self.dense_width()..];
        self.codes(row).iter().for_each(|&code| levels[code as usize] += slope);
        let sums = &mut sums[self.first_sparse.unwrap_or(0)..];
        let (indices, values) = self.sparse(row);
        indices
            .iter()
            .zip(values)
            .for_each(|(&index, value)| sums[index as usize] += slope * value);
    }
}

struct DenseSums<'a, 's> {
    tile: &'a Tile<'a>,
    slopes: &'a [&'a [f64]],
    outputs: usize,
    sums: &'a mut [&'s mut [f64]],
}

impl WithSimd for DenseSums<'_, '_> {
    type Output = ();

    /// Columns go in panels, each of which serves every model while it is in the cache.
    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let width = self.tile.dense_width();
        let mut start = 0;
        while self.sums.len() == 1 && start + 8 * S::F64_LANES <= width {
            self.add::<S, 1, 8>(simd, 0, start);
            start += 8 * S::F64_LANES;
        }
        while start + 4 * S::F64_LANES <= width {
            self.add_for_all::<S, 4>(simd, start);
            start += 4 * S::F64_LANES;
        }
        while start + S::F64_LANES <= width {
            self.add_for_all::<S, 1>(simd, start);
            start += S::F64_LANES;
        }
        for (sums, slopes) in self.sums.iter_mut().zip(self.slopes).filter(|_| start < width) {
            let mut sum = simd.splat_f64s(0.0);
            for (row, &slope) in self.tile.dense.iter().zip(slopes.iter().step_by(self.outputs)) {
                sum = simd.mul_add_e_f64s(
                    simd.splat_f64s(slope),
                    simd.partial_load_f64s(&row[start..]),
                    sum,
                );
            }
            let tail = &mut sums[start..width];
            simd.partial_store_f64s(tail, simd.add_f64s(simd.partial_load_f64s(tail), sum));
        }
    }
}

impl DenseSums<'_, '_> {
    #[inline(always)]
    fn add_for_all<S: Simd, const V: usize>(&mut self, simd: S, start: usize) {
        let mut first = 0;
        while first < self.sums.len() {
            first += match self.sums.len() - first {
                1 => self.add::<S, 1, V>(simd, first, start),
                2 | 4 => self.add::<S, 2, V>(simd, first, start),
                _ => self.add::<S, 3, V>(simd, first, start),
            };
        }
    }

    /// Adds one panel to C sums from `first` on, and returns C.
    #[inline(always)]
    fn add<S: Simd, const C: usize, const V: usize>(
        &mut self,
        simd: S,
        first: usize,
        start: usize,
    ) -> usize {
        let slopes: [&[f64]; C] = std::array::from_fn(|vector| self.slopes[first + vector]);
        let ahead = if first == 0 { self.tile.reach() } else { 0 };
        add_panel::<S, C, V>(
            simd,
            &self.tile.dense,
            (slopes, self.outputs),
            &mut self.sums[first..],
            start,
            ahead,
        );
        C
    }
}
