#![doc = include_str!("../README.md")]

mod certificate;
mod covariance;
mod cox;
mod descent;
mod error;
mod features;
mod fit;
mod hessian;
mod kinked;
mod lasso;
mod linalg;
mod newton;
mod null_model;
mod origin;
mod pace;
mod path;
mod penalties;
mod plan;
mod problem;
mod quadratic;
mod ridge;
mod size;
mod solver;
mod tolerances;
mod working_set;

pub mod steppers;

pub use covariance::{
    COVARIANCE_LIMIT, Contrast, Covariance, CovarianceRequest, Errors, LASSO_ROWS, LEAST_CLUSTERS,
    NoInterval, Precision,
};
pub use cox::{cox_bytes, cox_losses};
pub use descent::{
    Descent, DescentRun, Duration, Figure, FigureKind, Landscape, Method, Reason, StepCheck,
    StopReason, Trace, TracePoint, Verdict, gradient_variance, measured_rate,
};
pub use error::OptimError;
pub use fit::Fit;
pub use path::{LambdaScale, Path};
pub use plan::{Algorithm, Cost, Demand, Plan, Start};
pub use ridge::LeaveOneOut;
pub use solver::Solver;

// The crates whose types stand in this one's signatures.
pub use risk_core;
pub use risk_grad;

/// All that a [`Path`] may ask of remote rows.
pub fn catalogue() -> risk_grad::remote::Catalogue {
    risk_grad::remote::Catalogue::default()
        .with_rule::<certificate::DualSlopes>()
        .with_rule::<cox::CorrectedSlopes>()
        .with_rule::<newton::Escape>()
        .with_rule::<newton::Roughness>()
        .with_rule::<newton::Tally>()
        .with_rule::<problem::Derivatives>()
        .with_statistic::<kinked::TargetScale>()
        .with_statistic::<null_model::LossSizes>()
        .with_statistic::<null_model::OffsetSums>()
}
