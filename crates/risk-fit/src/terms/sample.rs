//! The rows that terms are chosen on.

use std::sync::Arc;

use ndarray::Array1;
use risk_core::{Link, LossKind, LossSpec, NewtonLoss, SparseBuffer};
use risk_data::features::{Coded, CodedRow, LearntColumn};
use risk_data::terms::WordColumn;
use risk_data::{DataError, Encoder, FeatureMap, Subset, Terms};

use crate::order::quantile_of;
use crate::target::{class_values, output_names, push_targets};
use crate::{Estimator, FitError};

const MOST_ROWS: usize = 100_000;
const MOST_CELLS: usize = 1 << 21;

/// Multiples of this, less their whole parts, spread evenly and keep time with no cycle.
const GOLDEN: f64 = 0.618_033_988_749_895;

/// For the Huber loss, targets are held within this many median deviations of their median.
const WILD: f64 = 8.0;

pub(super) struct Sample {
    pub(super) columns: Vec<LearntColumn>,
    pub(super) word_columns: Vec<WordColumn>,
    /// Column by column: numbers, or the positions of levels, with NaN for a missing value.
    pub(super) cells: Vec<Vec<f64>>,
    /// The features of the words.
    pub(super) words: SparseBuffer,
    /// Row by row, m for each, as the loss takes them.
    pub(super) targets: Vec<f64>,
    /// What each loss is multiplied by. The row weights in them have a mean of 1, so that evidence goes by the number of rows.
    pub(super) weights: Vec<f64>,
    /// One for each row: 0 if the dataset has none.
    pub(super) offsets: Vec<f64>,
    pub(super) outputs: usize,
    /// The fit's own loss, and the one that the search starts with.
    pub(super) spec: LossSpec,
    pub(super) loss: Arc<dyn NewtonLoss>,
    /// Whether the noise has a size of its own, as that of a class has not.
    pub(super) has_dispersion: bool,
    /// Whether the rows to be predicted may be later than all of these.
    pub(super) looks_ahead: bool,
    /// Whether the rows have no groups, and no later times to predict: a number's exact values could stand in for those.
    pub(super) has_independent_rows: bool,
}

impl Sample {
    /// About how many of `rows` are taken.
    pub(super) fn rows_of(rows: &Subset) -> usize {
        let schema = rows.dataset().schema();
        let width = schema.columns.len() + schema.classes.as_ref().map_or(1, Vec::len);
        rows.rows().min(MOST_ROWS).min((MOST_CELLS / width).max(1000))
    }

    pub(super) fn of(
        rows: &Subset,
        estimator: &Estimator,
        word_columns: Vec<WordColumn>,
        is_shuffled: bool,
    ) -> Result<Self, FitError> {
        let schema = rows.dataset().schema();
        let only_words = Terms { terms: Vec::new(), words: word_columns.clone() };
        let encoder = Encoder::new(FeatureMap::unlearnt(schema, &only_words)?)?;
        let recoder = encoder.recoder(schema).ok_or(FitError::OtherColumns)?;
        let kind = estimator.loss.kind();
        let is_robust = kind == LossKind::Huber;
        let mut sample = Self {
            columns: encoder.encoding().columns.clone(),
            word_columns,
            cells: vec![Vec::new(); encoder.encoding().columns.len()],
            words: SparseBuffer::default(),
            targets: Vec::new(),
            weights: Vec::new(),
            offsets: Vec::new(),
            outputs: output_names(kind, &schema.targets, schema.classes.as_deref()).len(),
            spec: estimator.loss,
            loss: if is_robust { LossKind::Squared.into() } else { estimator.loss }.build(),
            has_dispersion: kind.description().has_dispersion,
            looks_ahead: !is_shuffled,
            has_independent_rows: rows.dataset().groups().is_none()
                && (is_shuffled || rows.dataset().time().is_none()),
        };
        let share = Self::rows_of(rows) as f64 / rows.rows() as f64;
        let classes = class_values(kind, rows.dataset());
        let (mut coded, mut positions) = (CodedRow::default(), 0_u64..);
        rows.for_each_row(|batch, row| {
            if positions.next().is_some_and(|position| (position as f64 * GOLDEN).fract() < share) {
                recoder.code_row(batch, row, &mut coded);
                for (column, cell) in sample.cells.iter_mut().zip(&coded.cells) {
                    column.push(match *cell {
                        Coded::Number(number) => number,
                        Coded::Level(level) => level as f64,
                        Coded::Missing | Coded::Unseen => f64::NAN,
                    });
                }
                encoder
                    .expander()
                    .write(&mut coded, |word, value| sample.words.push(word as u32, value));
                sample.words.end_row();
                sample.weights.push(batch.weight(row));
                sample.offsets.push(batch.offset(row));
                push_targets(
                    &mut sample.targets,
                    batch.targets.row(row),
                    classes.as_deref(),
                    sample.outputs,
                );
            }
            Ok::<(), DataError>(())
        })?;
        let mean = sample.weights.iter().sum::<f64>() / sample.rows() as f64;
        let power = estimator.exposure_power(rows.dataset());
        for (weight, offset) in sample.weights.iter_mut().zip(&sample.offsets) {
            *weight *= (power * offset).exp() / mean;
        }
        let has_several = sample.outputs > 1 && kind.description().link == Link::Identity;
        if is_robust || has_several {
            for (targets, offset) in
                sample.targets.chunks_exact_mut(sample.outputs).zip(&mut sample.offsets)
            {
                targets.iter_mut().for_each(|target| *target -= *offset);
                *offset = 0.0;
            }
        }
        for output in 0..sample.outputs {
            if is_robust {
                sample.winsorise(output);
            }
            if has_several {
                sample.standardise(output);
            }
        }
        Ok(sample)
    }

    pub(super) fn rows(&self) -> usize {
        self.weights.len()
    }

    pub(super) fn is_text(&self, column: usize) -> bool {
        matches!(self.columns[column], LearntColumn::Text { .. })
    }

    /// The cells of a column that are not missing.
    pub(super) fn numbers(&self, column: usize) -> impl Iterator<Item = f64> + Clone {
        self.cells[column].iter().copied().filter(|cell| !cell.is_nan())
    }

    /// Their mean, and one over their standard deviation or else zero.
    pub(super) fn standardising(&self, column: usize) -> (f64, f64) {
        let count = self.numbers(column).count().max(1) as f64;
        let mean = self.numbers(column).sum::<f64>() / count;
        let spread = (self.numbers(column).map(|number| (number - mean).powi(2)).sum::<f64>()
            / count)
            .sqrt();
        (mean, if spread > 1e-12 * mean.abs() && spread.is_normal() { spread.recip() } else { 0.0 })
    }

    /// The `most` frequent levels of a text column, in their own order.
    pub(super) fn frequent_levels(&self, column: usize, most: usize) -> Vec<usize> {
        let mut counts = vec![0_usize; self.columns[column].levels().len()];
        for level in self.numbers(column) {
            counts[level as usize] += 1;
        }
        let mut levels: Vec<usize> = (0..counts.len()).filter(|&level| counts[level] > 0).collect();
        levels.sort_by_key(|&level| std::cmp::Reverse(counts[level]));
        levels.truncate(most);
        levels.sort_unstable();
        levels
    }

    /// The independent scores that a row has.
    pub(super) fn degrees(&self) -> f64 {
        (self.outputs - usize::from(self.loss.is_shift_invariant())) as f64
    }

    /// Keeps a target in large units from drowning the others. A strength is a ratio of variances, and so has no unit.
    fn standardise(&mut self, output: usize) {
        let own: Array1<f64> =
            self.targets.iter().skip(output).step_by(self.outputs).copied().collect();
        let spread = own.std(0.0);
        for target in self
            .targets
            .iter_mut()
            .skip(output)
            .step_by(self.outputs)
            .filter(|_| spread.is_normal())
        {
            *target /= spread;
        }
    }

    fn winsorise(&mut self, output: usize) {
        let own = || self.targets.iter().skip(output).step_by(self.outputs);
        let centre = quantile_of(&mut Vec::from_iter(own().map(|&target| (target, 1.0))), 0.5);
        let mut misses = Vec::from_iter(own().map(|target| ((target - centre).abs(), 1.0)));
        let reach = WILD * quantile_of(&mut misses, 0.5);
        for target in
            self.targets.iter_mut().skip(output).step_by(self.outputs).filter(|_| reach > 0.0)
        {
            *target = target.clamp(centre - reach, centre + reach);
        }
    }
}
