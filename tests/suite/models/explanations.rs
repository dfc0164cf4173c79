//! The ranking of columns, the table of relativities, and what the folds kept.

use approx::assert_relative_eq;
use ndarray::{Array1, Axis};
use risk_data::{ColumnRoles, Offset, OffsetKind};
use risk_fit::{Dataset, EffectKind, Entry, Estimator, LossKind, Model, Sweep};

use crate::support::{predictions, problem, read_with, table};

#[test]
fn a_column_is_ranked_by_the_spread_of_all_that_it_adds() {
    // No level of `town` moves the score as far as x does, but together they move it further.
    let cells = |row: usize| ((row as f64).sin(), row % 20);
    let line = |(x, town): (f64, usize)| format!("{x},t{town},{}", x + (town as f64).cos() * 2.0);
    let dataset =
        read_with(table("x,town,y", 400, |row| line(cells(row))), &ColumnRoles::target("y"))
            .unwrap();
    let model = Estimator::default().fit(&dataset, 0.0).unwrap().model;
    let ranked = model.importances(&dataset).unwrap();
    assert_eq!(
        ranked.iter().map(|one| (&*one.name, one.form)).collect::<Vec<_>>(),
        [("town", EffectKind::Levels), ("x", EffectKind::Line)]
    );
    let spread = |part: &dyn Fn(usize) -> f64| Array1::from_shape_fn(400, part).std(0.0);
    assert_relative_eq!(
        ranked[0].size(),
        spread(&|row| (cells(row).1 as f64).cos() * 2.0),
        epsilon = 1e-9
    );
    assert_relative_eq!(ranked[1].size(), spread(&|row| cells(row).0), epsilon = 1e-9);
}

#[test]
fn relativities_are_against_the_most_exposed_level_and_multiply_up_to_the_prediction() {
    let text = "age,area,years,y\n20,A,4,2\n30,B,1,1\n,B,1,3\n50,B,0.5,1\n60,,2,1\n25,A,1,0\n";
    let roles = ColumnRoles {
        offset: Some(Offset { column: "years".to_owned(), kind: OffsetKind::Exposure }),
        ..ColumnRoles::target("y")
    };
    let model = Estimator::new(LossKind::Poisson)
        .fit(&read_with(text, &roles).unwrap(), 0.1)
        .unwrap()
        .model;
    let model = Model::from_json(model.to_json()).unwrap();
    let table = model.weight_table();
    let described: Vec<_> = table[1..]
        .iter()
        .map(|row| (row.entry().unwrap(), row.is_base, row.rows.unwrap()))
        .collect();
    assert_eq!(
        described,
        [
            (Entry::Unit, false, 5),
            (Entry::Missing, false, 1),
            (Entry::Level(0), true, 2),
            (Entry::Level(1), false, 3),
            (Entry::Missing, false, 1)
        ]
    );
    let amounts: Vec<f64> = table[1..].iter().map(|row| row.amount.unwrap()).collect();
    assert_relative_eq!(&amounts[..], &[8.5, 1.0, 5.0, 2.5, 2.0][..], epsilon = 1e-12);
    let ratio = |row: usize| table[row].changes[0].exp();
    let predicted = predictions(&model, "age,area,years\n40,A,3\n0,B,1\n").unwrap();
    assert_relative_eq!(
        &predicted[..],
        &[3.0 * ratio(0) * ratio(1).powi(40), ratio(0) * ratio(4)][..],
        max_relative = 1e-12
    );
}

#[test]
fn the_share_of_folds_is_that_of_separate_fits() {
    let (x, y) = problem(4, (60, 12), LossKind::Squared, 1.0);
    let folds: Vec<usize> = (0..60).map(|row| row % 4).collect();
    let dataset = Dataset::new(x.view(), y.view()).unwrap().with_folds(&folds).unwrap();
    let outcome = Sweep::lasso().run(&dataset).unwrap();
    let mut shares = Array1::zeros(12);
    for fold in 0..4 {
        let rows: Vec<usize> = (0..60).filter(|row| row % 4 != fold).collect();
        let others = Dataset::new(x.select(Axis(0), &rows), y.select(Axis(0), &rows)).unwrap();
        let model = Estimator { l1_ratio: 1.0, ..Estimator::default() }
            .fit(&others, outcome.best.lambda)
            .unwrap()
            .model;
        shares += &model.weights().row(0).mapv(|weight| f64::from(weight != 0.0) / 4.0);
    }
    assert_eq!(outcome.kept_shares.unwrap(), shares.to_vec());
    assert!(shares.iter().any(|&share| 0.0 < share && share < 1.0));
    assert!(Sweep::ridge().run(&dataset).unwrap().kept_shares.is_none());
}
