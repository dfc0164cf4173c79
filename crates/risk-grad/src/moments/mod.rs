//! Centred moments of \[X Y\]: all that least squares needs to know of the rows.

mod columns;
mod errors;
mod levels;
pub(crate) mod parts;
pub(crate) mod residuals;
mod scatter;
mod summary;

use ndarray::{Array2, ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::double_double::DoubleDouble;
use crate::error::check_weights;
use crate::simd::vectorised;
use crate::{Affine, ColumnSummary, GradError, Shape, Tile};
use columns::Columns;
pub use errors::SquaredError;
pub(crate) use parts::PartSums;
pub(crate) use residuals::ExactResiduals;
pub use residuals::Residuals;
use scatter::Store;
pub use scatter::{Form, Scatter};
pub(crate) use summary::Summarise;

/// The count, means, ranges and centred cross-products of the p = d + m columns of \[X Y\].
///
/// Moments take blocks of rows from any source and merge associatively, so one type serves
/// threads, folds and files larger than memory. If rows have offsets, Y is the targets less those.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    features: usize,
    columns: Columns,
    store: Store,
}

impl Moments {
    /// The moments of no rows.
    pub fn empty(features: usize, outputs: usize, form: Form) -> Self {
        let width = features + outputs;
        Self { features, columns: Columns::empty(width), store: Store::empty(width, form) }
    }

    /// Adds `rows`: each is d features then m targets, one row after another.
    ///
    /// The slice is overwritten, which saves a copy. A few hundred rows at a time is fastest.
    ///
    /// # Errors
    /// If `rows` does not hold whole rows, or the weights are not one positive number for each.
    pub fn add_rows(&mut self, rows: &mut [f64], weights: Option<&[f64]>) -> Result<(), GradError> {
        let width = self.width().max(1);
        GradError::expect_size(
            "values in whole rows",
            rows.len().next_multiple_of(width),
            rows.len(),
        )?;
        weights.map(|weights| check_weights(weights, rows.len() / width)).transpose()?;
        if rows.is_empty() {
            return Ok(());
        }
        let increase = self.columns.absorb(rows, weights);
        self.store.add_rows(increase, width);
        Ok(())
    }

    /// Adds as many of the features of `tile` as these moments have, and its targets.
    fn add_tile(&mut self, tile: &Tile, buffer: &mut Vec<f64>) {
        tile.write_rows(self.features, buffer);
        let increase = self.columns.absorb(buffer, Some(tile.weights));
        self.store.add_rows(increase, self.width());
    }

    /// Adds the moments of other rows.
    ///
    /// # Errors
    /// If the two have different shapes or forms.
    pub fn merge(&mut self, other: &Self) -> Result<(), GradError> {
        GradError::expect_size("features", self.features, other.features)?;
        GradError::expect_size("outputs", self.outputs(), other.outputs())?;
        self.store.merge(&other.store, self.width())?;
        if let Some(between_means) = self.columns.merge(&other.columns) {
            self.store.add_rows(&between_means, self.width());
        }
        Ok(())
    }

    /// Becomes the moments of the same rows with each missing value filled by its column's mean.
    pub(crate) fn fill_holes(&mut self, shape: &Shape) {
        if shape.incomplete.is_empty() {
            return;
        }
        let mut squares = self.squares();
        for (flag, &column) in (shape.numbers..).zip(&shape.incomplete) {
            let change =
                self.columns.fill_holes(column, flag, shape.typical[column], &mut squares[column]);
            self.store.shear(column, flag, change, self.width());
        }
    }

    /// Checks that there are rows, and that no column's squares overflowed or vanished.
    ///
    /// # Errors
    /// [`GradError::Empty`] or [`GradError::ColumnOutOfRange`].
    pub fn check_range(&self) -> Result<(), GradError> {
        self.columns.check_range()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns.rows
    }

    /// The sum of the row weights.
    pub fn total_weight(&self) -> f64 {
        self.columns.weight
    }

    /// The number of features, d.
    pub fn features(&self) -> usize {
        self.features
    }

    /// The number of outputs, m.
    pub fn outputs(&self) -> usize {
        self.width() - self.features
    }

    /// How the cross-products are held.
    pub fn form(&self) -> Form {
        match self.scatter() {
            Scatter::LowerGram(_) => Form::Gram,
            Scatter::Factor(_) => Form::Factor,
        }
    }

    /// The mean and standard deviation of each column.
    pub fn summary(&self) -> ColumnSummary {
        ColumnSummary::new(&self.columns, self.squares(), self.features)
    }

    /// Each column's centred sum of squares.
    fn squares(&self) -> Vec<f64> {
        match self.scatter() {
            Scatter::LowerGram(gram) => gram.diag().to_vec(),
            Scatter::Factor(factor) => {
                let mut squares = vec![0.0; self.width()];
                summary::add_squares(&mut squares, factor.to_slice().expect("stored row by row"));
                squares
            }
        }
    }

    /// The p×p covariance matrix, with divisor n.
    pub fn covariance(&self) -> Array2<f64> {
        let scatter = match self.scatter() {
            Scatter::LowerGram(gram) => {
                Array2::from_shape_fn(gram.dim(), |(i, j)| gram[[i.max(j), i.min(j)]])
            }
            Scatter::Factor(factor) => factor.t().dot(&factor),
        };
        scatter / self.total_weight()
    }

    /// The centred cross-products Σ sᵢ(vᵢ − v̄)(vᵢ − v̄)ᵀ, as they are held.
    pub fn scatter(&self) -> Scatter<'_> {
        self.store.view(self.width())
    }

    /// The model with these `weights` (m×d) and, if `bias`, the bias that is best for them: ȳ − Wx̄.
    ///
    /// # Errors
    /// If `weights` has another shape.
    pub fn model_with(&self, weights: ArrayView2<f64>, bias: bool) -> Result<Affine, GradError> {
        let mut model = Affine::zeros(weights.nrows(), weights.ncols(), bias);
        self.expect_model(&model)?;
        model.weights_mut().assign(&weights);
        for (output, bias) in model.split_mut().1.iter_mut().enumerate() {
            *bias = self.mean_residual(output, weights.row(output), 0.0);
        }
        Ok(model)
    }

    /// ȳ − w·x̄ − b for one output. The terms can be huge and cancel, hence the extra digits.
    fn mean_residual(&self, output: usize, weights: ArrayView1<f64>, bias: f64) -> f64 {
        let start = self.precise_mean(self.features + output) - bias.into();
        vectorised(
            #[inline(always)]
            || {
                let mut sum = start;
                for (&mean, &weight) in self.columns.means.iter().zip(weights) {
                    if weight != 0.0 {
                        sum = sum - mean * weight;
                    }
                }
                sum.rounded()
            },
        )
    }

    pub(crate) fn precise_mean(&self, column: usize) -> DoubleDouble {
        self.columns.means[column]
    }

    pub(crate) fn expect_model(&self, model: &Affine) -> Result<(), GradError> {
        model.expect_shape(self.features, self.outputs())?;
        if self.rows() == 0 { Err(GradError::Empty("rows")) } else { Ok(()) }
    }

    fn width(&self) -> usize {
        self.columns.means.len()
    }
}
