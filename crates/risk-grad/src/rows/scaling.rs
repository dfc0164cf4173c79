//! The change of coordinates between the features as given and standardised ones.
//!
//! It is applied to weights and gradients, and not to the rows, so sparse rows stay sparse. Filling
//! missing values is part of it: another placeholder only adds a multiple of the flag to its column.

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use crate::simd::vectorised;
use crate::vector::dot;
use crate::{Affine, ColumnSummary, Shape};

/// x ↦ (x − centre)/scale for each feature. A feature of scale zero maps to zero.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    /// What is subtracted from each feature.
    pub centres: Array1<f64>,
    /// What it is then divided by: a weight times this is its standardised weight.
    pub scales: Array1<f64>,
    /// 1/scale, or zero.
    pub inverse_scales: Array1<f64>,
    fills: Vec<Fill>,
    /// The origin of the numbers, if the rows are to be seen shifted.
    origin: Vec<f64>,
}

/// A column whose missing values take its training `mean`, where the rows have `placeholder`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Fill {
    feature: usize,
    flag: usize,
    mean: f64,
    placeholder: f64,
}

/// Past this many scales from zero, centring inside the weights loses too many digits.
const IMPLICIT_OFFSET_LIMIT: f64 = 4.0;

impl Scaling {
    /// Standardises the numbers: by mean and standard deviation if the model has a `bias`, and by
    /// root mean square alone if not. Other features are only centred. `summary` has its missing values filled.
    pub fn new(summary: &ColumnSummary, shape: &Shape, bias: bool) -> Self {
        let features = shape.features();
        let mut scales: Array1<f64> = summary.scales(bias).into_iter().take(features).collect();
        let unscaled = shape.numbers..features - if shape.scales_sparse { shape.sparse } else { 0 };
        scales.slice_mut(ndarray::s![unscaled]).mapv_inplace(|scale| f64::from(scale > 0.0));
        let centres: Array1<f64> = summary
            .means
            .iter()
            .take(features)
            .map(|&mean| if bias { mean } else { 0.0 })
            .collect();
        let is_far = (0..shape.numbers).any(|number| {
            centres[number].abs() > IMPLICIT_OFFSET_LIMIT * scales[number] && scales[number] > 0.0
        });
        Self {
            inverse_scales: scales.mapv(|scale| if scale > 0.0 { scale.recip() } else { 0.0 }),
            origin: if is_far { shape.typical[..shape.numbers].to_vec() } else { Vec::new() },
            centres,
            scales,
            ..Self::filling(summary, shape)
        }
    }

    /// Only fills the missing values, with the means of `summary`.
    pub fn filling(summary: &ColumnSummary, shape: &Shape) -> Self {
        let fill = |(&feature, flag): (&usize, usize)| Fill {
            feature,
            flag,
            mean: summary.means[feature],
            placeholder: shape.typical[feature],
        };
        Self {
            fills: shape.incomplete.iter().zip(shape.numbers..).map(fill).collect(),
            ..Self::identity(shape.features())
        }
    }

    /// Leaves `features` features as they are.
    pub fn identity(features: usize) -> Self {
        Self {
            centres: Array1::zeros(features),
            scales: Array1::ones(features),
            inverse_scales: Array1::ones(features),
            fills: Vec::new(),
            origin: Vec::new(),
        }
    }

    /// The model on the features as given that predicts what `standardised` does on scaled ones.
    pub fn to_raw(&self, standardised: &Affine) -> Affine {
        self.unscaled(standardised, &[])
    }

    /// The inverse of [`to_raw`](Self::to_raw).
    pub fn to_standardised(&self, raw: &Affine) -> Affine {
        let mut model = raw.clone();
        model.for_each_output(|weights, bias| {
            *bias += dot(weights, as_slice(&self.centres));
            weights.iter_mut().zip(&self.scales).for_each(|(weight, scale)| *weight *= scale);
        });
        model
    }

    /// The model that gives, on rows as they are stored, what `raw` gives on filled ones.
    pub fn to_stored(&self, mut raw: Affine) -> Affine {
        raw.for_each_output(|weights, _| {
            for Fill { feature, flag, mean, placeholder } in &self.fills {
                weights[*flag] += (mean - placeholder) * weights[*feature];
            }
        });
        raw
    }

    /// The model that gives the scores of `standardised` on a [`View::scaled`](crate::View::scaled).
    pub fn to_view(&self, standardised: &Affine) -> Affine {
        self.to_stored(self.unscaled(standardised, &self.origin))
    }

    /// The transpose of [`to_view`](Self::to_view), for one output's slopes in the `weights` and `bias`.
    pub fn pull_back(&self, weights: &mut [f64], bias: f64) {
        for Fill { feature, flag, mean, placeholder } in &self.fills {
            weights[*feature] += (mean - placeholder) * weights[*flag];
        }
        let shifted = self.origin.len();
        for (feature, origin) in self.origin.iter().enumerate() {
            weights[feature] = (weights[feature] - bias * (self.centres[feature] - origin))
                * self.inverse_scales[feature];
        }
        let rest = as_slice(&self.centres)[shifted..]
            .iter()
            .zip(&as_slice(&self.inverse_scales)[shifted..]);
        for (slope, (centre, inverse)) in weights[shifted..].iter_mut().zip(rest) {
            *slope = (*slope - bias * centre) * inverse;
        }
    }

    /// The number of features that vary.
    pub fn varying(&self) -> usize {
        self.scales.iter().filter(|&&scale| scale > 0.0).count()
    }

    pub(crate) fn is_shifted(&self) -> bool {
        !self.origin.is_empty()
    }

    /// The scaling of these `features` alone, in rising order. Flags keep their old positions.
    pub(crate) fn of_features(&self, features: &[usize]) -> Self {
        let pick = |values: &Array1<f64>| features.iter().map(|&feature| values[feature]).collect();
        let moved = |fill: &Fill| {
            Some(Fill { feature: features.binary_search(&fill.feature).ok()?, ..*fill })
        };
        Self {
            centres: pick(&self.centres),
            scales: pick(&self.scales),
            inverse_scales: pick(&self.inverse_scales),
            fills: self.fills.iter().filter_map(moved).collect(),
            origin: Vec::new(),
        }
    }

    /// Puts the means into the missing values of a row's `features`, which its `stored` dense part flags.
    pub(crate) fn fill(&self, features: &mut [f64], stored: &[f64]) {
        for fill in self.fills.iter().filter(|fill| stored[fill.flag] == 1.0) {
            features[fill.feature] = fill.mean;
        }
    }

    /// Standardises a row's first `features` in place.
    #[inline]
    pub(crate) fn standardise(&self, features: &mut [f64]) {
        let (centres, inverses) = (as_slice(&self.centres), as_slice(&self.inverse_scales));
        vectorised(
            #[inline(always)]
            || {
                for ((value, centre), inverse) in features.iter_mut().zip(centres).zip(inverses) {
                    *value = (*value - centre) * inverse;
                }
            },
        );
    }

    /// Standardises a row's first `features` into `standardised`.
    #[inline(always)]
    pub(crate) fn standardise_into(&self, features: &[f64], standardised: &mut [f64]) {
        let scales = as_slice(&self.centres).iter().zip(as_slice(&self.inverse_scales));
        for ((result, value), (centre, inverse)) in
            standardised.iter_mut().zip(features).zip(scales)
        {
            *result = (value - centre) * inverse;
        }
    }

    fn unscaled(&self, standardised: &Affine, origin: &[f64]) -> Affine {
        let mut model = standardised.clone();
        model.for_each_output(|weights, bias| {
            for (weight, inverse) in weights.iter_mut().zip(as_slice(&self.inverse_scales)) {
                *weight *= inverse;
            }
            let near = origin.iter().zip(&self.centres).zip(&*weights);
            *bias -= near.map(|((origin, centre), weight)| (centre - origin) * weight).sum::<f64>();
            *bias -= dot(&weights[origin.len()..], &as_slice(&self.centres)[origin.len()..]);
        });
        model
    }
}

#[inline(always)]
fn as_slice(values: &Array1<f64>) -> &[f64] {
    values.as_slice().expect("stored in order")
}
