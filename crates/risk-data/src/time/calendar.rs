//! What a column's moments show, which decides its parts.

use std::collections::BTreeMap;

use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

use super::{DatePart, Moment};

/// It can be taken over any rows, and merged with that of others.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calendar {
    /// How often each offset from UTC occurs.
    offsets: BTreeMap<i32, usize>,
    /// The first and the last reading of the clock.
    walls: Option<[i64; 2]>,
    /// A bit for each level of each part, and for each day of the month.
    levels: [u32; 3],
    days: u32,
}

impl Calendar {
    #[inline]
    pub(crate) fn add(&mut self, moment: Moment) {
        if let Some(offset) = moment.offset {
            *self.offsets.entry(offset).or_default() += 1;
        }
        let Some(time) = moment.civil() else { return };
        self.reach([moment.wall; 2]);
        for (seen, part) in self.levels.iter_mut().zip(DatePart::ALL) {
            *seen |= 1 << part.of(time);
        }
        self.days |= 1 << time.day().min(28);
    }

    /// Takes in that of other rows.
    pub fn merge(&mut self, other: &Self) {
        for (&offset, count) in &other.offsets {
            *self.offsets.entry(offset).or_default() += count;
        }
        if let Some(walls) = other.walls {
            self.reach(walls);
        }
        for (seen, more) in self.levels.iter_mut().zip(other.levels) {
            *seen |= more;
        }
        self.days |= other.days;
    }

    fn reach(&mut self, [first, last]: [i64; 2]) {
        let [early, late] = self.walls.unwrap_or([first, last]);
        self.walls = Some([early.min(first), late.max(last)]);
    }

    /// The offsets that occur, the most frequent first.
    pub(crate) fn offsets(&self) -> Vec<i32> {
        let mut offsets = Vec::from_iter(self.offsets.keys().copied());
        offsets.sort_by_key(|offset| std::cmp::Reverse(self.offsets[offset]));
        offsets
    }

    /// The first time and the last.
    pub(crate) fn span(&self) -> Option<[DateTime; 2]> {
        let [first, last] = self.walls?.map(|wall| Moment::new(wall, None).civil());
        Some([first?, last?])
    }

    /// The parts that vary, and whose cycles are covered.
    pub(crate) fn parts(&self) -> Vec<DatePart> {
        // The weekday of a monthly figure means nothing.
        let is_telling = |&(part, seen): &(DatePart, u32)| {
            seen.count_ones() > 1
                && (part != DatePart::Weekday || self.days.count_ones() > 1)
                && self.span().is_some_and(|[first, last]| part.is_covered(first, last))
        };
        DatePart::ALL
            .into_iter()
            .zip(self.levels)
            .filter(is_telling)
            .map(|(part, _)| part)
            .collect()
    }
}
