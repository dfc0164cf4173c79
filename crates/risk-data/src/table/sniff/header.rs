//! Which of the first rows is the header, and what stands around it.

use std::collections::HashSet;

use super::names::is_id_name;
use super::number::is_number;
use super::units::split_unit;
use crate::text::{caseless, is_missing};

pub(crate) struct Row {
    pub(crate) cells: Vec<String>,
    pub(crate) filled: usize,
    pub(crate) span: std::ops::Range<usize>,
}

impl Row {
    pub(crate) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

pub(crate) fn mentions(row: &Row, wanted: &HashSet<String>) -> bool {
    row.cells.iter().any(|cell| wanted.contains(&caseless(cell)))
}

/// The first row that is about as full as any, among those that name a wanted column if some do.
/// A title has fewer cells than the header below it; a header may lack only its first name.
pub(crate) fn find_header(rows: &[Row], wanted: &HashSet<String>) -> usize {
    let mut candidates: Vec<usize> =
        (0..rows.len()).filter(|&index| mentions(&rows[index], wanted)).collect();
    if candidates.is_empty() {
        let is_data = |row: &Row| {
            row.filled > 1
                && 2 * row.cells.iter().filter(|cell| is_number(cell)).count() > row.filled
        };
        let first_data = rows.iter().position(is_data);
        let missing = crate::options::usual_missing();
        let is_name = |cell: &String| !is_number(cell) && !is_missing(cell, &missing);
        // Names alone, right above the numbers, are the header even if a title is as full.
        if let Some(below @ 1..=5) = first_data
            && rows[below - 1].cells.len() == rows[below].cells.len()
            && rows[below - 1].cells.iter().all(is_name)
        {
            return below - 1;
        }
        candidates = (0..first_data.unwrap_or(rows.len()).max(1).min(rows.len())).collect();
    }
    let size = |index: usize| rows[index].filled + usize::from(rows[index].cells[0].is_empty());
    let fullest = candidates.iter().map(|&index| size(index)).max();
    candidates.into_iter().find(|&index| Some(size(index)) == fullest).unwrap_or(0)
}

/// Whether each row of `data` starts with a name that the header has no cell for, as R writes them.
///
/// A decimal comma or a lost last name would also leave the header one short, so a first column
/// of bare numbers must count upwards, and must not have a name that suits it.
pub(crate) fn has_row_names(
    names: &[String],
    data: &[Row],
    is_quoted: impl Fn(&Row) -> bool,
) -> bool {
    let firsts: HashSet<&str> = data.iter().map(|row| row.cell(0)).collect();
    let numbers: Option<Vec<u64>> = data.iter().map(|row| row.cell(0).parse().ok()).collect();
    let are_names = match numbers {
        _ if data.iter().all(is_quoted) => true,
        Some(numbers) => numbers.is_sorted() && numbers.first() <= Some(&(data.len() as u64)),
        None => firsts.iter().all(|first| !is_number(first)),
    };
    data.len() > 1
        && data.iter().all(|row| row.cells.len() == names.len() + 1)
        && data.iter().any(|row| !row.cell(names.len()).is_empty())
        && firsts.len() == data.len()
        && are_names
        && !is_id_name(&names[0])
}

/// Whether the first row of `data` gives units, or only rules off the header: it has no number
/// where the rows below have them, and nothing that stands again.
pub(crate) fn starts_with_units(data: &[Row], missing: &[String]) -> bool {
    let Some((first, below)) = data.split_first().filter(|(_, below)| below.len() >= 3) else {
        return false;
    };
    let is_quantity = |cell: &str| {
        split_unit(cell).map_or_else(|| is_number(cell), |(number, _)| is_number(&number))
    };
    let [mut units, mut others] = [0; 2];
    for (column, cell) in first.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        let mut values =
            below.iter().map(|row| row.cell(column)).filter(|value| !is_missing(value, missing));
        let is_blank = is_missing(cell, missing);
        if is_quantity(cell)
            || cell.starts_with(|first: char| first.is_ascii_digit())
            || values.clone().any(|value| value == cell)
        {
            return false;
        }
        let is_over_numbers = values.clone().next().is_some() && values.all(is_quantity);
        units += usize::from(is_over_numbers && !is_blank);
        others += usize::from(!is_over_numbers || is_blank);
    }
    let is_marked = |cell: &String| cell.is_empty() || cell.starts_with(['(', '[', '-', '=', ':']);
    let distinct: HashSet<&String> = first.cells.iter().filter(|cell| !cell.is_empty()).collect();
    // One word over every number, such as "unknown", is a row of data.
    units > 0
        && (first.cells.iter().all(is_marked)
            || (first.cells.len() > 1 && others == 0)
            || (units > 1 && distinct.len() > others + 1))
}

/// How many of `names` belong to the table. After an empty column, columns that are mostly empty
/// are notes in the margin.
pub(crate) fn table_width(names: &[String], data: &[Row]) -> usize {
    let filled = |column: usize| data.iter().filter(|row| !row.cell(column).is_empty()).count();
    let first = names.iter().position(|name| !name.is_empty()).unwrap_or(0);
    let last_full =
        (first..names.len()).rfind(|&column| 2 * filled(column) >= data.len()).unwrap_or(first);
    let gap =
        (last_full..names.len()).find(|&column| names[column].is_empty() && filled(column) == 0);
    gap.map_or(names.len(), |gap| gap + 1)
}
