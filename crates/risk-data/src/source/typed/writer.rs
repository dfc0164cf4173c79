//! Writing Parquet.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::builder::{Float64Builder, StringBuilder};
use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

/// The rows that are gathered before they are encoded.
const BATCH_ROWS: usize = 4096;

/// The encoded bytes after which a row group is written out.
const GROUP_BYTES: usize = 16 << 20;

/// Writes a Parquet file in constant memory: either rows of text and then numbers, or whole arrays.
pub struct ParquetWriter<W: Write + Send> {
    names: Vec<String>,
    texts: Vec<StringBuilder>,
    numbers: Vec<Float64Builder>,
    pending_rows: usize,
    /// The output, until the first rows show the types.
    output: Option<W>,
    writer: Option<ArrowWriter<W>>,
}

impl<W: Write + Send> ParquetWriter<W> {
    /// Columns of these `names`, of which the first `texts` hold text.
    pub fn new(output: W, names: Vec<String>, texts: usize) -> Self {
        Self {
            texts: (0..texts).map(|_| StringBuilder::new()).collect(),
            numbers: (texts..names.len()).map(|_| Float64Builder::new()).collect(),
            names,
            pending_rows: 0,
            output: Some(output),
            writer: None,
        }
    }

    /// Adds a row. Empty text is a null.
    ///
    /// # Errors
    /// If the output fails, or rows lack cells.
    pub fn write_row(&mut self, texts: &[&str], numbers: &[f64]) -> io::Result<()> {
        self.texts.iter_mut().zip(texts).for_each(|(column, text)| {
            column.append_option(Some(text).filter(|text| !text.is_empty()))
        });
        self.numbers
            .iter_mut()
            .zip(numbers)
            .for_each(|(column, &number)| column.append_value(number));
        self.pending_rows += 1;
        if self.pending_rows == BATCH_ROWS { self.write_pending() } else { Ok(()) }
    }

    /// Adds the rows of `arrays` that are `wanted`.
    pub(crate) fn write_arrays(
        &mut self,
        arrays: &[ArrayRef],
        wanted: Vec<bool>,
    ) -> io::Result<()> {
        let wanted = BooleanArray::from(wanted);
        let arrays = arrays.iter().map(|array| arrow_select::filter::filter(array, &wanted));
        self.write(arrays.collect::<Result<_, _>>().map_err(io::Error::other)?)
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
        let texts = self.texts.iter_mut().map(|column| Arc::new(column.finish()) as ArrayRef);
        let numbers = self.numbers.iter_mut().map(|column| Arc::new(column.finish()) as ArrayRef);
        let arrays = texts.chain(numbers).collect();
        self.write(arrays)
    }

    fn write(&mut self, arrays: Vec<ArrayRef>) -> io::Result<()> {
        let columns = self.names.iter().zip(arrays).map(|(name, array)| (name, array, true));
        let batch = RecordBatch::try_from_iter_with_nullable(columns).map_err(io::Error::other)?;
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
