//! A cluster's column of dates, which arrives as the seconds since 1970 began.

use serde::{Deserialize, Serialize};

use crate::schema::{Column, Origin};
use crate::time::{Calendar, Clock, Moment};
use crate::{DataError, Zone};

/// What some rows show of one. It can be merged with what others do.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dates {
    zone: Option<Zone>,
    calendar: Calendar,
    has_missing: bool,
}

impl Dates {
    /// Of no rows yet. With a `zone`, the seconds count in UTC and are shown on that zone's clock.
    pub fn new(zone: Option<Zone>) -> Self {
        Self { zone, ..Self::default() }
    }

    /// Takes in more rows' `seconds`, with NaN for a missing value.
    ///
    /// # Errors
    /// If one is outside the years 1 to 9999.
    pub fn add(&mut self, seconds: impl IntoIterator<Item = f64>) -> Result<(), DataError> {
        for seconds in seconds {
            let moment = self.moment(seconds);
            DataError::require(
                "a date",
                moment.is_none_or(Moment::is_in_range),
                "in the years 1 to 9999",
            )?;
            match moment {
                Some(moment) => self.calendar.add(moment),
                None => self.has_missing = true,
            }
        }
        Ok(())
    }

    /// Takes in what `other` rows showed.
    pub fn merge(&mut self, other: &Self) {
        self.calendar.merge(&other.calendar);
        self.has_missing |= other.has_missing;
    }

    /// What a cell stands for, unless it is missing.
    pub(super) fn moment(&self, seconds: f64) -> Option<Moment> {
        let whole = (!seconds.is_nan()).then_some(seconds as i64)?;
        let moment = match &self.zone {
            Some(zone) => zone.of(Moment::new(whole, Some(0))),
            None => Moment::new(whole, None),
        };
        (!moment.is_never()).then_some(moment)
    }

    /// The trend of `column`, and then its parts.
    pub(super) fn columns(&self, column: &Column) -> Vec<Column> {
        let clock = Clock {
            offsets: self.calendar.offsets(),
            zone: self.zone.clone().filter(Zone::is_named),
            heeds_summer: true,
            ..Clock::default()
        };
        let trend =
            Column { has_missing: self.has_missing, origin: Origin::Date(clock), ..column.clone() };
        let parts = self.calendar.parts().into_iter().map(|part| trend.part(part));
        std::iter::once(trend.clone()).chain(parts).collect()
    }
}
