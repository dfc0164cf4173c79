//! Means and scales alone, for solvers that need no cross-products.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::columns::Columns;
use crate::simd::vectorised;
use crate::statistics::Statistic;
use crate::statistics::transport::Transport;
use crate::vector::add_scaled;
use crate::{ColumnSummary, GradError, Portion, Shape};

/// More than a table has columns.
const MOST_RANGES: usize = 1 << 18;

impl ColumnSummary {
    /// From the centred sums of `squares`.
    pub(super) fn new(columns: &Columns, squares: Vec<f64>, features: usize) -> Self {
        let deviations = squares.into_iter().enumerate().map(|(column, squares)| {
            let varies = columns.least[column] < columns.greatest[column]
                && (column >= features || !columns.is_constant(column));
            if varies { (squares.max(0.0) / columns.weight).sqrt() } else { 0.0 }
        });
        Self {
            rows: columns.rows,
            weight: columns.weight,
            means: columns.means.iter().map(|mean| mean.rounded()).collect(),
            deviations: deviations.collect(),
            ranges: columns
                .least
                .iter()
                .zip(&columns.greatest)
                .take(MOST_RANGES)
                .map(|(&least, &greatest)| [least, greatest])
                .collect(),
        }
    }
}

/// Adds each column's squares over `rows`, which are as wide as `squares`.
pub(super) fn add_squares(squares: &mut [f64], rows: &[f64]) {
    for row in rows.chunks_exact(squares.len().max(1)) {
        squares.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value);
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Summarise(pub(crate) Arc<Shape>);

#[derive(Serialize, Deserialize)]
pub(crate) struct Sums {
    /// The dense features and the targets, with their centred sums of squares.
    columns: Columns,
    squares: Vec<f64>,
    /// Σ s·x and Σ s·x² for each other feature.
    entries: [Vec<f64>; 2],
    /// For each of those, its one value so far: zero if it has had none, and NaN if it has had several.
    only_values: Vec<f64>,
}

impl Statistic for Summarise {
    type Partial = Sums;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Sums {
        let width = self.0.dense() + self.0.outputs;
        Sums {
            columns: Columns::empty(width),
            squares: vec![0.0; width],
            entries: [(); 2].map(|()| vec![0.0; self.0.features() - self.0.dense()]),
            only_values: vec![0.0; self.0.features() - self.0.dense()],
        }
    }

    fn add(&self, sums: &mut Sums, rows: &Portion) {
        let (dense, first_sparse) = (self.0.dense(), self.0.levels.iter().sum::<usize>());
        let [mut buffer, mut mixed] = [Vec::new(), Vec::new()];
        rows.unmixed().for_each_tile(|tile| {
            tile.write_rows(dense, &mut buffer);
            add_squares(&mut sums.squares, sums.columns.absorb(&mut buffer, Some(tile.weights)));
            for (row, &weight) in tile.weights.iter().enumerate() {
                let Some(loadings) = &self.0.loadings else {
                    tile.for_each_entry(row, |feature, value| {
                        sums.add(feature - dense, weight, &[value])
                    });
                    continue;
                };
                for &code in tile.codes(row) {
                    sums.add(code as usize, weight, &[1.0]);
                }
                vectorised(
                    #[inline(always)]
                    || {
                        loadings.for_each_run(
                            tile.sparse(row),
                            &mut mixed,
                            #[inline(always)]
                            |run, values| {
                                sums.add(first_sparse + run.start, weight, values);
                            },
                        );
                    },
                );
            }
        });
    }

    fn merge(&self, sums: &mut Sums, later: Sums) {
        add_scaled(&mut sums.squares, 1.0, &later.squares);
        add_squares(&mut sums.squares, &sums.columns.merge(&later.columns).unwrap_or_default());
        for (own, more) in sums.entries.iter_mut().zip(&later.entries) {
            add_scaled(own, 1.0, more);
        }
        sums.only_values
            .iter_mut()
            .zip(later.only_values)
            .filter(|&(_, value)| value != 0.0)
            .for_each(|(only, value)| note_value(only, value));
    }
}

#[inline(always)]
fn note_value(only: &mut f64, value: f64) {
    *only = if (*only == 0.0) | (*only == value) { value } else { f64::NAN };
}

impl Sums {
    /// Takes in one row's `values` of the entries from the `first` on.
    #[inline(always)]
    fn add(&mut self, first: usize, weight: f64, values: &[f64]) {
        let ([sums, squares], run) = (&mut self.entries, first..first + values.len());
        let own = sums[run.clone()]
            .iter_mut()
            .zip(&mut squares[run.clone()])
            .zip(&mut self.only_values[run]);
        for (((sum, squares), only), &value) in own.zip(values) {
            *sum += weight * value;
            *squares += weight * value * value;
            note_value(only, value);
        }
    }

    pub(crate) fn finish(self, shape: &Shape) -> Result<ColumnSummary, GradError> {
        let Self { mut columns, mut squares, entries: [firsts, seconds], only_values } = self;
        let entries = Vec::from_iter(firsts.into_iter().zip(seconds).map(<[f64; 2]>::from));
        let weight = columns.weight;
        // What is left of Σ s·x² for a constant is the rounding of the two sums.
        let rounding = 16.0 * f64::EPSILON * (columns.rows as f64).sqrt();
        let scatter = |[sum, squares]: [f64; 2]| {
            Some(squares - sum * (sum / weight))
                .filter(|&left| left > rounding * squares || !squares.is_finite())
                .unwrap_or(0.0)
        };
        let is_lost = |(&sums, only): (&[f64; 2], f64)| {
            only.is_nan() && sums[1] > 0.0 && scatter(sums) == 0.0
        };
        if let Some(entry) = entries.iter().zip(only_values).position(is_lost) {
            return Err(GradError::FarFromZero { column: shape.dense() + entry });
        }
        squares.splice(shape.dense()..shape.dense(), entries.iter().copied().map(scatter));
        let described = entries.into_iter().map(|sums| {
            let (mean, spread) = (sums[0] / weight, (scatter(sums) / weight).sqrt());
            [mean, mean - spread, mean + spread]
        });
        columns.insert(shape.outputs, described);
        columns.check_range()?;
        for (flag, &column) in (shape.numbers..).zip(&shape.incomplete) {
            columns.fill_holes(column, flag, shape.typical[column], &mut squares[column]);
        }
        Ok(ColumnSummary::new(&columns, squares, shape.features()))
    }
}
