//! A point in time.

use std::ops::Range;

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::century;

pub(crate) const DAY_SECONDS: i64 = 86_400;

/// A zone's offset is a whole number of these.
pub(crate) const QUARTER_HOUR: i32 = 900;

const YEAR_ONE: i64 = -62_135_596_800;

/// The year 9999, with a day to spare for any zone.
const NEVER: Range<i64> = 253_370_678_400..253_402_387_200;

/// Just under the most microseconds that 64 bits hold.
const INFINITY: u64 = 9_000_000_000_000;

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// A date and time to the second, as a clock showed it. A time of day alone is on 1 January 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    /// The seconds since 1970 began, on that clock.
    pub(crate) wall: i64,
    /// The seconds that the clock is ahead of UTC, if that was said.
    pub(crate) offset: Option<i32>,
    /// Whether its year had two digits, so that its century is still a guess.
    pub(crate) has_short_year: bool,
}

impl Moment {
    pub(crate) fn new(wall: i64, offset: Option<i32>) -> Self {
        Self { wall, offset, has_short_year: false }
    }

    pub(crate) fn on(date: Date, seconds: i64, offset: Option<i32>) -> Self {
        Self::new(date.duration_since(EPOCH.date()).as_secs() + seconds, offset)
    }

    /// The days since 1970 began, on its own clock.
    pub fn days(self) -> f64 {
        self.wall as f64 / DAY_SECONDS as f64
    }

    /// Whether it is in the years 1 to 9998.
    pub(crate) fn is_in_range(self) -> bool {
        (YEAR_ONE..NEVER.start).contains(&self.wall)
    }

    /// The clock's reading, if it is in that range.
    #[inline]
    pub(crate) fn civil(self) -> Option<DateTime> {
        let instant = Timestamp::from_second(self.wall).ok().filter(|_| self.is_in_range())?;
        Some(Offset::UTC.to_datetime(instant))
    }

    /// Whether it is in the year 9999, which stands for no date, or is a database's infinity.
    pub(crate) fn is_never(self) -> bool {
        NEVER.contains(&self.wall) || self.wall.unsigned_abs() > INFINITY
    }

    /// The same instant, on a clock that is `offset` ahead of UTC.
    pub(crate) fn at_offset(self, offset: i32) -> Self {
        let shift = offset - self.offset.unwrap_or(offset);
        Self { wall: self.wall.saturating_add(shift.into()), offset: Some(offset), ..self }
    }

    /// With the last two digits of its year among the hundred from `first` on.
    pub(crate) fn in_years_from(self, first: i16) -> Self {
        let Some(time) = self.civil() else { return self };
        let years = jiff::Span::new().years(century::within(first, time.year()) - time.year());
        Self::on(time.date().saturating_add(years), self.wall.rem_euclid(DAY_SECONDS), self.offset)
    }

    /// All of it in one number, so that a date takes one slot.
    pub(crate) fn packed(self) -> f64 {
        let zone = self.offset.map_or(0, |offset| 128 + offset / QUARTER_HOUR);
        (512 * self.wall + 256 * i64::from(self.has_short_year) + i64::from(zone)) as f64
    }

    pub(crate) fn unpacked(slot: f64) -> Option<Self> {
        let (bits, zone) = (slot as i64, (slot as i64 & 255) as i32);
        let offset = (zone > 0).then_some((zone - 128) * QUARTER_HOUR);
        (!slot.is_nan()).then_some(Self {
            wall: bits >> 9,
            offset,
            has_short_year: bits & 256 != 0,
        })
    }

    /// As it is displayed, but so many `nanoseconds` later.
    pub(crate) fn spelt_with(self, nanoseconds: i32) -> String {
        let time = EPOCH
            .checked_add(SignedDuration::from_secs(self.wall))
            .ok()
            .filter(|_| self.wall >= YEAR_ONE);
        let time = time.and_then(|time| time.with().subsec_nanosecond(nanoseconds).build().ok());
        match (time, self.offset) {
            (None, _) => format!("{} s", self.wall),
            (Some(time), None) if time.time() == EPOCH.time() => time.date().to_string(),
            (Some(time), None) => time.to_string(),
            (Some(time), Some(offset)) => {
                let (sign, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs() / 60);
                format!("{time}{sign}{:02}:{:02}", minutes / 60, minutes % 60)
            }
        }
    }
}

/// ISO 8601, without a time of day at midnight unless it has a zone.
impl std::fmt::Display for Moment {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.spelt_with(0))
    }
}
