//! Guesses about what people typed, corrected by what a pass has shown.

use super::block::{Block, Chunk};
use super::levels::stray_error;
use super::looks::is_number_like;
use super::parser::parse;
use super::plan::{Kind, Plan};
use super::records::last_row_end;
use super::survey::Survey;
use crate::DataError;

/// What a correction may change besides the decimal mark.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Retyping {
    /// A model has settled the types.
    None,
    /// Row IDs are to be left out.
    Free,
    /// The caller named the features, so row IDs among them are numbers.
    KeepingIds,
}

/// Corrects `plan` by the rows in `head`, and returns them parsed, with the bytes of their text.
pub(super) fn guess_from_head(plan: &mut Plan, head: &[u8], retyping: Retyping) -> (Block, usize) {
    let text = &head[..last_row_end(head, plan.dialect).0];
    // That codes are all distinct is for the whole file to say.
    let retyping = if retyping == Retyping::None { retyping } else { Retyping::Free };
    loop {
        // An error here comes up again, with its line, in the pass proper.
        let Ok(mut block) = parse(plan, Chunk { text: text.to_vec(), offset: 0 }) else {
            return (Block::default(), 0);
        };
        let mut survey = Survey::new(plan);
        survey.absorb(plan, &mut block);
        // A guess from one ambiguous number must not outvote the rest of the file.
        if survey.marks.points + survey.marks.commas > 0 {
            plan.decimal = plan.decimal.or(survey.decimal(plan.dialect.delimiter));
        }
        if !retype(plan, &survey, retyping) {
            return (block, text.len());
        }
    }
}

/// Corrects `plan` where the `survey` of a whole file shows it wrong, and says whether it did.
pub(super) fn revise(plan: &mut Plan, survey: &Survey, retyping: Retyping) -> bool {
    let shown = survey.decimal(plan.dialect.delimiter);
    let decimal = shown.filter(|_| plan.decimal.is_none() && survey.needs_decimal());
    plan.decimal = plan.decimal.or(decimal);
    retype(plan, survey, retyping) || decimal.is_some()
}

/// A kind only moves on, in the order number or code, code, number, text, so corrections end.
fn retype(plan: &mut Plan, survey: &Survey, retyping: Retyping) -> bool {
    let mut has_changed = false;
    for slot in (0..plan.slots.len()).filter(|_| retyping != Retyping::None) {
        let old = plan.slots[slot].1;
        let new = match (old, survey.levels.get(&slot)) {
            _ if old.is_number() && survey.is_mostly_text(slot) => Kind::Text,
            (Kind::NumberOrCode, _) if survey.padded_slots.contains(&slot) => Kind::Code,
            (Kind::Code, Some(levels)) if levels.has_other_than_whole => {
                let has_numbers =
                    levels.seen().iter().any(|level| is_number_like(&level.first.value));
                if has_numbers { Kind::Number } else { Kind::Text }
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
            && (plan.has_na_level[slot] || survey.slots_with_na.contains(&slot))
            && survey.levels.get(&slot).is_some_and(|levels| levels.could_include_na());
        has_changed |= new != old || has_na_level != plan.has_na_level[slot];
        plan.slots[slot].1 = new;
        plan.has_na_level[slot] = has_na_level;
    }
    has_changed
}

/// Refuses the first cell that could not be read in exactly one way.
pub(super) fn check_cells(plan: &Plan, survey: &Survey) -> Result<(), DataError> {
    if let Some(cell) = &survey.missing_label {
        let role = "a group or a fold, which every row needs";
        return Err(DataError::InvalidCell { cell: plan.cell(cell), role });
    }
    let strays = survey.strays.values().map(|strays| &strays.first);
    if let Some(stray) = strays.min_by_key(|stray| stray.line) {
        return Err(stray_error(plan, stray));
    }
    let ambiguous = survey.marks.ambiguous.as_ref();
    ambiguous.map_or(Ok(()), |cell| Err(DataError::AmbiguousNumber(plan.cell(cell))))
}
