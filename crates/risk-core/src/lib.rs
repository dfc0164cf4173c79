#![doc = include_str!("../README.md")]

mod error;
mod loss;
mod penalty;
mod risk;

pub use error::CoreError;
pub use loss::{Curvature, HalfSquared, Huber, Logistic, Loss, NewtonLoss, Poisson, Softmax};
pub use penalty::{ElasticNet, L2, Penalty, SmoothPenalty};
pub use risk::{ObjectiveValue, Reduction, batch_loss, empirical_risk, score_gradient};
