//! One Parquet or Arrow file, read a few rows at a time.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator, StringArray, new_null_array};
use arrow_schema::{DataType, Field, FieldRef, SchemaRef};
use rayon::prelude::*;

use super::decoders::{Batches, arrow_batches, decoded, parquet_batches, parquet_metadata};
use super::footprint::{batch_passes, pages_pass};
use super::type_of;
use super::wide::narrowed;
use crate::error::shortened;
use crate::source::compression::peek;
use crate::source::signature::Signature;
use crate::source::{ColumnType, Rereadable};
use crate::text::normalised;
use crate::{ColumnError, DataError, FileError, Format, ReadOptions};

/// One of the columns that a pass reads, in one part.
pub(super) enum Wanted {
    /// Its position.
    At(usize),
    /// The part lacks it, and gives nulls of this type.
    Absent(DataType),
}

/// A part of a folder is opened for each pass, since there may be more than can be open at once.
enum Location {
    Open(Rereadable),
    Path(PathBuf),
    Memory(Vec<RecordBatch>),
}

pub(super) struct Part {
    location: Location,
    /// Its path within its folder, if it is in one.
    pub(super) name: String,
    pub(super) format: Format,
    pub(super) schema: SchemaRef,
    /// The columns that cannot be decoded.
    wide: Vec<usize>,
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
            location: Location::Memory(batches),
            name: String::new(),
            format: Format::Arrow,
            schema,
            wide: Vec::new(),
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
            _ => return Err(FileError::NotAPart(name).into()),
        };
        let part = Self::described(file, format, name)?;
        keys.retain(|(key, _)| part.schema.index_of(key).is_err());
        Ok(Self { location: Location::Path(path), keys, ..part })
    }

    fn described(file: Rereadable, format: Format, name: String) -> Result<Self, DataError> {
        let title = title(format, &name);
        let (file, wide) =
            if format == Format::Arrow { narrowed(file) } else { (file, Vec::new()) };
        let (schema, rows) = if format == Format::Parquet {
            let found = decoded(&title, || parquet_metadata(&file))?;
            (Arc::clone(found.schema()), found.metadata().file_metadata().num_rows() as usize)
        } else {
            let schema = decoded(&title, || arrow_batches(&file, None))?.schema();
            let rows = file.bytes as usize / (8 * schema.fields().len().max(1));
            (schema, rows)
        };
        Ok(Self {
            location: Location::Open(file),
            name,
            format,
            schema,
            wide,
            keys: Vec::new(),
            rows,
        })
    }

    pub(super) fn names(&self) -> Vec<String> {
        let own = self.schema.fields().iter().map(|field| field.name());
        own.chain(self.keys.iter().map(|(key, _)| key))
            .map(|name| normalised(name).into_owned())
            .collect()
    }

    pub(super) fn field(&self, column: usize) -> FieldRef {
        let key = || {
            Arc::new(Field::new(
                &self.keys[column - self.schema.fields().len()].0,
                DataType::Utf8,
                true,
            ))
        };
        self.schema.fields().get(column).map_or_else(key, Arc::clone)
    }

    pub(super) fn column_type(&self, column: usize) -> Option<ColumnType> {
        match self.schema.fields().get(column) {
            _ if self.wide.contains(&column) => Some(ColumnType::Other),
            Some(field) => type_of(field),
            None => Some(ColumnType::Unknown),
        }
    }

    /// Starts on these `columns`, to read about so many `rows` at a time within `budget` bytes. The last so many are
    /// to be `copied`, and keep their types.
    pub(super) fn reader(
        &self,
        columns: Vec<Wanted>,
        copied: usize,
        rows: usize,
        budget: Option<usize>,
    ) -> Result<PartReader<'_>, DataError> {
        let in_file = |columns: &[Wanted]| {
            let position = |wanted: &Wanted| {
                if let Wanted::At(column) = *wanted { Some(column) } else { None }
            };
            let mut found: Vec<usize> = columns.iter().filter_map(position).collect();
            found.retain(|&column| column < self.schema.fields().len());
            found.sort_unstable();
            found.dedup();
            found
        };
        let (mut stored, copied) = (in_file(&columns), in_file(&columns[columns.len() - copied..]));
        if let Some(&column) = self.wide.iter().find(|column| stored.contains(column)) {
            return Err(
                ColumnError::NestedColumn(shortened(self.schema.field(column).name())).into()
            );
        }
        // Rows still have to be counted.
        if stored.is_empty() {
            stored.push(0);
        }
        let title = title(self.format, &self.name);
        let file = match &self.location {
            Location::Open(file) => file.clone(),
            Location::Path(path) => {
                let file = Rereadable::new(File::open(path)?, &ReadOptions::default(), None)?;
                if self.wide.is_empty() { file } else { narrowed(file).0 }
            }
            Location::Memory(batches) => {
                let projected: Vec<_> =
                    batches.iter().map(|batch| batch.project(&stored)).collect();
                let groups: Vec<Batches> =
                    vec![Box::new(RecordBatchIterator::new(projected, Arc::clone(&self.schema)))];
                return Ok(PartReader { part: self, title, columns, stored, groups });
            }
        };
        let budget = budget.map(|bytes| bytes as u64);
        let (schema, groups) = if self.format == Format::Parquet {
            let found = decoded(&title, || parquet_metadata(&file))?;
            if budget.is_some_and(|budget| pages_pass(&file, found.metadata(), &stored, budget)) {
                return Err(FileError::ExpandsPastMemory("a Parquet page of each column").into());
            }
            (
                Arc::clone(found.schema()),
                decoded(&title, || parquet_batches(&file, &found, [&stored, &copied], rows))?,
            )
        } else {
            if budget.is_some_and(|budget| batch_passes(&file, budget)) {
                return Err(FileError::ExpandsPastMemory("an Arrow batch").into());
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
    columns: Vec<Wanted>,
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
        let array = |wanted: &Wanted| match wanted {
            Wanted::At(column) if let Ok(position) = self.stored.binary_search(column) => {
                Arc::clone(arrays[position])
            }
            Wanted::At(column) => {
                let (_, value) = &self.part.keys[column - self.part.schema.fields().len()];
                Arc::new(StringArray::from(vec![value.as_deref(); rows])) as ArrayRef
            }
            Wanted::Absent(data_type) => new_null_array(data_type, rows),
        };
        Ok(Some(self.columns.iter().map(array).collect()))
    }
}

fn title(format: Format, name: &str) -> String {
    if name.is_empty() { format.name().to_owned() } else { format!("\"{name}\" {}", format.name()) }
}
