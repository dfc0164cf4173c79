//! The values of a column at which its effect is given.

use ndarray::Array1;
use risk_data::features::{Coded, LearntColumn};

/// The share of values at each end that a grid leaves out, so that a few do not squeeze the rest.
const TAIL: f64 = 0.005;

/// The most levels in a column's grid: the most frequent.
pub(super) const COLUMN_LEVELS: usize = 31;

const FEW_VALUES: usize = 12;

/// The most values of the third column of an interaction.
const SLICES: usize = 4;

/// The values of a column at which an [`Effect`](super::Effect) is given.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Grid {
    /// The column's position in the model's [`encoding`](super::Model::encoding).
    pub column: usize,
    /// Numbers at about equal steps, which are whole if the column's are, or levels.
    pub cells: Vec<Coded>,
    /// The share of the rows that is at, or nearest to, each.
    pub shares: Vec<f64>,
    /// The share of the rows whose numbers lie beyond the first or the last.
    pub beyond: f64,
}

impl Grid {
    /// About so many `points` of a number, or the commonest `levels`, for the `learnt` column at this position.
    pub(super) fn of(
        column: usize,
        learnt: &LearntColumn,
        sample: &[Coded],
        points: usize,
        levels: usize,
    ) -> Self {
        if let LearntColumn::Text { levels: all, missing_share, part, .. } = learnt {
            let mut chosen: Vec<usize> = (0..all.len()).collect();
            chosen.sort_by(|&a, &b| all[b].share.total_cmp(&all[a].share));
            chosen.truncate(if part.is_some() { COLUMN_LEVELS } else { levels });
            let in_time = |&level: &usize| {
                part.and_then(|part| part.levels().iter().position(|name| *name == all[level].name))
            };
            chosen.sort_by_key(|level| (in_time(level), *level));
            let missing = (*missing_share > 0.0).then_some((Coded::Missing, *missing_share));
            let (cells, shares) = chosen
                .into_iter()
                .map(|level| (Coded::Level(level), all[level].share))
                .chain(missing)
                .unzip();
            return Self { column, cells, shares, beyond: 0.0 };
        }
        let mut numbers: Vec<f64> = sample.iter().filter_map(|cell| cell.number()).collect();
        numbers.sort_unstable_by(f64::total_cmp);
        let tail = (TAIL * numbers.len() as f64) as usize;
        let ends =
            |tail: usize| numbers.get(tail).copied().zip(numbers.iter().nth_back(tail).copied());
        let (least, greatest) =
            ends(tail).filter(|(least, greatest)| least < greatest).or(ends(0)).unwrap_or_default();
        let mut distinct = numbers.clone();
        distinct.dedup();
        // A column of a few values is given at those alone.
        let values = if distinct.len() <= FEW_VALUES {
            distinct
        } else {
            let mut values = Array1::linspace(least, greatest, points).to_vec();
            if distinct.iter().all(|number| number.fract() == 0.0) {
                values.iter_mut().for_each(|value| *value = value.round());
                values.dedup();
            }
            values
        };
        let is_beyond =
            |number: &&f64| Some(*number) < values.first() || Some(*number) > values.last();
        let beyond = numbers.iter().filter(is_beyond).count() as f64 / sample.len().max(1) as f64;
        let mut shares = vec![0.0; values.len()];
        let between: Vec<f64> = values.windows(2).map(|pair| pair[0].midpoint(pair[1])).collect();
        numbers.iter().for_each(|number| {
            shares[between.partition_point(|edge| edge < number)] += 1.0 / sample.len() as f64
        });
        Self { column, cells: values.into_iter().map(Coded::Number).collect(), shares, beyond }
    }

    /// Keeps a few cells: the commonest levels, or numbers that are spread evenly through the rows.
    pub(super) fn keep_slices(&mut self) {
        let mut kept: Vec<usize> = (0..self.cells.len()).collect();
        if kept.len() > SLICES && self.cells[0].number().is_some() {
            let total: f64 = self.shares.iter().sum();
            let quantile = |slice: usize| {
                let mut left = total * (slice as f64 + 0.5) / SLICES as f64;
                let passes = |share: &f64| {
                    left -= share;
                    left <= 0.0
                };
                self.shares.iter().position(passes)
            };
            kept = (0..SLICES).filter_map(quantile).collect();
            kept.dedup();
        } else {
            kept.sort_by(|&a, &b| self.shares[b].total_cmp(&self.shares[a]));
            kept.truncate(SLICES);
            kept.sort_unstable();
        }
        self.cells = kept.iter().map(|&place| self.cells[place]).collect();
        self.shares = kept.iter().map(|&place| self.shares[place]).collect();
        self.beyond = 0.0;
    }
}
