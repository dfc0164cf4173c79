//! The weight table, against the predictions that it must add up to.

use approx::assert_abs_diff_eq;
use ndarray::Array1;
use rand::Rng;
use risk_data::{Dataset, Pick, TermRequest};
use risk_fit::{Entry, Estimator, Model, Subject, Sweep, Value};

use crate::support::{LOSSES, random, read, table, target_of};

const NAMES: [&str; 4] = ["age", "power", "area", "use"];

/// `age` is curved and whole, and `power` is straight and far from zero. `area` has 80 levels, more than a search gives an interaction.
fn cells(random: &mut impl Rng) -> [String; 4] {
    let cells = [
        random.random_range(20..29).to_string(),
        format!("{:.2}", random.random_range(1000.0..1004.0)),
        format!("a{}", random.random_range(0..80) / [1, 20, 20][random.random_range(0..3)]),
        ["work", "leisure"][random.random_range(0..2)].to_owned(),
    ];
    cells.map(|cell| if random.random_bool(0.06) { String::new() } else { cell })
}

fn dataset(loss: risk_fit::LossKind) -> Dataset<'static> {
    let mut random = random(4);
    let text = table("age,power,area,use,y", 1500, |_| {
        let cells = cells(&mut random);
        let [age, power] = [0, 1].map(|column| cells[column].parse::<f64>().ok());
        let slope = if cells[2] == "a1" { 0.6 } else { -0.2 };
        let score = age.map_or(0.4, |age| age.sin())
            + power.map_or(-0.5, |power| slope * (power - 1002.0))
            + random.random_range(-0.3..0.3);
        format!("{},{}", cells.join(","), target_of(loss, score))
    });
    read(text, "y").unwrap().0
}

/// The base, plus each row of the table as many times as it applies to these `cells`.
fn added_up(model: &Model, cells: &[String; 4]) -> Array1<f64> {
    let table = model.weight_table();
    let times = |(column, entry): (usize, Entry)| {
        let (cell, levels) = (&cells[column], model.encoding().columns[column].levels());
        match entry {
            Entry::Missing => f64::from(cell.is_empty()),
            Entry::Unit => cell.parse().unwrap_or(0.0),
            Entry::Value(value) => f64::from(cell.parse() == Ok(value)),
            Entry::Level(level) => f64::from(levels[level].name == *cell),
            Entry::OtherLevels => unreachable!(),
        }
    };
    let columns_of = |entries: &[(usize, Entry)]| Vec::from_iter(entries.iter().map(|own| own.0));
    let mut scores = Array1::zeros(model.outputs().len());
    for row in &table {
        // Other levels are those that are neither the base nor listed in the same interaction.
        let is_listed = |column: usize| {
            table.iter().any(|other| match (other.together(), other.subject) {
                (Some(entries), _)
                    if columns_of(entries) == columns_of(row.together().unwrap()) =>
                {
                    entries.iter().any(|&own| {
                        own.0 == column && own.1 != Entry::OtherLevels && times(own) == 1.0
                    })
                }
                (_, Subject::Column(own, entry)) => {
                    own == column && other.is_base && times((own, entry)) == 1.0
                }
                _ => false,
            })
        };
        let times = match (row.together(), row.subject) {
            (Some(entries), _) => {
                let (others, own): (Vec<_>, Vec<_>) =
                    entries.iter().partition(|own| own.1 == Entry::OtherLevels);
                let own: f64 = own.into_iter().map(times).product();
                if own == 0.0 || others.iter().any(|other| is_listed(other.0)) { 0.0 } else { own }
            }
            (_, Subject::Column(column, entry)) => times((column, entry)),
            (_, subject) => f64::from(subject == Subject::Base),
        };
        scores.scaled_add(times, &row.changes);
    }
    scores
}

#[test]
fn its_rows_add_up_to_the_score_for_every_loss_and_kind_of_term() {
    let named = ["age:power", "age:use", "area:use", "power:use", "age:power:use"];
    let terms = TermRequest {
        smooth: Pick { named: vec!["age".to_owned()], auto: false },
        interact: Pick {
            named: named.map(|names| names.split(':').map(String::from).collect()).to_vec(),
            auto: true,
        },
        ..TermRequest::default()
    };
    let mut has_other_levels = false;
    for &loss in LOSSES {
        for request in [TermRequest::default(), terms.clone()] {
            let dataset = dataset(loss).with_terms(request).unwrap();
            let model = Estimator::new(loss).fit(&dataset, 1e-3).unwrap().model;
            let model = Model::from_json(model.to_json()).unwrap();
            has_other_levels |= (model.weight_table().iter())
                .any(|row| matches!(row.subject, Subject::Pair([_, (_, Entry::OtherLevels)])));
            let mut random = random(5);
            for _ in 0..150 {
                let cells = cells(&mut random);
                let named: Vec<_> =
                    NAMES.into_iter().zip(cells.iter().map(|cell| Value::Text(cell))).collect();
                let scores = model.predict_named(&named).unwrap().scores;
                assert_abs_diff_eq!(
                    &added_up(&model, &cells).to_vec()[..],
                    &scores[..],
                    epsilon = 1e-8
                );
            }
        }
    }
    assert!(has_other_levels);
}

fn base_of(model: &Model, column: usize) -> Entry {
    let table = model.weight_table();
    table.iter().find(|row| row.is_base && row.column() == Some(column)).unwrap().entry().unwrap()
}

#[test]
fn no_seed_moves_a_base_and_another_can_be_named() {
    // B has one row more than A, and the mean age is 39.95.
    let text = table("area,age,y", 401, |row| {
        format!(
            "{},{},{}",
            if row % 2 == 1 { "A" } else { "B" },
            20 + row % 41,
            (row % 41).pow(2) + row % 3
        )
    });
    let smooth = Pick { named: vec!["age".to_owned()], auto: false };
    let request = TermRequest { smooth, ..TermRequest::default() };
    let dataset = read(text, "y").unwrap().0.with_terms(request).unwrap();
    for seed in 0..6 {
        let outcome = Sweep::ridge().seed(seed).run(&dataset).unwrap();
        assert_eq!(
            [0, 1].map(|column| base_of(outcome.model(), column)),
            [Entry::Level(1), Entry::Value(40.0)]
        );
    }
    let named = dataset.clone().with_base("area", "a").unwrap().with_base("age", "25").unwrap();
    let model = Estimator::default().fit(&named, 0.1).unwrap().model;
    assert_eq!([0, 1].map(|column| base_of(&model, column)), [Entry::Level(0), Entry::Value(25.0)]);
    for (column, base) in [("area", "C"), ("age", "old"), ("town", "A")] {
        let message = dataset.clone().with_base(column, base).unwrap_err().to_string();
        assert!(message.contains(column), "{message}");
    }
}
