//! The levels of one text column over a whole file, and what they say the column is.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::block::{Sighting, Tally};
use super::looks::{is_date, is_number_like, is_two_capitals, is_whole_number, unit_of};
use super::number::parse_number;
use super::plan::Plan;
use super::{Decimal, LeftOut, LevelCase};
use crate::DataError;
use crate::dataset::is_mostly_distinct;
use crate::text::{level_name, level_stem, shortened};

/// How many hashes estimate a count of levels past the limit, to within about 2%.
const SKETCH_SIZE: usize = 4096;

#[derive(Debug, Default)]
pub(super) struct Levels {
    codes: HashMap<String, usize>,
    /// In order of appearance, up to `capacity`.
    pub(super) seen: Vec<Tally>,
    /// The smallest hashes of the levels that did not fit.
    overflow: BTreeSet<u64>,
    rows: usize,
    /// Whether some level is not a whole number.
    pub(super) has_other_than_whole: bool,
}

/// What a column of text turns out to be.
pub(super) enum Verdict {
    Categories,
    /// Not worth learning from, for this reason.
    LeftOut(LeftOut),
}

impl Levels {
    /// Adds a block's level, and returns its code, or NaN if there are more than `capacity`.
    pub(super) fn add(&mut self, level: Tally, lines_before: usize, capacity: usize) -> f64 {
        let (name, count) = (level_name(&level.first.value).into_owned(), level.count);
        self.rows += count;
        if let Some(&code) = self.codes.get(&name) {
            self.seen[code].count += count;
            return code as f64;
        }
        self.has_other_than_whole |= !is_whole_number(&name);
        if self.seen.len() == capacity {
            self.overflow.insert(BuildHasherDefault::<DefaultHasher>::default().hash_one(name));
            if self.overflow.len() > SKETCH_SIZE {
                self.overflow.pop_last();
            }
            return f64::NAN;
        }
        self.codes.insert(name.clone(), self.seen.len());
        self.seen.push(Tally {
            count,
            first: Sighting { line: lines_before + level.first.line, value: name, ..level.first },
        });
        (self.seen.len() - 1) as f64
    }

    pub(super) fn has_overflowed(&self) -> bool {
        !self.overflow.is_empty()
    }

    /// Whether the column has too many levels for its rows to learn from.
    pub(super) fn is_mostly_distinct(&self) -> bool {
        // k hashes below a share s of all hashes suggest k/s levels.
        let extra = match self.overflow.last() {
            Some(&largest) if self.overflow.len() == SKETCH_SIZE => {
                (SKETCH_SIZE as f64 * u64::MAX as f64 / largest as f64) as usize
            }
            _ => self.overflow.len(),
        };
        is_mostly_distinct(self.seen.len() + extra, self.rows)
    }

    pub(super) fn is_all_distinct(&self) -> bool {
        self.seen.iter().all(|level| level.count == 1)
    }

    /// Whether there are levels besides `NA`, and each is two capital letters.
    pub(super) fn could_include_na(&self) -> bool {
        let names = || self.seen.iter().map(|level| level.first.value.as_str());
        names().all(is_two_capitals) && names().any(|name| name != "NA")
    }

    /// Whether some level that is `wanted` stands in more rows than the first and last.
    pub(super) fn repeats(&self, wanted: impl Fn(&str) -> bool) -> bool {
        self.seen.iter().any(|level| level.count > 2 && wanted(&level.first.value))
    }

    /// Decides what the column is. It is an error if it is really numbers.
    pub(super) fn judge(&self, plan: &Plan) -> Result<Verdict, DataError> {
        // Whether levels of a sort are at least half of the rows, or of the distinct levels.
        let is_mostly = |is_of_sort: &dyn Fn(&str) -> bool| {
            let (matching, other): (Vec<&Tally>, Vec<&Tally>) =
                self.seen.iter().partition(|level| is_of_sort(&level.first.value));
            let rows = |levels: &[&Tally]| levels.iter().map(|level| level.count).sum::<usize>();
            !matching.is_empty()
                && (matching.len() >= other.len() || rows(&matching) >= rows(&other))
        };
        let unit = self
            .seen
            .iter()
            .find_map(|level| unit_of(&level.first.value))
            .filter(|_| self.seen.len() > 20);
        if is_mostly(&is_date) {
            return Ok(Verdict::LeftOut(LeftOut::Dates));
        }
        if is_mostly(&|text| is_number_like(text) || (unit.is_some() && unit_of(text) == unit)) {
            let is_read = |level: &&Tally| {
                parse_number(&level.first.value, plan.decimal.unwrap_or(Decimal::Point)).is_some()
            };
            let stray = self.seen.iter().find(|level| !is_read(level)).unwrap_or(&self.seen[0]);
            return Err(stray_error(plan, &stray.first));
        }
        Ok(self.by_repetition())
    }

    /// Decides what a column of whole numbers is, if it `has_id_name` or else leading zeros.
    pub(super) fn judge_codes(&self, has_id_name: bool) -> Verdict {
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

    /// The names of the levels in order, and each code's position among them.
    ///
    /// Levels sort by code point, or by value if `by_value` and all are numbers.
    pub(super) fn sorted(
        &self,
        column: &str,
        level_case: Option<LevelCase>,
        by_value: bool,
    ) -> Result<(Vec<String>, Vec<usize>), DataError> {
        let name = |code: usize| &self.seen[code].first.value;
        let key = |code: usize| {
            if level_case == Some(LevelCase::Keep) {
                name(code).clone()
            } else {
                level_stem(name(code))
            }
        };
        let mut spellings: HashMap<String, usize> = HashMap::new();
        for code in 0..self.seen.len() {
            let best = spellings.entry(key(code)).or_insert(code);
            if *best != code && level_case.is_none() {
                return Err(DataError::LevelCase {
                    column: shortened(column),
                    first: shortened(name(*best)),
                    second: shortened(name(code)),
                });
            }
            if (self.seen[code].count, name(*best)) > (self.seen[*best].count, name(code)) {
                *best = code;
            }
        }
        let mut chosen: Vec<usize> = spellings.values().copied().collect();
        chosen.sort_by_key(|&code| name(code));
        let value = |code: usize| name(code).parse::<f64>().ok();
        if by_value && chosen.iter().all(|&code| value(code).is_some()) {
            chosen.sort_by(|&a, &b| {
                value(a).unwrap_or_default().total_cmp(&value(b).unwrap_or_default())
            });
        }
        let positions: HashMap<usize, usize> =
            chosen.iter().enumerate().map(|(position, &code)| (code, position)).collect();
        let positions =
            (0..self.seen.len()).map(|code| positions[&spellings[&key(code)]]).collect();
        Ok((chosen.into_iter().map(|code| name(code).clone()).collect(), positions))
    }
}

/// The error for a cell that should have been a number.
pub(super) fn stray_error(plan: &Plan, stray: &Sighting) -> DataError {
    let is_infinite = stray.value.contains('∞')
        || stray.value.parse::<f64>().is_ok_and(|number| !number.is_finite());
    if !is_infinite && (is_number_like(&stray.value) || unit_of(&stray.value).is_some()) {
        DataError::DecoratedNumber(plan.cell(stray))
    } else {
        DataError::TextAmongNumbers(plan.cell(stray))
    }
}
