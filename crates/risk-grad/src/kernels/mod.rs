//! Xw, Xᵀr and XᵀDX on a tile. Only these know dense from sparse.

mod backward;
mod forward;
mod lanes;
mod sandwich;
pub(crate) mod simd;

pub use forward::Models;
pub(crate) use lanes::Lanes;
