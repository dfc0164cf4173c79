//! What a model asks to have read of a table.

use crate::CellType;

/// The columns for [`read_rows`](crate::read_rows) to read.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RowRequest<'a> {
    /// Each column's name and type.
    pub columns: Vec<(&'a str, CellType<'a>)>,
    /// How many of those are a model's features, whose units are known.
    pub features: usize,
    /// Columns to carry through as they were written.
    pub kept: Vec<&'a str>,
    /// Whether sparse entries are wanted, so that the file must be libsvm.
    pub is_sparse: bool,
    /// Whether the table must have the sparse index 0, or must lack it.
    pub has_index_zero: Option<bool>,
    /// The positions of the columns that must not hold shares of 1, each with its range in %.
    pub percentages: Vec<(usize, [f64; 2])>,
    /// Whether the rows are labelled observations. If so, blank rows are skipped and a row of
    /// totals is looked for. If not, a blank row between others is a row of missing values.
    pub is_labelled: bool,
}
