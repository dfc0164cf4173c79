//! Fits against scikit-learn, glmnet, glum, adelie and SciPy, at the λ that docs/coming-from.md converts to.
//!
//! `make.py` and `make_glm.py` in `tests/reference` make the values again.

use ndarray::{Array1, Array2};
use risk_data::{ColumnRoles, Dataset, Input, ReadOptions};
use risk_fit::Estimator;
use serde_json::{Value, from_value};

use crate::support::{in_workspace, largest};

#[test]
fn fits_match_the_peers() {
    let cases = ["values", "glm"].into_iter().flat_map(|name| {
        let file = std::fs::read(in_workspace(&format!("tests/reference/{name}.json"))).unwrap();
        serde_json::from_slice::<Vec<Value>>(&file).unwrap()
    });
    let cases: Vec<Value> = cases.collect();
    assert!(cases.len() >= 26);
    for case in cases {
        let (text, number) =
            (|key: &str| case[key].as_str().unwrap(), |key: &str| case[key].as_f64().unwrap());
        let roles = ColumnRoles {
            features: from_value(case["features"].clone()).unwrap(),
            row_weights: from_value(case["row_weights"].clone()).unwrap(),
            offset: from_value(case["offset"].clone()).unwrap(),
            ..ColumnRoles::target(text("target"))
        };
        let (dataset, _) = Dataset::read(
            Input::open(in_workspace(text("file"))).unwrap(),
            &roles,
            &ReadOptions::default(),
        )
        .unwrap();
        let dataset =
            dataset.with_weight_rules(from_value(case["rules"].clone()).unwrap_or_default());
        let loss: risk_fit::LossSpec = from_value(serde_json::json!({"loss": case["loss"], "huber_delta": case["huber_delta"], "tweedie_power": case["tweedie_power"]})).unwrap();
        let [bias, standardize] = ["bias", "standardize"].map(|key| case[key] != false);
        let estimator = Estimator {
            l1_ratio: number("l1_ratio"),
            l1_by: from_value(case["l1_by"].clone()).unwrap_or_default(),

            bias,
            standardize,
            ..Estimator::new(loss)
        };
        let model = estimator.fit(&dataset, number("lambda")).unwrap().model;

        let expected: Array1<f64> = from_value::<Vec<f64>>(case["weights"].clone()).unwrap().into();
        let expected: Array2<f64> = expected.into_shape_with_order(model.weights().dim()).unwrap();
        let found = model.weights();
        let scales: Array1<f64> = from_value::<Vec<f64>>(case["scales"].clone()).unwrap().into();
        let error = largest(&((&found - &expected) * &scales)) / largest(&(&expected * &scales));
        assert!(error < 1e-5, "{}: off by {error}", text("name"));
        assert!(
            found.iter().zip(&expected).all(|(a, b)| (*a == 0.0) == (*b == 0.0)),
            "{}: zeros are exact",
            text("name")
        );
    }
}
