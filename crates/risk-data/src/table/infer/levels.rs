//! The levels of one text column over a whole file.

use std::collections::{BTreeSet, HashMap};

use crate::error::shortened;
use crate::schema::is_mostly_distinct;
use crate::table::parse::dictionary::{CellSample, Dictionary, Tally};
use crate::table::sniff::looks::{has_leading_zeros, is_two_capitals, is_whole_number};
use crate::table::sniff::number::is_number;
use crate::text::{level_name, level_stem};
use crate::{ColumnError, DataError, LevelCase};

/// How many hashes estimate a count of levels past the limit, to within about 2%.
const SKETCH_SIZE: usize = 4096;

/// What a level takes besides its name, until the levels are sorted and counted.
const LEVEL_BYTES: usize = 250;

/// The levels that a column keeps once it has overflowed, to be judged by.
const SAMPLE_LEVELS: usize = 1000;

#[derive(Debug, Default)]
pub(crate) struct Levels {
    /// All of them, or the first few once there is no room for all.
    dictionary: Dictionary,
    /// About the bytes that they take.
    pub(crate) bytes: usize,
    /// The smallest hashes of the levels that did not fit.
    overflow: BTreeSet<u64>,
    has_overflowed: bool,
    /// Whether it was for the limit on levels, and not for want of memory.
    pub(crate) is_past_limit: bool,
    rows: usize,
    /// Whether some level is not a whole number.
    pub(crate) has_other_than_whole: bool,
}

impl Levels {
    /// In order of appearance.
    pub(crate) fn seen(&self) -> &[Tally] {
        &self.dictionary.levels
    }

    /// Adds a block's level, and returns its code. Codes mean nothing once the column has overflowed.
    pub(crate) fn add(&mut self, level: Tally, lines_before: usize) -> usize {
        let name = level_name(&level.first.value);
        self.rows += level.count;
        if let Some(code) = self.dictionary.code_of(&name) {
            self.dictionary.levels[code].count += level.count;
            return code;
        }
        self.has_other_than_whole |= !is_whole_number(&name);
        if self.has_overflowed() {
            self.sketch(&name);
            return 0;
        }
        self.bytes += LEVEL_BYTES + 3 * name.len();
        let first = CellSample {
            line: lines_before + level.first.line,
            slot: level.first.slot,
            value: name.into_owned(),
        };
        self.dictionary.insert(Tally { count: level.count, first })
    }

    /// Gives up the levels, but for a sample and an estimate of their number.
    pub(crate) fn overflow(&mut self) {
        let mut levels = std::mem::take(&mut self.dictionary).levels.into_iter();
        for level in levels.by_ref().take(SAMPLE_LEVELS) {
            self.dictionary.insert(level);
        }
        levels.for_each(|level| self.sketch(&level.first.value));
        self.has_overflowed = true;
        self.bytes = 0;
    }

    fn sketch(&mut self, name: &str) {
        let hash = twox_hash::XxHash3_64::oneshot(name.as_bytes());
        if self.overflow.len() < SKETCH_SIZE {
            self.overflow.insert(hash);
        } else if self.overflow.last() > Some(&hash) && self.overflow.insert(hash) {
            self.overflow.pop_last();
        }
    }

    pub(crate) fn has_overflowed(&self) -> bool {
        self.has_overflowed
    }

    /// Whether the column has too many levels for its rows to learn from.
    pub(crate) fn is_mostly_distinct(&self) -> bool {
        // k hashes below a share s of all hashes suggest k/s levels.
        let extra = match self.overflow.last() {
            Some(&largest) if self.overflow.len() == SKETCH_SIZE => {
                (SKETCH_SIZE as f64 * u64::MAX as f64 / largest as f64) as usize
            }
            _ => self.overflow.len(),
        };
        is_mostly_distinct(self.seen().len() + extra, self.rows)
    }

    pub(crate) fn are_plain_numbers(&self) -> bool {
        self.seen().iter().all(|level| is_number(&level.first.value))
    }

    /// Whether numbers seldom repeat, and have fractions or vary in width with no zeros in front. Codes do not.
    pub(crate) fn are_like_amounts(&self) -> bool {
        let names = || self.seen().iter().map(|level| level.first.value.as_str());
        let width = names().next().map(str::len);
        let are_uneven =
            names().any(|name| Some(name.len()) != width) && !names().any(has_leading_zeros);
        self.is_mostly_distinct() && (self.has_other_than_whole || are_uneven)
    }

    pub(crate) fn is_all_distinct(&self) -> bool {
        self.seen().iter().all(|level| level.count == 1)
    }

    /// Whether there are levels besides `NA`, and each is two capital letters.
    pub(crate) fn could_include_na(&self) -> bool {
        let names = || self.seen().iter().map(|level| level.first.value.as_str());
        names().all(is_two_capitals) && names().any(|name| name != "NA")
    }

    /// Whether some level that is `wanted` stands in more rows than the first and last.
    pub(crate) fn repeats(&self, wanted: impl Fn(&str) -> bool) -> bool {
        self.seen().iter().any(|level| level.count > 2 && wanted(&level.first.value))
    }

    /// The names of the levels in order, and each code's position among them.
    ///
    /// Levels sort by code point, or by value if `by_value` and all are numbers.
    pub(crate) fn sorted(
        &self,
        column: &str,
        level_case: Option<LevelCase>,
        by_value: bool,
    ) -> Result<(Vec<String>, Vec<usize>), DataError> {
        let name = |code: usize| &self.seen()[code].first.value;
        let key = |code: usize| {
            if level_case == Some(LevelCase::Keep) {
                name(code).clone()
            } else {
                level_stem(name(code))
            }
        };
        let mut spellings: HashMap<String, usize, foldhash::fast::RandomState> = HashMap::default();
        for code in 0..self.seen().len() {
            let best = spellings.entry(key(code)).or_insert(code);
            if *best != code && level_case.is_none() {
                return Err(ColumnError::LevelCase {
                    column: shortened(column),
                    first: shortened(name(*best)),
                    second: shortened(name(code)),
                }
                .into());
            }
            if (self.seen()[code].count, name(*best)) > (self.seen()[*best].count, name(code)) {
                *best = code;
            }
        }
        let mut chosen: Vec<usize> = spellings.values().copied().collect();
        chosen.sort_unstable_by_key(|&code| name(code));
        let value = |code: usize| name(code).parse::<f64>().ok();
        if by_value && chosen.iter().all(|&code| value(code).is_some()) {
            chosen.sort_by(|&a, &b| {
                value(a).unwrap_or_default().total_cmp(&value(b).unwrap_or_default())
            });
        }
        let mut ranks = vec![0; self.seen().len()];
        chosen.iter().enumerate().for_each(|(position, &code)| ranks[code] = position);
        let positions = (0..ranks.len()).map(|code| ranks[spellings[&key(code)]]).collect();
        Ok((chosen.into_iter().map(|code| name(code).clone()).collect(), positions))
    }
}
