//! What each column, and each interaction, does to the scores.

use ndarray::{Array1, Array2, Array3, Axis, s};
use risk_data::Dataset;
use risk_data::features::{Coded, CodedRow, LearntColumn, Source};
use risk_data::terms::Basis;

use super::contrast::Sum;
use super::{Importance, Interval, Model};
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

/// The most values of the third column of an interaction.
const SLICES: usize = 4;

/// About how many of those rows the spread of an interaction, or of a column in one, is taken from.
const SPREAD_ROWS: usize = 1000;

/// The values of a column at which an [`Effect`] is given.
#[derive(Debug, Clone, Default, PartialEq)]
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

/// The change in the scores, from their mean, that one column or one interaction makes.
///
/// A column's effect includes the mean of its products over the other columns. An interaction's is what then
/// remains, so that the effects add up.
#[derive(Debug, Clone, PartialEq)]
pub struct Effect {
    /// The column, or the first of a pair.
    pub first: Grid,
    /// The second of a pair.
    pub second: Option<Grid>,
    /// The third of three columns, at a few of its values.
    pub third: Option<Grid>,
    /// Outputs × first × second, where a single column has 1 for the last. With a third column, the last runs through the
    /// second's cells once for each of the third's.
    pub values: Array3<f64>,
    /// For one number in a model with intervals: at each of its cells, the interval of each output's value, unless there is none.
    pub band: Vec<Option<Vec<Interval>>>,
    /// Its name, and how far it moves the scores.
    pub importance: Importance,
    /// If the first two columns are numbers, their values in some of the rows.
    pub rows: Vec<(f64, f64)>,
}

/// A model's terms over a sample of rows.
pub(super) struct Survey<'m> {
    model: &'m Model,
    /// Column by column.
    cells: Vec<Vec<Coded>>,
    /// The columns of each term.
    terms: Vec<Vec<usize>>,
    /// For each axis of each term, outputs × functions: its weights, once the other axes' functions take their means.
    marginals: Vec<Vec<Array2<f64>>>,
    /// Those means.
    means: Vec<Vec<Vec<f64>>>,
    /// Row by row, the feature and value of each word.
    pub(super) words: Vec<Vec<(usize, f64)>>,
    plain_spreads: Vec<Array1<f64>>,
}

impl Model {
    /// The effect of each column and each interaction over the rows of `dataset`, the largest first. Words and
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
        let survey = Survey::of(self, dataset, end)?;
        let mut effects = survey.effects();
        let is_number = |effect: &&mut Effect| {
            effect.second.is_none()
                && self.encoding().columns[effect.first.column].levels().is_empty()
        };
        for effect in effects.iter_mut().filter(is_number) {
            effect.band = survey.band(&effect.first);
        }
        Ok(effects)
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
        let terms: Vec<Vec<usize>> = encoder.expander().columns().collect();
        let means: Vec<_> = (0..terms.len())
            .map(|term| function_means(model, term, &terms[term], &cells))
            .collect();
        let marginals = (0..terms.len()).map(|term| marginals(model, term, &means[term])).collect();
        Ok(Self {
            model,
            cells,
            terms,
            marginals,
            means,
            words,
            plain_spreads: model.plain_spreads(),
        })
    }

    pub(super) fn effects(&self) -> Vec<Effect> {
        let columns = (0..self.cells.len()).map(|column| self.of_column(column));
        let products = (0..self.terms.len()).filter(|&term| self.terms[term].len() > 1);
        let mut effects: Vec<Effect> =
            columns.chain(products.map(|term| self.of_product(term))).collect();
        effects.retain(|effect| effect.importance.size() > 0.0);
        effects.sort_by(|a, b| b.importance.size().total_cmp(&a.importance.size()));
        effects
    }

    fn of_column(&self, column: usize) -> Effect {
        let first = self.grid(column, CURVE_POINTS, COLUMN_LEVELS);
        let own = self.axes_of(column);
        let at = |cell: Coded| {
            let mut sum = Sum::new(self.model, 0.0);
            sum.add_column(1.0, column, cell);
            let mut scores = self.model.value_of(&sum.finish());
            for &(term, axis) in &own {
                self.add_averaged(&mut scores, 1.0, term, axis, cell);
            }
            scores
        };
        let cells = &self.cells[column];
        let (means, spreads) = if own.is_empty() {
            (self.model.mean_effects.column(column).to_owned(), self.plain_spreads[column].clone())
        } else {
            let is_in_product = own.iter().any(|&(term, _)| self.terms[term].len() > 1);
            let step = if is_in_product { cells.len().div_ceil(SPREAD_ROWS) | 1 } else { 1 };
            moments(cells.iter().step_by(step).map(|&cell| at(cell)))
        };
        let mut values = Array3::zeros((means.len(), first.cells.len(), 1));
        for (point, &cell) in first.cells.iter().enumerate() {
            values.slice_mut(s![.., point, 0]).assign(&(at(cell) - &means));
        }
        let importance = self.model.importance(&[column], spreads);
        Effect {
            first,
            second: None,
            third: None,
            values,
            band: Vec::new(),
            importance,
            rows: Vec::new(),
        }
    }

    /// The axis that `column` is of each term that has it.
    fn axes_of(&self, column: usize) -> Vec<(usize, usize)> {
        let axis_in = |(term, columns): (usize, &Vec<usize>)| {
            Some((term, columns.iter().position(|&own| own == column)?))
        };
        self.terms.iter().enumerate().filter_map(axis_in).collect()
    }

    /// The intervals of a number's effect at each cell of its `grid`, against its mean.
    fn band(&self, grid: &Grid) -> Vec<Option<Vec<Interval>>> {
        let (model, axes) = (self.model, self.axes_of(grid.column));
        let Some(uncertainty) = model.uncertainty() else { return Vec::new() };
        let at = |&cell: &Coded| {
            let mut sum = Sum::new(model, 0.0);
            sum.add_column(1.0, grid.column, cell);
            sum.add_mean(-1.0, grid.column);
            for &(term, axis) in &axes {
                let mut factors = self.means[term].clone();
                for mean in &mut factors[axis] {
                    *mean = -*mean;
                }
                model.encoder.expander().write_axis(term, axis, cell, |function, value| {
                    factors[axis][function] += value
                });
                let features = model.feature_map().of(Source::Term(term));
                for (feature, functions) in
                    features.zip(model.encoding().terms.terms[term].functions())
                {
                    sum.add(
                        feature,
                        factors
                            .iter()
                            .zip(functions)
                            .map(|(own, function)| own[function])
                            .product(),
                    );
                }
            }
            uncertainty.of(model, &sum.finish(), None).ok()
        };
        grid.cells.iter().map(at).collect()
    }

    fn of_product(&self, term: usize) -> Effect {
        let columns = &self.terms[term];
        let at = |cells: &[Coded]| {
            let mut sum = Sum::new(self.model, 0.0);
            sum.add_term(1.0, term, cells);
            let mut scores = self.model.value_of(&sum.finish());
            for (axis, &cell) in cells.iter().enumerate() {
                self.add_averaged(&mut scores, -1.0, term, axis, cell);
            }
            scores
        };
        let count = self.cells[columns[0]].len();
        let rows = (0..count).step_by(count.div_ceil(SPREAD_ROWS) | 1);
        let cells_of =
            |row: usize| Vec::from_iter(columns.iter().map(|&column| self.cells[column][row]));
        let (means, spreads) = moments(rows.clone().map(|row| at(&cells_of(row))));

        // Of three columns, the one with the fewest values is sliced.
        let grid = |axis: usize| (axis, self.grid(columns[axis], PAIR_POINTS, PAIR_LEVELS));
        let mut grids: Vec<(usize, Grid)> = (0..columns.len()).map(grid).collect();
        if columns.len() == 3 {
            grids.sort_by_key(|(_, grid)| std::cmp::Reverse(grid.cells.len()));
            grids[2].1.keep_slices();
        }
        let size = |place: usize| grids.get(place).map_or(1, |(_, grid)| grid.cells.len());
        let mut values = Array3::zeros((means.len(), size(0), size(1) * size(2)));
        let mut cells = vec![Coded::Missing; columns.len()];
        for (one, other, slice) in ndarray::indices((size(0), size(1), size(2))) {
            for ((axis, grid), point) in grids.iter().zip([one, other, slice]) {
                cells[*axis] = grid.cells[point];
            }
            values.slice_mut(s![.., one, slice * size(1) + other]).assign(&(at(&cells) - &means));
        }
        let number = |place: usize, row: usize| self.cells[grids[place].1.column][row].number();
        let rows = rows.step_by(2).filter_map(|row| number(0, row).zip(number(1, row))).collect();
        let mut grids = grids.into_iter().map(|(_, grid)| grid);
        Effect {
            first: grids.next().unwrap_or_default(),
            second: grids.next(),
            third: grids.next(),
            values,
            band: Vec::new(),
            importance: self.model.importance(columns, spreads),
            rows,
        }
    }

    /// Adds `sign` times what `term` gives at this `cell` of one `axis`, on average over its other columns.
    fn add_averaged(
        &self,
        scores: &mut Array1<f64>,
        sign: f64,
        term: usize,
        axis: usize,
        cell: Coded,
    ) {
        self.model.encoder.expander().write_axis(term, axis, cell, |function, value| {
            scores.scaled_add(sign * value, &self.marginals[term][axis].column(function));
        });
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

impl Grid {
    /// Keeps a few cells: the commonest levels, or numbers that are spread evenly through the rows.
    fn keep_slices(&mut self) {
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

/// For each axis of `term`, the mean of each of its functions over the `cells` of its column.
fn function_means(
    model: &Model,
    term: usize,
    columns: &[usize],
    cells: &[Vec<Coded>],
) -> Vec<Vec<f64>> {
    let mut means = Vec::new();
    for (axis, (own, &column)) in model.encoding().terms.terms[term].axes().zip(columns).enumerate()
    {
        let mut sums = vec![0.0; own.basis.functions(Basis::MOST_DEPTH)];
        for &cell in &cells[column] {
            model.encoder.expander().write_axis(term, axis, cell, |function, value| {
                sums[function] += value / cells[column].len() as f64;
            });
        }
        means.push(sums);
    }
    means
}

/// For each axis of `term`, its weights once the functions of the others take their `means`.
fn marginals(model: &Model, term: usize, means: &[Vec<f64>]) -> Vec<Array2<f64>> {
    let own = &model.encoding().terms.terms[term];
    let mut marginals: Vec<Array2<f64>> =
        means.iter().map(|own| Array2::zeros((model.bias.len(), own.len()))).collect();
    for (feature, functions) in model.feature_map().of(Source::Term(term)).zip(own.functions()) {
        for (axis, marginal) in marginals.iter_mut().enumerate() {
            let others = (0..means.len()).filter(|&other| other != axis);
            let factor: f64 = others.map(|other| means[other][functions[other]]).product();
            marginal.column_mut(functions[axis]).scaled_add(factor, &model.weights.column(feature));
        }
    }
    marginals
}

/// The mean and the standard deviation of each output.
fn moments(scores: impl Iterator<Item = Array1<f64>>) -> (Array1<f64>, Array1<f64>) {
    let scores: Vec<Array1<f64>> = scores.collect();
    let all =
        ndarray::stack(Axis(0), &scores.iter().map(|scores| scores.view()).collect::<Vec<_>>())
            .unwrap_or_default();
    (all.mean_axis(Axis(0)).unwrap_or_default(), all.std_axis(Axis(0), 0.0))
}
