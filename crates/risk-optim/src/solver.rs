//! What to minimise, apart from the loss and λ.

use std::sync::Arc;

use risk_core::{ElasticNet, NewtonLoss, Reduction, SeparablePenalty};
use risk_grad::Samples;

use crate::{Demand, Fit, OptimError, Path, Plan};

/// Returns a certified optimum, or an error.
///
/// A direct method solves ridge with squared loss to rounding. Otherwise the standardised weights
/// are within 1e-5 of the largest one, and the gap is at most 1e-10 of the null model's excess loss,
/// with a floor for rounding. At λ = 0 a singular problem gets the minimum-norm solution on the
/// standardised scale.
#[derive(Debug, Clone)]
pub struct Solver {
    /// The penalty at λ = 1. The default is ridge.
    pub penalty: Arc<dyn SeparablePenalty>,
    /// Whether the model has a bias. The default is true.
    pub bias: bool,
    /// Whether the penalty is on the weights of standardised numbers. The default is true.
    /// Levels, flags and sparse features are never scaled.
    pub standardize: bool,
    /// Whether row losses are averaged (the default) or summed.
    pub reduction: Reduction,
    /// The most steps of an iterative method at one λ.
    pub max_steps: usize,
}

impl Default for Solver {
    fn default() -> Self {
        Self {
            penalty: Arc::new(ElasticNet::RIDGE),
            bias: true,
            standardize: true,
            reduction: Reduction::Mean,
            max_steps: 20_000,
        }
    }
}

impl Solver {
    /// The optimum at `lambda`. For many λ, or rows that are not in memory, use a [`Path`].
    ///
    /// # Errors
    /// If a setting or a target is unsuitable, no finite optimum exists, or none could be certified.
    pub fn fit(
        &self,
        loss: &impl NewtonLoss,
        samples: &Samples,
        lambda: f64,
    ) -> Result<Fit, OptimError> {
        let view = samples.view();
        let plan = Plan::choose(self, loss, view.shape(), Demand::one_fit(lambda), usize::MAX);
        view.run(async { Path::start(self, Arc::new(loss), &view, plan).await?.fit(lambda).await })
    }
}
