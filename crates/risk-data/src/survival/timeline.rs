//! From each row's follow-up to its spell, and back.

use risk_core::survival::Spell;

use super::SurvivalError;
use crate::{Cell, CellError, DataError, Place};

/// How long one row was followed, and how that ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FollowUp {
    /// The position of its stratum. Rows of different strata never share a risk set.
    pub stratum: usize,
    /// The time after which it was at risk, unless it was from the first.
    pub start: Option<f64>,
    /// The time at which it left.
    pub time: f64,
    /// Whether it left by the event. If not, it was censored.
    pub is_event: bool,
}

impl FollowUp {
    /// Checks its times, which are in the columns with these `names`, in the row at `place`.
    ///
    /// # Errors
    /// If its time or its start is negative, or its start is not before its time.
    pub fn check(
        &self,
        [time, start]: [&str; 2],
        place: impl Fn() -> Place,
    ) -> Result<(), DataError> {
        let is_time = |time: f64| time >= 0.0 && time.is_finite();
        let (column, value, role) = match self.start {
            _ if !is_time(self.time) => (time, self.time, "a time, which is never negative"),
            Some(own) if !is_time(own) => {
                (start, own, "a start, which must be a number of zero or more")
            }
            Some(own) if own >= self.time => {
                (start, own, "a start, which must be before the row's time")
            }
            _ => return Ok(()),
        };
        Err(CellError::InvalidCell { cell: Cell::new(place(), column, &value.to_string()), role }
            .into())
    }
}

/// The slots of some rows: each stratum's distinct times and starts, in order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Timeline {
    slots: Vec<(usize, f64)>,
}

/// Times are never negative, so their bits sort as they do.
fn key(&(stratum, time): &(usize, f64)) -> (usize, u64) {
    (stratum, time.to_bits())
}

impl Timeline {
    /// That of `rows`, which are to have been [checked](FollowUp::check), and each one's [spell](Spell::to_target).
    ///
    /// # Errors
    /// If they have too many distinct times.
    pub fn of(rows: &[FollowUp]) -> Result<(Self, Vec<f64>), SurvivalError> {
        let times_of =
            |row: &FollowUp| [Some(row.time), row.start].map(|time| Some((row.stratum, time?)));
        let timeline = Self::through(rows.iter().flat_map(times_of).flatten())?;
        let targets = rows.iter().map(|row| timeline.spell(row).to_target()).collect();
        Ok((timeline, targets))
    }

    /// That of rows with these `times` and starts, each with its stratum, in any order.
    ///
    /// # Errors
    /// If too many are distinct.
    pub fn through(times: impl IntoIterator<Item = (usize, f64)>) -> Result<Self, SurvivalError> {
        let mut slots = Vec::from_iter(times.into_iter().map(|(own, time)| (own, time + 0.0)));
        slots.sort_unstable_by_key(key);
        slots.dedup();
        if slots.len() > Spell::MOST_SLOTS {
            Err(SurvivalError::TooManyTimes)
        } else {
            Ok(Self { slots })
        }
    }

    /// The spell of one of its rows.
    pub(crate) fn spell(&self, row: &FollowUp) -> Spell {
        let slot = |time: f64| {
            self.slots.partition_point(|own| key(own) < key(&(row.stratum, time + 0.0)))
        };
        Spell {
            entry: row.start.map_or_else(|| slot(0.0), |start| slot(start) + 1),
            exit: slot(row.time),
            is_event: row.is_event,
        }
    }

    /// The stratum and the time of each slot.
    pub fn slots(&self) -> &[(usize, f64)] {
        &self.slots
    }

    /// The follow-up of the row that has this `target`.
    ///
    /// # Panics
    /// If no row of its own has that.
    pub fn follow_up(&self, target: f64) -> FollowUp {
        let Spell { entry, exit, is_event } = Spell::of(target);
        let (stratum, time) = self.slots[exit];
        let before = entry.checked_sub(1).map(|slot| self.slots[slot]);
        let start = before.filter(|&(own, _)| own == stratum).map(|(_, start)| start);
        FollowUp { stratum, start, time, is_event }
    }
}
