#![doc = include_str!("../README.md")]

mod affine;
mod checker;
mod double_double;
mod error;
mod kernels;
mod minibatch;
mod moments;
mod objective;
mod passes;
pub mod remote;
mod rows;
mod samples;
mod simd;
pub mod statistics;
mod triangle;
pub mod vector;

pub use affine::{Affine, Vjp};
pub use checker::{GradientCheck, GradientVerdict};
pub use error::GradError;
pub use kernels::Models;
pub use minibatch::{Minibatches, PickedRows, RowPicker};
pub use moments::{Form, Moments, Residuals, Scatter, SquaredError};
pub use objective::{BatchGradient, Objective};
pub use passes::{View, both, side_by_side};
pub use rows::{
    Batch, ColumnSummary, HeldRows, Loadings, PartSet, Portion, Projection, Rows, Scaling, Shape,
    SparseRows, Tile,
};
pub use samples::Samples;

pub use triangle::Triangle;

// The crates whose types stand in this one's signatures.
pub use risk_core;
