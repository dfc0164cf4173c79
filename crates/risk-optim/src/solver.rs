//! What to minimise, apart from the loss and λ.

use std::sync::Arc;

use risk_core::{CoreError, ElasticNet, Reduction, SeparablePenalty};
use risk_grad::GradError;

use crate::OptimError;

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
    /// What each feature's penalty is multiplied by: 0 leaves it free. If empty, all are 1.
    pub factors: Vec<f64>,
    /// The least and the greatest weight of each feature, in its own units and at every λ. If
    /// empty, there are no bounds.
    pub bounds: Vec<[f64; 2]>,
    /// The number of each feature's block, for a penalty with a
    /// [`block_strength`](SeparablePenalty::block_strength). A block spans all outputs. If empty,
    /// each feature has its own.
    pub blocks: Vec<usize>,
    /// Whether the model has a bias. The default is true.
    pub bias: bool,
    /// Whether the penalty is on the weights of standardised numbers. The default is true.
    /// Levels and flags are never scaled, nor are sparse features unless the rows' shape says so.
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
            factors: Vec::new(),
            bounds: Vec::new(),
            blocks: Vec::new(),
            bias: true,
            standardize: true,
            reduction: Reduction::Mean,
            max_steps: 20_000,
        }
    }
}

impl Solver {
    /// Checks the settings for each of so many `features`.
    pub(crate) fn check(&self, features: usize) -> Result<(), OptimError> {
        let lists = [
            ("penalty factors", self.factors.len()),
            ("bounds", self.bounds.len()),
            ("block numbers", self.blocks.len()),
        ];
        for (what, length) in lists.into_iter().filter(|&(_, length)| length > 0) {
            GradError::expect_size(what, features, length)?;
        }
        for &factor in &self.factors {
            CoreError::require("a penalty factor", factor, factor >= 0.0, "zero or more")?;
        }
        let is_open = |&[lower, upper]: &[f64; 2]| {
            lower <= upper && lower < f64::INFINITY && upper > f64::NEG_INFINITY
        };
        match self.bounds.iter().position(|bounds| !is_open(bounds)) {
            Some(feature) => Err(OptimError::CrossedBounds { feature }),
            None => Ok(()),
        }
    }

    /// Whether the penalty is ½cw² with one c for every weight, as rotations and descent need.
    pub(crate) fn is_plain_ridge(&self) -> bool {
        self.penalty.ridge_strength().is_some() && self.factors.is_empty() && self.bounds.is_empty()
    }

    /// The number of features that have no penalty.
    pub(crate) fn free_features(&self) -> usize {
        self.factors.iter().filter(|&&factor| factor == 0.0).count()
    }
}
