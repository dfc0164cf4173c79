//! A model against its baseline.

use approx::assert_relative_eq;
use ndarray::{Array1, aview1};
use risk_data::ReadOptions;
use risk_fit::{Dataset, Estimator, Metrics, Model, Pairing, Scores, Sweep, Verdict};

use crate::support::{input, normals, random, read, table};
use crate::validation::order::date;

/// It predicts x, and its baseline 0.
fn identity() -> Model {
    Estimator::default().fit(&read("x,y\n-1.5,-1.5\n1.5,1.5\n", "y").unwrap().0, 0.0).unwrap().model
}

fn scores(text: String) -> Scores {
    identity().score_table(input(text), None, &ReadOptions::default()).unwrap().scores
}

#[test]
fn better_and_worse_need_two_standard_errors_of_the_paired_difference() {
    // With x = 1, a row's squared error less the baseline's is 1 − 2y.
    for (targets, verdict) in [
        ([1.0, 2.0, 1.0, 2.0], Verdict::Better),
        ([0.0, 2.0, 0.0, 2.0], Verdict::NoBetter),
        ([0.0, -1.0, 0.0, -1.0], Verdict::Worse),
    ] {
        let found = scores(table("x,y", 4, |row| format!("1,{}", targets[row]))).comparison;
        let differences: ndarray::Array1<f64> = 1.0 - 2.0 * &aview1(&targets);
        assert_relative_eq!(found.difference.value, differences.mean().unwrap(), epsilon = 1e-12);
        assert_relative_eq!(
            found.difference.standard_error.unwrap(),
            differences.std(1.0) / 2.0,
            epsilon = 1e-12
        );
        assert_eq!(
            (found.verdict, found.harmful_rows.is_empty()),
            (verdict, verdict != Verdict::Worse)
        );
    }
}

#[test]
fn one_ruinous_row_is_named_and_stays_in_the_sample() {
    let found = scores(table("x,y", 9000, |row| match row {
        4321 => "500,1".to_owned(),
        _ => format!("{0},{0}", row % 3),
    }));
    let [harmful] = found.comparison.harmful_rows[..] else { panic!("{found:?}") };
    assert_eq!((found.comparison.verdict, harmful.place.line()), (Verdict::NoBetter, Some(4323)));
    assert_relative_eq!(harmful.share, 1.0, epsilon = 1e-9);
    // The totals are 9,000 − 1 + 500 and 9,000.
    assert_relative_eq!(found.predicted_over_actual().unwrap(), 9499.0 / 9000.0, epsilon = 1e-9);
    let Metrics::Regression(targets) = &found.metrics else { panic!() };
    assert!(
        targets[0].sample.len() <= 2010
            && targets[0].sample.iter().any(|&(_, predicted)| predicted > 499.0)
    );
}

#[test]
fn every_way_of_holding_rows_out_tells_a_signal_from_noise() {
    let ways = [
        Sweep::ridge(),
        Sweep::lasso().test_share(0.0),
        Sweep::ridge().test_share(0.0).validation_share(0.3),
        Sweep::ridge().test_share(0.0).leave_one_out(),
    ];
    for sweep in ways {
        let mut praised = 0;
        for seed in 0..20 {
            let draws = normals(&mut random(seed), (400, 6));
            let x = draws.slice(ndarray::s![.., ..5]);
            let verdict = |y: Array1<f64>| {
                sweep.run(&Dataset::new(x, y).unwrap()).unwrap().comparison.unwrap().verdict
            };
            praised += usize::from(verdict(draws.column(5).to_owned()) == Verdict::Better);
            assert_eq!(verdict(&draws.column(5) + &draws.column(0) * 2.0), Verdict::Better);
        }
        assert!(praised <= 2, "{sweep:?}: {praised}");
    }
}

#[test]
fn with_no_test_rows_the_held_out_ones_give_the_validation_error() {
    let draws = normals(&mut random(1), (300, 4));
    let y = &draws.column(3) + &draws.column(0) * 0.3;
    let dataset = Dataset::new(draws.slice(ndarray::s![.., ..3]), y).unwrap();
    let outcome = Sweep::ridge().test_share(0.0).held_out_scores(true).run(&dataset).unwrap();
    let held_out = outcome.held_out.as_ref().unwrap();
    assert_eq!((held_out.rows, outcome.comparison.as_ref()), (300, Some(&held_out.comparison)));
    assert_relative_eq!(
        held_out.error.value,
        outcome.best.validation_error.value,
        max_relative = 1e-9
    );
    assert_relative_eq!(
        held_out.baseline_error.value,
        outcome.bias_only.value,
        max_relative = 1e-9
    );
}

#[test]
fn a_forward_test_takes_its_standard_error_over_stretches_of_time() {
    // Training is exactly y = x. Each of the eight test days then has its own miss, in 50 rows.
    let misses = [1.0, 3.0, 2.0, 5.0, 1.0, 4.0, 2.0, 6.0];
    let text = table("day,x,y", 2000, |row| {
        let (day, x) = (row / 50, (row % 50) as f64);
        format!("{},{x},{}", date(day), x - day.checked_sub(32).map_or(0.0, |day| misses[day]))
    });
    let dataset = read(text, "y").unwrap().0;
    let outcome = Sweep::ridge().lambdas([1e-12]).run(&dataset).unwrap();
    let (test, squares) = (outcome.test.as_ref().unwrap(), aview1(&misses).pow2());
    assert_eq!(test.comparison.pairing, Pairing::Stretches(8));
    assert_relative_eq!(
        test.error.standard_error.unwrap(),
        squares.std(1.0) / 8_f64.sqrt(),
        max_relative = 1e-6
    );
    assert_relative_eq!(test.overshoot.unwrap().value, 3.0, max_relative = 1e-6);
    let gaps: Vec<f64> =
        test.over_time.iter().map(|period| period.predicted - period.actual).collect();
    assert_relative_eq!(&gaps[..], &misses[..], max_relative = 1e-6);

    // The effects are drawn over the training period alone.
    let drifting = table("day,y", 500, |row| format!("{},{}", date(row), row + row % 5));
    let dataset = read(drifting, "y").unwrap().0;
    let outcome = Sweep::ridge().run(&dataset).unwrap();
    let trend = &outcome.model().training_effects()[0].first;
    assert!(
        trend.cells.last().unwrap().number().unwrap() < outcome.test.unwrap().over_time[0].start
    );
}
