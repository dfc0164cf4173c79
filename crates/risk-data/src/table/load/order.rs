//! Whether a table's rows are in order of time.

use super::lines::Lines;
use crate::error::shortened;
use crate::schema::{Origin, TimeColumn};
use crate::store::{Record, Store};
use crate::table::parse::plan::Plan;
use crate::table::sniff::changes::Changes;
use crate::table::sniff::names::is_period_name;
use crate::{CellError, ColumnError, DataError, RowOrder, Schema};

/// Some column is in order within its runs by chance, unless they hold this many changes.
const LEAST_CHANGES_IN_RUNS: usize = 20;

/// Runs are looked for in about this many rows, from all over the table.
const SEARCHED_ROWS: usize = 1 << 16;

/// How the values in one cell of every row run.
#[derive(Default)]
struct Timeline {
    changes: Changes,
    /// The changes that go back to the first row's value.
    restarts: Changes,
    first_missing: Option<usize>,
    /// Times of day alone say nothing of the order of the days.
    has_days: bool,
}

impl Timeline {
    fn of(store: &Store, cell: usize) -> Result<Self, DataError> {
        let mut line = Self::default();
        let [mut first, mut last] = [f64::NAN; 2];
        store.for_each_cell(cell, |row, time| {
            if time.is_nan() {
                line.first_missing.get_or_insert(row);
                return;
            }
            if first.is_nan() {
                first = time;
            }
            line.changes.note(last, time);
            if time == first {
                line.restarts.note(last, time);
            }
            line.has_days |= time.floor() != 0.0;
            last = time;
        })?;
        Ok(line)
    }

    /// Whether they go through the same times again and again, as in a panel whose key was not read.
    fn starts_over(&self) -> bool {
        let Self { changes, restarts, .. } = *self;
        let explained = (changes.rises + restarts.falls).max(changes.falls + restarts.rises);
        changes.count() >= 8 && changes.may_be_in_order() && changes.has_share(explained)
    }
}

/// The changes in a time between neighbours that agree in some other column.
#[derive(Clone, Default)]
struct Runs {
    changes: Changes,
    /// The rows that are in a run of two or more.
    rows: usize,
    is_open: bool,
}

/// The first column whose runs hold most of the rows, with the time in `cell` in order within them.
fn panel_key(schema: &Schema, store: &Store, cell: usize) -> Result<Option<String>, DataError> {
    let numbers = schema.lifted.iter().map(|_| None).chain(schema.numbers().map(Some));
    let name = |column: Option<&crate::schema::Column>| {
        let own = column.filter(|column| !matches!(column.origin, Origin::Part(_)));
        own.map(|column| column.name.clone())
    };
    let names: Vec<Option<String>> = (schema.texts().map(Some).chain(numbers).map(name))
        .chain(schema.targets.iter().cloned().map(Some))
        .collect();
    let mut all_runs = vec![Runs::default(); names.len()];
    let (mut buffer, mut rows) = (Record::default(), 0);
    let batches = 0..store.rows.div_ceil(store.batch_rows);
    for index in batches.step_by(store.rows.div_ceil(SEARCHED_ROWS)) {
        let batch = store.read(index, &mut buffer)?;
        let is_number = cell < store.layout.numbers;
        let Some(times) = (if is_number { Some(batch.numbers.column(cell)) } else { batch.labels })
        else {
            break;
        };
        let cells = |row: usize| {
            let codes = batch.codes_of(row).iter().map(|&code| f64::from(code));
            codes.chain(batch.numbers.row(row).into_iter().chain(batch.targets.row(row)).copied())
        };
        rows += batch.rows();
        for row in 1..batch.rows() {
            for (runs, (last, next)) in all_runs.iter_mut().zip(cells(row - 1).zip(cells(row))) {
                if last == next {
                    runs.rows += if runs.is_open { 1 } else { 2 };
                    runs.changes.note(times[row - 1], times[row]);
                }
                runs.is_open = last == next;
            }
        }
    }
    let is_key = |runs: &Runs| {
        2 * runs.rows > rows
            && runs.changes.count() >= LEAST_CHANGES_IN_RUNS
            && runs.changes.is_in_order()
    };
    Ok(all_runs.iter().zip(names).find_map(|(runs, name)| name.filter(|_| is_key(runs))))
}

/// If the rows are in order of the time in `cell`: the key of the panel that they are, if one shows.
fn order_of(
    schema: &Schema,
    store: &Store,
    cell: usize,
    line: &Timeline,
) -> Result<Option<Option<String>>, DataError> {
    if line.changes.is_in_order() {
        return Ok(Some(None));
    }
    let key = panel_key(schema, store, cell)?;
    Ok((key.is_some() || line.starts_over()).then_some(key))
}

/// The time that the caller named, which was read into `slot`.
pub(crate) fn named_time(
    schema: &Schema,
    store: &Store,
    lines: &Lines,
    slot: usize,
) -> Result<TimeColumn, DataError> {
    let name = lines.plan.name_of(slot).to_owned();
    if lines.plan.slots[slot].1.has_levels() {
        return Err(ColumnError::NotATime(shortened(&name)).into());
    }
    let number = schema.numbers().position(|column| column.name == name);
    let cell = number.unwrap_or(store.layout.width() - 1);
    let line = Timeline::of(store, cell)?;
    if let Some(row) = line.first_missing
        && order_of(schema, store, cell, &line)?.is_none()
    {
        return Err(CellError::MissingTime {
            place: lines.place_of(row),
            column: shortened(&name),
        }
        .into());
    }
    Ok(TimeColumn { name, number, is_date: lines.plan.slots[slot].1.is_date(), is_named: true })
}

/// The first date by which the rows are in order: a feature, or else the one in the `spare` slot.
pub(crate) fn found_time(
    schema: &Schema,
    store: &Store,
    plan: &Plan,
    spare: Option<usize>,
) -> Result<(Option<TimeColumn>, Option<RowOrder>), DataError> {
    let mut dates = Vec::new();
    for (number, column) in schema.numbers().enumerate() {
        if matches!(column.origin, Origin::Date(_)) {
            dates.push((Some(number), &*column.name));
        }
    }
    if let Some(slot) = spare.filter(|&slot| plan.slots[slot].1.is_date()) {
        dates.push((None, plan.name_of(slot)));
    }
    let mut unordered = None;
    for (number, name) in dates {
        let cell = number.unwrap_or(store.layout.width() - 1);
        let line = Timeline::of(store, cell)?;
        if !line.has_days || line.changes.count() == 0 {
            continue;
        }
        if let Some(within) = order_of(schema, store, cell, &line)? {
            let time = TimeColumn { name: name.to_owned(), number, is_date: true, is_named: false };
            return Ok((Some(time), Some(RowOrder::Dated { column: name.to_owned(), within })));
        }
        if number.is_some() {
            unordered.get_or_insert_with(|| RowOrder::Unordered(name.to_owned()));
        }
    }
    for (number, column) in schema.numbers().enumerate() {
        if unordered.is_none()
            && is_period_name(&column.name)
            && !matches!(column.origin, Origin::Date(_))
        {
            let line = Timeline::of(store, number)?;
            // Half of the changes between only two values go back to the first.
            let has_several = line.changes.count() > 2 * line.restarts.count() + 1;
            if has_several && order_of(schema, store, number, &line)?.is_some() {
                return Ok((None, Some(RowOrder::Counted(column.name.clone()))));
            }
        }
    }
    Ok((None, unordered))
}
