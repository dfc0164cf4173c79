//! What a column of text turns out to be.

use std::collections::BTreeSet;

use super::levels::Levels;
use crate::table::parse::dictionary::{CellSample, Tally};
use crate::table::parse::plan::{Kind, Plan};
use crate::table::sniff::looks::{is_band, is_code, is_number_like, is_whole_number, unit_of};
use crate::table::sniff::number::parse_number;
use crate::table::sniff::units::is_currency;
use crate::time::looks_like_date;
use crate::{CellError, DataError, Decimal, LeftOut};

/// Up to this many values with different units are levels, as 1st and 2nd are.
const FEW_LEVELS: usize = 20;

/// More different endings than this are no units, but parts of codes.
const MOST_UNITS: usize = 4;

/// The most plain numbers that stand among bands, as 0, 1 and 2 do beside 3+.
const MOST_BANDED_NUMBERS: usize = 12;

pub(crate) enum Verdict {
    Categories,
    /// Not worth learning from, for this reason.
    LeftOut(LeftOut),
}

impl Levels {
    /// Decides what the column is. It is an error if it is really numbers.
    pub(crate) fn judge(&self, plan: &Plan) -> Result<Verdict, DataError> {
        if self.is_mostly(looks_like_date)
            && !self.is_mostly(|text| is_band(text) && text.len() <= 7)
        {
            return Ok(Verdict::LeftOut(LeftOut::Dates));
        }
        let names = || self.seen().iter().map(|level| level.first.value.as_str());
        let is_plain =
            |text: &str| parse_number(text, plan.decimal.unwrap_or(Decimal::Point)).is_some();
        let numbers = names().filter(|name| is_plain(name)).count();
        let are_whole = names().filter(|name| is_plain(name)).all(is_whole_number);
        let are_bands = numbers <= MOST_BANDED_NUMBERS
            && names().any(is_band)
            && self.seen().len() <= 2 * FEW_LEVELS;
        let codes = names().filter(|name| is_code(name)).count();
        let are_codes =
            codes >= 3 && 50 * codes >= numbers && 2 * codes >= self.seen().len() - numbers;
        if are_whole && (are_bands || are_codes) {
            return Ok(self.by_repetition());
        }
        let units: BTreeSet<&str> = names().filter_map(unit_of).collect();
        let are_units = units.len() <= MOST_UNITS
            && (self.seen().len() > FEW_LEVELS
                || units.iter().any(|unit| unit.contains(is_currency)));
        if !self.is_mostly(|text| is_number_like(text) || (are_units && unit_of(text).is_some())) {
            return Ok(self.by_repetition());
        }
        let first = &self.seen()[0].first;
        let is_other = |cell: &&CellSample| unit_of(&cell.value) != unit_of(&first.value);
        let is_text = |cell: &&CellSample| !is_plain(&cell.value) && unit_of(&cell.value).is_none();
        let cells = || self.seen().iter().map(|level| &level.first);
        Err(match (cells().find(is_text), cells().find(is_other)) {
            (None, Some(other)) => mixed_units(plan, other, unit_of(&first.value)),
            (stray, _) => stray_error(plan, stray.unwrap_or(first)),
        })
    }

    /// Decides what a column of whole numbers is, if it `has_id_name` or else leading zeros.
    pub(crate) fn judge_codes(&self, has_id_name: bool) -> Verdict {
        if has_id_name && self.is_all_distinct() {
            return Verdict::LeftOut(LeftOut::RowId);
        }
        self.by_repetition()
    }

    fn by_repetition(&self) -> Verdict {
        if self.is_mostly_distinct() {
            Verdict::LeftOut(LeftOut::MostlyDistinct)
        } else {
            Verdict::Categories
        }
    }

    /// Whether levels of a sort are at least half of the rows, or of the distinct levels.
    fn is_mostly(&self, is_of_sort: impl Fn(&str) -> bool) -> bool {
        let (matching, other): (Vec<&Tally>, Vec<&Tally>) =
            self.seen().iter().partition(|level| is_of_sort(&level.first.value));
        let rows = |levels: &[&Tally]| levels.iter().map(|level| level.count).sum::<usize>();
        !matching.is_empty() && (matching.len() >= other.len() || rows(&matching) >= rows(&other))
    }
}

/// The error for a `cell` that lacks the `unit` of those above it.
pub(crate) fn mixed_units(plan: &Plan, cell: &CellSample, unit: Option<&str>) -> DataError {
    CellError::MixedUnits {
        cell: plan.cell(cell),
        unit: unit.unwrap_or_default().to_owned(),
        other: "the column above it",
    }
    .into()
}

/// The error for a cell that should have been a number.
pub(crate) fn stray_error(plan: &Plan, stray: &CellSample) -> DataError {
    if plan.slots[stray.slot].1.is_date() {
        return CellError::TextAmongDates(plan.cell(stray)).into();
    }
    if plan.slots[stray.slot].1 == Kind::Duration {
        return CellError::NotADuration(plan.cell(stray)).into();
    }
    let is_infinite = stray.value.contains('∞')
        || stray.value.parse::<f64>().is_ok_and(|number| !number.is_finite());
    if !is_infinite && (is_number_like(&stray.value) || unit_of(&stray.value).is_some()) {
        CellError::DecoratedNumber(plan.cell(stray)).into()
    } else {
        CellError::TextAmongNumbers(plan.cell(stray)).into()
    }
}
