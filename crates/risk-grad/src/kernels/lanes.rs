//! Products with rows of a few numbers or of many outputs, for several models at once.
//!
//! Such a row is too short to fill a vector, so the models' outputs fill it instead: one feature's weights
//! in eight of them share a cache line, and one read serves them all. Each lane does the sums that a
//! model would do alone, in the same order.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::simd::{prefetch, vectorised};
use crate::{Shape, Tile};

const LANES: usize = 8;
/// With more numbers than this, a row fills vectors by itself.
const MOST_NUMBERS: usize = 12;
/// With at least so many outputs, lanes serve any row that has levels, or no more than so many numbers for each output.
const SEVERAL_OUTPUTS: usize = 3;
const NUMBERS_PER_OUTPUT: usize = 4;
/// The rows, or numbers, whose sums are under way at once, so that none waits for the one before it.
const BLOCK: usize = 6;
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
        let has_levels = features > dense;
        let is_short = if shape.outputs >= SEVERAL_OUTPUTS {
            has_levels || dense <= NUMBERS_PER_OUTPUT * shape.outputs
        } else {
            has_levels && dense <= MOST_NUMBERS
        };
        is_short && shape.sparse == 0 && (1..=MOST_FEATURES).contains(&features)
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

    /// Whether a row's values for all the lanes lie side by side, as those of one model's outputs do.
    fn are_adjacent(&self) -> bool {
        L > 1 && self.outputs >= L && self.firsts[L - 1] == self.firsts[0] + L - 1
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
    let mut products = vec![biases; tile.rows()];
    let reach = tile.reach();
    vectorised(
        #[inline(always)]
        || {
            let ((blocks, last), (rows, last_rows)) =
                (products.as_chunks_mut::<BLOCK>(), tile.dense.as_chunks::<BLOCK>());
            for (sums, &rows) in blocks.iter_mut().zip(rows) {
                add_numbers(sums, rows, numbers, reach);
            }
            for (sums, &row) in last.iter_mut().zip(last_rows) {
                add_numbers(std::array::from_mut(sums), [row], numbers, reach);
            }
            for (row, product) in products.iter_mut().enumerate().filter(|_| !levels.is_empty()) {
                prefetch(tile.codes(row).as_ptr().wrapping_add(tile.rows() * tile.text_columns));
                let mut sums = *product;
                for &code in tile.codes(row) {
                    add_times(&mut sums, 1.0, levels[code as usize]);
                }
                *product = sums;
            }
            if places.are_adjacent() {
                let own = scores[places.firsts[0]..].chunks_mut(places.outputs);
                return own.zip(&products).for_each(|(own, all)| own[..L].copy_from_slice(all));
            }
            for (lane, &first) in places.firsts[..places.used].iter().enumerate() {
                let own = scores[first..].chunks_mut(places.outputs);
                own.zip(&products).for_each(|(score, product)| score[0] = product[lane]);
            }
        },
    );
}

/// Adds to the `sums` of R `rows` their products with `weights`. The rows that lie `ahead` arrive meanwhile.
#[inline(always)]
fn add_numbers<const L: usize, const R: usize>(
    sums: &mut [[f64; L]; R],
    mut rows: [&[f64]; R],
    weights: &[[f64; L]],
    ahead: usize,
) {
    for row in &mut rows {
        *row = &row[..weights.len()];
        prefetch(row.as_ptr().wrapping_add(ahead));
    }
    let mut own = *sums;
    for (number, &weights) in weights.iter().enumerate() {
        for (own, row) in own.iter_mut().zip(rows) {
            add_times(own, row[number], weights);
        }
    }
    *sums = own;
}

fn pull_back<const L: usize>(
    tile: &Tile,
    slopes: &[f64],
    places: Places<L>,
    sums: &mut [[f64; L]],
) {
    let (numbers, levels) = sums.split_at_mut(tile.dense_width());
    let mut factors = vec![[0.0; L]; tile.rows()];
    vectorised(
        #[inline(always)]
        || {
            if places.are_adjacent() {
                let own = slopes[places.firsts[0]..].chunks(places.outputs);
                factors.iter_mut().zip(own).for_each(|(all, own)| all.copy_from_slice(&own[..L]));
            } else {
                for (lane, &first) in places.firsts[..places.used].iter().enumerate() {
                    let own = slopes[first..].chunks(places.outputs);
                    factors.iter_mut().zip(own).for_each(|(factor, slope)| factor[lane] = slope[0]);
                }
            }
            let (blocks, last) = numbers.as_chunks_mut::<BLOCK>();
            for (block, sums) in blocks.iter_mut().enumerate() {
                add_rows(sums, BLOCK * block, &tile.dense, &factors);
            }
            let (first, (pairs, odd)) = (BLOCK * blocks.len(), last.as_chunks_mut::<2>());
            for (pair, sums) in pairs.iter_mut().enumerate() {
                add_rows(sums, first + 2 * pair, &tile.dense, &factors);
            }
            for sums in odd {
                add_rows(
                    std::array::from_mut(sums),
                    first + 2 * pairs.len(),
                    &tile.dense,
                    &factors,
                );
            }
            for (row, &factors) in factors.iter().enumerate() {
                for &code in tile.codes(row) {
                    add_times(&mut levels[code as usize], 1.0, factors);
                }
            }
        },
    );
}

/// Adds to the `sums` of C numbers, from the `first`, their values in `rows` times those rows' `factors`.
#[inline(always)]
fn add_rows<const L: usize, const C: usize>(
    sums: &mut [[f64; L]; C],
    first: usize,
    rows: &[&[f64]],
    factors: &[[f64; L]],
) {
    let mut own = *sums;
    for (row, &factors) in rows.iter().zip(factors) {
        for (own, &value) in own.iter_mut().zip(&row[first..first + C]) {
            add_times(own, value, factors);
        }
    }
    *sums = own;
}
