//! The passes over a table: into stored rows for training, or block by block for prediction.

pub(super) mod date_columns;
pub(super) mod gather;
pub(super) mod indices;
pub(super) mod lines;
pub(super) mod order;
pub(super) mod pass;
pub(super) mod read;
pub(super) mod request;
pub(super) mod rows;
pub(super) mod scales;
pub(super) mod scan;
pub(super) mod vocabulary;
#[cfg(feature = "parquet")]
pub(super) mod writer;
