//! Where a table's bytes come from, and what kind of file they make.

mod column_type;
mod compression;
mod decode;
mod input;
mod rereadable;
mod signature;
#[cfg(feature = "parquet")]
pub(crate) mod typed;
#[cfg(feature = "xlsx")]
mod workbook;

pub(crate) use column_type::ColumnType;
pub(crate) use decode::Text;
pub use input::Input;
pub(crate) use input::Opened;
pub(crate) use rereadable::Rereadable;

/// What stands in a sheet's text for a formula that has no value.
pub(crate) const UNWORKED_FORMULA: &str = "#UNWORKED-FORMULA!";

/// See [`Input::NO_CATEGORY`].
const NO_CATEGORY: &str = "risk:no_category";
