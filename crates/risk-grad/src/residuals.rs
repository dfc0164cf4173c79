//! What a least-squares certificate needs to know of the residuals r = y − Wx − b.

use ndarray::{Array1, Array2};
use pulp::{Simd, WithSimd};

use crate::double_double::DoubleDouble;
use crate::samples::check_weights;
use crate::simd::dispatch;
use crate::{Affine, GradError, Moments, Samples};

/// Weighted means over the rows of a model's residuals.
#[derive(Debug, Clone, PartialEq)]
pub struct Residuals {
    /// mean ‖r‖², the MSE summed over outputs.
    pub mean_square: f64,
    /// mean r, of length m.
    pub mean: Array1<f64>,
    /// mean r(x − c)ᵀ, m×d, where c is the mean of x if the model has a bias and zero if not.
    pub correlation: Array2<f64>,
    /// The rounding error to expect in a column of `correlation`, for each unit of its feature's scale.
    pub rounding: f64,
}

/// Mergeable sums of residuals, taken from the raw rows in double-double arithmetic.
#[derive(Debug, Clone)]
pub struct ResidualSums<'a> {
    model: &'a Affine,
    squares: DoubleDouble,
    sums: Vec<DoubleDouble>,
    products: Vec<DoubleDouble>,
}

impl<'a> ResidualSums<'a> {
    /// The sums over no rows.
    pub fn empty(model: &'a Affine) -> Self {
        let zeros = |count: usize| vec![DoubleDouble::default(); count];
        let (sums, products) = (zeros(model.outputs()), zeros(model.weights().len()));
        Self { model, squares: DoubleDouble::default(), sums, products }
    }

    /// The sums over all of `samples`, threaded.
    ///
    /// # Errors
    /// If the model has another shape than the samples.
    pub fn of(samples: &Samples, model: &'a Affine) -> Result<Self, GradError> {
        model.expect_shape(samples.features(), samples.outputs())?;
        let sum = |rows| {
            let mut sums = Self::empty(model);
            samples.for_each_tile(rows, |tile, weights| sums.add_rows(tile, weights))?;
            Ok(sums)
        };
        samples.map_reduce(samples.task_rows(), &sum, &|first: Result<Self, GradError>, second| {
            let mut first = first?;
            first.merge(&second?);
            Ok(first)
        })
    }

    /// Adds `rows`: each is d features then m targets, one row after another.
    ///
    /// # Errors
    /// If `rows` does not hold whole rows, or the weights are not one positive number for each.
    pub fn add_rows(&mut self, rows: &[f64], weights: Option<&[f64]>) -> Result<(), GradError> {
        let width = (self.model.features() + self.model.outputs()).max(1);
        GradError::expect_size(
            "values in whole rows",
            rows.len().next_multiple_of(width),
            rows.len(),
        )?;
        weights.map(|weights| check_weights(weights, rows.len() / width)).transpose()?;
        dispatch(AddRows { sums: self, rows, width, weights });
        Ok(())
    }

    /// Adds the sums of the same model over other rows.
    pub fn merge(&mut self, other: &Self) {
        self.squares += other.squares;
        let pairs = self
            .sums
            .iter_mut()
            .zip(&other.sums)
            .chain(self.products.iter_mut().zip(&other.products));
        pairs.for_each(|(sum, &term)| *sum += term);
    }

    /// The means, given the `moments` of the same rows.
    ///
    /// # Errors
    /// If the moments have another shape or no rows.
    pub fn finish(&self, moments: &Moments) -> Result<Residuals, GradError> {
        moments.expect_model(self.model)?;
        let (features, weight) = (self.model.features(), moments.total_weight());
        let correlation = Array2::from_shape_fn(self.model.weights().dim(), |(output, feature)| {
            let centre =
                if self.model.has_bias() { moments.precise_mean(feature) } else { 0.0.into() };
            (self.products[output * features + feature] - centre * self.sums[output]).rounded()
                / weight
        });
        let mean = self.sums.iter().map(|sum| sum.rounded() / weight).collect();
        Ok(Residuals {
            mean_square: self.squares.rounded() / weight,
            mean,
            correlation,
            rounding: 0.0,
        })
    }
}

struct AddRows<'s, 'a> {
    sums: &'s mut ResidualSums<'a>,
    rows: &'s [f64],
    width: usize,
    weights: Option<&'s [f64]>,
}

impl WithSimd for AddRows<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let ResidualSums { model, squares, sums, products } = self.sums;
        let features = model.features();
        for (index, row) in self.rows.chunks_exact(self.width).enumerate() {
            let (x, y) = row.split_at(features);
            for (output, &target) in y.iter().enumerate() {
                let span = output * features..(output + 1) * features;
                let mut residual = DoubleDouble::sum(target, -model.bias_of(output));
                for (&value, &weight) in x.iter().zip(&model.split().0[span.clone()]) {
                    residual += DoubleDouble::product(-value, weight);
                }
                let weighted =
                    residual.normalised() * self.weights.map_or(1.0, |weights| weights[index]);
                *squares += weighted * residual.rounded();
                sums[output] += weighted;
                for (sum, &value) in products[span].iter_mut().zip(x) {
                    *sum += weighted * value;
                }
            }
        }
    }
}
