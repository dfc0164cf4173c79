//! The loss of one row, as a function of its scores.

mod listing;
mod traits;

pub use listing::{Description, ListedLoss, TargetKind};
pub use traits::{Curvature, Loss, NewtonLoss};
use traits::{vectorised, write_diagonal};

listing::losses! {
    Squared: half_squared::HalfSquared,
    Logistic: logistic::Logistic,
    Softmax: softmax::Softmax,
    Huber: huber::Huber,
    Poisson: poisson::Poisson,
}
