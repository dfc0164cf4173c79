#![doc = include_str!("../README.md")]

mod arrays;
mod batch;
mod dataset;
mod encoder;
mod encoding;
mod error;
mod generator;
mod lifting;
pub mod limits;
mod output;
mod random;
mod schema;
mod split;
mod store;
mod table;
mod text;
mod value;

pub use batch::{Batch, SparseRows};
pub use dataset::{Dataset, Memory};
pub use encoder::{Coded, Encoder, Recoder};
pub use encoding::{Encoding, LearntColumn, Level};
pub use error::{Cell, DataError};
pub use generator::{Generated, Generator, Response};
pub use output::OutputFile;
pub use schema::{Column, Place, Schema};
pub use split::{Arrays, Line, Part, Split, Splitting, Subset, TestRows};
pub use table::{
    ColumnRoles, Decimal, Format, Input, LeftOut, LevelCase, Quotes, ReadOptions, Reading,
    RowBlock, RowRequest, Totals, read_rows,
};
pub use text::{Matching, find_level, find_names, spreadsheet_text};
pub use value::{CellType, Value};
