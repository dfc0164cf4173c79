//! What a holder of some of a remote dataset's rows does.

mod errand;
mod pass;

pub use errand::run_errand;
pub(super) use errand::{Study, fetch_profile};
pub use pass::Pass;
pub(super) use pass::recipe;
