//! The rows that terms are chosen on.

use std::sync::Arc;

use risk_core::{LossKind, NewtonLoss};
use risk_data::features::{Coded, CodedRow, LearntColumn};
use risk_data::terms::WordColumn;
use risk_data::{DataError, Encoder, FeatureMap, Subset, Terms};

use crate::target::{class_values, output_names, push_targets};
use crate::{Estimator, FitError};

const MOST_ROWS: usize = 30_000;
const MOST_CELLS: usize = 1 << 21;

/// Multiples of this, less their whole parts, spread evenly and keep time with no cycle.
const GOLDEN: f64 = 0.618_033_988_749_895;

/// For the Huber loss, targets are held within this many median deviations of their median.
const WILD: f64 = 8.0;

pub(super) struct Sample {
    pub(super) columns: Vec<LearntColumn>,
    pub(super) word_columns: Vec<WordColumn>,
    /// Row by row.
    cells: Vec<Coded>,
    pub(super) words: Vec<Vec<(u32, f64)>>,
    /// Row by row, m for each, as the loss takes them.
    pub(super) targets: Vec<f64>,
    /// What each loss is multiplied by. The row weights in them have a mean of 1, so that evidence goes by the number of rows.
    pub(super) weights: Vec<f64>,
    /// One for each row: 0 if the dataset has none.
    pub(super) offsets: Vec<f64>,
    pub(super) outputs: usize,
    pub(super) loss: Arc<dyn NewtonLoss>,
    /// Whether the noise has a size of its own, as that of a class has not.
    pub(super) has_dispersion: bool,
    /// Whether the rows have no groups and no times, which a number's exact values could stand in for.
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
    ) -> Result<Self, FitError> {
        let schema = rows.dataset().schema();
        let only_words = Terms { terms: Vec::new(), words: word_columns.clone() };
        let encoder = Encoder::new(FeatureMap::unlearnt(
            schema,
            &only_words,
            &vec![1.0; only_words.features()],
        )?)?;
        let recoder = encoder.recoder(schema).ok_or(FitError::OtherColumns)?;
        let kind = estimator.loss.kind();
        let is_robust = kind == LossKind::Huber;
        let mut sample = Self {
            columns: encoder.encoding().columns.clone(),
            word_columns,
            cells: Vec::new(),
            words: Vec::new(),
            targets: Vec::new(),
            weights: Vec::new(),
            offsets: Vec::new(),
            outputs: output_names(kind, &schema.targets, schema.classes.as_deref()).len(),
            loss: if is_robust { LossKind::Squared.into() } else { estimator.loss }.build(),
            has_dispersion: kind.description().has_dispersion,
            has_independent_rows: rows.dataset().groups().is_none()
                && rows.dataset().time().is_none(),
        };
        let share = Self::rows_of(rows) as f64 / rows.rows() as f64;
        let classes = class_values(kind, rows.dataset());
        let (mut coded, mut positions) = (CodedRow::default(), 0_u64..);
        rows.for_each_row(|batch, row| {
            if positions.next().is_some_and(|position| (position as f64 * GOLDEN).fract() < share) {
                recoder.code_row(batch, row, &mut coded);
                sample.cells.extend(&coded.cells);
                sample.words.push(coded.words.clone());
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
        if is_robust {
            for (targets, offset) in
                sample.targets.chunks_exact_mut(sample.outputs).zip(&mut sample.offsets)
            {
                targets.iter_mut().for_each(|target| *target -= *offset);
                *offset = 0.0;
            }
            (0..sample.outputs).for_each(|output| sample.winsorise(output));
        }
        Ok(sample)
    }

    pub(super) fn rows(&self) -> usize {
        self.weights.len()
    }

    pub(super) fn column(&self, column: usize) -> impl Iterator<Item = Coded> + Clone {
        self.cells.iter().skip(column).step_by(self.columns.len()).copied()
    }

    /// The values of a column of numbers that are not missing.
    pub(super) fn numbers(&self, column: usize) -> impl Iterator<Item = f64> + Clone {
        self.column(column).filter_map(Coded::number)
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

    /// Each level of a text column that occurs, with its count, the most frequent first.
    pub(super) fn frequent_levels(&self, column: usize) -> Vec<(usize, usize)> {
        let mut levels: Vec<usize> = self
            .column(column)
            .filter_map(|cell| if let Coded::Level(level) = cell { Some(level) } else { None })
            .collect();
        levels.sort_unstable();
        let mut counts: Vec<(usize, usize)> =
            levels.chunk_by(usize::eq).map(|same| (same[0], same.len())).collect();
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        counts
    }

    pub(super) fn load(&self, row: usize, coded: &mut CodedRow) {
        self.cells[row * self.columns.len()..][..self.columns.len()].clone_into(&mut coded.cells);
        coded.words.clone_from(&self.words[row]);
    }

    /// `products`, which are row by row, with the offsets added.
    pub(super) fn scores(&self, mut products: Vec<f64>) -> Vec<f64> {
        for (scores, offset) in products.chunks_exact_mut(self.outputs).zip(&self.offsets) {
            scores.iter_mut().for_each(|score| *score += offset);
        }
        products
    }

    /// The independent scores that a row has.
    pub(super) fn degrees(&self) -> f64 {
        (self.outputs - usize::from(self.loss.is_shift_invariant())) as f64
    }

    fn winsorise(&mut self, output: usize) {
        let median = |mut values: Vec<f64>| {
            let middle = values.len() / 2;
            *values.select_nth_unstable_by(middle, f64::total_cmp).1
        };
        let own = || self.targets.iter().skip(output).step_by(self.outputs).copied();
        let centre = median(own().collect());
        let reach = WILD * median(own().map(|target| (target - centre).abs()).collect());
        for target in
            self.targets.iter_mut().skip(output).step_by(self.outputs).filter(|_| reach > 0.0)
        {
            *target = target.clamp(centre - reach, centre + reach);
        }
    }
}
