//! A known part of each row's score, which no weight multiplies.

use serde::{Deserialize, Serialize};

/// A column that adds to each row's scores.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offset {
    /// Its name.
    pub column: String,
    /// How it does.
    pub kind: OffsetKind,
}

/// What an [`Offset`]'s column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OffsetKind {
    /// The number that is added.
    Offset,
    /// What the prediction is proportional to, such as years of cover. Its logarithm is added.
    Exposure,
}

impl OffsetKind {
    /// `offset` or `exposure`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Offset => "offset",
            Self::Exposure => "exposure",
        }
    }

    pub(crate) fn role(self) -> &'static str {
        match self {
            Self::Offset => "the offset",
            Self::Exposure => "the exposure",
        }
    }

    /// What `value` adds to a score. It is not finite if `value` cannot be of this kind.
    pub(crate) fn added(self, value: f64) -> f64 {
        if self == Self::Exposure { value.ln() } else { value }
    }
}

impl Offset {
    /// An offset of this `kind` that comes from no table, and is named after it.
    pub(crate) fn unnamed(kind: OffsetKind) -> Self {
        Self { column: kind.name().to_owned(), kind }
    }

    /// Whether it is an exposure.
    pub fn is_exposure(&self) -> bool {
        self.kind == OffsetKind::Exposure
    }
}
