use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Huber, LossSpec, NewtonLoss, Quantile};
use crate::survival::Hazards;

/// All that another process needs to build the same loss.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum LossRecipe<'a> {
    /// One that its name and parameters settle.
    Listed(LossSpec),
    /// With its smoothing.
    Quantile(Quantile),
    /// With its caution.
    Huber(Huber),
    /// Cox's, at some scores.
    Hazards(Cow<'a, Hazards>),
}

impl LossRecipe<'_> {
    /// The loss.
    pub fn build(self) -> Arc<dyn NewtonLoss> {
        match self {
            Self::Listed(spec) => spec.build(),
            Self::Quantile(loss) => Arc::new(loss),
            Self::Huber(loss) => Arc::new(loss),
            Self::Hazards(hazards) => Arc::new(hazards.into_owned()),
        }
    }
}
