//! The step-size theory against what really happens.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use ndarray::{Array2, Axis};
use rand::Rng;
use risk_core::{HalfSquared, L2, Logistic, NewtonLoss, Poisson, Reduction};
use risk_data::{Generated, Generator};
use risk_fit::LossKind;
use risk_grad::{Affine, Objective, Samples};
use risk_optim::steppers::{Batches, GradientDescent, Momentum, Nesterov, Sampling, Stepper};
use risk_optim::{
    Descent, Duration, FigureKind, Fit, Landscape, Method, OptimError, Solver, Verdict,
    gradient_variance, measured_rate,
};

use crate::support::{largest, normals, problem, random};

fn ridge<'a>(data: &'a Generated, lambda: f64) -> Objective<'a, HalfSquared> {
    Objective::new(
        Samples::new(data.x.view(), data.y.view()).unwrap(),
        HalfSquared,
        L2::new(lambda).unwrap(),
    )
}

fn five_features() -> Generated {
    Generator::default().generate().unwrap()
}

fn optimum(objective: &Objective<impl NewtonLoss>) -> Fit {
    let solver = Solver { standardize: false, reduction: objective.reduction, ..Solver::default() };
    solver.fit(&objective.loss, &objective.samples, objective.penalty.lambda()).unwrap()
}

fn distance(a: &Affine, b: &Affine) -> f64 {
    a.parameters().iter().zip(b.parameters()).map(|(a, b)| a - b).fold(0.0, f64::hypot)
}

/// The distance to the optimum at each step, with nothing checked or refused.
fn distances(
    objective: &Objective<impl NewtonLoss>,
    stepper: &mut dyn Stepper,
    steps: usize,
) -> Vec<f64> {
    let best = optimum(objective).model;
    let mut model = best.zeros_like();
    let mut step = |_| {
        let before = distance(&model, &best);
        let Ok((_, gradient)) = objective.value_and_gradient(&model) else { return f64::INFINITY };
        stepper.step(model.parameters_mut(), gradient.parameters()).unwrap();
        before
    };
    (0..=steps).map(&mut step).collect()
}

fn run_of(method: Method, step_size: f64, steps: usize) -> Descent {
    Descent { step_size: Some(step_size), duration: Duration::Steps(steps), ..Descent::new(method) }
}

#[test]
fn the_measured_rate_is_the_predicted_one() {
    let data =
        Generator { features: 2, correlation: 0.8, ..Generator::default() }.generate().unwrap();
    let objective = ridge(&data, 0.05);
    let landscape = Landscape::of(&objective, true).unwrap();
    for reach in [0.3, 1.0, 1.97] {
        let step_size = reach / landscape.smoothness.value;
        let run = Descent {
            trace: risk_optim::Trace::Full,
            ..run_of(Method::GradientDescent, step_size, 2000)
        }
        .run(&objective, true)
        .unwrap();
        let measured = measured_rate(&distances(
            &objective,
            &mut GradientDescent::new(step_size).unwrap(),
            2000,
        ));
        assert_abs_diff_eq!(
            measured.unwrap(),
            run.check.contraction.unwrap().value,
            epsilon = 1e-6
        );
        assert_abs_diff_eq!(run.measured_rate().unwrap(), measured.unwrap(), epsilon = 1e-6);
    }
}

#[test]
fn two_over_l_is_the_exact_limit() {
    let data = five_features();
    let objective = ridge(&data, 0.01);
    let landscape = Landscape::of(&objective, true).unwrap();
    for (share, verdict) in [(0.99, Verdict::Converges), (1.01, Verdict::Diverges)] {
        let step_size = share * 2.0 / landscape.smoothness.value;
        assert_eq!(
            run_of(Method::GradientDescent, step_size, 1)
                .check(landscape.clone())
                .unwrap()
                .verdict(),
            verdict
        );
        let last = distances(&objective, &mut GradientDescent::new(step_size).unwrap(), 1500)[1500];
        assert!(if share < 1.0 { last < 1e-10 } else { last > 1e6 });
    }
}

#[test]
fn the_sgd_formulas_hold_over_every_batch() {
    let data = Generator { rows: 7, features: 2, ..Generator::default() }.generate().unwrap();
    for reduction in [Reduction::Mean, Reduction::Sum] {
        let objective = ridge(&data, 0.1).with_reduction(reduction);
        let landscape = Landscape::of(&objective, true).unwrap();
        let (smoothness, best) = (landscape.smoothness.value, optimum(&objective).model);
        let elsewhere = Affine::new(normals(&mut random(1), (1, 2)).view(), best.bias()).unwrap();
        for (size, model) in (1..=7).flat_map(|size| [(size, &best), (size, &elsewhere)]) {
            let (value, full) = objective.value_and_gradient(model).unwrap();
            let subsets: Vec<u32> = (1..128_u32).filter(|bits| bits.count_ones() == size).collect();
            let (step_size, mut variance, mut next_value) = (0.7 / smoothness, 0.0, 0.0);
            for bits in &subsets {
                let batch: Vec<usize> = (0..7).filter(|row| bits >> row & 1 == 1).collect();
                let (mut gradient, mut next) = (model.zeros_like(), model.clone());
                objective.batches().evaluate(model, &batch, &mut gradient).unwrap();
                GradientDescent::new(step_size)
                    .unwrap()
                    .step(next.parameters_mut(), gradient.parameters())
                    .unwrap();
                variance += distance(&gradient, &full).powi(2) / subsets.len() as f64;
                next_value +=
                    objective.value_and_gradient(&next).unwrap().0.total() / subsets.len() as f64;
            }
            let formula = gradient_variance(&objective, model).unwrap() * f64::from(7 - size)
                / f64::from(size * 6);
            assert_relative_eq!(variance, formula, epsilon = 1e-12, max_relative = 1e-12);
            if model == &best {
                assert_relative_eq!(
                    variance,
                    landscape.batch_variance(size as usize).unwrap().value,
                    epsilon = 1e-12,
                    max_relative = 1e-9
                );
            }
            let descent = step_size * (1.0 - step_size * smoothness / 2.0) * full.norm().powi(2);
            assert!(
                next_value
                    <= value.total() - descent
                        + step_size.powi(2) * smoothness * variance / 2.0
                        + 1e-12
            );
        }
    }
}

/// The mean squared distance and the mean gap, over seeds.
fn averages(objective: &Objective<HalfSquared>, descent: Descent, seeds: u64) -> (f64, f64) {
    let best = optimum(objective);
    (0..seeds).map(|seed| Descent { seed, ..descent }.run(objective, true).unwrap().fit).fold(
        (0.0, 0.0),
        |sums, fit| {
            let (squared, gap) =
                (distance(&fit.model, &best.model).powi(2), fit.value.total() - best.value.total());
            (sums.0 + squared / seeds as f64, sums.1 + gap / seeds as f64)
        },
    )
}

#[test]
fn sgd_stays_under_its_bound_and_settles_at_its_floor() {
    let data = five_features();
    let objective = ridge(&data, 0.01);
    let landscape = Landscape::of(&objective, true).unwrap();
    for (batch_size, share) in [(1, 1.0), (1, 0.2), (32, 0.2), (8, 1.0)] {
        let step_size = share * landscape.safe_sgd_step(batch_size);
        let sgd = |steps| Descent { batch_size, ..run_of(Method::Sgd, step_size, steps) };
        for steps in [5, 50, 500] {
            let bound = landscape.sgd_distance_bound(step_size, batch_size, steps as f64).unwrap();
            assert!(
                averages(&objective, sgd(steps), 100).0 <= bound.value
                    && bound.kind == FigureKind::UpperBound
            );
        }
        let (measured, floor) = (
            averages(&objective, sgd(2000), 400).1,
            landscape.noise_floor(step_size, batch_size).unwrap(),
        );
        assert!(
            (floor.value / measured - 1.0).abs() < 0.25,
            "batch {batch_size}: {floor:?} against {measured}"
        );
        assert!(
            averages(&objective, Descent { decay: true, ..sgd(20_000) }, 10).1 < 0.25 * floor.value
        );
        assert!(
            averages(&objective, Descent { average: true, ..sgd(20_000) }, 10).1
                < 0.25 * floor.value
        );
    }
}

#[test]
fn the_textbook_step_blows_up_on_single_rows_and_gives_no_model() {
    let data = five_features();
    let objective = ridge(&data, 0.01);
    let step_size = Landscape::of(&objective, true).unwrap().smoothness.value.recip();
    let descent = Descent { batch_size: 1, ..run_of(Method::Sgd, step_size, 500) };
    let Err(OptimError::Diverged { step, safe_step, .. }) = descent.run(&objective, true) else {
        panic!("no divergence")
    };
    assert!((1..200).contains(&step));
    assert!(
        Descent { step_size: Some(safe_step), ..descent }
            .run(&objective, true)
            .unwrap()
            .fit
            .value
            .total()
            < 0.3
    );
}

#[test]
fn weight_decay_is_not_an_l2_term() {
    let data = five_features();
    let long = |method| Descent { batch_size: 300, decay: true, ..run_of(method, 0.02, 4000) };
    let adam = long(Method::Adam).run(&ridge(&data, 0.5), true).unwrap().fit.model;
    let adamw = Descent { weight_decay: 0.5, ..long(Method::AdamW) }
        .run(&ridge(&data, 0.0), true)
        .unwrap()
        .fit
        .model;
    assert!(distance(&adam, &optimum(&ridge(&data, 0.5)).model) < 1e-3);
    assert!(distance(&adam, &adamw) > 0.3);
}

fn trust_verdicts(loss: impl NewtonLoss + Copy, kind: LossKind) -> usize {
    let mut proven = 0;
    for seed in 0..120 {
        let mut random = random(seed);
        let (x, y) =
            problem(seed, (random.random_range(4..40), random.random_range(1..8)), kind, 2.5);
        let y = y.insert_axis(Axis(1));
        let lambda = 10_f64.powf(random.random_range(-3.0..1.0));
        let objective = Objective::new(
            Samples::new(x.view(), y.view()).unwrap(),
            loss,
            L2::new(lambda).unwrap(),
        );
        let (landscape, best) = (Landscape::of(&objective, true).unwrap(), optimum(&objective));
        let method = [
            Method::GradientDescent,
            Method::Momentum,
            Method::Nesterov,
            Method::Sgd,
            Method::Adam,
        ][seed as usize % 5];
        let usual = Descent {
            batch_size: if method.is_stochastic() { 2 } else { 32 },
            duration: Duration::Steps(300),
            ..Descent::new(method)
        };
        let step_size =
            usual.check(landscape.clone()).unwrap().safe_step * random.random_range(0.2..3.0);
        let descent = Descent { step_size: Some(step_size), ..usual };
        let check = descent.check(landscape).unwrap();

        let runs = [descent.run(&objective, true), usual.run(&objective, true)];
        assert!(runs[1].is_ok(), "seed {seed}: the step that is chosen must work");
        for run in runs.iter().flatten() {
            let gap = run.fit.value.total() - best.value.total();
            assert!(run.fit.gap_bound.unwrap() >= gap - 1e-12 * (1.0 + gap), "seed {seed}");
        }
        if check.verdict() != Verdict::Converges {
            continue;
        }
        proven += 1;
        let momentum = check.momentum.unwrap_or(0.0);
        let mut stepper: Box<dyn Stepper> = match method {
            Method::Nesterov => Box::new(Nesterov::new(step_size, momentum).unwrap()),
            _ => Box::new(Momentum::new(step_size, momentum).unwrap()),
        };
        if method == Method::Sgd {
            let run = |steps| Descent { duration: Duration::Steps(steps), ..descent };
            let squares = (0..20).map(|seed| {
                distance(
                    &Descent { seed, ..run(300) }.run(&objective, true).unwrap().fit.model,
                    &best.model,
                )
                .powi(2)
            });
            let bound = check.landscape.sgd_distance_bound(step_size, 2, 300.0).unwrap();
            assert!(squares.sum::<f64>() / 20.0 <= bound.value, "seed {seed}");
            continue;
        }
        // However slowly, a run that converges keeps closing in, until only rounding is left.
        let distances = distances(&objective, &mut *stepper, 6000);
        let [early, late] = [&distances[..3000], &distances[5000..]].map(largest);
        assert!(late < early, "seed {seed}: {method:?} went from {early} to {late}");
        if let Some(rate) = check.contraction.filter(|rate| rate.kind == FigureKind::Exact) {
            assert!(late <= 1e4 * early * rate.value.powi(5000) + 1e-7 * early, "seed {seed}");
        }
    }
    proven
}

#[test]
fn no_verdict_of_converges_diverges_and_no_gap_bound_is_too_low() {
    assert!(trust_verdicts(HalfSquared, LossKind::Squared) > 40);
    assert!(trust_verdicts(Logistic, LossKind::Logistic) > 20);
    assert_eq!(trust_verdicts(Poisson, LossKind::Poisson), 0, "unbounded curvature proves nothing");
}

/// Orthogonal columns make the Hessian diagonal.
#[test]
fn large_problems_get_safe_bounds_without_a_matrix() {
    let size = 1300;
    let x = Array2::from_diag(&ndarray::Array1::linspace(1.0, 3.0, size)) * (size as f64).sqrt();
    let data = Generated { x, y: Array2::ones((size, 1)), groups: Vec::new() };
    let landscape = Landscape::of(&ridge(&data, 0.5), false).unwrap();
    let (smoothness, convexity) = (landscape.smoothness, landscape.strong_convexity.unwrap());
    assert!(smoothness.kind == FigureKind::UpperBound && (9.5..9.8).contains(&smoothness.value));
    assert!(convexity.kind == FigureKind::LowerBound && convexity.value <= 1.5);
}

#[test]
fn reshuffled_epochs_visit_every_row_once() {
    let (mut batches, mut batch) =
        (Batches::new(10, 4, Sampling::Reshuffled, 0).unwrap(), Vec::new());
    for _epoch in 0..3 {
        let mut seen = Vec::new();
        for _ in 0..3 {
            batches.draw(&mut batch);
            seen.extend(batch.clone());
        }
        seen.sort();
        assert_eq!(seen, (0..10).collect::<Vec<_>>());
    }
}
