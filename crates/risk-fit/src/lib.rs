#![doc = include_str!("../README.md")]

mod error;
mod estimator;
mod model;
mod scores;
mod sweep;
mod tailoring;
mod target;
mod terms;
mod training;

pub use error::FitError;
pub use estimator::{Estimator, Fitted};
pub use model::{
    Certificate, DescentSettings, Effect, Entry, Evaluation, Features, Form, Grid, Importance,
    Model, ModelFileError, Prediction, Settings, Subject, SweepSettings, Unseen, WeightRow,
};
pub use risk_core::{Huber, Link, LossKind, LossSpec, Reduction, Tweedie};
pub use risk_data::{
    Bounds, Dataset, OffsetKind, Pick, SparseRows, TermRequest, Value, WeightRules,
};
pub use scores::{
    CalibrationBin, ClassMetrics, Comparison, Estimate, HarmfulRow, Metrics, Pairing, Period,
    PrecisionCurve, RegressionMetrics, RocCurve, Scores, Threshold, Verdict,
};
pub use sweep::{
    Notice, Outcome, PathPoint, RowCounts, Selection, Suspect, Sweep, Trial, WeightPaths,
};
pub use tailoring::L1By;
pub use target::suitable_loss;
pub use training::Pass;

// The crates whose types stand in this one's signatures.
pub use risk_data;
pub use risk_optim;
