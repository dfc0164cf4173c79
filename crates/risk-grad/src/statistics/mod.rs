//! Sums over rows. A solver never holds X: it asks a [`View`](crate::View) for one of these.

mod copy;
mod curvature;
mod information;
mod near;
mod pull_back;
mod risk_sets;
mod row_sizes;
mod sampled_gram;
mod score_residuals;
pub(crate) mod transport;

use crate::Portion;
use crate::statistics::transport::Transport;
pub(crate) use copy::{CopyFeatures, CopyRows};
pub use curvature::{DiagonalHessian, FullHessian};
pub use information::{Bordered, Information, InformationSums, Spread};
pub(crate) use near::CopyNear;
pub use near::Misses;
pub use pull_back::{LossSlopes, PulledBack, ScoredRows, SlopeRule};
pub(crate) use pull_back::{Pull, PullSums, PullTogether};
pub use risk_sets::{EventCounts, RiskMoments, Risks};
pub use row_sizes::RowSizes;
pub use sampled_gram::SampledGram;
pub use score_residuals::ScoreResiduals;

/// A sum that can be taken over any rows, and merged with that of others.
pub trait Statistic: Send + Sync + Sized {
    /// The sum over some rows.
    type Partial: Send + 'static;

    /// How it travels to [remote](crate::remote) rows, if it can.
    const TRANSPORT: Option<Transport<Self>> = None;

    /// The sum over no rows.
    fn empty(&self) -> Self::Partial;

    /// Takes in more rows.
    fn add(&self, partial: &mut Self::Partial, rows: &Portion);

    /// Takes in the sum over the rows that follow.
    fn merge(&self, partial: &mut Self::Partial, later: Self::Partial);

    /// The number of values in a partial sum, if that is far more than the features.
    fn size(&self) -> usize {
        0
    }
}
