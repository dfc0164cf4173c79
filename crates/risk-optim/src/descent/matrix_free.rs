//! Curvature from products with the Hessian alone, for problems too large to decompose.

use ndarray::Array2;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use risk_grad::statistics::{ScoredRows, SlopeRule};
use risk_grad::vector::{add_scaled, dot};

use crate::OptimError;
use crate::linalg::decompose::symmetric_eigen;
use crate::problem::Problem;

/// r = z, which pulls back to the product of \[X 1\]ᵀ\[X 1\]/N with the model.
struct OwnScores;

impl SlopeRule for OwnScores {
    fn sums(&self) -> usize {
        0
    }

    fn apply(&self, rows: &ScoredRows, slopes: &mut [f64], _: &mut [f64], _: &mut Vec<f64>) {
        slopes.iter_mut().zip(rows.products()).for_each(|(slope, score)| *slope = score);
    }
}

/// An upper bound on the largest eigenvalue of \[X 1\]ᵀ\[X 1\]/N + λ·diag(1, …, 1, 0), from `steps` of
/// Lanczos's method and a margin: 2% at 100 steps.
///
/// In that many steps a Chebyshev polynomial lifts it above every eigenvalue that is the margin
/// below it by 1e12. So the bound fails only if the random start has less than about 1e-11 of the
/// top eigenvector, which has a chance of about √d·1e-11.
pub(super) async fn smoothness_bound(
    problem: &Problem<'_>,
    lambda: f64,
    steps: usize,
) -> Result<f64, OptimError> {
    let mut vector = problem.zeros();
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for entry in vector.parameters_mut() {
        // Box–Muller: normal entries make the direction uniform, as the bound assumes.
        let (radius, turn): (f64, f64) = (1.0 - random.random::<f64>(), random.random());
        *entry = (-2.0 * radius.ln()).sqrt() * (std::f64::consts::TAU * turn).cos();
    }
    let mut previous = vector.zeros_like();
    let mut tridiagonal = Array2::zeros((steps, steps));
    for k in 0..steps {
        let length = vector.norm();
        if k > 0 {
            if length <= 1e-12 * tridiagonal[[0, 0]] {
                break;
            }
            tridiagonal[[k, k - 1]] = length;
        }
        vector.parameters_mut().iter_mut().for_each(|entry| *entry /= length);
        let mut next = problem.pull_back(&vector, None, OwnScores).await?.gradient;
        add_scaled(next.split_mut().0, lambda, vector.split().0);
        tridiagonal[[k, k]] = dot(next.parameters(), vector.parameters());
        add_scaled(next.parameters_mut(), -tridiagonal[[k, k]], vector.parameters());
        add_scaled(next.parameters_mut(), -length, previous.parameters());
        previous = std::mem::replace(&mut vector, next);
    }
    let margin = (14.2 / steps as f64).tanh().powi(2);
    Ok(symmetric_eigen(tridiagonal.view())?.0[0] / (1.0 - margin))
}

/// A lower bound on μ. The Hessian is at least λ‖w‖² + (x̄·w + b)², which is a 2×2 problem.
pub(super) fn convexity_bound(lambda: f64, squared_mean_length: f64, bias: bool) -> f64 {
    let trace = lambda + squared_mean_length + 1.0;
    if bias {
        2.0 * lambda / (trace + (trace * trace - 4.0 * lambda).max(0.0).sqrt())
    } else {
        lambda
    }
}
