//! The type of a column, before its cells are read.

use crate::Zone;

/// What a file says, or its first rows suggest, that a column holds.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(
    not(feature = "parquet"),
    expect(dead_code, reason = "only a schema gives most of these")
)]
pub(crate) enum ColumnType {
    Unknown,
    /// Integers or decimals, which may be codes.
    Exact,
    Float,
    Duration,
    Text,
    Category,
    /// With any zone that it names.
    Date(Option<Zone>),
    /// Text whose first rows are dates that may be in order.
    SortedDates,
    /// Not one value in each row.
    Other,
}
