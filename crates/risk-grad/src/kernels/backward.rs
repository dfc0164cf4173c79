//! Row slopes pulled back to the weights, for many models at once.

use pulp::{Simd, WithSimd};

use crate::Tile;
use crate::simd::{add_last_columns, add_panel, dispatch};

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
        for (&index, value) in indices.iter().zip(values) {
            sums[index as usize] += slope * value;
        }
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

    /// The sums go in even groups of up to six, with as many columns as fill the registers.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self.sums.len().div_ceil(self.sums.len().div_ceil(6).max(1)) {
            _ if self.tile.dense_width() == 0 => {}
            1 => self.add::<S, 1, 8>(simd),
            2 => self.add::<S, 2, 4>(simd),
            3 => self.add::<S, 3, 3>(simd),
            4 => self.add::<S, 4, 3>(simd),
            5 => self.add::<S, 5, 2>(simd),
            _ => self.add::<S, 6, 2>(simd),
        }
    }
}

impl DenseSums<'_, '_> {
    /// Columns go in panels of V vectors, each of which serves every group of C sums while it is in the cache.
    #[inline(always)]
    fn add<S: Simd, const C: usize, const V: usize>(self, simd: S) {
        let Self { tile, slopes, outputs, sums } = self;
        let (rows, width) = (tile.rows(), tile.dense_width());
        let mut factors = vec![[0.0; C]; sums.len().div_ceil(C) * rows];
        for (vector, slopes) in slopes.iter().enumerate() {
            let own = &mut factors[vector / C * rows..][..rows];
            for (row, factors) in own.iter_mut().enumerate() {
                factors[vector % C] = slopes[row * outputs];
            }
        }
        let mut start = 0;
        while start + S::F64_LANES <= width {
            let vectors = (width - start) / S::F64_LANES;
            let mut ahead = tile.reach();
            for (sums, factors) in sums.chunks_mut(C).zip(factors.chunks_exact(rows)) {
                if vectors >= V {
                    add_panel::<S, C, V>(simd, &tile.dense, factors, sums, start, ahead);
                } else {
                    add_panel::<S, C, 1>(simd, &tile.dense, factors, sums, start, ahead);
                }
                ahead = 0;
            }
            start += S::F64_LANES * if vectors >= V { V } else { 1 };
        }
        for (sums, factors) in sums.chunks_mut(C).zip(factors.chunks_exact(rows)) {
            if start < width {
                add_last_columns(simd, &tile.dense, factors, sums, start..width);
            }
        }
    }
}
