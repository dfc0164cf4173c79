//! The sizes past which input is refused.

/// Bytes in one row of a file.
pub const LINE_BYTES: usize = 32 << 20;
/// Columns in a table.
pub const COLUMNS: usize = 250_000;
/// Levels in one text column.
pub const LEVELS: usize = 1_000_000;
/// The largest index of a sparse feature.
pub const SPARSE_INDEX: usize = 1 << 24;
/// Features in one curve or product.
pub const TERM_FEATURES: usize = 250_000;
/// Classes in a target.
pub const CLASSES: usize = 1_000;
/// Folds in a split.
pub const FOLDS: usize = 10_000;
