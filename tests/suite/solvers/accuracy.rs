//! The direct solver on problems whose answers are known exactly.

use approx::assert_abs_diff_eq;
use ndarray::{Array1, Array2, Axis, array, concatenate};
use risk_fit::{Dataset, Estimator, LossKind, Model, Sweep};

use crate::support::{largest, plain_ridge, problem};

fn fit(x: &Array2<f64>, y: &Array1<f64>, lambda: f64) -> Model {
    Estimator::default().fit(&Dataset::new(x.view(), y.view()).unwrap(), lambda).unwrap().model
}

/// Whole powers are exact in `f64`, and the alternating binomial coefficients of order 20 are
/// orthogonal to every polynomial of lower degree, so the least-squares weights are all 1.
#[test]
fn polynomials_come_back_to_the_last_digits() {
    let mut binomials = vec![1.0];
    (0..20).for_each(|k| binomials.push(-binomials[k] * (20 - k) as f64 / (k + 1) as f64));
    for (degree, copies, noise) in [(5, 1, 0.0), (5, 1, 100.0), (10, 1, 1.0), (8, 20_000, 1.0)] {
        let x = Array2::from_shape_fn((21 * copies, degree), |(row, power)| {
            ((row % 21) as f64).powi(power as i32 + 1)
        });
        let y = x.sum_axis(Axis(1))
            + 1.0
            + Array1::from_shape_fn(21 * copies, |row| noise * binomials[row % 21]);
        let model = fit(&x, &y, 0.0);
        let error = largest(&(&model.weights() - 1.0)).max((model.bias()[0] - 1.0).abs());
        assert!(error < 1e-12, "degree {degree}: off by {error}");
    }
}

#[test]
fn a_singular_problem_gets_the_minimum_norm_solution() {
    let x = array![[1.0, 10.0, 7.0], [2.0, 20.0, 7.0], [4.0, 40.0, 7.0]];
    let model = fit(&x, &array![3.0, 5.0, 9.0], 0.0);
    assert_abs_diff_eq!(model.weights(), array![[1.0, 0.1, 0.0]], epsilon = 1e-14);
    assert_abs_diff_eq!(model.bias()[0], 1.0, epsilon = 1e-14);
    assert_eq!(fit(&array![[1.0, 2.0]], &array![5.0], 0.0).bias()[0], 5.0);
}

#[test]
fn the_lasso_is_right_far_from_zero() {
    let x = Array2::from_shape_fn((5, 1), |(row, _)| 101.0 + row as f64);
    let lasso = Estimator { l1_ratio: 1.0, ..Estimator::default() };
    let model = lasso.fit(&Dataset::new(x.view(), 2.0 * &x).unwrap(), 0.01).unwrap().model;
    assert_abs_diff_eq!(model.weights()[[0, 0]], 2.0 - 0.01 / 2_f64.sqrt(), epsilon = 1e-13);
}

#[test]
fn tall_and_wide_ridge_match_the_normal_equations() {
    for shape in [(40, 6), (15, 60), (6000, 70)] {
        let (x, y) = problem(3, shape, LossKind::Squared, 4.0);
        let (weights, bias) = plain_ridge(x.view(), y.view(), 0.2);
        let model = fit(&x, &y, 0.2);
        assert!(
            largest(&((&model.weights().row(0) - &weights) * x.std_axis(Axis(0), 0.0))) < 1e-11
        );
        assert_abs_diff_eq!(model.bias()[0], bias, epsilon = 1e-9);
    }
}

#[test]
fn a_near_perfect_fit_keeps_the_digits_of_its_error() {
    let (x, _) = problem(4, (8000, 60), LossKind::Squared, 0.0);
    let noise = Array1::from_shape_fn(8000, |row| if row % 2 == 0 { 1e-7 } else { -1e-7 });
    let y = x.sum_axis(Axis(1)) + noise;
    let with_copy = concatenate![Axis(1), x, x.column(0).insert_axis(Axis(1))];
    let outcome = Sweep::ridge().run(&Dataset::new(with_copy, y).unwrap()).unwrap();
    assert_abs_diff_eq!(
        outcome.unregularised.unwrap().validation_error.value,
        1.01e-14,
        epsilon = 3e-16
    );
    assert!(
        outcome.test.unwrap().error.value < 1.1e-14,
        "the grid must grow until the curve is flat"
    );
}
