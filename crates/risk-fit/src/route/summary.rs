//! The moments of rows whose missing numbers are filled with the mean of the others.
//!
//! Changing the stand-in adds a multiple of the `NAME:missing` feature to the column: a linear map.
//! So each part is summarised once, and still no part's mean reaches a fit that holds it out.

use std::borrow::Cow;
use std::collections::BTreeMap;

use risk_data::{Part, Piece, Schema, Subset};
use risk_grad::{Form, GradError, Moments};

use super::holes::{Observed, fill};
use crate::FitError;

#[derive(Debug, Clone)]
pub(super) struct Summary {
    pub(super) moments: Moments,
    pub(super) holes: Vec<Observed>,
}

impl Summary {
    pub(super) fn empty(schema: &Schema, form: Form) -> Self {
        let moments = Moments::empty(schema.features(), schema.targets.len(), form);
        Self { moments, holes: Observed::for_schema(schema) }
    }

    /// One summary for each part of `rows`, from one pass.
    pub(super) fn of_parts(
        rows: &Subset,
        form: Form,
        in_flight: usize,
    ) -> Result<BTreeMap<Part, Self>, FitError> {
        let empty = Self::empty(rows.dataset().schema(), form);
        let summarise = |piece: &Piece| {
            let mut summary = empty.clone();
            piece.for_each_tile(|tile| summary.add_rows(tile.values, tile.weights))?;
            Ok::<Self, FitError>(summary)
        };
        let mut parts: BTreeMap<Part, Self> = BTreeMap::new();
        rows.scan(in_flight, summarise, |part, summary| {
            match parts.get_mut(&part) {
                Some(known) => known.merge(&summary)?,
                None => drop(parts.insert(part, summary)),
            }
            Ok(())
        })?;
        Ok(parts)
    }

    /// These rows together with `others`.
    pub(super) fn with<'s>(
        mut self,
        others: impl IntoIterator<Item = &'s Self>,
    ) -> Result<Self, GradError> {
        others.into_iter().try_for_each(|other| self.merge(other))?;
        Ok(self)
    }

    /// The moments with the means of `holes` standing in for the missing numbers.
    pub(super) fn filled_from(&self, holes: &[Observed]) -> Result<Cow<'_, Moments>, GradError> {
        let mut moments = Cow::Borrowed(&self.moments);
        for (own, new) in self.holes.iter().zip(holes).filter(|_| self.moments.rows() > 0) {
            let (change, range) = (new.mean - own.mean, own.range_with(new.mean));
            moments.to_mut().shear(own.feature, own.feature + 1, change, range)?;
        }
        Ok(moments)
    }

    fn add_rows(&mut self, rows: &mut [f64], weights: Option<&[f64]>) -> Result<(), GradError> {
        let width = self.moments.features() + self.moments.outputs();
        self.refill(self.holes.iter().map(|hole| hole.with_rows(rows, width, weights)).collect())?;
        fill(rows, width, &self.holes);
        self.moments.add_rows(rows, weights)
    }

    fn merge(&mut self, other: &Self) -> Result<(), GradError> {
        self.refill(self.holes.iter().zip(&other.holes).map(|(a, &b)| a.with(b)).collect())?;
        self.moments.merge(&*other.filled_from(&self.holes)?)
    }

    fn refill(&mut self, holes: Vec<Observed>) -> Result<(), GradError> {
        if let Cow::Owned(moments) = self.filled_from(&holes)? {
            self.moments = moments;
        }
        self.holes = holes;
        Ok(())
    }
}
