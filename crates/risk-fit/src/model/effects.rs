//! What each column, and each pair of columns, does to the scores.

use ndarray::{Array1, Array3, Axis, s};
use risk_data::Dataset;
use risk_data::features::{Coded, CodedRow, LearntColumn};

use super::{Importance, Model};
use crate::FitError;

/// About how many rows the spreads and densities are taken from.
const SAMPLED_ROWS: usize = 4000;

/// The points at which a curve is given, and a number within a pair.
const CURVE_POINTS: usize = 96;
const PAIR_POINTS: usize = 24;

/// The share of values at each end that a grid leaves out, so that a few do not squeeze the rest.
const TAIL: f64 = 0.005;

/// The most levels in a column's grid, and within a pair: the most frequent.
const COLUMN_LEVELS: usize = 31;
const PAIR_LEVELS: usize = 12;

/// How many cells of one column an effect of a pair is averaged over.
const AVERAGED_CELLS: usize = 64;

/// The values of a column at which an [`Effect`] is given.
#[derive(Debug, Clone, PartialEq)]
pub struct Grid {
    /// The column's position in the model's [`encoding`](Model::encoding).
    pub column: usize,
    /// Numbers at about equal steps, which are whole if the column's are, or levels.
    pub cells: Vec<Coded>,
    /// The share of the rows that is at, or nearest to, each.
    pub shares: Vec<f64>,
    /// The share of the rows whose numbers lie beyond the first or the last.
    pub beyond: f64,
}

/// The change in the scores, from their mean, that one column or one pair makes.
///
/// A column's effect includes the mean of its products over the other columns. A pair's is what then
/// remains, so that the effects add up.
#[derive(Debug, Clone, PartialEq)]
pub struct Effect {
    /// The column, or the first of a pair.
    pub first: Grid,
    /// The second of a pair.
    pub second: Option<Grid>,
    /// Outputs × first × second, where a single column has 1 for the last.
    pub values: Array3<f64>,
    /// Its name, and how far it moves the scores.
    pub importance: Importance,
    /// For a pair of numbers, their values in some of the rows.
    pub rows: Vec<(f64, f64)>,
}

/// A model's terms over a sample of rows.
pub(super) struct Survey<'m> {
    model: &'m Model,
    /// Column by column.
    cells: Vec<Vec<Coded>>,
    terms: Vec<(usize, Option<usize>)>,
    /// Row by row, the feature and value of each word.
    pub(super) words: Vec<Vec<(usize, f64)>>,
    plain_spreads: Vec<Array1<f64>>,
}

impl Model {
    /// The effect of each column and each pair over the rows of `dataset`, the largest first. Words and
    /// sparse features have none: their weights speak for them.
    ///
    /// # Errors
    /// If the dataset has other columns than the model.
    pub fn effects(&self, dataset: &Dataset) -> Result<Vec<Effect>, FitError> {
        self.effects_before(dataset, None)
    }

    /// The same over the rows before the time `end`, if there is one.
    pub(crate) fn effects_before(
        &self,
        dataset: &Dataset,
        end: Option<f64>,
    ) -> Result<Vec<Effect>, FitError> {
        Ok(Survey::of(self, dataset, end)?.effects())
    }
}

impl<'m> Survey<'m> {
    pub(super) fn of(
        model: &'m Model,
        dataset: &Dataset,
        end: Option<f64>,
    ) -> Result<Self, FitError> {
        let encoder = &model.encoder;
        let recoder = encoder.recoder(dataset.schema()).ok_or(FitError::OtherColumns)?;
        let (mut cells, mut words) = (vec![Vec::new(); model.encoding().columns.len()], Vec::new());
        let sampled = SAMPLED_ROWS.min(((1 << 22) / cells.len().max(1)).max(50));
        let (mut coded, first_word) = (CodedRow::default(), model.term_features().end);
        dataset.all().for_each_sampled_row(sampled, |batch, row| {
            if dataset.times(batch).zip(end).is_some_and(|(times, end)| times[row] >= end) {
                return;
            }
            recoder.code_row(batch, row, &mut coded);
            cells.iter_mut().zip(&coded.cells).for_each(|(column, &cell)| column.push(cell));
            let mut own = Vec::new();
            encoder.expander().write(&mut coded, |feature, value| {
                own.push((encoder.map().of_terms().start + feature, value))
            });
            own.retain(|&(feature, _)| feature >= first_word);
            own.shrink_to_fit();
            words.push(own);
        })?;
        let terms = encoder.expander().columns().collect();
        Ok(Self { model, cells, terms, words, plain_spreads: model.plain_spreads() })
    }

    pub(super) fn effects(&self) -> Vec<Effect> {
        let columns = (0..self.cells.len()).map(|column| self.of_column(column));
        let pairs = self
            .terms
            .iter()
            .enumerate()
            .filter_map(|(term, &(first, second))| Some(self.of_pair(term, [first, second?])));
        let mut effects: Vec<Effect> =
            columns.chain(pairs).filter(|effect| effect.importance.size() > 0.0).collect();
        effects.sort_by(|a, b| b.importance.size().total_cmp(&a.importance.size()));
        effects
    }

    fn of_column(&self, column: usize) -> Effect {
        let first = self.grid(column, CURVE_POINTS, COLUMN_LEVELS);
        let own: Vec<usize> = (0..self.terms.len())
            .filter(|&term| self.terms[term].0 == column || self.terms[term].1 == Some(column))
            .collect();
        let at = |cell: Coded| {
            let mut scores = self.model.column_scores(column, cell);
            own.iter().for_each(|&term| scores += &self.averaged(term, column, cell));
            scores
        };
        // Averaging over products is dear, so those columns go by fewer rows.
        let step = if own.iter().any(|&term| self.terms[term].1.is_some()) {
            self.cells[column].len().div_ceil(8 * AVERAGED_CELLS)
        } else {
            1
        };
        let (means, spreads) = if own.is_empty() {
            (self.model.mean_effects.column(column).to_owned(), self.plain_spreads[column].clone())
        } else {
            moments(self.cells[column].iter().step_by(step).map(|&cell| at(cell)))
        };
        let mut values = Array3::zeros((means.len(), first.cells.len(), 1));
        first.cells.iter().enumerate().for_each(|(point, &cell)| {
            values.slice_mut(s![.., point, 0]).assign(&(at(cell) - &means))
        });
        Effect {
            first,
            second: None,
            values,
            importance: self.model.importance(column, None, spreads),
            rows: Vec::new(),
        }
    }

    fn of_pair(&self, term: usize, columns: [usize; 2]) -> Effect {
        let [first, second] = columns.map(|column| self.grid(column, PAIR_POINTS, PAIR_LEVELS));
        let at = |cells: [Coded; 2]| {
            self.model.term_scores(term, cells)
                - self.averaged(term, columns[0], cells[0])
                - self.averaged(term, columns[1], cells[1])
        };
        let rows = self.cells[columns[0]].iter().zip(&self.cells[columns[1]]);
        let step = rows.len().div_ceil(8 * AVERAGED_CELLS);
        let (means, spreads) =
            moments(rows.clone().step_by(step).map(|(&one, &other)| at([one, other])));
        let mut values = Array3::zeros((means.len(), first.cells.len(), second.cells.len()));
        for (one, other) in ndarray::indices((first.cells.len(), second.cells.len())) {
            values
                .slice_mut(s![.., one, other])
                .assign(&(at([first.cells[one], second.cells[other]]) - &means));
        }
        let numbers = |(one, other): (&Coded, &Coded)| one.number().zip(other.number());
        Effect {
            first,
            second: Some(second),
            values,
            importance: self.model.importance(columns[0], Some(columns[1]), spreads),
            rows: rows.step_by(step).filter_map(numbers).collect(),
        }
    }

    /// What `term` gives at this `cell` of `column`, on average over its other column.
    fn averaged(&self, term: usize, column: usize, cell: Coded) -> Array1<f64> {
        let (first, Some(second)) = self.terms[term] else {
            return self.model.term_scores(term, [cell; 2]);
        };
        let others = &self.cells[if first == column { second } else { first }];
        let others = others.iter().step_by(others.len().div_ceil(AVERAGED_CELLS) | 1);
        moments(others.map(|&other| {
            self.model
                .term_scores(term, if first == column { [cell, other] } else { [other, cell] })
        }))
        .0
    }

    fn grid(&self, column: usize, points: usize, levels: usize) -> Grid {
        let sample = &self.cells[column];
        let learnt = &self.model.encoding().columns[column];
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
            return Grid { column, cells, shares, beyond: 0.0 };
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
        let values = if distinct.len() <= PAIR_LEVELS {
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
        Grid { column, cells: values.into_iter().map(Coded::Number).collect(), shares, beyond }
    }
}

/// The mean and the standard deviation of each output.
fn moments(scores: impl Iterator<Item = Array1<f64>>) -> (Array1<f64>, Array1<f64>) {
    let scores: Vec<Array1<f64>> = scores.collect();
    let all =
        ndarray::stack(Axis(0), &scores.iter().map(|scores| scores.view()).collect::<Vec<_>>())
            .unwrap_or_default();
    (all.mean_axis(Axis(0)).unwrap_or_default(), all.std_axis(Axis(0), 0.0))
}
