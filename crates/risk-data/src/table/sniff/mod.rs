//! What the first lines of a file suggest: its separator, its header, and what its cells look like.

pub(super) mod changes;
pub(super) mod header;
pub(super) mod layout;
pub(super) mod looks;
pub(super) mod names;
pub(super) mod number;
pub(super) mod pairs;
pub(super) mod records;
mod separator;
pub(super) mod units;
