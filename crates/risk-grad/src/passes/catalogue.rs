//! From a parcel back to the statistic or the rule in it.

use std::any::type_name;
use std::collections::HashMap;

use serde::de::DeserializeOwned;

use super::scan::AnyStatistic;
use crate::GradError;
use crate::moments::{ExactResiduals, PartSums, Summarise};
use crate::statistics::transport::{Parcel, read};
use crate::statistics::{
    DiagonalHessian, EventCounts, FullHessian, Information, Misses, RiskMoments, Risks,
    SampledGram, ScoreResiduals, SlopeRule, Statistic,
};

type Openers<T> = HashMap<&'static str, fn(&[u8]) -> Result<Box<T>, GradError>>;

/// The types that an [`Order`](super::Order) may hold. It starts with this crate's, and each crate above adds its own.
pub struct Catalogue {
    statistics: Openers<dyn AnyStatistic>,
    rules: Openers<dyn SlopeRule>,
}

impl Default for Catalogue {
    fn default() -> Self {
        Self { statistics: HashMap::new(), rules: HashMap::new() }
            .with_statistic::<DiagonalHessian>()
            .with_statistic::<ExactResiduals>()
            .with_statistic::<FullHessian>()
            .with_statistic::<PartSums>()
            .with_statistic::<EventCounts>()
            .with_statistic::<Information>()
            .with_statistic::<Misses>()
            .with_statistic::<RiskMoments>()
            .with_statistic::<Risks>()
            .with_statistic::<SampledGram>()
            .with_statistic::<ScoreResiduals>()
            .with_statistic::<Summarise>()
    }
}

impl Catalogue {
    /// Adds a statistic.
    pub fn with_statistic<S: Statistic + DeserializeOwned + 'static>(mut self) -> Self {
        self.statistics.insert(type_name::<S>(), |bytes| Ok(Box::new(read::<S>(bytes)?)));
        self
    }

    /// Adds a rule.
    pub fn with_rule<R: SlopeRule + DeserializeOwned + 'static>(mut self) -> Self {
        self.rules.insert(type_name::<R>(), |bytes| Ok(Box::new(read::<R>(bytes)?)));
        self
    }

    pub(super) fn statistic(&self, parcel: &Parcel) -> Result<Box<dyn AnyStatistic>, GradError> {
        open(&self.statistics, parcel)
    }

    pub(super) fn rule(&self, parcel: &Parcel) -> Result<Box<dyn SlopeRule>, GradError> {
        open(&self.rules, parcel)
    }
}

fn open<T: ?Sized>(openers: &Openers<T>, parcel: &Parcel) -> Result<Box<T>, GradError> {
    openers.get(&*parcel.name).ok_or(GradError::Garbled)?(&parcel.bytes)
}
