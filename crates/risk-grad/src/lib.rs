#![doc = include_str!("../README.md")]

mod affine;
mod checker;
mod double_double;
mod error;
mod gathered;
mod kernel;
mod moments;
mod objective;
mod residuals;
mod samples;
mod simd;
mod tiled;
mod triangle;
#[doc(hidden)]
pub mod vector;

pub use affine::{Affine, Vjp};
pub use checker::{GradientCheck, GradientVerdict};
pub use error::GradError;
pub use gathered::Gathered;
pub use moments::{ColumnSummary, Form, Moments, Scatter, SquaredError};
pub use objective::{BatchGradient, Evaluation, Objective};
pub use residuals::{ResidualSums, Residuals};
pub use samples::Samples;
#[doc(hidden)]
pub use triangle::Triangle;

// The crates whose types stand in this one's signatures.
pub use risk_core;
