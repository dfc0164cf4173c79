//! Turns the arrays of a Parquet or Arrow table into blocks. Text in them is read as any cell is.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type};
use arrow_array::{Array, ArrayRef};

use super::block::Block;
use super::cells::{read_cell, summarise};
use super::evidence::EdgeRow;
use super::nines::is_nines;
use super::pipeline;
use super::plan::{CHUNK_BYTES, Kind, Plan};
use crate::error::shortened;
use crate::source::ColumnType;
use crate::source::typed::{Typed, TypedCell, cells_of, filtered};
use crate::table::sniff::looks::is_total_label;
use crate::text::missing_numbers;
use crate::time::Moment;
use crate::{ColumnError, DataError};

/// Some rows of the arrays for each slot and then each kept column, and the position of the first in the table.
struct Piece {
    arrays: Arc<[ArrayRef]>,
    rows: Range<usize>,
    first: usize,
}

/// Each piece spells out its levels afresh, so pieces are large where there is room.
fn piece_bytes(plan: &Plan) -> usize {
    (plan.batch_bytes / 4).clamp(CHUNK_BYTES, 4 * CHUNK_BYTES)
}

/// The rows in so many `bytes`.
fn rows_in(plan: &Plan, bytes: usize) -> usize {
    (bytes / (8 * (plan.slots.len() + plan.kept.len()).max(1))).max(8)
}

fn columns(plan: &Plan) -> Vec<usize> {
    plan.slots.iter().map(|&(column, _)| column).chain(plan.kept.iter().copied()).collect()
}

pub(crate) fn head(table: &Typed, plan: &Plan) -> Result<Block, DataError> {
    let Some(arrays) =
        table.pass(columns(plan), plan.kept.len(), rows_in(plan, CHUNK_BYTES)).next_rows()?
    else {
        return Ok(Block::default());
    };
    let rows = 0..arrays[0].len().min(rows_in(plan, CHUNK_BYTES));
    convert(plan, Piece { arrays: arrays.into(), rows, first: 0 })
}

pub(crate) fn for_each_block<E: From<DataError> + Send>(
    table: &Typed,
    plan: &Plan,
    visit: impl FnMut(Block) -> Result<(), E> + Send,
) -> Result<(), E> {
    let (length, at_once) =
        (rows_in(plan, piece_bytes(plan)), plan.batch_bytes / piece_bytes(plan));
    let mut pass = Some(table.pass(columns(plan), plan.kept.len(), at_once * length));
    let (mut arrays, mut unread, mut first): (Arc<[ArrayRef]>, _, _) = (Arc::default(), 0..0, 0);
    let next_batch = || {
        while unread.is_empty() {
            match pass.as_mut().map(|pass| pass.next_rows()).transpose() {
                Ok(Some(Some(next))) => (unread, arrays) = (0..next[0].len(), next.into()),
                Ok(_) => return Vec::new(),
                Err(error) => {
                    pass = None;
                    return vec![Err(error)];
                }
            }
        }
        let pieces = (0..at_once).map_while(|_| {
            let rows = unread.start..unread.end.min(unread.start + length);
            unread.start = rows.end;
            first += rows.len();
            (!rows.is_empty())
                .then(|| Ok(Piece { arrays: Arc::clone(&arrays), first: first - rows.len(), rows }))
        });
        pieces.collect()
    };
    pipeline::for_each_block(0, next_batch, |piece| convert(plan, piece), visit)
}

/// A row's line is its number, counted from 1.
fn convert(plan: &Plan, Piece { arrays, rows, first }: Piece) -> Result<Block, DataError> {
    let width = plan.slots.len();
    let is_dropped = |line: usize| plan.dropped_rows.contains(&((first + line - 1) as u64));
    let lines: Vec<usize> = (1..=rows.len()).filter(|&line| !is_dropped(line)).collect();
    let mut block = Block { rows: lines.len(), lines: rows.len(), ..Block::default() };
    let missing: Vec<f64> = missing_numbers(&plan.missing).collect();
    let mut values = vec![0.0; lines.len() * width];
    let arrays: Vec<ArrayRef> =
        arrays.iter().map(|array| array.slice(rows.start, rows.len())).collect();
    let cells_in = |position: usize| {
        cells_of(&arrays[position]).ok_or_else(|| {
            ColumnError::NestedColumn(shortened(&plan.names[columns(plan)[position]]))
        })
    };
    for (slot, &(_, kind)) in plan.slots.iter().enumerate() {
        let (array, own) = (&arrays[slot], &mut values[slot.min(lines.len() * width)..]);
        if kind.is_number() && lines.len() == rows.len() && copy_floats(array, own, width) {
            continue;
        }
        if kind.has_levels()
            && lines.len() == rows.len()
            && read_dictionary(plan, slot, array, own, &mut block)?
        {
            continue;
        }
        let (cells, is_truth) = (cells_in(slot)?, array.as_boolean_opt().is_some());
        for (value, &line) in own.iter_mut().step_by(width).zip(&lines) {
            *value = match cells(line - 1) {
                TypedCell::Number(number) if is_plain(kind, number) => number,
                TypedCell::Single(number)
                    if let number = widened(number, &missing)
                        && is_plain(kind, number) =>
                {
                    number
                }
                TypedCell::Single(number) if missing.iter().any(|&code| code as f32 == number) => {
                    f64::NAN
                }
                // Going through text rounds as reading the same digits from a text file does.
                TypedCell::Digits(digits)
                    if let Ok(number) = digits.parse()
                        && is_plain(kind, number) =>
                {
                    number
                }
                TypedCell::Whole(number)
                    if let Ok(number) = i64::try_from(number)
                        && is_plain(kind, number as f64) =>
                {
                    number as f64
                }
                // Times of day in training may have been durations.
                TypedCell::Digits(digits)
                    if kind == Kind::Date
                        && *plan.type_of(slot) == ColumnType::Duration
                        && let Ok(seconds @ 0.0..86_400.0) = digits.parse() =>
                {
                    Moment::new(seconds as i64, None).packed()
                }
                TypedCell::Text(truth) if is_truth && kind.is_number() => {
                    f64::from(truth == "true")
                }
                TypedCell::Moment(moment, _) | TypedCell::TimeOfDay(moment, _)
                    if kind.is_date() && (moment.is_never() || moment.is_in_range()) =>
                {
                    plan.dated(moment)
                }
                cell => read_cell(plan, slot, cell.spelt().trim(), line, &mut block)?,
            };
        }
    }
    let kept = (width..arrays.len()).map(cells_in).collect::<Result<Vec<_>, _>>()?;
    for line in lines.iter().filter(|_| plan.keeps_places) {
        block.kept.extend(kept.iter().map(|cells| cells(line - 1).written()));
        block.places.push((*line, 0..0));
    }
    let is_kept = (1..=rows.len()).map(|line| !is_dropped(line)).collect();
    block.kept_arrays = filtered(&arrays[width..], is_kept)
        .map_err(|error| DataError::damaged(plan.format.name(), error))?;
    block.values = values;
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || summarise(plan, &mut block),
    );
    let edge = |row: usize| {
        let values = block.slots_of(row, width).to_vec();
        let is_labelled = block.levels.iter().any(|(&slot, levels)| {
            let level = levels.levels.get(values[slot] as usize).filter(|_| !values[slot].is_nan());
            level.is_some_and(|level| level.count <= 2 && is_total_label(&level.first.value))
        });
        EdgeRow { line: lines[row], offset: (first + lines[row] - 1) as u64, values, is_labelled }
    };
    block.evidence.edges = lines.len().checked_sub(1).map(|last| [edge(0), edge(last)]);
    Ok(block)
}

/// Writes the codes of a short dictionary into the `slot`'s places in `values`, reading
/// each entry once. Returns false for any other array.
fn read_dictionary(
    plan: &Plan,
    slot: usize,
    array: &ArrayRef,
    values: &mut [f64],
    block: &mut Block,
) -> Result<bool, DataError> {
    let coded = array
        .as_dictionary_opt::<Int32Type>()
        .filter(|coded| coded.values().len() <= 4 * array.len());
    let Some((coded, entries)) = coded.and_then(|coded| Some((coded, cells_of(coded.values())?)))
    else {
        return Ok(false);
    };
    // The last is for null. No code is negative.
    let null = coded.values().len();
    let mut known = vec![-1.0; null + 1];
    let (keys, nulls) = (coded.keys().values(), coded.keys().nulls());
    for (row, (values, &key)) in values.chunks_mut(plan.slots.len()).zip(keys).enumerate() {
        let key = if nulls.is_some_and(|nulls| nulls.is_null(row)) { null } else { key as usize };
        if known[key] < 0.0 {
            let cell = if key == null { TypedCell::Missing } else { entries(key) };
            known[key] = read_cell(plan, slot, cell.spelt().trim(), row + 1, block)?;
        }
        values[0] = known[key];
    }
    Ok(true)
}

/// Copies an array of finite `f64` and nulls to every `step`-th of `values`. Returns false for any other.
fn copy_floats(array: &ArrayRef, values: &mut [f64], step: usize) -> bool {
    let Some(floats) = array.as_primitive_opt::<Float64Type>() else { return false };
    let mut is_infinite = false;
    for (values, &number) in values.chunks_mut(step).zip(floats.values()) {
        values[0] = number;
        is_infinite |= number.is_infinite();
    }
    if let Some(nulls) = array.nulls() {
        (!nulls.inner()).set_indices().for_each(|row| values[row * step] = f64::NAN);
    }
    !is_infinite
}

/// `number` in 64 bits. One that may stand for a missing value, as -99.9 and the `missing` ones do, becomes just that.
fn widened(number: f32, missing: &[f64]) -> f64 {
    let nines = (number < -9.0)
        .then(|| (f64::from(number) * 1e3).round() / 1e3)
        .filter(|&code| is_nines(code));
    missing
        .iter()
        .copied()
        .chain(nines)
        .find(|&code| code as f32 == number)
        .unwrap_or(number.into())
}

/// Whether a slot of this `kind` takes `number` as it is.
fn is_plain(kind: Kind, number: f64) -> bool {
    number.is_finite() && (kind.is_quantity() || (kind == Kind::Weight && number >= 0.0))
}
