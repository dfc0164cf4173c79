//! The direct ridge solver: every λ from one decomposition of the standardised moments.

mod certificate;
mod leave_one_out;
mod spectrum;

use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};
use risk_grad::{Affine, Form, Moments, Scaling, Scatter, Shape, Triangle};

use crate::OptimError;
use crate::linalg::{second_moments, solve_triangular};
use crate::problem::Problem;
pub use leave_one_out::LeaveOneOut;
pub(crate) use spectrum::Spectrum;

/// The largest condition number that a Gram matrix is trusted with: half the digits are left.
pub(crate) const GRAM_CONDITION_LIMIT: f64 = 1e8;

/// A direction that varies less than this may be only the rounding of the input's own digits.
const INPUT_ROUNDING_LIMIT: f64 = 1e-9;

/// A ridge problem, decomposed.
pub(crate) struct Ridge {
    pub(crate) moments: Arc<Moments>,
    bias: bool,
    pub(crate) standardize: bool,
    pub(crate) scaling: Arc<Scaling>,
    /// Of the standardised features, whatever the penalty is on: rank is decided on this scale.
    pub(crate) spectrum: Spectrum,
    /// Of the features as given, for a penalty on that scale. `None` where it would be inaccurate.
    unscaled: OnceLock<Result<Option<Spectrum>, OptimError>>,
}

/// The Hessian at one λ, ready to solve with.
pub(crate) enum Hessian<'a> {
    /// `units` takes a weight in the spectrum's coordinates to one on the features as given.
    Spectral { spectrum: &'a Spectrum, units: Array1<f64>, lambda: f64, has_nulls: bool },
    /// R of \[A T; √λI 0\], for features whose scales are too far apart for one spectrum.
    Triangular { triangle: Triangle, features: usize },
}

impl Ridge {
    /// Decomposes `moments`, or the factor of the same rows if they are too coarse at `lambda`.
    /// The penalty is on the standardised scale if `standardize`.
    pub(crate) fn accurate_at(
        problem: &Problem,
        moments: Arc<Moments>,
        standardize: bool,
        lambda: f64,
    ) -> Result<Self, OptimError> {
        let ridge = Self::new(problem, moments, standardize)?;
        if ridge.is_accurate_at(lambda) {
            return Ok(ridge);
        }
        drop(ridge);
        Self::of_factor(problem, standardize)
    }

    pub(crate) fn of_factor(problem: &Problem, standardize: bool) -> Result<Self, OptimError> {
        Self::new(problem, Arc::new(problem.stored.moments(Form::Factor)?), standardize)
    }

    fn new(
        problem: &Problem,
        moments: Arc<Moments>,
        standardize: bool,
    ) -> Result<Self, OptimError> {
        let (scaling, bias) = (Arc::clone(&problem.scaling), problem.bias);
        let spectrum = match moments.scatter() {
            Scatter::LowerGram(_) => {
                let (gram, linear) = second_moments(&moments, &scaling, bias);
                Spectrum::of_gram(
                    gram.view(),
                    linear.view(),
                    known_nulls(problem.stored.shape(), &scaling, bias),
                    &exact_features(problem.stored.shape(), &scaling),
                )?
            }
            Scatter::Factor(factor) => factor_spectrum(&moments, factor, &scaling, bias)?,
        };
        Ok(Self { moments, bias, standardize, scaling, spectrum, unscaled: OnceLock::new() })
    }

    /// The condition number that the standardised decomposition is exposed to at `lambda`.
    pub(crate) fn condition(&self, lambda: f64) -> f64 {
        self.spectrum.condition(if self.standardize { lambda } else { 0.0 })
    }

    /// Whether the moments' form is accurate enough at `lambda`.
    pub(crate) fn is_accurate_at(&self, lambda: f64) -> bool {
        !self.spectrum.is_squared || self.condition(lambda) <= GRAM_CONDITION_LIMIT
    }

    /// Whether the varying features are linearly dependent.
    pub(crate) fn is_singular(&self) -> bool {
        self.spectrum.rank() < self.scaling.varying()
    }

    /// The optimum at each of `lambdas`.
    pub(crate) fn models(&self, lambdas: &[f64]) -> Result<Vec<Affine>, OptimError> {
        let model_with =
            |weights: ArrayView2<f64>| Ok(self.moments.model_with(weights, self.bias)?);
        if self.standardize {
            let weights = self.spectrum.solve(lambdas) * &self.scaling.inverse_scales;
            return weights
                .axis_chunks_iter(Axis(0), self.moments.outputs().max(1))
                .map(model_with)
                .collect();
        }
        lambdas.iter().map(|&lambda| model_with(self.hessian(lambda)?.optimum().view())).collect()
    }

    /// A, r×d, with AᵀA the second moments of the features as given (centred, if there is a bias).
    pub(crate) fn root(&self) -> Array2<f64> {
        &self.spectrum.basis
            * &self.scaling.scales
            * self.spectrum.eigenvalues.sqrt().insert_axis(Axis(1))
    }

    /// T, r×m, such that the data term is ½‖AWᵀ − T‖² plus a constant.
    fn root_targets(&self) -> Array2<f64> {
        (&self.spectrum.projections / &self.spectrum.eigenvalues.sqrt()).reversed_axes()
    }

    pub(crate) fn hessian(&self, lambda: f64) -> Result<Hessian<'_>, OptimError> {
        let has_nulls = self.is_singular();
        if self.standardize || lambda == 0.0 {
            let units = self.scaling.inverse_scales.clone();
            return Ok(Hessian::Spectral { spectrum: &self.spectrum, units, lambda, has_nulls });
        }
        if let Some(spectrum) =
            self.unscaled.get_or_init(|| self.unscaled_spectrum()).as_ref().map_err(Clone::clone)?
        {
            let units = self.scaling.scales.mapv(|scale| f64::from(scale > 0.0));
            return Ok(Hessian::Spectral { spectrum, units, lambda, has_nulls });
        }
        let (features, outputs) = (self.moments.features(), self.moments.outputs());
        let mut penalty = Array2::zeros((features, features + outputs));
        penalty.diag_mut().fill(lambda.sqrt());
        let mut triangle = Triangle::zeros(features + outputs);
        triangle.absorb(concatenate![Axis(1), self.root(), self.root_targets()].view());
        triangle.absorb(penalty.view());
        Ok(Hessian::Triangular { triangle, features })
    }

    fn unscaled_spectrum(&self) -> Result<Option<Spectrum>, OptimError> {
        let largest = |values: &Array1<f64>| values.fold(0.0, |largest, &value| value.max(largest));
        let spread = largest(&self.scaling.scales) * largest(&self.scaling.inverse_scales);
        // A triangle is d×d, which wide data must never form.
        let is_very_wide = self.moments.features() > self.moments.rows().max(512);
        if spread * self.spectrum.condition(0.0).sqrt() > 1e7 && !is_very_wide {
            return Ok(None);
        }
        Spectrum::of_factor(self.root(), self.root_targets().view(), |value, _, _| value > 0.0)
            .map(Some)
    }
}

impl Hessian<'_> {
    /// The optimal weights, m×d.
    fn optimum(&self) -> Array2<f64> {
        match self {
            Self::Spectral { spectrum, units, lambda, .. } => spectrum.solve(&[*lambda]) * units,
            Self::Triangular { triangle, features } => {
                let mut weights =
                    triangle.view().slice(s![..*features, *features..]).t().to_owned();
                solve_triangular(
                    triangle.view().slice(s![..*features, ..*features]),
                    false,
                    weights.view_mut(),
                );
                weights
            }
        }
    }

    /// `gradient` (m×d) times the pseudo-inverse.
    pub(crate) fn apply_inverse(&self, gradient: &Array2<f64>) -> Array2<f64> {
        match self {
            Self::Spectral { spectrum, units, lambda, has_nulls } => {
                spectrum.apply_inverse((gradient * units).view(), *lambda, *has_nulls) * units
            }
            Self::Triangular { triangle, features } => {
                let (upper, mut step) =
                    (triangle.view().slice_move(s![..*features, ..*features]), gradient.clone());
                solve_triangular(upper, true, step.view_mut());
                solve_triangular(upper, false, step.view_mut());
                step
            }
        }
    }
}

/// Zero eigenvalues that are certain: constant features, and one-hot blocks, which sum to 1.
fn known_nulls(shape: &Shape, scaling: &Scaling, bias: bool) -> usize {
    let varies = |feature: usize| scaling.scales.get(feature).is_some_and(|&scale| scale > 0.0);
    let blocks = shape.one_hot_blocks().filter(|block| block.clone().any(varies)).count();
    scaling.scales.len() - scaling.varying() + blocks.saturating_sub(usize::from(!bias))
}

/// For each feature, whether it is a level or is constant.
fn exact_features(shape: &Shape, scaling: &Scaling) -> Vec<bool> {
    let mut are_exact = Vec::from_iter(scaling.scales.iter().map(|&scale| scale == 0.0));
    let levels = shape.one_hot_blocks().flatten();
    for feature in levels.filter(|&feature| feature < scaling.scales.len()) {
        are_exact[feature] = true;
    }
    are_exact
}

fn factor_spectrum(
    moments: &Moments,
    factor: ArrayView2<f64>,
    scaling: &Scaling,
    bias: bool,
) -> Result<Spectrum, OptimError> {
    let (features, summary) = (moments.features(), moments.summary());
    let mut rows = Array2::zeros((factor.nrows() + usize::from(!bias), factor.ncols()));
    rows.slice_mut(s![..factor.nrows(), ..])
        .scaled_add(moments.total_weight().sqrt().recip(), &factor);
    if !bias {
        rows.row_mut(factor.nrows()).assign(&summary.means);
    }
    let targets = rows.slice(s![.., features..]).to_owned();
    let rows = rows.slice_move(s![.., ..features]) * &scaling.inverse_scales;

    let our_rounding =
        f64::EPSILON * (16.0 * features.max(8) as f64 + (moments.rows() as f64).sqrt());
    // Kelvin beside Celsius is collinear, though the last digits of the two columns are not.
    let last_digits =
        &summary.scales(false).slice(s![..features]) * &scaling.inverse_scales * f64::EPSILON;
    Spectrum::of_factor(rows, targets.view(), |value, largest, direction| {
        let input_rounding = (&direction * &last_digits).pow2().sum().sqrt();
        value > our_rounding * largest && value > input_rounding.min(INPUT_ROUNDING_LIMIT)
    })
}
