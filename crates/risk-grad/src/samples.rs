//! Checked rows of features and targets, and the fixed order in which they are summed.

use std::ops::Range;

use ndarray::{ArrayBase, ArrayView2, Ix2, ViewRepr, aview_mut1, s};
use risk_core::CoreError;

use crate::GradError;
use crate::simd::prefetch;

/// Rows go through the cache this many at a time.
const TILE_ROWS: usize = 256;

/// Within a longer row, the hardware takes over prefetching.
const PREFETCHED_VALUES: usize = 256;

/// `ArrayView2`, spelt out so that its lifetime can shorten as a reference's does.
type Matrix<'a> = ArrayBase<ViewRepr<&'a f64>, Ix2, f64>;

/// Features X (N×d), targets Y (N×m) and optional row weights, all known to be finite.
#[derive(Debug, Clone, Copy)]
pub struct Samples<'a> {
    x: Matrix<'a>,
    y: Matrix<'a>,
    weights: Option<&'a [f64]>,
    total_weight: f64,
}

impl<'a> Samples<'a> {
    /// Borrows `x` (N×d) and `y` (N×m), in any memory layout.
    ///
    /// # Errors
    /// If the row counts differ, a dimension is zero, or a value is not finite.
    pub fn new(x: ArrayView2<'a, f64>, y: ArrayView2<'a, f64>) -> Result<Self, GradError> {
        GradError::expect_size("target rows", x.nrows(), y.nrows())?;
        let sizes = [("rows", x.nrows()), ("features", x.ncols()), ("outputs", y.ncols())];
        if let Some((what, _)) = sizes.into_iter().find(|&(_, size)| size == 0) {
            return Err(GradError::Empty(what));
        }
        let samples = Self { x, y, weights: None, total_weight: x.nrows() as f64 };
        let check =
            |rows: Range<usize>| check_finite("x", x, rows.clone()).and(check_finite("y", y, rows));
        samples.map_reduce(samples.task_rows(), &check, &Result::and)?;
        Ok(samples)
    }

    pub(crate) fn already_checked(
        x: ArrayView2<'a, f64>,
        y: ArrayView2<'a, f64>,
        weights: &'a [f64],
    ) -> Self {
        Self { x, y, weights: Some(weights), total_weight: weights.iter().sum() }
    }

    /// Weights the rows: means become Σsᵢℓᵢ / Σsᵢ, so a whole weight equals repeating the row.
    ///
    /// # Errors
    /// Unless there is one positive, finite weight for each row.
    pub fn weighted(self, weights: &'a [f64]) -> Result<Self, GradError> {
        let total_weight = check_weights(weights, self.rows())?;
        Ok(Self { weights: Some(weights), total_weight, ..self })
    }

    /// The same rows and weights with other features, N×d′.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn with_features(self, x: ArrayView2<'a, f64>) -> Result<Self, GradError> {
        Samples::new(x, self.y).map(|_| Self { x, ..self })
    }

    /// The same rows and weights with other targets, N×m′. The features are not checked again.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn with_targets(self, y: ArrayView2<'a, f64>) -> Result<Self, GradError> {
        GradError::expect_size("target rows", self.rows(), y.nrows())?;
        if y.is_empty() {
            return Err(GradError::Empty("outputs"));
        }
        check_finite("y", y, 0..y.nrows())?;
        Ok(Self { y, ..self })
    }

    /// X, N×d.
    pub fn x(&self) -> ArrayView2<'a, f64> {
        self.x
    }

    /// Y, N×m.
    pub fn y(&self) -> ArrayView2<'a, f64> {
        self.y
    }

    /// The row weights, if any were given.
    pub fn weights(&self) -> Option<&'a [f64]> {
        self.weights
    }

    /// The weight of one row: 1 if none were given.
    #[inline]
    pub fn weight_of(&self, row: usize) -> f64 {
        self.weights.and_then(|weights| weights.get(row)).copied().unwrap_or(1.0)
    }

    /// The sum of the row weights, which is N if none were given.
    pub fn total_weight(&self) -> f64 {
        self.total_weight
    }

    /// The number of rows, N.
    pub fn rows(&self) -> usize {
        self.x.nrows()
    }

    /// The number of features, d.
    pub fn features(&self) -> usize {
        self.x.ncols()
    }

    /// The number of outputs, m.
    pub fn outputs(&self) -> usize {
        self.y.ncols()
    }

    /// Enough rows to be worth a thread's time: about a megabyte.
    #[doc(hidden)]
    pub fn task_rows(&self) -> usize {
        ((1 << 17) / self.features()).max(32)
    }

    /// Maps ranges of at most `leaf` rows in parallel and combines the results.
    ///
    /// The tree depends only on the row count, so the thread count never changes the rounding.
    #[doc(hidden)]
    pub fn map_reduce<T: Send>(
        &self,
        leaf: usize,
        map: &(impl Fn(Range<usize>) -> T + Sync),
        combine: &(impl Fn(T, T) -> T + Sync),
    ) -> T {
        self.map_reduce_into(leaf, &mut [], &|rows, _| map(rows), combine)
    }

    /// As [`map_reduce`](Self::map_reduce), and gives each range its share of `output`, which has
    /// the same number of values for every row.
    #[doc(hidden)]
    pub fn map_reduce_into<T: Send>(
        &self,
        leaf: usize,
        output: &mut [f64],
        map: &(impl Fn(Range<usize>, &mut [f64]) -> T + Sync),
        combine: &(impl Fn(T, T) -> T + Sync),
    ) -> T {
        halve(0..self.rows(), leaf, output, map, combine)
    }

    /// Copies `rows` of \[X Y\] out in tiles and hands each, with its weights, to `visit`.
    pub(crate) fn for_each_tile(
        &self,
        rows: Range<usize>,
        mut visit: impl FnMut(&mut [f64], Option<&[f64]>) -> Result<(), GradError>,
    ) -> Result<(), GradError> {
        let (features, width) = (self.features(), self.features() + self.outputs());
        let mut buffer = vec![0.0; TILE_ROWS.min(rows.len()) * width];
        for start in rows.clone().step_by(TILE_ROWS) {
            let span = start..rows.end.min(start + TILE_ROWS);
            let tile = &mut buffer[..span.len() * width];
            for (row, copy) in span.clone().zip(tile.chunks_exact_mut(width)) {
                copy_row(self.x, row, row + 2, &mut copy[..features]);
                copy_row(self.y, row, usize::MAX, &mut copy[features..]);
            }
            visit(tile, self.weights.map(|weights| &weights[span]))?;
        }
        Ok(())
    }
}

/// Copies one `row` of `matrix`, and asks memory for the start of the row that is wanted `soon`.
#[inline]
pub(crate) fn copy_row(matrix: ArrayView2<f64>, row: usize, soon: usize, copy: &mut [f64]) {
    let Some(values) = matrix.to_slice() else { return aview_mut1(copy).assign(&matrix.row(row)) };
    let width = copy.len();
    let ahead = values
        .get(soon.saturating_mul(width)..)
        .and_then(|rest| rest.get(..width.min(PREFETCHED_VALUES)));
    prefetch(ahead.unwrap_or_default());
    copy.copy_from_slice(&values[row * width..][..width]);
}

/// The total of `weights`, which must be `rows` positive numbers.
pub(crate) fn check_weights(weights: &[f64], rows: usize) -> Result<f64, GradError> {
    GradError::expect_size("row weights", rows, weights.len())?;
    let mut total = 0.0;
    for &weight in weights {
        total += CoreError::require("a row weight", weight, weight > 0.0, "positive")?;
    }
    Ok(CoreError::require("the total row weight", total, true, "finite")?)
}

fn halve<T: Send>(
    rows: Range<usize>,
    leaf: usize,
    output: &mut [f64],
    map: &(impl Fn(Range<usize>, &mut [f64]) -> T + Sync),
    combine: &(impl Fn(T, T) -> T + Sync),
) -> T {
    if rows.len() <= leaf.max(1) {
        return map(rows, output);
    }
    let middle = rows.start + rows.len() / 2;
    let (head, tail) = output.split_at_mut(output.len() / rows.len() * (rows.len() / 2));
    let (first, second) = rayon::join(
        || halve(rows.start..middle, leaf, head, map, combine),
        || halve(middle..rows.end, leaf, tail, map, combine),
    );
    combine(first, second)
}

fn check_finite(
    array: &'static str,
    values: ArrayView2<f64>,
    rows: Range<usize>,
) -> Result<(), GradError> {
    let block = values.slice(s![rows.clone(), ..]);
    // A sum is vectorised, and is finite only if every term is.
    if block.sum().is_finite() {
        return Ok(());
    }
    block.indexed_iter().find(|(_, value)| !value.is_finite()).map_or(
        Ok(()),
        |((row, column), &value)| {
            Err(GradError::NotFinite { array, row: rows.start + row, column, value })
        },
    )
}
