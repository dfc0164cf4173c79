//! Each method is the plan for some problem, and reaches the optimum there.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis};
use risk_core::{ElasticNet, LossKind};
use risk_grad::Samples;
use risk_optim::{Algorithm, Demand, Plan, Solver, Start};

use crate::support::{largest, plain_loss, plain_spec, problem};

const LAMBDA: f64 = 0.05;

/// A loss, an L1 ratio and a shape for which `algorithm` is to be chosen. A new one does not compile until it is here.
fn problem_for(algorithm: Algorithm) -> (LossKind, f64, (usize, usize)) {
    match algorithm {
        Algorithm::Spectral => (LossKind::Squared, 0.0, (200, 10)),
        Algorithm::ActiveSet => (LossKind::Squared, 1.0, (200, 10)),
        Algorithm::WorkingSet => (LossKind::Logistic, 1.0, (60, 500)),
        Algorithm::Rotated => (LossKind::Logistic, 0.0, (30, 80)),
        Algorithm::Newton { start: Start::Gram | Start::Sample, .. } => {
            (LossKind::Poisson, 0.0, (200, 10))
        }
        Algorithm::Newton { start: Start::Hessian, .. } => (LossKind::Logistic, 0.5, (200, 10)),
        Algorithm::Newton { start: Start::Diagonal, .. } => (LossKind::Logistic, 0.0, (800, 700)),
    }
}

#[test]
fn every_algorithm_is_planned_and_meets_the_optimality_conditions() {
    let newtons = [Start::Diagonal, Start::Gram, Start::Hessian]
        .map(|start| Algorithm::Newton { start, may_form_hessian: true });
    let others =
        [Algorithm::Spectral, Algorithm::ActiveSet, Algorithm::WorkingSet, Algorithm::Rotated];
    for algorithm in others.into_iter().chain(newtons) {
        let (kind, l1_ratio, shape) = problem_for(algorithm);
        let (x, y) = problem(1, shape, kind, 0.0);
        let targets = y.view().insert_axis(Axis(1));
        let samples = Samples::new(x.view(), targets).unwrap();
        let penalty = Arc::new(ElasticNet::new(1.0, l1_ratio).unwrap());
        let solver = Solver { penalty, standardize: false, ..Solver::default() };
        let loss = plain_spec(kind).build();
        let plan = Plan::choose(
            &solver,
            &*loss,
            samples.view().shape(),
            Demand::one_fit(LAMBDA),
            usize::MAX,
        );
        assert_eq!(plan.algorithm, algorithm);

        let model = solver.fit(&&*loss, &samples, LAMBDA).unwrap().model;
        let scores: Array2<f64> = x.dot(&model.weights().t()) + model.bias_of(0);
        let slopes = Array1::from_shape_fn(y.len(), |row| {
            plain_loss(kind, scores.row(row), y[row]).1[0] / y.len() as f64
        });
        let mut violations = vec![slopes.sum()];
        for (slope, &weight) in slopes.dot(&x).into_iter().zip(model.weights()) {
            violations.push(if weight == 0.0 {
                (slope.abs() - LAMBDA * l1_ratio).max(0.0)
            } else {
                slope + LAMBDA * ((1.0 - l1_ratio) * weight + l1_ratio * weight.signum())
            });
        }
        assert!(largest(&violations) < 1e-5, "{algorithm:?}: {}", largest(&violations));
    }
}
