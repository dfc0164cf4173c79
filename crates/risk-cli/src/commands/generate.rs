//! `risk generate`.

use std::fmt::Write as _;
use std::io::Write;

use rayon::prelude::*;
use risk_data::{Generator, Response};
use risk_report::numbers::counted;
use risk_report::{Page, json};
use serde_json::json;

use crate::args::GenerateArgs;
use crate::dialect::Flags;
use crate::failure::Failure;
use crate::outputs::Output;
use crate::terminal::{self, Progress};

/// The cells generated at a time.
const BLOCK_CELLS: usize = 1 << 20;

pub fn run(args: &GenerateArgs, as_json: bool) -> Result<(), Failure> {
    let generator = args.generator();
    let weights = generator.true_weights().map_err(Failure::usage)?;
    let output = Output::open(&[], args.output.as_deref())?;
    let file = (!output.is_standard()).then(|| output.name().to_owned());
    let mut columns: Vec<String> =
        (1..=generator.features).map(|number| format!("x{number}")).collect();
    if generator.outputs == 1 || generator.response == Response::Class {
        columns.push("y".to_owned());
    } else {
        columns.extend((1..=generator.outputs).map(|number| format!("y{number}")));
    }
    if generator.cluster_size > 1 {
        columns.push("group".to_owned());
    }
    let summary = json!({
        "rows": generator.rows,
        "columns": columns,
        "true_weights": json::matrix(weights.view()),
        "noise": generator.noise,
        "seed": generator.seed,
    });

    output.write_with(|output| {
        // With no file to put them in, the rows go inside the JSON.
        if as_json && file.is_none() {
            let summary = summary.to_string();
            write!(output, "{},\"data\":[\n[", &summary[..summary.len() - 1])?;
            write_rows(output, &generator, args.decimals, "],\n[")?;
            return Ok(output.write_all(b"]\n]}\n")?);
        }
        writeln!(output, "{}", columns.join(","))?;
        write_rows(output, &generator, args.decimals, "\n")?;
        Ok(writeln!(output)?)
    })?;
    match &file {
        None => Ok(()),
        Some(_) if as_json => Ok(terminal::print_json(&summary)?),
        Some(path) => {
            let (rows, features) =
                (counted(generator.rows, "row"), counted(generator.features, "feature"));
            let sentence = format!(
                "Wrote {rows} of {features} to {}. {}.",
                path.display(),
                recipe(&generator, weights.row(0))
            );
            let mut page = Page::new(&Flags);
            page.paragraph(&sentence);
            Ok(terminal::print(&page.finish())?)
        }
    }
}

/// The first output's formula.
fn recipe(generator: &Generator, weights: ndarray::ArrayView1<f64>) -> String {
    let used = weights.indexed_iter().filter(|(_, weight)| **weight != 0.0);
    let mut terms: Vec<String> =
        used.take(9).map(|(index, weight)| format!("{weight}·x{}", index + 1)).collect();
    terms.iter_mut().skip(8).for_each(|term| *term = "…".to_owned());
    terms.push(format!("noise of standard deviation {}", generator.noise));
    let score = if generator.outputs == 1 { "The true score" } else { "The first true score" };
    format!("{score} is {}", terms.join(" + ").replace("+ -", "− "))
}

fn write_rows(
    output: &mut dyn Write,
    generator: &Generator,
    decimals: Option<u8>,
    between: &str,
) -> Result<(), Failure> {
    let (block, progress) =
        ((BLOCK_CELLS / (generator.features + generator.outputs)).max(1), Progress::start());
    for start in (0..generator.rows).step_by(block) {
        let rows = start..generator.rows.min(start.saturating_add(block));
        let made = generator.generate_rows(rows).map_err(Failure::usage)?;
        let line = |row: usize| {
            let mut line = String::from(if start + row == 0 { "" } else { between });
            for value in made.x.row(row).into_iter().chain(made.y.row(row)) {
                // Writing to a string cannot fail.
                let _ = match decimals.filter(|_| value.fract() != 0.0) {
                    Some(decimals) => write!(line, "{value:.*},", usize::from(decimals)),
                    None => write!(line, "{value},"),
                };
            }
            if generator.cluster_size > 1 {
                return line + &made.groups[row].to_string();
            }
            line.pop();
            line
        };
        output.write_all(
            (0..made.groups.len()).into_par_iter().map(line).collect::<String>().as_bytes(),
        )?;
        progress.show("writing", start as u64, generator.rows as u64);
    }
    Ok(())
}
