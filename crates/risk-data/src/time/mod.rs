//! Dates and times: how they are written, and the features that they become.

mod calendar;
pub(crate) mod century;
mod clock;
mod duration;
mod moment;
mod spelling;
mod zone;

pub use calendar::Calendar;
pub use clock::{Clock, DatePart};

pub(crate) use duration::{SECONDS, is_like_time_of_day, read_duration};
pub(crate) use moment::DAY_SECONDS;
pub use moment::Moment;
pub use spelling::DateOrder;
pub(crate) use spelling::{Spelt, looks_like_date, read_date, read_serial, read_unix};
pub use zone::Zone;
