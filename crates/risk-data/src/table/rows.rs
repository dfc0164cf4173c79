//! Reads chosen columns of known types in constant memory, as prediction needs.

use std::io::Cursor;

use super::audit::{Retyping, check_cells, guess_from_head};
use super::block::{Block, EdgeRow};
use super::chunks::{CHUNK_BYTES, Chunks};
use super::decode::{Text, decode};
use super::input::Rereadable;
use super::plan::{Kind, Plan};
use super::read::MOST_TOTALS_ROWS;
use super::survey::Survey;
use super::{Decimal, Input, ReadOptions, Totals, layout};
use crate::{DataError, Value, find_names};

/// Enough bytes for the text that guesses are made from, in any encoding.
const PEEKED_BYTES: usize = 2 * layout::HEAD_BYTES + 8;

/// What the cells of a column are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CellType {
    /// Numbers.
    Number,
    /// Levels.
    Text,
    /// Levels, of which `NA` is one.
    TextWithNa,
}

impl CellType {
    /// The type of a column that has these `levels`.
    pub fn of_levels<'a>(levels: impl IntoIterator<Item = &'a String>) -> Self {
        if levels.into_iter().any(|level| level == "NA") { Self::TextWithNa } else { Self::Text }
    }
}

/// The columns for [`read_rows`] to read.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RowRequest<'a> {
    /// Each column's name and type.
    pub columns: Vec<(&'a str, CellType)>,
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
/// A stream is first copied to an unnamed temporary file if its totals are to be dropped, or if
/// its first rows do not show the decimal mark.
///
/// # Errors
/// If a column is absent, a cell cannot be read in exactly one way, or `visit` fails. Blocks before
/// the fault have been visited by then.
pub fn read_rows<E: From<DataError> + Send>(
    mut input: Input,
    request: &RowRequest,
    options: &ReadOptions,
    visit: impl FnMut(&RowBlock) -> Result<(), E> + Send,
) -> Result<(), E> {
    let encoding = options.encoding.as_deref();
    let start = input.peek(PEEKED_BYTES).map_err(DataError::from)?;
    let first_rows = Pass::new(decode(Cursor::new(start), encoding)?, request, options);
    let shows_mark = first_rows.is_ok_and(|pass| pass.plan.decimal.is_some());
    let drops_totals = options.totals == Some(Totals::Drop);
    let pass = if shows_mark && !drops_totals {
        Pass::new(input.into_text(encoding)?, request, options)?
    } else {
        let file = input.into_rereadable(encoding)?;
        let options =
            ReadOptions { decimal: find_mark(&file, request, options)?, ..options.clone() };
        let mut dropped_rows = Vec::new();
        loop {
            let mut pass = Pass::new(file.text()?, request, &options)?;
            pass.plan.dropped_rows.clone_from(&dropped_rows);
            if !drops_totals || dropped_rows.len() == MOST_TOTALS_ROWS {
                break pass;
            }
            let Some(totals) = pass.run(request, &options, |_| Ok::<(), DataError>(()))? else {
                let mut pass = Pass::new(file.text()?, request, &options)?;
                pass.plan.dropped_rows = dropped_rows;
                break pass;
            };
            dropped_rows.push(totals.offset);
        }
    };
    match pass.run(request, options, visit)? {
        Some(EdgeRow { line, .. }) if request.is_labelled && options.totals.is_none() => {
            Err(DataError::TotalsRow { line }.into())
        }
        _ => Ok(()),
    }
}

/// The decimal mark that the whole file shows: in the requested columns, or else in any. Training
/// may have learnt it from the target.
fn find_mark(
    file: &Rereadable,
    request: &RowRequest,
    options: &ReadOptions,
) -> Result<Option<Decimal>, DataError> {
    let Pass { chunks, plan } = Pass::new(file.text()?, request, options)?;
    if plan.decimal.is_some() {
        return Ok(plan.decimal);
    }
    let survey = |chunks: Chunks, plan: &Plan| {
        let mut survey = Survey::new(plan);
        chunks.for_each_block(plan, |mut block| {
            survey.note(&mut block);
            Ok::<(), DataError>(())
        })?;
        Ok::<_, DataError>(survey)
    };
    let own = survey(chunks, &plan)?;
    if own.marks.points + own.marks.commas > 0 || own.marks.ambiguous.is_none() {
        return Ok(own.decimal(plan.dialect.delimiter));
    }
    let named = (0..plan.names.len()).filter(|&column| !plan.names[column].is_empty());
    let mut slots: Vec<(usize, Kind)> = named.map(|column| (column, Kind::Number)).collect();
    slots.retain(|&(column, _)| !plan.slots.contains(&(column, Kind::Text)));
    let every = Plan { has_na_level: vec![false; slots.len()], slots, ..plan };
    let all = survey(Pass::new(file.text()?, request, options)?.chunks, &every)?;
    // Columns that disagree settle nothing.
    let shown = if all.marks.points > 0 && all.marks.commas > 0 { own } else { all };
    Ok(shown.decimal(every.dialect.delimiter))
}

/// A pass that is ready to start.
struct Pass {
    chunks: Chunks,
    plan: Plan,
}

impl Pass {
    fn new(mut text: Text, request: &RowRequest, options: &ReadOptions) -> Result<Self, DataError> {
        let names: Vec<&str> = request.columns.iter().map(|&(name, _)| name).collect();
        let (layout, mut head) = layout::detect(&mut text, options, &names)?;
        let columns = find_names(&layout.names, &names)?;
        let mut distinct = columns.clone();
        distinct.sort_unstable();
        if let Some(pair) = distinct.windows(2).find(|pair| pair[0] == pair[1]) {
            let column = layout.names[pair[0]].clone();
            let (first, second) = ("one of the model's columns", "another");
            return Err(DataError::ConflictingRoles { column, first, second });
        }
        let types = || request.columns.iter().map(|&(_, cell_type)| cell_type);
        let kinds =
            types().map(|own| if own == CellType::Number { Kind::Number } else { Kind::Text });
        let mut plan = Plan {
            kept: find_names(&layout.names, &request.kept)?,
            has_na_level: types().map(|own| own == CellType::TextWithNa).collect(),
            keeps_places: true,
            ..Plan::new(&layout, options, columns.into_iter().zip(kinds).collect())
        };
        guess_from_head(&mut plan, &layout, &head, Retyping::None);
        let chunks = Chunks::new(head.split_off(layout.data_start), text.bytes, CHUNK_BYTES);
        Ok(Self { chunks, plan })
    }

    /// Visits every block, and returns the row of totals if there is one.
    fn run<E: From<DataError> + Send>(
        self,
        request: &RowRequest,
        options: &ReadOptions,
        mut visit: impl FnMut(&RowBlock) -> Result<(), E> + Send,
    ) -> Result<Option<EdgeRow>, E> {
        let Self { chunks, plan } = self;
        let (mut survey, mut waiting_blanks) = (Survey::new(&plan), 0);
        chunks.for_each_block(&plan, |mut block| {
            let is_first = survey.rows == 0;
            survey.note(&mut block);
            let refuses_totals = request.is_labelled && options.totals.is_none();
            if let Some(line) = survey.subtotal_line.filter(|_| refuses_totals) {
                return Err(DataError::TotalsRow { line }.into());
            }
            // A row of totals may be the reason for a stray, and is the better thing to report.
            let may_drop =
                options.totals == Some(Totals::Drop) && plan.dropped_rows.len() < MOST_TOTALS_ROWS;
            if !((refuses_totals || may_drop) && survey.totals_row(&plan).is_some()) {
                check_cells(&plan, &survey)?;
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
        })?;
        Ok(survey.totals_row(&plan).cloned())
    }
}
