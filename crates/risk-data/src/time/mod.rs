//! Dates and times: how they are written, and the features that they become.

mod clock;
mod columns;
mod moment;
mod spelling;

pub use clock::{Clock, DatePart};
pub(crate) use columns::expand_dates;
pub use moment::Moment;
pub use spelling::DateOrder;
pub(crate) use spelling::{MONTHS, Spelt, WEEKDAYS, read_date, read_serial, read_unix};
