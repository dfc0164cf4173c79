//! Parquet and Arrow IPC, whose columns have types of their own.

mod cells;
mod decoders;
mod folder;
mod footprint;
mod part;
mod wide;

use std::path::Path;

use arrow_array::{ArrayRef, new_empty_array};
use arrow_schema::{DataType, Field, FieldRef, Schema};

use super::Rereadable;
use super::rereadable::Watcher;
use crate::source::ColumnType;
use crate::{DataError, FileError, Format, LeftOut};
pub(crate) use cells::{TypedCell, cells_of, filtered};
use part::{Part, PartReader, Wanted};

/// A table in one or more parts, which have the first one's columns in any order, and perhaps more.
pub(crate) struct Typed {
    pub(crate) format: Format,
    pub(crate) names: Vec<String>,
    pub(crate) fields: Vec<FieldRef>,
    pub(crate) types: Vec<ColumnType>,
    /// The columns that are no features unless they are named, each with the reason.
    pub(crate) unfit: Vec<(usize, LeftOut)>,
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
        let first = parts.first().ok_or(FileError::NoParts)?;
        let (mut names, required) = (first.names(), first.names().len());
        let mut fields: Vec<FieldRef> = (0..required).map(|column| first.field(column)).collect();
        let (mut types, mut counts) = (vec![None; required], vec![0; required]);
        for part in &parts {
            let differs = |column: &String| {
                FileError::PartsDiffer { part: part.name.clone(), column: column.clone() }.into()
            };
            let own = part.names();
            for (position, name) in own.iter().enumerate() {
                let column = position_of(name, &names, position).unwrap_or(names.len());
                if column == names.len() {
                    names.push(name.clone());
                    fields.push(part.field(position));
                    types.push(None);
                    counts.push(0);
                }
                counts[column] += 1;
                types[column] = match (types[column].take(), part.column_type(position)) {
                    (Some(known), Some(found)) => {
                        Some(joined(known, found).ok_or_else(|| differs(name))?)
                    }
                    (known, found) => known.or(found),
                };
            }
            let is_lacking = |&(column, name): &(usize, &String)| {
                !is_pandas_index(name) && position_of(name, &own, column).is_none()
            };
            if let Some((_, name)) = names[..required].iter().enumerate().find(is_lacking) {
                return Err(differs(name));
            }
        }
        let types: Vec<_> =
            types.into_iter().map(|known| known.unwrap_or(ColumnType::Float)).collect();
        let reason = |column: usize| match types[column] {
            _ if is_pandas_index(&names[column]) => Some((column, LeftOut::Index)),
            ColumnType::Other => Some((column, LeftOut::Nested)),
            _ => (counts[column] < parts.len()).then_some((column, LeftOut::Partial)),
        };
        let unfit = (0..names.len()).filter_map(reason).collect();
        Ok(Self { format: first.format, names, fields, types, unfit, parts, budget, watcher })
    }

    /// Whether all parts that have `column` give it one type.
    pub(crate) fn is_uniform(&self, column: usize) -> bool {
        let own = &self.fields[column];
        let mut fields =
            self.parts.iter().filter_map(|part| part.schema.field_with_name(own.name()).ok());
        fields.all(|field| field.data_type() == own.data_type())
    }

    /// The columns as the file declares them, with what its writer added, such as pandas' index.
    pub(crate) fn schema(&self) -> Schema {
        let fields: Vec<Field> =
            self.fields.iter().map(|field| Field::clone(field).with_nullable(true)).collect();
        Schema::new_with_metadata(fields, self.parts[0].schema.metadata().clone())
    }

    /// The number of rows, or for Arrow a guess at it.
    pub(crate) fn rows(&self) -> usize {
        self.parts.iter().map(|part| part.rows).fold(0, usize::saturating_add)
    }

    /// A pass over these `columns`, in batches of about so many `rows`. The last so many are to be `copied`.
    pub(crate) fn pass(&self, columns: Vec<usize>, copied: usize, rows: usize) -> Pass<'_> {
        Pass { table: self, columns, copied, rows, unread: &self.parts, reader: None, done: 0 }
    }
}

/// Where `name` is among `names`. It is tried first at the `likeliest` place, since names may repeat.
fn position_of(name: &String, names: &[String], likeliest: usize) -> Option<usize> {
    if names.get(likeliest) == Some(name) {
        Some(likeliest)
    } else {
        names.iter().position(|own| own == name)
    }
}

pub(crate) struct Pass<'t> {
    table: &'t Typed,
    columns: Vec<usize>,
    copied: usize,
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
                if let Some(watcher) = &self.table.watcher {
                    watcher(self.done, self.done.max(self.table.rows() as u64));
                }
                return Ok(Some(arrays));
            }
            let Some(part) = self.unread.split_off_first() else { return Ok(None) };
            let own = part.names();
            let position =
                |&column: &usize| match position_of(&self.table.names[column], &own, column) {
                    Some(position) => Wanted::At(position),
                    None => Wanted::Absent(self.table.fields[column].data_type().clone()),
                };
            self.reader = None;
            self.reader = Some(part.reader(
                self.columns.iter().map(position).collect(),
                self.copied,
                self.rows,
                self.table.budget,
            )?);
        }
    }
}

/// What a column of this type holds, unless it holds only nulls.
fn type_of(field: &Field) -> Option<ColumnType> {
    let mut data_type = field.data_type();
    let is_category = matches!(data_type, DataType::Dictionary(..))
        && !field.metadata().contains_key(super::NO_CATEGORY);
    loop {
        data_type = match data_type {
            DataType::Dictionary(_, values) => values,
            DataType::RunEndEncoded(_, values) => values.data_type(),
            _ => break,
        };
    }
    Some(match data_type {
        DataType::Null => return None,
        _ if data_type.is_nested() || cells_of(&new_empty_array(data_type)).is_none() => {
            ColumnType::Other
        }
        // What pandas stores for a period is only its number.
        _ if field.extension_type_name() == Some("pandas.period") => ColumnType::Other,
        _ if is_category => ColumnType::Category,
        DataType::Timestamp(_, Some(zone)) => ColumnType::Date(zone.parse().ok()),
        DataType::Duration(_) => ColumnType::Duration,
        _ if data_type.is_temporal() => ColumnType::Date(None),
        _ if data_type.is_floating() => ColumnType::Float,
        _ if data_type.is_numeric() => ColumnType::Exact,
        _ => ColumnType::Text,
    })
}

/// What a column is if two parts give it these types, unless they disagree.
fn joined(first: ColumnType, second: ColumnType) -> Option<ColumnType> {
    use ColumnType::{Category, Date, Exact, Float, Text};
    match (first, second) {
        (first, second) if first == second => Some(first),
        (Date(_), Date(_)) => Some(Date(None)),
        // pandas writes integers as floats in a part that has a missing value.
        (Exact, Float) | (Float, Exact) => Some(Exact),
        (Category, Text | Exact) | (Text | Exact, Category) => Some(Category),
        _ => None,
    }
}

fn is_pandas_index(name: &str) -> bool {
    name.starts_with("__index_level_") && name.ends_with("__")
}
