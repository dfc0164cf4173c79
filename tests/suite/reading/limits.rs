//! The stated limits on levels, sparse features and memory.

use risk_data::{ColumnError, ColumnRoles, DataError, Dataset, LineError, ReadOptions, limits};
use risk_fit::{Estimator, FitError, LossKind, Sweep};

use crate::support::{input, read, table};

#[test]
fn a_column_may_have_a_million_levels_and_no_more() {
    let roles = ColumnRoles { categorical: vec!["level".into()], ..ColumnRoles::target("y") };
    let text = table("level,y", limits::LEVELS, |row| format!("k{row},{}", 2 * (row % 2)));
    let (dataset, _) = Dataset::read(input(text.clone()), &roles, &ReadOptions::default()).unwrap();
    // Each level has one row, 1 from the mean, so ridge gives it ±1/(1 + Nλ).
    let model = Estimator::default().fit(&dataset, 1e-6).unwrap().model;
    assert_eq!(model.features().len(), 1_000_000);
    assert!(model.weights().iter().all(|weight| (weight.abs() - 0.5).abs() < 1e-5));
    let refusal = Dataset::read(input(text + "one more,0\n"), &roles, &ReadOptions::default());
    assert!(matches!(refusal, Err(DataError::Column(ColumnError::TooManyLevels(_)))));
}

#[test]
fn a_file_may_have_ten_million_sparse_features() {
    let (rows, each) = (10_000, 1000);
    let line = |row: usize| {
        format!(
            "{}{}\n",
            2 * (row % 2),
            (1..=each).map(|entry| format!(" {}:1", row * each + entry)).collect::<String>()
        )
    };
    let (dataset, _) = read((0..rows).map(line).collect::<String>(), "label").unwrap();
    // The rows share no feature, so ridge gives each weight ±1/(1000 + Nλ).
    let model = Estimator::default().fit(&dataset, 0.1).unwrap().model;
    assert_eq!(model.features().len(), 10_000_000);
    assert!(model.weights().iter().all(|weight| (2000.0 * weight.abs() - 1.0).abs() < 1e-5));
    let past = format!("1 {}:1\n", limits::SPARSE_INDEX + 1);
    assert!(matches!(
        read(past, "label"),
        Err(DataError::Line(1, LineError::MalformedPair { .. }))
    ));
}

#[test]
fn more_memory_never_fails_a_job_and_the_stated_need_is_enough() {
    let text = table("x,user,y", 120_000, |row| {
        format!("{},u{},{}", row % 13, row % 30_000, (row * row / 7) % 3 % 2)
    });
    let run = |memory: usize| {
        let options = ReadOptions { memory: Some(memory), ..ReadOptions::default() };
        let (dataset, _) = Dataset::read(input(text.clone()), &ColumnRoles::target("y"), &options)?;
        Sweep::new(Estimator::new(LossKind::Logistic)).lambdas([0.1]).run(&dataset)
    };
    let Err(FitError::NeedsMemory { needed, .. }) = run(32_000_000) else { panic!("not refused") };
    assert!(matches!(run(needed - 1), Err(FitError::NeedsMemory { .. })));
    let errors = [10, 11, 13, 16, 20, 40]
        .map(|tenths| run((needed * tenths).div_ceil(10)).unwrap().best.validation_error.value);
    assert!(errors.iter().all(|error| (error - errors[0]).abs() < 1e-7));
}

#[test]
fn a_column_of_names_does_not_crowd_out_the_levels() {
    let text = table("name,shop,y", 200_000, |row| {
        format!("customer number {row}x,s{},{}", row % 5000, row % 7)
    });
    let options = ReadOptions { memory: Some(32_000_000), ..ReadOptions::default() };
    let (dataset, reading) =
        Dataset::read(input(text), &ColumnRoles::target("y"), &options).unwrap();
    assert_eq!((dataset.schema().features(), reading.left_out.len()), (5000, 1));
}
