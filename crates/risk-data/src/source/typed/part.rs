//! One Parquet or Arrow file, read a few rows at a time.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchReader, StringArray};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use rayon::prelude::*;

use super::footprint::{batch_passes, pages_pass};
use super::{decoded, type_of};
use crate::source::Rereadable;
use crate::source::compression::peek;
use crate::source::rereadable::Pass;
use crate::source::signature::Signature;
use crate::table::ColumnType;
use crate::text::normalised;
use crate::{DataError, Format, ReadOptions};

/// A Parquet file's columns are decoded in this many groups, side by side.
const COLUMN_GROUPS: usize = 16;

type Batches = Box<dyn RecordBatchReader + Send>;

/// A part of a folder is opened for each pass, since there may be more than can be open at once.
enum Place {
    Open(Rereadable),
    Path(PathBuf),
    Memory(Vec<RecordBatch>),
}

pub(super) struct Part {
    place: Place,
    /// Its path within its folder, if it is in one.
    pub(super) name: String,
    pub(super) format: Format,
    schema: SchemaRef,
    /// The further columns that its folders name, each with its one value.
    keys: Vec<(String, Option<String>)>,
    pub(super) rows: usize,
}

impl Part {
    pub(super) fn of_file(file: Rereadable, format: Format) -> Result<Self, DataError> {
        Self::described(file, format, String::new())
    }

    pub(super) fn of_batches(
        schema: SchemaRef,
        mut batches: Vec<RecordBatch>,
    ) -> Result<Self, DataError> {
        let is_alike = !schema.fields().is_empty()
            && batches.iter().all(|batch| batch.schema_ref().fields() == schema.fields());
        DataError::require("the batches", is_alike, "of one schema, with at least one column")?;
        batches.retain(|batch| batch.num_rows() > 0);
        let rows = batches.iter().map(RecordBatch::num_rows).sum();
        Ok(Self {
            place: Place::Memory(batches),
            name: String::new(),
            format: Format::Arrow,
            schema,
            keys: Vec::new(),
            rows,
        })
    }

    pub(super) fn in_folder(
        path: PathBuf,
        name: String,
        mut keys: Vec<(String, Option<String>)>,
    ) -> Result<Self, DataError> {
        let file = Rereadable::new(File::open(&path)?, &ReadOptions::default(), None)?;
        let format = match (peek(Box::new(file.at(0)))?.0, Format::of_name(&path)) {
            (Signature::Binary(format), _) | (_, Some(format)) if format.is_typed() => format,
            _ => return Err(DataError::NotAPart(name)),
        };
        let part = Self::described(file, format, name)?;
        keys.retain(|(key, _)| part.schema.index_of(key).is_err());
        Ok(Self { place: Place::Path(path), keys, ..part })
    }

    fn described(file: Rereadable, format: Format, name: String) -> Result<Self, DataError> {
        let title = title(format, &name);
        let (schema, rows) = if format == Format::Parquet {
            let found = decoded(&title, || ArrowReaderMetadata::load(&file, Default::default()))?;
            (Arc::clone(found.schema()), found.metadata().file_metadata().num_rows() as usize)
        } else {
            let schema = decoded(&title, || arrow_batches(&file, None))?.schema();
            let rows = file.bytes as usize / (8 * schema.fields().len().max(1));
            (schema, rows)
        };
        Ok(Self { place: Place::Open(file), name, format, schema, keys: Vec::new(), rows })
    }

    pub(super) fn names(&self) -> Vec<String> {
        let own = self.schema.fields().iter().map(|field| field.name());
        own.chain(self.keys.iter().map(|(key, _)| key))
            .map(|name| normalised(name).into_owned())
            .collect()
    }

    pub(super) fn column_type(&self, column: usize) -> Option<ColumnType> {
        self.schema
            .fields()
            .get(column)
            .map_or(Some(ColumnType::Unknown), |field| type_of(field.data_type()))
    }

    /// Starts on these `columns`, to read about so many `rows` at a time within `budget` bytes.
    pub(super) fn reader(
        &self,
        columns: Vec<usize>,
        rows: usize,
        budget: Option<usize>,
    ) -> Result<PartReader<'_>, DataError> {
        let mut stored: Vec<usize> =
            columns.iter().copied().filter(|&column| column < self.schema.fields().len()).collect();
        // Rows still have to be counted.
        stored.extend(stored.is_empty().then_some(0));
        stored.sort_unstable();
        stored.dedup();
        let title = title(self.format, &self.name);
        let file = match &self.place {
            Place::Open(file) => file.clone(),
            Place::Path(path) => Rereadable::new(File::open(path)?, &ReadOptions::default(), None)?,
            Place::Memory(batches) => {
                let projected: Vec<_> =
                    batches.iter().map(|batch| batch.project(&stored)).collect();
                let groups: Vec<Batches> =
                    vec![Box::new(RecordBatchIterator::new(projected, Arc::clone(&self.schema)))];
                return Ok(PartReader { part: self, title, columns, stored, groups });
            }
        };
        let budget = budget.map(|bytes| bytes as u64);
        let (schema, groups) = if self.format == Format::Parquet {
            let found = decoded(&title, || ArrowReaderMetadata::load(&file, Default::default()))?;
            if budget.is_some_and(|budget| pages_pass(&file, found.metadata(), &stored, budget)) {
                return Err(DataError::ExpandsPastMemory("a Parquet page of each column"));
            }
            decoded(&title, || parquet_batches(&file, &found, &stored, rows))?
        } else {
            if budget.is_some_and(|budget| batch_passes(&file, budget)) {
                return Err(DataError::ExpandsPastMemory("an Arrow batch"));
            }
            let schema = decoded(&title, || arrow_batches(&file, None))?.schema();
            (schema, vec![decoded(&title, || arrow_batches(&file, Some(stored.clone())))?])
        };
        if schema != self.schema {
            return Err(DataError::Changed);
        }
        Ok(PartReader { part: self, title, columns, stored, groups })
    }
}

pub(super) struct PartReader<'p> {
    part: &'p Part,
    title: String,
    columns: Vec<usize>,
    /// The file's columns that are read, in rising order, and a reader for each group of them.
    stored: Vec<usize>,
    groups: Vec<Batches>,
}

impl PartReader<'_> {
    pub(super) fn next_rows(&mut self) -> Result<Option<Vec<ArrayRef>>, DataError> {
        let title = &self.title;
        let batches = self
            .groups
            .par_iter_mut()
            .with_max_len(1)
            .map(|group| decoded(title, || group.next().transpose()));
        let batches = batches.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, _>>()?;
        let arrays: Vec<&ArrayRef> =
            batches.iter().flatten().flat_map(|batch| batch.columns()).collect();
        let Some(rows) = arrays.first().map(|array| array.len()) else { return Ok(None) };
        if arrays.len() != self.stored.len() || arrays.iter().any(|array| array.len() != rows) {
            return Err(DataError::damaged(title, "its columns differ in length"));
        }
        let array = |&column: &usize| match self.stored.binary_search(&column) {
            Ok(position) => Arc::clone(arrays[position]),
            Err(_) => {
                let (_, value) = &self.part.keys[column - self.part.schema.fields().len()];
                Arc::new(StringArray::from(vec![value.as_deref(); rows])) as ArrayRef
            }
        };
        Ok(Some(self.columns.iter().map(array).collect()))
    }
}

fn title(format: Format, name: &str) -> String {
    if name.is_empty() { format.name().to_owned() } else { format!("\"{name}\" {}", format.name()) }
}

fn parquet_batches(
    file: &Rereadable,
    found: &ArrowReaderMetadata,
    columns: &[usize],
    rows: usize,
) -> Result<(SchemaRef, Vec<Batches>), ParquetError> {
    // Text is mostly stored by a dictionary, and is quicker to read if it stays so.
    let coded = |field: &FieldRef| match field.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Field::new_dictionary(
            field.name(),
            DataType::Int32,
            DataType::Utf8,
            field.is_nullable(),
        )
        .with_metadata(field.metadata().clone()),
        _ => Field::clone(field),
    };
    let schema = Schema::new(found.schema().fields().iter().map(coded).collect::<Vec<_>>());
    let hinted = ArrowReaderMetadata::try_new(
        Arc::clone(found.metadata()),
        ArrowReaderOptions::new().with_schema(Arc::new(schema)),
    )?;
    let group = |columns: &[usize]| {
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), hinted.clone());
        let mask = ProjectionMask::roots(builder.parquet_schema(), columns.iter().copied());
        Ok(Box::new(builder.with_projection(mask).with_batch_size(rows).build()?) as Batches)
    };
    let groups = columns
        .chunks(columns.len().div_ceil(COLUMN_GROUPS))
        .map(group)
        .collect::<Result<_, ParquetError>>()?;
    Ok((Arc::clone(found.schema()), groups))
}

/// The batches of an IPC file, or of an IPC stream.
fn arrow_batches(file: &Rereadable, columns: Option<Vec<usize>>) -> Result<Batches, ArrowError> {
    let mut magic = [0; 6];
    file.at(0).read_exact(&mut magic)?;
    if &magic == b"ARROW1" {
        return Ok(Box::new(FileReader::try_new(BufReader::new(file.at(0)), columns)?));
    }
    // A stream that is cut between two batches would otherwise look whole.
    let mut end = [0; 8];
    file.at(file.bytes.saturating_sub(8)).read_exact(&mut end)?;
    if end != [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0] {
        return Err(ArrowError::IpcError("it lacks its end mark".to_owned()));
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
