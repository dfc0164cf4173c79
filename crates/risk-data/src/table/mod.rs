//! Reading tables as people save them.
//!
//! The first lines suggest a layout, column types and a decimal mark. A pass over the whole file
//! then confirms the guesses, or corrects them for another pass, so that no answer depends on
//! where in the file the evidence stands.

mod infer;
mod load;
mod parse;
mod sniff;

pub(crate) use load::lines::Lines;
pub(crate) use load::read::Table;
pub use load::request::RowRequest;
pub use load::rows::{Kept, RowBlock, read_rows};
#[cfg(feature = "parquet")]
pub use load::writer::ParquetWriter;
pub(crate) use sniff::looks::is_two_capitals;
pub(crate) use sniff::names::is_code_name;
