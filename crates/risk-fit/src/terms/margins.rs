//! The margins that a request and its constraints allow each column.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use risk_data::TermRequest;
use risk_data::terms::Basis;

use super::constraints::Constraint;
use super::margin::Margin;
use super::ruler::Ruler;
use super::sample::Sample;

/// A number with no more values than this needs no detail: its curve can already fit each one.
const FEW_VALUES: usize = 8;

/// The knots of a number in a pair, and in a triple, in a quick look or beside many levels.
pub(super) const PAIR_KNOTS: usize = 24;
const COARSE_KNOTS: usize = 10;
const MANY_LEVELS: usize = 100;

/// The levels of a text column in a quick look.
const COARSE_LEVELS: usize = 32;

/// What a margin in a product depends on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Room {
    knots: usize,
    levels: usize,
    /// Whether another column of the product is monotone.
    is_beside_monotone: bool,
    /// Whether all its columns are text.
    is_all_text: bool,
}

/// What each column's values show, whatever the targets.
pub(super) struct Scales {
    /// A column that is not a number, or does not vary, has none.
    pub(super) rulers: Vec<Option<Ruler>>,
    /// Whether it is a date that covers more than a year.
    pub(super) seasonal: Vec<bool>,
}

/// Each column's margin, if it has one, for each room that was asked for.
type ByRoom = HashMap<(usize, Room), Option<Arc<Margin>>>;

pub(super) struct Margins<'s> {
    sample: &'s Sample,
    request: &'s TermRequest<usize>,
    /// One for each column.
    constraints: &'s [Constraint],
    scales: &'s Scales,
    in_products: RefCell<ByRoom>,
}

impl<'s> Margins<'s> {
    pub(super) fn new(
        sample: &'s Sample,
        request: &'s TermRequest<usize>,
        constraints: &'s [Constraint],
        scales: &'s Scales,
    ) -> Self {
        Self { sample, request, constraints, scales, in_products: RefCell::default() }
    }

    /// Whether `column` was named for a curve or for bands.
    pub(super) fn is_named(&self, column: usize) -> bool {
        self.request.smooth.named.contains(&column) || self.constraints[column].bands.is_some()
    }

    fn is_monotone(&self, column: usize) -> bool {
        self.constraints[column].direction.is_some()
    }

    fn is_date(&self, column: usize) -> bool {
        self.sample.columns[column].clock().is_some()
    }

    /// The ruler of `column`, if it may have a curve.
    fn curved(&self, column: usize) -> Option<&'s Ruler> {
        // A curve through a trend says nothing of the time after it.
        let is_open =
            self.request.smooth.auto && !(self.is_date(column) && self.sample.looks_ahead);
        let ruler = self.scales.rulers[column].as_ref()?;
        let is_asked = (is_open || self.is_named(column)) && ruler.knots.len() > 2;
        (is_asked || self.constraints[column].bands.is_some()).then_some(ruler)
    }

    /// That of the curve or the bands of `column`.
    pub(super) fn curve(&self, column: usize) -> Option<Margin> {
        let (ruler, constraint) = (self.curved(column)?, &self.constraints[column]);
        if constraint.is_free() {
            return Some(Margin::of_waves(self.sample, column, ruler, true));
        }
        Some(Margin::of_constrained(self.sample, column, constraint.curve(ruler)?).centred())
    }

    /// That of a date's yearly curve.
    pub(super) fn seasons(&self, column: usize) -> Option<Margin> {
        let is_asked = self.request.smooth.auto || self.is_named(column);
        (is_asked && self.scales.seasonal[column] && self.scales.rulers[column].is_some())
            .then(|| Margin::of_seasons(self.sample, column))
    }

    /// That of what a curve leaves: steps, spikes, and numbers that are really codes.
    pub(super) fn detail(&self, column: usize) -> Option<Margin> {
        let knots = self.curved(column)?.knots.clone();
        let is_open = self.request.smooth.auto
            && self.constraints[column].is_free()
            && self.sample.has_independent_rows;
        (is_open && knots.len() > FEW_VALUES).then(|| {
            Margin::of(self.sample, column, Basis::Hats { knots, is_banded: false, runs_on: false })
        })
    }

    /// Those of a product of `columns`, with at most so many `levels` of each, unless one does not vary.
    pub(super) fn product(&self, columns: &[usize], levels: usize) -> Option<Vec<Arc<Margin>>> {
        let has_many =
            |&column: &usize| self.sample.columns[column].levels().len().min(levels) > MANY_LEVELS;
        let knots = if columns.len() > 2 || columns.iter().any(has_many) {
            COARSE_KNOTS
        } else {
            PAIR_KNOTS
        };
        let is_all_text = columns.iter().all(|&column| self.sample.is_text(column));
        let margin = |&column: &usize| {
            let is_beside_monotone =
                columns.iter().any(|&other| other != column && self.is_monotone(other));
            self.in_product(column, Room { knots, levels, is_beside_monotone, is_all_text })
        };
        columns.iter().map(margin).collect()
    }

    /// That of `column` for a quick look at its products.
    pub(super) fn coarse(&self, column: usize) -> Option<Margin> {
        let room = Room {
            knots: COARSE_KNOTS,
            levels: COARSE_LEVELS,
            is_beside_monotone: false,
            is_all_text: false,
        };
        self.new_in_product(column, room)
    }

    fn in_product(&self, column: usize, mut room: Room) -> Option<Arc<Margin>> {
        if self.sample.is_text(column) {
            room.knots = 0;
            room.levels = room.levels.min(self.sample.columns[column].levels().len());
        } else {
            room.levels = 0;
        }
        let mut known = self.in_products.borrow_mut();
        known
            .entry((column, room))
            .or_insert_with(|| self.new_in_product(column, room).map(Arc::new))
            .clone()
    }

    fn new_in_product(&self, column: usize, room: Room) -> Option<Margin> {
        let sample = self.sample;
        if sample.is_text(column) {
            let margin =
                Margin::of_levels(sample, column, &sample.frequent_levels(column, room.levels));
            return match margin.points {
                0 | 1 => None,
                // Among text, a cell that training lacks is to get nothing. Beside a ramp, none may be negative.
                2 if !room.is_all_text && !room.is_beside_monotone => Some(margin.contrasted()),
                _ => Some(margin),
            };
        }
        let (ruler, constraint) = (self.scales.rulers[column].as_ref()?, &self.constraints[column]);
        if !constraint.is_free() || room.is_beside_monotone {
            let basis = constraint.in_product(ruler, room.is_beside_monotone)?;
            return Some(Margin::of_constrained(sample, column, basis));
        }
        Some(match self.curved(column) {
            Some(_) => Margin::of_waves(sample, column, &ruler.thinned(room.knots), false),
            None => Margin::of_line(sample, column, &ruler.thinned(room.knots)),
        })
    }
}
