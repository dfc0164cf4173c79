//! Repeated IDs: as the group if they settle the target, and else scored as known and as new.

use rand::Rng;
use risk_data::{ColumnRoles, Dataset};
use risk_fit::{Estimator, Metrics, Notice, Outcome, Pairing, Sweep, Verdict, suitable_loss};

use crate::support::{normals, random, read, read_with, table};

fn sweep(dataset: &Dataset) -> Outcome {
    Sweep::new(Estimator::new(suitable_loss(dataset)))
        .lambdas([1.0, 1e-2, 1e-4])
        .run(dataset)
        .unwrap()
}

/// Each of 300 patients has one label, which nothing else predicts.
fn labelled(name: &str, id_of: impl Fn(usize) -> usize, rows: usize) -> String {
    let mut random = random(1);
    let labels: Vec<&str> =
        (0..300).map(|_| if random.random_bool(0.5) { "ill" } else { "well" }).collect();
    table(&format!("ward,{name},x,y"), rows, |row| {
        let id = if row % 97 == 0 { String::new() } else { id_of(row).to_string() };
        format!("w{},{id},{:.3},{}", row % 3, random.random::<f64>(), labels[id_of(row)])
    })
}

fn auc(outcome: &Outcome) -> f64 {
    let Metrics::Classification(metrics) = &outcome.test.as_ref().unwrap().metrics else {
        panic!()
    };
    metrics.auc().unwrap()
}

#[test]
fn an_id_that_settles_the_target_is_the_group_and_no_feature() {
    for name in ["patient_id", "Subject", "customerNo"] {
        let dataset = read(labelled(name, |row| row % 300, 1200), "y").unwrap().0;
        let outcome = sweep(&dataset);
        assert_eq!(outcome.group.as_deref(), Some(name));
        assert!(matches!(&outcome.notices[0], Notice::IdIsGroup(id) if id.share_within == 0.0));
        assert_eq!(outcome.model().features(), ["ward=w0", "ward=w1", "ward=w2", "x"]);
        assert_eq!(outcome.comparison.as_ref().unwrap().pairing, Pairing::Groups);
        assert!(auc(&outcome) < 0.65);
        // The model still takes the dataset that it was swept on.
        assert_eq!(outcome.model().score(&dataset).unwrap().rows, 1200);
    }
}

#[test]
fn so_is_one_that_repeats_too_seldom_to_be_a_feature() {
    let dataset = read(labelled("patient_id", |row| row % 300, 400), "y").unwrap().0;
    assert_eq!(sweep(&dataset).group.as_deref(), Some("patient_id"));
}

#[test]
fn it_stays_a_feature_if_the_caller_says_so_but_is_also_scored_as_new() {
    let text = labelled("patient_id", |row| row % 300, 1200);
    let features = Some(vec!["patient_id".to_owned(), "x".to_owned()]);
    let named =
        read_with(text.clone(), &ColumnRoles { features, ..ColumnRoles::target("y") }).unwrap();
    for dataset in [named, read(text, "y").unwrap().0.with_independent_rows()] {
        let outcome = sweep(&dataset);
        assert!(outcome.group.is_none() && auc(&outcome) > 0.95);
        assert_ne!(outcome.new_ids[0].1.comparison.verdict, Verdict::Better);
    }
}

#[test]
fn another_id_is_scored_as_known_and_as_new() {
    // People differ with a variance of 9, and their visits with a variance of 1.
    let (people, noise) = (normals(&mut random(2), (300, 1)), normals(&mut random(3), (3000, 2)));
    let text = table("user_id,x,y", 3000, |row| {
        let x = noise[[row, 0]];
        format!("{},{x},{}", row % 300, 3.0 * people[[row % 300, 0]] + x + noise[[row, 1]])
    });
    let outcome = sweep(&read(text, "y").unwrap().0);
    let (known, (column, new)) = (outcome.test.as_ref().unwrap().error.value, &outcome.new_ids[0]);
    assert!(outcome.group.is_none() && column == "user_id");
    assert!(
        (0.9..1.4).contains(&known) && (8.0..12.5).contains(&new.error.value),
        "{known}, {new:?}"
    );
}

#[test]
fn text_under_any_name_that_fixes_the_target_is_the_group() {
    let text = labelled("owner", |row| row % 300, 1800)
        .replace(",,", ",0,")
        .replace("\nw0,", "\nw0,P")
        .replace("\nw1,", "\nw1,P")
        .replace("\nw2,", "\nw2,P");
    let text: Vec<&str> = text.lines().filter(|line| !line.contains(",P0,")).collect();
    let outcome = sweep(&read(text.join("\n"), "y").unwrap().0);
    assert!(outcome.group.as_deref() == Some("owner") && auc(&outcome) < 0.65);
}

#[test]
fn a_panel_of_a_quantity_is_forecast_for_its_own_ids() {
    let noise = normals(&mut random(7), (1200, 1));
    let text = table("store_id,date,x,y", 1200, |row| {
        let x = noise[[row, 0]];
        format!(
            "{},{},{x},{}",
            row / 40,
            crate::validation::order::date(row % 40),
            (row / 40 * 7 % 30 * 10) as f64 + x
        )
    });
    let outcome = sweep(&read(text, "y").unwrap().0);
    assert_eq!((&outcome.group, outcome.model().settings().time()), (&None, Some("date")));
    assert!(outcome.test.unwrap().error.value < 1.0 && outcome.new_ids.len() == 1);
}
