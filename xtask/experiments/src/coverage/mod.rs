//! How often the 95% intervals of a sweep hold a known truth.

mod truth;

use std::io::Cursor;

use risk_data::Input;
use risk_fit::spec::Options;
use risk_fit::{Entry, Interval, Job, LossKind, Spec};
use serde_json::json;

use crate::Result;
use truth::{SLOPES, Setting, Truth, wave};

const LOSSES: [LossKind; 4] =
    [LossKind::Squared, LossKind::Logistic, LossKind::Poisson, LossKind::Tweedie];

const SETTINGS: [(&str, Setting); 6] = [
    ("Ridge", Setting::Ridge),
    ("Lasso", Setting::Lasso),
    ("Curves", Setting::Curves),
    ("Rare levels", Setting::RareLevels),
    ("Uneven variance", Setting::UnevenVariance),
    ("Clusters", Setting::Clusters),
];

/// A level with fewer rows is rare.
const RARE_ROWS: usize = 15;

#[derive(clap::Args)]
pub struct Args {
    /// The tables to draw for each figure
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
    tables: u64,
}

pub fn run(args: &Args) -> Result {
    say!("| Setting | Squared | Logistic | Poisson | Tweedie |\n|---|---|---|---|---|");
    for (name, setting) in SETTINGS {
        let mut line = format!("| {name} |");
        for loss in LOSSES {
            // The mean of a yes or no settles its variance.
            if (setting, loss) == (Setting::UnevenVariance, LossKind::Logistic) {
                line += " |";
            } else {
                line += &format!(" {:.1}% |", 100.0 * coverage(setting, loss, args.tables)?);
            }
        }
        say!("{line}");
    }
    Ok(())
}

/// An interval that is withheld counts as a miss.
fn coverage(setting: Setting, loss: LossKind, tables: u64) -> Result<f64> {
    let mut hits = Vec::new();
    for seed in 0..tables {
        for (truth, interval) in trial(setting, loss, seed)? {
            hits.push(interval.is_some_and(|own| own.low <= truth && truth <= own.high));
        }
    }
    Ok(hits.iter().filter(|&&hit| hit).count() as f64 / hits.len() as f64)
}

/// The true effects that `setting` is about, each with the interval of a sweep.
fn trial(setting: Setting, loss: LossKind, seed: u64) -> Result<Vec<(f64, Option<Interval>)>> {
    let truth = Truth::draw(setting, loss, seed)?;
    let mut options: Options = serde_json::from_value(json!({
        "target": "y", "loss": loss.description().name, "test": 0, "base": "kind=l0", "intervals": true,
    }))?;
    match setting {
        Setting::Lasso => options.set("l1_ratio", 1),
        Setting::Curves => options.set("smooth", "w"),
        _ => options.set("l1_ratio", 0),
    };
    options.set(if setting == Setting::Clusters { "cluster" } else { "ignore" }, "site");
    let input = Input::from_reader(Cursor::new(truth.csv));
    let job = Job::read(input, Spec::sweep(&mut options)?)?;
    let solution = job.run(|_| {})?;
    let model = solution.model().ok_or("a sweep has a model")?;
    let columns = &model.encoding().columns;

    let mut pairs = Vec::new();
    if setting == Setting::Curves {
        for effect in model.effects(&job.dataset)? {
            if columns[effect.first.column].name() == "w" {
                for (cell, band) in effect.first.cells.iter().zip(effect.band) {
                    let value = cell.number().map(|w| wave(w) - truth.mean_wave);
                    pairs.extend(value.map(|value| (value, band.map(|outputs| outputs[0]))));
                }
            }
        }
        return Ok(pairs);
    }
    for row in model.weight_table() {
        let is_rare = row.rows.is_some_and(|rows| rows < RARE_ROWS);
        if row.is_base || is_rare != (setting == Setting::RareLevels) {
            continue;
        }
        let value = match (row.column(), row.entry()) {
            (Some(column), Some(Entry::Unit)) => SLOPES.get(column).copied().unwrap_or(0.0),
            (Some(column), Some(Entry::Level(level))) => {
                let number: usize = columns[column].levels()[level].name[1..].parse()?;
                truth.level_effects[number] - truth.level_effects[0]
            }
            _ => continue,
        };
        pairs.push((value, row.intervals.and_then(|own| Some(own.ok()?[0]))));
    }
    Ok(pairs)
}

#[test]
fn intervals_hold_the_truth_about_as_often_as_they_say() {
    for ((name, setting), loss) in SETTINGS.into_iter().zip(LOSSES.into_iter().cycle()) {
        let share = coverage(setting, loss, 20).unwrap();
        assert!((0.9..=0.99).contains(&share), "{name}, {loss:?}: {share}");
    }
}
