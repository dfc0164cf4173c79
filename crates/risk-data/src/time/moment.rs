//! A point in time.

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

pub(crate) const DAY_SECONDS: i64 = 86_400;

/// A zone's offset is a whole number of these.
const QUARTER_HOUR: i32 = 900;

/// A date and time to the second, as a clock showed it. A time of day alone is on 1 January 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    /// The seconds since 1970 began, on that clock.
    pub(crate) wall: i64,
    /// The seconds that the clock is ahead of UTC, if that was said.
    pub(crate) offset: Option<i32>,
}

impl Moment {
    pub(crate) fn on(date: Date, seconds: i64, offset: Option<i32>) -> Self {
        let days = date.duration_since(Date::constant(1970, 1, 1)).as_secs();
        Self { wall: days + seconds, offset }
    }

    /// The clock's reading, if it is within the years 1 to 9999.
    pub(crate) fn civil(self) -> Option<DateTime> {
        let civil = Offset::UTC.to_datetime(jiff::Timestamp::from_second(self.wall).ok()?);
        (civil.year() > 0).then_some(civil)
    }

    /// Both parts in one number, so that a date takes one slot.
    pub(crate) fn packed(self) -> f64 {
        let zone = self.offset.map_or(0, |offset| 128 + offset / QUARTER_HOUR);
        (256 * self.wall + i64::from(zone)) as f64
    }

    pub(crate) fn unpacked(slot: f64) -> Option<Self> {
        let zone = (slot as i64).rem_euclid(256) as i32;
        let offset = (zone > 0).then_some((zone - 128) * QUARTER_HOUR);
        (!slot.is_nan()).then(|| Self { wall: (slot as i64).div_euclid(256), offset })
    }
}

/// ISO 8601, without a time of day at midnight unless it has a zone.
impl std::fmt::Display for Moment {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Some(civil) = self.civil() else { return write!(f, "{} s", self.wall) };
        match self.offset {
            None if self.wall % DAY_SECONDS == 0 => write!(f, "{}", civil.date()),
            None => write!(f, "{civil}"),
            Some(offset) => {
                let (sign, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs() / 60);
                write!(f, "{civil}{sign}{:02}:{:02}", minutes / 60, minutes % 60)
            }
        }
    }
}
