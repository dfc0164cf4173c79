//! Copies of a row go to the same part, unless chance explains them.

use std::collections::HashMap;

use ndarray::{Array1, Axis};
use rand::Rng;
use rand::seq::SliceRandom;
use risk_data::{Dataset, Part, Splitting};
use risk_fit::{Pairing, Sweep, Verdict};

use crate::support::{normals, on_threads, random, read, table};

const FOLDS: Splitting = Splitting::Folds { folds: 5, test: 0.2 };

/// The copies that are reported, and the share of distinct `lines` that stand in more than one part.
fn dealt(header: &str, lines: &[String]) -> (usize, f64) {
    let dataset = read(table(header, lines.len(), |row| lines[row].clone()), "y").unwrap().0;
    let (split, _) = dataset.split(FOLDS, 1).unwrap();
    let test = split.rows_in(Part::Test) as f64 / lines.len() as f64;
    assert!((0.17..0.23).contains(&test), "{test}");
    let mut parts: HashMap<&String, (Part, bool)> = HashMap::new();
    for (line, part) in lines.iter().zip(split.parts().unwrap()) {
        let (first, is_divided) = parts.entry(line).or_insert((part, false));
        *is_divided |= *first != part;
    }
    (
        split.copies(),
        parts.values().filter(|(_, is_divided)| *is_divided).count() as f64 / parts.len() as f64,
    )
}

/// So many `rows` from `line`, of which the first `copied` stand three times, in no order.
fn with_copies(rows: usize, copied: usize, line: impl FnMut(usize) -> String) -> Vec<String> {
    let mut lines: Vec<String> = (0..rows).map(line).collect();
    lines.extend_from_within(..copied);
    lines.extend_from_within(..copied);
    lines.shuffle(&mut random(7));
    lines
}

#[test]
fn copies_stay_together_in_tables_of_any_kind_and_length() {
    let mut random = random(1);
    for (rows, copied) in [(300, 300), (300, 20), (40_000, 40_000)] {
        let numbers = with_copies(rows, copied, |_| {
            format!(
                "{:.5},{:.5},{}",
                random.random::<f64>(),
                random.random::<f64>(),
                random.random_range(0..2)
            )
        });
        let (copies, divided) = dealt("a,b,y", &numbers);
        assert_eq!(divided, 0.0);
        // That of the long table is an estimate.
        assert!(copies.abs_diff(2 * copied) <= rows / 20_000 * 1000, "{copies}");
    }
    let levels = with_copies(400, 400, |_| {
        format!(
            "t{},k{},{:.4}",
            random.random_range(0..40),
            random.random_range(0..9),
            random.random::<f64>()
        )
    });
    assert_eq!(dealt("town,kind,y", &levels), (800, 0.0));
}

#[test]
fn rows_that_repeat_by_chance_are_dealt_one_by_one() {
    let mut random = random(2);
    for (rows, columns) in [(600, 2), (600, 9), (3000, 14), (100_000, 18)] {
        let lines: Vec<String> = (0..rows)
            .map(|_| {
                // The first two columns say the same, which makes repeats likelier than independence would.
                let mut flags: Vec<u8> =
                    (0..columns).map(|_| u8::from(random.random_bool(0.3))).collect();
                flags[1] = flags[0];
                flags.push(u8::from(random.random_bool(0.2 + 0.5 * f64::from(flags[0]))));
                flags.iter().map(u8::to_string).collect::<Vec<_>>().join(",")
            })
            .collect();
        let header: String = (0..columns).map(|column| format!("x{column},")).collect();
        let (copies, divided) = dealt(&(header + "y"), &lines);
        assert!(copies == 0 && divided > 0.05, "{columns}: {copies}, {divided}");
    }
}

#[test]
fn one_common_row_is_no_copy() {
    let mut random = random(3);
    let line = |row: usize| match row % 3 {
        0 => "0,0".to_owned(),
        _ => format!("{:.5},{:.5}", random.random::<f64>(), random.random::<f64>()),
    };
    assert_eq!(dealt("x,y", &with_copies(900, 0, line)).0, 0);
}

#[test]
fn noise_that_stands_three_times_is_no_better_than_the_baseline() {
    let noise = normals(&mut random(4), (150, 101));
    let rows = noise.select(Axis(0), &(0..450).map(|row| row % 150).collect::<Vec<_>>());
    let y: Array1<f64> = rows.column(100).to_owned();
    let dataset = Dataset::new(rows.slice(ndarray::s![.., ..100]), y).unwrap();
    let outcome = on_threads(1, || Sweep::ridge().run(&dataset)).unwrap();
    let comparison = outcome.comparison.unwrap();
    assert_eq!(
        (outcome.rows.copies, comparison.verdict, comparison.pairing),
        (300, Verdict::NoBetter, Pairing::Copies)
    );
    let apart = Sweep::ridge().run(&dataset.with_independent_rows()).unwrap();
    assert_eq!((apart.rows.copies, apart.comparison.unwrap().verdict), (0, Verdict::Better));
}
