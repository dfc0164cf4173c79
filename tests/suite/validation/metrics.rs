//! Metrics, on rows few enough to count by hand.

use approx::assert_abs_diff_eq;
use ndarray::array;
use risk_data::ReadOptions;
use risk_fit::{Dataset, Estimator, LossKind, Metrics, Scores};

use crate::support::{input, read};

fn scores(loss: LossKind, lambda: f64, training: &str, labelled: &str) -> Scores {
    let model = Estimator::new(loss).fit(&read(training, "y").unwrap().0, lambda).unwrap().model;
    model.score_table(input(labelled), None, &ReadOptions::default()).unwrap().scores
}

#[test]
fn regression_metrics() {
    // The model is y = 2x, and its baseline is 4. The errors are 1, −3 and 2.
    let scores =
        scores(LossKind::Squared, 0.0, "x,y\n1,2\n2,4\n3,6\n", "x,y\n0,1\n4,5\n5,12\n7,NA\n");
    let Metrics::Regression(targets) = scores.metrics else { panic!("not a regression") };
    let found = array![
        targets[0].mse,
        targets[0].mae,
        targets[0].baseline_mse,
        targets[0].r_squared().unwrap()
    ];
    assert_abs_diff_eq!(
        found,
        array![14.0 / 3.0, 2.0, 74.0 / 3.0, 1.0 - 14.0 / 62.0],
        epsilon = 1e-13
    );
}

#[test]
fn classification_metrics() {
    // The chance of "yes" is 1/4 at x = −1 and 3/4 at x = 1.
    let training = "x,y\n-1,no\n-1,no\n-1,no\n-1,yes\n1,no\n1,yes\n1,yes\n1,yes\n";
    let scores =
        scores(LossKind::Logistic, 0.0, training, "x,y\n-1,no\n-1,NO\n1,no\n1,yes\n-1,yes\n");
    let Metrics::Classification(metrics) = &scores.metrics else { panic!("not a classification") };
    assert_abs_diff_eq!(
        scores.error.value,
        -(3.0 * 0.75_f64.ln() + 2.0 * 0.25_f64.ln()) / 5.0,
        epsilon = 1e-7
    );
    assert_eq!((&metrics.confusion, metrics.accuracy), (&array![[2.0, 1.0], [1.0, 1.0]], 0.6));
    // Of six pairs, two are in order and three are tied.
    assert_abs_diff_eq!(metrics.auc().unwrap(), 3.5 / 6.0, epsilon = 1e-15);
    assert_abs_diff_eq!(metrics.calibration[1].observed, 0.5, epsilon = 1e-15);
}

#[test]
fn arrays_can_be_named() {
    let dataset = Dataset::new(array![[1.0], [2.0]], array![2.0, 4.0]).unwrap();
    let named = dataset.clone().with_names(&["dose"], &["effect"]).unwrap();
    let model = Estimator::default().fit(&named, 0.0).unwrap().model;
    assert_abs_diff_eq!(
        model.predict_named(&[("dose", 3.0.into())]).unwrap().values[0],
        6.0,
        epsilon = 1e-14
    );
    assert!(model.score(&named).is_ok() && model.score(&dataset).is_err());
}
