//! New rows that would be read without fault, but on another scale than a model's.

use super::request::RowRequest;
use crate::table::infer::survey::Survey;
use crate::table::parse::plan::Plan;
use crate::{CellError, CellType, ColumnError, DataError, FileError, Format};

/// So many rows do not all lie in the lowest hundredth of a range by chance.
const TELLING_ROWS: usize = 10;

/// Refuses numbers in another unit than the model's. A percentage may be meant for a share.
pub(crate) fn check_units(
    plan: &Plan,
    survey: &Survey,
    request: &RowRequest,
) -> Result<(), DataError> {
    for (&slot, found) in &survey.evidence.units {
        let CellType::Number(trained) = request.columns[slot].1 else { continue };
        if trained.map_or(found.unit == "%" && slot < request.features, |unit| unit != found.unit) {
            let unit = trained.unwrap_or_default().to_owned();
            return Err(CellError::MixedUnits {
                cell: plan.cell(&found.first),
                unit,
                other: "the model's column",
            }
            .into());
        }
        // A workbook stores a share of 1 whatever it shows.
        if plan.format == Format::Xlsx
            && found.unit == "%"
            && found.count < survey.rows - survey.evidence.missing_counts[slot]
        {
            return Err(ColumnError::PartlyPercent(plan.name_of(slot).to_owned()).into());
        }
    }
    Ok(())
}

/// What the rows of `survey` would be refused for, if they were the whole table.
pub(crate) fn doubt(plan: &Plan, survey: &Survey, request: &RowRequest) -> Option<DataError> {
    let is_in_model = request.has_index_zero.filter(|&own| own != survey.has_index_zero);
    let are_shares = |&&(slot, [low, high]): &&(usize, [f64; 2])| {
        let (least, greatest) =
            (survey.evidence.extremes.least[slot], survey.evidence.extremes.greatest[slot]);
        let margin = (high - low) / 2.0;
        let all_fit = 100.0 * least >= low - margin && 100.0 * greatest <= high + margin;
        let most_fit =
            (low..=high).contains(&(100.0 * survey.mean(slot))) && least >= -1.0 && greatest <= 1.0;
        let fits_as_it_is = least >= low
            && greatest <= high
            && survey.rows - survey.evidence.missing_counts[slot] < TELLING_ROWS;
        let has_values = least <= greatest && (least != 0.0 || greatest != 0.0);
        has_values
            && !survey.evidence.units.contains_key(&slot)
            && (all_fit || most_fit)
            && !fits_as_it_is
    };
    let shares =
        request.percentages.iter().filter(|(slot, _)| *slot < plan.slots.len()).find(are_shares);
    let shares = shares
        .map(|&(slot, _)| ColumnError::SharesForPercentages(plan.name_of(slot).to_owned()).into());
    is_in_model
        .map(|is_in_model| FileError::IndexZero { is_in_model }.into())
        .or(shares)
        .filter(|_| survey.rows > 0)
}
