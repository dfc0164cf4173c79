//! One sheet of an xlsx workbook, as text with one line for each of its rows.

mod archive;
mod cells;
mod choice;
mod rows;

use std::collections::HashSet;
use std::io::BufReader;

use calamine::{DataRef, Reader, Xlsx, XlsxError};

use super::rereadable::Pass;
use super::{Rereadable, UNWORKED_FORMULA};
use crate::text::caseless;
use crate::{DataError, ReadOptions};
use cells::{Shown, spelt};
use rows::Rows;

type Workbook = Xlsx<BufReader<Pass>>;

/// The most rows and columns that a sheet has.
const SHEET_SIZE: (u32, u32) = (1 << 20, 1 << 14);

fn damaged(error: XlsxError) -> DataError {
    DataError::damaged("xlsx", error)
}

/// The text of the sheet that has the `wanted` columns, and its name if there are others.
pub(super) fn sheet_as_text(
    file: &Rereadable,
    options: &ReadOptions,
    wanted: &[&str],
) -> Result<(Rereadable, Option<String>), DataError> {
    let contents = archive::inspect(file, options.budget())?;
    let mut workbook = Xlsx::new(BufReader::new(file.at(0))).map_err(damaged)?;
    let wanted: HashSet<String> = wanted.iter().map(|name| caseless(name)).collect();
    let name = choice::sheet(&mut workbook, options.sheet.as_ref(), &wanted)?;
    let has_others = workbook.sheet_names().len() > 1;
    let merges = contents.has_merges.then(|| workbook.merge_cells_by_sheet_name(&name));
    let mut rows = Rows::new(merges.transpose().map_err(damaged)?.unwrap_or_default(), &wanted);
    let unworked = contents
        .has_formulas
        .then(|| unworked_formulas(&mut workbook, &name, contents.awaits_calculation));
    let unworked = unworked.transpose().map_err(damaged)?.unwrap_or_default();

    let mut cells = workbook.worksheet_cells_reader(&name).map_err(damaged)?;
    let styles: Vec<Shown> = cells.styles().iter().map(Shown::of).collect();
    let text = Rereadable::of_text(|write| {
        let mut line = String::new();
        while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(damaged)? {
            let place @ (row, column) = cell.get_position();
            let text = match unworked.binary_search(&place) {
                Ok(_) => Some(UNWORKED_FORMULA.to_owned()),
                Err(_) => spelt(
                    cell.get_value(),
                    styles.get(style).copied().unwrap_or_default(),
                    options.decimal,
                ),
            };
            let Some(text) = text else { continue };
            let next = (rows.row, rows.cells.last().map_or(0, |(last, _)| last + 1));
            if place < next || row >= SHEET_SIZE.0 || column >= SHEET_SIZE.1 {
                return Err(DataError::damaged("xlsx", "a cell is out of place"));
            }
            while rows.row < row {
                rows.end_row(&mut line);
                write(line.as_bytes())?;
            }
            rows.cells.push((column, text));
        }
        rows.end_row(&mut line);
        write(line.as_bytes())
    })?;
    Ok((text, has_others.then_some(name)))
}

/// The places, in order, of the formulas that have no value. A writer that leaves them all for a spreadsheet to work
/// out may put 0 for each.
fn unworked_formulas(
    workbook: &mut Workbook,
    sheet: &str,
    awaits_calculation: bool,
) -> Result<Vec<(u32, u32)>, XlsxError> {
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    let (mut empty, mut zeros) = (Vec::new(), awaits_calculation.then(Vec::new));
    while let Some(cell) = cells.next_cell_with_formula_metadata()? {
        match cell.value {
            _ if cell.formula.is_none() => {}
            DataRef::Empty => empty.push(cell.pos),
            DataRef::Int(0) | DataRef::Float(0.0) => {
                zeros.iter_mut().for_each(|zeros| zeros.push(cell.pos))
            }
            _ => zeros = None,
        }
    }
    empty.extend(zeros.into_iter().flatten());
    empty.sort_unstable();
    Ok(empty)
}
