//! Columns that give the answer away.

use rand::Rng;
use risk_data::{ColumnRoles, Offset, OffsetKind};
use risk_fit::{Estimator, LossKind, Sweep};

use crate::support::{LOSSES, normals, random, read_with, table, target_of};
use crate::validation::order::date;

/// The suspects of a table whose column `late` is made from the target by `leak`.
fn suspects(loss: LossKind, mut leak: impl FnMut(f64) -> String) -> Vec<String> {
    let x = normals(&mut random(1), (700, 3));
    let text = table("a,late,b,y", 700, |row| {
        let y = target_of(loss, 0.5 + 0.5 * x[[row, 0]] + 0.4 * x[[row, 1]] + 0.6 * x[[row, 2]]);
        format!("{},{},{},{y}", x[[row, 0]], leak(y), x[[row, 1]])
    });
    let dataset = read_with(text, &ColumnRoles::target("y")).unwrap();
    let outcome =
        Sweep::new(Estimator::new(loss)).lambdas([1e-1, 1e-3, 1e-5]).run(&dataset).unwrap();
    outcome.suspects.into_iter().map(|suspect| suspect.column).collect()
}

#[test]
fn a_multiple_of_the_target_is_named_for_every_loss_and_a_noisy_one_is_not() {
    for &loss in LOSSES {
        assert_eq!(suspects(loss, |y| (1.2 * y).to_string()), ["late"], "{loss:?}");
        let mut random = random(2);
        assert_eq!(
            suspects(loss, |y| (y + random.random_range(-2.0..2.0)).to_string()),
            [""; 0],
            "{loss:?}"
        );
    }
}

#[test]
fn so_is_a_function_of_it_a_label_for_it_or_a_cell_that_only_one_class_has() {
    assert_eq!(suspects(LossKind::Squared, |y| (2.0 * y).exp().to_string()), ["late"]);
    assert_eq!(suspects(LossKind::Softmax, |y| format!("kind {y}")), ["late"]);
    let mut random = random(3);
    let refund =
        |y: f64| if y == 1.0 { random.random_range(1..50).to_string() } else { String::new() };
    assert_eq!(suspects(LossKind::Logistic, refund), ["late"]);
}

#[test]
fn one_that_does_nearly_all_of_a_model_that_does_most_is_named() {
    // The target has a variance of 0.77, and this noise one of 0.04.
    let mut random = random(4);
    assert_eq!(
        suspects(LossKind::Squared, |y| (y + random.random_range(-0.35..0.35)).to_string()),
        ["late"]
    );
}

#[test]
fn columns_that_are_strong_only_together_are_not() {
    let x = normals(&mut random(5), (500, 3));
    let text = table("a,b,years,y", 500, |row| {
        let years = x[[row, 2]].exp();
        format!(
            "{},{},{years},{}",
            x[[row, 0]],
            x[[row, 1]],
            years * (x[[row, 0]] + 0.4 * x[[row, 1]]).exp()
        )
    });
    let offset = Some(Offset { column: "years".to_owned(), kind: OffsetKind::Exposure });
    let dataset = read_with(text, &ColumnRoles { offset, ..ColumnRoles::target("y") }).unwrap();
    let outcome = Sweep::new(Estimator::new(LossKind::Gamma)).run(&dataset).unwrap();
    assert!(outcome.validation_explained() > 0.99 && outcome.suspects.is_empty());
}

#[test]
fn the_key_of_a_panel_is_known_beforehand_but_a_label_for_the_target_there_is_not() {
    let noise = normals(&mut random(6), (1200, 1));
    let named = |label: fn(usize, f64) -> usize| {
        let text = table("city,date,y", 1200, |row| {
            let y = (10 * (row / 100)) as f64 + noise[[row, 0]];
            format!("c{},{},{y}", label(row / 100, y), date(row % 100))
        });
        let dataset = read_with(text, &ColumnRoles::target("y")).unwrap();
        Sweep::ridge().run(&dataset).unwrap().suspects.len()
    };
    assert_eq!([named(|city, _| city), named(|_, y| (y / 25.0) as usize)], [0, 1]);
}

#[test]
fn a_date_that_only_one_class_has_is_named() {
    let mut random = random(8);
    let cancelled =
        |y: f64| if y == 1.0 { date(random.random_range(0..300)) } else { String::new() };
    assert_eq!(suspects(LossKind::Logistic, cancelled), ["late"]);
}
