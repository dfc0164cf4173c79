//! Dates and times as people write them.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::Moment;
use super::century::{self, USUAL_FIRST_YEAR};
use super::moment::DAY_SECONDS;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const FILLERS: [&str; 13] =
    ["t", "at", "of", "st", "nd", "rd", "th", "年", "月", "日", "년", "월", "일"];

/// Each zone's hours ahead of UTC.
const ZONES: [(&str, i32); 18] = [
    ("z", 0),
    ("utc", 0),
    ("gmt", 0),
    ("wet", 0),
    ("bst", 1),
    ("cet", 1),
    ("cest", 2),
    ("eet", 2),
    ("eest", 3),
    ("jst", 9),
    ("est", -5),
    ("edt", -4),
    ("cst", -6),
    ("cdt", -5),
    ("mst", -7),
    ("mdt", -6),
    ("pst", -8),
    ("pdt", -7),
];

/// The spreadsheet serials of 1927 to 2119. Smaller numbers are likelier to be years or counts of days.
const SERIALS: std::ops::Range<f64> = 10_000.0..80_000.0;
const SERIAL_OF_1970: f64 = 25_569.0;
const SERIAL_OF_NEVER: f64 = 2_958_465.0;

/// The Unix times of 1980 to 2099, in seconds.
const UNIX_SECONDS: std::ops::Range<f64> = 315_532_800.0..4_102_444_800.0;

/// How to read a date such as 01/02/03.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum DateOrder {
    /// Day, month, year.
    #[serde(rename = "dmy")]
    DayFirst,
    /// Month, day, year.
    #[serde(rename = "mdy")]
    MonthFirst,
    /// Year, month, day.
    #[serde(rename = "ymd")]
    YearFirst,
}

/// What the text of a date says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spelt {
    Plain(Moment),
    /// Three numbers that do not start with a year of four digits, as each order reads them.
    Numbers {
        day_first: Option<Moment>,
        month_first: Option<Moment>,
        year_first: Option<Moment>,
    },
}

impl Spelt {
    /// The moment, if it is one in this `order`. With none, every order must agree.
    pub(crate) fn in_order(self, order: Option<DateOrder>) -> Option<Moment> {
        match (self, order) {
            (Self::Plain(moment), _) => Some(moment),
            (Self::Numbers { day_first, .. }, Some(DateOrder::DayFirst)) => day_first,
            (Self::Numbers { month_first, .. }, Some(DateOrder::MonthFirst)) => month_first,
            (Self::Numbers { year_first, .. }, Some(DateOrder::YearFirst)) => year_first,
            (Self::Numbers { day_first, month_first, .. }, None) => {
                match (day_first, month_first) {
                    (Some(one), Some(other)) => (one == other).then_some(one),
                    _ => day_first.or(month_first),
                }
            }
        }
    }
}

/// A whole number, with its count of digits.
#[derive(Debug, Clone, Copy, Default)]
struct Field {
    value: i32,
    digits: usize,
}

/// The text that is still to be read.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn take(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.0) =
            self.0.split_at(self.0.find(|next| !is_wanted(next)).unwrap_or(self.0.len()));
        taken
    }

    fn skip(&mut self, marks: &[char]) -> bool {
        self.0.strip_prefix(marks).map(|rest| self.0 = rest).is_some()
    }

    fn field(&mut self) -> Option<Field> {
        let digits = self.take(|next| next.is_ascii_digit());
        Some(Field { value: digits.parse().ok()?, digits: digits.len() })
    }

    /// The seconds in `hours` and what follows them.
    fn time_of_day(&mut self, hours: i32) -> Option<i64> {
        let sixtieths = |cursor: &mut Self| {
            cursor.field().filter(|field| field.digits == 2 && field.value <= 60)
        };
        let minutes = sixtieths(self).filter(|field| field.value < 60)?.value;
        let seconds = if self.skip(&[':']) { sixtieths(self)?.value } else { 0 };
        if self.skip(&['.', ',']) {
            self.take(|next| next.is_ascii_digit());
        }
        (hours < 24 || (hours, minutes, seconds) == (24, 0, 0))
            .then(|| i64::from(3600 * hours + 60 * minutes + seconds))
    }

    /// The seconds in an offset such as 02, 0200 or 02:00.
    fn offset(&mut self) -> Option<i32> {
        let Field { value, digits } = self.field()?;
        let (hours, minutes) = match digits {
            4 => (value / 100, value % 100),
            1 | 2 if self.skip(&[':']) => (value, self.field()?.value),
            1 | 2 => (value, 0),
            _ => return None,
        };
        (hours <= 14 && [0, 15, 30, 45].contains(&minutes)).then(|| 3600 * hours + 60 * minutes)
    }
}

/// The pieces of a date, as they were found.
#[derive(Debug, Default)]
struct Pieces {
    fields: [Field; 3],
    count: usize,
    month: Option<i32>,
    is_quarter: bool,
    seconds: Option<i64>,
    offset: Option<i32>,
    has_dots: bool,
    has_dashes: bool,
}

impl Pieces {
    fn of(text: &str) -> Option<Self> {
        let (mut pieces, mut cursor) = (Self::default(), Cursor(text));
        while let Some(next) = cursor.0.chars().next() {
            match next {
                '0'..='9' => pieces.add_number(&mut cursor)?,
                '+' | '-' | '−' if pieces.seconds.is_some() => {
                    cursor.skip(&[next]);
                    pieces.offset = Some(cursor.offset()? * if next == '+' { 1 } else { -1 });
                }
                // A zone's name in brackets only repeats its offset.
                '[' | '(' if pieces.offset.is_some() => break,
                ' ' | ',' | '.' | '-' | '/' | '\u{a0}' | '\u{202f}' => {
                    cursor.skip(&[next]);
                    pieces.has_dots |= next == '.';
                    pieces.has_dashes |= next == '-' || next == '/';
                }
                _ => pieces.add_word(cursor.take(char::is_alphabetic), &mut cursor)?,
            }
        }
        Some(pieces)
    }

    fn add_number(&mut self, cursor: &mut Cursor) -> Option<()> {
        let field = cursor.field()?;
        let is_after_compact_date = self.count == 1 && self.fields[0].digits == 8;
        if field.digits <= 2 && self.seconds.is_none() && cursor.skip(&[':']) {
            self.seconds = Some(cursor.time_of_day(field.value)?);
        } else if is_after_compact_date && [4, 6].contains(&field.digits) {
            let time = field.value * if field.digits == 4 { 100 } else { 1 };
            let [hours, minutes, seconds] = [time / 10_000, time / 100 % 100, time % 100];
            let is_valid = hours < 24 && minutes < 60 && seconds < 60;
            self.seconds =
                Some(is_valid.then(|| i64::from(3600 * hours + 60 * minutes + seconds))?);
        } else {
            *self.fields.get_mut(self.count)? = field;
            self.count += 1;
        }
        Some(())
    }

    fn add_word(&mut self, word: &str, cursor: &mut Cursor) -> Option<()> {
        let is = |known: &str| known.eq_ignore_ascii_case(word);
        let starts = |known: &&str| word.len() >= 3 && known.get(..word.len()).is_some_and(is);
        if FILLERS.into_iter().any(is) || WEEKDAYS.iter().any(starts) {
            self.has_dashes |= !word.is_ascii();
        } else if let Some(&(_, hours)) = ZONES.iter().find(|(zone, _)| is(zone)) {
            self.offset = Some(3600 * hours);
        } else if is("am") || is("pm") {
            let time = self.seconds.filter(|&seconds| seconds < 13 * 3600)? % (DAY_SECONDS / 2);
            self.seconds = Some(time + if is("pm") { DAY_SECONDS / 2 } else { 0 });
        } else if is("q") {
            let quarter = cursor.field().filter(|field| (1..=4).contains(&field.value))?;
            self.month = Some(3 * quarter.value - 2);
            self.is_quarter = true;
        } else if self.month.replace(1 + MONTHS.iter().position(starts)? as i32).is_some() {
            return None;
        }
        Some(())
    }

    fn moment(&self, year: Field, month: i32, day: i32) -> Option<Moment> {
        let has_short_year = year.digits == 2;
        let year = match year.digits {
            4 => year.value,
            2 => century::within(USUAL_FIRST_YEAR, year.value as i16).into(),
            _ => return None,
        };
        let date = Date::new(year as i16, month.try_into().ok()?, day.try_into().ok()?).ok()?;
        ((1000..3000).contains(&year) || year == 9999).then(|| Moment {
            has_short_year,
            ..Moment::on(date, self.seconds.unwrap_or(0), self.offset)
        })
    }
}

/// The date, time of day, or both that `text` spells. A month or a quarter stands for its first day.
pub(crate) fn read_date(text: &str) -> Option<Spelt> {
    let pieces = Pieces::of(text).filter(|_| text.len() <= 80)?;
    let is_year = |field: Field| field.digits == 4;
    let moment = match (pieces.month, &pieces.fields[..pieces.count]) {
        (None, []) => Some(Moment::new(pieces.seconds? % DAY_SECONDS, None)),
        (Some(month), &[year]) if is_year(year) => pieces.moment(year, month, 1),
        (Some(month), &[year, day]) if is_year(year) => pieces.moment(year, month, day.value),
        (Some(month), &[day, year]) => pieces.moment(year, month, day.value),
        (None, &[Field { value, digits: 8 }]) if pieces.seconds.is_some() => pieces.moment(
            Field { value: value / 10_000, digits: 4 },
            value / 100 % 100,
            value % 100,
        ),
        (None, &[year, month] | &[month, year])
            if is_year(year) && pieces.has_dashes && month.digits <= 2 =>
        {
            pieces.moment(year, month.value, 1)
        }
        (None, &[year, month, day]) if is_year(year) => pieces.moment(year, month.value, day.value),
        // 1.2.10 is a version.
        (None, &[first, second, last])
            if is_year(last) || pieces.has_dashes || (pieces.has_dots && second.digits == 2) =>
        {
            let day_first = pieces.moment(last, second.value, first.value);
            let month_first = pieces.moment(last, first.value, second.value);
            let year_first = pieces.moment(first, second.value, last.value);
            return day_first.or(month_first).or(year_first).map(|_| Spelt::Numbers {
                day_first,
                month_first,
                year_first,
            });
        }
        _ => None,
    };
    moment.map(Spelt::Plain)
}

/// Whether `text` is meant as a date or a time, even if it gives no day, as "Jan 5" and 31/02/2021 do not.
pub(crate) fn looks_like_date(text: &str) -> bool {
    let Some(pieces) = Pieces::of(text) else { return false };
    let is_day = |field: &Field| (1..=31).contains(&field.value);
    match &pieces.fields[..pieces.count] {
        // "Q1 20" may as well be a code.
        [_, ..] if pieces.month.is_some() && !pieces.is_quarter => true,
        [year, a, b] | [a, b, year] if year.digits == 4 => {
            is_day(a) && is_day(b) && a.value.min(b.value) <= 12
        }
        _ => read_date(text).is_some(),
    }
}

/// The moment that `number` stands for as Unix time: in seconds, or their thousandths, millionths or billionths.
pub(crate) fn read_unix(number: f64) -> Option<Moment> {
    let mut readings = [1.0, 1e3, 1e6, 1e9].into_iter().map(|unit| number / unit);
    let seconds = readings.find(|seconds| UNIX_SECONDS.contains(seconds))?;
    Some(Moment::new(seconds as i64, Some(0)))
}

/// The date that `number` stands for: as Unix time, as a spreadsheet's serial or as 20210131.
pub(crate) fn read_serial(number: f64) -> Option<Moment> {
    if let Some(moment) = read_unix(number) {
        return Some(moment);
    }
    if SERIALS.contains(&number) || number.floor() == SERIAL_OF_NEVER {
        let wall = ((number - SERIAL_OF_1970) * DAY_SECONDS as f64).round() as i64;
        return Some(Moment::new(wall, None));
    }
    let digits = Some(number as i32).filter(|&digits| f64::from(digits) == number)?;
    let year = Field { value: (digits / 10_000).min(10_000), digits: 4 };
    Pieces::default().moment(year, digits / 100 % 100, digits % 100)
}
