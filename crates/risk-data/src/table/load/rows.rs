//! Reads chosen columns of known types in constant memory, as prediction needs.

use super::request::RowRequest;
use super::scales::{check_units, doubt};
use super::scan::{Scan, guess_from_head};
use crate::source::ColumnType;
use crate::table::infer::audit::{Retyping, check_cells};
use crate::table::infer::survey::Survey;
use crate::table::parse::block::Block;
use crate::table::parse::plan::{Kind, Plan};
use crate::table::sniff::names::is_code_name;
use crate::table::sniff::number::parse_number;
use crate::text::{find_names, is_missing};
use crate::time::{Moment, SECONDS, Spelt, read_date};
use crate::{
    CellError, CellType, ColumnError, DataError, Decimal, FileError, Format, Input, Place,
    ReadOptions, Totals, Value,
};

/// Consecutive rows from [`read_rows`].
#[derive(Debug)]
pub struct RowBlock<'a> {
    scan: &'a Scan,
    plan: &'a Plan,
    block: &'a Block,
    features: usize,
    /// For each kept column.
    holds_codes: &'a [bool],
    /// Whether every part of the table gives each kept column the same type.
    #[cfg(feature = "parquet")]
    has_one_type: bool,
    /// Each row's position in the block, or `None` for a blank one.
    rows: Vec<Option<usize>>,
}

impl RowBlock<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// How many of the requested columns are a model's features.
    pub fn features(&self) -> usize {
        self.features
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
            (Some(slot), None) if self.plan.slots[column].1.is_date() => {
                Moment::unpacked(slot).map_or(Value::Missing, Value::Moment)
            }
            (Some(number), None) if !number.is_nan() => Value::Number(number),
            _ => Value::Missing,
        }
    }

    /// The sparse entries of `row`, with their indices as the file has them.
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (u32, f64)> {
        let (indices, values) =
            self.position(row).map(|row| self.block.sparse.rows().slices(row)).unwrap_or_default();
        indices.iter().copied().zip(values.iter().copied())
    }

    /// The kept cells of `row`, as they were written.
    pub fn kept(&self, row: usize) -> Kept<'_> {
        Kept { block: self, row: self.position(row), column: 0 }
    }

    /// What the cell of `row` in the kept `column` seems to be: a number or a date if it is written as one, unless the
    /// column's type or name says that it holds codes.
    pub fn guessed(&self, row: usize, column: usize) -> Value<'_> {
        let text = self.kept(row).nth(column).unwrap_or_default().trim();
        if is_missing(text, &self.plan.missing) {
            return Value::Missing;
        }
        let is_padded = matches!(text.as_bytes(), [b'0', rest @ ..] if !rest.is_empty() && rest.iter().all(u8::is_ascii_digit));
        if self.holds_codes[column] || is_padded {
            return Value::Text(text);
        }
        let is_typed = self.plan.types[self.plan.kept[column]] != ColumnType::Unknown;
        let [usual, other] = match self.plan.decimal {
            Some(Decimal::Comma) if !is_typed => [Decimal::Comma, Decimal::Point],
            _ => [Decimal::Point, Decimal::Comma],
        };
        if let Some(number) = parse_number(text, usual).or_else(|| parse_number(text, other)) {
            return Value::Number(number);
        }
        // With no order known, 01/02 and 13/02 must not be read in two ways.
        let is_settled =
            |spelt: &Spelt| matches!(spelt, Spelt::Plain(_)) || self.plan.date_order.is_some();
        let moment = read_date(text)
            .filter(is_settled)
            .and_then(|spelt| spelt.in_order(self.plan.date_order));
        match moment {
            Some(moment) if moment.is_never() => Value::Missing,
            Some(moment) => Value::Moment(moment),
            None => Value::Text(text),
        }
    }

    /// The sheet that the rows are from, if their workbook has several.
    pub fn sheet(&self) -> Option<&str> {
        self.scan.layout.sheet.as_deref()
    }

    /// Where `row` is in the table.
    pub fn place(&self, row: usize) -> Place {
        match self.position(row) {
            Some(row) => self.plan.place(self.block.lines_before + self.block.places[row].0),
            None => Place::Blank,
        }
    }

    fn position(&self, row: usize) -> Option<usize> {
        self.rows.get(row).copied().flatten()
    }
}

/// One row's kept cells, as text.
#[derive(Debug)]
pub struct Kept<'a> {
    block: &'a RowBlock<'a>,
    /// `None` for a blank row.
    row: Option<usize>,
    column: usize,
}

impl<'a> Iterator for Kept<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let (width, column) = (self.block.plan.kept.len(), self.column);
        self.column += 1;
        (column < width)
            .then(|| self.row.map_or("", |row| &self.block.block.kept[row * width + column]))
    }
}

#[cfg(feature = "parquet")]
impl Kept<'_> {
    /// If the table gives each one type: the fields and the arrays of its whole block, and this row's place in those.
    pub(crate) fn typed(
        &self,
    ) -> Option<(impl Iterator<Item = &arrow_schema::Field>, &[arrow_array::ArrayRef], usize)> {
        let super::scan::Body::Typed(table) = &self.block.scan.body else { return None };
        let row = self.row.filter(|_| self.block.has_one_type)?;
        let fields = self.block.plan.kept.iter().map(|&column| &*table.fields[column]);
        Some((fields, &self.block.block.kept_arrays, row))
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
    input: Input,
    request: &RowRequest,
    options: &ReadOptions,
    mut visit: impl FnMut(&RowBlock) -> Result<(), E> + Send,
) -> Result<(), E> {
    let (scan, plan) = open(input, request, options)?;
    let refuses_totals = request.is_labelled && options.totals.is_none();
    #[cfg(feature = "parquet")]
    let has_one_type = matches!(&scan.body, super::scan::Body::Typed(table) if plan.kept.iter().all(|&column| table.is_uniform(column)));
    let holds_codes = Vec::from_iter(plan.kept.iter().map(|&column| {
        plan.types[column] == ColumnType::Category || is_code_name(&plan.names[column])
    }));
    let mut waiting_blanks = 0;
    let survey = scan.pass(&plan, |survey, block| {
        let is_first = survey.rows == 0;
        survey.note(block);
        if let Some(line) = survey.evidence.subtotal_line.filter(|_| refuses_totals) {
            return Err(DataError::from(CellError::TotalsRow(plan.place(line))).into());
        }
        // A row of totals may be the reason for a stray, and is the better thing to report.
        if !(refuses_totals && survey.totals_row(&plan).is_some()) {
            check_cells(&plan, survey)?;
            check_units(&plan, survey, request)?;
        }
        if survey.has_index_zero && request.has_index_zero == Some(false) {
            return Err(DataError::from(FileError::IndexZero { is_in_model: false }).into());
        }
        // An empty line under the header is only spacing.
        let blanks = block.blanks.iter().filter(|&&(row, has_cells)| {
            !request.is_labelled && (has_cells || !is_first || row > 0)
        });
        let mut blanks = blanks.map(|&(row, _)| row).peekable();
        let mut rows = Vec::new();
        for row in 0..block.rows {
            waiting_blanks += std::iter::from_fn(|| blanks.next_if_eq(&row)).count();
            rows.resize(rows.len() + std::mem::take(&mut waiting_blanks), None);
            rows.push(Some(row));
        }
        waiting_blanks += blanks.count();
        visit(&RowBlock {
            scan: &scan,
            plan: &plan,
            block,
            features: request.features,
            holds_codes: &holds_codes,
            #[cfg(feature = "parquet")]
            has_one_type,
            rows,
        })
    })?;
    let totals = survey.totals_row(&plan).filter(|_| refuses_totals);
    totals.map_or(Ok(()), |row| {
        Err(DataError::from(CellError::TotalsRow(plan.place(row.line))).into())
    })
}

/// The table, with a plan in which nothing is left to guess.
fn open(
    input: Input,
    request: &RowRequest,
    options: &ReadOptions,
) -> Result<(Scan, Plan), DataError> {
    let names: Vec<&str> = request.columns.iter().map(|&(name, _)| name).collect();
    let mut scan = Scan::open(input, options, &names, request.is_sparse)?;
    if request.is_sparse && scan.layout.format != Format::Libsvm {
        return Err(FileError::NotLibsvm.into());
    }
    let columns = find_names(&scan.layout.names, &names)?;
    let mut distinct = columns.clone();
    distinct.sort_unstable();
    if let Some(pair) = distinct.windows(2).find(|pair| pair[0] == pair[1]) {
        let column = scan.layout.names[pair[0]].clone();
        return Err(ColumnError::ConflictingRoles {
            column,
            first: "one of the model's columns",
            second: "another",
        }
        .into());
    }
    let types = || request.columns.iter().map(|&(_, cell_type)| cell_type);
    for (&(name, own), &column) in request.columns.iter().zip(&columns) {
        if let (CellType::Number(Some(unit)), ColumnType::Duration) =
            (own, &scan.layout.types[column])
            && unit != SECONDS
        {
            let (column, unit) = (name.to_owned(), unit.to_owned());
            return Err(ColumnError::DurationForUnit { column, unit }.into());
        }
    }
    let kinds = types().map(|own| match own {
        CellType::Number(Some(SECONDS)) => Kind::Duration,
        CellType::Number(_) => Kind::Number,
        CellType::Date(_) => Kind::Date,
        CellType::Text | CellType::TextWithNa => Kind::Text,
    });
    let mut plan = Plan {
        kept: find_names(&scan.layout.names, &request.kept)?,
        has_na_level: types().map(|own| own == CellType::TextWithNa).collect(),
        keeps_places: true,
        takes_seconds: true,
        ..Plan::new(&scan.layout, options, columns.into_iter().zip(kinds).collect())
    };
    if plan.format == Format::Xlsx {
        plan.shares = (0..names.len())
            .filter(|&slot| request.columns[slot].1 == CellType::Number(None))
            .collect();
    }
    guess_from_head(&mut plan, &scan, Retyping::None);
    if plan.date_order.is_none() && plan.slots.iter().any(|(_, kind)| kind.is_date()) {
        let trained =
            types().find_map(|own| if let CellType::Date(order) = own { order } else { None });
        if scan.head(&plan).is_ok_and(|(head, _)| head.evidence.orders.ambiguous().is_some()) {
            scan.keep()?;
            plan.date_order = survey(&scan, &plan)?.evidence.orders.shown();
        }
        plan.date_order = plan.date_order.or(trained);
    }
    let may_need_mark = |&(column, kind): &(usize, Kind)| {
        let is_typed = matches!(
            scan.layout.types[column],
            ColumnType::Exact | ColumnType::Float | ColumnType::Duration
        );
        kind.is_quantity() && !is_typed
    };
    if plan.decimal.is_none() && plan.slots.iter().any(may_need_mark) {
        scan.keep()?;
        plan.decimal = find_mark(&scan, &plan)?;
    }
    if options.totals == Some(Totals::Drop) {
        scan.keep()?;
        Scan::settle(&mut plan, options.totals, Retyping::None, |plan| {
            Ok((survey(&scan, plan)?, ()))
        })?;
    }
    if request.has_index_zero.is_some() || !request.percentages.is_empty() {
        let mut first = Survey::new(&plan);
        if let Ok((mut head, _)) = scan.head(&plan) {
            first.note(&mut head);
        }
        if doubt(&plan, &first, request).is_some() {
            scan.keep()?;
            doubt(&plan, &survey(&scan, &plan)?, request).map_or(Ok(()), Err)?;
        }
    }
    Ok((scan, plan))
}

fn survey(scan: &Scan, plan: &Plan) -> Result<Survey, DataError> {
    scan.pass(plan, |survey, block| {
        survey.note(block);
        Ok(())
    })
}

/// The decimal mark that the whole file shows: in the columns of `plan`, or else in any. Training
/// may have learnt it from the target.
fn find_mark(scan: &Scan, plan: &Plan) -> Result<Option<Decimal>, DataError> {
    let own = survey(scan, plan)?;
    if own.evidence.marks.points + own.evidence.marks.commas > 0
        || own.evidence.marks.ambiguous.is_none()
    {
        return Ok(own.decimal(plan.dialect.delimiter));
    }
    let named = (0..plan.names.len()).filter(|&column| !plan.names[column].is_empty());
    let mut slots: Vec<(usize, Kind)> = named.map(|column| (column, Kind::Number)).collect();
    slots.retain(|&(column, _)| {
        !plan.slots.contains(&(column, Kind::Text))
            && scan.layout.types[column] != ColumnType::Other
    });
    let all =
        survey(scan, &Plan { has_na_level: vec![false; slots.len()], slots, ..plan.clone() })?;
    // Columns that disagree settle nothing.
    let shown =
        if all.evidence.marks.points > 0 && all.evidence.marks.commas > 0 { own } else { all };
    Ok(shown.decimal(plan.dialect.delimiter))
}
