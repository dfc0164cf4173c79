//! A time zone, by its name.

use std::str::FromStr;

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{AmbiguousOffset, TimeZone};
use serde::{Deserialize, Serialize};

use super::Moment;
use super::moment::QUARTER_HOUR;
use crate::DataError;
use crate::error::shortened;

/// A zone such as `Europe/Berlin` or `UTC`, or a fixed offset such as `+01:00`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Zone {
    name: String,
    rules: TimeZone,
}

impl Zone {
    /// How it is written.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is more than a fixed offset, and so says when summer time is.
    pub fn is_named(&self) -> bool {
        !self.name.starts_with(['+', '-'])
    }

    /// `moment` on this zone's clock. One with no offset is on that clock already.
    pub(crate) fn of(&self, moment: Moment) -> Moment {
        let rounded = |offset: jiff::tz::Offset| offset.seconds() / QUARTER_HOUR * QUARTER_HOUR;
        if let Some(own) = moment.offset {
            let Ok(instant) = Timestamp::from_second(moment.wall.saturating_sub(own.into())) else {
                return moment;
            };
            return moment.at_offset(rounded(self.rules.to_offset(instant)));
        }
        let Some(time) = moment.civil() else { return moment };
        let (AmbiguousOffset::Unambiguous { offset }
        | AmbiguousOffset::Gap { before: offset, .. }
        | AmbiguousOffset::Fold { before: offset, .. }) =
            self.rules.to_ambiguous_timestamp(time).offset();
        Moment { offset: Some(rounded(offset)), ..moment }
    }
}

impl FromStr for Zone {
    type Err = DataError;

    fn from_str(name: &str) -> Result<Self, DataError> {
        let rules = DateTimeParser::new()
            .parse_time_zone(name)
            .map_err(|_| DataError::UnknownZone(shortened(name)))?;
        Ok(Self { name: rules.iana_name().unwrap_or(name).to_owned(), rules })
    }
}

impl TryFrom<String> for Zone {
    type Error = DataError;

    fn try_from(name: String) -> Result<Self, DataError> {
        name.parse()
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.name
    }
}
