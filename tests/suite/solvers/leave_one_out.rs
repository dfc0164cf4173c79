//! Leave-one-out against one fit for each row.

use ndarray::{Array1, Array2, Axis, concatenate};
use risk_fit::{Dataset, Estimator, FitError, LossKind, OffsetKind, Sweep, WeightRules};

use crate::support::{largest, problem, solve};

#[test]
fn it_equals_refitting_without_each_row() {
    for seed in 0..24 {
        let (rows, features) = [(30, 4), (15, 25), (40, 6)][seed as usize % 3];
        let (x, y) = problem(seed, (rows, features), LossKind::Squared, 1.0);
        let shares =
            Array1::from_shape_fn(
                rows,
                |row| if seed % 2 == 0 { 1.0 } else { 1.0 + (row % 3) as f64 },
            );
        let offsets =
            Array1::from_shape_fn(rows, |row| if seed % 5 == 0 { (row as f64).cos() } else { 0.0 });
        let (bias, standardize, has_factors) = (seed % 7 != 3, seed % 8 != 5, seed % 4 >= 2);
        let factors =
            [("x1".to_owned(), 0.0), ("x3".to_owned(), 4.0)].into_iter().filter(|_| has_factors);
        let rules = WeightRules { penalty_factors: factors.collect(), ..WeightRules::default() };
        let mut dataset = Dataset::new(x.view(), y.view())
            .unwrap()
            .with_weights(shares.to_vec())
            .unwrap()
            .with_weight_rules(rules);
        if seed % 5 == 0 {
            dataset = dataset.with_offsets(OffsetKind::Offset, &offsets.to_vec()).unwrap();
        }
        let sweep = Sweep::new(Estimator { bias, standardize, ..Estimator::default() })
            .leave_one_out()
            .test_share(0.0);
        let outcome = sweep.lambdas([2.0, 0.01]).run(&dataset).unwrap();

        let centred = if bias { &x - &(shares.dot(&x) / shares.sum()) } else { x.clone() };
        let variances = shares.dot(&centred.pow2()) / shares.sum();
        let design = concatenate![Axis(1), centred, Array2::ones((rows, usize::from(bias)))];
        let error_at = |lambda: f64| {
            let errors = (0..rows).map(|left| {
                let mut kept = shares.clone();
                kept[left] = 0.0;
                let weighted = &design.t() * &kept;
                let mut matrix = weighted.dot(&design);
                for j in 0..features {
                    let factor = if has_factors {
                        [0.0, 1.0, 4.0].get(j).copied().unwrap_or(1.0)
                    } else {
                        1.0
                    };
                    matrix[[j, j]] += shares.sum()
                        * lambda
                        * factor
                        * if standardize { variances[j] } else { 1.0 };
                }
                let weights = solve(matrix, weighted.dot(&(&y - &offsets)));
                shares[left] * (y[left] - offsets[left] - design.row(left).dot(&weights)).powi(2)
            });
            errors.sum::<f64>() / shares.sum()
        };
        let ratios: Vec<f64> = outcome
            .path
            .iter()
            .map(|point| point.validation_error.value / error_at(point.lambda) - 1.0)
            .collect();
        assert!(largest(&ratios) < 1e-8, "seed {seed}: {ratios:?}");
        assert_eq!(
            (outcome.rows.folds, outcome.unregularised.is_some()),
            (rows, rows > features),
            "seed {seed}"
        );
    }
}

#[test]
fn the_bias_only_error_is_that_of_the_mean_of_the_others() {
    let y = ndarray::array![1.0, 2.0, 6.0, 3.0];
    let dataset = Dataset::new(ndarray::array![[1.0], [0.0], [2.0], [5.0]], y).unwrap();
    let outcome = Sweep::ridge().leave_one_out().test_share(0.0).run(&dataset).unwrap();
    // Each error is 4/3 of the distance from the mean, 3.
    assert!((outcome.bias_only.value - 16.0 / 9.0 * 14.0 / 4.0).abs() < 1e-12);
    assert!(matches!(
        Sweep::lasso().leave_one_out().test_share(0.0).run(&dataset),
        Err(FitError::Optim(_))
    ));
}
