#![doc = include_str!("../README.md")]

mod error;
mod estimator;
mod loss;
mod model;
mod route;
mod scores;
mod sweep;

pub use error::FitError;
pub use estimator::{Estimator, Fitted};
pub use loss::LossKind;
pub use model::{
    Certificate, DescentSettings, Evaluation, Model, ModelFileError, Prediction, Settings,
    SweepSettings, Unseen,
};
pub use risk_core::Reduction;
pub use risk_data::{Dataset, Value};
pub use scores::{
    CalibrationBin, ClassMetrics, Estimate, Metrics, RegressionMetrics, RocCurve, Scores,
};
pub use sweep::{Notice, Outcome, PathPoint, RowCounts, Selection, Sweep};

// The crates whose types stand in this one's signatures.
pub use risk_data;
pub use risk_optim;
