//! What the columns of some rows are, and which features they make.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Batch, Loadings};
use crate::Affine;

/// The most bytes of numbers in a batch, so that it stays in the cache.
const BATCH_BYTES: usize = 4 << 20;
const MOST_BATCH_ROWS: usize = 4096;

/// A column's typical value is the median of its first few, so that one wild cell is not it.
const TYPICAL_OF: usize = 9;

/// The size and layout of [`Rows`](crate::Rows).
///
/// The features are the numbers, then a flag for each number with missing values, then every text column's
/// levels, then the sparse columns. Flags and levels are never scaled.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// The number of rows.
    pub rows: usize,
    /// The number of parts. A row in a later part is never seen.
    pub parts: u16,
    /// The number of dense columns.
    pub numbers: usize,
    /// The dense columns that have missing values.
    pub incomplete: Vec<usize>,
    /// The number of levels in each text column.
    pub levels: Vec<usize>,
    /// The number of sparse columns.
    pub sparse: usize,
    /// The number of values in them.
    pub sparse_values: usize,
    /// If there are any, the sparse columns are the directions of these, and batches hold the columns that they mix.
    pub loadings: Option<Arc<Loadings>>,
    /// The number of values in those stored columns.
    pub stored_values: usize,
    /// Whether the sparse columns are scaled, as numbers are.
    pub scales_sparse: bool,
    /// The number of scores for each row, m.
    pub outputs: usize,
    /// Whether each row has an offset, which is added to its scores.
    pub has_offsets: bool,
    /// Each row's loss is multiplied by e^(this × its offset). The divisor of the mean is not, nor is the scaling.
    pub exposure_power: f64,
    /// Whether other processes hold the rows, so that every pass is dear and none may copy them.
    pub is_remote: bool,
    /// If the one target is a [spell](risk_core::survival::Spell): the number of slots.
    pub slots: usize,
    /// If the one target is a class: the value that stands for each. With one output the loss sees 1
    /// for the second and 0 for the first. With more they rise, and it sees a 1 among zeros.
    pub classes: Option<Vec<f64>>,
    /// A value from the bulk of each dense column and then each target. It stands in for missing
    /// cells until a fit knows its own mean, and is the origin for a column far from zero.
    pub typical: Vec<f64>,
}

impl Shape {
    /// The number of features, d.
    pub fn features(&self) -> usize {
        self.dense() + self.levels.iter().sum::<usize>() + self.sparse
    }

    /// The number of features that are numbers or their flags.
    pub fn dense(&self) -> usize {
        self.numbers + self.incomplete.len()
    }

    /// The features of each text column. Within one, they sum to 1 in every row.
    pub fn one_hot_blocks(&self) -> impl Iterator<Item = Range<usize>> {
        self.levels.iter().scan(self.dense(), |next, &levels| {
            *next += levels;
            Some(*next - levels..*next)
        })
    }

    /// The number of values that a pass reads.
    pub fn values(&self) -> usize {
        let sparse = if self.loadings.is_some() { self.stored_values } else { self.sparse_values };
        self.rows * (self.dense() + self.levels.len()) + sparse
    }

    /// The same rows with their sparse columns as they are stored.
    pub fn unmixed(&self) -> Self {
        let Some(loadings) = &self.loadings else { return self.clone() };
        Self {
            sparse: loadings.columns(),
            sparse_values: self.stored_values,
            loadings: None,
            ..self.clone()
        }
    }

    /// The model that gives [`unmixed`](Self::unmixed) rows the scores that `model` gives these.
    pub fn unmix(&self, model: Affine) -> Affine {
        let Some(loadings) = &self.loadings else { return model };
        self.with_sparse(&model, loadings.columns(), |theta, weights| {
            loadings.multiply(theta, weights)
        })
    }

    /// From a `gradient` on those rows to the one on these.
    pub(crate) fn mix(&self, gradient: Affine) -> Affine {
        let Some(loadings) = &self.loadings else { return gradient };
        self.with_sparse(&gradient, self.sparse, |sums, pulled| {
            loadings.add_pulled_back(sums, pulled)
        })
    }

    /// `model` with so many `sparse` weights, which `write` works out from its own.
    fn with_sparse(
        &self,
        model: &Affine,
        sparse: usize,
        write: impl Fn(&[f64], &mut [f64]),
    ) -> Affine {
        let first = self.features() - self.sparse;
        let mut changed = Affine::zeros(model.outputs(), first + sparse, model.has_bias());
        let mut output = 0;
        changed.for_each_output(|weights, bias| {
            let (same, own) = model.weights_of(output).split_at(first);
            weights[..first].copy_from_slice(same);
            write(own, &mut weights[first..]);
            *bias = model.bias_of(output);
            output += 1;
        });
        changed
    }

    /// Sets [`typical`](Self::typical) from `batches`. Each hands one batch to its argument, and
    /// says whether there was one.
    pub fn find_typical(&mut self, mut next_batch: impl FnMut(&mut dyn FnMut(&Batch)) -> bool) {
        let targets = if self.classes.is_some() { 0 } else { self.outputs };
        let mut firsts = vec![Vec::new(); self.numbers + targets];
        while firsts.iter().any(|values| values.len() < TYPICAL_OF)
            && next_batch(&mut |batch| {
                let columns = batch.numbers.columns().into_iter().chain(batch.targets.columns());
                for (values, column) in firsts.iter_mut().zip(columns) {
                    let seen = |&(row, value): &(usize, &f64)| {
                        batch.part_of(row) < self.parts && !value.is_nan()
                    };
                    let wanted = TYPICAL_OF - values.len();
                    values.extend(
                        column
                            .iter()
                            .enumerate()
                            .filter(seen)
                            .take(wanted)
                            .map(|(_, &value)| value),
                    );
                }
            })
        {}
        let median = |mut values: Vec<f64>| {
            values.sort_by(f64::total_cmp);
            values.get(values.len() / 2).copied().unwrap_or(0.0)
        };
        self.typical = firsts.into_iter().map(median).collect();
        self.typical.resize(self.numbers + self.outputs, 0.0);
    }

    /// The typical value of each dense feature and then each target. That of a flag is zero.
    pub(crate) fn typical_with_flags(&self) -> Vec<f64> {
        let mut typical = self.typical.clone();
        typical.splice(self.numbers..self.numbers, self.incomplete.iter().map(|_| 0.0));
        typical
    }

    /// The rows in a batch of arrays.
    pub(crate) fn batch_rows(&self) -> usize {
        (BATCH_BYTES / (8 * self.numbers + 8)).clamp(16, MOST_BATCH_ROWS)
    }

    /// Into how many stretches a pass is cut, if each has a partial sum of `size` values.
    pub(crate) fn lanes(&self, size: usize) -> usize {
        let lanes = self.values() / (32 * size).max(1 << 18);
        1 << lanes.clamp(2, 64).ilog2()
    }
}
