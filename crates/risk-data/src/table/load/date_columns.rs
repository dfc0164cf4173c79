//! A table's date columns, turned into a trend and the levels of their cycles.

use jiff::civil::DateTime;

use crate::schema::Origin;
use crate::store::Store;
use crate::time::{Calendar, Clock, DatePart, Moment, century};
use crate::{DataError, Schema};

/// One date column, and what its moments show.
struct Dates {
    cell: usize,
    clock: Clock,
    parts: Vec<DatePart>,
    /// Its first and last year, if some had two digits.
    short_years: Option<[i16; 2]>,
}

impl Dates {
    /// The column's `clock` has all that was known before it was read.
    fn survey(store: &Store, cell: usize, mut clock: Clock) -> Result<Self, DataError> {
        let (mut short_years, mut long_walls) = ([0; 100], None::<[i64; 2]>);
        store.for_each_cell(cell, |_, slot| {
            let Some(moment) = Moment::unpacked(slot) else { return };
            if !moment.has_short_year {
                let wall = moment.wall;
                long_walls = Some(
                    long_walls.map_or([wall; 2], |[first, last]| [first.min(wall), last.max(wall)]),
                );
            } else if let Some(time) = moment.civil() {
                short_years[time.year() as usize % 100] += 1;
            }
        })?;
        let year = |wall: i64| Moment::new(wall, None).civil().map(DateTime::year);
        let by_long_years =
            long_walls.and_then(|[first, last]| Some(century::around(year(first)?, year(last)?)));
        clock.first_year = century::first_year(&short_years).or(by_long_years);

        let mut calendar = Calendar::default();
        store.for_each_cell(cell, |_, slot| {
            if let Some(moment) = settled(&clock, slot) {
                calendar.add(moment);
            }
        })?;
        clock.offsets = calendar.offsets();
        let span = calendar.span().filter(|_| short_years != [0; 100]);
        let short_years = span.map(|ends| ends.map(DateTime::year));
        Ok(Self { cell, clock, parts: calendar.parts(), short_years })
    }
}

/// Times were put into their zone as they were read, which leaves only their century.
fn settled(clock: &Clock, slot: f64) -> Option<Moment> {
    Moment::unpacked(slot).map(|moment| clock.in_century(moment))
}

/// Where a row's next code comes from.
enum CodeSource {
    /// The row's own code at this position, moved by so many levels.
    Text { position: usize, shift: u32 },
    /// A part of the date column at this position, with the code of each level and then of a missing value.
    Part { date: usize, part: DatePart, codes: Vec<u32> },
}

/// Turns the moments in each date column of `schema` into its trend, and adds its parts after it.
/// So too for the `other` cell with its clock, which gets no parts. Returns the years that each column
/// was taken to cover, if some had two digits.
pub(crate) fn expand_dates(
    schema: &mut Schema,
    store: &mut Store,
    other: Option<(usize, Clock)>,
) -> Result<Vec<(String, [i16; 2])>, DataError> {
    let (mut all_dates, mut sources, mut short_years) = (Vec::new(), Vec::new(), Vec::new());
    let [mut numbers, mut texts] = [0; 2];
    let [mut levels, mut added] = [0; 2];
    for mut column in std::mem::take(&mut schema.columns) {
        let mut parts = Vec::new();
        if let Origin::Date(clock) = &mut column.origin {
            let dates = Dates::survey(store, numbers, clock.clone())?;
            clock.clone_from(&dates.clock);
            for &part in &dates.parts {
                let (own, positions) = (column.part(part), part.ranks().into_iter());
                let codes = positions.map(|position| (levels + added + position) as u32).collect();
                sources.push(CodeSource::Part { date: all_dates.len(), part, codes });
                added += own.width();
                parts.push(own);
            }
            short_years.extend(dates.short_years.map(|years| (column.name.clone(), years)));
            all_dates.push(dates);
        }
        if column.levels.is_some() {
            sources.push(CodeSource::Text { position: texts, shift: added as u32 });
            texts += 1;
            levels += column.width();
        } else {
            numbers += 1;
        }
        schema.columns.push(column);
        schema.columns.append(&mut parts);
    }
    if added > 0 {
        store.rebuild_codes(|batch, row, codes| {
            codes.extend(sources.iter().map(|source| match source {
                CodeSource::Text { position, shift } => batch.codes_of(row)[*position] + shift,
                CodeSource::Part { date, part, codes } => {
                    let Dates { cell, clock, .. } = &all_dates[*date];
                    let time = settled(clock, batch.numbers[[row, *cell]]).and_then(Moment::civil);
                    codes[time.map_or(codes.len() - 1, |time| part.of(time))]
                }
            }));
        })?;
    }
    all_dates.extend(other.map(|(cell, clock)| Dates::survey(store, cell, clock)).transpose()?);
    all_dates.iter().try_for_each(|Dates { cell, clock, .. }| {
        store.map_cells(*cell, |slot| {
            settled(clock, slot).map_or(f64::NAN, |moment| clock.trend(moment))
        })
    })?;
    Ok(short_years)
}
