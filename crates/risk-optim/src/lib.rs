#![doc = include_str!("../README.md")]

mod decompose;
mod descent;
mod error;
mod fit;
mod lasso;
mod linalg;
mod newton;
mod penalties;
mod ridge;
mod rows;
mod scaling;
mod solver;
mod working_set;

pub mod steppers;

pub use descent::{
    Descent, DescentRun, Duration, Figure, FigureKind, Landscape, Method, Reason, StepCheck,
    StopReason, TracePoint, Verdict, gradient_variance, measured_rate,
};
pub use error::OptimError;
pub use fit::Fit;
pub use rows::{SummarisedRows, preferred_form};
pub use scaling::Scaling;
pub use solver::{LambdaScale, Solver};

// The crates whose types stand in this one's signatures.
pub use risk_core;
pub use risk_grad;
