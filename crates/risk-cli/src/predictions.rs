//! Predictions as CSV, JSON or Parquet.

use std::borrow::Cow;
use std::io::{self, Write};

use risk_data::ParquetWriter;
use risk_data::table::Kept;
use risk_data::text::spreadsheet_text;
use risk_fit::Prediction;
use serde_json::Value;

type Sink<'a> = &'a mut (dyn Write + Send);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Csv,
    Json,
    Parquet,
}

pub enum PredictionWriter<'a> {
    Text(TextWriter<'a>),
    Parquet(Box<ParquetWriter<Sink<'a>>>),
}

impl<'a> PredictionWriter<'a> {
    /// The first `texts` columns of `header` hold text.
    pub fn new(output: Sink<'a>, style: Style, header: Vec<String>, texts: usize) -> Self {
        match style {
            Style::Parquet => Self::Parquet(Box::new(ParquetWriter::new(output, header, texts))),
            _ => Self::Text(TextWriter {
                output,
                header,
                as_json: style == Style::Json,
                rows: 0,
                line: Vec::new(),
            }),
        }
    }

    pub fn write(&mut self, prediction: &Prediction, kept: Kept) -> io::Result<()> {
        let mut numbers = Cow::from(&prediction.values);
        if !prediction.intervals.is_empty() {
            numbers.to_mut().extend(prediction.intervals.as_flattened());
        }
        match self {
            Self::Text(writer) => writer.write(kept.chain(prediction.label).collect(), &numbers),
            Self::Parquet(writer) => writer.write_row(kept, prediction.label, &numbers),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Text(writer) => writer.finish(),
            Self::Parquet(writer) => writer.finish(),
        }
    }
}

/// Writes predictions as CSV, or as a JSON array of objects. Nothing is written before the first row.
pub struct TextWriter<'a> {
    output: Sink<'a>,
    header: Vec<String>,
    as_json: bool,
    rows: usize,
    line: Vec<u8>,
}

impl TextWriter<'_> {
    fn write(&mut self, texts: Vec<&str>, values: &[f64]) -> io::Result<()> {
        self.start_row()?;
        if self.as_json {
            let cells =
                texts.into_iter().map(Value::from).chain(values.iter().map(|&value| value.into()));
            let row: Value = self.header.iter().map(String::as_str).zip(cells).collect();
            return write!(self.output, "{row}");
        }
        self.line.clear();
        texts.into_iter().for_each(|text| push_cell(&mut self.line, text));
        values.iter().try_for_each(|value| write!(self.line, "{value:?},"))?;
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
