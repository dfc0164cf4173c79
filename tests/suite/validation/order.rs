//! Which tables are validated forwards, and how far a trend runs on.

use approx::assert_abs_diff_eq;
use rand::seq::SliceRandom;
use risk_data::schema::Origin;
use risk_data::{ColumnRoles, Part, RowOrder, Splitting, Time};
use risk_fit::{Estimator, Model, Sweep};

use crate::support::{predictions, random, read, read_with, table};

/// The `day`-th of 2021 and later, in months of 28 days.
pub(crate) fn date(day: usize) -> String {
    format!("{}-{:02}-{:02}", 2021 + day / 336, 1 + day / 28 % 12, 1 + day % 28)
}

/// Whether the split of rows on these `days` holds out the latest.
fn goes_forwards(text: String, roles: &ColumnRoles, days: &[usize]) -> bool {
    let dataset = read_with(text, roles).unwrap();
    let (split, _) = dataset.split(Splitting::Folds { folds: 5, test: 0.2 }, 0).unwrap();
    let parts = split.parts().unwrap();
    let days_in = |is_test: bool| {
        days.iter()
            .zip(&parts)
            .filter(move |(_, part)| (**part == Part::Test) == is_test)
            .map(|(day, _)| day)
    };
    let is_later = days_in(true).min() > days_in(false).max();
    assert_eq!(split.time().is_some(), is_later);
    is_later
}

fn dated(days: &[usize]) -> String {
    table("day,x,y", days.len(), |row| {
        format!("{},{},{}", date(days[row]), row * 7 % 11, row * 5 % 13)
    })
}

#[test]
fn rows_out_of_place_do_not_hide_the_order() {
    let ignoring = ColumnRoles { ignore: vec!["day".to_owned()], ..ColumnRoles::target("y") };
    for roles in [ColumnRoles::target("y"), ignoring] {
        let mut days: Vec<usize> = (0..300).collect();
        (0..20).for_each(|swap| days.swap(13 * swap, 13 * swap + 2));
        assert!(!goes_forwards(dated(&days), &roles, &days), "40 of 299 changes go back");
        days.sort_unstable();
        (0..12).for_each(|swap| days.swap(13 * swap, 13 * swap + 2));
        assert!(goes_forwards(dated(&days), &roles, &days));
        days.reverse();
        assert!(goes_forwards(dated(&days), &roles, &days));
    }
}

#[test]
fn a_clock_that_goes_back_does_not_hide_the_order() {
    let text = table("at,y", 96, |row| {
        let quarter = if row < 12 { row } else { row - 4 };
        format!("2021-10-31 {:02}:{:02},{}", quarter / 4, quarter % 4 * 15, row % 7)
    });
    assert_eq!(read(text, "y").unwrap().0.time(), Some("at"));
}

#[test]
fn a_short_panel_goes_forwards_with_as_many_folds_as_it_has_room_for() {
    // Shops join at different times, so only their own runs show the order.
    let rows: Vec<(usize, usize)> =
        (0..60).flat_map(|shop| (shop % 2..4).map(move |period| (shop, 90 * period))).collect();
    let text = table("shop,day,y", rows.len(), |row| {
        format!("s{},{},{}", rows[row].0, date(rows[row].1), row * 5 % 13)
    });
    let (dataset, reading) = read(text.clone(), "y").unwrap();
    let within = Some("shop".to_owned());
    assert_eq!(reading.order, Some(RowOrder::Dated { column: "day".to_owned(), within }));
    let days: Vec<usize> = rows.iter().map(|&(_, day)| day).collect();
    assert!(goes_forwards(text, &ColumnRoles::target("y"), &days));
    let outcome = Sweep::ridge().run(&dataset).unwrap();
    assert_eq!((outcome.rows.train, outcome.rows.folds, outcome.rows.test), (30, 2, 60));

    let days: Vec<usize> = (0..240).map(|row| row % 4 * 90).collect();
    assert!(goes_forwards(dated(&days), &ColumnRoles::target("y"), &days), "with no key");
}

#[test]
fn dates_in_no_order_are_shuffled_and_reported() {
    for distinct in [2, 3, 400] {
        let mut days: Vec<usize> = (0..400).map(|row| row % distinct).collect();
        days.shuffle(&mut random(3));
        assert!(!goes_forwards(dated(&days), &ColumnRoles::target("y"), &days));
        assert_eq!(
            read(dated(&days), "y").unwrap().1.order,
            Some(RowOrder::Unordered("day".to_owned()))
        );
    }
}

#[test]
fn unix_time_under_the_name_of_a_time_is_a_date() {
    // 2021 began 1,609,459,200 seconds after 1970.
    let text = |name: &str, unit: usize| {
        table(&format!("{name},y"), 28, |row| {
            format!("{},{}", (1_609_459_200 + 86_400 * row) * unit, row % 7 + row)
        })
    };
    let fit =
        |text: String| Estimator::default().fit(&read(text, "y").unwrap().0, 0.1).unwrap().model;
    for (name, unit) in
        [("timestamp", 1), ("time", 1), ("created_at", 1000), ("ts", 1000), ("date", 1)]
    {
        let spelt =
            table(&format!("{name},y"), 28, |row| format!("{},{}", date(row), row % 7 + row));
        assert_eq!(fit(text(name, unit)).weights(), fit(spelt).weights(), "{name}");
        assert_eq!(read(text(name, unit), "y").unwrap().0.time(), Some(name));
    }
    let is_date = |text: String| {
        matches!(read(text, "y").unwrap().0.schema().columns[0].origin, Origin::Date(_))
    };
    assert!(["population", "cpu_time", "bytes_per_day"].iter().all(|name| !is_date(text(name, 1))));
    assert!(!is_date(table("time,y", 28, |row| format!("{},{}", 20_000 + row, row % 7))));
}

#[test]
fn a_trend_runs_on_for_as_long_as_it_was_seen_and_then_stays_level() {
    let text = table("day,y", 11, |row| format!("2021-01-{},{}", 11 + row, 2 * row));
    let model = Estimator::default().fit(&read(text, "y").unwrap().0, 0.0).unwrap().model;
    let model = Model::from_json(model.to_json()).unwrap();
    let found =
        predictions(&model, "day\n2021-01-26\n2021-01-31\n2022-06-01\n2021-01-06\n1999-01-01\n");
    assert_abs_diff_eq!(&found.unwrap()[..], &[30.0, 40.0, 40.0, -10.0, -20.0][..], epsilon = 1e-8);

    let text =
        table("year,x,y", 11, |row| format!("{},{},{}", 2000 + row, row % 3, 2 * row + row % 3));
    let roles = ColumnRoles { time: Time::Column("year".to_owned()), ..ColumnRoles::target("y") };
    let model = Estimator::default().fit(&read_with(text, &roles).unwrap(), 0.0).unwrap().model;
    assert_abs_diff_eq!(predictions(&model, "year,x\n2100,50\n").unwrap()[0], 90.0, epsilon = 1e-8);
}
