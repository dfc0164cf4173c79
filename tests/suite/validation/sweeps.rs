//! A sweep's errors against plain refits, and what it says of them.

use std::fmt::Write;

use approx::assert_relative_eq;
use ndarray::{Array1, Axis};
use rand::Rng;
use risk_data::{ColumnRoles, Generator, Part, ReadOptions, Splitting};
use risk_fit::{Dataset, Estimator, LossKind, Notice, Selection, Sweep};

use crate::support::{LOSSES, input, normals, plain_ridge, problem, random, read};

#[test]
fn ridge_errors_match_plain_refits() {
    for (seed, (shape, folds)) in
        (0..).zip([((50, 3), 5), ((24, 60), 4), ((41, 2), 41), ((9000, 55), 3), ((300, 8), 37)])
    {
        let (x, y) = problem(seed, shape, LossKind::Squared, 2.0);
        let dataset = Dataset::new(x.view(), y.view()).unwrap();
        let outcome = Sweep::ridge()
            .folds(folds)
            .test_share(0.0)
            .seed(seed)
            .lambdas([1.0, 0.01])
            .run(&dataset)
            .unwrap();
        let parts =
            dataset.split(Splitting::Folds { folds, test: 0.0 }, seed).unwrap().0.parts().unwrap();
        for point in &outcome.path {
            let (mut squares, mut train) = (0.0, 0.0);
            for fold in 0..folds {
                let (held, kept): (Vec<usize>, Vec<usize>) =
                    (0..shape.0).partition(|&row| parts[row] == Part::Fold(fold as u16));
                let (weights, bias) = plain_ridge(
                    x.select(Axis(0), &kept).view(),
                    y.select(Axis(0), &kept).view(),
                    point.lambda,
                );
                let errors = (x.dot(&weights) + bias - &y).pow2();
                squares += errors.select(Axis(0), &held).sum();
                train += errors.select(Axis(0), &kept).mean().unwrap() / folds as f64;
            }
            assert_relative_eq!(
                point.validation_error.value,
                squares / shape.0 as f64,
                max_relative = 1e-9
            );
            assert_relative_eq!(point.train_error, train, max_relative = 1e-8);
        }
    }
}

/// Rows with holes, text, a level that only one fold has, weights, and the fold last.
fn messy_rows(loss: LossKind, rows: usize) -> Vec<String> {
    let ((x, y), mut random) = (problem(7, (rows, 2), loss, 1.0), random(7));
    let row = |row: usize| {
        let size = if random.random_bool(0.2) {
            "NA".to_owned()
        } else {
            (x[[row, 0]] + 50.0 * (row % 3) as f64).to_string()
        };
        let city = if row == 4 || row == 7 {
            "rare"
        } else {
            ["north", "south", "east", ""][random.random_range(0..4)]
        };
        let lone_hole = if row == 5 { "?".to_owned() } else { x[[row, 1]].to_string() };
        format!("{size},{city},{lone_hole},{},{},{}\n", y[row], 1 + row % 2, row % 3)
    };
    (0..rows).map(row).collect()
}

#[test]
fn a_fold_scores_as_a_model_that_never_saw_it() {
    let header = "size,city,age,y,weight,fold\n";
    let roles = ColumnRoles {
        row_weights: Some("weight".into()),
        fold: Some("fold".into()),
        ..ColumnRoles::target("y")
    };
    let table = |rows: &[String]| {
        Dataset::read(input(header.to_owned() + &rows.concat()), &roles, &ReadOptions::default())
            .unwrap()
            .0
    };
    for (loss, l1_ratio) in
        LOSSES.iter().copied().map(|loss| (loss, 0.0)).chain([(LossKind::Squared, 0.5)])
    {
        let (rows, mut estimator) =
            (messy_rows(loss, 90), Estimator { l1_ratio, ..Estimator::new(loss) });
        if loss == LossKind::NegativeBinomial {
            // A fold takes θ from a pilot fit on its own rows, where a single fit goes on to the likeliest.
            estimator.loss = crate::support::plain_spec(loss);
        }
        let outcome = Sweep::new(estimator).lambdas([0.05]).run(&table(&rows)).unwrap();
        let mut total = 0.0;
        for fold in ["0\n", "1\n", "2\n"] {
            let (held, kept): (Vec<String>, Vec<String>) =
                rows.iter().cloned().partition(|row| row.ends_with(fold));
            let model = estimator.fit(&table(&kept), 0.05).unwrap().model;
            let scored = model.score_table(
                input(header.to_owned() + &held.concat()),
                Some("weight"),
                &ReadOptions::default(),
            );
            total += scored.unwrap().scores.error.value / 3.0;
        }
        assert_relative_eq!(outcome.best.validation_error.value, total, max_relative = 1e-6);
    }
}

#[test]
fn nothing_in_the_test_rows_reaches_the_model() {
    let (mut x, y) = problem(1, (100, 3), LossKind::Squared, 1.0);
    let before = Sweep::ridge().run(&Dataset::new(x.view(), y.view()).unwrap()).unwrap();
    let parts = Dataset::new(x.view(), y.view())
        .unwrap()
        .split(Splitting::Folds { folds: 5, test: 0.2 }, 0)
        .unwrap()
        .0
        .parts()
        .unwrap();
    (0..100).filter(|&row| parts[row] == Part::Test).for_each(|row| x.row_mut(row).fill(1e4));
    let after = Sweep::ridge().run(&Dataset::new(x, y).unwrap()).unwrap();
    assert_eq!((&before.path, before.model().weights()), (&after.path, after.model().weights()));
    assert!(after.test.unwrap().error.value > 100.0 * before.test.unwrap().error.value);
}

#[test]
fn standard_errors_count_rows_or_groups() {
    let made =
        Generator { rows: 2000, cluster_size: 50, ..Generator::default() }.generate().unwrap();
    let dataset =
        Dataset::new(made.x.view(), made.y.view()).unwrap().with_groups(&made.groups).unwrap();
    let outcome = Sweep::ridge().validation_share(0.2).lambdas([0.1]).run(&dataset).unwrap();
    let parts = dataset.split(Splitting::SIXTY_TWENTY_TWENTY, 0).unwrap().0.parts().unwrap();
    let errors = (outcome.model().predict(&made.x).unwrap() - &made.y).pow2();
    let test_groups = errors
        .axis_chunks_iter(Axis(0), 50)
        .zip(parts.chunks(50))
        .filter(|(_, parts)| parts[0] == Part::Test);
    let means: Array1<f64> = test_groups.map(|(errors, _)| errors.mean().unwrap()).collect();
    assert_eq!(means.len(), 8);
    assert_relative_eq!(
        outcome.test.as_ref().unwrap().error.standard_error.unwrap(),
        means.std(1.0) / 8_f64.sqrt(),
        max_relative = 1e-10
    );

    let by_rows = outcome.model().score(&Dataset::new(made.x, made.y).unwrap()).unwrap().error;
    assert_relative_eq!(
        by_rows.standard_error.unwrap(),
        errors.std(1.0) / 2000_f64.sqrt(),
        max_relative = 1e-10
    );
}

#[test]
fn it_says_when_a_baseline_wins_or_a_given_grid_ends_too_soon() {
    let x = normals(&mut random(0), (60, 30));
    let exact = Dataset::new(x.view(), x.sum_axis(Axis(1))).unwrap();
    let notices =
        |dataset: &Dataset| Sweep::ridge().lambdas([0.1, 1.0]).run(dataset).unwrap().notices;
    assert_eq!(notices(&exact), [Notice::UnregularisedWins, Notice::BestIsSmallest]);
    let noise = Dataset::new(x.view(), normals(&mut random(1), (60, 1))).unwrap();
    assert_eq!(notices(&noise), [Notice::BiasOnlyWins, Notice::BestIsLargest]);
}

#[test]
fn the_one_standard_error_rule_takes_the_largest_lambda_within_it() {
    let (x, y) = problem(2, (80, 10), LossKind::Squared, 1.0);
    let sweep = Sweep::ridge().select(Selection::OneStandardError).refit_on_all(true);
    let outcome = sweep.run(&Dataset::new(x, y).unwrap()).unwrap();
    let limit = outcome.least.validation_error.value
        + outcome.least.validation_error.standard_error.unwrap();
    assert!(
        outcome.best.lambda > outcome.least.lambda && outcome.best.validation_error.value <= limit
    );
    assert!(
        outcome.path.iter().all(
            |point| point.lambda <= outcome.best.lambda || point.validation_error.value > limit
        )
    );
    assert_eq!(
        (outcome.model().rows(), outcome.model().settings().lambda),
        (80, outcome.best.lambda)
    );
}

#[test]
fn a_class_too_rare_to_split_stays_in_training() {
    let mut text = String::from("x,kind\n9,odd\n");
    (0..60).for_each(|row| writeln!(text, "{},{}", row % 7, ["a", "b"][row % 2]).unwrap());
    let outcome =
        Sweep::new(Estimator::new(LossKind::Softmax)).run(&read(text, "kind").unwrap().0).unwrap();
    assert!(outcome.notices.contains(&Notice::RareClasses(vec!["odd".into()])));
    assert_eq!((outcome.rows.train, outcome.model().classes().unwrap().len()), (1, 3));
}

#[test]
fn a_streamed_table_gives_the_in_memory_answer() {
    for &loss in LOSSES {
        let text = "size,city,age,y,weight,fold\n".to_owned()
            + &messy_rows(loss, 1000).concat().repeat(if loss == LossKind::Logistic {
                300
            } else {
                20
            });
        let (dataset, _) = read(text, "y").unwrap();
        let sweep = Sweep::new(Estimator { l1_ratio: 0.5, ..Estimator::new(loss) })
            .lambdas([0.1, 0.01, 0.001]);
        let [held, streamed] = [false, true].map(|is_streamed| {
            dataset.set_streamed(is_streamed).unwrap();
            let outcome = sweep.run(&dataset).unwrap();
            assert_eq!(dataset.is_streamed(), is_streamed);
            (outcome.model().to_json(), outcome.path, outcome.test)
        });
        assert!(held == streamed, "{loss:?}");
    }
}
