//! Standard errors, and intervals for effects and for predictions.

use approx::assert_relative_eq;
use ndarray_rand::rand_distr::StandardNormal;
use rand::Rng;
use risk_data::ReadOptions;
use risk_fit::spec::Options;
use risk_fit::{FitError, Job, Model, Spec};
use risk_optim::NoInterval;
use serde_json::{Value, json};

use super::auto::{made, sweep};
use crate::support::{in_workspace, input, random, table};

fn reference() -> Value {
    let text = std::fs::read_to_string(in_workspace("tests/reference/intervals.json"));
    serde_json::from_str(&text.unwrap()).unwrap()
}

/// With no penalty, unless one of the `settings` has one.
fn fit(text: &str, settings: &[&Value]) -> Model {
    let mut options: Options =
        serde_json::from_value(json!({"lambda": 0, "intervals": true, "target": "y"})).unwrap();
    for (name, value) in settings.iter().flat_map(|own| own.as_object().unwrap()) {
        options.set(name, value.clone());
    }
    let job = Job::read(input(text), Spec::fit(&mut options).unwrap()).unwrap();
    job.run(|_| {}).unwrap().model().unwrap().clone()
}

fn errors(model: &Model) -> Vec<f64> {
    let rows = model.weight_table().into_iter().skip(1).filter_map(|row| row.intervals);
    rows.flat_map(Result::unwrap).map(|interval| interval.standard_error).collect()
}

fn assert_errors(model: &Model, case: &Value, tolerance: f64) {
    let (found, expected) = (errors(model), case["errors"].as_array().unwrap());
    assert_eq!(found.len(), expected.len());
    for (&found, expected) in found.iter().zip(expected) {
        let gap = found / expected.as_f64().unwrap() - 1.0;
        assert!(gap.abs() < tolerance, "{}: {gap}", case["settings"]);
    }
}

/// For each effect that could have an interval, why it has none.
fn obstacles(model: &Model) -> Vec<Option<NoInterval>> {
    let rows = model.weight_table().into_iter().skip(1).filter_map(|row| row.intervals);
    rows.map(Result::err).collect()
}

#[test]
fn with_no_penalty_every_loss_has_the_errors_of_statsmodels() {
    let reference = reference();
    let shared = json!({"features": "a,b,kind", "base": "kind=p"});
    for case in reference["cases"].as_array().unwrap() {
        let model = fit(reference["table"].as_str().unwrap(), &[&shared, &case["settings"]]);
        assert_errors(&model, case, 1e-5);
    }
}

#[test]
fn the_errors_of_longleys_table_keep_nine_digits() {
    let longley = &reference()["longley"];
    let settings = json!({
        "target": "TOTEMP", "features": "GNPDEFL,GNP,UNEMP,ARMED,POP,YEAR", "errors": "model",
    });
    assert_errors(&fit(longley["table"].as_str().unwrap(), &[&settings]), longley, 1e-9);
}

#[test]
fn where_no_interval_is_honest_the_reason_is_given() {
    let text = made(1, 200, |[a, b, ..], noise| a - b + noise);
    let bounded = fit(&text, &[&json!({"features": "a,b", "non_negative": true})]);
    assert_eq!(obstacles(&bounded), [None, Some(NoInterval::AtBound)]);

    let few = made(1, 20, |[a, ..], noise| a + noise);
    let lasso = fit(&few, &[&json!({"lambda": 0.1, "l1_ratio": 1})]);
    assert_eq!(obstacles(&lasso), [Some(NoInterval::WideLasso); 4]);

    let sites = table("a,site,y", 90, |row| format!("{},s{},{}", row % 7, row % 3, row % 11));
    let clustered = fit(&sites, &[&json!({"cluster": "site"})]);
    assert_eq!(obstacles(&clustered), [Some(NoInterval::FewClusters)]);
}

#[test]
fn a_column_that_is_left_out_has_no_interval() {
    let text = table("a,y", 200, |row| format!("{},{}", row / 10, row % 2));
    let model = fit(&text, &[&json!({"bands": "a", "loss": "squared"})]);
    assert_eq!(obstacles(&model), [Some(NoInterval::LeftOut)]);
}

#[test]
fn a_level_with_no_events_may_be_like_the_others() {
    // At the others' rate of 1%, forty rows have no event two times in three.
    let text = table("kind,y", 2040, |row| {
        format!("{},{}", if row < 2000 { "p" } else { "z" }, u8::from(row % 100 == 99))
    });
    let lasso = fit(&text, &[&json!({"loss": "logistic", "lambda": 1e-3, "l1_ratio": 1})]);
    let interval = lasso.weight_table().pop().unwrap().intervals.unwrap().unwrap()[0];
    assert!(interval.low < 0.0 && 0.0 < interval.high);
}

#[test]
fn rates_that_are_weighted_by_exposure_are_as_unsure_as_their_counts() {
    let text = table("kind,years,y", 200, |row| {
        format!("{},100,{}", ["p", "q"][row % 2], [0.01, 0.01, 0.03, 0.03][row % 4])
    });
    let model =
        fit(&text, &[&json!({"loss": "poisson", "row_weights": "years", "base": "kind=p"})]);
    let interval = model.weight_table().pop().unwrap().intervals.unwrap().unwrap()[0];
    // Each kind has 200 events, so the log of their ratio has a variance of 2/200.
    assert_relative_eq!(interval.high, 1.96 * 0.1, max_relative = 1e-3);
}

#[test]
fn only_a_fit_with_no_penalty_has_p_values() {
    let text = made(1, 200, |[a, ..], noise| a + noise);
    for (lambda, has_them) in [(0.0, true), (0.01, false)] {
        let row = fit(&text, &[&json!({"lambda": lambda})]).weight_table().remove(1);
        assert_eq!(row.intervals.unwrap().unwrap()[0].p_value.is_some(), has_them);
    }
}

#[test]
fn prediction_intervals_are_saved_and_follow_the_spread() {
    let mut random = random(3);
    let text = table("a,y", 12_000, |_| {
        let (a, noise): (f64, f64) = (random.random_range(1.0..5.0), random.sample(StandardNormal));
        format!("{a},{}", 10.0 * a + a * noise)
    });
    let saved = sweep(&text, json!({"intervals": true})).model().to_json();
    let model = Model::from_json(saved).unwrap().with_interval(0.9).unwrap();
    let mut ends = Vec::new();
    let each =
        model.predict_table(input("a\n1.5\n4.5\n"), &[], &ReadOptions::default(), |own, _| {
            ends.push(own.intervals[0]);
            Ok::<(), FitError>(())
        });
    each.unwrap();
    // A normal distribution has 90% within 1.645 standard deviations.
    for (a, [lower, upper]) in [1.5, 4.5].into_iter().zip(ends) {
        assert_relative_eq!(upper - lower, 2.0 * 1.645 * a, max_relative = 0.1);
        assert_relative_eq!((upper + lower) / 2.0, 10.0 * a, max_relative = 0.05);
    }
    assert!(model.with_interval(1.0).is_err());
    assert!(fit(&text, &[]).with_interval(0.9).is_err());
}
