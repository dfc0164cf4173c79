//! From a table's columns to a model's features.
//!
//! An [`Encoding`] is what a fit learnt of each column. A [`FeatureMap`] says which feature is which, and an
//! [`Encoder`] gives the features' values for a row, whether that is stored or new.

mod encoder;
mod encoding;
mod expander;
mod map;
mod recoder;
mod row;

pub use encoder::Encoder;
pub use encoding::{Encoding, LearntColumn, Level};
pub use expander::Expander;
pub use map::{Feature, FeatureKind, FeatureMap, Source};
pub use recoder::Recoder;
pub use row::{Coded, CodedRow};
