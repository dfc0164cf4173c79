//! The scores of many models at once.

use std::borrow::Cow;

use pulp::{Simd, WithSimd};
use serde::{Deserialize, Serialize};

use super::Lanes;
use crate::simd::{dispatch, products};
use crate::{Affine, Shape, Tile};

/// Below one dense weight in this many, it is quicker to look up those that are not zero.
const THIN: usize = 12;

/// Models of one shape, arranged for [`Tile::scores`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Models<'m> {
    outputs: usize,
    /// One for each output of each model.
    vectors: Vec<Vector<'m>>,
    /// The positions of the vectors that are multiplied in full.
    full: Vec<usize>,
    /// All the vectors side by side, with their biases, if that suits the rows.
    lanes: Option<(Lanes, Vec<f64>)>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Vector<'m> {
    weights: Cow<'m, [f64]>,
    bias: f64,
    /// The dense features that have a weight, if few do.
    support: Option<Vec<usize>>,
}

impl<'m> Models<'m> {
    /// `models`, for rows whose first `dense` features are dense.
    pub fn new(models: impl IntoIterator<Item = &'m Affine>, dense: usize) -> Self {
        let mut outputs = 1;
        let mut vectors = Vec::new();
        for model in models {
            outputs = model.outputs();
            for output in 0..outputs {
                let weights = model.weights_of(output);
                let used = (0..dense).filter(|&feature| weights[feature] != 0.0);
                let support: Vec<usize> = used.take(dense / THIN + 1).collect();
                let support = (support.len() <= dense / THIN).then_some(support);
                vectors.push(Vector {
                    weights: weights.into(),
                    bias: model.bias_of(output),
                    support,
                });
            }
        }
        let full = (0..vectors.len()).filter(|&vector| vectors[vector].support.is_none()).collect();
        Self { outputs, vectors, full, lanes: None }
    }

    /// The same, arranged for many rows of this `shape`.
    pub fn suiting(mut self, shape: &Shape, dense: usize) -> Self {
        let features = self.vectors.first().map_or(0, |vector| vector.weights.len());
        if Lanes::suit(shape, dense, features) {
            let weights: Vec<&[f64]> = self.vectors.iter().map(|vector| &*vector.weights).collect();
            let biases = self.vectors.iter().map(|vector| vector.bias).collect();
            self.lanes = Some((Lanes::of(&weights, features), biases));
        }
        self
    }

    pub(crate) fn has_lanes(&self) -> bool {
        self.lanes.is_some()
    }

    /// The same, with a copy of the weights.
    pub fn into_owned(self) -> Models<'static> {
        let owned = |vector: Vector| Vector {
            weights: vector.weights.into_owned().into(),
            bias: vector.bias,
            support: vector.support,
        };
        Models {
            outputs: self.outputs,
            vectors: self.vectors.into_iter().map(owned).collect(),
            full: self.full,
            lanes: self.lanes,
        }
    }

    /// Where a vector's first score lies, among those of `rows` rows.
    fn place(&self, vector: usize, rows: usize) -> usize {
        vector / self.outputs * rows * self.outputs + vector % self.outputs
    }
}

impl Tile<'_> {
    /// Replaces `scores` by each model's in turn: row by row, m for each.
    pub fn scores(&self, models: &Models, scores: &mut Vec<f64>) {
        self.products(models, scores);
        self.add_offsets(scores);
    }

    /// The same without the rows' offsets.
    pub fn products(&self, models: &Models, scores: &mut Vec<f64>) {
        scores.resize(models.vectors.len() * self.rows(), 0.0);
        if let Some((lanes, biases)) = &models.lanes {
            return lanes.multiply(self, biases, models.outputs, scores);
        }
        dispatch(DenseScores { tile: self, models, scores });
        for (index, Vector { weights, bias, support }) in models.vectors.iter().enumerate() {
            let weights = &**weights;
            if support.is_none() && weights.len() == self.dense_width() {
                continue;
            }
            let own = scores[models.place(index, self.rows())..].iter_mut().step_by(models.outputs);
            for (score, (row, dense)) in own.zip(self.dense.iter().enumerate()) {
                if let Some(support) = support {
                    *score = bias
                        + support
                            .iter()
                            .map(|&feature| dense[feature] * weights[feature])
                            .sum::<f64>();
                }
                if weights.len() > dense.len() {
                    *score += self.sparse_score(row, weights);
                }
            }
        }
    }

    /// What the levels and sparse columns of `row` add to its score.
    #[inline(always)]
    pub(crate) fn sparse_score(&self, row: usize, weights: &[f64]) -> f64 {
        let levels = &weights[self.dense_width()..];
        let coded: f64 = self.codes(row).iter().map(|&code| levels[code as usize]).sum();
        let Some(first) = self.first_sparse else { return coded };
        let weights = &weights[first..];
        let (indices, values) = self.sparse(row);
        let ((indices, last_indices), (values, last_values)) =
            (indices.as_chunks::<4>(), values.as_chunks::<4>());
        // Four sums, so that none waits for the one before it.
        let mut sums = [coded, 0.0, 0.0, 0.0];
        for (indices, values) in indices.iter().zip(values) {
            for lane in 0..4 {
                sums[lane] += weights[indices[lane] as usize] * values[lane];
            }
        }
        for (&index, value) in last_indices.iter().zip(last_values) {
            sums[0] += weights[index as usize] * value;
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }

    /// How many values lie between a row and its like in the next tile, if the rows are in order.
    pub(super) fn reach(&self) -> usize {
        let [first, .., last] = self.dense[..] else { return 0 };
        let span = last.as_ptr().addr().saturating_sub(first.as_ptr().addr()) / 8 + first.len();
        if span <= 1 << 14 { span } else { 0 }
    }
}

struct DenseScores<'a> {
    tile: &'a Tile<'a>,
    models: &'a Models<'a>,
    scores: &'a mut [f64],
}

impl WithSimd for DenseScores<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let mut vectors = &self.models.full[..];
        while let Some((&three, rest)) =
            vectors.split_first_chunk::<3>().filter(|_| vectors.len() != 4)
        {
            self.multiply(simd, three);
            vectors = rest;
        }
        while let Some((&two, rest)) = vectors.split_first_chunk::<2>() {
            self.multiply(simd, two);
            vectors = rest;
        }
        if let &[one] = vectors {
            self.multiply(simd, [one]);
        }
    }
}

impl DenseScores<'_> {
    #[inline(always)]
    fn multiply<S: Simd, const C: usize>(&mut self, simd: S, vectors: [usize; C]) {
        let Self { tile, models, scores } = self;
        let weights = vectors.map(|vector| &*models.vectors[vector].weights);
        let places =
            vectors.map(|vector| (models.place(vector, tile.rows()), models.vectors[vector].bias));
        let ahead = if vectors[0] == models.full[0] { tile.reach() } else { 0 };
        let (fours, rest) = tile.dense.as_chunks::<4>();
        for (first, &rows) in (0..).step_by(4).zip(fours) {
            for ((place, bias), products) in
                places.into_iter().zip(products(simd, rows, weights, ahead))
            {
                for (row, product) in (first..).zip(products) {
                    scores[place + row * models.outputs] = product + bias;
                }
            }
        }
        for (row, &values) in (4 * fours.len()..).zip(rest) {
            for ((place, bias), [product]) in
                places.into_iter().zip(products(simd, [values], weights, 0))
            {
                scores[place + row * models.outputs] = product + bias;
            }
        }
    }
}
