#![doc = include_str!("../README.md")]

mod error;
mod estimator;
mod model;
mod scores;
mod sweep;
mod target;
mod terms;
mod training;

pub use error::FitError;
pub use estimator::{Estimator, Fitted};
pub use model::{
    Certificate, DescentSettings, Effect, Evaluation, Grid, Model, ModelFileError, Prediction,
    Settings, SweepSettings, Unseen,
};
pub use risk_core::{LossKind, Reduction};
pub use risk_data::{Dataset, Pick, SparseRows, TermRequest, Value};
pub use scores::{
    CalibrationBin, ClassMetrics, Estimate, Metrics, RegressionMetrics, RocCurve, Scores,
};
pub use sweep::{Notice, Outcome, PathPoint, RowCounts, Selection, Sweep, WeightPaths};
pub use target::suitable_loss;

// The crates whose types stand in this one's signatures.
pub use risk_data;
pub use risk_optim;
