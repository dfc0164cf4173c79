//! Every loss with every penalty, checked by code that shares nothing with the solvers.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis};
use rand::Rng;
use rand::seq::SliceRandom;
use risk_core::NewtonLoss;
use risk_fit::{Dataset, Estimator, LossKind, Model, Sweep};
use risk_grad::Samples;
use risk_optim::{Algorithm, Demand, Fit, OptimError, Path, Plan, Solver, Start};

use crate::support::{LOSSES, largest, plain_loss, plain_spec, problem, random};

fn estimator(loss: LossKind, l1_ratio: f64) -> Estimator {
    Estimator { l1_ratio, ..Estimator::new(plain_spec(loss)) }
}

fn every_objective() -> impl Iterator<Item = (LossKind, f64)> {
    LOSSES.iter().copied().flat_map(|loss| [0.0, 0.5, 1.0].map(|l1_ratio| (loss, l1_ratio)))
}

/// The objective, and the largest violation of the optimality conditions on the standardised scale.
fn examine(model: &Model, x: &Array2<f64>, y: &Array1<f64>) -> (f64, f64) {
    let settings = model.settings();
    let centred =
        if settings.estimator.bias { x - x.mean_axis(Axis(0)).unwrap() } else { x.clone() };
    let scales = centred.pow2().mean_axis(Axis(0)).unwrap().sqrt();
    let units =
        if settings.estimator.standardize { scales.clone() } else { Array1::ones(x.ncols()) };
    let scores = x.dot(&model.weights().t()) + model.bias();
    let (mut value, mut slopes) = (0.0, Array2::zeros(scores.dim()));
    for (row, scores) in scores.outer_iter().enumerate() {
        let (loss, slope) = plain_loss(settings.loss(), scores, y[row]);
        value += loss / y.len() as f64;
        slopes.row_mut(row).assign(&(slope / y.len() as f64));
    }
    let mut violation =
        if settings.estimator.bias { largest(&slopes.sum_axis(Axis(0))) } else { 0.0 };
    let (l1, l2) = (
        settings.lambda * settings.estimator.l1_ratio,
        settings.lambda * (1.0 - settings.estimator.l1_ratio),
    );
    for ((output, feature), slope) in slopes.t().dot(&centred).indexed_iter() {
        let (weight, slope) =
            (model.weights()[[output, feature]] * units[feature], slope / units[feature]);
        value += l1 * weight.abs() + 0.5 * l2 * weight * weight;
        let residual = if weight == 0.0 {
            slope.abs() - l1
        } else {
            (slope + l2 * weight + l1 * weight.signum()).abs()
        };
        violation = violation.max(residual * units[feature] / scales[feature]);
    }
    (value, violation)
}

#[test]
fn the_optimality_conditions_hold() {
    for ((loss, l1_ratio), seed) in
        every_objective().flat_map(|objective| (0..24).map(move |seed| (objective, seed)))
    {
        let mut random = random(seed);
        let shape =
            [(60, 4), (200, 15), (25, 40), (30, 450), (8, 2), (1500, 25)][seed as usize % 6];
        let (mut x, y) = problem(seed, shape, loss, if seed % 4 == 3 { 1.5 } else { 3.0 });
        if seed % 5 == 0 {
            let copy = x.column(0).to_owned();
            x.column_mut(1).assign(&copy);
        }
        let estimator = Estimator {
            bias: seed % 7 != 1,
            standardize: seed % 4 != 3,
            ..estimator(loss, l1_ratio)
        };
        let lambda = 10_f64.powf(random.random_range(-4.0..-0.5));
        let context = format!("{loss:?}, L1 ratio {l1_ratio}, seed {seed}, λ {lambda}");
        let model = estimator
            .fit(&Dataset::new(x.view(), y.view()).unwrap(), lambda)
            .expect(&context)
            .model;
        let ((value, violation), certificate) = (examine(&model, &x, &y), model.certificate());
        assert!(violation < 1e-5, "{context}: violated by {violation}");
        assert!((value - certificate.objective()).abs() < 1e-10, "{context}");
        assert!(certificate.gap_bound.unwrap() < 1e-9, "{context}");
    }
}

/// A fit by quasi-Newton steps, even where a direct method would take none.
fn by_steps(
    solver: &Solver,
    loss: &Arc<dyn NewtonLoss>,
    samples: &Samples,
) -> Result<Fit, OptimError> {
    let view = samples.view();
    let mut plan = Plan::choose(solver, &**loss, view.shape(), Demand::one_fit(0.01), usize::MAX);
    if !matches!(plan.algorithm, Algorithm::Newton { .. }) {
        plan.algorithm = Algorithm::Newton { start: Start::Diagonal, may_form_hessian: false };
    }
    view.run(async { Path::start(solver, Arc::clone(loss), &view, plan).await?.fit(0.01).await })
}

fn cut_short(kind: LossKind) {
    let built = plain_spec(kind).build();
    let loss = &&*built;
    let mut stopped = 0;
    for seed in 0..36 {
        let (x, y) = problem(seed, (50, 6), kind, 2.0);
        let outputs = if kind == LossKind::Softmax { 3 } else { 1 };
        let y = Array2::from_shape_fn((50, outputs), |(row, class)| {
            if outputs == 1 { y[row] } else { f64::from(y[row] == class as f64) }
        });
        let samples = Samples::new(x.view(), y.view()).unwrap();
        let solver = Solver {
            penalty: Arc::new(
                risk_core::ElasticNet::new(1.0, [0.0, 0.5, 1.0][seed as usize % 3]).unwrap(),
            ),
            bias: seed % 4 > 0,
            ..Solver::default()
        };
        let least = solver.fit(loss, &samples, 0.01).unwrap().value.total();
        for max_steps in 0..5 {
            let fit = match by_steps(&Solver { max_steps, ..solver.clone() }, &built, &samples) {
                Err(OptimError::NotCertified { best }) => *best,
                fit => fit.unwrap(),
            };
            let gap = fit.value.total() - least;
            stopped += usize::from(gap > 1e-6);
            assert!(
                fit.gap_bound.unwrap() >= gap - 1e-14,
                "{kind:?}, seed {seed}, {max_steps} steps"
            );
        }
    }
    assert!(stopped > 30, "{kind:?}: only {stopped} runs were short of the optimum");
}

#[test]
fn the_gap_bound_holds_on_runs_cut_short() {
    for &loss in LOSSES {
        cut_short(loss);
    }
}

#[test]
fn an_elastic_net_with_thousands_of_weights_is_solved_without_a_hessian() {
    let (x, _) = problem(0, (40, 390), LossKind::Softmax, 0.0);
    let y = Array1::from_shape_fn(40, |row| (row % 4) as f64);
    let dataset = Dataset::new(x.view(), y.view()).unwrap();
    let model = estimator(LossKind::Softmax, 0.1).fit(&dataset, 0.05).unwrap().model;
    assert!(examine(&model, &x, &y).1 < 1e-6 && largest(model.weights()) > 0.0);
}

#[test]
fn shifting_rescaling_and_reordering_leave_predictions_unchanged() {
    for (seed, (loss, l1_ratio)) in (0..).zip(every_objective()) {
        let (x, y) = problem(seed, (80, 5), loss, 0.0);
        let mut order: Vec<usize> = (0..80).collect();
        order.shuffle(&mut random(seed));
        let moved = &x * &ndarray::array![1e6, -1.0, 1e-7, 3.0, 1.0]
            + ndarray::array![0.0, 1e5, 0.0, -40.0, 0.0];
        let fit =
            |x, y| estimator(loss, l1_ratio).fit(&Dataset::new(x, y).unwrap(), 0.01).unwrap().model;
        let (plain, other) = (
            fit(x.clone(), y.clone()),
            fit(moved.select(Axis(0), &order), y.select(Axis(0), &order)),
        );
        assert!(
            largest(&(plain.predict(&x).unwrap() - other.predict(&moved).unwrap())) < 1e-5,
            "{loss:?}, {l1_ratio}"
        );
    }
}

#[test]
fn a_whole_weight_equals_repeating_the_row() {
    for (seed, (loss, l1_ratio)) in (0..).zip(every_objective()) {
        let (x, y) = problem(seed, (60, 4), loss, 1.0);
        let repeated: Vec<usize> = (0..60).flat_map(|row| vec![row; 1 + row % 4]).collect();
        let folds = |rows: &[usize]| rows.iter().map(|row| row % 3).collect::<Vec<_>>();
        let weighted = Dataset::new(x.view(), y.view())
            .unwrap()
            .with_weights((0..60).map(|row| f64::from(1 + row % 4)).collect());
        let long = Dataset::new(x.select(Axis(0), &repeated), y.select(Axis(0), &repeated));
        let sweep = Sweep::new(Estimator { l1_ratio, ..Estimator::new(loss) });
        let short = sweep
            .run(&weighted.unwrap().with_folds(&folds(&Vec::from_iter(0..60))).unwrap())
            .unwrap();
        let long = sweep.run(&long.unwrap().with_folds(&folds(&repeated)).unwrap()).unwrap();
        for (a, b) in short.path.iter().zip(&long.path) {
            assert!((a.lambda / b.lambda - 1.0).abs() < 1e-6, "{loss:?}, {l1_ratio}");
            assert!(
                (a.validation_error.value - b.validation_error.value).abs() < 1e-4,
                "{loss:?}, {l1_ratio}, {a:?}, {b:?}"
            );
        }
    }
}

#[test]
fn the_l1_grid_starts_at_the_least_lambda_that_zeroes_every_weight() {
    for (loss, l1_ratio) in every_objective().filter(|&(_, l1_ratio)| l1_ratio > 0.0) {
        let (x, y) = problem(5, (70, 5), loss, 1.0);
        let (dataset, estimator) = (Dataset::new(x, y).unwrap(), estimator(loss, l1_ratio));
        let first = Sweep::new(estimator).test_share(0.0).run(&dataset).unwrap().path[0].lambda;
        let size = |lambda| {
            largest(&estimator.fit(&dataset, lambda).unwrap().model.standardised_weights())
        };
        assert!(size(first) == 0.0 && size(0.999 * first) > 0.0, "{loss:?}, {l1_ratio}");
    }
}

/// Indicators, copies and an even number of classes give many optima, and directions with no curvature.
#[test]
fn whole_paths_are_certified_on_degenerate_data() {
    for (seed, (loss, l1_ratio)) in
        (0..45).zip(every_objective().collect::<Vec<_>>().into_iter().cycle())
    {
        let (x, mut y) =
            problem(seed, [(40, 10), (30, 45), (120, 20)][seed as usize / 15], loss, 0.0);
        let mut x = if seed % 2 == 0 { x.mapv(|value| f64::from(value > 0.5)) } else { x + 30.0 };
        let copy = x.column(0).to_owned();
        x.column_mut(1).assign(&copy);
        if loss == LossKind::Softmax {
            y.iter_mut().step_by(4).for_each(|class| *class = 3.0);
        }
        let estimator = Estimator { bias: seed % 7 != 1, ..estimator(loss, l1_ratio) };
        let outcome = Sweep::new(estimator)
            .folds(2)
            .test_share(0.0)
            .run(&Dataset::new(x.view(), y.view()).unwrap());
        let outcome = outcome
            .unwrap_or_else(|error| panic!("{loss:?}, L1 ratio {l1_ratio}, seed {seed}: {error}"));
        assert!(examine(outcome.model(), &x, &y).1 < 1e-5);
        assert!(loss != LossKind::Softmax || outcome.model().bias().sum().abs() < 1e-9);
    }
}
