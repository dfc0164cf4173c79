//! Cox models from tables.

use ndarray::Array2;
use rand::Rng;
use risk_data::ReadOptions;
use risk_fit::{Checks, Dataset, Estimator, Events, LossKind, Metrics, SparseRows, Verdict};
use serde_json::{Value, json};

use super::{fitted, run};
use crate::support::{input, random, table};

/// With the log hazard x², and `status` as it spells each event.
fn lives(rows: usize, status: [&str; 2]) -> String {
    let mut random = random(5);
    table("x,kind,days,status", rows, |_| {
        let (x, kind) = (random.random_range(-1.5..1.5_f64), random.random_range(0..3));
        let fails = -100.0 * random.random::<f64>().ln() / (x * x + 0.3 * f64::from(kind)).exp();
        let leaves = random.random_range(0.0..150.0);
        format!("{x},k{kind},{},{}", fails.min(leaves).ceil(), status[usize::from(fails <= leaves)])
    })
}

fn cox(more: Value) -> Value {
    let mut settings = json!({"target": "days", "event": "status"});
    for (name, value) in more.as_object().unwrap() {
        settings[name] = value.clone();
    }
    settings
}

#[test]
fn any_usual_spelling_of_the_event_gives_the_same_model() {
    let weights = |status, more| fitted(&lives(200, status), cox(more)).weights().to_owned();
    let expected = weights(["0", "1"], json!({}));
    for status in [["1", "2"], ["FALSE", "TRUE"], ["Alive", "Dead"], ["no", "yes"]] {
        assert_eq!(weights(status, json!({})), expected);
    }
    assert_eq!(weights(["1", "0"], json!({"positive": "0"})), expected);
}

#[test]
fn a_fault_is_named_by_its_line_or_its_setting() {
    let head = "x,from,days,status\n1,0,5,1\n2,0,7,0\n";
    for (last, more, words) in [
        ("3,0,-2,1", json!({}), &["line 4", "days", "negative"][..]),
        ("3,9,9,1", json!({"start": "from"}), &["line 4", "from", "before"]),
        ("3,0,2,", json!({}), &["line 4", "status", "an event"]),
        ("3,0,2,2", json!({}), &["status", "two values"]),
        ("3,0,2,1", json!({"positive": "7"}), &["status", "which is the event"]),
        ("3,0,2,1", json!({"loss": "poisson"}), &["event", "cox"]),
        ("3,0,2,1", json!({"event": null, "loss": "cox"}), &["event", "needed"]),
        ("3,0,2,1", json!({"features": "x,status"}), &["status", "the event"]),
        ("3,0,2,1", json!({"solver": "sgd"}), &["no sum over rows"]),
    ] {
        let error = run(&format!("{head}{last}\n"), cox(more)).unwrap_err().to_string();
        assert!(words.iter().all(|word| error.contains(word)), "{error}");
    }
    let error = run("x,days,status\n1,5,0\n2,7,0\n", cox(json!({}))).unwrap_err();
    assert!(error.to_string().contains("no row as an event"), "{error}");
}

#[test]
fn a_search_finds_the_curve_and_the_curves_follow_kaplan_and_meier() {
    let text = lives(5000, ["0", "1"]);
    let plain = run(&text, cox(json!({"folds": 5}))).unwrap();
    assert_eq!(plain.outcome().unwrap().missed[0].name, "x");
    let solution = run(&text, cox(json!({"auto": true, "folds": 5}))).unwrap();
    let test = solution.outcome().unwrap().test.as_ref().unwrap();
    let Metrics::Survival(metrics) = &test.metrics else { panic!() };
    assert_eq!(test.comparison.verdict, Verdict::Better);
    assert!(
        metrics.concordance > Some(0.66) && metrics.groups.len() == 4,
        "{:?}",
        metrics.concordance
    );
    // The test rows have a fifth of the events.
    assert!((5.0 * metrics.events - text.matches(",1\n").count() as f64).abs() <= 15.0);
    for group in &metrics.groups {
        for &(time, chance) in &group.predicted[..60] {
            let (_, seen) =
                group.observed[group.observed.partition_point(|&(own, _)| own <= time) - 1];
            assert!((chance - seen).abs() < 0.1, "{time}: {chance} against {seen}");
        }
    }

    let (model, options) = (solution.model().unwrap(), ReadOptions::default());
    let rival = model.rival(plain.model().unwrap(), input(&*text), None, &options).unwrap();
    let found = model
        .evaluate(
            input(&*text),
            Checks { against: Some(&rival), by: &["kind"], ..Checks::default() },
            &options,
        )
        .unwrap();
    let other = plain
        .model()
        .unwrap()
        .score_table(input(&*text), None, &options)
        .unwrap()
        .scores
        .error
        .value;
    approx::assert_abs_diff_eq!(
        found.against.unwrap().comparison.difference.value,
        found.scores.error.value - other,
        epsilon = 1e-10
    );
    assert!(
        found.by[0].groups.iter().all(|group| (group.predicted / group.actual - 1.0).abs() < 0.08)
    );
}

#[test]
fn a_column_that_gives_the_time_away_is_named() {
    let lines = lives(600, ["0", "1"]);
    let with_months = |line: &str| match line.split(',').nth(2).unwrap().parse::<f64>() {
        Ok(days) => format!("{line},{}\n", days / 30.0),
        Err(_) => format!("{line},followed\n"),
    };
    let solution = run(
        &lines.lines().map(with_months).collect::<String>(),
        cox(json!({"folds": 3, "lambdas": "0.1"})),
    )
    .unwrap();
    assert_eq!(solution.outcome().unwrap().suspects[0].column, "followed");
}

/// The weight then grows without end as λ falls, and takes ordinary rows past what eᶻ can hold.
#[test]
fn a_skewed_column_that_fixes_the_order_of_events_is_swept() {
    for seed in 0..6 {
        let mut random = random(seed);
        let text = table("x,other,days,status", 200, |_| {
            let days = (4.0 * random.random::<f64>().powi(3)).exp();
            let (other, status) = (random.random::<f64>(), u8::from(random.random_bool(0.7)));
            format!("{},{other},{days},{status}", 2.0 * days + 1.0)
        });
        for mut more in
            [json!({}), json!({"l1_ratio": 1}), json!({"l1_ratio": 1, "l1_by": "column"})]
        {
            more["folds"] = json!(5);
            assert!(fitted(&text, cox(more)).weights()[[0, 0]] < 0.0, "{seed}");
        }
    }
}

#[test]
fn dense_and_sparse_rows_give_one_fit() {
    let mut random = random(1);
    let x = Array2::from_shape_simple_fn((300, 30), || f64::from(random.random_bool(0.1)));
    let times = x.column(0).mapv(|own| (-9.0 * random.random::<f64>().ln() / own.exp()).ceil());
    let events = Vec::from_iter((0..300).map(|_| random.random_bool(0.6)));
    let (mut starts, mut indices) = (vec![0], Vec::new());
    for row in x.rows() {
        indices.extend(
            (0..30).filter(|&column| row[column as usize] != 0.0_f64).map(|column: u32| column),
        );
        starts.push(indices.len());
    }
    let sparse =
        SparseRows { starts: &starts, indices: &indices, values: &vec![1.0; indices.len()] };
    for (l1_ratio, lambda) in [(0.0, 0.0), (0.0, 0.01), (1.0, 0.01)] {
        let estimator = Estimator { l1_ratio, standardize: false, ..Estimator::new(LossKind::Cox) };
        let [dense, sparse] =
            [Dataset::new(&x, &times), Dataset::sparse(sparse, 30, &times)].map(|rows| {
                estimator
                    .fit(&rows.unwrap().with_events(Events::new(&events)).unwrap(), lambda)
                    .unwrap()
                    .model
            });
        approx::assert_abs_diff_eq!(dense.weights(), sparse.weights(), epsilon = 1e-6);
        approx::assert_abs_diff_eq!(dense.bias(), sparse.bias(), epsilon = 1e-6);
    }
}
