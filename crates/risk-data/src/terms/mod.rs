//! Features that are worked out from columns: curves, products and words. All are sparse.

mod axis;

mod request;
mod words;

use serde::{Deserialize, Serialize};

use crate::{ColumnError, DataError, limits};
pub use axis::{Axis, Basis, YEAR};

pub use request::{Pick, TermRequest};
pub use words::{Word, WordColumn};

/// The features that follow a model's columns: those of each term in turn, and then the words.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    /// The curves and the products.
    pub terms: Vec<Term>,
    /// The columns of free text.
    pub words: Vec<WordColumn>,
}

/// A curve of one column, or the products of the functions of two or three.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Term {
    /// The column of a curve, or the first of a product.
    pub first: Axis,
    /// The second column of a product.
    pub second: Option<Axis>,
    /// The third. It has no spline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub third: Option<Axis>,
    /// The most that the [depths](Basis::depth_of) of a feature's functions add up to.
    pub depth: u32,
}

impl Term {
    /// All the products of the functions of the first three `axes`, if there is one.
    pub fn of(axes: impl IntoIterator<Item = Axis>) -> Option<Self> {
        let mut axes = axes.into_iter();
        Some(Self { first: axes.next()?, second: axes.next(), third: axes.next(), depth: 0 })
    }

    /// For each function of the first axis in turn, how many of the second's it is multiplied by.
    pub(crate) fn partners(&self) -> impl Iterator<Item = usize> {
        let basis = &self.first.basis;
        (0..basis.functions(self.depth)).map(|function| {
            self.second
                .as_ref()
                .map_or(1, |second| second.basis.functions(self.depth - basis.depth_of(function)))
        })
    }

    /// How many of the third axis's functions each of those products is multiplied by.
    pub(crate) fn layers(&self) -> usize {
        self.third.as_ref().map_or(1, |third| third.basis.functions(0))
    }

    /// The number of its features.
    pub fn width(&self) -> usize {
        self.partners().sum::<usize>().saturating_mul(self.layers())
    }

    /// Each feature's function of each axis, which is 0 for one that it lacks.
    pub fn functions(&self) -> impl Iterator<Item = [usize; 3]> {
        let layers = self.layers();
        self.partners().enumerate().flat_map(move |(first, partners)| {
            (0..partners * layers).map(move |rest| [first, rest / layers, rest % layers])
        })
    }

    /// Its one, two or three axes.
    pub fn axes(&self) -> impl Iterator<Item = &Axis> {
        std::iter::once(&self.first).chain(&self.second).chain(&self.third)
    }

    /// Whether it has ramps, and so takes only weights of zero or more.
    pub fn is_monotone(&self) -> bool {
        self.axes().any(|axis| matches!(axis.basis, Basis::Ramps { .. }))
    }

    /// Checks that it can be worked out, and is within the limit.
    ///
    /// # Errors
    /// [`DataError::InvalidSetting`] or [`ColumnError::TermTooWide`].
    pub fn check(&self) -> Result<(), DataError> {
        let is_valid =
            self.depth <= Basis::MOST_DEPTH && self.axes().all(|axis| axis.basis.is_valid());
        DataError::require("a term", is_valid, "at most 5 deep, with knots that rise")?;
        let suits = |third: &Axis| self.second.is_some() && third.basis.depth() == 0;
        DataError::require(
            "a third axis",
            self.third.iter().all(suits),
            "beside a second, with no spline",
        )?;
        if self.width() > limits::TERM_FEATURES {
            return Err(ColumnError::TermTooWide(
                self.axes().map(|axis| crate::error::shortened(&axis.column)).collect(),
            )
            .into());
        }
        Ok(())
    }
}

impl Terms {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty() && self.words.is_empty()
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        self.terms.iter().map(Term::width).sum::<usize>()
            + self.words.iter().map(|column| column.words.len()).sum::<usize>()
    }
}
