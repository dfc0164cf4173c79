#![doc = include_str!("../README.md")]

mod dataset;
mod encoding;
mod error;
mod generator;
mod groups;
pub mod limits;
mod output;
mod partition;
mod random;
mod schema;
mod split;
mod table;
mod text;

pub use dataset::{Arrays, Dataset, Piece, Subset, Tile};
pub use encoding::{Encoder, Encoding, LearntColumn, Level, Value};
pub use error::{Cell, DataError};
pub use generator::{Generated, Generator, Response};
pub use output::OutputFile;
pub use schema::{Column, Schema};
pub use split::{Part, Split, Splitting, TestRows};
pub use table::{
    CellType, ColumnRoles, Decimal, Input, LeftOut, LevelCase, Line, Quotes, ReadOptions, Reading,
    RowBlock, RowRequest, Totals, read_rows,
};
pub use text::{Matching, find_level, find_names, spreadsheet_text};
