//! Lengths of time as people and programs write them.

/// Each unit's spellings, and its seconds.
const UNITS: [(&[&str], f64); 6] = [
    (&["w", "wk", "week", "weeks"], 604_800.0),
    (&["d", "day", "days"], 86_400.0),
    (&["h", "hr", "hrs", "hour", "hours"], 3600.0),
    (&["m", "min", "mins", "minute", "minutes"], 60.0),
    (&["s", "sec", "secs", "second", "seconds"], 1.0),
    (&["ms"], 1e-3),
];

/// The unit that a column of durations has.
pub(crate) const SECONDS: &str = "s";

/// The seconds in text such as `2h 50m`, `PT2H50M`, `0 days 02:50:00`, `27:15:00` or `1:23.45`.
pub(crate) fn read_duration(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['-', '−']).unwrap_or(text);
    let sign = if unsigned.len() < text.len() { -1.0 } else { 1.0 };
    if let Some(iso) = unsigned.strip_prefix('P') {
        // Before the T, an M is a month, which has no fixed length.
        let (days, time) = iso.split_once('T').unwrap_or((iso, ""));
        let (seconds, rest) =
            read_amounts(&format!("{days}{time}")).map(|(seconds, rest)| (seconds, rest.len()))?;
        return (rest == 0 && !days.contains('M')).then_some(sign * seconds);
    }
    match read_amounts(unsigned) {
        Some((seconds, "")) => Some(sign * seconds),
        // In "-1 days +23:00:00", as Python writes it, the sign is that of the days alone.
        Some((seconds, clock)) => Some(sign * seconds + read_clock(clock.trim_start_matches('+'))?),
        // 17:23 could be hours or minutes.
        None if unsigned.matches(':').count() == 1 && !is_minutes_and_seconds(unsigned) => None,
        None => Some(sign * read_clock(unsigned)?),
    }
}

/// Whether a duration could as well be a time of day.
pub(crate) fn is_like_time_of_day(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit() || b":.,".contains(&byte))
        && !is_minutes_and_seconds(text)
        && !(text.starts_with("0:") && text.contains('.'))
        && read_clock(text).is_some_and(|seconds| seconds <= 86_400.0)
}

/// The seconds in the amounts that `text` starts with, in falling units, and what follows them.
fn read_amounts(mut text: &str) -> Option<(f64, &str)> {
    let (mut total, mut last) = (None, f64::INFINITY);
    loop {
        let rest = text.trim_start_matches(|next: char| next.is_ascii_digit() || next == '.');
        let number = &text[..text.len() - rest.len()];
        let rest = rest.trim_start();
        let after = rest.trim_start_matches(|next: char| next.is_ascii_alphabetic());
        let word = &rest[..rest.len() - after.len()];
        let unit = UNITS
            .iter()
            .find(|(names, _)| names.iter().any(|name| name.eq_ignore_ascii_case(word)));
        let (Ok(number), Some(&(_, seconds))) =
            (number.parse::<f64>(), unit.filter(|unit| unit.1 < last))
        else {
            return total.map(|total| (total, text));
        };
        (total, last) = (Some(total.unwrap_or(0.0) + number * seconds), seconds);
        text = after.trim_start_matches([' ', ',']);
    }
}

/// Only seconds have a fraction.
fn is_minutes_and_seconds(text: &str) -> bool {
    text.matches(':').count() == 1 && text.contains(['.', ','])
}

/// The seconds in `h:mm`, `h:mm:ss` or `m:ss.f`.
fn read_clock(text: &str) -> Option<f64> {
    let (first, rest) = text.split_once(':')?;
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || b":.,".contains(&byte));
    let first = f64::from(first.parse::<u32>().ok().filter(|_| is_plain)?);
    let sixtieths = |field: &str| {
        let has_two_digits = field.find(['.', ',']).unwrap_or(field.len()) == 2;
        field
            .replace(',', ".")
            .parse::<f64>()
            .ok()
            .filter(|&number| has_two_digits && number < 60.0)
    };
    Some(match rest.split_once(':') {
        Some((minutes, seconds)) => {
            3600.0 * first + 60.0 * sixtieths(minutes)? + sixtieths(seconds)?
        }
        None if is_minutes_and_seconds(text) => 60.0 * first + sixtieths(rest)?,
        None => 3600.0 * first + 60.0 * sixtieths(rest)?,
    })
}
