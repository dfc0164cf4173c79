//! The positive class, the threshold, and what they catch.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2, array};
use risk_fit::{
    ClassMetrics, Dataset, Estimator, FitError, LossKind, Metrics, Model, Sweep, Threshold,
};

use crate::support::{largest, problem};

fn logistic(threshold: Option<Threshold>) -> Estimator {
    Estimator { threshold, ..Estimator::new(LossKind::Logistic) }
}

fn metrics(model: &Model, dataset: &Dataset) -> ClassMetrics {
    let Metrics::Classification(metrics) = model.score(dataset).unwrap().metrics else { panic!() };
    metrics
}

#[test]
fn the_other_positive_class_negates_the_weights_and_keeps_the_errors() {
    let (x, y) = problem(0, (200, 3), LossKind::Logistic, 1.0);
    let dataset = Dataset::new(x, y).unwrap();
    let turned = dataset.clone().with_positive("0").unwrap();
    let [usual, turned] =
        [&dataset, &turned].map(|dataset| Sweep::logistic().lambdas([0.01]).run(dataset).unwrap());
    assert_eq!(turned.model().outputs(), ["0"]);
    assert!(
        largest(&(usual.model().standardised_weights() + turned.model().standardised_weights()))
            < 1e-6
    );
    assert_relative_eq!(
        usual.test.unwrap().error.value,
        turned.test.unwrap().error.value,
        epsilon = 1e-6
    );
    assert!(dataset.with_positive("2").unwrap_err().to_string().contains("\"0\" and \"1\""));
}

#[test]
fn precision_and_recall_are_those_counted_by_hand() {
    let x = array![[1.0], [2.0], [3.0], [4.0], [5.0], [6.0]];
    let dataset = Dataset::new(x.view(), array![0.0, 0.0, 1.0, 0.0, 1.0, 1.0]).unwrap();
    let model = logistic(None).fit(&dataset, 0.1).unwrap().model;
    // A cut-off between the second row and the third flags four rows, of which three are right.
    let model =
        model.clone().with_threshold(model.predict(&array![[2.5]]).unwrap()[[0, 1]]).unwrap();
    let found = metrics(&Model::from_json(model.to_json()).unwrap(), &dataset);
    assert_eq!(
        [found.precision(1), found.recall(1), found.precision(0)],
        [0.75, 1.0, 1.0].map(Some)
    );
    for class in 0..2 {
        assert_relative_eq!(
            found.precision_curve(class).unwrap().average_precision,
            (1.0 + 1.0 + 0.75) / 3.0,
            epsilon = 1e-15
        );
    }
    assert_eq!(found.calibration.iter().map(|bin| bin.rows).sum::<usize>(), 6);
}

#[test]
fn a_sweep_picks_the_best_threshold_for_its_held_out_rows() {
    let (x, scores) = problem(2, (600, 3), LossKind::Squared, 0.0);
    let y = scores.mapv(|score| f64::from(score > 4.4));
    let folds: Vec<usize> = (0..600).map(|row| row % 3).collect();
    let dataset = Dataset::new(x.view(), y.view()).unwrap().with_folds(&folds).unwrap();
    let mut held_out = Array1::zeros(600);
    for fold in 0..3 {
        let rows: Vec<usize> = (0..600).filter(|row| row % 3 != fold).collect();
        let others =
            Dataset::new(x.select(ndarray::Axis(0), &rows), y.select(ndarray::Axis(0), &rows));
        let all: Array2<f64> =
            logistic(None).fit(&others.unwrap(), 0.01).unwrap().model.predict(&x).unwrap();
        (fold..600).step_by(3).for_each(|row| held_out[row] = all[[row, 1]]);
    }
    for rule in [Threshold::F1, Threshold::Balanced] {
        let merit = |threshold: f64| {
            let flagged = held_out.mapv(|probability| f64::from(probability > threshold));
            let right = flagged.dot(&y);
            if rule == Threshold::F1 {
                2.0 * right / (flagged.sum() + y.sum())
            } else {
                right / y.sum() - (flagged.sum() - right) / (600.0 - y.sum())
            }
        };
        let outcome =
            Sweep::new(logistic(Some(rule))).lambdas([100.0, 0.01]).run(&dataset).unwrap();
        let best = held_out.iter().map(|&threshold| merit(threshold)).fold(0.0, f64::max);
        assert_eq!(merit(outcome.model().threshold().unwrap()), best, "{rule:?}");
        assert!(best > merit(0.5));
        assert_eq!(metrics(outcome.model(), &dataset).rare_class(), Some(1));
        assert!(logistic(Some(rule)).fit(&dataset, 0.01).is_err());
    }
    let squared = Estimator { threshold: Some(Threshold::At(0.3)), ..Estimator::default() };
    assert!(
        matches!(squared.fit(&dataset, 0.01), Err(FitError::Setting(error)) if error.setting == "threshold")
    );
}
