//! Writing Parquet.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::builder::{Float64Builder, StringBuilder};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, Schema};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use crate::Value;
use crate::source::typed::filtered;
use crate::table::Kept;

/// The rows of text that are gathered before they are encoded.
const BATCH_ROWS: usize = 4096;

/// The encoded bytes after which a row group is written out.
const GROUP_BYTES: usize = 16 << 20;

enum Builder {
    Text(StringBuilder),
    Numbers(Float64Builder),
}

/// Writes a Parquet file in constant memory: either rows of kept cells, text and numbers, or whole arrays.
pub struct ParquetWriter<W: Write + Send> {
    names: Vec<String>,
    /// What a typed table declares of the first columns, and their cells in the rows that are being gathered.
    declared: Schema,
    typed: Vec<ArrayRef>,
    columns: Vec<Builder>,
    pending_rows: usize,
    /// The output, until the first rows show the types.
    output: Option<W>,
    writer: Option<ArrowWriter<W>>,
}

impl<W: Write + Send> ParquetWriter<W> {
    /// Columns of these `names`. Those that are kept count as `is_text`, and the rest hold numbers unless they do.
    pub fn new(output: W, names: Vec<String>, is_text: impl Fn(usize) -> bool) -> Self {
        let builder = |column: usize| match is_text(column) {
            true => Builder::Text(StringBuilder::new()),
            false => Builder::Numbers(Float64Builder::new()),
        };
        Self {
            declared: Schema::empty(),
            typed: Vec::new(),
            columns: (0..names.len()).map(builder).collect(),
            names,
            pending_rows: 0,
            output: Some(output),
            writer: None,
        }
    }

    /// For arrays that have this `schema`.
    pub(crate) fn of_schema(output: W, schema: Schema) -> Self {
        let names: Vec<String> = schema.fields().iter().map(|field| field.name().clone()).collect();
        Self { declared: schema, ..Self::new(output, names, |_| true) }
    }

    /// Adds the next row of a table: its `kept` cells, which have their types if the table does, and then those that
    /// `cells` hands over. Empty text is a null, and so is a cell of the wrong kind.
    ///
    /// # Errors
    /// If the output fails, or rows lack cells.
    pub fn write_row(
        &mut self,
        kept: Kept,
        cells: impl FnOnce(&mut dyn FnMut(Value)),
    ) -> io::Result<()> {
        if let Some((fields, arrays, 0)) = kept.typed() {
            if self.pending_rows > 0 {
                self.write_pending()?;
            }
            (self.declared, self.typed) =
                (Schema::new(fields.cloned().collect::<Vec<_>>()), arrays.to_vec());
        }
        let mut columns = self.columns.iter_mut().skip(self.typed.len());
        let mut add = |cell: Value| match (columns.next(), cell) {
            (Some(Builder::Text(column)), Value::Text(text)) if !text.is_empty() => {
                column.append_value(text)
            }
            (Some(Builder::Text(column)), _) => column.append_null(),
            (Some(Builder::Numbers(column)), _) => column.append_option(cell.number()),
            (None, _) => {}
        };
        for text in kept.skip(self.typed.len()) {
            add(Value::Text(text));
        }
        cells(&mut add);
        self.pending_rows += 1;
        if self.pending_rows == BATCH_ROWS && self.typed.is_empty() {
            self.write_pending()
        } else {
            Ok(())
        }
    }

    /// Adds the rows of `arrays` that are `wanted`.
    pub(crate) fn write_arrays(
        &mut self,
        arrays: &[ArrayRef],
        wanted: Vec<bool>,
    ) -> io::Result<()> {
        self.write(filtered(arrays, wanted).map_err(io::Error::other)?)
    }

    /// Ends the file.
    ///
    /// # Errors
    /// If the output fails.
    pub fn finish(mut self) -> io::Result<()> {
        if self.pending_rows > 0 || self.writer.is_none() {
            self.write_pending()?;
        }
        self.writer.map(ArrowWriter::close).transpose().map(drop).map_err(io::Error::other)
    }

    fn write_pending(&mut self) -> io::Result<()> {
        self.pending_rows = 0;
        let built = self.columns.iter_mut().skip(self.typed.len()).map(|column| match column {
            Builder::Text(column) => Arc::new(column.finish()) as ArrayRef,
            Builder::Numbers(column) => Arc::new(column.finish()),
        });
        let arrays = self.typed.iter().cloned().chain(built).collect();
        self.write(arrays)
    }

    fn write(&mut self, arrays: Vec<ArrayRef>) -> io::Result<()> {
        let field = |(column, (name, array)): (usize, (&String, &ArrayRef))| {
            let metadata = self.declared.fields().get(column).map(|field| field.metadata().clone());
            Field::new(name, array.data_type().clone(), true)
                .with_metadata(metadata.unwrap_or_default())
        };
        let fields: Vec<Field> = self.names.iter().zip(&arrays).enumerate().map(field).collect();
        let schema = Arc::new(Schema::new_with_metadata(fields, self.declared.metadata().clone()));
        let batch = RecordBatch::try_new(schema, arrays).map_err(io::Error::other)?;
        if let Some(output) = self.output.take() {
            let properties =
                WriterProperties::builder().set_compression(Compression::SNAPPY).build();
            self.writer = Some(ArrowWriter::try_new(output, batch.schema(), Some(properties))?);
        }
        let writer = self.writer.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        writer.write(&batch)?;
        if writer.in_progress_size() > GROUP_BYTES {
            writer.flush()?;
        }
        Ok(())
    }
}
