//! Each method is the plan for some problem, and reaches the optimum there.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis, array};
use rand::Rng;
use risk_core::{ElasticNet, LossKind};
use risk_grad::{Batch, Loadings, Rows, Samples, Shape, SparseRows, View};
use risk_optim::{Algorithm, Demand, Path, Plan, Solver, Start};

use crate::support::{largest, plain_loss, plain_spec, problem, random};

const LAMBDA: f64 = 0.05;

/// A loss, an L1 ratio and a shape for which `algorithm` is to be chosen. A new one does not compile until it is here.
fn problem_for(algorithm: Algorithm) -> (LossKind, f64, (usize, usize)) {
    match algorithm {
        Algorithm::Spectral => (LossKind::Squared, 0.0, (200, 10)),
        Algorithm::ActiveSet => (LossKind::Squared, 1.0, (200, 10)),
        Algorithm::WorkingSet => (LossKind::Logistic, 1.0, (60, 500)),
        Algorithm::Rotated => (LossKind::Logistic, 0.0, (30, 80)),
        Algorithm::Newton { start: Start::Gram, .. } => (LossKind::Poisson, 0.0, (200, 10)),
        Algorithm::Newton { start: Start::Sample, .. } => {
            unreachable!("it needs rows with loadings, and has its own test below")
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

struct MixedRows<'a> {
    shape: Shape,
    whole: Batch<'a>,
}

impl MixedRows<'_> {
    const BATCH_ROWS: usize = 1000;
}

impl Rows for MixedRows<'_> {
    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn batches(&self) -> usize {
        self.shape.rows.div_ceil(Self::BATCH_ROWS)
    }

    fn held_batch(&self, index: usize) -> Option<Batch<'_>> {
        Some(self.whole.stretch(index, Self::BATCH_ROWS))
    }
}

#[test]
fn many_mixed_features_start_from_a_sample_and_meet_the_optimality_conditions() {
    // Each row has one stored column, and each three of those load on the same three features.
    const MIXTURES: [[f64; 3]; 3] = [[1.0, 0.5, 0.0], [0.5, 1.0, 0.25], [0.0, 0.25, 1.0]];
    let (rows, features, lambda) = (100_000, 300, 1e-4);
    let first = |column: usize| column - column % 3;
    let mut loadings = Loadings::default();
    for column in 0..features {
        loadings.push(first(column), MIXTURES[column % 3]);
    }
    let mut random = random(1);
    let indices = Vec::from_iter((0..rows).map(|_| random.random_range(0..features as u32)));
    let (starts, values) = (Vec::from_iter(0..=rows), vec![1.0; rows]);
    let y = Array2::from_shape_fn((rows, 1), |(row, _)| {
        f64::from(indices[row] % 7) + random.random_range(-1.0..1.0)
    });
    let no_numbers = Array2::zeros((rows, 0));
    let stored = SparseRows { starts: &starts, indices: &indices, values: &values };
    let shape = Shape {
        rows,
        parts: 1,
        sparse: features,
        sparse_values: 3 * rows,
        loadings: Some(Arc::new(loadings)),
        stored_values: rows,
        outputs: 1,
        ..Shape::default()
    };
    let whole = Batch::new(no_numbers.view(), stored, y.view());
    let view = View::of(Arc::new(MixedRows { shape, whole }));

    let solver = Solver { standardize: false, ..Solver::default() };
    let loss = plain_spec(LossKind::Squared).build();
    let plan = Plan::choose(&solver, &*loss, view.shape(), Demand::one_fit(lambda), usize::MAX);
    assert!(matches!(plan.algorithm, Algorithm::Newton { start: Start::Sample, .. }));

    let fit = view.run(async { Path::start(&solver, loss, &view, plan).await?.fit(lambda).await });
    let model = fit.unwrap().model;
    let weights = model.weights().row(0).to_vec();
    let mut violations = Vec::from_iter(weights.iter().map(|weight| lambda * weight).chain([0.0]));
    for (&column, &target) in indices.iter().zip(&y) {
        let row = (first(column as usize)..).zip(MIXTURES[column as usize % 3]);
        let score = model.bias_of(0) + row.clone().map(|(j, x)| weights[j] * x).sum::<f64>();
        let slope = plain_loss(LossKind::Squared, array![score].view(), target).1[0] / rows as f64;
        for (j, x) in row.chain([(features, 1.0)]) {
            violations[j] += slope * x;
        }
    }
    assert!(largest(&violations) < 1e-5, "{}", largest(&violations));
}
