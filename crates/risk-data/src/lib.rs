#![doc = include_str!("../README.md")]

pub mod dataset;
mod error;
pub mod features;
mod format;
mod generator;
pub mod limits;
mod offset;
mod options;
mod output;
mod positioned;
mod random;
mod reading;
pub mod remote;
mod rules;
pub mod schema;
mod source;
pub mod split;
mod stop;
mod store;
pub mod survival;
pub mod table;
pub mod terms;
pub mod text;
pub mod time;
mod value;

pub use dataset::Dataset;
pub use error::{
    Cell, CellError, ColumnError, DataError, FileError, LeftOut, LineError, OffsetFaults, Place,
    SplitUnit,
};
pub use features::{Encoder, Encoding, Expander, FeatureMap};
pub use format::Format;
pub use generator::{Generated, Generator, Response};
pub use offset::{Offset, OffsetKind};
pub use options::{ColumnRoles, Decimal, LevelCase, Quotes, ReadOptions, Time, Totals};
pub use output::OutputFile;
pub use reading::{CodeSign, Nines, Reading, RowOrder};
pub use risk_core::{Batch, SparseRows};
pub use rules::{Bounds, Direction, WeightRules};
pub use schema::Schema;
pub use source::Input;
pub use split::{Arrays, Part, Split, Splitting, Subset, TestRows};
pub use stop::Stop;
#[cfg(feature = "parquet")]
pub use table::ParquetWriter;
pub use table::read_rows;
pub use terms::{Pick, TermRequest, Terms};
pub use time::{DateOrder, Zone};
pub use value::{CellType, Value};
