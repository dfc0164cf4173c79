//! Curvature from products with the Hessian alone, for problems too large to decompose.

use ndarray::Array2;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use risk_core::{HalfSquared, L2};
use risk_grad::vector::{add_scaled, dot};
use risk_grad::{Affine, Objective, Samples};

use crate::OptimError;
use crate::decompose::symmetric_eigen;

const LANCZOS_STEPS: usize = 100;

/// In k steps a Chebyshev polynomial lifts L above every eigenvalue this share below it by about
/// exp(2k·√0.02) ≈ 1e12. So Lanczos falls short only if the random start has less than about 1e-11
/// of the top eigenvector, which has a chance of about √d·1e-11.
const LANCZOS_MARGIN: f64 = 0.02;

const MAX_CONJUGATE_STEPS: usize = 500;

/// An upper bound on the largest eigenvalue of \[X 1\]ᵀ\[X 1\]/N + λ·diag(1, …, 1, 0).
pub(super) fn smoothness_bound(
    samples: &Samples,
    lambda: f64,
    bias: bool,
) -> Result<f64, OptimError> {
    // With zero targets, the gradient at v is Hv.
    let zeros = Array2::zeros((samples.rows(), 1));
    let hessian =
        Objective::new(samples.with_targets(zeros.view())?, HalfSquared, L2::new(lambda)?);
    let (mut vector, mut random) =
        (Affine::zeros(1, samples.features(), bias), ChaCha8Rng::seed_from_u64(0));
    for entry in vector.parameters_mut() {
        // Box–Muller: normal entries make the direction uniform, as the bound assumes.
        let (radius, turn): (f64, f64) = (1.0 - random.random::<f64>(), random.random());
        *entry = (-2.0 * radius.ln()).sqrt() * (std::f64::consts::TAU * turn).cos();
    }
    let (mut previous, mut tridiagonal) =
        (vector.zeros_like(), Array2::zeros((LANCZOS_STEPS, LANCZOS_STEPS)));
    for k in 0..LANCZOS_STEPS {
        let length = vector.norm();
        if k > 0 {
            if length <= 1e-12 * tridiagonal[[0, 0]] {
                break;
            }
            tridiagonal[[k, k - 1]] = length;
        }
        vector.parameters_mut().iter_mut().for_each(|entry| *entry /= length);
        let mut next = hessian.value_and_gradient(&vector)?.1;
        tridiagonal[[k, k]] = dot(next.parameters(), vector.parameters());
        add_scaled(next.parameters_mut(), -tridiagonal[[k, k]], vector.parameters());
        add_scaled(next.parameters_mut(), -length, previous.parameters());
        previous = std::mem::replace(&mut vector, next);
    }
    Ok(symmetric_eigen(tridiagonal.view())?.0[0] / (1.0 - LANCZOS_MARGIN))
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

/// The ridge optimum, approximately, by conjugate gradients.
pub(super) fn approximate_optimum(
    samples: &Samples,
    lambda: f64,
    bias: bool,
) -> Result<Affine, OptimError> {
    let (penalty, zeros) = (L2::new(lambda)?, Array2::zeros(samples.y().dim()));
    let hessian = Objective::new(samples.with_targets(zeros.view())?, HalfSquared, penalty);
    let mut model = Affine::zeros(samples.outputs(), samples.features(), bias);
    let mut gradient = Objective::new(*samples, HalfSquared, penalty).value_and_gradient(&model)?.1;
    let (mut direction, enough) = (gradient.clone(), 1e-6 * gradient.norm());
    for _ in 0..MAX_CONJUGATE_STEPS {
        let before = gradient.norm();
        if before <= enough {
            break;
        }
        let curved = hessian.value_and_gradient(&direction)?.1;
        let length = before * before / dot(direction.parameters(), curved.parameters());
        add_scaled(model.parameters_mut(), -length, direction.parameters());
        add_scaled(gradient.parameters_mut(), -length, curved.parameters());
        let kept = (gradient.norm() / before).powi(2);
        direction
            .parameters_mut()
            .iter_mut()
            .zip(gradient.parameters())
            .for_each(|(entry, slope)| *entry = slope + kept * *entry);
    }
    Ok(model)
}
