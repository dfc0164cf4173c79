//! From a row's cells to the features of its terms.

use std::collections::HashMap;
use std::ops::Range;

use super::row::Values;
use crate::features::{Coded, CodedRow, LearntColumn};
use crate::terms::{Axis, Basis};
use crate::text::find_names;
use crate::{DataError, Terms};

/// [`Terms`], tied to the columns of an encoding.
#[derive(Debug, Clone, Default)]
pub struct Expander {
    /// Each axis once, however many terms have it.
    axes: Vec<TiedAxis>,
    terms: Vec<TiedTerm>,
    /// For each column of free text, its words' positions among all.
    word_columns: Vec<Range<usize>>,
    rarities: Vec<f64>,
    first_word: usize,
}

#[derive(Debug, Clone)]
struct TiedAxis {
    column: usize,
    basis: Basis,
    /// The function of each of the column's levels, if it has one.
    functions: Vec<Option<usize>>,
}

#[derive(Debug, Clone)]
struct TiedTerm {
    first: usize,
    second: Option<usize>,
    /// For each function of the first axis, the features of its products.
    features: Vec<Range<usize>>,
}

impl TiedAxis {
    fn new(axis: &Axis, columns: &[LearntColumn], column: usize) -> Result<Self, DataError> {
        let learnt = &columns[column];
        let levels = if let Basis::Levels { levels } = &axis.basis { Some(levels) } else { None };
        DataError::require(
            "a term's functions",
            levels.is_some() == matches!(learnt, LearntColumn::Text { .. }),
            "of its column's type",
        )?;
        let positions: HashMap<&String, usize> = levels.into_iter().flatten().zip(0..).collect();
        let functions =
            learnt.levels().iter().map(|level| positions.get(&level.name).copied()).collect();
        Ok(Self { column, basis: axis.basis.clone(), functions })
    }

    #[inline]
    fn at(&self, cell: Coded, values: &mut Values) {
        values.clear();
        match cell {
            Coded::Number(number) => self.basis.at(number, |function, value| {
                if value != 0.0 {
                    values.push((function, value));
                }
            }),
            Coded::Level(level) => {
                if let Some(&Some(function)) = self.functions.get(level) {
                    values.push((function, 1.0));
                }
            }
            Coded::Missing | Coded::Unseen => {}
        }
    }
}

impl TiedTerm {
    #[inline]
    fn write(&self, first: &Values, second: Option<&Values>, emit: &mut impl FnMut(usize, f64)) {
        let second = second.map_or(&[(0, 1.0)][..], Vec::as_slice);
        for &(function, value) in first {
            let Some(features) = self.features.get(function) else { break };
            for (other, factor) in second.iter().take_while(|(other, _)| *other < features.len()) {
                emit(features.start + other, value * factor);
            }
        }
    }
}

impl Expander {
    /// Ties `terms` to `columns`.
    ///
    /// # Errors
    /// If a term is malformed, or its columns are not there.
    pub fn new(terms: &Terms, columns: &[LearntColumn]) -> Result<Self, DataError> {
        let mut expander = Self::default();
        let names: Vec<&str> = columns.iter().map(LearntColumn::name).collect();
        let wanted: Vec<&str> =
            terms.terms.iter().flat_map(|term| term.axes()).map(|axis| &*axis.column).collect();
        let mut positions = find_names(&names, &wanted)?.into_iter();
        let mut next = 0;
        for term in &terms.terms {
            term.check()?;
            let mut axes = Vec::new();
            for (axis, column) in term.axes().zip(&mut positions) {
                let known = expander
                    .axes
                    .iter()
                    .position(|known| known.column == column && known.basis == axis.basis);
                axes.push(known.unwrap_or(expander.axes.len()));
                expander.axes.extend(
                    known.is_none().then(|| TiedAxis::new(axis, columns, column)).transpose()?,
                );
            }
            let features = term.partners().map(|partners| {
                next += partners;
                next - partners..next
            });
            expander.terms.push(TiedTerm {
                first: axes[0],
                second: axes.get(1).copied(),
                features: features.collect(),
            });
        }
        for column in &terms.words {
            let first = expander.rarities.len();
            expander.rarities.extend(column.words.iter().map(|word| word.rarity));
            expander.word_columns.push(first..expander.rarities.len());
        }
        Ok(Self { first_word: next, ..expander })
    }

    /// Calls `emit` with each feature of `row` that may not be zero, in order, and its value.
    #[inline]
    pub fn write(&self, row: &mut CodedRow, mut emit: impl FnMut(usize, f64)) {
        let CodedRow { cells, words, functions, .. } = row;
        functions.resize(self.axes.len(), Values::new());
        for (axis, values) in self.axes.iter().zip(functions.iter_mut()) {
            axis.at(cells[axis.column], values);
        }
        for term in &self.terms {
            term.write(
                &functions[term.first],
                term.second.map(|second| &functions[second]),
                &mut emit,
            );
        }
        for column in &self.word_columns {
            let own = words.iter().filter(|(word, _)| column.contains(&(*word as usize)));
            let values = own.map(|&(word, count)| {
                (word as usize, (1.0 + count.ln()) * self.rarities[word as usize])
            });
            let length = values.clone().map(|(_, value)| value * value).sum::<f64>().sqrt();
            values.for_each(|(word, value)| emit(self.first_word + word, value / length));
        }
    }

    /// The same for one `term`, from the `cells` of its one or two columns.
    pub fn write_term(&self, term: usize, cells: [Coded; 2], mut emit: impl FnMut(usize, f64)) {
        let Some(term) = self.terms.get(term) else { return };
        let at = |axis: usize, cell: Coded| {
            let mut values = Values::new();
            self.axes[axis].at(cell, &mut values);
            values
        };
        let second = term.second.map(|second| at(second, cells[1]));
        term.write(&at(term.first, cells[0]), second.as_ref(), &mut emit);
    }

    /// The positions of each term's one or two columns.
    pub fn columns(&self) -> impl Iterator<Item = (usize, Option<usize>)> {
        self.terms.iter().map(|term| {
            (self.axes[term.first].column, term.second.map(|second| self.axes[second].column))
        })
    }
}
