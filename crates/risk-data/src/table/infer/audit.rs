//! Guesses about what people typed, corrected by what a pass has shown.

use super::judge::{mixed_units, stray_error};
use super::survey::Survey;
use crate::source::ColumnType;
use crate::table::parse::plan::{Kind, Plan};
use crate::table::sniff::looks::is_number_like;
use crate::table::sniff::names::is_code_name;
use crate::time::{read_date, read_duration};
use crate::{CellError, DataError, Format};

/// What a correction may change besides the decimal mark and the order of dates.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retyping {
    /// A model has settled the types.
    None,
    /// Row IDs are to be left out.
    Free,
    /// The caller named the features, so row IDs among them are numbers.
    KeepingIds,
}

/// Corrects `plan` where the `survey` of a whole file shows it wrong, and says whether it did.
pub(crate) fn revise(plan: &mut Plan, survey: &Survey, retyping: Retyping) -> bool {
    let shown = survey.decimal(plan.dialect.delimiter);
    let decimal = shown.filter(|_| plan.decimal.is_none() && survey.needs_decimal());
    plan.decimal = plan.decimal.or(decimal);
    let order = survey.evidence.orders.shown().filter(|_| plan.date_order.is_none());
    plan.date_order = plan.date_order.or(order);
    if decimal.is_some() || order.is_some() || retype(plan, survey, retyping, true) {
        // They were judged by values that were misread.
        plan.nines.clear();
        return true;
    }
    revise_nines(plan, survey)
}

/// A survey finds the same nines whichever were blanked, so one correction is the last.
pub(crate) fn revise_nines(plan: &mut Plan, survey: &Survey) -> bool {
    let found: Vec<_> = survey.evidence.extremes.codes().map(|(code, _)| code).collect();
    std::mem::replace(&mut plan.nines, found) != plan.nines
}

/// A kind only moves on, in the order date or number, number or code, code, number, date, duration, text, so
/// corrections end. Some wait until the survey `is_whole`.
pub(crate) fn retype(plan: &mut Plan, survey: &Survey, retyping: Retyping, is_whole: bool) -> bool {
    let mut has_changed = false;
    for slot in (0..plan.slots.len()).filter(|_| retyping != Retyping::None) {
        let old = plan.slots[slot].1;
        let (strays, read) =
            (survey.evidence.strays.get(&slot), survey.rows - survey.evidence.missing_counts[slot]);
        let is_mostly_text = survey.is_mostly_text(slot);
        let are_dates = strays.is_some_and(|strays| 2 * strays.dates > strays.count)
            && !plan.targets.contains(&slot);
        let are_labels = strays.is_some_and(|strays| 2 * strays.labels > strays.count);
        // "19h" among "2h 50m" is read as a number with a unit.
        let with_units = survey.evidence.units.get(&slot).map_or(0, |units| units.count);
        let are_durations = strays.is_some_and(|strays| {
            let is_clear = strays.has_clear_duration || plan.targets.contains(&slot);
            let others = if old.is_date() { 0 } else { read - with_units.min(read) };
            is_clear && 2 * strays.durations > strays.count && strays.count + with_units > others
        });
        let is_typed_text = *plan.type_of(slot) == ColumnType::Text;
        let is_partly_percent = plan.format == Format::Xlsx
            && survey.evidence.units.get(&slot).is_some_and(|units| {
                units.unit == "%" && units.other.is_none() && units.count < read
            });
        if is_partly_percent && !plan.shares.contains(&slot) {
            plan.shares.push(slot);
            has_changed = true;
            continue;
        }
        let new = match (old, survey.levels.get(&slot)) {
            (Kind::DateOrNumber | Kind::UnixOrNumber, _) if strays.is_some() && is_typed_text => {
                Kind::Code
            }
            (Kind::DateOrNumber | Kind::UnixOrNumber, _)
                if strays.is_some() && *plan.type_of(slot) == ColumnType::Float =>
            {
                Kind::Number
            }
            (Kind::DateOrNumber | Kind::UnixOrNumber, _) if strays.is_some() => Kind::NumberOrCode,
            (Kind::Number | Kind::NumberOrCode | Kind::Date, _)
                if are_durations && slot < plan.targets.end =>
            {
                Kind::Duration
            }
            // A few strays among dates are errors. More show some other kind of text.
            (Kind::Date | Kind::Duration, _)
                if is_whole
                    && strays.is_some_and(|strays| {
                        4 * strays.count > read && strays.count > 2 * strays.dates
                    }) =>
            {
                Kind::Text
            }
            _ if old.is_number() && is_mostly_text && are_dates => Kind::Date,
            _ if old.is_number()
                && (is_mostly_text
                    || are_labels
                    || (is_whole && survey.has_uneven_units(slot))) =>
            {
                Kind::Text
            }
            (Kind::NumberOrCode, _) if survey.evidence.padded_slots.contains(&slot) => Kind::Code,
            (Kind::Code, Some(levels)) if is_typed_text && levels.are_plain_numbers() => {
                let is_code = is_code_name(plan.name_of(slot)) && retyping == Retyping::Free;
                if is_whole && !is_code && levels.are_like_amounts() { Kind::Number } else { old }
            }
            (Kind::Code, Some(levels)) if levels.has_other_than_whole => {
                let is_value = |text: &str| {
                    is_number_like(text)
                        || crate::table::sniff::looks::unit_of(text).is_some()
                        || read_date(text).is_some()
                        || read_duration(text).is_some()
                };
                if levels.seen().iter().any(|level| is_value(&level.first.value)) {
                    Kind::Number
                } else {
                    Kind::Text
                }
            }
            (Kind::Code, Some(levels))
                if retyping == Retyping::KeepingIds
                    && (levels.is_all_distinct() || levels.is_mostly_distinct()) =>
            {
                Kind::Number
            }
            _ => old,
        };
        let has_na_level = plan.na_may_be_level
            && (plan.has_na_level[slot] || survey.evidence.slots_with_na.contains(&slot))
            && survey.levels.get(&slot).is_some_and(|levels| levels.could_include_na());
        has_changed |= new != old || has_na_level != plan.has_na_level[slot];
        plan.slots[slot].1 = new;
        plan.has_na_level[slot] = has_na_level;
    }
    has_changed
}

/// Refuses the first cell that could not be read in exactly one way.
pub(crate) fn check_cells(plan: &Plan, survey: &Survey) -> Result<(), DataError> {
    if let Some(cell) = &survey.evidence.missing_label {
        let role = "a group or a fold, which every row needs";
        return Err(CellError::InvalidCell { cell: plan.cell(cell), role }.into());
    }
    let strays = survey
        .evidence
        .strays
        .values()
        .map(|strays| &strays.first)
        .filter(|cell| Some(cell.slot) != plan.optional);
    if let Some(stray) = strays.min_by_key(|stray| stray.line) {
        return Err(stray_error(plan, stray));
    }
    if let Some((cell, unit)) =
        survey.evidence.units.values().find_map(|units| Some((units.other.as_ref()?, &units.unit)))
    {
        return Err(mixed_units(plan, cell, Some(unit)));
    }
    if let Some(cell) = &survey.evidence.marks.ambiguous {
        return Err(CellError::AmbiguousNumber(plan.cell(cell)).into());
    }
    let ambiguous =
        survey.evidence.orders.ambiguous().filter(|cell| Some(cell.slot) != plan.optional);
    ambiguous.map_or(Ok(()), |cell| Err(CellError::AmbiguousDate(plan.cell(cell)).into()))
}
