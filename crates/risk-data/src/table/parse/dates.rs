//! What a table's dates show of the order of day, month and year.

use std::collections::BTreeMap;

use super::dictionary::CellSample;
use crate::DateOrder;
use crate::time::Spelt;

#[derive(Debug, Clone, Default)]
pub(crate) struct Orders {
    /// The dates that only one order can read.
    day_first: usize,
    month_first: usize,
    /// The first date that day and month could be swapped in.
    swappable: Option<CellSample>,
    /// The first that could start with its year, and whether any could not.
    year_first: Option<CellSample>,
    has_year_last: bool,
    /// A bit for each value that such dates start with, and for each that they end with.
    ends: [u128; 2],
    /// By slot: whether any date needs an order, and whether any does not.
    spellings: BTreeMap<usize, [bool; 2]>,
}

impl Orders {
    #[inline]
    pub(crate) fn note_spelling(&mut self, slot: usize, spelt: Spelt) {
        self.spellings.entry(slot).or_default()[usize::from(matches!(spelt, Spelt::Plain(_)))] =
            true;
    }

    /// The slots that have dates of both kinds, as when a spreadsheet took some of them for its own order.
    pub(crate) fn mixed(&self) -> impl Iterator<Item = usize> {
        self.spellings.iter().filter(|(_, kinds)| **kinds == [true; 2]).map(|(&slot, _)| slot)
    }

    pub(crate) fn note(&mut self, spelt: Spelt, sample: impl Fn() -> CellSample) {
        let Spelt::Numbers { day_first, month_first, year_first } = spelt else { return };
        match (day_first, month_first) {
            (Some(_), None) => self.day_first += 1,
            (None, Some(_)) => self.month_first += 1,
            _ if spelt.in_order(None).is_none() && self.swappable.is_none() => {
                self.swappable = Some(sample())
            }
            _ => {}
        }
        match year_first.and_then(|moment| moment.civil()) {
            Some(time) => {
                self.year_first.get_or_insert_with(sample);
                self.ends[0] |= 1 << (time.year() % 100);
                self.ends[1] |= 1 << time.day();
            }
            None => self.has_year_last = true,
        }
    }

    /// Takes in those of a later block, which starts after so many `lines`.
    pub(crate) fn merge(&mut self, later: Self, lines: usize) {
        self.day_first += later.day_first;
        self.month_first += later.month_first;
        self.swappable = self.swappable.take().or(later.swappable.map(|cell| cell.after(lines)));
        self.year_first = self.year_first.take().or(later.year_first.map(|cell| cell.after(lines)));
        for (slot, [ordered, plain]) in later.spellings {
            let known = self.spellings.entry(slot).or_default();
            *known = [known[0] | ordered, known[1] | plain];
        }
        self.has_year_last |= later.has_year_last;
        self.ends = [self.ends[0] | later.ends[0], self.ends[1] | later.ends[1]];
    }

    /// The order that the dates show, if they show one.
    pub(crate) fn shown(&self) -> Option<DateOrder> {
        let order = if self.day_first > self.month_first {
            DateOrder::DayFirst
        } else {
            DateOrder::MonthFirst
        };
        (self.day_first + self.month_first > 0 && self.may_start_with_year().is_none())
            .then_some(order)
    }

    /// A date that cannot be read until the order is known.
    pub(crate) fn ambiguous(&self) -> Option<&CellSample> {
        self.may_start_with_year().or(self.swappable.as_ref())
    }

    /// Years have fewer values than days do, as in 21/01/05, 21/01/06.
    fn may_start_with_year(&self) -> Option<&CellSample> {
        self.year_first.as_ref().filter(|_| {
            !self.has_year_last && self.ends[0].count_ones() < self.ends[1].count_ones()
        })
    }
}
