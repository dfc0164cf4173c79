//! Which feature is which.

use std::ops::Range;

use ndarray::{Array1, ArrayView1, s};

use super::encoding::{Encoding, LearntColumn};
use crate::{DataError, Schema, Terms};

/// What gives a run of features. Each position is among those of its kind in the [`Encoding`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// A column of numbers or levels.
    Column(usize),
    /// The sparse entries.
    Sparse,
    /// A curve or an interaction.
    Term(usize),
    /// A column of free text.
    Words(usize),
}

/// What one feature holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FeatureKind<'a> {
    /// Its column's number.
    Number,
    /// 1 where its column has this level.
    Level(&'a str),
    /// 1 where its column is missing.
    Missing,
    /// The sparse entry with this index.
    Sparse(u32),
    /// The product of these functions of its term's axes. A curve has only the first.
    Basis([usize; 3]),
    /// How much a cell is about this word.
    Word(&'a str),
}

/// One of a model's features.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Feature<'a> {
    /// What it comes from.
    pub source: Source,
    /// What it holds.
    pub kind: FeatureKind<'a>,
}

/// Every feature of an [`Encoding`], in the order of a model's weights: the columns', the sparse ones,
/// the terms' and then the words.
///
/// A solver takes them in another order, with numbers first. The map of a fit also knows that [place](Self::place).
#[derive(Debug, Clone)]
pub struct FeatureMap {
    encoding: Encoding,
    /// The first feature of each source, and then the number of features.
    starts: Vec<usize>,
    places: Vec<usize>,
}

impl From<Encoding> for FeatureMap {
    fn from(encoding: Encoding) -> Self {
        let mut widths: Vec<usize> =
            encoding.columns.iter().map(|column| column.means().count()).collect();
        widths.push(encoding.sparse.len());
        widths.extend(encoding.terms.terms.iter().map(|term| term.width()));
        widths.extend(encoding.terms.words.iter().map(|column| column.words.len()));
        let mut starts = vec![0];
        for (source, width) in widths.into_iter().enumerate() {
            starts.push(starts[source] + width);
        }
        Self { encoding, starts, places: Vec::new() }
    }
}

impl FeatureMap {
    /// The map of a fit of `schema` and `terms`. The training
    /// `means` and `ranges` are in the solver's order. A level that no training row has gets no feature.
    /// A column of `time` is limited as a date's trend is.
    ///
    /// # Errors
    /// [`DataError::Shape`] unless there is a mean for each feature.
    pub fn learn(
        schema: &Schema,
        terms: &Terms,
        means: ArrayView1<f64>,
        ranges: &[[f64; 2]],
        time: Option<&str>,
    ) -> Result<Self, DataError> {
        let first_term = schema.places_in_all();
        DataError::expect_size("feature means", first_term + terms.features(), means.len())?;
        let (mut encoding, mut places) =
            Encoding::learn(schema, means.slice(s![..first_term]), ranges);
        encoding.terms = terms.clone();
        encoding.limit_trends(time);
        places.extend(first_term..means.len());
        Ok(Self { places, ..encoding.into() })
    }

    /// The same before any row is read, with a feature for every level.
    ///
    /// # Errors
    /// As [`learn`](Self::learn).
    pub fn unlearnt(schema: &Schema, terms: &Terms) -> Result<Self, DataError> {
        let means = Array1::ones(schema.places_in_all() + terms.features());
        Self::learn(schema, terms, means.view(), &[], None)
    }

    /// The columns, levels and terms.
    pub fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    /// The number of features.
    pub fn count(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// The features of `source`.
    ///
    /// # Panics
    /// If the encoding has no such source.
    #[inline]
    pub fn of(&self, source: Source) -> Range<usize> {
        let columns = self.encoding.columns.len();
        let position = match source {
            Source::Column(column) => column,
            Source::Sparse => columns,
            Source::Term(term) => columns + 1 + term,
            Source::Words(column) => columns + 1 + self.encoding.terms.terms.len() + column,
        };
        self.starts[position]..self.starts[position + 1]
    }

    /// The features of all the curves and interactions. Those of the words follow.
    #[inline]
    pub fn of_terms(&self) -> Range<usize> {
        let first = self.encoding.columns.len() + 1;
        self.starts[first]..self.starts[first + self.encoding.terms.terms.len()]
    }

    /// The feature that is 1 where the `column` at this position has the level called `name`.
    pub fn of_level(&self, column: usize, name: &str) -> Option<usize> {
        let position = self
            .encoding
            .columns
            .get(column)?
            .levels()
            .iter()
            .position(|level| level.name == name)?;
        Some(self.starts[column] + position)
    }

    /// The feature of a sparse `index`, unless training had none.
    #[inline]
    pub fn of_index(&self, index: u32) -> Option<usize> {
        let indices = &self.encoding.sparse;
        let unbroken = index.checked_sub(*indices.first()?)? as usize;
        let position = if indices.get(unbroken) == Some(&index) {
            unbroken
        } else {
            indices.binary_search(&index).ok()?
        };
        Some(self.of(Source::Sparse).start + position)
    }

    /// Where a solver has `feature`.
    pub fn place(&self, feature: usize) -> usize {
        self.places.get(feature).copied().unwrap_or(feature)
    }

    /// Every feature, in order.
    pub fn features(&self) -> impl Iterator<Item = Feature<'_>> {
        let Encoding { columns, sparse, terms, .. } = &self.encoding;
        let of_columns = columns.iter().enumerate().flat_map(|(position, column)| {
            let number =
                matches!(column, LearntColumn::Number { .. }).then_some(FeatureKind::Number);
            let levels = column.levels().iter().map(|level| FeatureKind::Level(&level.name));
            let missing = column.missing_share().map(|_| FeatureKind::Missing);
            from(Source::Column(position), number.into_iter().chain(levels).chain(missing))
        });
        let of_sparse = from(Source::Sparse, sparse.iter().copied().map(FeatureKind::Sparse));
        let of_terms = terms.terms.iter().enumerate().flat_map(|(position, term)| {
            from(Source::Term(position), term.functions().map(FeatureKind::Basis))
        });
        let of_words = terms.words.iter().enumerate().flat_map(|(position, column)| {
            from(
                Source::Words(position),
                column.words.iter().map(|word| FeatureKind::Word(&word.text)),
            )
        });
        of_columns.chain(of_sparse).chain(of_terms).chain(of_words)
    }

    /// Each feature's name: `NAME`, `NAME=level`, `NAME:missing`, a sparse index, `NAME:curve3`, `A × B`
    /// or `NAME~word`.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.features().map(|feature| self.name(feature, str::to_owned))
    }

    /// The name of `feature`, one of this map's, if `rename` gives the names of the columns.
    pub fn name(&self, feature: Feature, rename: impl Fn(&str) -> String) -> String {
        let Encoding { columns, terms, .. } = &self.encoding;
        match (feature.source, feature.kind) {
            (Source::Column(column), FeatureKind::Level(level)) => {
                format!("{}={level}", rename(columns[column].name()))
            }
            (Source::Column(column), FeatureKind::Missing) => {
                format!("{}:missing", rename(columns[column].name()))
            }
            (Source::Column(column), _) => rename(columns[column].name()),
            (Source::Term(term), FeatureKind::Basis(functions)) => {
                let axes = terms.terms[term].axes().zip(functions);
                let names: Vec<String> = axes
                    .map(|(axis, function)| axis.name_of(function, &rename(&axis.column)))
                    .collect();
                names.join(" × ")
            }
            (Source::Words(column), FeatureKind::Word(word)) => {
                format!("{}~{word}", rename(&terms.words[column].name))
            }
            (_, FeatureKind::Sparse(index)) => rename(&index.to_string()),
            _ => String::new(),
        }
    }
}

fn from<'a>(
    source: Source,
    kinds: impl Iterator<Item = FeatureKind<'a>>,
) -> impl Iterator<Item = Feature<'a>> {
    kinds.map(move |kind| Feature { source, kind })
}
