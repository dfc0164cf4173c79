//! Products with rows of a few numbers and some levels, for several models at once.
//!
//! Such a row is too short to fill a vector, so the models fill it instead: one feature's weights
//! in eight models share a cache line, and one read serves them all. Each lane does the sums that a
//! model would do alone, in the same order.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::simd::{prefetch, vectorised};
use crate::{Shape, Tile};

const LANES: usize = 8;
/// With more numbers than this, a row fills vectors by itself.
const MOST_NUMBERS: usize = 12;
/// The lines of more features than this would not stay in the cache.
const MOST_FEATURES: usize = 1 << 14;

#[derive(Debug, Clone, Copy, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, align(64))]
struct Line([f64; LANES]);

/// Some vectors with a value for each feature: one alone, or else in groups of eight, feature by feature.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Lanes {
    vectors: usize,
    features: usize,
    lines: Vec<Line>,
}

impl Lanes {
    /// Whether rows of this `shape` are best served by lanes, when their first `dense` of `features` are dense.
    pub(crate) fn suit(shape: &Shape, dense: usize, features: usize) -> bool {
        shape.sparse == 0
            && dense <= MOST_NUMBERS
            && (dense + 1..=MOST_FEATURES).contains(&features)
    }

    pub(crate) fn zeros(vectors: usize, features: usize) -> Self {
        let lines = if vectors == 1 {
            features.div_ceil(LANES)
        } else {
            vectors.div_ceil(LANES) * features
        };
        Self { vectors, features, lines: vec![Line::zeroed(); lines] }
    }

    pub(crate) fn of(vectors: &[&[f64]], features: usize) -> Self {
        let mut lanes = Self::zeros(vectors.len(), features);
        for (index, vector) in vectors.iter().enumerate() {
            lanes.lane_mut(index).zip(*vector).for_each(|(place, &value)| *place = value);
        }
        lanes
    }

    /// Adds each vector to its own of `sums`.
    pub(crate) fn add_to(mut self, sums: &mut [&mut [f64]]) {
        for (index, sums) in sums.iter_mut().enumerate() {
            sums.iter_mut().zip(self.lane_mut(index)).for_each(|(sum, value)| *sum += *value);
        }
    }

    fn lane_mut(&mut self, vector: usize) -> impl Iterator<Item = &mut f64> {
        let values: &mut [f64] = bytemuck::cast_slice_mut(&mut self.lines);
        let first = vector / LANES * LANES * self.features + vector % LANES;
        values[first..].iter_mut().step_by(if self.vectors == 1 { 1 } else { LANES })
    }

    /// Writes each vector's product with each row of `tile`, plus its bias, into `scores`: model by
    /// model, row by row, `outputs` for each.
    pub(crate) fn multiply(&self, tile: &Tile, biases: &[f64], outputs: usize, scores: &mut [f64]) {
        if self.vectors == 1 {
            let place = Places::<1>::of(0, 1, tile.rows(), outputs);
            return multiply(tile, bytemuck::cast_slice(&self.lines), biases, place, scores);
        }
        for (group, lines) in self.lines.chunks_exact(self.features).enumerate() {
            let places = Places::<LANES>::of(group, self.vectors, tile.rows(), outputs);
            multiply(tile, bytemuck::cast_slice(lines), &biases[group * LANES..], places, scores);
        }
    }

    /// Adds Xᵀr to each vector, for `slopes` r that lie as the scores of [`multiply`](Self::multiply) do.
    pub(crate) fn add_pulled_back(&mut self, tile: &Tile, slopes: &[f64], outputs: usize) {
        if self.vectors == 1 {
            let place = Places::<1>::of(0, 1, tile.rows(), outputs);
            return pull_back(tile, slopes, place, bytemuck::cast_slice_mut(&mut self.lines));
        }
        for (group, lines) in self.lines.chunks_exact_mut(self.features).enumerate() {
            let places = Places::<LANES>::of(group, self.vectors, tile.rows(), outputs);
            pull_back(tile, slopes, places, bytemuck::cast_slice_mut(lines));
        }
    }
}

/// Where the scores or slopes of one group's vectors lie.
#[derive(Clone, Copy)]
struct Places<const L: usize> {
    /// Those of the first row. Lanes that are not in use repeat the last that is.
    firsts: [usize; L],
    used: usize,
    outputs: usize,
}

impl<const L: usize> Places<L> {
    fn of(group: usize, vectors: usize, rows: usize, outputs: usize) -> Self {
        let first = |lane: usize| {
            let vector = (group * L + lane).min(vectors - 1);
            vector / outputs * rows * outputs + vector % outputs
        };
        Self { firsts: std::array::from_fn(first), used: L.min(vectors - group * L), outputs }
    }
}

#[inline(always)]
fn add_times<const L: usize>(sums: &mut [f64; L], factor: f64, values: [f64; L]) {
    *sums = std::array::from_fn(|lane| sums[lane] + factor * values[lane]);
}

fn multiply<const L: usize>(
    tile: &Tile,
    weights: &[[f64; L]],
    biases: &[f64],
    places: Places<L>,
    scores: &mut [f64],
) {
    let (numbers, levels) = weights.split_at(tile.dense_width());
    let biases: [f64; L] = std::array::from_fn(|lane| biases[lane.min(places.used - 1)]);
    let mut products = vec![[0.0; L]; tile.rows()];
    let reach = tile.reach();
    vectorised(
        #[inline(always)]
        || {
            for (row, (product, values)) in products.iter_mut().zip(&tile.dense).enumerate() {
                // The next tile's rows arrive while this one's are worked on.
                prefetch(values.as_ptr().wrapping_add(reach));
                prefetch(tile.codes(row).as_ptr().wrapping_add(tile.rows() * tile.text_columns));
                let mut sums = biases;
                for (&value, &weights) in values.iter().zip(numbers) {
                    add_times(&mut sums, value, weights);
                }
                for &code in tile.codes(row) {
                    add_times(&mut sums, 1.0, levels[code as usize]);
                }
                *product = sums;
            }
        },
    );
    for (lane, &first) in places.firsts[..places.used].iter().enumerate() {
        let own = scores[first..].chunks_mut(places.outputs);
        own.zip(&products).for_each(|(score, product)| score[0] = product[lane]);
    }
}

fn pull_back<const L: usize>(
    tile: &Tile,
    slopes: &[f64],
    places: Places<L>,
    sums: &mut [[f64; L]],
) {
    let (numbers, levels) = sums.split_at_mut(tile.dense_width());
    let mut factors = vec![[0.0; L]; tile.rows()];
    for (lane, &first) in places.firsts[..places.used].iter().enumerate() {
        let own = slopes[first..].chunks(places.outputs);
        factors.iter_mut().zip(own).for_each(|(factor, slope)| factor[lane] = slope[0]);
    }
    vectorised(
        #[inline(always)]
        || {
            for (row, (&factors, values)) in factors.iter().zip(&tile.dense).enumerate() {
                for (&value, sums) in values.iter().zip(&mut *numbers) {
                    add_times(sums, value, factors);
                }
                for &code in tile.codes(row) {
                    add_times(&mut levels[code as usize], 1.0, factors);
                }
            }
        },
    );
}
