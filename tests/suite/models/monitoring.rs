//! Drift, breakdowns and comparisons, against sums that are worked out by hand.

use approx::assert_abs_diff_eq;
use rand::Rng;
use risk_data::ReadOptions;
use risk_fit::{Checks, Estimator, Evaluation, FitError, Label, LossKind, Model};

use crate::support::{input, model, random, read, table};

fn evaluated(model: &Model, text: &str, checks: Checks) -> Evaluation {
    model.evaluate(input(text), checks, &ReadOptions::default()).unwrap()
}

#[test]
fn the_index_is_that_of_the_shares() {
    // Both columns go from a half and a half to a quarter and three quarters.
    let rows = |period: usize| {
        table("x,kind,y", 400, |row| {
            let x = usize::from(row % period > 0);
            format!("{x},k{x},{}", row % 7)
        })
    };
    let saved = Model::from_json(model(&rows(2)).to_json()).unwrap();
    let drift = evaluated(&saved, &rows(4), Checks::default()).unseen.drift;
    assert_eq!(drift.len(), 2);
    for own in drift {
        assert_abs_diff_eq!(own.index, 3_f64.ln() / 4.0, epsilon = 1e-12);
        assert!(own.is_large);
    }
}

#[test]
fn neither_chance_nor_a_period_in_the_rows_is_taken_for_drift() {
    let mut random = random(0);
    let mut rows = |count: usize| {
        table("x,weekday,shop,y", count, |row| {
            let x = random.random::<f64>().ln();
            format!("{x},{},s{},{}", row % 7, random.random_range(0..500), random.random::<f64>())
        })
    };
    let own = model(&rows(28_000));
    for count in [5, 100, 100, 100, 100, 40_000] {
        let each = |_: &risk_fit::Prediction, _: risk_data::table::Kept| Ok::<(), FitError>(());
        let unseen =
            own.predict_table(input(rows(count)), &[], &ReadOptions::default(), each).unwrap();
        assert!(unseen.drift.iter().all(|drift| !drift.is_large), "{count}: {:?}", unseen.drift);
        // Chance gives about 9 bins over 4,000 rows, and a period of 7 would give over 1.
        assert!(count < 1000 || unseen.drift.iter().all(|drift| drift.index < 0.05));
    }
}

#[test]
fn new_levels_are_no_drift_where_most_levels_are_rare() {
    let mut random = random(1);
    let mut rows = |first: usize| {
        table("shop,y", 3000, |_| {
            let shop = first + (2000.0 * random.random::<f64>().powi(3)) as usize;
            format!("s{shop},{}", random.random::<f64>())
        })
    };
    let own = model(&rows(0));
    assert!(evaluated(&own, &rows(0), Checks::default()).unseen.drift[0].index < 0.05);
    assert!(evaluated(&own, &rows(1000), Checks::default()).unseen.drift[0].is_large);
}

#[test]
fn any_column_breaks_the_rows_down_into_levels_or_exact_bands() {
    let size = |row: usize| (row * 7919 % 20_000) as f64 / 8.0;
    let text = table("x;size;town;y", 20_000, |row| {
        let town = ["Bath", "bath ", "Cork", ""][row % 4];
        format!("{};{};{town};{}", row % 3, size(row), size(row)).replace('.', ",")
    });
    let own = model(&table("x,y", 30, |row| format!("{},{}", row % 3, row)));
    let by = evaluated(&own, &text, Checks { by: &["size", "town", "X"], ..Checks::default() }).by;
    assert_eq!(by[0].groups.len(), 10);
    for group in &by[0].groups {
        let Label::Numbers([least, greatest]) = group.label else { panic!("{group:?}") };
        assert_eq!(group.rows as f64, 8.0 * (greatest - least) + 1.0);
        assert_abs_diff_eq!(group.actual, least.midpoint(greatest), epsilon = 1e-9);
        assert!(group.rows.abs_diff(2000) < 200);
    }
    let towns = Vec::from_iter(by[1].groups.iter().map(|group| (group.label.clone(), group.rows)));
    let level = |name: &str| Label::Level(name.to_owned());
    assert_eq!(towns, [(level("Bath"), 10_000), (level("Cork"), 5000), (Label::Missing, 5000)]);
    assert_eq!((&*by[2].column, by[2].groups.len()), ("x", 3));
}

#[test]
fn gini_is_the_share_of_a_perfect_order_s() {
    let own = model("x,y\n1,2\n2,4\n3,6\n");
    let gini = |rows: &str| evaluated(&own, rows, Checks::default()).scores.gini().unwrap();
    assert_abs_diff_eq!(gini("x,y\n1,0\n2,1\n3,5\n"), 1.0, epsilon = 1e-12);
    // Σ y·(rank − 2) is 1, where the best order has 5.
    assert_abs_diff_eq!(gini("x,y\n1,0\n2,5\n3,1\n"), 0.2, epsilon = 1e-12);
}

#[test]
fn a_rival_of_another_loss_is_judged_by_the_model_s_own_error() {
    let text = table("x,y", 60, |row| format!("{},{}", row % 6, (row % 6).pow(2) + row % 5));
    let counts =
        Estimator::new(LossKind::Poisson).fit(&read(&*text, "y").unwrap().0, 0.0).unwrap().model;
    let (line, options) = (model(&text), ReadOptions::default());
    let rival = line.rival(&counts, input(&*text), None, &options).unwrap();
    let found = evaluated(&line, &text, Checks { against: Some(&rival), ..Checks::default() });
    let squares = |model: &Model| {
        let miss = |row: usize| {
            let predicted =
                model.predict_named(&[("x", ((row % 6) as f64).into())]).unwrap().values[0];
            (predicted - ((row % 6).pow(2) + row % 5) as f64).powi(2)
        };
        (0..60).map(miss).sum::<f64>() / 60.0
    };
    let difference = found.against.unwrap().comparison.difference.value;
    assert_abs_diff_eq!(difference, squares(&line) - squares(&counts), epsilon = 1e-10);
    let refused = counts.rival(&line, input("x,y\n3,9\n-9,0\n"), None, &options).unwrap_err();
    assert!(refused.to_string().starts_with("line 3: the other model predicts zero or less"));
}
