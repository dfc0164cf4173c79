//! Zones, centuries and durations.

use approx::assert_abs_diff_eq;
use risk_data::{CellError, ColumnRoles, DataError, Dataset, ReadOptions};
use risk_fit::{Estimator, FitError, Model};

use crate::support::{input, predictions, read, table};

fn exact(text: String) -> Model {
    Estimator::default().fit(&read(text, "y").unwrap().0, 1e-10).unwrap().model
}

/// It predicts 1 at eight o'clock, on a clock with these offsets in turn.
fn eight_o_clock(offsets: &[&str]) -> Model {
    exact(table("at,y", 120, |row| {
        format!(
            "2023-01-0{}T{:02}:00{},{}",
            1 + row / 24,
            row % 24,
            offsets[row / 24 % offsets.len()],
            u8::from(row % 24 == 8)
        )
    }))
}

#[test]
fn a_new_offset_is_moved_unless_it_is_summer_time_and_is_refused_among_several() {
    let cases: [(&[&str], &[&str]); 4] = [
        (&["+01:00"], &["08:00+01:00", "08:00+02:00", "07:00Z", "02:00-05:00", "08:00"]),
        (&["Z"], &["09:00+01:00", "08:00"]),
        (&[""], &["08:00+01:00", "08:00Z"]),
        (&["+01:00", "+02:00"], &["08:00+01:00", "08:00+02:00"]),
    ];
    for (offsets, times) in cases {
        let rows = table("at", times.len(), |row| format!("2023-01-03T{}", times[row]));
        let found = predictions(&eight_o_clock(offsets), &rows).unwrap();
        assert_abs_diff_eq!(found[..], vec![1.0; times.len()], epsilon = 1e-5);
    }
    let (several, rows) =
        (eight_o_clock(&["+01:00", "+02:00"]), "at,y\n2023-07-03T06:00Z,1\n2023-01-03T07:00Z,1\n");
    assert!(matches!(
        predictions(&several, rows),
        Err(FitError::Data(DataError::Cell(CellError::UnknownOffset { .. })))
    ));
    let options =
        ReadOptions { time_zone: Some("Europe/Berlin".parse().unwrap()), ..ReadOptions::default() };
    assert!(several.score_table(input(rows), None, &options).unwrap().scores.error.value < 1e-8);
    assert!(matches!("Europe/Berlim".parse::<risk_data::Zone>(), Err(DataError::UnknownZone(_))));
}

#[test]
fn years_of_two_digits_are_cut_at_their_widest_gap_and_the_model_remembers_it() {
    for (first, count) in [(1930, 75), (1995, 30), (2020, 25), (1940, 25)] {
        let rows = |digits: usize| {
            table("born,y", count, |row| {
                format!("25/06/{},{}", &(first + row).to_string()[4 - digits..], first + row)
            })
        };
        let years = [first, first + count - 1].map(|year| year as i16);
        assert_eq!(read(rows(2), "y").unwrap().1.short_years, [("born".to_owned(), years)]);
        for trained in [exact(rows(2)), exact(rows(4))] {
            assert_eq!(
                trained.encoding().columns[0].range(),
                exact(rows(4)).encoding().columns[0].range()
            );
            for year in [first - 5, first + count + 5] {
                let found =
                    predictions(&trained, &format!("born\n25/06/{:02}\n", year % 100)).unwrap();
                assert_abs_diff_eq!(found[0], year as f64, epsilon = 0.01);
            }
        }
    }
}

#[test]
fn the_last_day_of_9999_is_no_date_and_mixed_spellings_are_noticed() {
    let rows = |none: &'static str| {
        table("until,y", 30, move |row| {
            if row % 3 == 0 { format!("{none},0") } else { format!("2021-01-{row:02},{row}") }
        })
    };
    for never in ["9999-12-31", "9999-12-31T23:59:59Z", "Dec 31 9999"] {
        assert_eq!(exact(rows(never)).weights(), exact(rows("")).weights());
    }
    assert_eq!(read(rows("25/01/2021"), "y").unwrap().1.mixed_dates, ["until"]);
    assert!(read(rows(""), "y").unwrap().1.mixed_dates.is_empty());
}

#[test]
fn durations_are_seconds_as_a_feature_or_a_target() {
    let spellings: [fn(usize) -> String; 6] = [
        |minutes| {
            if minutes % 60 == 0 {
                format!("{}h", minutes / 60)
            } else {
                format!("{}h {}m", minutes / 60, minutes % 60)
            }
        },
        |minutes| {
            format!("{} days {:02}:{:02}:00", minutes / 1440, minutes / 60 % 24, minutes % 60)
        },
        |minutes| format!("PT{}H{}M", minutes / 60, minutes % 60),
        |minutes| format!("{}:{:02}:00", minutes / 60, minutes % 60),
        |minutes| format!("{minutes}:00.00"),
        |minutes| format!("{} hours {} minutes", minutes / 60, minutes % 60),
    ];
    for spelt in spellings {
        let rows =
            |header: &str| table(header, 50, |row| format!("{},{}", spelt(40 * row), 2400 * row));
        for header in ["wait,y", "y,seconds"] {
            let model = exact(rows(header));
            assert_abs_diff_eq!(model.weights()[[0, 0]], 1.0, epsilon = 1e-8);
            assert!(
                model
                    .score_table(input(rows(header)), None, &ReadOptions::default())
                    .unwrap()
                    .scores
                    .error
                    .value
                    < 1e-6
            );
        }
        let found =
            predictions(&exact(rows("wait,y")), "wait\n90\n1m 30s\n-1 days +23:00:00\n").unwrap();
        assert_abs_diff_eq!(found[..], [90.0, 90.0, -3600.0], epsilon = 1e-3);
    }
    let refused =
        predictions(&exact(table("wait,y", 9, |row| format!("1h {row}m,{row}"))), "wait\n17:23\n");
    assert!(matches!(refused, Err(FitError::Data(DataError::Cell(CellError::NotADuration(_))))));
    // A bare number among them could be in any unit.
    let mixed =
        table(
            "wait,y",
            50,
            |row| if row == 7 { "45,1".to_owned() } else { format!("1h {row}m,{row}") },
        );
    assert!(
        Dataset::read(input(mixed), &ColumnRoles::target("y"), &ReadOptions::default()).is_err()
    );
}
