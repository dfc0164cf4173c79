//! The decoders of Parquet and Arrow, set to give each value whole, and to fail with an error.

use std::cell::Cell;
use std::io::{BufReader, Read};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once};

use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, DataType, Field, Schema, TimeUnit};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::DataError;
use crate::source::Rereadable;
use crate::source::rereadable::Pass;

/// A Parquet file's columns are decoded in this many groups, side by side.
const COLUMN_GROUPS: usize = 16;

pub(super) type Batches = Box<dyn RecordBatchReader + Send>;

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// The result of a decoder, which may panic on a damaged file. Such a panic prints nothing.
pub(super) fn decoded<T, E: std::fmt::Display>(
    name: &str,
    decode: impl FnOnce() -> Result<T, E>,
) -> Result<T, DataError> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_DECODING.get() {
                usual(panic);
            }
        }));
    });
    IS_DECODING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(false);
    match result {
        Ok(Err(error)) if error.to_string().contains(&DataError::Changed.to_string()) => {
            Err(DataError::Changed)
        }
        Ok(result) => result.map_err(|error| DataError::damaged(name, error)),
        Err(_) => Err(DataError::damaged(name, "its parts do not agree")),
    }
}

/// `found`, with any other type that `retype` gives the column at each position.
fn retyped(
    found: &ArrowReaderMetadata,
    retype: impl Fn(usize, &DataType) -> Option<DataType>,
) -> Result<ArrowReaderMetadata, ParquetError> {
    let fields = found.schema().fields().iter().enumerate().map(|(column, field)| {
        match retype(column, field.data_type()) {
            Some(other) => Field::clone(field).with_data_type(other),
            None => Field::clone(field),
        }
    });
    let schema =
        Schema::new_with_metadata(fields.collect::<Vec<_>>(), found.schema().metadata().clone());
    ArrowReaderMetadata::try_new(
        Arc::clone(found.metadata()),
        ArrowReaderOptions::new().with_schema(Arc::new(schema)),
    )
}

pub(super) fn parquet_metadata(file: &Rereadable) -> Result<ArrowReaderMetadata, ParquetError> {
    // The Arrow schema that a writer adds may have types of its own, but Parquet's is enough.
    let found = ArrowReaderMetadata::load(file, Default::default()).or_else(|_| {
        ArrowReaderMetadata::load(file, ArrowReaderOptions::new().with_skip_arrow_metadata(true))
    })?;
    let roots = found.parquet_schema().root_schema().get_fields();
    let is_int96 = |column: usize| {
        roots[column].is_primitive() && roots[column].get_physical_type() == Type::INT96
    };
    retyped(&found, |column, own| match own {
        // The decoder has no dictionaries of truth values.
        DataType::Dictionary(_, values) if **values == DataType::Boolean => Some(DataType::Boolean),
        // As nanoseconds, a time after 2262 would wrap round.
        DataType::Timestamp(_, zone) if is_int96(column) => {
            Some(DataType::Timestamp(TimeUnit::Microsecond, zone.clone()))
        }
        _ => None,
    })
}

/// Readers of these `columns`, of which those in `copied` keep their types.
pub(super) fn parquet_batches(
    file: &Rereadable,
    found: &ArrowReaderMetadata,
    [columns, copied]: [&[usize]; 2],
    rows: usize,
) -> Result<Vec<Batches>, ParquetError> {
    // Text is mostly stored by a dictionary, and is quicker to read if it stays so.
    let hinted = retyped(found, |column, own| {
        let is_text = matches!(own, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View);
        (is_text && copied.binary_search(&column).is_err())
            .then(|| DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8)))
    })?;
    let group = |columns: &[usize]| {
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), hinted.clone());
        let mask = ProjectionMask::roots(builder.parquet_schema(), columns.iter().copied());
        Ok(Box::new(builder.with_projection(mask).with_batch_size(rows).build()?) as Batches)
    };
    columns.chunks(columns.len().div_ceil(COLUMN_GROUPS)).map(group).collect()
}

/// The batches of an IPC file, or of an IPC stream.
pub(super) fn arrow_batches(
    file: &Rereadable,
    columns: Option<Vec<usize>>,
) -> Result<Batches, ArrowError> {
    let mut magic = [0; 6];
    file.at(0).read_exact(&mut magic)?;
    if &magic == b"ARROW1" {
        return Ok(Box::new(FileReader::try_new(BufReader::new(file.at(0)), columns)?));
    }
    // A stream needs no end mark, but each of its messages is padded to eight bytes.
    if !file.bytes.is_multiple_of(8) {
        return Err(ArrowError::IpcError("it ends within a message".to_owned()));
    }
    Ok(Box::new(StreamReader::try_new(BufReader::new(file.at(0)), columns)?))
}

impl Length for Rereadable {
    fn len(&self) -> u64 {
        self.bytes
    }
}

impl ChunkReader for Rereadable {
    type T = BufReader<Pass>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(1024, self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.bytes {
            return Err(ParquetError::EOF("a page lies past the end".to_owned()));
        }
        let mut bytes = vec![0; length];
        self.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
