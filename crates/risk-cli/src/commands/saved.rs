//! `risk predict` and `risk eval`.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use risk_data::spreadsheet_text;
use risk_fit::{Evaluation, Model, Prediction};
use serde_json::{Value, json};

use crate::args::{EvalArgs, PredictArgs};
use crate::failure::{Failure, StreamError};
use crate::numbers::counted;
use crate::outputs::Output;
use crate::terminal::{self, Progress};
use crate::text::Page;
use crate::{files, json, words};

fn load(path: &Path) -> Result<Model, Failure> {
    Model::load(path).map_err(|error| Failure::at(path, error))
}

pub fn predict(args: &PredictArgs, as_json: bool) -> Result<(), Failure> {
    let output = Output::open(&[&args.file, &args.model], args.output.as_deref())?;
    let (model, keep, progress) = (load(&args.model)?, args.keep.concat(), Progress::start());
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
        let mut rows = RowWriter { output, header, as_json, rows: 0, line: Vec::new() };
        let unseen = model.predict_table(input, &keep, &options, |prediction, kept| {
            rows.write(prediction, kept).map_err(StreamError::Writing)
        });
        let unseen = unseen.map_err(|error| error.in_table(&args.file))?;
        rows.finish()?;
        Ok(unseen)
    })?;
    progress.clear();
    terminal::notices(words::unseen_notice(&unseen).as_slice());
    Ok(())
}

/// Writes predictions as CSV, or as a JSON array of objects. Nothing is written before the first row.
struct RowWriter<'a> {
    output: &'a mut (dyn Write + Send),
    header: Vec<String>,
    as_json: bool,
    rows: usize,
    line: Vec<u8>,
}

impl RowWriter<'_> {
    fn write(
        &mut self,
        prediction: &Prediction,
        kept: &mut dyn Iterator<Item = &str>,
    ) -> io::Result<()> {
        self.start_row()?;
        let mut texts: Vec<&str> = kept.collect();
        texts.extend(prediction.label);
        if self.as_json {
            let cells = texts
                .into_iter()
                .map(Value::from)
                .chain(prediction.values.iter().map(|&value| value.into()));
            let row: Value = self.header.iter().map(String::as_str).zip(cells).collect();
            return write!(self.output, "{row}");
        }
        self.line.clear();
        texts.into_iter().for_each(|text| push_cell(&mut self.line, text));
        prediction.values.iter().try_for_each(|value| write!(self.line, "{value:?},"))?;
        self.end_line()
    }

    fn start_row(&mut self) -> io::Result<()> {
        self.rows += 1;
        match (self.as_json, self.rows) {
            (true, 1) => self.output.write_all(b"[\n"),
            (true, _) => self.output.write_all(b",\n"),
            (false, 1) => {
                self.header.iter().for_each(|name| push_cell(&mut self.line, name));
                self.end_line()
            }
            (false, _) => Ok(()),
        }
    }

    /// Writes the line, with a line end in place of its last separator.
    fn end_line(&mut self) -> io::Result<()> {
        self.line.pop();
        self.line.push(b'\n');
        self.output.write_all(&self.line)
    }

    fn finish(mut self) -> io::Result<()> {
        if self.rows == 0 {
            self.start_row()?;
        }
        self.output.write_all(if self.as_json { b"\n]\n" } else { b"" })
    }
}

/// Adds `text` and a separator.
fn push_cell(line: &mut Vec<u8>, text: &str) {
    let text = spreadsheet_text(text);
    if text.contains([',', ';', '\t', '"', '\n', '\r']) {
        line.extend(format!("\"{}\"", text.replace('"', "\"\"")).bytes());
    } else {
        line.extend(text.bytes());
    }
    line.push(b',');
}

pub fn eval(args: &EvalArgs, as_json: bool) -> Result<(), Failure> {
    let (model, progress) = (load(&args.model)?, Progress::start());
    let (input, options) = (
        files::open(&args.file, &progress).map_err(|error| Failure::at(&args.file, error))?,
        args.table.options_for_a_model(),
    );
    let Evaluation { scores, rows_without_target, unseen } = model
        .score_table(input, args.row_weights.as_deref(), &options)
        .map_err(|error| Failure::in_table(&args.file, error))?;
    progress.clear();
    let notices =
        [words::rows_left_out(rows_without_target, "no target"), words::unseen_notice(&unseen)];
    let notices: Vec<String> = notices.into_iter().flatten().collect();
    if as_json {
        terminal::print_json(&json::extended(
            json::scores(&model, &scores),
            json!({"notices": notices}),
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
