//! Passes over rows that other processes hold.
//!
//! All that one pass is asked for travels as an [`Order`]. Each holder of rows answers it with its
//! partial sums, and those merge, anywhere, into one answer. How the bytes travel is the affair of
//! [`Rows::fulfil`](crate::Rows::fulfil). A statistic that copies rows has no [`Transport`], so rows never travel.

pub use crate::passes::{Catalogue, Order};
pub use crate::statistics::transport::{Parcel, Transport, loss};
