//! Rows of features and targets, as a dataset hands them over and a solver sums over them.

mod batch;
mod sparse;

pub use batch::{Batch, first_not_finite};
pub use sparse::{SparseBuffer, SparseRows};
