//! `risk split`. Rows are copied as they were written.

use std::io::Write;
use std::path::{Path, PathBuf};

use risk_data::{
    ColumnRoles, DataError, Dataset, Format, Line, Part, ReadOptions, Reading, Split, Splitting,
    Time,
};
use risk_fit::{Notice, suitable_loss};
use serde_json::{Value, json};

use crate::args::{Group, SplitArgs};
use crate::failure::{Failure, StreamError};
use crate::notes::{self, Note};
use crate::numbers::{counted, grouped};
use crate::outputs::{self, Output};
use crate::terminal::{self, Progress};
use crate::text::Page;
use crate::{files, memory};

const PARTS: [&str; 3] = ["train", "validation", "test"];

pub fn run(args: &SplitArgs, as_json: bool) -> Result<(), Failure> {
    let ((validation, test), progress) = (args.split, Progress::start());
    let in_table = |error: DataError| Failure::in_table(&args.file, error);
    let roles = ColumnRoles {
        targets: args.target.iter().cloned().collect(),
        group: Group::column(args.group.as_ref()),
        time: args.time.clone().unwrap_or_default(),
        ..ColumnRoles::default()
    };
    Failure::refuse_if(
        matches!(roles.time, Time::Column(_)) && roles.group.is_some(),
        "--time cannot apply together with --group",
    )?;
    Failure::refuse_if(
        files::is_standard_stream(&args.output),
        "split writes several files, so --output must be a folder, not -",
    )?;
    let options = ReadOptions { memory: memory::budget(args.memory), ..args.table.options() };
    let (mut dataset, reading) = Dataset::read_to_split(
        files::open(&args.file, &progress).map_err(in_table)?,
        &roles,
        &options,
    )
    .map_err(in_table)?;
    if suitable_loss(&dataset).is_classification() {
        dataset = dataset.with_classes().map_err(in_table)?;
    }
    if args.group == Some(Group::None) {
        dataset = dataset.with_independent_rows();
    }
    let mut found = Vec::new();
    if let Some((grouped, id)) = dataset.grouped_by_id().map_err(in_table)? {
        dataset = grouped;
        found.push(Note::with_tip(
            format!("kept each {} whole, since it settles the target", id.column),
            "--group none takes every row by itself",
        ));
    }
    let (split, _) =
        dataset.split(Splitting::Holdout { validation, test }, args.seed).map_err(in_table)?;

    let paths = output_paths(args, reading.format, if test > 0.0 { &PARTS } else { &PARTS[..2] })?;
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
        let mut page = Page::default();
        for ((part, path), rows) in parts {
            page.line(&format!("{part:<10} {:>9} rows  {}", grouped(rows), path.display()));
        }
        terminal::print(page.text())?;
    }
    found.extend(notes_on(&split, &dataset, &reading));
    terminal::notices(&found);
    Ok(())
}

fn notes_on(split: &Split, dataset: &Dataset, reading: &Reading) -> Vec<Note> {
    let mut found = Vec::new();
    if reading.rows_without_target > 0 {
        let rows = counted(reading.rows_without_target, "row");
        found.push(Note::new(format!("{rows} with no target went to the training file")));
    }
    if let rare @ [_, ..] = split.rare_classes() {
        found.push(Note::new(Notice::RareClasses(rare.to_vec())));
    }
    if let (Some(time), None) = (dataset.time(), split.time()) {
        found.push(notes::of_notice(&Notice::Shuffled(time.to_owned()), reading));
    }
    if let Some(fault) = &reading.unread_features {
        found.push(Note::new(format!("did not look for copies or IDs, since {fault}")));
    }
    found.extend(notes::forwards(reading, split.time()));
    found.extend(notes::shuffled(reading));
    found.extend(notes::copies(split.copies()));
    found.extend(notes::totals(reading));
    found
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
