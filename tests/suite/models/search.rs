//! What a search for terms finds, and what it must not.

use approx::assert_abs_diff_eq;
use ndarray_rand::rand_distr::StandardNormal;
use rand::Rng;
use rand::seq::SliceRandom;
use risk_fit::{Model, Outcome};
use serde_json::json;

use super::auto::{made, sweep};
use crate::support::{predictions, random, read, table};

fn names(outcome: &Outcome) -> Vec<String> {
    let terms = outcome.model().encoding().terms.terms.iter();
    terms.map(|term| term.axes().map(|axis| &*axis.column).collect::<Vec<_>>().join(":")).collect()
}

fn rmse(found: &[f64], truth: impl Fn(usize) -> f64) -> f64 {
    let squares = found.iter().enumerate().map(|(row, found)| (found - truth(row)).powi(2));
    (squares.sum::<f64>() / found.len() as f64).sqrt()
}

/// The date so many days after the start of 2021.
fn date(days: usize) -> String {
    let lengths = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let (mut month, mut day) = (0, days);
    loop {
        let length = lengths[month % 12] + usize::from(month % 48 == 37);
        if day < length {
            return format!("{}-{:02}-{:02}", 2021 + month / 12, month % 12 + 1, day + 1);
        }
        (month, day) = (month + 1, day - length);
    }
}

#[test]
fn three_columns_together_are_found_named_saved_and_drawn() {
    let text = made(1, 3000, |[a, b, c, _], noise| a * b * c + 0.2 * noise);
    let error = |outcome: &Outcome| outcome.test.as_ref().unwrap().error.value;
    assert!(error(&sweep(&text, json!({"auto": true, "interact_order": 2}))) > 1.0);
    for settings in [json!({"auto": true}), json!({"interact": "c:a:b"})] {
        let outcome = sweep(&text, settings);
        assert!(names(&outcome).contains(&"a:b:c".to_owned()));
        assert_abs_diff_eq!(error(&outcome), 0.04, epsilon = 0.01);
        let model = Model::from_json(outcome.model().to_json()).unwrap();
        let found = predictions(&model, "a,b,c,k\n1,-1.5,1,5\n").unwrap();
        assert_abs_diff_eq!(found[0], -1.5, epsilon = 0.15);

        let effect = model.effects(&read(&*text, "y").unwrap().0).unwrap().remove(0);
        let (second, third) = (effect.second.unwrap(), effect.third.unwrap());
        for ((_, one, rest), value) in effect.values.indexed_iter() {
            let count = second.cells.len();
            let cells =
                [effect.first.cells[one], second.cells[rest % count], third.cells[rest / count]];
            let truth: f64 = cells.iter().map(|cell| cell.number().unwrap()).product();
            assert_abs_diff_eq!(*value, truth, epsilon = 0.5);
        }
    }
}

#[test]
fn it_finds_nothing_in_shuffled_targets() {
    let mut tables_with_terms = 0;
    for seed in 0..12 {
        let text = made(seed, 600, |[a, b, ..], noise| a * b + a * a + noise);
        let (rows, mut targets): (Vec<&str>, Vec<&str>) =
            text.lines().skip(1).map(|line| line.rsplit_once(',').unwrap()).unzip();
        targets.shuffle(&mut random(seed));
        let shuffled = table("a,b,c,k,y", 600, |row| format!("{},{}", rows[row], targets[row]));
        tables_with_terms +=
            usize::from(!names(&sweep(&shuffled, json!({"auto": true}))).is_empty());
    }
    assert_eq!(tables_with_terms, 0);
}

#[test]
fn negating_a_column_changes_no_prediction() {
    let text = made(2, 1500, |[a, b, _, k], noise| a.exp() + a * b.abs() + (k / 9.0).sin() + noise);
    let flip = |line: &str| {
        let cells: Vec<f64> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
        format!("{},{},{},{},{}", -cells[0], cells[1], cells[2], -cells[3], cells[4])
    };
    let lines: Vec<String> = text.lines().skip(1).map(flip).collect();
    let negated = table("a,b,c,k,y", 1500, |row| lines[row].clone());
    let [before, after] = [&text, &negated].map(|text| {
        let outcome = sweep(text, json!({"auto": true, "test": 0, "lambdas": [1e-3]}));
        assert!(names(&outcome).contains(&"a:b".to_owned()));
        predictions(outcome.model(), text).unwrap()
    });
    assert_abs_diff_eq!(before[..], after[..], epsilon = 1e-4);
}

#[test]
fn one_weighted_row_for_each_age_shows_fast_waves() {
    let truth = |age: usize| (age as f64 / 2.5).sin();
    let mut random = random(3);
    let text = table("age,n,y", 60, |age| {
        let rows = 300 + 100 * (age % 7);
        let noise: f64 = random.sample(StandardNormal);
        format!("{age},{rows},{}", truth(age) + noise / (rows as f64).sqrt())
    });
    let outcome = sweep(&text, json!({"smooth": "auto", "row_weights": "n", "test": 0}));
    let found = predictions(outcome.model(), &table("age", 60, |age| age.to_string())).unwrap();
    // The rows themselves are off by 0.043.
    assert!(rmse(&found, truth) < 0.045);
}

#[test]
fn a_column_that_is_mostly_zero_keeps_its_shape_elsewhere() {
    let mut random = random(4);
    let text = table("x,y", 8000, |row| {
        let x: f64 = if row % 20 == 0 { random.random_range(0.0..10.0) } else { 0.0 };
        format!("{x},{}", (2.0 * x).sin() + 0.2 * random.sample::<f64, _>(StandardNormal))
    });
    let outcome = sweep(&text, json!({"smooth": "auto"}));
    let grid = table("x", 99, |step| (step as f64 / 10.0).to_string());
    assert!(
        rmse(&predictions(outcome.model(), &grid).unwrap(), |step| (step as f64 / 5.0).sin())
            < 0.08
    );
}

#[test]
fn seasons_go_on_after_a_year_and_a_half_and_after_the_trend_stops() {
    let season = |day: usize| 10.0 * (std::f64::consts::TAU * day as f64 / 365.25 + 1.0).sin();
    let mut random = random(5);
    let text = table("day,y", 550, |day| {
        format!("{},{}", date(day), season(day) + random.sample::<f64, _>(StandardNormal))
    });
    let outcome = sweep(&text, json!({"smooth": "auto", "test": 0}));
    let model = Model::from_json(outcome.model().to_json()).unwrap();
    let found = predictions(&model, &table("day", 1500, |day| date(550 + day))).unwrap();
    assert!(rmse(&found, |day| season(550 + day)) < 0.7);
}

#[test]
fn a_trend_curves_only_when_the_rows_are_shuffled() {
    let mut random = random(6);
    let text = table("day,y", 1200, |row| {
        let noise: f64 = random.sample(StandardNormal);
        format!("{},{}", date(row / 4), 3.0 * (row as f64 / 60.0).sin() + noise)
    });
    assert_eq!(names(&sweep(&text, json!({"smooth": "auto"}))), [""; 0]);
    let shuffled = sweep(&text, json!({"smooth": "auto", "time": "none"}));
    assert!(shuffled.test.unwrap().error.value < 1.3);
}

#[test]
fn each_text_column_has_a_strength_of_its_own() {
    let mut random = random(7);
    let text = table("strong,idle,y", 1200, |_| {
        let [strong, idle] = [0; 2].map(|_| random.random_range(0..40));
        let noise: f64 = random.sample(StandardNormal);
        format!("s{strong},i{idle},{}", 5.0 * f64::from(strong * strong).sin() + noise)
    });
    let spread_of_idle = |settings| {
        let weights = sweep(&text, settings).model().weights().row(0).to_owned();
        weights.slice(ndarray::s![40..80]).std(0.0)
    };
    assert!(spread_of_idle(json!({"auto": true})) < 0.6 * spread_of_idle(json!({})));
}

#[test]
fn one_wild_row_earns_its_value_no_effect_of_its_own() {
    let mut random = random(8);
    let text = table("k,y", 3000, |row| {
        let noise: f64 = random.sample(StandardNormal);
        let k = if row < 2 { 99 } else { row % 60 };
        format!("{k},{}", if row == 0 { 60.0 } else { (k as f64 / 10.0).cos().abs() + noise })
    });
    let outcome = sweep(&text, json!({"smooth": "auto", "test": 0}));
    let is_detail = |name: &String| name.starts_with("k:hat");
    assert!(!outcome.model().features().iter().any(is_detail));
}

#[test]
fn a_column_that_is_taken_for_the_group_leaves_the_others_their_effects() {
    let mut random = random(9);
    let kinds: Vec<[f64; 2]> =
        (0..150).map(|_| [0; 2].map(|_| random.sample(StandardNormal))).collect();
    let text = table("make,x,y", 900, |_| {
        let kind = random.random_range(0..150);
        let [x, noise] = kinds[kind];
        format!("m{kind},{},{}", x + 0.01 * random.random::<f64>(), 2.0 * x * x + noise)
    });
    let outcome = sweep(&text, json!({"auto": true}));
    assert_eq!(outcome.group.as_deref(), Some("make"));
    let effects = outcome.model().effects(&read(&*text, "y").unwrap().0).unwrap();
    assert_eq!(effects[0].importance.name, "x");
}
