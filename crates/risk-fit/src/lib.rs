#![doc = include_str!("../README.md")]

mod error;
mod fitting;
mod job;
mod model;
mod order;
mod scores;
pub mod spec;
mod stand_in;
mod sweep;
mod target;
mod terms;
mod training;

pub use error::FitError;
pub use job::{Job, Solution};
pub use model::{
    Against, Baselines, Certificate, Checks, DescentSettings, Drift, DriftBin, Effect, EffectKind,
    Entry, Evaluation, Explained, Explainer, Features, Grid, Importance, Interval, Model,
    ModelFileError, Prediction, RatingTable, RatingTables, Reasons, Rival, Scale, Settings, Strata,
    Subject, SweepSettings, Uncertainty, Unseen, WeightRow,
};
pub use risk_core::{
    Huber, Link, LossKind, LossSpec, NegativeBinomial, Quantile, Reduction, Tweedie,
};
pub use risk_data::survival::Events;
pub use risk_data::{
    Bounds, Dataset, Direction, OffsetKind, Pick, SparseRows, TermRequest, Value, WeightRules,
};
pub use risk_optim::{Errors, NoInterval};
pub use scores::{
    Breakdown, CalibrationBin, ClassMetrics, Comparison, Coverage, Estimate, Group, HarmfulRow,
    Label, Metrics, Pairing, Period, PrecisionCurve, RegressionMetrics, RiskGroup, RocCurve,
    Scores, SurvivalMetrics, Verdict, concordance,
};
pub use spec::{Estimator, Intervals, L1By, Selection, Spec, Threshold, Trial};
pub use sweep::{Missed, Notice, Outcome, PathPoint, RowCounts, Suspect, Sweep, WeightPaths};
pub use target::suitable_loss;
pub use training::{Fitted, Pass, run_errand};

// The crates whose types stand in this one's signatures.
pub use risk_data;
pub use risk_optim;
