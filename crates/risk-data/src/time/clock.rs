//! From a moment to its features.

use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

use super::moment::DAY_SECONDS;
use super::spelling::{read_date, read_serial};
use super::{DateOrder, Moment, Zone};

const HOURS: [&str; 24] = [
    "00", "01", "02", "03", "04", "05", "06", "07", "08", "09", "10", "11", "12", "13", "14", "15",
    "16", "17", "18", "19", "20", "21", "22", "23",
];
const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

const HOUR: u32 = 3600;

/// How a date column was written in training.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clock {
    /// The order of day and month, if the dates showed or were given one.
    pub order: Option<DateOrder>,
    /// The offsets from UTC that occurred, in seconds, the most frequent first.
    pub offsets: Vec<i32>,
    /// The zone that every time is moved into, if it has a name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone: Option<Zone>,
    /// Whether a new offset may be summer time. If not, it is always moved into the most frequent one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub heeds_summer: bool,
    /// The first of the hundred years that those of two digits are among. With none, it is 1969.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_year: Option<i16>,
}

impl Clock {
    /// `moment` in its century, and on the clock that the hours of training were on. `None` if only a zone's name
    /// could say what that clock showed.
    pub(crate) fn settle(&self, moment: Moment) -> Option<Moment> {
        let moment = self.in_century(moment);
        if let Some(zone) = &self.zone {
            return Some(zone.of(moment));
        }
        let Some(new) = moment.offset.filter(|offset| !self.offsets.contains(offset)) else {
            return Some(moment);
        };
        match self.offsets[..] {
            _ if !self.heeds_summer => Some(moment.at_offset(self.usual_offset())),
            [] => Some(Moment { offset: None, ..moment }),
            // UTC has no summer time.
            [only] if only.abs_diff(new) == HOUR && only != 0 && new != 0 => Some(moment),
            [only] => Some(moment.at_offset(only)),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn in_century(&self, moment: Moment) -> Moment {
        self.first_year
            .filter(|_| moment.has_short_year)
            .map_or(moment, |first| moment.in_years_from(first))
    }

    /// The days since 1970 began, of a settled moment. One with no offset has the most frequent.
    pub(crate) fn trend(&self, moment: Moment) -> f64 {
        (moment.wall - i64::from(moment.offset.unwrap_or(self.usual_offset()))) as f64
            / DAY_SECONDS as f64
    }

    /// The time on its clock that a trend of so many `days` stands for.
    pub(crate) fn at(&self, days: f64) -> Option<DateTime> {
        self.moment_at(days).civil()
    }

    /// The same as a moment, to show.
    pub fn moment_at(&self, days: f64) -> Moment {
        let instant = Moment::new((days * DAY_SECONDS as f64).round() as i64, Some(0));
        let local = self
            .zone
            .as_ref()
            .map_or(instant.at_offset(self.usual_offset()), |zone| zone.of(instant));
        Moment { offset: None, ..local }
    }

    pub(crate) fn read(&self, text: &str) -> Option<Moment> {
        match read_date(text) {
            Some(spelt) => spelt.in_order(self.order),
            None => read_serial(text.parse().ok()?),
        }
    }

    fn usual_offset(&self) -> i32 {
        self.offsets.first().copied().unwrap_or(0)
    }
}

/// A cycle of a date column, which becomes a text column `NAME.part`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DatePart {
    /// `00` to `23`.
    Hour,
    /// `Mon` to `Sun`.
    Weekday,
    /// `Jan` to `Dec`.
    Month,
}

impl DatePart {
    pub(crate) const ALL: [Self; 3] = [Self::Hour, Self::Weekday, Self::Month];

    /// What follows the column's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hour => "hour",
            Self::Weekday => "weekday",
            Self::Month => "month",
        }
    }

    /// Its levels, in the order of time.
    pub fn levels(self) -> &'static [&'static str] {
        match self {
            Self::Hour => &HOURS,
            Self::Weekday => &WEEKDAYS,
            Self::Month => &MONTHS,
        }
    }

    /// The position of each level once they are sorted by name, and then that of a missing value.
    pub(crate) fn ranks(self) -> Vec<usize> {
        let names = self.levels();
        let rank = |name| names.iter().filter(|&other| other < name).count();
        names.iter().map(rank).chain([names.len()]).collect()
    }

    /// The position of `time` among the levels.
    pub(crate) fn of(self, time: DateTime) -> usize {
        match self {
            Self::Hour => time.hour() as usize,
            Self::Weekday => time.weekday().to_monday_zero_offset() as usize,
            Self::Month => time.month() as usize - 1,
        }
    }

    /// Whether the times from `first` to `last` touch two whole cycles. Times of day with no date
    /// are from any number of days.
    pub(crate) fn is_covered(self, first: DateTime, last: DateTime) -> bool {
        let days = last.date().duration_since(first.date()).as_hours() / 24;
        match self {
            Self::Hour => {
                24 * days + i64::from(last.hour() - first.hour()) + 1 >= 48
                    || (days == 0 && first.year() == 1970)
            }
            Self::Weekday => days + 1 >= 14,
            Self::Month => {
                12 * i32::from(last.year() - first.year())
                    + i32::from(last.month() - first.month())
                    + 1
                    >= 24
            }
        }
    }
}
