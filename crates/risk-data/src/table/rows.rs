//! Reads chosen columns of known types in one pass and constant memory, as prediction needs.

use super::block::Block;
use super::chunks::{CHUNK_BYTES, Chunks};
use super::parser::{Kind, Plan};
use super::read::{MOST_TOTALS_ROWS, check_numbers, guess_from_head};
use super::survey::Survey;
use super::{Input, ReadOptions, Totals, layout};
use crate::{DataError, Value, find_names};

/// The columns for [`read_rows`] to read.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RowRequest<'a> {
    /// Each column's name, and whether it is text.
    pub columns: Vec<(&'a str, bool)>,
    /// Columns to carry through as they were written.
    pub kept: Vec<&'a str>,
    /// Whether the rows are labelled observations. If so, blank rows are skipped and a row of
    /// totals is looked for. If not, a blank row between others is a row of missing values.
    pub is_labelled: bool,
}

/// Consecutive rows from [`read_rows`].
#[derive(Debug)]
pub struct RowBlock<'a> {
    plan: &'a Plan,
    block: &'a Block,
    /// Each row's position in the block, or `None` for a blank one.
    rows: Vec<Option<usize>>,
}

impl RowBlock<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// The cell of `row` in the requested `column`. It is missing if either is out of range.
    pub fn value(&self, row: usize, column: usize) -> Value<'_> {
        let width = self.plan.slots.len();
        match (
            self.position(row)
                .filter(|_| column < width)
                .map(|row| self.block.values[row * width + column]),
            self.block.levels.get(&column),
        ) {
            (Some(code), Some(levels)) if !code.is_nan() => {
                Value::Text(&levels.levels[code as usize].first.value)
            }
            (Some(number), None) if !number.is_nan() => Value::Number(number),
            _ => Value::Missing,
        }
    }

    /// The kept cells of `row`, as they were written.
    pub fn kept(&self, row: usize) -> impl Iterator<Item = &str> {
        let (width, position) = (self.plan.kept.len(), self.position(row));
        (0..width)
            .map(move |column| position.map_or("", |row| &self.block.kept[row * width + column]))
    }

    /// The line on which `row` starts, unless it is blank.
    pub fn line(&self, row: usize) -> Option<usize> {
        self.position(row).map(|row| self.block.lines_before + self.block.places[row].0)
    }

    fn position(&self, row: usize) -> Option<usize> {
        self.rows.get(row).copied().flatten()
    }
}

/// Reads the columns of `request` from a table that may hold them in any order, among others.
///
/// # Errors
/// If a column is absent, a cell cannot be read in exactly one way, or `visit` fails. Blocks before
/// the fault have been visited by then.
pub fn read_rows<E: From<DataError> + Send>(
    input: Input,
    request: &RowRequest,
    options: &ReadOptions,
    mut visit: impl FnMut(&RowBlock) -> Result<(), E> + Send,
) -> Result<(), E> {
    let encoding = options.encoding.as_deref();
    let mut dropped_rows = Vec::new();
    let text =
        if options.totals == Some(Totals::Drop) {
            let file = input.into_rereadable(encoding)?;
            while dropped_rows.len() < MOST_TOTALS_ROWS
                && let Some((_, offset)) =
                    one_pass(file.text()?, request, options, &dropped_rows, |_| {
                        Ok::<(), DataError>(())
                    })?
            {
                dropped_rows.push(offset);
            }
            file.text()?
        } else {
            input.into_text(encoding)?
        };
    match one_pass(text, request, options, &dropped_rows, &mut visit)? {
        Some((line, _)) if request.is_labelled && options.totals.is_none() => {
            Err(DataError::TotalsRow { line }.into())
        }
        _ => Ok(()),
    }
}

/// Returns the line and offset of a row of totals, if there is one.
fn one_pass<E: From<DataError> + Send>(
    mut text: super::input::Text,
    request: &RowRequest,
    options: &ReadOptions,
    dropped_rows: &[u64],
    mut visit: impl FnMut(&RowBlock) -> Result<(), E> + Send,
) -> Result<Option<(usize, u64)>, E> {
    let names: Vec<&str> = request.columns.iter().map(|&(name, _)| name).collect();
    let (layout, mut head) = layout::detect(&mut text, options, &names)?;
    let columns = find_names(&layout.names, &names)?;
    let mut distinct = columns.clone();
    distinct.sort_unstable();
    if let Some(pair) = distinct.windows(2).find(|pair| pair[0] == pair[1]) {
        let (column, first, second) =
            (layout.names[pair[0]].clone(), "one of the model's columns", "another");
        return Err(DataError::ConflictingRoles { column, first, second }.into());
    }
    let kinds =
        request.columns.iter().map(|&(_, is_text)| if is_text { Kind::Text } else { Kind::Number });
    let plan = Plan::new(&layout, options, columns.into_iter().zip(kinds).collect());
    let mut plan = Plan {
        kept: find_names(&layout.names, &request.kept)?,
        keeps_places: true,
        dropped_rows: dropped_rows.to_vec(),
        ..plan
    };
    guess_from_head(&mut plan, &layout, &head, false);

    let (mut survey, mut waiting_blanks) = (Survey::new(&plan), 0);
    Chunks::new(head.split_off(layout.data_start), text, CHUNK_BYTES).for_each_block(
        &plan,
        |mut block| {
            let is_first = survey.rows == 0;
            survey.note(&mut block);
            let refuses_totals = request.is_labelled && options.totals.is_none();
            if let Some(line) = survey.subtotal_line.filter(|_| refuses_totals) {
                return Err(DataError::TotalsRow { line }.into());
            }
            // A row of totals may be the reason for a stray, and is the better thing to report.
            let may_drop =
                options.totals == Some(Totals::Drop) && dropped_rows.len() < MOST_TOTALS_ROWS;
            if !((refuses_totals || may_drop) && survey.totals_row(&plan).is_some()) {
                check_numbers(&plan, &survey)?;
            }
            // An empty line under the header is only spacing.
            let blanks = block.blanks.iter().filter(|&&(row, has_cells)| {
                !request.is_labelled && (has_cells || !is_first || row > 0)
            });
            let (mut rows, mut blanks) = (Vec::new(), blanks.map(|&(row, _)| row).peekable());
            for row in 0..block.places.len() {
                waiting_blanks += std::iter::from_fn(|| blanks.next_if_eq(&row)).count();
                rows.resize(rows.len() + std::mem::take(&mut waiting_blanks), None);
                rows.push(Some(row));
            }
            waiting_blanks += blanks.count();
            visit(&RowBlock { plan: &plan, block: &block, rows })
        },
    )?;
    Ok(survey.totals_row(&plan).map(|row| (row.line, row.offset)))
}
