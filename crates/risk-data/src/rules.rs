//! What a fit is asked to do with the weights of particular columns.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Each name is that of a feature column, of one level as in `area=B`, or of a sparse feature's index.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WeightRules {
    /// What each one's penalty is multiplied by: 0 leaves it free. That covers a column's flag, curve and cycles.
    pub penalty_factors: BTreeMap<String, f64>,
    /// Limits on the weight of each number, or of each of a column's levels or words.
    pub bounds: BTreeMap<String, Bounds>,
    /// Whether every weight must be zero or more.
    pub non_negative: bool,
    /// The numbers with which the score may move only one way, through their curves and interactions too.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub monotone: BTreeMap<String, Direction>,
}

/// How the score moves as a number rises.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// It never falls.
    Up,
    /// It never rises.
    Down,
}

/// Limits on a weight, in its column's units.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bounds {
    /// The least that it may be.
    pub lower: Option<f64>,
    /// The most that it may be.
    pub upper: Option<f64>,
}

impl WeightRules {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.penalty_factors.is_empty() && !self.has_bounds()
    }

    /// Whether any weight has bounds.
    pub fn has_bounds(&self) -> bool {
        self.non_negative || !self.bounds.is_empty() || !self.monotone.is_empty()
    }

    /// The least and the greatest weight that some `bounds` leave, together with the rule for every weight.
    pub fn range(&self, Bounds { lower, upper }: Bounds) -> [f64; 2] {
        let floor = if self.non_negative { 0.0 } else { f64::NEG_INFINITY };
        [
            lower.map_or(floor, |lower| lower.clamp(floor, f64::INFINITY)),
            upper.unwrap_or(f64::INFINITY),
        ]
    }
}
