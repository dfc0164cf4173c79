//! Problems whose every fit is hard work: a robust loss, skewed columns, classes that separate.

use std::sync::Arc;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use ndarray::{Array1, Array2, Axis, s};
use rand::Rng;
use risk_core::{ElasticNet, GroupLasso, NewtonLoss, Quantile};
use risk_data::Dataset;
use risk_fit::{Estimator, Huber, LossKind, PathPoint, Sweep};
use risk_grad::Samples;
use risk_optim::Solver;

use crate::support::{fit_of, huber, largest, normals, predictions, problem, random, read, table};

fn error(point: &PathPoint) -> f64 {
    point.validation_error.value
}

#[test]
fn laboured_scouts_choose_about_as_well_as_full_fits() {
    let (x, y) = problem(0, (400, 250), LossKind::Quantile, 1.0);
    let dataset = Dataset::new(x, y).unwrap();
    let lambdas = Vec::from_iter((0..40).map(|step| 0.2 * 0.88_f64.powi(step)));
    for loss in [LossKind::Quantile.into(), huber(0.05)] {
        let estimator = Estimator { l1_ratio: 1.0, ..Estimator::new(loss) };
        let sweep = |lambdas: &[f64]| {
            let sweep = Sweep::new(estimator).folds(3).audit(false);
            sweep.lambdas(lambdas).run(&dataset).unwrap()
        };
        // Ten λ at a time are all fitted in full.
        let full = Vec::from_iter(lambdas.chunks(10).flat_map(|ten| sweep(ten).path));
        let best = full.iter().min_by(|a, b| error(a).total_cmp(&error(b))).unwrap();
        let found = sweep(&lambdas).best;
        let own = full.iter().find(|point| point.lambda == found.lambda).unwrap();
        let noise = best.validation_error.standard_error.unwrap();
        assert!(error(own) <= error(best) + 0.25 * noise, "{loss:?}");
        assert!((error(&found) - error(own)).abs() <= 0.25 * noise, "{loss:?}");
    }
}

/// The target is the small difference of two columns, so the curve first rises as the others fit noise.
#[test]
fn haste_does_not_miss_a_valley_beyond_a_hill() {
    let mut random = random(0);
    let mut x = normals(&mut random, (600, 250));
    let y = normals(&mut random, (600, 1)).remove_axis(Axis(1));
    let twin = &x.column(0) + 0.003 * &y;
    x.column_mut(1).assign(&twin);
    let y = y + 0.1 * &normals(&mut random, (600, 1)).column(0);
    let estimator = Estimator { l1_ratio: 1.0, ..Estimator::new(LossKind::Quantile) };
    let lambdas = Vec::from_iter((0..60).map(|step| 0.1 * 0.85_f64.powi(step)));
    let outcome = Sweep::new(estimator).folds(3).lambdas(lambdas);
    let outcome = outcome.run(&Dataset::new(x, y).unwrap()).unwrap();
    assert!(outcome.path.iter().any(|point| error(point) > 1.1 * outcome.bias_only.value));
    assert!(error(&outcome.best) < 0.3 * outcome.bias_only.value);
}

/// As a table of populations has: each column spans six factors of ten, and is nearly the one before it.
fn skewed(seed: u64, rows: usize, columns: usize) -> (Array2<f64>, Array1<f64>) {
    let mut random = random(seed);
    let mut x = 0.01 * normals(&mut random, (rows, columns + 1));
    x.column_mut(0).mapv_inplace(|value| 300.0 * value);
    x.accumulate_axis_inplace(Axis(1), |&before, own| *own += before);
    let x = x.exp();
    (x.slice(s![.., ..columns]).to_owned(), x.column(columns).to_owned())
}

#[test]
fn huber_on_skewed_columns_meets_the_conditions_of_an_optimum() {
    let ((x, y), delta, lambda) = (skewed(0, 500, 15), 0.01, 1e-6);
    let standardised = (&x - &x.mean_axis(Axis(0)).unwrap()) / x.std_axis(Axis(0), 0.0);
    for l1_ratio in [0.0, 1.0] {
        let estimator = Estimator { l1_ratio, ..Estimator::new(huber(delta)) };
        let dataset = Dataset::new(x.view(), y.view()).unwrap();
        let model = estimator.fit(&dataset, lambda).unwrap().model;
        let errors = &model.predict(&x).unwrap().column(0) - &y;
        let gradient = errors.clamp(-delta, delta).dot(&standardised) / 500.0;
        for (slope, &weight) in gradient.iter().zip(&model.standardised_weights()) {
            let pull = slope + lambda * (1.0 - l1_ratio) * weight;
            let left = match weight {
                0.0 => (pull.abs() - lambda * l1_ratio).max(0.0),
                _ => pull + lambda * l1_ratio * weight.signum(),
            };
            assert!(left.abs() < 1e-3 * lambda, "{l1_ratio}: {left}");
        }
    }
}

/// With one feature in each block, the active-set method of the lasso must agree.
#[test]
fn a_robust_group_lasso_of_a_nearly_exact_fit_is_the_lasso() {
    fn check(loss: &impl NewtonLoss, x: &Array2<f64>, y: &Array1<f64>, lambda: f64) {
        let samples = Samples::new(x.view(), y.view().insert_axis(Axis(1))).unwrap();
        let blocks =
            Solver { penalty: Arc::new(GroupLasso::new(1.0, 1.0).unwrap()), ..Solver::default() };
        let each =
            Solver { penalty: Arc::new(ElasticNet::new(1.0, 1.0).unwrap()), ..Solver::default() };
        let [by_block, by_weight] =
            [blocks, each].map(|solver| solver.fit(loss, &samples, lambda).unwrap());
        assert_relative_eq!(by_block.value.total(), by_weight.value.total(), max_relative = 1e-4);
    }
    for seed in 0..20 {
        let (x, noise) = problem(seed, (60, 6), LossKind::Squared, 0.0);
        let y = x.sum_axis(Axis(1)) + 1e-5 * noise;
        check(&Huber::new(1e-5).unwrap(), &x, &y, 1e-7);
        let (x, y) = skewed(seed, 90, 10);
        check(&Quantile::new(0.5).unwrap(), &x, &y, 1e-4);
    }
}

#[test]
fn a_lasso_sweep_of_separable_classes_finds_their_border() {
    for seed in 0..4 {
        let x = normals(&mut random(seed), (1000, 60));
        let y = x.column(0).mapv(|value| f64::from(value > 0.0));
        let estimator = Estimator { l1_ratio: 1.0, ..Estimator::new(LossKind::Logistic) };
        let outcome = Sweep::new(estimator).run(&Dataset::new(x, y).unwrap()).unwrap();
        let weights = outcome.model().weights().to_owned();
        assert!(weights[[0, 0]] > 10.0 * largest(weights.slice(s![0, 1..])));
    }
}

/// Each region holds whole shops, so least squares gives each row its shop's mean.
#[test]
fn nested_levels_with_no_penalty_fit_the_means_of_the_finest() {
    const SHOPS: usize = 120;
    let mut random = random(0);
    let y = Array2::from_shape_simple_fn((20, SHOPS), || random.random::<f64>());
    let text = table("shop,region,y", y.len(), |row| {
        format!("s{},r{},{}", row % SHOPS, row % SHOPS % 7, y[[row / SHOPS, row % SHOPS]])
    });
    let dataset = read(&*text, "y").unwrap().0;
    let model = Estimator::default().fit(&dataset, 0.0).unwrap().model;
    let means = y.mean_axis(Axis(0)).unwrap();
    for (row, found) in predictions(&model, &text).unwrap().into_iter().enumerate() {
        assert_relative_eq!(found, means[row % SHOPS], max_relative = 1e-10);
    }
    assert!(largest(model.weights()) < 1.0);
}

/// With few features in the truth the best model is small. With many, it is among the crowded ones.
#[test]
fn a_wide_grid_ends_early_only_past_its_best() {
    for (true_features, ends_early) in [(5, true), (150, false)] {
        let mut random = random(0);
        let x = normals(&mut random, (600, 600));
        let noise = normals(&mut random, (600, 1)).remove_axis(Axis(1));
        let y = x.slice(s![.., ..true_features]).sum_axis(Axis(1)) + noise;
        let dataset = Dataset::new(x, y).unwrap();
        let estimator = Estimator { l1_ratio: 1.0, ..Estimator::new(LossKind::Quantile) };
        let sweep = Sweep::new(estimator).folds(3).audit(false);
        let own = sweep.run(&dataset).unwrap();
        if ends_early {
            assert!(own.path.len() < 100);
        } else {
            assert!(own.best.nonzero_weights > 150.0);
        }
        // A caller's grid is always covered.
        let (first, ratio) = (own.path[0].lambda, own.path[1].lambda / own.path[0].lambda);
        let lambdas = Vec::from_iter((0..100).map(|step| first * ratio.powi(step)));
        let whole = sweep.lambdas(lambdas).run(&dataset).unwrap();
        assert_eq!(whole.path.len(), 100);
        let noise = whole.best.validation_error.standard_error.unwrap();
        assert!(error(&own.best) <= error(&whole.best) + 0.25 * noise, "{true_features}");
    }
}

/// Only terms that a search found are cut to their strongest directions. Here each of 900 cells needs its own.
#[test]
fn a_named_interaction_stays_whole_under_a_robust_loss() {
    let mut random = random(0);
    let (effects, noise) = (normals(&mut random, (30, 30)), normals(&mut random, (3600, 1)));
    let cell = |row: usize| [row % 30, row / 30 % 30];
    let text = table("a,b,y", noise.len(), |row| {
        let [a, b] = cell(row);
        format!("a{a},b{b},{}", effects[[a, b]] + 0.01 * noise[[row, 0]])
    });
    let model = fit_of(&text, &[("interact", "a:b"), ("loss", "huber"), ("huber_delta", "0.1")]);
    let found = predictions(&model, &text).unwrap();
    for (row, found) in found.into_iter().enumerate() {
        assert_abs_diff_eq!(found, effects[cell(row)], epsilon = 0.1);
    }
}
