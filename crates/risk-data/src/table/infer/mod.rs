//! What each column turns out to be, from its name and from the evidence of every block.

pub(super) mod audit;
pub(super) mod columns;
pub(super) mod judge;
mod kinds;
pub(super) mod levels;
pub(super) mod roles;
pub(super) mod survey;
