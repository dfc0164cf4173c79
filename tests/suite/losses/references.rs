//! Fits against quantreg, MASS, survival and glmnet. `tests/reference/make_losses.R` makes the values again.

use risk_data::ReadOptions;
use risk_fit::{FitError, Metrics, Model, NegativeBinomial};
use serde_json::{Value, from_value};

use super::fitted;
use crate::support::{in_workspace, input};

fn figures(model: &Model, text: &str, name: &str) -> Vec<f64> {
    let options = ReadOptions::default();
    let scores = || {
        model
            .score_table(input(text), model.settings().row_weights.then_some("w"), &options)
            .unwrap()
            .scores
    };
    match name {
        "weights" => model.weights().iter().copied().collect(),
        "objective" => vec![model.certificate().objective()],
        "theta" => Vec::from_iter(model.settings().estimator.loss.get(&NegativeBinomial::THETA)),
        "errors" | "kernel_errors" => (0..3)
            .map(|feature| {
                model.feature_intervals(feature, None).unwrap().unwrap()[0].standard_error
            })
            .collect(),
        "error" => vec![scores().error.value],
        "concordance" => {
            let (Metrics::Survival(metrics), error) = (scores().metrics, scores().error.value)
            else {
                panic!()
            };
            approx::assert_relative_eq!(
                error,
                model.certificate().empirical_risk,
                max_relative = 1e-12
            );
            Vec::from_iter(metrics.concordance)
        }
        "survival" => {
            let (saved, mut all) = (Model::from_json(model.to_json()).unwrap(), Vec::new());
            let each = |_: &risk_fit::Prediction, chances: &[f64], _: risk_data::table::Kept| {
                all.push(chances.to_vec());
                Ok::<(), FitError>(())
            };
            saved.predict_survival(input(text), &[], &[3.0, 10.5, 20.0], &options, each).unwrap();
            all.remove(0)
        }
        _ => panic!("{name}"),
    }
}

#[test]
fn fits_match_the_peers() {
    let read = |name: &str| {
        std::fs::read_to_string(in_workspace(&format!("tests/reference/{name}"))).unwrap()
    };
    let (text, cases) =
        (read("losses.csv"), serde_json::from_str::<Vec<Value>>(&read("losses.json")).unwrap());
    assert_eq!(cases.len(), 23);
    let mut faults = Vec::new();
    for case in cases {
        let mut settings = case["settings"].clone();
        settings["features"] = "a,b,c".into();
        let model = fitted(&text, settings.clone());
        for (name, expected) in case["expected"].as_object().unwrap() {
            let (expected, found) =
                (from_value::<Vec<f64>>(expected.clone()).unwrap(), figures(&model, &text, name));
            let tolerance = if name == "objective" { 1e-9 } else { 1e-5 };
            let is_near = |(found, expected): (&f64, &f64)| {
                (found - expected).abs() <= tolerance * expected.abs()
            };
            if found.len() != expected.len() || !found.iter().zip(&expected).all(is_near) {
                faults.push(format!("{settings}: {name} {found:?}, not {expected:?}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
