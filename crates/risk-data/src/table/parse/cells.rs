//! From a cell's text to its slot's value, with a note in the block of anything odd.

use super::block::Block;
use super::dictionary::{CellSample, Tally};
use super::evidence::{Strays, Units};
use super::nines::Extremes;
use super::plan::{Kind, Plan};
use crate::error::shortened;
use crate::source::UNWORKED_FORMULA;
use crate::table::sniff::looks::{has_leading_zeros, is_band, is_code};
use crate::table::sniff::number::{Undecided, parse_number, parse_undecided};
use crate::table::sniff::units::split_unit;
use crate::text::{is_missing, missing_numbers};
use crate::time::{
    Moment, Spelt, is_like_time_of_day, read_date, read_duration, read_serial, read_unix,
};
use crate::{CellError, DataError, Decimal, Format, LineError};

/// A number, the code of a level within `block`, or NaN.
#[inline(always)]
pub(crate) fn read_cell(
    plan: &Plan,
    slot: usize,
    text: &str,
    line: usize,
    block: &mut Block,
) -> Result<f64, DataError> {
    match block.levels.get(&slot).and_then(|levels| levels.code_of(text)) {
        Some(code) => Ok(code as f64),
        None => read_new_cell(plan, slot, text, line, block),
    }
}

fn read_new_cell(
    plan: &Plan,
    slot: usize,
    text: &str,
    line: usize,
    block: &mut Block,
) -> Result<f64, DataError> {
    let kind = plan.slots[slot].1;
    let sample = || CellSample { line, slot, value: text.to_owned() };
    let value = match kind {
        Kind::Text | Kind::Label if text == "NA" && plan.is_missing(slot, text) => {
            block.evidence.slots_with_na.insert(slot);
            f64::NAN
        }
        _ if plan.is_missing(slot, text) => f64::NAN,
        _ if plan.format == Format::Xlsx && text == UNWORKED_FORMULA => {
            return Err(DataError::Line(
                line,
                LineError::Formula { column: shortened(plan.name_of(slot)) },
            ));
        }
        Kind::Duration => match read_duration(text) {
            Some(seconds) => seconds,
            None if plan.takes_seconds || text == "0" => read_number(plan, text, block, sample),
            None => {
                note_stray(block, sample());
                f64::NAN
            }
        },
        Kind::Date | Kind::DateOrNumber => read_moment(plan, slot, text, block, sample)
            .map_or(f64::NAN, |moment| plan.dated(moment)),
        Kind::UnixOrNumber => match written_number(text).and_then(read_unix) {
            Some(moment) => plan.dated(moment),
            None => {
                note_stray(block, sample());
                f64::NAN
            }
        },
        Kind::Text | Kind::Words | Kind::Code | Kind::Label => {
            block.levels.entry(slot).or_default().insert(Tally { count: 0, first: sample() }) as f64
        }
        Kind::Number | Kind::NumberOrCode | Kind::Weight => {
            if kind == Kind::NumberOrCode && has_leading_zeros(text) {
                block.evidence.padded_slots.insert(slot);
            }
            match text.strip_suffix('%').filter(|_| plan.shares.contains(&slot)) {
                Some(percent) => read_number(plan, &format!("{percent}e-2"), block, sample),
                None => read_number(plan, text, block, sample),
            }
        }
    };
    if kind == Kind::Weight && (value < 0.0 || is_missing(text, &plan.missing)) {
        return Err(CellError::InvalidCell {
            cell: plan.cell(&sample()),
            role: "a row weight, which is a number of zero or more",
        }
        .into());
    }
    if kind == Kind::Label && value.is_nan() {
        // Only the whole column can say whether NA is a label.
        block.evidence.missing_label.get_or_insert_with(sample);
    }
    Ok(value)
}

/// The number in `text`, or NaN, with a note in `block` of why not.
fn read_number(plan: &Plan, text: &str, block: &mut Block, sample: impl Fn() -> CellSample) -> f64 {
    let parse = |text: &str| match plan.decimal {
        Some(decimal) => parse_number(text, decimal).map_or(Undecided::Text, Undecided::Neutral),
        // A workbook's own numbers have points, so only the commas in its text are in doubt.
        None if plan.format == Format::Xlsx => match parse_undecided(text) {
            Undecided::Shows(Decimal::Comma, _) => Undecided::Text,
            parsed if text.contains(',') => parsed,
            _ => parse_number(text, Decimal::Point).map_or(Undecided::Text, Undecided::Neutral),
        },
        None => parse_undecided(text),
    };
    let mut parsed = parse(text);
    if let (Undecided::Text, Some((number, unit))) = (&parsed, split_unit(text)) {
        parsed = match parse(&number) {
            // These currencies never have three decimals.
            Undecided::Ambiguous if unit.contains(['$', '£', '¥', '₹']) && number.contains(',') => {
                parse_number(&number, Decimal::Point)
                    .map_or(Undecided::Ambiguous, Undecided::Neutral)
            }
            parsed => parsed,
        };
        if !matches!(parsed, Undecided::Text) {
            let own = Units { unit: unit.to_owned(), first: sample(), count: 1, other: None };
            match block.evidence.units.get_mut(&own.first.slot) {
                Some(known) => known.merge(own),
                None => drop(block.evidence.units.insert(own.first.slot, own)),
            }
        }
    }
    match parsed {
        Undecided::Neutral(number) => return number,
        Undecided::Shows(decimal, number) => {
            *if decimal == Decimal::Point {
                &mut block.evidence.marks.points
            } else {
                &mut block.evidence.marks.commas
            } += 1;
            return number;
        }
        Undecided::Ambiguous => drop(block.evidence.marks.ambiguous.get_or_insert_with(sample)),
        Undecided::Text => note_stray(block, sample()),
    }
    f64::NAN
}

/// The date in `text`, or a note in `block` of why there is none.
fn read_moment(
    plan: &Plan,
    slot: usize,
    text: &str,
    block: &mut Block,
    sample: impl Fn() -> CellSample,
) -> Option<Moment> {
    let spelt = read_date(text).map(|spelt| match spelt {
        // A workbook's days are fractions, so its 08:00 may be a hair short of that.
        Spelt::Plain(moment) if plan.format == Format::Xlsx && is_past_half(text) => {
            Spelt::Plain(Moment { wall: moment.wall + 1, ..moment })
        }
        spelt => spelt,
    });
    if let Some(spelt) = spelt {
        block.evidence.orders.note_spelling(slot, spelt);
    }
    let moment = match spelt {
        Some(spelt) if plan.date_order.is_none() => {
            block.evidence.orders.note(spelt, sample);
            return spelt.in_order(None);
        }
        Some(spelt) => spelt.in_order(plan.date_order),
        None => written_number(text).and_then(read_serial),
    };
    if moment.is_none() {
        note_stray(block, sample());
    }
    moment
}

/// Whether a time ends in half a second or more.
fn is_past_half(text: &str) -> bool {
    let fraction = text
        .rsplit_once('.')
        .filter(|(time, _)| time.contains(':'))
        .map_or("", |(_, fraction)| fraction);
    fraction.starts_with(['5', '6', '7', '8', '9'])
        && fraction.bytes().all(|byte| byte.is_ascii_digit())
}

/// A number that may stand for a date, with either decimal mark.
fn written_number(text: &str) -> Option<f64> {
    parse_number(&text.replace(',', "."), Decimal::Point)
}

fn note_stray(block: &mut Block, first: CellSample) {
    let dates = usize::from(read_date(&first.value).is_some());
    let labels = usize::from(is_band(&first.value) || is_code(&first.value));
    let durations = usize::from(read_duration(&first.value).is_some());
    let has_clear_duration = durations > 0 && !is_like_time_of_day(&first.value);
    let own = Strays { first, count: 1, dates, labels, durations, has_clear_duration };
    block
        .evidence
        .strays
        .entry(own.first.slot)
        .and_modify(|known| known.merge(&own))
        .or_insert(own);
}

/// Blanks numbers that stand for "missing", then counts the levels, and totals and bounds each slot.
#[inline(always)]
pub(crate) fn summarise(plan: &Plan, block: &mut Block) {
    let width = plan.slots.len();
    for code in missing_numbers(&plan.missing) {
        let cells = block.values.iter_mut().zip(plan.slots.iter().cycle());
        cells
            .filter(|(value, (_, kind))| kind.is_quantity() && **value == code)
            .for_each(|(value, _)| *value = f64::NAN);
    }
    block.evidence.extremes = Extremes::new(width);
    for &code in &plan.nines {
        block.evidence.extremes.blank(code, &mut block.values);
    }
    for (&slot, dictionary) in &mut block.levels {
        let codes = block.values.iter().skip(slot).step_by(width).filter(|code| !code.is_nan());
        codes.for_each(|&code| dictionary.levels[code as u32 as usize].count += 1);
    }
    block.evidence.sums = vec![0.0; width];
    block.evidence.squares = vec![0.0; width];
    block.evidence.missing_counts = vec![0; width];
    if width >= LANES {
        // The last run overlaps the one before it.
        for first in (0..width).step_by(LANES) {
            total::<LANES>(block, width, first.min(width - LANES));
        }
    } else {
        for slot in 0..width {
            total::<1>(block, width, slot);
        }
    }
    for &slot in &plan.may_have_nines {
        if plan.slots[slot].1.is_number() {
            block.evidence.extremes.set_nines_apart(slot, &block.values);
        }
    }
}

/// So many slots are totalled side by side, which keeps their sums in registers.
const LANES: usize = 8;

/// Totals and bounds the `N` slots from `first` on.
#[inline(always)]
fn total<const N: usize>(block: &mut Block, width: usize, first: usize) {
    let (mut sums, mut squares, mut missing) = ([0.0; N], [0.0; N], [0; N]);
    let (mut least, mut greatest) = ([f64::INFINITY; N], [f64::NEG_INFINITY; N]);
    for row in block.values.chunks_exact(width) {
        let values = &row[first..first + N];
        for lane in 0..N {
            // No comparison with NaN holds.
            let value = values[lane];
            least[lane] = if value < least[lane] { value } else { least[lane] };
            greatest[lane] = if value > greatest[lane] { value } else { greatest[lane] };
            let present = if value.is_nan() { 0.0 } else { value };
            sums[lane] += present;
            squares[lane] += present * present;
            missing[lane] += usize::from(value.is_nan());
        }
    }
    let slots = first..first + N;
    block.evidence.sums[slots.clone()].copy_from_slice(&sums);
    block.evidence.squares[slots.clone()].copy_from_slice(&squares);
    block.evidence.missing_counts[slots.clone()].copy_from_slice(&missing);
    block.evidence.extremes.least[slots.clone()].copy_from_slice(&least);
    block.evidence.extremes.greatest[slots].copy_from_slice(&greatest);
}
