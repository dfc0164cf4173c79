//! The change of coordinates between the features as given and standardised ones.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;
use risk_grad::{Affine, ColumnSummary, Moments};

use crate::linalg::{STRIP, largest_magnitude};

/// x ↦ (x − centre)/scale for each feature. A feature of scale zero maps to zero.
#[derive(Debug, Clone, PartialEq)]
pub struct Scaling {
    pub(crate) centres: Array1<f64>,
    pub(crate) scales: Array1<f64>,
    pub(crate) inverse_scales: Array1<f64>,
}

impl Scaling {
    /// Standardises the first `features` columns of `summary`: by mean and standard deviation if
    /// the model has a `bias`, and by root mean square alone if not. `indicators` keep their scale.
    pub fn new(
        summary: &ColumnSummary,
        features: usize,
        bias: bool,
        indicators: &[Range<usize>],
    ) -> Self {
        let mut scales: Array1<f64> = summary.scales(bias).into_iter().take(features).collect();
        for feature in indicators.iter().cloned().flatten().filter(|&feature| feature < features) {
            scales[feature] = f64::from(scales[feature] > 0.0);
        }
        let centres = summary
            .means
            .iter()
            .take(scales.len())
            .map(|&mean| if bias { mean } else { 0.0 })
            .collect();
        let inverse_scales = scales.mapv(|scale| if scale > 0.0 { scale.recip() } else { 0.0 });
        Self { centres, scales, inverse_scales }
    }

    pub(crate) fn identity(features: usize) -> Self {
        Self {
            centres: Array1::zeros(features),
            scales: Array1::ones(features),
            inverse_scales: Array1::ones(features),
        }
    }

    /// How many of its own scales the furthest feature lies from zero.
    pub(crate) fn largest_offset(&self) -> f64 {
        largest_magnitude(&(&self.centres * &self.inverse_scales))
    }

    /// Each feature's scale: a weight times this is its standardised weight.
    pub fn scales(&self) -> ArrayView1<'_, f64> {
        self.scales.view()
    }

    /// Standardises the rows of `x` (N×d) in place.
    fn apply(&self, mut x: ArrayViewMut2<f64>) {
        let strips: Vec<_> = x.axis_chunks_iter_mut(Axis(0), STRIP / 8).collect();
        strips.into_par_iter().for_each(|mut strip| {
            for row in strip.rows_mut() {
                for ((value, centre), inverse) in
                    row.into_iter().zip(&self.centres).zip(&self.inverse_scales)
                {
                    *value = (*value - centre) * inverse;
                }
            }
        });
    }

    /// The model on the features as given that predicts what `standardised` does on scaled ones.
    pub fn to_raw(&self, standardised: &Affine) -> Affine {
        self.convert(standardised, &self.inverse_scales, |_, raw| -raw)
    }

    /// The inverse of [`to_raw`](Self::to_raw).
    pub(crate) fn to_standardised(&self, raw: &Affine) -> Affine {
        self.convert(raw, &self.scales, |raw, _| raw)
    }

    /// Multiplies weights by `factors`, and adds Σ `shift(old weight, new weight)`·centre to the bias.
    fn convert(&self, model: &Affine, factors: &Array1<f64>, shift: fn(f64, f64) -> f64) -> Affine {
        let mut converted = model.clone();
        for output in 0..model.outputs() {
            let mut offset = 0.0;
            let mut weights = converted.weights_mut();
            for ((weight, factor), centre) in
                weights.row_mut(output).into_iter().zip(factors).zip(&self.centres)
            {
                let old = std::mem::replace(weight, *weight * factor);
                offset += shift(old, *weight) * centre;
            }
            if let Some(mut bias) = converted.bias_mut() {
                bias[output] += offset;
            }
        }
        converted
    }

    /// Turns a gradient in the raw parameters into one in the standardised parameters.
    pub(crate) fn standardise_gradient(&self, gradient: &mut Affine) {
        for output in 0..gradient.outputs() {
            let bias_slope = gradient.bias_of(output);
            let mut weights = gradient.weights_mut();
            let mut slopes = weights.row_mut(output);
            slopes.scaled_add(-bias_slope, &self.centres);
            slopes *= &self.inverse_scales;
        }
    }

    /// What each standardised weight is multiplied by before it is penalised.
    pub(crate) fn penalty_units(&self, standardize: bool) -> Array1<f64> {
        self.inverse_scales
            .mapv(|inverse| if standardize || inverse == 0.0 { 1.0 } else { inverse })
    }

    /// How many features vary.
    pub(crate) fn active(&self) -> usize {
        self.scales.iter().filter(|&&scale| scale > 0.0).count()
    }

    /// A standardised copy of `x`, N×d.
    pub fn applied_to(&self, x: ArrayView2<f64>) -> Array2<f64> {
        let mut copy = x.as_standard_layout().into_owned();
        self.apply(copy.view_mut());
        copy
    }

    /// mean x̃x̃ᵀ (d×d) and mean yx̃ᵀ (m×d), for standardised features x̃.
    pub(crate) fn second_moments(
        &self,
        moments: &Moments,
        bias: bool,
    ) -> (Array2<f64>, Array2<f64>) {
        let (features, mut products) = (moments.features(), moments.covariance());
        if !bias {
            let means = moments.summary().means;
            products
                .rows_mut()
                .into_iter()
                .zip(&means)
                .for_each(|(mut row, &mean)| row.scaled_add(mean, &means));
        }
        let scaled = &products.slice(s![.., ..features]) * &self.inverse_scales;
        let gram =
            &scaled.slice(s![..features, ..]) * &self.inverse_scales.view().insert_axis(Axis(1));
        (gram, scaled.slice(s![features.., ..]).to_owned())
    }
}
