//! From text or typed arrays to blocks of values, in parallel, as a plan says.

pub(super) mod block;
pub(super) mod cells;
pub(super) mod chunks;
pub(super) mod dates;
pub(super) mod dictionary;
pub(super) mod evidence;
pub(super) mod libsvm;
pub(super) mod nines;
pub(super) mod parser;
pub(super) mod pipeline;
pub(super) mod plan;
pub(super) mod short_cut;
#[cfg(test)]
mod tests;
#[cfg(feature = "parquet")]
pub(super) mod typed;
