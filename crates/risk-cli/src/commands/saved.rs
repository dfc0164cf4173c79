//! `risk predict` and `risk eval`.

use std::io::{self, IsTerminal};
use std::path::Path;

use risk_data::{Format, ReadOptions};
use risk_fit::Model;
use risk_fit::spec::Options;
use risk_report::{evaluation, notes};

use crate::args::{EvalArgs, PredictArgs};
use crate::compression::Compression;
use crate::dialect::Flags;
use crate::failure::{Failure, StreamError};
use crate::files;
use crate::outputs::Output;
use crate::predictions::{PredictionWriter, Style};
use crate::terminal::{self, Progress};

fn load(path: &Path, threshold: Option<f64>, interval: Option<f64>) -> Result<Model, Failure> {
    let mut model = Model::load(path).map_err(|error| Failure::at(path, error))?;
    let unsuitable = |error| Failure::in_table(path, error);
    if let Some(threshold) = threshold {
        model = model.with_threshold(threshold).map_err(unsuitable)?;
    }
    if let Some(level) = interval {
        model = model.with_interval(level).map_err(unsuitable)?;
    }
    Ok(model)
}

/// The format of the predictions, from the name of their file.
fn style(args: &PredictArgs, as_json: bool) -> Result<Style, Failure> {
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
                "predictions are written as CSV or Parquet, not {}",
                format.name()
            )));
        }
        _ if as_json => Style::Json,
        _ => Style::Csv,
    })
}

pub fn predict(args: &PredictArgs, options: &mut Options, as_json: bool) -> Result<(), Failure> {
    let style = style(args, as_json)?;
    if !args.keep.is_empty() {
        options.set("keep", args.keep.join(","));
    }
    let keep = options.names("keep")?.unwrap_or_default();
    let options = options.table_for_model()?;
    let output = Output::open(&[&args.file, &args.model], args.output.as_deref())?;
    let model = load(&args.model, args.threshold, args.interval)?;
    let progress = Progress::start();
    let mut header: Vec<String> = match (model.classes(), model.targets()) {
        (Some(classes), _) => std::iter::once("prediction".to_owned())
            .chain(classes.iter().map(|class| format!("probability_{class}")))
            .collect(),
        (None, [_]) => vec!["prediction".to_owned()],
        (None, targets) => targets.iter().map(|target| format!("prediction_{target}")).collect(),
    };
    for target in model.targets().iter().filter(|_| args.interval.is_some()) {
        let of = if model.targets().len() > 1 { format!("_{target}") } else { String::new() };
        header.extend([format!("lower{of}"), format!("upper{of}")]);
    }
    if let Some(name) = keep.iter().find(|name| header.contains(name)) {
        return Err(Failure::usage(format!("--keep {name} would give two columns of that name")));
    }
    header.splice(..0, keep.iter().cloned());
    if output.is_standard() && io::stdout().is_terminal() {
        progress.clear();
    }

    let input =
        files::open(&args.file, &progress).map_err(|error| Failure::at(&args.file, error))?;
    let keep: Vec<&str> = keep.iter().map(String::as_str).collect();
    let unseen = output.write_with(|output| {
        let mut rows = PredictionWriter::new(
            output,
            style,
            header,
            keep.len() + usize::from(model.classes().is_some()),
        );
        let unseen = model.predict_table(input, &keep, &options, |prediction, kept| {
            rows.write(prediction, kept).map_err(StreamError::Writing)
        });
        let unseen = unseen.map_err(|error| error.in_table(&args.file))?;
        rows.finish()?;
        Ok(unseen)
    })?;
    progress.clear();
    terminal::notices(&notes::spelt(&notes::of_unseen(&unseen), &Flags));
    Ok(())
}

pub fn eval(args: &EvalArgs, options: &ReadOptions, as_json: bool) -> Result<(), Failure> {
    let model = load(&args.model, args.threshold, args.interval)?;
    let progress = Progress::start();
    let input =
        files::open(&args.file, &progress).map_err(|error| Failure::at(&args.file, error))?;
    let scored = model
        .score_table(input, args.row_weights.as_deref(), options)
        .map_err(|error| Failure::in_table(&args.file, error))?;
    progress.clear();
    if as_json {
        terminal::print_json(&evaluation::json(&model, &scored, &Flags))?;
    } else {
        terminal::print(&evaluation::text(&model, &scored, &files::name(&args.file), &Flags))?;
    }
    terminal::notices(&evaluation::notices(&model, &scored, &Flags));
    Ok(())
}
