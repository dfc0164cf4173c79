#![doc = include_str!("../README.md")]

mod arrays;
mod batch;
mod dataset;
mod error;
mod features;
mod generator;
mod lifting;
pub mod limits;
mod offset;
mod output;
mod positioned;
mod random;

mod remote;
mod rules;
mod schema;
mod source;
mod split;
mod stop;
mod store;
mod table;
mod terms;
mod text;
mod time;
mod value;
mod words;

pub use batch::{Batch, SparseRows};
pub use dataset::{Amounts, Base, Bases, Dataset, Memory};
pub use error::{Cell, CellError, ColumnError, DataError, FileError, LineError, Place, SplitUnit};
pub use features::{
    Coded, CodedRow, Encoder, Encoding, Expander, Feature, FeatureKind, FeatureMap, LearntColumn,
    Level, Recoder, Source,
};
pub use generator::{Generated, Generator, Response};
pub use offset::{Offset, OffsetFaults, OffsetKind};
pub use output::OutputFile;

pub use remote::{Census, Cluster, LooseRows, Packer, Remote};
pub use rules::{Bounds, WeightRules};
pub use schema::{Column, MissingCodes, Origin, Schema, Vocabulary};
pub use source::Input;
#[cfg(feature = "parquet")]
pub use source::typed::ParquetWriter;
pub use split::{
    Arrays, Expansion, Line, Part, SettlingId, Split, Splitting, Stretches, Subset, TestRows, Units,
};
pub use stop::Stop;
pub use table::{
    CodeSign, ColumnRoles, Decimal, Format, Kept, LeftOut, LevelCase, Nines, Quotes, ReadOptions,
    Reading, RowBlock, RowOrder, RowRequest, Time, Totals, read_rows,
};
pub use terms::{Axis, Basis, Pick, Term, TermRequest, Terms, Word, WordColumn};
pub use text::{Matching, find_level, find_names, spreadsheet_text};
pub use time::{Clock, DateOrder, DatePart, Moment, Zone};
pub use value::{CellType, Value};
