//! A row for each row of a table, as CSV, JSON or Parquet. Nothing is written before the first.

use std::io::{self, Write};

use risk_data::table::Kept;
use risk_data::text::spreadsheet_text;
use risk_data::{ParquetWriter, Value};
use risk_report::columns::json_of;

type Sink<'a> = &'a mut (dyn Write + Send);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Csv,
    Json,
    Parquet,
}

pub enum RowWriter<'a> {
    Csv(CsvWriter<'a>),
    Json(JsonWriter<'a>),
    Parquet(Box<ParquetWriter<Sink<'a>>>),
}

impl<'a> RowWriter<'a> {
    /// `header` has each column's name, and whether it holds text.
    pub fn new(output: Sink<'a>, style: Style, header: Vec<(String, bool)>) -> Self {
        let (names, is_text): (Vec<String>, Vec<bool>) = header.into_iter().unzip();
        match style {
            Style::Csv => Self::Csv(CsvWriter { output, header: Some(names), line: Vec::new() }),
            Style::Json => Self::Json(JsonWriter { output, names, opening: b"[\n" }),
            Style::Parquet => {
                Self::Parquet(Box::new(ParquetWriter::new(output, names, |column| is_text[column])))
            }
        }
    }

    /// The `kept` cells, and then those that `cells` hands over.
    pub fn write(
        &mut self,
        kept: Kept,
        cells: impl FnOnce(&mut dyn FnMut(Value)),
    ) -> io::Result<()> {
        match self {
            Self::Csv(writer) => writer.write(kept, cells),
            Self::Json(writer) => {
                let mut values = Vec::new();
                cells(&mut |cell| values.push(json_of(&cell)));
                let object =
                    writer.names[writer.names.len() - values.len()..].iter().zip(values).collect();
                writer.write(kept, object)
            }
            Self::Parquet(writer) => writer.write_row(kept, cells),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Csv(mut writer) => writer.start(),
            Self::Json(JsonWriter { output, opening: b"[\n", .. }) => output.write_all(b"[\n\n]\n"),
            Self::Json(writer) => writer.output.write_all(b"\n]\n"),
            Self::Parquet(writer) => writer.finish(),
        }
    }
}

/// Writes an array of objects.
pub struct JsonWriter<'a> {
    output: Sink<'a>,
    names: Vec<String>,
    /// What comes before the next.
    opening: &'static [u8],
}

impl JsonWriter<'_> {
    /// The `kept` cells, and then the fields of `object`.
    pub fn write(&mut self, kept: Kept, object: serde_json::Value) -> io::Result<()> {
        self.output.write_all(std::mem::replace(&mut self.opening, b",\n"))?;
        let row = risk_report::json::extended(self.names.iter().zip(kept).collect(), object);
        write!(self.output, "{row}")
    }
}

pub struct CsvWriter<'a> {
    output: Sink<'a>,
    /// Until it is written.
    header: Option<Vec<String>>,
    line: Vec<u8>,
}

impl CsvWriter<'_> {
    fn start(&mut self) -> io::Result<()> {
        let Some(header) = self.header.take() else { return Ok(()) };
        for name in header {
            push_cell(&mut self.line, &name);
        }
        self.end_line()
    }

    fn write(&mut self, kept: Kept, cells: impl FnOnce(&mut dyn FnMut(Value))) -> io::Result<()> {
        self.start()?;
        for text in kept {
            push_cell(&mut self.line, text);
        }
        cells(&mut |cell| match cell {
            Value::Text(text) => push_cell(&mut self.line, text),
            Value::Number(number) => {
                self.line.extend(zmij::Buffer::new().format(number).bytes());
                self.line.push(b',');
            }
            Value::Missing | Value::Moment(_) => self.line.push(b','),
        });
        self.end_line()
    }

    /// Writes the line, with a line end in place of its last separator.
    fn end_line(&mut self) -> io::Result<()> {
        self.line.pop();
        self.line.push(b'\n');
        self.output.write_all(&self.line)?;
        self.line.clear();
        Ok(())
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
