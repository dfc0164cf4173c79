//! Which century a year of two digits is in.

/// Until a column shows better, such years are taken to start here.
pub(crate) const USUAL_FIRST_YEAR: i16 = 1969;

/// The median year of a column is no later than this.
const LATEST_MEDIAN: i16 = 2035;

/// The year that ends as `year` does, among the hundred from `first` on.
pub(crate) fn within(first: i16, year: i16) -> i16 {
    first + (year - first).rem_euclid(100)
}

/// The first of the hundred years that have these two in their middle.
pub(crate) fn around(first: i16, last: i16) -> i16 {
    (first + last - 99) / 2
}

/// The first of a hundred years that start within the widest gap between those that have `counts`, by their last
/// two digits.
pub(crate) fn first_year(counts: &[usize; 100]) -> Option<i16> {
    let count = |year: i16| counts[year as usize % 100];
    let years: Vec<i16> =
        (LATEST_MEDIAN - 99..=LATEST_MEDIAN).filter(|&year| count(year) > 0).collect();
    // Each year, after the one before it. Of equal gaps, the earliest wins.
    let before = years.last().map(|last| last - 100).into_iter().chain(years.iter().copied());
    let (last, first) =
        before.zip(years.iter().copied()).min_by_key(|(last, first)| last - first)?;
    let (total, mut passed) = (counts.iter().sum::<usize>(), 0);
    let median = (first..first + 100).find(|&year| {
        passed += count(year);
        2 * passed >= total
    })?;
    Some(around(first, last + 100) - if median > LATEST_MEDIAN { 100 } else { 0 })
}
