//! What a fit learns about its columns.

use std::collections::BTreeMap;

use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

use crate::schema::{Column, MissingCodes, Origin, Positions};
use crate::terms::{Basis, Term};
use crate::text::Matching;
use crate::time::{Clock, DatePart};
use crate::{CellType, Schema, Terms};

/// A level of a text column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Level {
    /// How it is spelt.
    pub name: String,
    /// Its share of the training rows: the mean of its feature.
    pub share: f64,
}

/// A column as the training rows showed it. A `missing_share` above zero adds a feature `NAME:missing`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
pub enum LearntColumn {
    /// One feature, `NAME`.
    Number {
        /// The column's name.
        name: String,
        /// The training mean, which stands in for a missing value.
        mean: f64,
        /// The share of training rows in which it was missing.
        missing_share: f64,
        /// The least and the greatest training value.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        range: Option<[f64; 2]>,
        /// For a trend: a value beyond these counts as the nearer of them.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        limits: Option<[f64; 2]>,
        /// The unit or symbol that every value had.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        unit: Option<String>,
        /// For a column of dates, how they were written. Its number is the days since 1970 began.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        clock: Option<Clock>,
    },
    /// One feature `NAME=level` for each level.
    Text {
        /// The column's name.
        name: String,
        /// The levels seen in training.
        levels: Vec<Level>,
        /// The share of training rows in which it was missing.
        missing_share: f64,
        /// If it is no column of the table, which part it is of the last date before it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        part: Option<DatePart>,
    },
}

impl LearntColumn {
    /// The column's name.
    pub fn name(&self) -> &str {
        let (Self::Number { name, .. } | Self::Text { name, .. }) = self;
        name
    }

    /// The share of the training rows in which it was missing, if there were any.
    pub fn missing_share(&self) -> Option<f64> {
        let (Self::Number { missing_share, .. } | Self::Text { missing_share, .. }) = self;
        (*missing_share > 0.0).then_some(*missing_share)
    }

    /// The levels of a text column. A column of numbers has none.
    pub fn levels(&self) -> &[Level] {
        if let Self::Text { levels, .. } = self { levels } else { &[] }
    }

    /// The part of a date that it is, if it is one.
    pub fn part(&self) -> Option<DatePart> {
        if let Self::Text { part, .. } = self { *part } else { None }
    }

    /// The least and the greatest training value of a number, if they are known.
    pub fn range(&self) -> Option<[f64; 2]> {
        if let Self::Number { range, .. } = self { *range } else { None }
    }

    /// The values beyond which it stays level, if it is a trend.
    pub fn limits(&self) -> Option<[f64; 2]> {
        if let Self::Number { limits, .. } = self { *limits } else { None }
    }

    /// How it was written, if it is a column of dates.
    pub fn clock(&self) -> Option<&Clock> {
        if let Self::Number { clock, .. } = self { clock.as_ref() } else { None }
    }

    /// Whether its numbers were in %.
    pub fn is_percentage(&self) -> bool {
        matches!(self, Self::Number { unit: Some(unit), .. } if unit == "%")
    }

    /// Whether `value` is further outside the training range than half of that range.
    pub fn is_far_outside(&self, value: f64) -> bool {
        let Self::Number { range: Some([least, greatest]), .. } = *self else { return false };
        (value - least.midpoint(greatest)).abs() > greatest - least
    }

    /// How its cells are read from a table.
    pub fn cell_type(&self) -> CellType<'_> {
        match self {
            Self::Number { clock: Some(clock), .. } => CellType::Date(clock.order),
            Self::Number { unit, .. } => CellType::Number(unit.as_deref()),
            Self::Text { levels, .. } => {
                CellType::of_levels(levels.iter().map(|level| &level.name))
            }
        }
    }

    /// The training mean of each of its features.
    pub fn means(&self) -> impl Iterator<Item = f64> {
        let own = if let Self::Number { mean, .. } = self { Some(*mean) } else { None };
        own.into_iter()
            .chain(self.levels().iter().map(|level| level.share))
            .chain(self.missing_share())
    }
}

/// The levels and placeholder values learnt from training rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Encoding {
    /// The feature columns, in order.
    pub columns: Vec<LearntColumn>,
    /// The index of each sparse feature, in rising order. They follow the columns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sparse: Vec<u32>,
    /// The curves, products and words. Their features come last.
    #[serde(default, skip_serializing_if = "Terms::is_empty")]
    pub terms: Terms,
    /// The spellings of a missing value, besides an empty one. Letter case does not matter.
    pub missing: Vec<String>,
    /// The numbers that stand for a missing value in particular features and targets.
    #[serde(default, skip_serializing_if = "MissingCodes::is_empty")]
    pub missing_codes: MissingCodes,
    /// Which other spellings of a level or a class are taken for it.
    pub matching: Matching,
    /// The units of the targets and the offset, by name, for those that have one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub other_units: BTreeMap<String, String>,
    /// Whether a table is refused if its percentages seem to be shares, or its sparse indices to be one place off.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_wary: bool,
}

impl Encoding {
    /// Learns from the training `means` of the features of `schema`, in the order of their
    /// places, and from the `ranges` of the first of them.
    ///
    /// Levels and missing values that no training row has get no feature, so this also returns
    /// the place of each feature that remains.
    pub(super) fn learn(
        schema: &Schema,
        means: ArrayView1<f64>,
        ranges: &[[f64; 2]],
    ) -> (Self, Vec<usize>) {
        let mut kept = Vec::new();
        let learn = |(column, place): (&Column, Positions)| {
            kept.extend(place.features().filter(|&feature| {
                means[feature] > 0.0 || (column.levels.is_none() && feature == place.own.start)
            }));
            let name = column.name.clone();
            let missing_share = place.missing.map_or(0.0, |flag| means[flag]);
            let Some(levels) = &column.levels else {
                return LearntColumn::Number {
                    name,
                    mean: means[place.own.start],
                    missing_share,
                    range: ranges.get(place.own.start).copied(),
                    limits: None,
                    unit: if let Origin::Unit(unit) = &column.origin {
                        Some(unit.clone())
                    } else {
                        None
                    },
                    clock: if let Origin::Date(clock) = &column.origin {
                        Some(clock.clone())
                    } else {
                        None
                    },
                };
            };
            let levels = levels
                .iter()
                .zip(place.own)
                .map(|(name, feature)| Level { name: name.clone(), share: means[feature] });
            LearntColumn::Text {
                name,
                levels: levels.filter(|level| level.share > 0.0).collect(),
                missing_share,
                part: if let Origin::Part(part) = column.origin { Some(part) } else { None },
            }
        };
        let columns = schema.places().map(learn).collect();
        kept.extend(schema.sparse_places());
        let encoding = Self {
            columns,
            sparse: schema.sparse.clone(),
            terms: Terms::default(),
            missing: schema.missing.clone(),
            missing_codes: schema.missing_codes.clone(),
            matching: Matching::AsWritten,
            other_units: schema.other_units.clone(),
            is_wary: true,
        };
        (encoding, kept)
    }

    /// Lets each date, and the column of `time` if it is a feature, run on past its range for as long as
    /// that range, and then stay level.
    pub(super) fn limit_trends(&mut self, time: Option<&str>) {
        for column in &mut self.columns {
            if let LearntColumn::Number { name, clock, range: Some([first, last]), limits, .. } =
                column
                && (clock.is_some() || time == Some(name))
            {
                let span = *last - *first;
                *limits = Some([*first - span, *last + span]);
            }
        }
    }

    /// The name and type of each column that a table must have.
    pub fn sources(&self) -> impl Iterator<Item = (&str, CellType<'_>)> {
        let columns = self.columns.iter().filter(|column| column.part().is_none());
        let texts = self.terms.words.iter().map(|column| (&*column.name, CellType::Text));
        columns.map(|column| (column.name(), column.cell_type())).chain(texts)
    }

    /// Where each band of the column called `name` starts, if it has bands. The first also holds all below it.
    pub fn bands(&self, name: &str) -> Option<&[f64]> {
        let mut axes = self.terms.terms.iter().flat_map(Term::axes);
        axes.find(|axis| axis.column == name && axis.basis.is_banded())?.basis.knots()
    }

    /// Whether the column called `name` has a curve or bands, alone or within a product, or a yearly curve.
    pub fn is_curved(&self, name: &str) -> bool {
        let mut axes =
            self.terms.terms.iter().flat_map(Term::axes).filter(|axis| axis.column == name);
        axes.any(|axis| !matches!(axis.basis, Basis::Line { .. } | Basis::Levels { .. }))
    }

    /// The knots of the column called `name`, if it has a curve, alone or within a product: its finest.
    pub fn knots(&self, name: &str) -> Option<&[f64]> {
        let axes = self.terms.terms.iter().flat_map(Term::axes).filter(|axis| axis.column == name);
        axes.filter_map(|axis| axis.basis.knots()).max_by_key(|knots| knots.len())
    }
}
