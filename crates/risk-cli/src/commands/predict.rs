//! `risk predict` and `risk explain`, which write a row for each row.

use std::io::{self, IsTerminal};

use risk_data::{Format, Input, ReadOptions, Value};
use risk_fit::{Reasons, Unseen};
use risk_report::columns::{self, ExplanationColumns};
use risk_report::notes;

use super::saved::{load, names};
use crate::args::{ExplainArgs, PredictArgs, RowArgs};
use crate::compression::Compression;
use crate::dialect::Flags;
use crate::failure::{Failure, StreamError};
use crate::files;
use crate::outputs::Output;
use crate::rows::{RowWriter, Style};
use crate::terminal::{self, Progress};

/// The format of the rows, from the name of their file.
fn style(args: &RowArgs, as_json: bool) -> Result<Style, Failure> {
    Ok(match args.output.as_deref().and_then(Format::of_name) {
        Some(Format::Parquet) if as_json => {
            return Err(Failure::usage("--json cannot apply to a Parquet --output"));
        }
        Some(Format::Parquet)
            if args.output.as_deref().and_then(Compression::of_name).is_some() =>
        {
            return Err(Failure::usage("Parquet is compressed already; end the name in .parquet"));
        }
        Some(Format::Parquet) => Style::Parquet,
        Some(format @ (Format::Arrow | Format::Xlsx)) => {
            return Err(Failure::usage(format!(
                "rows are written as CSV or Parquet, not {}",
                format.name()
            )));
        }
        _ if as_json => Style::Json,
        _ => Style::Csv,
    })
}

/// Lends `work` the table, the columns to keep, and a writer for those and then for the columns of `header`.
fn write_rows(
    args: &RowArgs,
    style: Style,
    header: &[(String, bool)],
    work: impl FnOnce(Input, &[&str], &mut RowWriter) -> Result<Unseen, StreamError>,
) -> Result<(), Failure> {
    let keep = names("keep", &args.keep)?;
    let is_taken = |name: &&String| header.iter().any(|(own, _)| own == *name);
    if let Some(name) = keep.iter().find(is_taken) {
        return Err(Failure::usage(format!("--keep {name} would give two columns of that name")));
    }
    let output = Output::open(&[&args.file, &args.model], args.output.as_deref())?;
    let progress = Progress::start();
    if output.is_standard() && io::stdout().is_terminal() {
        progress.clear();
    }
    let input =
        files::open(&args.file, &progress).map_err(|error| Failure::at(&args.file, error))?;
    let header =
        keep.iter().map(|name| (name.clone(), true)).chain(header.iter().cloned()).collect();
    let keep: Vec<&str> = keep.iter().map(String::as_str).collect();
    let unseen = output.write_with(|output| {
        let mut rows = RowWriter::new(output, style, header);
        let unseen = work(input, &keep, &mut rows).map_err(|error| error.in_table(&args.file))?;
        rows.finish()?;
        Ok(unseen)
    })?;
    progress.clear();
    terminal::notices(&notes::spelt(&notes::of_unseen(&unseen), &Flags));
    Ok(())
}

pub fn predict(
    PredictArgs { rows: args, interval, survival_at }: &PredictArgs,
    options: &ReadOptions,
    as_json: bool,
) -> Result<(), Failure> {
    let style = style(args, as_json)?;
    let model = load(&args.model, args.threshold, *interval)?;
    let baselines = (!survival_at.is_empty()).then(|| model.baselines_at(survival_at));
    let baselines = baselines.transpose().map_err(|error| Failure::in_table(&args.model, error))?;
    let of_times = survival_at.iter().map(|time| format!("survival_{time}"));
    let names = columns::of_predictions(&model, interval.is_some()).into_iter().chain(of_times);
    let header = Vec::from_iter(
        names.enumerate().map(|(column, name)| (name, column == 0 && model.classes().is_some())),
    );
    write_rows(args, style, &header, |input, keep, rows| {
        model.predict_survival(input, keep, survival_at, options, |prediction, chances, kept| {
            let written = rows.write(kept, |add| {
                if let Some(label) = prediction.label {
                    add(Value::Text(label));
                }
                for &number in prediction
                    .values
                    .iter()
                    .chain(prediction.intervals.as_flattened())
                    .chain(chances)
                {
                    add(Value::Number(number));
                }
            });
            written.map_err(StreamError::Writing)
        })
    })?;
    let notes = Vec::from_iter(baselines.and_then(|own| notes::of_times(own, survival_at)));
    terminal::notices(&notes::spelt(&notes, &Flags));
    Ok(())
}

pub fn explain(
    ExplainArgs { rows: args, top, raising, of }: &ExplainArgs,
    options: &ReadOptions,
    as_json: bool,
) -> Result<(), Failure> {
    let style = style(args, as_json)?;
    let model = load(&args.model, args.threshold, None)?;
    let explainer =
        model.explainer(of.as_deref()).map_err(|error| Failure::in_table(&args.model, error))?;
    let reasons =
        top.map(usize::from).map(if *raising { Reasons::Raising } else { Reasons::Largest });
    let columns = ExplanationColumns::new(&explainer, reasons)?;
    write_rows(args, style, columns.header(), |input, keep, rows| {
        explainer.explain_table(input, keep, options, |explained, kept| {
            let written = match rows {
                RowWriter::Json(rows) => rows.write(kept, columns.object(explained)),
                _ => rows.write(kept, |add| columns.for_each_cell(explained, add)),
            };
            written.map_err(StreamError::Writing)
        })
    })?;
    terminal::notices(&notes::spelt(notes::of_guesses(&model).as_slice(), &Flags));
    Ok(())
}
