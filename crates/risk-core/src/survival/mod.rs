//! Cox's partial likelihood, with Efron's ties.
//!
//! It is no sum over rows. But sums over each time's rows merge, and give [`Hazards`]: a loss of one row that has the same total
//! and the same slopes at the scores that it was made from.

mod events;
mod hazards;
mod spell;
mod sums;

pub use events::{Events, Ties};
pub use hazards::{Cumulative, Hazards};
pub use spell::Spell;
pub use sums::SlotSums;
