//! Values worked out by hand.

use approx::assert_abs_diff_eq;
use ndarray::{Array2, array};
use risk_core::{HalfSquared, L2, Penalty, Reduction, batch_loss, empirical_risk};
use risk_grad::{Affine, GradientCheck, GradientVerdict, Objective, Samples};
use risk_optim::{Descent, Duration, Landscape, Method, OptimError, Solver};

fn objective<'a>(
    x: &'a Array2<f64>,
    y: &'a Array2<f64>,
    lambda: f64,
) -> Objective<'a, HalfSquared> {
    Objective::new(Samples::new(x.view(), y.view()).unwrap(), HalfSquared, L2::new(lambda).unwrap())
}

fn descent(step_size: f64, steps: usize) -> Descent {
    let duration = Duration::Steps(steps);
    Descent { step_size: Some(step_size), duration, ..Descent::new(Method::GradientDescent) }
}

#[test]
fn the_worked_example_step_by_step() {
    let (x, y) = (array![[3.0]], array![[9.0]]);
    let objective = objective(&x, &y, 0.2);
    let table = [
        (0.0, 40.5, -27.0),
        (1.35, 12.4335, -14.58),
        (2.079, 4.2493086, -7.8732),
        (2.47266, 1.8627983878, -4.251528),
        (2.6852364, 1.1668920099, -2.29582512),
        (2.800027656, 0.9639657101, -1.2397455648),
    ];
    for (steps, (weight, value, slope)) in table.into_iter().enumerate() {
        let fit = descent(0.05, steps).run(&objective, false).unwrap().fit;
        assert_abs_diff_eq!(fit.model.parameters()[0], weight, epsilon = 1e-13);
        assert_abs_diff_eq!(fit.value.total(), value, epsilon = 1e-10);
        assert_abs_diff_eq!(
            objective.value_and_gradient(&fit.model).unwrap().1.parameters()[0],
            slope,
            epsilon = 1e-12
        );
        assert_abs_diff_eq!(fit.gap_bound.unwrap(), value - 81.0 / 92.0, epsilon = 1e-9);
    }
}

#[test]
fn the_worked_example_has_its_optimum_rate_and_limit() {
    let (x, y) = (array![[3.0]], array![[9.0]]);
    let objective = objective(&x, &y, 0.2);
    let solver = Solver { bias: false, standardize: false, ..Solver::default() };
    let best = solver.fit(&HalfSquared, &objective.samples, 0.2).unwrap();
    assert_abs_diff_eq!(best.model.parameters()[0], 135.0 / 46.0, epsilon = 1e-15);
    assert_abs_diff_eq!(best.value.total(), 81.0 / 92.0, epsilon = 1e-15);
    assert_abs_diff_eq!(
        descent(0.05, 1).run(&objective, false).unwrap().check.contraction.unwrap().value,
        0.54,
        epsilon = 1e-14
    );
    let Err(OptimError::StepTooLarge { limit, .. }) = descent(0.22, 1).run(&objective, false)
    else {
        panic!("not refused")
    };
    assert_abs_diff_eq!(limit, 2.0 / 9.2, epsilon = 1e-15);
}

#[test]
fn two_features() {
    let (x, y) = (array![[1.0, 2.0], [3.0, 4.0]], array![[5.0], [7.0]]);
    let (_, gradient) =
        objective(&x, &y, 0.1).value_and_gradient(&Affine::zeros(1, 2, false)).unwrap();
    assert_eq!(gradient.parameters(), [-13.0, -19.0]);
}

#[test]
fn the_checker_reports_a_missing_one_over_m() {
    let (x, y) = (Array2::eye(2), array![[2.0], [4.0]]);
    let at = |weights: &[f64]| {
        let model = Affine::new(array![[weights[0], weights[1]]].view(), None).unwrap();
        objective(&x, &y, 0.0).value_and_gradient(&model).unwrap()
    };
    assert_eq!(at(&[0.0, 0.0]).1.parameters(), [-1.0, -2.0]);
    let check = |claimed: &[f64]| {
        GradientCheck::default().run(|w| at(w).0.total(), &[0.0, 0.0], claimed).unwrap()
    };
    assert_eq!(check(&[-1.0, -2.0]), GradientVerdict::Agrees);
    assert!(check(&[-2.0, -4.0]).to_string().contains("factor of 2:"));
    assert!(matches!(check(&[-1.0, -4.0]), GradientVerdict::Differs { index: 1, .. }));
}

#[test]
fn mean_against_sum() {
    let (x, y) = (array![[3.0], [1.0]], array![[9.0], [3.0]]);
    for (reduction, slope, limit) in [(Reduction::Mean, -15.0, 0.4), (Reduction::Sum, -30.0, 0.2)] {
        let objective = objective(&x, &y, 0.0).with_reduction(reduction);
        assert_eq!(
            objective.value_and_gradient(&Affine::zeros(1, 1, false)).unwrap().1.parameters(),
            [slope]
        );
        let check = descent(0.01, 1).check(Landscape::of(&objective, false).unwrap()).unwrap();
        assert_abs_diff_eq!(check.max_step.unwrap().value, limit, epsilon = 1e-15);
    }
}

#[test]
fn risk_batch_loss_and_penalty_are_three_things() {
    let (scores, targets) = (Array2::zeros((2, 1)), array![[9.0], [3.0]]);
    assert_eq!(
        empirical_risk(&HalfSquared, scores.view(), targets.view(), Reduction::Mean),
        Ok(22.5)
    );
    assert_eq!(
        empirical_risk(&HalfSquared, scores.view(), targets.view(), Reduction::Sum),
        Ok(45.0)
    );
    assert_eq!(
        batch_loss(&HalfSquared, scores.view(), targets.view(), &[1], Reduction::Mean),
        Ok(4.5)
    );
    assert_eq!(L2::new(0.5).unwrap().value(&[3.0, 4.0]), 6.25);
}
