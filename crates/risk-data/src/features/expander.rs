//! From a row's cells to the features of its terms.

use std::collections::HashMap;
use std::ops::Range;

use risk_core::SparseBuffer;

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
    /// What a number is held within.
    limits: [f64; 2],
    /// The number that a missing one counts as. With none, every function is zero there.
    stand_in: Option<f64>,
    /// The function of each of the column's levels, if it has one.
    functions: Vec<Option<usize>>,
}

#[derive(Debug, Clone)]
struct TiedTerm {
    axes: Vec<usize>,
    /// For each function of the first axis, the features of its products.
    features: Vec<Range<usize>>,
    /// The number of functions of the third axis, or 1.
    layers: usize,
}

/// One axis's functions in some rows.
#[derive(Debug, Default)]
pub(crate) struct AxisRoom {
    starts: Vec<usize>,
    values: Values,
}

impl AxisRoom {
    #[inline(always)]
    fn of(&self, row: usize) -> &[(usize, f64)] {
        &self.values[self.starts[row]..self.starts[row + 1]]
    }
}

impl TiedAxis {
    fn new(
        axis: &Axis,
        columns: &[LearntColumn],
        column: usize,
        stand_in: Option<f64>,
    ) -> Result<Self, DataError> {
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
        // A trend stops, but the seasons go on.
        let limits = learnt.limits().filter(|_| !matches!(axis.basis, Basis::Yearly { .. }));
        let limits = limits.unwrap_or([f64::NEG_INFINITY, f64::INFINITY]);
        Ok(Self { column, basis: axis.basis.clone(), limits, stand_in, functions })
    }

    #[inline]
    fn at(&self, cell: Coded, values: &mut Values) {
        values.clear();
        self.add(cell, values);
    }

    #[inline(always)]
    fn add(&self, cell: Coded, values: &mut Values) {
        match if cell == Coded::Missing { self.stand_in.map_or(cell, Coded::Number) } else { cell }
        {
            Coded::Number(number) => {
                self.basis.at(number.max(self.limits[0]).min(self.limits[1]), |function, value| {
                    if value != 0.0 {
                        values.push((function, value));
                    }
                })
            }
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
    #[inline(always)]
    fn write<'v>(
        &self,
        mut axes: impl Iterator<Item = &'v [(usize, f64)]>,
        emit: &mut impl FnMut(usize, f64),
    ) {
        let first = axes.next().unwrap_or_default();
        let Some(second) = axes.next() else {
            // A curve has a feature for each function.
            let start = self.features.first().map_or(0, |own| own.start);
            let own = first.iter().take_while(|(function, _)| *function < self.features.len());
            return own.for_each(|&(function, value)| emit(start + function, value));
        };
        let third = axes.next().unwrap_or(&[(0, 1.0)]);
        for &(function, value) in first {
            let Some(features) = self.features.get(function) else { break };
            for (other, factor) in second {
                let start = features.start + other * self.layers;
                if start >= features.end {
                    break;
                }
                for (layer, height) in third {
                    emit(start + layer, value * factor * height);
                }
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
                // Bands and monotone terms are not centred, so zero is no average of theirs. Where training had missing
                // values, the column's indicator makes up for that.
                let stand_in = match columns[column] {
                    LearntColumn::Number { mean, missing_share: 0.0, .. }
                        if axis.basis.is_banded() || term.is_monotone() =>
                    {
                        Some(mean)
                    }
                    _ => None,
                };
                let known = expander.axes.iter().position(|known| {
                    (known.column, known.stand_in) == (column, stand_in)
                        && known.basis == axis.basis
                });
                axes.push(known.unwrap_or(expander.axes.len()));
                if known.is_none() {
                    expander.axes.push(TiedAxis::new(axis, columns, column, stand_in)?);
                }
            }
            let layers = term.layers();
            let features = term.partners().map(|partners| {
                next += partners * layers;
                next - partners * layers..next
            });
            expander.terms.push(TiedTerm { axes, features: features.collect(), layers });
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
            term.write(term.axes.iter().map(|&axis| &functions[axis][..]), &mut emit);
        }
        self.write_words(words, emit);
    }

    /// Adds the features of each of `rows` to `features`. It takes an axis at a time, so that the searches among its knots overlap.
    pub(crate) fn write_all(
        &self,
        rows: &[CodedRow],
        room: &mut Vec<AxisRoom>,
        features: &mut SparseBuffer,
    ) {
        room.resize_with(self.axes.len(), AxisRoom::default);
        for (axis, AxisRoom { starts, values }) in self.axes.iter().zip(&mut *room) {
            values.clear();
            starts.splice(.., [0]);
            for row in rows {
                axis.add(row.cells[axis.column], values);
                starts.push(values.len());
            }
        }
        for (position, row) in rows.iter().enumerate() {
            let mut emit = |feature: usize, value: f64| features.push(feature as u32, value);
            for term in &self.terms {
                term.write(term.axes.iter().map(|&axis| room[axis].of(position)), &mut emit);
            }
            self.write_words(&row.words, emit);
            features.end_row();
        }
    }

    #[inline]
    fn write_words(&self, words: &[(u32, f64)], mut emit: impl FnMut(usize, f64)) {
        for column in &self.word_columns {
            let own = words.iter().filter(|(word, _)| column.contains(&(*word as usize)));
            let values = own.map(|&(word, count)| {
                (word as usize, (1.0 + count.ln()) * self.rarities[word as usize])
            });
            let length = values.clone().map(|(_, value)| value * value).sum::<f64>().sqrt();
            values.for_each(|(word, value)| emit(self.first_word + word, value / length));
        }
    }

    /// The functions of one `axis` of a `term` that were not zero when `row` was last [written](Self::write), with their values.
    #[inline]
    pub fn functions_in<'r>(
        &self,
        row: &'r CodedRow,
        term: usize,
        axis: usize,
    ) -> &'r [(usize, f64)] {
        let axis = self.terms.get(term).and_then(|term| term.axes.get(axis));
        axis.and_then(|&axis| row.functions.get(axis)).map_or(&[], Vec::as_slice)
    }

    /// As [`write`](Self::write) for one `term`, from a cell of each of its columns.
    pub fn write_term(&self, term: usize, cells: &[Coded], mut emit: impl FnMut(usize, f64)) {
        let Some(term) = self.terms.get(term) else { return };
        let mut functions = [const { Values::new() }; 3];
        for ((&axis, &cell), values) in term.axes.iter().zip(cells).zip(&mut functions) {
            self.axes[axis].at(cell, values);
        }
        term.write(functions[..term.axes.len()].iter().map(Vec::as_slice), &mut emit);
    }

    /// Calls `emit` with each function of one `axis` of a `term` that is not zero at `cell`, and its value.
    pub fn write_axis(
        &self,
        term: usize,
        axis: usize,
        cell: Coded,
        mut emit: impl FnMut(usize, f64),
    ) {
        let Some(&axis) = self.terms.get(term).and_then(|term| term.axes.get(axis)) else { return };
        let mut values = Values::new();
        self.axes[axis].at(cell, &mut values);
        for (function, value) in values {
            emit(function, value);
        }
    }

    /// For each axis of `term`, the number that a missing one counts as, if it counts as any.
    pub fn stand_ins(&self, term: usize) -> Vec<Option<f64>> {
        let axes = self.terms.get(term).into_iter().flat_map(|term| &term.axes);
        axes.map(|&axis| self.axes[axis].stand_in).collect()
    }

    /// The positions of each term's columns.
    pub fn columns(&self) -> impl Iterator<Item = Vec<usize>> {
        self.terms.iter().map(|term| term.axes.iter().map(|&axis| self.axes[axis].column).collect())
    }
}
