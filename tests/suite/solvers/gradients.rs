//! The fused gradient and the VJP.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use ndarray::{Array2, ShapeBuilder, s};
use rand::Rng;
use risk_core::{HalfSquared, L2, Loss, Reduction};
use risk_fit::{Dataset, Estimator, LossKind, Sweep};
use risk_grad::{Affine, GradientCheck, GradientVerdict, Objective, Samples};

use crate::support::{LOSSES, normals, on_threads, problem, random};

fn random_model(seed: u64, outputs: usize, features: usize, bias: bool) -> Affine {
    let mut model = Affine::zeros(outputs, features, bias);
    let values = 0.3 * normals(&mut random(seed), (1, model.parameters().len()));
    model.parameters_mut().copy_from_slice(values.as_slice().unwrap());
    model
}

fn check_against_differences(loss: impl Loss) {
    for seed in 0..40 {
        let mut random = random(seed);
        let (rows, features, outputs) =
            (random.random_range(1..30), random.random_range(1..20), random.random_range(1..8));
        let x = normals(&mut random, (rows, features));
        let y = Array2::from_shape_fn((rows, outputs), |(row, output)| {
            f64::from(row % outputs == output)
        });
        let weights: Vec<f64> = (0..rows).map(|_| random.random_range(0.1..3.0)).collect();
        let samples = Samples::new(x.view(), y.view()).unwrap();
        let samples = if seed % 2 == 0 { samples } else { samples.weighted(&weights).unwrap() };
        let reduction = if seed % 3 == 0 { Reduction::Sum } else { Reduction::Mean };
        let objective =
            Objective::new(samples, &loss, L2::new(0.3).unwrap()).with_reduction(reduction);
        let model = random_model(seed, outputs, features, seed % 5 != 0);
        let value = |parameters: &[f64]| {
            let mut moved = model.clone();
            moved.parameters_mut().copy_from_slice(parameters);
            objective.value_and_gradient(&moved).unwrap().0.total()
        };
        let gradient = objective.value_and_gradient(&model).unwrap().1;
        let verdict =
            GradientCheck::default().run(value, model.parameters(), gradient.parameters());
        assert_eq!(verdict, Ok(GradientVerdict::Agrees), "seed {seed}");
    }
}

#[test]
fn gradients_match_finite_differences() {
    for &kind in crate::support::LOSSES {
        check_against_differences(&*crate::support::plain_spec(kind).build());
    }
}

#[test]
fn the_vjp_is_the_adjoint_of_the_derivative() {
    for seed in 0..50 {
        let mut random = random(seed);
        let (rows, features, outputs) =
            (random.random_range(1..9), random.random_range(1..9), random.random_range(1..5));
        let (model, change) = (
            random_model(seed, outputs, features, true),
            random_model(seed + 99, outputs, features, true),
        );
        let [x, dx] = [0; 2].map(|_| normals(&mut random, (rows, features)));
        let upstream = normals(&mut random, (rows, outputs));
        let dz =
            x.dot(&change.weights().t()) + change.bias().unwrap() + dx.dot(&model.weights().t());
        let vjp = model.vjp(x.view(), upstream.view()).unwrap();
        let pulled_back = (vjp.weights * change.weights()).sum()
            + vjp.bias.unwrap().dot(&change.bias().unwrap())
            + (vjp.inputs * dx).sum();
        assert_relative_eq!(
            (upstream * dz).sum(),
            pulled_back,
            epsilon = 1e-12,
            max_relative = 1e-12
        );
    }
}

#[test]
fn every_memory_layout_gives_the_same_answer() {
    for &loss in LOSSES {
        let (x, y) = problem(1, (90, 7), loss, 1.0);
        let mut by_column = Array2::zeros(x.raw_dim().f());
        by_column.assign(&x);
        let mut padded = Array2::zeros((180, 21));
        padded.slice_mut(s![..;2, ..;3]).assign(&x);
        let backwards = x.slice(s![..;-1, ..;-1]).as_standard_layout().into_owned();
        let answers = [
            x.view(),
            by_column.view(),
            padded.slice(s![..;2, ..;3]),
            backwards.slice(s![..;-1, ..;-1]),
        ]
        .map(|x| {
            let targets = y.view().insert_axis(ndarray::Axis(1));
            let objective =
                Objective::new(Samples::new(x, targets).unwrap(), HalfSquared, L2::default());
            let model =
                Estimator::new(loss).fit(&Dataset::new(x, y.view()).unwrap(), 0.05).unwrap().model;
            (
                objective.value_and_gradient(&random_model(0, 1, 7, true)).unwrap(),
                model.standardised_weights(),
            )
        });
        for (gradient, weights) in &answers[1..] {
            assert_eq!(*gradient, answers[0].0);
            assert_abs_diff_eq!(*weights, answers[0].1, epsilon = 1e-6);
        }
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    let cases = [
        (LossKind::Squared, 0.0, (20_000, 40)),
        (LossKind::Squared, 1.0, (60, 900)),
        (LossKind::Logistic, 0.5, (9_000, 30)),
        (LossKind::Softmax, 0.0, (9_000, 30)),
    ];
    for (loss, l1_ratio, shape) in cases {
        let (x, y) = problem(2, shape, loss, 0.5);
        let [one, two, five] = [1, 2, 5].map(|threads| {
            on_threads(threads, || {
                let sweep =
                    Sweep::new(Estimator { l1_ratio, ..Estimator::new(loss) }).lambdas([0.1, 0.02]);
                let outcome = sweep.run(&Dataset::new(x.view(), y.view()).unwrap()).unwrap();
                (outcome.model().to_json(), outcome.path, outcome.test)
            })
        });
        assert!(one == two && one == five, "{loss:?} on {shape:?}");
    }
}
