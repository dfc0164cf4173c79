//! The model file.

use approx::assert_abs_diff_eq;
use risk_data::{ColumnRoles, Input, ReadOptions};
use risk_fit::{Dataset, Estimator, FitError, Model, ModelFileError, Sweep};
use serde_json::{Value, json};

use crate::support::{LOSSES, in_workspace, input, problem};

fn predictions(model: &Model, table: Input) -> Vec<Vec<f64>> {
    let mut rows = Vec::new();
    let visited = model.predict_table(table, &[], &ReadOptions::default(), |prediction, _| {
        rows.push(prediction.values.clone());
        Ok::<(), FitError>(())
    });
    visited.unwrap();
    rows
}

fn fixture() -> Value {
    serde_json::from_slice(
        &std::fs::read(in_workspace("tests/fixtures/version-1/swept.json")).unwrap(),
    )
    .unwrap()
}

/// An old file, with the settings that it left out at their defaults.
fn in_latest_format(mut file: Value) -> Value {
    file["version"] = json!(Model::FORMAT_VERSION);
    let settings = file["settings"].as_object_mut().unwrap();
    for parameter in ["tweedie_power", "quantile", "theta"] {
        settings.entry(parameter).or_insert(Value::Null);
    }
    settings.entry("l1_by").or_insert(json!("feature"));
    file
}

/// The fixture is never made again. `tests/reference/fixture.py` worked its predictions out from the JSON.
#[test]
fn a_version_1_model_opens_whole_and_predicts_as_it_did() {
    let model = Model::load(in_workspace("tests/fixtures/version-1/swept.json")).unwrap();
    let mut migrated = in_latest_format(fixture());
    migrated["encoding"]["matching"] = json!("by_value");
    assert_eq!(serde_json::from_str::<Value>(&model.to_json()).unwrap(), migrated);
    let path = in_workspace("tests/fixtures/version-1/swept.csv");
    let (text, found) =
        (std::fs::read_to_string(&path).unwrap(), predictions(&model, Input::open(&path).unwrap()));
    assert_eq!(found.len(), text.lines().count() - 1);
    for (line, found) in text.lines().skip(1).zip(found) {
        let expected: Vec<f64> =
            line.split(',').skip(7).map(|cell| cell.parse().unwrap()).collect();
        assert_abs_diff_eq!(&found[..], &expected[..], epsilon = 1e-11);
    }
}

#[test]
fn a_released_model_of_each_loss_predicts_what_it_did() {
    let path = |name: &str| in_workspace(&format!("tests/fixtures/version-1/{name}"));
    for loss in ["squared", "huber", "poisson", "logistic", "softmax"] {
        let opened = Model::load(path(&format!("{loss}.json"))).unwrap();
        let text = std::fs::read_to_string(path(&format!("{loss}.csv"))).unwrap();
        for model in [&opened, &Model::from_json(opened.to_json()).unwrap()] {
            let found = predictions(model, Input::open(path("rows.csv")).unwrap());
            assert_eq!(found.len(), 20);
            for (row, (line, found)) in text.lines().skip(1).zip(found).enumerate() {
                let then: Vec<f64> = line.split(',').filter_map(|cell| cell.parse().ok()).collect();
                // These rows hold something unseen, whose terms are now summed beforehand.
                let rounding = if [12, 13, 14, 18].contains(&row) { 1e-15 } else { 0.0 };
                assert_abs_diff_eq!(&found[..], &then[..], epsilon = rounding);
            }
        }
    }
}

#[test]
fn a_version_2_model_opens_whole_and_predicts_exactly_what_it_did() {
    let path = |name: &str| in_workspace(&format!("tests/fixtures/version-2/{name}"));
    let names =
        "amounts curves dates gamma offset percentages poisson products sparse tweedie words zones";
    for name in names.split(' ') {
        let saved = std::fs::read_to_string(path(&format!("{name}.json"))).unwrap();
        let opened = Model::from_json(&saved).unwrap();
        let migrated = in_latest_format(serde_json::from_str(&saved).unwrap());
        assert_eq!(serde_json::from_str::<Value>(&opened.to_json()).unwrap(), migrated, "{name}");

        let text = std::fs::read_to_string(path(&format!("{name}.csv"))).unwrap();
        let numbers = |line: &str| line.split(',').filter_map(|cell| cell.parse().ok()).collect();
        let mut then: Vec<Vec<f64>> = text.lines().skip(1).map(numbers).collect();
        let rows = if name == "sparse" { "rows.svm" } else { "rows.csv" };
        if name == "sparse" {
            // Its classes are spelt as numbers too.
            then = then.iter().map(|row| row[1..].to_vec()).collect();
        }
        assert_eq!(predictions(&opened, Input::open(path(rows)).unwrap()), then, "{name}");
    }
}

#[test]
fn saving_and_loading_changes_no_bit() {
    let folder = tempfile::tempdir().unwrap();
    for &loss in LOSSES {
        let (x, y) = problem(1, (60, 4), loss, 6.0);
        let outcome = Sweep::new(Estimator::new(loss))
            .lambdas([0.1])
            .run(&Dataset::new(x.view(), y).unwrap())
            .unwrap();
        outcome.model().save(folder.path().join("model.json")).unwrap();
        let loaded = Model::load(folder.path().join("model.json")).unwrap();
        assert_eq!(loaded.predict(&x).unwrap(), outcome.model().predict(&x).unwrap());
        assert_eq!(
            (loaded.settings(), loaded.certificate()),
            (outcome.model().settings(), outcome.model().certificate())
        );
    }
}

#[test]
fn a_row_gets_the_same_prediction_alone_as_in_a_batch() {
    let text = std::fs::read_to_string(in_workspace("data/penguins.csv")).unwrap();
    let (dataset, _) = Dataset::read(
        input(text.clone()),
        &ColumnRoles::target("body_mass_g"),
        &ReadOptions::default(),
    )
    .unwrap();
    let model = Estimator::default().fit(&dataset, 0.01).unwrap().model;
    let (header, rows) = text.split_once('\n').unwrap();
    let batch = predictions(&model, input(text.clone()));
    for (row, expected) in rows.lines().zip(batch).take(40) {
        assert_eq!(
            predictions(&model, input(format!("{header}\n{row}\n"))),
            std::slice::from_ref(&expected)
        );
        let named: Vec<_> =
            header.rsplit(',').zip(row.rsplit(',').map(risk_fit::Value::Text)).collect();
        assert_eq!(model.predict_named(&named).unwrap().values, expected);
    }
}

#[test]
fn a_damaged_or_newer_model_gets_a_clear_error() {
    let changed = |pointer: &str, value: Value| {
        let mut document = fixture();
        *document.pointer_mut(pointer).unwrap() = value;
        Model::from_json(document.to_string()).unwrap_err()
    };
    assert!(matches!(changed("/version", json!(99)), ModelFileError::NewerVersion(99)));
    assert!(matches!(changed("/format", json!("other")), ModelFileError::NotAModel));
    for (pointer, value) in [
        ("/weights/0", json!([1.0])),
        ("/weights/0/0", Value::Null),
        ("/bias", json!([])),
        ("/classes", json!(["one"])),
        ("/features/0", json!("renamed")),
        ("/encoding/columns/0/levels", json!([])),
        ("/settings/loss", json!("huber")),
    ] {
        assert!(matches!(changed(pointer, value), ModelFileError::Damaged(_)), "{pointer}");
    }
    let text = fixture().to_string();
    assert!(
        (1..text.len())
            .step_by(37)
            .all(|end| matches!(Model::from_json(&text[..end]), Err(ModelFileError::Damaged(_))))
    );
    assert!(matches!(Model::from_json("a,b\n1,2\n"), Err(ModelFileError::NotAModel)));

    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(Model::FILE_LIMIT as u64 + 1).unwrap();
    assert!(matches!(Model::load(huge.path()), Err(ModelFileError::TooLarge)));
}
