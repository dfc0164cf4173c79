//! Seeded data from a known linear model.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, ArrayViewMut1, Axis};
use ndarray_rand::rand_distr::{Poisson, StandardNormal};
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::random::stream;
use crate::{DataError, limits};

/// The true weights of the default recipe. Further features have none.
const RECIPE_WEIGHTS: [f64; 3] = [2.0, -1.0, 0.3];

/// The share of a row's variance, in features and in noise, that its whole cluster has in common.
const CLUSTER_SHARE: f64 = 0.9;

/// Rows and clusters draw from streams of their own, apart from those that splits use.
const ROW_STREAMS: u64 = 1 << 62;
const CLUSTER_STREAMS: u64 = 2 << 62;

/// How the targets follow from the noisy scores z = Wx + ε.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Response {
    /// y = z.
    #[default]
    Linear,
    /// One class index, drawn with probabilities softmax(z), or 0 or 1 with logit z for one output.
    Class,
    /// A Poisson count with rate eᶻ.
    Count,
}

/// A recipe for data. The default is 300 rows of y = 2x₁ − x₂ + 0.3x₃ + ε, with five standard
/// normal features and ε ~ N(0, 0.5²).
#[derive(Debug, Clone, PartialEq)]
pub struct Generator {
    /// The number of rows, N.
    pub rows: usize,
    /// The number of features, d.
    pub features: usize,
    /// The number of scores, m.
    pub outputs: usize,
    /// The first output's true weights, padded with zeros to d. Each further output has them moved
    /// along by one feature. `None` is the default recipe, cut to d.
    pub weights: Option<Vec<f64>>,
    /// The standard deviation of ε.
    pub noise: f64,
    /// The correlation between neighbouring features. Features k apart have its k-th power.
    pub correlation: f64,
    /// Runs of this many rows share 90% of their variance, as repeated measurements do.
    pub cluster_size: usize,
    /// How targets follow from scores.
    pub response: Response,
    /// Seeds every draw. A row does not depend on how many others there are.
    pub seed: u64,
}

impl Default for Generator {
    fn default() -> Self {
        let response = Response::Linear;
        Self {
            rows: 300,
            features: 5,
            outputs: 1,
            weights: None,
            noise: 0.5,
            correlation: 0.0,
            cluster_size: 1,
            response,
            seed: 0,
        }
    }
}

/// Rows from a [`Generator`].
#[derive(Debug, Clone, PartialEq)]
pub struct Generated {
    /// The features, N×d.
    pub x: Array2<f64>,
    /// The targets: N×m, or N×1 for classes.
    pub y: Array2<f64>,
    /// Each row's cluster.
    pub groups: Vec<usize>,
}

impl Generator {
    /// The true weights, m×d.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn true_weights(&self) -> Result<Array2<f64>, DataError> {
        let given = self.weights.as_deref().unwrap_or(&RECIPE_WEIGHTS[..self.features.min(3)]);
        DataError::require("the number of rows", self.rows > 0, "at least 1")?;
        DataError::require(
            "the number of features",
            (1..limits::COLUMNS).contains(&self.features),
            "at least 1 and below 250,000",
        )?;
        DataError::require(
            "the number of outputs",
            (1..=limits::CLASSES).contains(&self.outputs),
            "between 1 and 1,000",
        )?;
        DataError::require("the cluster size", self.cluster_size > 0, "at least 1")?;
        DataError::require(
            "the noise",
            (0.0..1e100).contains(&self.noise),
            "zero or more, and below 1e100",
        )?;
        DataError::require("the correlation", self.correlation.abs() <= 1.0, "between -1 and 1")?;
        DataError::require(
            "the true weights",
            given.len() <= self.features,
            "no more than the features",
        )?;
        DataError::require(
            "the true weights",
            given.iter().all(|weight| weight.abs() < 1e100),
            "below 1e100 in size",
        )?;
        Ok(Array2::from_shape_fn((self.outputs, self.features), |(output, feature)| {
            given
                .get((feature + self.features - output % self.features) % self.features)
                .copied()
                .unwrap_or(0.0)
        }))
    }

    /// All the rows.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn generate(&self) -> Result<Generated, DataError> {
        self.generate_rows(0..self.rows)
    }

    /// Some of the rows, for writing data that would not fit in memory.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn generate_rows(&self, rows: Range<usize>) -> Result<Generated, DataError> {
        let weights = self.true_weights()?;
        let fits = rows
            .len()
            .checked_mul(self.features + self.outputs)
            .is_some_and(|cells| cells < 1 << 40);
        DataError::require("the number of rows", fits, "small enough to hold in memory")?;
        let targets = if self.response == Response::Class { 1 } else { self.outputs };
        let (mut x, mut y) =
            (Array2::zeros((rows.len(), self.features)), Array2::zeros((rows.len(), targets)));
        let pairs: Vec<_> = x.rows_mut().into_iter().zip(y.rows_mut()).collect();
        pairs.into_par_iter().zip(rows.clone()).for_each(|((mut x, y), row)| {
            let mut random = stream(self.seed, ROW_STREAMS + row as u64);
            let draws = self.normals(row, &mut random);
            let (features, noise) = draws.view().split_at(Axis(0), self.features);
            x.assign(&features);
            let fresh = (1.0 - self.correlation * self.correlation).sqrt();
            x.accumulate_axis_inplace(Axis(0), |previous, draw| {
                *draw = self.correlation * previous + fresh * *draw
            });
            self.respond((weights.dot(&x) + &noise * self.noise).view(), y, &mut random);
        });
        Ok(Generated { x, y, groups: rows.map(|row| row / self.cluster_size).collect() })
    }

    /// d + m standard normal draws for one row.
    fn normals(&self, row: usize, random: &mut ChaCha8Rng) -> Array1<f64> {
        let draw = |random: &mut ChaCha8Rng| {
            Array1::from_shape_simple_fn(self.features + self.outputs, || {
                random.sample::<f64, _>(StandardNormal)
            })
        };
        let own = draw(random);
        if self.cluster_size == 1 {
            return own;
        }
        let shared =
            draw(&mut stream(self.seed, CLUSTER_STREAMS + (row / self.cluster_size) as u64));
        own * (1.0 - CLUSTER_SHARE).sqrt() + shared * CLUSTER_SHARE.sqrt()
    }

    fn respond(&self, scores: ArrayView1<f64>, mut y: ArrayViewMut1<f64>, random: &mut ChaCha8Rng) {
        match self.response {
            Response::Linear => y.assign(&scores),
            Response::Count => y.zip_mut_with(&scores, |count, score| {
                *count = Poisson::new(score.min(40.0).exp())
                    .map_or(0.0, |poisson| random.sample(poisson));
            }),
            Response::Class => {
                // The largest score after adding Gumbel noise is a draw from the softmax.
                let logits =
                    (self.outputs == 1).then_some(0.0).into_iter().chain(scores.iter().copied());
                let perturbed = logits.map(|logit| logit - (-random.random::<f64>().ln()).ln());
                y[0] = perturbed
                    .enumerate()
                    .max_by(|a, b| a.1.total_cmp(&b.1))
                    .map_or(0.0, |(class, _)| class as f64);
            }
        }
    }
}
