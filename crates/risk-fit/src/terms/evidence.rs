//! The variances of sets of weights that make the targets likeliest, on a quadratic model of the loss.

use faer::linalg::solvers::{Llt, Solve};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, MatRef, Par, Side};
use risk_optim::OptimError;

/// Weights that share one variance.
#[derive(Debug, Clone)]
pub(super) struct WeightSet {
    pub(super) variance: f64,
    pub(super) most_variance: f64,
    /// Features × outputs.
    pub(super) weights: Mat<f64>,
    /// How many of its features the rows determine, from 0 to all.
    pub(super) freedom: f64,
}

impl WeightSet {
    pub(super) fn new(features: usize, outputs: usize, variance: f64, most_variance: f64) -> Self {
        Self {
            variance: variance.min(most_variance),
            most_variance,
            weights: Mat::zeros(features, outputs),
            freedom: features as f64,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.weights.nrows()
    }
}

/// XᵀDX + diag(φ/variance), factored. φ is the dispersion.
pub(super) struct Posterior {
    factor: Llt<f64>,
    penalties: Vec<f64>,
}

impl Posterior {
    pub(super) fn new(
        gram: &Mat<f64>,
        sets: &[&mut WeightSet],
        dispersion: f64,
    ) -> Result<Self, OptimError> {
        let penalties =
            sets.iter().flat_map(|set| std::iter::repeat_n(dispersion / set.variance, set.len()));
        let mut penalties: Vec<f64> = penalties.collect();
        let mut matrix = gram.clone();
        for (feature, penalty) in penalties.iter_mut().enumerate() {
            // Features are often collinear, so only the bias goes with no penalty at all.
            *penalty =
                if *penalty > 0.0 { penalty.max(1e-10 * gram[(feature, feature)]) } else { 0.0 };
            matrix[(feature, feature)] += *penalty;
        }
        Ok(Self {
            factor: matrix.llt(Side::Lower).map_err(|_| OptimError::Decomposition)?,
            penalties,
        })
    }

    /// The Newton step from `weights`, where the summed loss has this `gradient`.
    pub(super) fn step(&self, weights: MatRef<f64>, gradient: MatRef<f64>) -> Mat<f64> {
        let downhill = |feature: usize, output: usize| {
            -gradient[(feature, output)] - self.penalties[feature] * weights[(feature, output)]
        };
        self.factor.solve(Mat::from_fn(weights.nrows(), weights.ncols(), downhill))
    }

    pub(super) fn penalty(&self, weights: MatRef<f64>) -> f64 {
        weights
            .row_iter()
            .zip(&self.penalties)
            .map(|(weights, penalty)| 0.5 * penalty * weights.squared_norm_l2())
            .sum()
    }

    /// MacKay's update: each set's variance becomes the squares of its `weights` over its freedom, for
    /// each of so many `degrees`. The last set is the bias, and stays free.
    pub(super) fn update(
        &self,
        sets: &mut [&mut WeightSet],
        weights: MatRef<f64>,
        degrees: f64,
        least_variance: f64,
    ) {
        let mut inverse = Mat::zeros(weights.nrows(), weights.nrows());
        invert_lower_triangular(inverse.as_mut(), self.factor.L(), Par::Seq);
        let mut first = 0;
        for set in sets.iter_mut().filter(|set| set.variance.is_finite()) {
            let features = first..first + set.len();
            set.freedom = features
                .clone()
                .map(|feature| {
                    1.0 - self.penalties[feature] * inverse.col(feature).squared_norm_l2()
                })
                .sum();
            let squares = weights.subrows(first, set.len()).squared_norm_l2();
            set.variance = (squares / (degrees * set.freedom.max(1e-9)))
                .max(least_variance)
                .min(set.most_variance);
            first = features.end;
        }
    }
}

/// The most that a new set of weights can raise the log of the evidence, and the variance at which it does. Its
/// features have this `gram` matrix and these `slopes`, both over the dispersion. `unit` is a variance
/// that would explain much.
pub(super) fn gain(gram: MatRef<f64>, slopes: MatRef<f64>, degrees: f64, unit: f64) -> (f64, f64) {
    let Ok(eigen) = gram.self_adjoint_eigen(Side::Lower) else { return (0.0, 0.0) };
    let rotated = eigen.U().transpose() * slopes;
    let squares = rotated.row_iter().map(|slopes| slopes.squared_norm_l2());
    let directions: Vec<(f64, f64)> =
        eigen.S().column_vector().iter().copied().zip(squares).collect();
    gain_apart(&directions, degrees, unit)
}

/// The same for features that are orthogonal, from each one's curvature and squared slopes.
pub(super) fn gain_apart(directions: &[(f64, f64)], degrees: f64, unit: f64) -> (f64, f64) {
    let largest = directions.iter().fold(0.0, |largest, &(curvature, _)| curvature.max(largest));
    // Features that are constant but for rounding.
    if largest * unit <= 1e-9 {
        return (0.0, 0.0);
    }
    let gain_at = |variance: f64| {
        let each = directions.iter().map(|(curvature, squares)| {
            let signal = variance * curvature.max(0.0);
            0.5 * (squares * variance / (1.0 + signal) - degrees * signal.ln_1p())
        });
        (each.sum::<f64>(), variance)
    };
    let gains = (-1..9)
        .map(|step| gain_at(4_f64.powi(step) / largest))
        .filter(|(gain, _)| gain.is_finite());
    gains.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, 0.0))
}
