//! The quicker roads, and the problems that once held solvers up, against plain arithmetic.

use std::sync::Arc;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use ndarray::{Array1, Array2, Axis};
use rand::Rng;
use risk_core::{GroupLasso, HalfSquared, LossKind, NewtonLoss, Poisson, Tweedie};
use risk_data::Dataset;
use risk_fit::{Estimator, Sweep};
use risk_grad::Samples;
use risk_optim::Solver;

use crate::support::{
    largest, normals, plain_loss, predictions, problem, random, read, table, target_of,
};

/// Nearly separable classes, from correlated features.
fn many_classes(rows: usize, classes: usize) -> (Array2<f64>, Array1<f64>) {
    let mut random = random(0);
    let centres = normals(&mut random, (classes, 30));
    let labels = Vec::from_iter((0..rows).map(|row| row % classes));
    let noise = normals(&mut random, (rows, 30)) + normals(&mut random, (rows, 1));
    (centres.select(Axis(0), &labels) + noise, labels.iter().map(|&class| class as f64).collect())
}

#[test]
fn scouts_lead_to_the_choice_of_full_fits() {
    let jobs = [
        (LossKind::Logistic, 0.0, problem(0, (400, 60), LossKind::Logistic, 1.0)),
        (LossKind::Poisson, 1.0, problem(1, (400, 60), LossKind::Poisson, 1.0)),
        (LossKind::Softmax, 0.0, many_classes(480, 12)),
    ];
    for (loss, l1_ratio, (x, y)) in jobs {
        let dataset = Dataset::new(x, y).unwrap();
        let sweep = || Sweep::new(Estimator { l1_ratio, ..Estimator::new(loss) });
        let lambdas = Vec::from_iter((0..30).map(|step| 0.75_f64.powi(step)));
        let scouted = sweep().lambdas(lambdas.clone()).run(&dataset).unwrap();
        // Ten λ at a time are all fitted in full.
        let in_full = |ten: &[f64]| sweep().lambdas(ten.to_vec()).run(&dataset).unwrap().path;
        let full = Vec::from_iter(lambdas.chunks(10).flat_map(in_full));
        let error = |point: &risk_fit::PathPoint| point.validation_error.value;
        let best = full.iter().min_by(|a, b| error(a).total_cmp(&error(b))).unwrap();
        let noise = best.validation_error.standard_error.unwrap();
        let simplest = full.iter().find(|point| error(point) <= error(best) + noise).unwrap();
        for (found, expected) in [(&scouted.least, best), (&scouted.one_standard_error, simplest)] {
            assert_eq!(found.lambda, expected.lambda, "{loss:?}");
            assert_relative_eq!(error(found), error(expected), max_relative = 1e-5);
        }
        for (found, expected) in scouted.path.iter().zip(&full) {
            assert_abs_diff_eq!(error(found), error(expected), epsilon = 0.05 * noise);
        }
    }
}

#[test]
fn many_classes_meet_the_conditions_of_an_optimum() {
    let ((x, y), lambda) = (many_classes(480, 12), 1e-3);
    let spreads = x.std_axis(Axis(0), 0.0);
    for l1_ratio in [0.0, 0.5, 1.0] {
        let estimator = Estimator { l1_ratio, ..Estimator::new(LossKind::Softmax) };
        let model =
            estimator.fit(&Dataset::new(x.view(), y.view()).unwrap(), lambda).unwrap().model;
        let mut slopes = model.predict(&x).unwrap();
        y.iter().enumerate().for_each(|(row, &class)| slopes[[row, class as usize]] -= 1.0);
        let gradient = slopes.t().dot(&(&x / &spreads)) / 480.0;
        assert!(largest(&slopes.mean_axis(Axis(0)).unwrap()) < 1e-7);
        for (slope, &weight) in gradient.iter().zip(&model.standardised_weights()) {
            let pull = slope + lambda * (1.0 - l1_ratio) * weight;
            let left = match weight {
                0.0 => (pull.abs() - lambda * l1_ratio).max(0.0),
                _ => pull + lambda * l1_ratio * weight.signum(),
            };
            assert!(left.abs() < 1e-7, "{l1_ratio}: {left}");
        }
    }
}

/// With more levels than any matrix may have. Each region holds whole shops, so the optimum is not unique.
#[test]
fn no_penalty_on_many_levels_gives_the_optimum_of_least_norm() {
    const SHOPS: usize = 6500;
    for loss in [LossKind::Squared, LossKind::Gamma] {
        let mut random = random(0);
        let sizes = normals(&mut random, (3 * SHOPS, 1)).remove_axis(Axis(1));
        let y = sizes.mapv(|size| target_of(loss, 0.3 * size + random.random::<f64>()));
        let text = table("size,shop,region,y", 3 * SHOPS, |row| {
            format!("{},s{},r{},{}", sizes[row], row % SHOPS, row % SHOPS % 3, y[row])
        });
        let dataset = read(&*text, "y").unwrap().0;
        let model = Estimator::new(loss).fit(&dataset, 0.0).unwrap().model;
        let (mut by_shop, mut by_size) = (vec![0.0; SHOPS], 0.0);
        for (row, mean) in predictions(&model, &text).unwrap().into_iter().enumerate() {
            let score = if loss == LossKind::Gamma { mean.ln() } else { mean };
            let slope = plain_loss(loss, ndarray::aview1(&[score]), y[row]).1[0];
            by_shop[row % SHOPS] += slope;
            by_size += slope * sizes[row];
        }
        assert!(largest(&by_shop) < 1e-6 && by_size.abs() < 1e-4, "{loss:?}");
        // Moving weight from a region to its shops changes no score, and must not shorten the weights.
        let (weights, mut excess) = (model.weights(), [0.0; 3]);
        for (name, weight) in model.feature_map().names().zip(&weights) {
            if let Some(shop) = name.strip_prefix("shop=s") {
                excess[shop.parse::<usize>().unwrap() % 3] += weight;
            } else if let Some(region) = name.strip_prefix("region=r") {
                excess[region.parse::<usize>().unwrap()] -= weight;
            }
        }
        assert!(largest(&excess) < 1e-6, "{loss:?}: {excess:?}");
    }
}

/// With one feature in each block, the active-set method of the lasso must agree.
#[test]
fn a_group_lasso_of_few_rows_at_a_tiny_lambda_is_the_lasso() {
    fn check(loss: &impl NewtonLoss, kind: LossKind, seed: u64) {
        let (x, y) = problem(seed, (12, 30), kind, 1.0);
        let samples = Samples::new(x.view(), y.view().insert_axis(Axis(1))).unwrap();
        let blocks =
            Solver { penalty: Arc::new(GroupLasso::new(1.0, 1.0).unwrap()), ..Solver::default() };
        let each = Solver {
            penalty: Arc::new(risk_core::ElasticNet::new(1.0, 1.0).unwrap()),
            ..Solver::default()
        };
        let [by_block, by_weight] =
            [blocks, each].map(|solver| solver.fit(loss, &samples, 1e-6).unwrap());
        assert_relative_eq!(by_block.value.penalty, by_weight.value.penalty, max_relative = 1e-4);
    }
    for seed in 0..5 {
        check(&HalfSquared, LossKind::Squared, seed);
        check(&Poisson, LossKind::Poisson, seed);
        check(&Tweedie::new(1.05).unwrap(), LossKind::Tweedie, seed);
    }
}

/// The penalty of the weight that is held is then far above all the loss.
#[test]
fn a_bound_far_from_zero_is_an_offset() {
    for seed in 0..20 {
        let (x, y) = problem(seed, (30, 4), LossKind::Tweedie, 1.0);
        let y = 1e-6 * y.insert_axis(Axis(1));
        let held = 3.0 / x.column(3).std(0.0);
        let mut bounds = vec![[f64::NEG_INFINITY, f64::INFINITY]; 4];
        bounds[3] = [held, held];
        let (loss, offsets) = (Tweedie::new(1.05).unwrap(), held * &x.column(3));
        let bounded = Solver { bounds, ..Solver::default() };
        let found = bounded.fit(&loss, &Samples::new(x.view(), y.view()).unwrap(), 1.0).unwrap();
        let rest = Samples::new(x.slice(ndarray::s![.., ..3]), y.view()).unwrap();
        let expected = Solver::default()
            .fit(&loss, &rest.with_offsets(offsets.as_slice().unwrap()).unwrap(), 1.0)
            .unwrap();
        assert_abs_diff_eq!(found.model.bias_of(0), expected.model.bias_of(0), epsilon = 1e-5);
    }
}

#[test]
fn ridge_by_eliminating_levels_has_the_curve_of_single_fits() {
    let mut random = random(0);
    let mut text = "shop,region,size,w,fold,y\n".to_owned();
    for row in 0..12_000 {
        // Some shops are in one fold alone, each is in one region, and some sizes are missing.
        let shop = (random.random::<f64>().powi(2) * 2500.0) as usize;
        let (size, noise) = (random.random::<f64>(), random.random::<f64>());
        let (y, cell) = ((shop % 7) as f64 / 3.0 + size + 3.0 * noise, 1000.0 + size);
        let cell = if row % 9 == 0 { String::new() } else { cell.to_string() };
        text += &format!("s{shop},r{},{cell},{},{},{y}\n", shop % 5, 1 + row % 2, row % 3);
    }
    let roles = risk_data::ColumnRoles {
        features: Some(["shop", "region", "size"].map(String::from).into()),
        row_weights: Some("w".to_owned()),
        fold: Some("fold".to_owned()),
        ..risk_data::ColumnRoles::target("y")
    };
    let dataset = crate::support::read_with(text, &roles).unwrap();
    let sweep =
        |lambdas: &[f64]| Sweep::ridge().audit(false).lambdas(lambdas).run(&dataset).unwrap();
    let direct = sweep(&[1e-2, 1e-4, 1e-7]);
    assert!(direct.model().certificate().gap_bound.unwrap() < 1e-9);
    for point in &direct.path {
        // One λ alone is solved by steps, with a certificate.
        let by_steps = sweep(&[point.lambda]).path[0];
        assert_relative_eq!(
            point.validation_error.value,
            by_steps.validation_error.value,
            max_relative = 1e-5
        );
        assert_relative_eq!(point.train_error, by_steps.train_error, max_relative = 1e-5);
    }
}

#[test]
fn a_default_cox_sweep_ends_where_a_column_orders_the_events() {
    for seed in 0..6 {
        let x = normals(&mut random(seed), (90, 6));
        let times =
            Array1::from_iter(x.rows().into_iter().map(|row| (row[0] + row[1] / 9.0).exp()));
        let happened = Vec::from_iter((0..90).map(|row| row % 3 > 0));
        let dataset =
            Dataset::new(x, times).unwrap().with_events(risk_fit::Events::new(&happened)).unwrap();
        let outcome = Sweep::new(Estimator { l1_ratio: 1.0, ..Estimator::new(LossKind::Cox) })
            .run(&dataset)
            .unwrap();
        assert!(outcome.model().weights()[[0, 0]] < -5.0);
        assert!(outcome.model().certificate().gap_bound.unwrap() < 1e-6);
    }
}
