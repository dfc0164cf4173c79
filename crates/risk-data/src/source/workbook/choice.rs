//! Which of a workbook's sheets holds the table.

use std::collections::HashSet;

use calamine::{DataRef, DataType, Reader, SheetType, SheetVisible};

use super::{Workbook, damaged};
use crate::text::{caseless, find_names};
use crate::{DataError, FileError};

/// The rows with cells in which a header is looked for.
const SEARCHED_ROWS: usize = 64;

/// The name of the sheet that was `asked` for, or else of the first visible one whose header has the `wanted`
/// names, which are caseless.
pub(super) fn sheet(
    workbook: &mut Workbook,
    asked: Option<&String>,
    wanted: &HashSet<String>,
) -> Result<String, DataError> {
    let names = workbook.sheet_names();
    if let Some(asked) = asked {
        let numbered =
            asked.parse::<usize>().ok().filter(|number| (1..=names.len()).contains(number));
        let named = find_names(&names, &[asked]).ok().map(|found| found[0]);
        let position = named.or(numbered.map(|number| number - 1));
        let unknown =
            || FileError::UnknownSheet { name: asked.clone(), available: names.clone() }.into();
        return position.map(|position| names[position].clone()).ok_or_else(unknown);
    }
    let is_shown = |sheet: &&calamine::Sheet| {
        sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible
    };
    let shown: Vec<String> = workbook
        .sheets_metadata()
        .iter()
        .filter(is_shown)
        .map(|sheet| sheet.name.clone())
        .collect();
    let mut best: Option<(Fit, String)> = None;
    for name in shown {
        let fit = Fit::of(workbook, &name, wanted)?;
        if fit == (Fit { names: wanted.len(), has_numbers: true }) {
            return Ok(name);
        }
        if best.as_ref().is_none_or(|(most, _)| fit > *most) {
            best = Some((fit, name));
        }
    }
    best.map(|(_, name)| name).ok_or(DataError::NoRows)
}

/// How well a sheet suits, with the weightier field first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    /// The most wanted names in one row.
    names: usize,
    /// Whether numbers or dates follow that row, as they do not on a cover or in a list of the columns.
    has_numbers: bool,
}

impl Fit {
    fn of(
        workbook: &mut Workbook,
        sheet: &str,
        wanted: &HashSet<String>,
    ) -> Result<Self, DataError> {
        let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
        let (mut fit, mut names) = (Self::default(), HashSet::new());
        let (mut rows, mut last, mut header) = (0, None, 0);
        while rows <= SEARCHED_ROWS
            && let Some(cell) = cells.next_cell().map_err(damaged)?
        {
            let (value, row) = (cell.get_value(), cell.get_position().0);
            if *value != DataRef::Empty && last.replace(row) != Some(row) {
                rows += 1;
                names.clear();
            }
            names.extend(
                value.as_string().map(|text| caseless(&text)).filter(|name| wanted.contains(name)),
            );
            if names.len() > fit.names {
                (fit, header) = (Self { names: names.len(), has_numbers: false }, row);
            }
            fit.has_numbers |= row > header
                && matches!(value, DataRef::Int(_) | DataRef::Float(_) | DataRef::DateTime(_));
        }
        Ok(fit)
    }
}
