//! `risk predict` and `risk eval`.

use std::io::{self, IsTerminal};
use std::path::Path;

use risk_data::Format;
use risk_fit::{Evaluation, Model};
use serde_json::json;

use crate::args::{EvalArgs, PredictArgs};
use crate::compression::Compression;
use crate::failure::{Failure, StreamError};
use crate::numbers::counted;
use crate::outputs::Output;
use crate::predictions::{PredictionWriter, Style};
use crate::terminal::{self, Progress};
use crate::text::Page;
use crate::{files, json, notes, words};

fn load(path: &Path, threshold: Option<f64>) -> Result<Model, Failure> {
    let model = Model::load(path).map_err(|error| Failure::at(path, error))?;
    let Some(threshold) = threshold else { return Ok(model) };
    model.with_threshold(threshold).map_err(|error| Failure::in_table(path, error))
}

pub fn predict(args: &PredictArgs, as_json: bool) -> Result<(), Failure> {
    let style = match args.output.as_deref().and_then(Format::of_name) {
        Some(Format::Parquet) if as_json => {
            return Err(Failure::Usage("--json cannot apply to a Parquet --output".into()));
        }
        Some(Format::Parquet)
            if args.output.as_deref().and_then(Compression::of_name).is_some() =>
        {
            return Err(Failure::Usage(
                "Parquet is compressed already; end the name in .parquet".into(),
            ));
        }
        Some(Format::Parquet) => Style::Parquet,
        Some(format @ (Format::Arrow | Format::Xlsx)) => {
            return Err(Failure::Usage(format!(
                "predictions are written as CSV or Parquet, not {}",
                format.name()
            )));
        }
        _ if as_json => Style::Json,
        _ => Style::Csv,
    };
    let output = Output::open(&[&args.file, &args.model], args.output.as_deref())?;
    let (model, keep, progress) =
        (load(&args.model, args.threshold)?, args.keep.concat(), Progress::start());
    let mut header = match (model.classes(), model.targets()) {
        (Some(classes), _) => std::iter::once("prediction".to_owned())
            .chain(classes.iter().map(|class| format!("probability_{class}")))
            .collect(),
        (None, [_]) => vec!["prediction".to_owned()],
        (None, targets) => targets.iter().map(|target| format!("prediction_{target}")).collect(),
    };
    if let Some(name) = keep.iter().find(|name| header.contains(name)) {
        return Err(Failure::Usage(format!("--keep {name} would give two columns of that name")));
    }
    header.splice(..0, keep.iter().cloned());
    if output.is_standard() && io::stdout().is_terminal() {
        progress.clear();
    }

    let (input, options) = (
        files::open(&args.file, &progress).map_err(|error| Failure::at(&args.file, error))?,
        args.table.options_for_a_model(),
    );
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
    terminal::notices(&notes::of_unseen(&unseen));
    Ok(())
}

pub fn eval(args: &EvalArgs, as_json: bool) -> Result<(), Failure> {
    let (model, progress) = (load(&args.model, args.threshold)?, Progress::start());
    let (input, options) = (
        files::open(&args.file, &progress).map_err(|error| Failure::at(&args.file, error))?,
        args.table.options_for_a_model(),
    );
    let Evaluation { scores, rows_without_target, rows_without_exposure, unseen } = model
        .score_table(input, args.row_weights.as_deref(), &options)
        .map_err(|error| Failure::in_table(&args.file, error))?;
    progress.clear();
    let mut notices =
        Vec::from_iter(notes::rows_left_out(rows_without_target, rows_without_exposure));
    notices.extend(notes::of_unseen(&unseen));
    notices.extend(notes::of_decisions(&model, &scores));
    if as_json {
        terminal::print_json(&json::extended(
            json::scores(&model, &scores),
            json!({"notices": notes::spelt(&notices)}),
        ))?;
    } else {
        let (rows, file) = (counted(scores.rows, "row"), files::name(&args.file));
        let heading = format!("{}, on {rows} from {file}.", words::description(&model));
        terminal::print(
            Page::default().paragraph(&heading).blank().scores(&model, &scores).text(),
        )?;
    }
    terminal::notices(&notices);
    Ok(())
}
