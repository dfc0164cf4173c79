//! `risk split`. Rows are copied as they were written.

use std::io::Write;
use std::path::{Path, PathBuf};

use risk_data::split::Line;
use risk_data::{DataError, Dataset, Format, Part, Splitting};
use risk_fit::suitable_loss;
use risk_report::numbers::grouped;
use risk_report::{Page, notes};
use serde_json::{Value, json};

use crate::args::{SplitArgs, SplitSpec};
use crate::dialect::Flags;
use crate::failure::{Failure, StreamError};
use crate::outputs::{self, Output};
use crate::terminal::{self, Progress};
use crate::{files, memory};

const PARTS: [&str; 3] = ["train", "validation", "test"];

pub fn run(args: &SplitArgs, mut spec: SplitSpec, as_json: bool) -> Result<(), Failure> {
    Failure::refuse_if(
        files::is_standard_stream(&args.output),
        "split writes several files, so --output must be a folder, not -",
    )?;
    let in_table = |error: DataError| Failure::in_table(&args.file, error);
    let progress = Progress::start();
    spec.roles.targets.extend(args.target.clone());
    spec.table.memory = memory::budget(spec.table.memory);
    let input = files::open(&args.file, &progress).map_err(in_table)?;
    let (mut dataset, reading) =
        Dataset::read_to_split(input, &spec.roles, &spec.table).map_err(in_table)?;
    if suitable_loss(&dataset).is_classification() {
        dataset = dataset.with_classes().map_err(in_table)?;
    }
    if spec.has_independent_rows {
        dataset = dataset.with_independent_rows();
    }
    let (grouped_by_id, id) = dataset.grouped_by_id().map_err(in_table)?.unzip();
    let dataset = grouped_by_id.unwrap_or(dataset);
    let (split, _) = dataset.split(spec.splitting, spec.seed).map_err(in_table)?;

    let has_test = matches!(spec.splitting, Splitting::Holdout { test, .. } if test > 0.0);
    let paths = output_paths(args, reading.format, if has_test { &PARTS } else { &PARTS[..2] })?;
    let mut outputs = Output::open_all(
        &[&args.file],
        &paths.iter().map(PathBuf::as_path).collect::<Vec<&Path>>(),
    )?;
    let mut counts = vec![0; paths.len()];
    let mut output_of = |part: Option<Part>| {
        let index = match part {
            None | Some(Part::Train) => 0,
            Some(Part::Fold(_)) => 1,
            Some(Part::Test) => 2,
        };
        counts[index] += 1;
        index
    };
    if reading.format.is_typed() {
        split.write_parquet(outputs.iter_mut().collect(), output_of).map_err(in_table)??;
    } else {
        let copy = |line: Line| match line {
            Line::Header("") => Ok(()),
            Line::Header(text) => {
                outputs.iter_mut().try_for_each(|output| write_line(output, text))
            }
            Line::Row(text, part) => write_line(&mut outputs[output_of(part)], text),
        };
        split.for_each_line(copy).map_err(|error| error.in_table(&args.file))?;
    }
    outputs::commit_all(outputs)?;
    progress.clear();

    let parts = PARTS.iter().zip(&paths).zip(counts);
    if as_json {
        let parts = parts.map(|((&part, path), rows)| {
            (part, json!({"file": path.to_string_lossy(), "rows": rows}))
        });
        terminal::print_json(&parts.collect::<Value>())?;
    } else {
        let mut page = Page::new(&Flags);
        for ((part, path), rows) in parts {
            page.line(&format!("{part:<10} {:>9} rows  {}", grouped(rows), path.display()));
        }
        terminal::print(&page.finish())?;
    }
    terminal::notices(&notes::spelt(
        &notes::of_split(&split, &dataset, &reading, id.as_ref()),
        &Flags,
    ));
    Ok(())
}

/// Text keeps its extension, though not its compression. A workbook becomes CSV, and Arrow Parquet.
fn output_paths(args: &SplitArgs, format: Format, parts: &[&str]) -> Result<Vec<PathBuf>, Failure> {
    let is_compressed = args
        .file
        .extension()
        .is_some_and(|last| ["gz", "zst"].iter().any(|known| last.eq_ignore_ascii_case(known)));
    let name = if is_compressed { args.file.with_extension("") } else { args.file.clone() };
    let stem = name.file_stem().filter(|&stem| stem != "-").unwrap_or("table".as_ref());
    let extension = match format {
        Format::Parquet | Format::Arrow => "parquet".as_ref(),
        Format::Xlsx => "csv".as_ref(),
        Format::Delimited | Format::Libsvm => name.extension().unwrap_or("csv".as_ref()),
    };
    let path = |part: &&str| {
        args.output.join(format!("{}.{part}.{}", stem.display(), extension.display()))
    };
    let paths: Vec<PathBuf> = parts.iter().map(path).collect();
    std::fs::create_dir_all(&args.output).map_err(|error| Failure::at(&args.output, error))?;
    match paths.iter().find(|path| path.exists() && !args.force) {
        Some(path) => Err(Failure::at(
            path,
            "it exists already; use --force to replace it, or another --output",
        )),
        None => Ok(paths),
    }
}

fn write_line(output: &mut Output, text: &str) -> Result<(), StreamError> {
    let end = if text.ends_with(['\n', '\r']) { "" } else { "\n" };
    write!(output, "{text}{end}").map_err(StreamError::Writing)
}
