//! A data frame, and any columns beside it, as Arrow batches.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, BooleanArray, DictionaryArray, DurationMicrosecondArray, Float32Array, Float64Array,
    Int32Array, Int64Array, RecordBatch, RecordBatchReader, StringArray, TimestampMicrosecondArray,
    UInt64Array,
};
use arrow_pyarrow::FromPyArrow;
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Schema};
use numpy::{Element, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use risk_data::Input;

/// What NumPy puts for a time that is missing.
const NOT_A_TIME: i64 = i64::MIN;

#[derive(FromPyObject)]
enum Column<'py> {
    Floats(PyReadonlyArray1<'py, f64>),
    Singles(PyReadonlyArray1<'py, f32>),
    Groups(PyReadonlyArray1<'py, i64>),
    Whole {
        integers: Integers<'py>,
        known: Option<PyReadonlyArray1<'py, bool>>,
    },
    /// In microseconds.
    Durations {
        lengths: PyReadonlyArray1<'py, i64>,
    },
    /// With NaN for a missing value.
    Truths {
        truths: PyReadonlyArray1<'py, f64>,
    },
    /// Each row's position among the levels, or −1.
    Coded {
        codes: PyReadonlyArray1<'py, i32>,
        levels: Vec<String>,
        is_category: bool,
    },
    /// Since 1970 began: in UTC if there is a zone.
    Times {
        microseconds: PyReadonlyArray1<'py, i64>,
        zone: Option<String>,
    },
}

#[derive(FromPyObject)]
enum Integers<'py> {
    Signed(PyReadonlyArray1<'py, i64>),
    Unsigned(PyReadonlyArray1<'py, u64>),
}

/// Mirrors `riskfit._tables.Table`.
#[derive(FromPyObject)]
pub struct Table<'py> {
    /// Anything with the Arrow C stream interface.
    stream: Option<Bound<'py, PyAny>>,
    /// More columns, which follow its own.
    columns: Vec<Column<'py>>,
    names: Vec<String>,
}

/// A table that needs no GIL.
#[derive(Clone)]
pub struct Batches(Arc<Schema>, Vec<RecordBatch>);

impl Batches {
    pub fn input(&self) -> Input {
        Input::from_batches(Arc::clone(&self.0), self.1.clone())
    }

    /// Whether it has only numbers and truth values, and so is a matrix to scikit-learn.
    pub fn is_numeric(&self) -> bool {
        self.0.fields().iter().all(|field| is_truth(field) || field.data_type().is_numeric())
    }

    /// With 1 and 0 for its truth values.
    pub fn into_matrix(self) -> Result<Self, ArrowError> {
        let fields = self.0.fields();
        let retyped = |field: &FieldRef| {
            let kind = if is_truth(field) { &DataType::Float64 } else { field.data_type() };
            Field::new(field.name(), kind.clone(), true)
        };
        let schema = Arc::new(Schema::new(fields.iter().map(retyped).collect::<Vec<_>>()));
        let numbers = |array: &ArrayRef| match array.as_boolean_opt() {
            Some(truths) => Arc::new(Float64Array::from_unary(truths, f64::from)),
            None => Arc::clone(array),
        };
        let batches = self.1.iter().map(|batch| {
            RecordBatch::try_new(Arc::clone(&schema), batch.columns().iter().map(numbers).collect())
        });
        let batches = batches.collect::<Result<_, _>>()?;
        Ok(Self(schema, batches))
    }
}

fn is_truth(field: &FieldRef) -> bool {
    *field.data_type() == DataType::Boolean
}

pub fn unreadable(error: ArrowError) -> PyErr {
    PyValueError::new_err(format!("the table cannot be read: {error}"))
}

fn copied<T: Element + Copy>(values: &PyReadonlyArray1<T>) -> Vec<T> {
    values.as_array().to_vec()
}

fn times(counts: &PyReadonlyArray1<i64>) -> impl Iterator<Item = Option<i64>> + use<> {
    copied(counts).into_iter().map(|count| (count != NOT_A_TIME).then_some(count))
}

impl Column<'_> {
    fn to_arrow(&self) -> Result<ArrayRef, ArrowError> {
        Ok(match self {
            Self::Floats(values) => Arc::new(Float64Array::from(copied(values))),
            Self::Singles(values) => Arc::new(Float32Array::from(copied(values))),
            Self::Groups(values) => Arc::new(Int64Array::from(copied(values))),
            Self::Whole { integers, known } => {
                let known = known.as_ref().map(|known| copied(known).into());
                match integers {
                    Integers::Signed(values) => {
                        Arc::new(Int64Array::try_new(copied(values).into(), known)?)
                    }
                    Integers::Unsigned(values) => {
                        Arc::new(UInt64Array::try_new(copied(values).into(), known)?)
                    }
                }
            }
            Self::Durations { lengths } => {
                Arc::new(DurationMicrosecondArray::from_iter(times(lengths)))
            }
            Self::Truths { truths } => {
                let truth = |&value: &f64| (!value.is_nan()).then_some(value != 0.0);
                Arc::new(truths.as_array().iter().map(truth).collect::<BooleanArray>())
            }
            Self::Coded { codes, levels, .. } => {
                let codes = copied(codes);
                let known = codes
                    .iter()
                    .any(|&code| code < 0)
                    .then(|| codes.iter().map(|&code| code >= 0).collect());
                let levels = Arc::new(StringArray::from_iter_values(levels));
                Arc::new(DictionaryArray::<Int32Type>::try_new(
                    Int32Array::try_new(codes.into(), known)?,
                    levels,
                )?)
            }
            Self::Times { microseconds, zone } => Arc::new(
                TimestampMicrosecondArray::from_iter(times(microseconds))
                    .with_timezone_opt(zone.clone()),
            ),
        })
    }
}

impl Table<'_> {
    pub fn batches(&self) -> PyResult<Batches> {
        let stream =
            self.stream.as_ref().map(RecordBatchStreamReader::from_pyarrow_bound).transpose()?;
        self.joined(stream).map_err(unreadable)
    }

    fn joined(&self, stream: Option<RecordBatchStreamReader>) -> Result<Batches, ArrowError> {
        let more = self.columns.iter().map(Column::to_arrow).collect::<Result<Vec<_>, _>>()?;
        let own = stream.as_ref().map(|stream| stream.schema());
        let types = own.iter().flat_map(|schema| schema.fields()).map(|field| field.data_type());
        let types = types.chain(more.iter().map(|array| array.data_type()));
        let mut fields: Vec<Field> = self
            .names
            .iter()
            .zip(types)
            .map(|(name, kind)| Field::new(name, kind.clone(), true))
            .collect();
        for (field, column) in fields.iter_mut().rev().zip(self.columns.iter().rev()) {
            if matches!(column, Column::Coded { is_category: false, .. }) {
                field.metadata_mut().insert(Input::NO_CATEGORY.to_owned(), String::new());
            }
        }
        let schema = Arc::new(Schema::new(fields));
        let Some(stream) = stream else {
            return Ok(Batches(Arc::clone(&schema), vec![RecordBatch::try_new(schema, more)?]));
        };
        let batches = stream.collect::<Result<Vec<_>, _>>()?;
        let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
        if more.iter().any(|array| array.len() != rows) {
            return Err(ArrowError::InvalidArgumentError(
                "its columns differ in length".to_owned(),
            ));
        }
        let mut first = 0;
        let joined = batches.into_iter().map(|batch| {
            let beside = more.iter().map(|array| array.slice(first, batch.num_rows()));
            let columns = batch.columns().iter().cloned().chain(beside).collect();
            first += batch.num_rows();
            RecordBatch::try_new(Arc::clone(&schema), columns)
        });
        let batches = joined.collect::<Result<_, _>>()?;
        Ok(Batches(schema, batches))
    }
}
