//! Settings by name: as text or as JSON, refused as data, and spelt by any dialect.

use risk_data::{Bounds, Input};
use risk_fit::spec::{Dialect, Fault, Options, SettingError};
use risk_fit::{FitError, Job, Spec};
use serde_json::{Value, json};

use crate::support::{input, table};

fn sweep(settings: Value) -> Result<Spec, SettingError> {
    let mut options: Options = serde_json::from_value(settings).unwrap();
    let spec = Spec::sweep(&mut options)?;
    options.finish().map(|()| spec)
}

#[test]
fn text_and_json_give_the_same_spec() {
    let typed = json!({
        "ignore": "a,\"b,c\"", "lambdas": "1,0.5", "split": "70/20/10", "l1_ratio": "0.5", "no_bias": true,
        "bounds": "x=0:,z=-1:1", "penalty_factor": "area=B=0", "interact": "x:z,auto", "base": "area=B",
        "loss": "Tweedie", "tweedie_power": "1.2", "memory": "64M",
    });
    let structured = json!({
        "ignore": ["a", "b,c"], "lambdas": [1, 0.5], "split": [70, 20, 10], "l1_ratio": 0.5, "bias": false,
        "bounds": {"x": [0, null], "z": [-1, 1]}, "penalty_factor": {"area=B": 0}, "interact": [["x", "z"], "auto"],
        "base": {"area": "B"}, "loss": "tweedie", "tweedie_power": 1.2, "memory": 64_000_000, "time": null,
    });
    assert_eq!(sweep(typed).unwrap(), sweep(structured).unwrap());
}

#[test]
fn a_refusal_names_its_setting() {
    for (settings, setting) in [
        (json!({"l1_ratio": 2}), "l1_ratio"),
        (json!({"l1_by": "column"}), "l1_by"),
        (json!({"huber_delta": 1, "loss": "tweedie"}), "huber_delta"),
        (json!({"epochs": 3, "solver": "gd"}), "epochs"),
        (json!({"bounds": {"x": [2, 1]}}), "bounds"),
        (json!({"exposure": "years"}), "exposure"),
        (json!({"split": "60/20/20", "folds": 3}), "split"),
        (json!({"time": "day", "group": "shop"}), "time"),
    ] {
        assert_eq!(sweep(settings).unwrap_err().setting, setting);
    }
    assert_eq!(sweep(json!({"smoth": "auto"})).unwrap_err().fault, Fault::Unknown(Some("smooth")));
}

struct Shouting;

impl Dialect for Shouting {
    fn setting(&self, name: &str, value: Option<&str>) -> Option<String> {
        Some(format!("{}{}", name.to_uppercase(), value.unwrap_or_default()))
    }
}

#[test]
fn a_dialect_spells_the_settings_and_leaves_the_users_text_alone() {
    let error = sweep(json!({"l1_by": "column"})).unwrap_err();
    assert_eq!(
        error.describe(&Shouting),
        "L1_BY needs an L1 part: add L1_RATIO1, or any ratio above 0"
    );
    let error = sweep(json!({"l1_ratio": "`seed` λ"})).unwrap_err();
    assert_eq!(error.describe(&Shouting), "L1_RATIO must be between 0 and 1, not \"`seed` λ\"");
}

#[test]
fn a_job_follows_its_spec_and_its_model_records_it() -> Result<(), FitError> {
    let rows: Input = input(table("x,z,y", 60, |row| {
        format!("{},{},{}", row % 7, row % 5, row % 7 + 3 * (row % 5))
    }));
    let spec = sweep(json!({"target": "y", "bounds": "z=:2", "l1_ratio": 1, "group": "none"}))?;
    let solution = Job::read(rows, spec.clone())?.run(|_| {})?;
    let model = solution.model().unwrap();
    assert_eq!(model.weights()[[0, 1]], 2.0);
    assert_eq!(model.settings().estimator, spec.estimator);
    assert_eq!(model.settings().rules.bounds["z"], Bounds { lower: None, upper: Some(2.0) });
    Ok(())
}
