//! The loss of one row, as a function of its scores.

mod listing;
mod traits;

pub use listing::{Description, Link, ListedLoss, TargetKind};
pub use traits::{Curvature, Loss, NewtonLoss};
use traits::{vectorised, write_diagonal};

listing::losses! {
    Squared: half_squared::HalfSquared,
    Logistic: logistic::Logistic,
    Softmax: softmax::Softmax,
    Huber: huber::Huber,
    Poisson: poisson::Poisson,
    Gamma: gamma::Gamma,
    Tweedie: tweedie::Tweedie,
}
