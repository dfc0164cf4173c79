//! Xw, Xᵀr and XᵀDX on a tile. Only these know dense from sparse.

mod backward;
mod forward;
mod lanes;
mod sandwich;

pub use forward::Models;
pub(crate) use lanes::Lanes;
