//! The exact minimiser of a quadratic plus a penalty.

mod active_set;
mod factor;

pub(crate) use active_set::{ActiveSet, Quadratic};
