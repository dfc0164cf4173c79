//! Dates as features, and validation that goes forwards.

use approx::assert_abs_diff_eq;
use jiff::Span;
use jiff::civil::{DateTime, date};
use rand::seq::SliceRandom;
use risk_data::{
    CellError, ColumnRoles, DataError, Dataset, DateOrder, Part, ReadOptions, Splitting, Time,
};
use risk_fit::{Estimator, Model, Sweep};

use crate::support::{input, model, plain_ridge, predictions, random, read, table};

/// 1 January 2021 was a Friday, and day 18,628.
fn day(row: usize) -> DateTime {
    date(2021, 1, 1).at(0, 0, 0, 0) + Span::new().days(row as i64)
}

fn sales(rows: usize, spelling: &str) -> String {
    table("day;y", rows, |row| {
        format!(
            "{};{}",
            day(row).strftime(spelling),
            0.5 * row as f64 + if row % 7 == 1 { 9.0 } else { 0.0 }
        )
    })
}

fn columns(model: &Model) -> Vec<&str> {
    model.encoding().columns.iter().map(|column| column.name()).collect()
}

#[test]
fn every_spelling_gives_the_same_weights() {
    let expected = model(&sales(400, "%Y-%m-%d"));
    let spellings = [
        "%d.%m.%Y",
        "%m/%d/%Y",
        "%-d/%-m/%y",
        "%Y/%m/%d",
        "%d-%b-%y",
        "%B %-d, %Y",
        "%A, %-d %B %Y",
        "%Y年%-m月%-d日",
        "%Y%m%d",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%m/%d/%Y %-I:%M %p",
        "%a %b %d %H:%M:%S +0000 %Y",
    ];
    for spelling in spellings {
        assert_eq!(model(&sales(400, spelling)).weights(), expected.weights(), "{spelling}");
    }
    let serials = |name: &str| {
        model(&table(&format!("{name},y"), 400, |row| {
            format!("{},{}", 44_197 + row, 0.5 * row as f64 + if row % 7 == 1 { 9.0 } else { 0.0 })
        }))
    };
    assert_eq!(serials("OrderDate").weights(), expected.weights());
    assert_eq!(serials("income").features(), ["income"]);
    assert_eq!(model("day,y\n1,2\n2,3\n3,5\n").features(), ["day"]);
}

#[test]
fn the_trend_and_the_weekday_carry_into_the_future() {
    let saved = Estimator::default()
        .fit(&read(sales(100, "%d/%m/%Y"), "y").unwrap().0, 0.0)
        .unwrap()
        .model
        .to_json();
    let model = Model::from_json(saved).unwrap();
    // Rows 120 and 121: a Saturday and a Sunday. Only the model knows that the day comes first.
    for text in
        ["day\n01/05/2021\n02/05/2021\n", "day\n2021-05-01\n2 May 2021\n", "day\n44317\n44318\n"]
    {
        assert_abs_diff_eq!(predictions(&model, text).unwrap()[..], [69.0, 60.5], epsilon = 1e-8);
    }
    let named = |text: &str| model.predict_named(&[("day", text.into())]).unwrap();
    assert_abs_diff_eq!(named("2021-05-01").values[0], 69.0, epsilon = 1e-8);
    assert_eq!([named("2021-05-01").outside, named("2021-07-01").outside], [vec![], vec!["day"]]);
}

#[test]
fn a_part_needs_two_cycles_in_the_rows_outside_the_test() {
    let parts = |rows: usize| columns(&model(&sales(rows, "%F"))).join(" ");
    assert_eq!(
        [13, 14, 699, 700].map(parts),
        ["day", "day day.weekday", "day day.weekday", "day day.weekday day.month"]
    );
    let (dataset, _) = read(sales(800, "%F"), "y").unwrap();
    let swept = |sweep: Sweep| columns(sweep.run(&dataset).unwrap().model()).len();
    assert_eq!([swept(Sweep::ridge()), swept(Sweep::ridge().test_share(0.0))], [2, 3]);
    // A later table is too short for months of its own, and is scored all the same.
    assert!(model(&sales(800, "%F")).score(&read(sales(20, "%F"), "y").unwrap().0).is_ok());
}

#[test]
fn an_order_that_nothing_shows_is_asked_for() {
    for text in [sales(12, "%d/%m/%Y"), sales(300, "%y/%m/%d")] {
        assert!(matches!(read(text, "y"), Err(DataError::Cell(CellError::AmbiguousDate(_)))));
    }
    let options = ReadOptions { date_order: Some(DateOrder::YearFirst), ..ReadOptions::default() };
    let (dataset, _) =
        Dataset::read(input(sales(300, "%y/%m/%d")), &ColumnRoles::target("y"), &options).unwrap();
    assert_eq!(dataset.all().to_arrays().unwrap().x[[1, 0]], 18_629.0);
    let late = format!("day,y\n{}01/13/2021,2\n", "01/02/2021,1\n".repeat(50_000));
    assert_eq!(read(late, "y").unwrap().0.all().to_arrays().unwrap().x[[0, 0]], 18_629.0);
    let stray = sales(50, "%F").replace("2021-01-20", "soon");
    assert!(
        matches!(read(stray, "y"), Err(DataError::Cell(CellError::TextAmongDates(cell))) if cell.place.line() == Some(21))
    );
}

#[test]
fn parts_follow_each_other_in_time_and_keep_equal_times_together() {
    let mut shuffled: Vec<usize> = (0..600).map(|row| row / 7).collect();
    let falling: Vec<usize> = shuffled.iter().rev().copied().collect();
    shuffled.shuffle(&mut random(0));
    let ignoring =
        |time: Time| ColumnRoles { time, ignore: vec!["day".into()], ..ColumnRoles::target("y") };
    let named = ColumnRoles { time: Time::Column("day".into()), ..ColumnRoles::target("y") };
    let cases = [
        (&falling, ColumnRoles::target("y"), true),
        (&falling, ignoring(Time::Sorted), true),
        (&falling, ignoring(Time::None), false),
        (&shuffled, ColumnRoles::target("y"), false),
        (&shuffled, ignoring(named.time.clone()), true),
        (&shuffled, named, true),
    ];
    for (days, roles, is_forward) in cases {
        let text =
            table("day,x,y", 600, |row| format!("{},{},{row}.5", day(days[row]).date(), row % 5));
        let (dataset, _) = Dataset::read(input(text), &roles, &ReadOptions::default()).unwrap();
        let (split, _) = dataset.split(Splitting::Folds { folds: 5, test: 0.2 }, 0).unwrap();
        let mut pairs: Vec<(usize, Part)> =
            days.iter().copied().zip(split.parts().unwrap()).collect();
        pairs.sort();
        pairs.dedup();
        assert_eq!(
            pairs.len() == 86 && pairs.is_sorted_by_key(|&(_, part)| part),
            is_forward,
            "{roles:?}"
        );
        assert_eq!(split.time().is_some(), is_forward);
        assert!(split.rows_in(Part::Test).abs_diff(120) <= 4);
    }
}

#[test]
fn an_ignored_column_of_serials_gives_the_order_only_under_a_name_that_says_date() {
    for (name, is_forward) in [("order_date", true), ("salary", false)] {
        let text = table(&format!("{name},x,y"), 60, |row| {
            format!("{},{},{row}.5", 44_927 + row, row % 5)
        });
        let roles = ColumnRoles { ignore: vec![name.into()], ..ColumnRoles::target("y") };
        let (dataset, _) = Dataset::read(input(text), &roles, &ReadOptions::default()).unwrap();
        let (split, _) = dataset.split(Splitting::SIXTY_TWENTY_TWENTY, 0).unwrap();
        assert_eq!(split.time().is_some(), is_forward, "{name}");
    }
}

#[test]
fn each_fold_is_scored_by_a_model_of_earlier_rows_alone() {
    let (x, y) = crate::support::problem(3, (100, 2), risk_fit::LossKind::Squared, 0.0);
    let text =
        table("t,a,b,y", 100, |row| format!("{row},{},{},{}", x[[row, 0]], x[[row, 1]], y[row]));
    let roles = ColumnRoles {
        time: Time::Column("t".into()),
        ignore: vec!["t".into()],
        ..ColumnRoles::target("y")
    };
    let (dataset, _) = Dataset::read(input(text), &roles, &ReadOptions::default()).unwrap();
    let outcome = Sweep::ridge().lambdas([0.3]).run(&dataset).unwrap();
    let squares = |start: usize, end: usize| {
        let (weights, bias) =
            plain_ridge(x.slice(ndarray::s![..start, ..]), y.slice(ndarray::s![..start]), 0.3);
        (start..end).map(|row| (x.row(row).dot(&weights) + bias - y[row]).powi(2)).sum::<f64>()
    };
    let validation: f64 = (40..80).step_by(8).map(|start| squares(start, start + 8)).sum();
    assert_abs_diff_eq!(outcome.best.validation_error.value, validation / 40.0, epsilon = 1e-10);
    assert_abs_diff_eq!(
        outcome.test.unwrap().error.value,
        squares(80, 100) / 20.0,
        epsilon = 1e-10
    );
}
