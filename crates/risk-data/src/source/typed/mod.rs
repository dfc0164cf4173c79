//! Parquet and Arrow IPC, whose columns have types of their own.

mod cells;
mod folder;
mod footprint;
mod part;
mod writer;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use arrow_array::{ArrayRef, new_empty_array};

use super::Rereadable;
use super::rereadable::Watcher;
use crate::table::ColumnType;
use crate::{DataError, Format};
pub(crate) use cells::{TypedCell, cells_of};
use part::{Part, PartReader};
pub use writer::ParquetWriter;

/// A table in one or more parts, which have the same columns in any order.
pub(crate) struct Typed {
    pub(crate) format: Format,
    pub(crate) names: Vec<String>,
    pub(crate) types: Vec<ColumnType>,
    parts: Vec<Part>,
    budget: Option<usize>,
    watcher: Option<Watcher>,
}

impl Typed {
    pub(super) fn of_file(
        file: Rereadable,
        format: Format,
        budget: Option<usize>,
        watcher: Option<Watcher>,
    ) -> Result<Self, DataError> {
        Self::of(vec![Part::of_file(file.unwatched(), format)?], budget, watcher)
    }

    pub(super) fn of_batches(
        schema: arrow_schema::SchemaRef,
        batches: Vec<arrow_array::RecordBatch>,
        watcher: Option<Watcher>,
    ) -> Result<Self, DataError> {
        Self::of(vec![Part::of_batches(schema, batches)?], None, watcher)
    }

    pub(super) fn of_folder(
        path: &Path,
        budget: Option<usize>,
        watcher: Option<Watcher>,
    ) -> Result<Self, DataError> {
        Self::of(folder::parts_in(path)?, budget, watcher)
    }

    fn of(
        parts: Vec<Part>,
        budget: Option<usize>,
        watcher: Option<Watcher>,
    ) -> Result<Self, DataError> {
        let first = parts.first().ok_or(DataError::NoParts)?;
        let names = first.names();
        let mut types = vec![None; names.len()];
        for part in &parts {
            let differs = |column: &String| DataError::PartsDiffer {
                part: part.name.clone(),
                column: column.clone(),
            };
            let own = part.names();
            if let Some(extra) = own.iter().find(|name| own != names && !names.contains(name)) {
                return Err(differs(extra));
            }
            for (column, (name, known)) in names.iter().zip(&mut types).enumerate() {
                let position = if own == names {
                    Some(column)
                } else {
                    own.iter().position(|own| own == name)
                };
                let found = part.column_type(position.ok_or_else(|| differs(name))?);
                if found.is_some_and(|found| *known.get_or_insert(found) != found) {
                    return Err(differs(name));
                }
            }
        }
        let types = types.into_iter().map(|known| known.unwrap_or(ColumnType::Number)).collect();
        Ok(Self { format: first.format, names, types, parts, budget, watcher })
    }

    /// The number of rows, or for Arrow a guess at it.
    pub(crate) fn rows(&self) -> usize {
        self.parts.iter().map(|part| part.rows).fold(0, usize::saturating_add)
    }

    /// A pass over these `columns`, in batches of about so many `rows`.
    pub(crate) fn pass(&self, columns: Vec<usize>, rows: usize) -> Pass<'_> {
        Pass { table: self, columns, rows, unread: &self.parts, reader: None, done: 0 }
    }
}

pub(crate) struct Pass<'t> {
    table: &'t Typed,
    columns: Vec<usize>,
    rows: usize,
    unread: &'t [Part],
    reader: Option<PartReader<'t>>,
    done: u64,
}

impl Pass<'_> {
    /// The next rows, as one array for each of the pass's columns.
    pub(crate) fn next_rows(&mut self) -> Result<Option<Vec<ArrayRef>>, DataError> {
        loop {
            if let Some(arrays) =
                self.reader.as_mut().map(PartReader::next_rows).transpose()?.flatten()
            {
                self.done += arrays.first().map_or(0, |array| array.len() as u64);
                self.table.watcher.iter().for_each(|watcher| {
                    watcher(self.done, self.done.max(self.table.rows() as u64))
                });
                return Ok(Some(arrays));
            }
            let Some(part) = self.unread.split_off_first() else { return Ok(None) };
            let own = part.names();
            let position = |&column: &usize| {
                let name = &self.table.names[column];
                if own[column] == *name {
                    column
                } else {
                    own.iter().take_while(|own| *own != name).count()
                }
            };
            self.reader = None;
            self.reader = Some(part.reader(
                self.columns.iter().map(position).collect(),
                self.rows,
                self.table.budget,
            )?);
        }
    }
}

/// What a column of this type holds, unless it holds only nulls.
fn type_of(data_type: &arrow_schema::DataType) -> Option<ColumnType> {
    use arrow_schema::DataType::{
        Date32, Date64, Dictionary, Duration, Null, Time32, Time64, Timestamp,
    };
    Some(match data_type {
        Null => return None,
        _ if data_type.is_nested() || cells_of(&new_empty_array(data_type)).is_none() => {
            ColumnType::Other
        }
        Date32 | Date64 | Time32(_) | Time64(_) | Timestamp(..) => ColumnType::Date,
        Duration(_) => ColumnType::Number,
        Dictionary(_, values) => return type_of(values),
        _ if data_type.is_numeric() => ColumnType::Number,
        _ => ColumnType::Text,
    })
}

/// The result of a decoder, which may panic on a damaged file.
fn decoded<T, E: std::fmt::Display>(
    name: &str,
    decode: impl FnOnce() -> Result<T, E>,
) -> Result<T, DataError> {
    match catch_unwind(AssertUnwindSafe(decode)) {
        Ok(Err(error)) if error.to_string().contains(&DataError::Changed.to_string()) => {
            Err(DataError::Changed)
        }
        Ok(result) => result.map_err(|error| DataError::damaged(name, error)),
        Err(_) => Err(DataError::damaged(name, "its parts do not agree")),
    }
}
