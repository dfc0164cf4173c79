//! The terms that a caller asks for.

use serde::{Deserialize, Serialize};

use crate::error::shortened;
use crate::schema::Origin;
use crate::{ColumnError, DataError, Schema};

/// Which columns, or sets of them, get a term.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pick<T> {
    /// These always do.
    pub named: Vec<T>,
    /// Whether others do too, if the training rows show that they help.
    pub auto: bool,
}

impl<T> Pick<T> {
    /// Whichever help.
    pub const AUTO: Self = Self { named: Vec::new(), auto: true };

    fn is_empty(&self) -> bool {
        self.named.is_empty() && !self.auto
    }

    fn try_map<U>(&self, map: impl Fn(&T) -> Result<U, DataError>) -> Result<Pick<U>, DataError>
    where
        U: Ord,
    {
        let mut named = self.named.iter().map(map).collect::<Result<Vec<U>, _>>()?;
        named.sort_unstable();
        named.dedup();
        Ok(Pick { named, auto: self.auto })
    }
}

/// Curves and products, of columns that are given by name or by position among the features.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TermRequest<C = String> {
    /// The numbers whose effect is a curve.
    pub smooth: Pick<C>,
    /// The sets of two or three columns whose effects depend on each other.
    pub interact: Pick<Vec<C>>,
    /// Whether `auto` seeks those of three columns too.
    pub seeks_triples: bool,
    /// The numbers whose effect is level within each of a few bands. `auto` takes every one that is no
    /// date, and is not named in `smooth`.
    pub bands: Pick<C>,
}

impl<C> TermRequest<C> {
    /// Whether it asks for nothing.
    pub fn is_empty(&self) -> bool {
        self.smooth.is_empty() && self.interact.is_empty() && self.bands.is_empty()
    }
}

impl TermRequest<usize> {
    /// Whether it names `column`, for a curve, for bands or in a product.
    pub fn names(&self, column: usize) -> bool {
        let in_products = self.interact.named.iter().flatten();
        self.smooth
            .named
            .iter()
            .chain(&self.bands.named)
            .chain(in_products)
            .any(|&own| own == column)
    }
}

impl TermRequest {
    pub(crate) fn checked(self, schema: &Schema) -> Result<Self, DataError> {
        DataError::require(
            "curves and products",
            self.is_empty() || schema.sparse.is_empty(),
            "of columns, not of sparse features",
        )?;
        self.positions(schema, true).map(|_| self)
    }

    /// Every column with bands comes back named. Unless `is_strict`, a column that is gone is passed over, as a part of a date may be.
    pub(crate) fn positions(
        &self,
        schema: &Schema,
        is_strict: bool,
    ) -> Result<TermRequest<usize>, DataError> {
        let find = |name: &String| match schema.find_column(name) {
            Err(_) if !is_strict => Ok(usize::MAX),
            found => found,
        };
        let find_number = |name: &String| match find(name)? {
            column if schema.columns.get(column).is_some_and(|column| column.levels.is_some()) => {
                Err(ColumnError::NotSmoothable(shortened(name)).into())
            }
            column => Ok(column),
        };
        let mut smooth = self.smooth.try_map(find_number)?;
        let mut bands = self.bands.try_map(find_number)?;
        bands.named.retain(|&column| column != usize::MAX);
        DataError::require(
            "a column with bands",
            bands.named.iter().all(|column| !smooth.named.contains(column)),
            "without a curve",
        )?;
        let is_date = |column: usize| matches!(schema.columns[column].origin, Origin::Date(_));
        DataError::require(
            "a column with bands",
            !bands.named.iter().copied().any(is_date),
            "a number, not a date",
        )?;
        if bands.auto {
            bands.named = (0..schema.columns.len())
                .filter(|&column| {
                    schema.columns[column].levels.is_none()
                        && !is_date(column)
                        && !smooth.named.contains(&column)
                })
                .collect();
        }
        let mut interact = self.interact.try_map(|names| {
            let mut columns = names.iter().map(find).collect::<Result<Vec<usize>, _>>()?;
            columns.sort_unstable();
            DataError::require(
                "the columns of a product",
                (2..=3).contains(&columns.len())
                    && (columns.is_sorted_by(|a, b| a < b) || !is_strict),
                "two or three, and different",
            )?;
            Ok(columns)
        })?;
        smooth.named.retain(|&column| column != usize::MAX);
        interact.named.retain(|columns| !columns.contains(&usize::MAX));
        Ok(TermRequest { smooth, interact, seeks_triples: self.seeks_triples, bands })
    }
}
