//! `auto`: the choice of the link, the fall back to a plain model, and what a plain sweep says that it misses.

use ndarray_rand::rand_distr::StandardNormal;
use rand::Rng;
use risk_fit::spec::Options;
use risk_fit::{FitError, Job, LossKind, Notice, Outcome, Spec};
use serde_json::{Value, json};

use crate::support::{input, random, table};

/// Columns a, b and c from −2 to 2, and k from 0 to 99. `target` is given those, and standard normal noise.
pub(super) fn made(seed: u64, rows: usize, target: impl Fn([f64; 4], f64) -> f64) -> String {
    let mut random = random(seed);
    table("a,b,c,k,y", rows, |_| {
        let [a, b, c] = [0; 3].map(|_| random.random_range(-2.0..2.0));
        let k = f64::from(random.random_range(0..100));
        format!("{a},{b},{c},{k},{}", target([a, b, c, k], random.sample(StandardNormal)))
    })
}

pub(super) fn sweep(text: &str, settings: Value) -> Outcome {
    let mut options: Options = serde_json::from_value(settings).unwrap();
    options.set("target", "y");
    let job = Job::read(input(text), Spec::sweep(&mut options).unwrap()).unwrap();
    job.run(|_| {}).unwrap().outcome().unwrap().clone()
}

fn missed(text: &str) -> Vec<String> {
    sweep(text, json!({})).missed.into_iter().map(|missed| missed.name).collect()
}

#[test]
fn effects_that_multiply_get_a_log_link_and_those_that_add_do_not() {
    let loss = |text: &str, settings| sweep(text, settings).model().settings().loss();
    let product = made(1, 600, |[a, b, ..], noise| (1.0 + a + 0.5 * b + 0.05 * noise).exp());
    assert_eq!(loss(&product, json!({"loss": "auto"})), LossKind::Poisson);
    assert_eq!(loss(&product, json!({"auto": true})), LossKind::Poisson);
    assert_eq!(loss(&product, json!({"auto": true, "loss": "squared"})), LossKind::Squared);
    assert_eq!(loss(&product, json!({"loss": "auto", "offset": "c"})), LossKind::Squared);
    assert_eq!(loss(&product, json!({"loss": "auto", "bounds": "a=0:9"})), LossKind::Squared);
    assert_eq!(loss(&product, json!({"loss": "auto", "bounds": "a=0:"})), LossKind::Poisson);
    assert_eq!(loss(&product, json!({})), LossKind::Squared);

    let sum = made(2, 600, |[a, b, ..], noise| 10.0 + 3.0 * a + b + 0.2 * noise);
    assert_eq!(loss(&sum, json!({"auto": true})), LossKind::Squared);
    let signed = made(3, 600, |[a, ..], noise| a.exp() + noise);
    assert_eq!(loss(&signed, json!({"loss": "auto"})), LossKind::Squared);
    let classes = made(4, 600, |[a, ..], noise| f64::from(a + noise > 0.0));
    assert_eq!(loss(&classes, json!({"auto": true})), LossKind::Logistic);
}

#[test]
fn a_search_never_validates_worse_than_the_plain_model() {
    let mut fallbacks = 0;
    for seed in 0..6 {
        let text = made(seed, 150, |[a, b, ..], noise| a - b + noise);
        let [plain, auto] = [false, true].map(|auto| sweep(&text, json!({"auto": auto})));
        assert!(auto.least.validation_error.value <= plain.least.validation_error.value);
        if auto.notices.contains(&Notice::PlainWins) {
            assert_eq!(auto.model().weights(), plain.model().weights());
            fallbacks += 1;
        }
    }
    assert!(fallbacks > 0);
}

#[test]
fn a_named_term_stays_when_the_search_is_dropped() {
    for seed in 0..3 {
        let text = made(seed, 150, |[a, b, ..], noise| a - b + noise);
        let outcome = sweep(&text, json!({"auto": true, "smooth": "c"}));
        assert!(outcome.model().encoding().knots("c").is_some());
    }
}

#[test]
fn a_plain_sweep_names_what_it_misses_strongest_first() {
    let bent = made(1, 1500, |[a, b, c, _], noise| 2.0 * a * b + c * c + noise);
    assert_eq!(missed(&bent), ["a × b", "c"]);
    // The effects of k's values are in no order.
    assert_eq!(missed(&made(2, 1500, |[a, .., k], noise| a + (k * k).sin() + 0.3 * noise)), ["k"]);
    assert_eq!(missed(&made(3, 1500, |[a, ..], noise| f64::from(a * a + noise > 1.3))), ["a"]);
    assert!(sweep(&bent, json!({"auto": true})).missed.is_empty());
}

#[test]
fn it_names_nothing_where_a_line_is_right() {
    for seed in 0..5 {
        let linear = made(seed, 1000, |[a, b, ..], noise| a - b + noise);
        let uneven = made(seed, 1000, |[a, b, ..], noise| a + noise.powi(3) * b.exp());
        let exact = made(seed, 1000, |[a, b, _, k], _| a + 2.0 * b + 3.0 * k);
        let noise = made(seed, 400, |_, noise| noise);
        let rows = noise.split_once('\n').unwrap().1;
        for text in [linear, uneven, exact, format!("{noise}{rows}{rows}")] {
            assert_eq!(missed(&text), [""; 0], "{seed}");
        }
    }
}

#[test]
fn rows_that_go_together_count_as_one() {
    for seed in 0..5 {
        let (mut random, mut walks) = (random(seed), [0.0; 3]);
        let text = table("t,a,b,y", 1500, |row| {
            walks = walks.map(|walk: f64| walk + random.sample::<f64, _>(StandardNormal));
            format!("{row},{},{},{}", walks[0], walks[1], walks[2])
        });
        assert_eq!(sweep(&text, json!({"time": "t"})).missed, [], "{seed}");
    }
    let bent = made(1, 3000, |[a, ..], noise| a * a + 0.4 * noise);
    assert_eq!(sweep(&bent, json!({"group": "k"})).missed[0].name, "a");
}

#[test]
fn a_failure_on_the_test_rows_has_no_say_in_the_link() {
    let mut random = random(1);
    let text = table("t,x,y", 500, |row| {
        let x: f64 = random.random_range(0.0..3.0);
        format!(
            "{row},{},{}",
            if row == 499 { 1000.0 } else { x },
            x.exp() + random.random::<f64>()
        )
    });
    let mut options: Options =
        serde_json::from_value(json!({"target": "y", "time": "t", "loss": "auto"})).unwrap();
    let job = Job::read(input(&*text), Spec::sweep(&mut options).unwrap()).unwrap();
    assert!(matches!(job.run(|_| {}), Err(FitError::NotFinite { .. })));
}
