#![doc = include_str!("../README.md")]

mod elementary;
mod error;
mod loss;
mod penalty;
mod risk;
mod rows;
pub mod survival;

pub use elementary::exp;
pub use error::CoreError;
pub use loss::*;
pub use penalty::*;
pub use risk::{ObjectiveValue, Reduction, batch_loss, empirical_risk, score_gradient};
pub use rows::*;
