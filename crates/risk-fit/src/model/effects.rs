//! What each column, and each interaction, does to the scores.

use std::borrow::Cow;

use ndarray::{Array1, Array3, Axis, s};
use risk_data::Dataset;
use risk_data::features::{Coded, Source};

use super::contrast::Sum;
use super::grid::{COLUMN_LEVELS, Grid};
use super::marginals::Marginals;
use super::sample::Sample;
use super::{Importance, Interval, Model};
use crate::FitError;

/// The points at which a curve is given, and a number within a pair.
const CURVE_POINTS: usize = 96;
const PAIR_POINTS: usize = 24;

/// The most levels within a pair: the most frequent.
const PAIR_LEVELS: usize = 12;

/// About how many of a sample's rows the spread of an interaction, or of a column in one, is taken from.
const SPREAD_ROWS: usize = 1000;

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
    /// In a model with intervals, for one number: at each of its cells, the interval of each output's value, unless there is none.
    /// For text that is in an interaction, the same of each level's value less its base's.
    pub band: Vec<Option<Vec<Interval>>>,
    /// Its name, and how far it moves the scores.
    pub importance: Importance,
    /// If the first two columns are numbers, their values in some of the rows.
    pub rows: Vec<(f64, f64)>,
}

/// A model's terms over a sample of rows.
pub(super) struct Survey<'m> {
    model: &'m Model,
    pub(super) sample: Cow<'m, Sample>,
    marginals: Marginals,
    plain_spreads: Vec<Array1<f64>>,
}

impl Model {
    /// The effect of each column and each interaction over the rows of `dataset`, the largest first. Words and
    /// sparse features have none: their weights speak for them.
    ///
    /// # Errors
    /// If the dataset has other columns than the model.
    pub fn effects(&self, dataset: &Dataset) -> Result<Vec<Effect>, FitError> {
        Ok(Survey::of(self, Cow::Owned(Sample::of(self, &dataset.all())?)).effects())
    }

    /// The same over its training rows. A model that was loaded takes those from its [profile](Self::has_profile).
    pub fn training_effects(&self) -> Vec<Effect> {
        let mut effects = Survey::of(self, self.training_sample()).effects();
        for effect in &mut effects {
            if let Some(spreads) = self.profile.spreads.get(&effect.importance.name) {
                effect.importance.spreads = spreads.clone().into();
            }
        }
        effects.sort_by(|a, b| b.importance.size().total_cmp(&a.importance.size()));
        effects
    }
}

impl<'m> Survey<'m> {
    pub(super) fn of(model: &'m Model, sample: Cow<'m, Sample>) -> Self {
        let marginals = Marginals::over(model, &sample.cells);
        Self { model, sample, marginals, plain_spreads: model.plain_spreads() }
    }

    fn effects(&self) -> Vec<Effect> {
        let columns = (0..self.sample.cells.len()).map(|column| self.of_column(column));
        let mut effects: Vec<Effect> =
            columns.chain(self.products().map(|term| self.of_product(term))).collect();
        effects.retain(|effect| effect.importance.size() > 0.0);
        effects.sort_by(|a, b| b.importance.size().total_cmp(&a.importance.size()));
        effects
    }

    /// That of each column, and then of each interaction.
    pub(super) fn importances(&self) -> impl Iterator<Item = Importance> {
        let of_column = |column| self.model.importance(&[column], self.column_moments(column).1);
        let of_product = |term: usize| {
            self.model.importance(&self.marginals.terms[term], self.product_moments(term).1)
        };
        (0..self.sample.cells.len()).map(of_column).chain(self.products().map(of_product))
    }

    fn products(&self) -> impl Iterator<Item = usize> {
        let terms = &self.marginals.terms;
        (0..terms.len()).filter(|&term| terms[term].len() > 1)
    }

    /// What `column` adds at `cell`. It is one of these `axes` of terms.
    fn column_at(&self, column: usize, axes: &[(usize, usize)], cell: Coded) -> Array1<f64> {
        let mut sum = Sum::new(self.model, 0.0);
        sum.add_column(1.0, column, cell);
        let mut scores = self.model.value_of(&sum.finish());
        for &(term, axis) in axes {
            self.add_averaged(&mut scores, 1.0, term, axis, cell);
        }
        scores
    }

    /// The mean and the standard deviation of that.
    fn column_moments(&self, column: usize) -> (Array1<f64>, Array1<f64>) {
        let (axes, cells) = (self.marginals.axes_of(column), &self.sample.cells[column]);
        if axes.is_empty() {
            let means = self.model.mean_effects.column(column).to_owned();
            return (means, self.plain_spreads[column].clone());
        }
        let is_in_product = axes.iter().any(|&(term, _)| self.marginals.terms[term].len() > 1);
        let step = if is_in_product { cells.len().div_ceil(SPREAD_ROWS) | 1 } else { 1 };
        moments(cells.iter().step_by(step).map(|&cell| self.column_at(column, &axes, cell)))
    }

    fn of_column(&self, column: usize) -> Effect {
        let first = self.grid(column, CURVE_POINTS, COLUMN_LEVELS);
        let (axes, (means, spreads)) =
            (self.marginals.axes_of(column), self.column_moments(column));
        let mut values = Array3::zeros((means.len(), first.cells.len(), 1));
        for (point, &cell) in first.cells.iter().enumerate() {
            let scores = self.column_at(column, &axes, cell) - &means;
            values.slice_mut(s![.., point, 0]).assign(&scores);
        }
        let is_number = self.model.encoding().columns[column].levels().is_empty();
        let band = match is_number {
            true => self.band(&first, None),
            false if axes.is_empty() => Vec::new(),
            false => self.band(&first, Some(self.model.rating_base(column))),
        };
        Effect {
            band,
            first,
            second: None,
            third: None,
            values,
            importance: self.model.importance(&[column], spreads),
            rows: Vec::new(),
        }
    }

    /// The intervals of a column's effect at each cell of its `grid`, against its `base` or else its mean.
    fn band(&self, grid: &Grid, base: Option<Coded>) -> Vec<Option<Vec<Interval>>> {
        let (model, axes) = (self.model, self.marginals.axes_of(grid.column));
        let Some(uncertainty) = model.uncertainty() else { return Vec::new() };
        let at = |&cell: &Coded| {
            let mut sum = Sum::new(model, 0.0);
            sum.add_column(1.0, grid.column, cell);
            match base {
                Some(base) => sum.add_column(-1.0, grid.column, base),
                None => sum.add_mean(-1.0, grid.column),
            }
            for &(term, axis) in &axes {
                let mut factors = self.marginals.means[term].clone();
                let expander = model.encoder.expander();
                for mean in &mut factors[axis] {
                    *mean = if base.is_some() { 0.0 } else { -*mean };
                }
                for (sign, cell) in base.map(|base| (-1.0, base)).into_iter().chain([(1.0, cell)]) {
                    expander.write_axis(term, axis, cell, |function, value| {
                        factors[axis][function] += sign * value
                    });
                }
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

    /// What `term` adds at these `cells`, beyond its columns' own effects.
    fn product_at(&self, term: usize, cells: &[Coded]) -> Array1<f64> {
        let mut sum = Sum::new(self.model, 0.0);
        sum.add_term(1.0, term, cells);
        let mut scores = self.model.value_of(&sum.finish());
        for (axis, &cell) in cells.iter().enumerate() {
            self.add_averaged(&mut scores, -1.0, term, axis, cell);
        }
        scores
    }

    /// The rows that the moments of an interaction are taken from.
    fn spread_rows(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.sample.rows()).step_by(self.sample.rows().div_ceil(SPREAD_ROWS) | 1)
    }

    fn product_moments(&self, term: usize) -> (Array1<f64>, Array1<f64>) {
        let columns = &self.marginals.terms[term];
        let cells_of = |row: usize| {
            Vec::from_iter(columns.iter().map(|&column| self.sample.cells[column][row]))
        };
        moments(self.spread_rows().map(|row| self.product_at(term, &cells_of(row))))
    }

    fn of_product(&self, term: usize) -> Effect {
        let columns = &self.marginals.terms[term];
        let (means, spreads) = self.product_moments(term);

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
            values
                .slice_mut(s![.., one, slice * size(1) + other])
                .assign(&(self.product_at(term, &cells) - &means));
        }
        let number =
            |place: usize, row: usize| self.sample.cells[grids[place].1.column][row].number();
        let rows = self.spread_rows().step_by(2).filter(|_| self.sample.has_rows);
        let rows = rows.filter_map(|row| number(0, row).zip(number(1, row))).collect();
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
            scores.scaled_add(sign * value, &self.marginals.weights[term][axis].column(function));
        });
    }

    fn grid(&self, column: usize, points: usize, levels: usize) -> Grid {
        let learnt = &self.model.encoding().columns[column];
        Grid::of(column, learnt, &self.sample.cells[column], points, levels)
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
