//! The one driver of passes over a table, for training and for prediction.

use std::io::{self, Cursor, Read};
use std::sync::{Mutex, PoisonError};

use crate::source::{Opened, Rereadable};
use crate::table::infer::audit::{Retyping, check_cells, retype, revise, revise_nines};
use crate::table::infer::survey::Survey;
use crate::table::parse::block::{Block, Chunk};
use crate::table::parse::chunks::Chunks;
use crate::table::parse::parser::parse;
use crate::table::parse::plan::{CHUNK_BYTES, Plan};
use crate::table::sniff::layout::{self, Layout};
use crate::table::sniff::pairs::Hint;
use crate::table::sniff::records::{count_lines, last_row_end};
use crate::{CellError, DataError, Format, Input, Place, ReadOptions, Stop, Totals};

/// The most rows that are dropped from the ends of a table as totals, such as a sum and a mean.
const MOST_TOTALS_ROWS: usize = 4;

/// A table whose layout is known.
pub(crate) struct Scan {
    pub(crate) layout: Layout,
    pub(crate) body: Body,
    stop: Stop,
}

pub(crate) enum Body {
    Text(TextBody),
    #[cfg(feature = "parquet")]
    Typed(crate::source::typed::Typed),
}

pub(crate) struct TextBody {
    /// The first rows, which guesses are made from.
    head: Vec<u8>,
    /// The text after those, until a pass takes it.
    rest: Mutex<Option<Box<dyn Read + Send>>>,
    file: Option<Rereadable>,
}

impl std::fmt::Debug for Scan {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.layout.fmt(f)
    }
}

impl Scan {
    /// Finds the layout of `input`, whose header should hold the `wanted` names.
    pub(crate) fn open(
        input: Input,
        options: &ReadOptions,
        wanted: &[&str],
        expects_libsvm: bool,
    ) -> Result<Self, DataError> {
        let hint = if input.named_format == Some(Format::Libsvm) {
            Hint::Named
        } else if expects_libsvm {
            Hint::Expected
        } else {
            Hint::None
        };
        let stop = input.stop.clone();
        #[cfg(feature = "parquet")]
        let is_frame = input.is_frame();
        match input.opened(options, wanted)? {
            Opened::Text { mut text, file, is_sheet, sheet } => {
                let of_sheet = ReadOptions {
                    format: Some(Format::Delimited),
                    delimiter: Some(b','),
                    ..options.clone()
                };
                let (mut layout, mut head) = layout::detect(
                    &mut text,
                    if is_sheet { &of_sheet } else { options },
                    wanted,
                    hint,
                )?;
                if is_sheet {
                    (layout.format, layout.sheet) = (Format::Xlsx, sheet);
                }
                let head = head.split_off(layout.data_start);
                Ok(Self {
                    layout,
                    body: Body::Text(TextBody { head, rest: Mutex::new(Some(text.bytes)), file }),
                    stop,
                })
            }
            #[cfg(feature = "parquet")]
            Opened::Typed(table) => {
                if table.names.len() > crate::limits::COLUMNS {
                    return Err(crate::FileError::TooManyColumns(table.names.len()).into());
                }
                let layout = Layout {
                    types: table.types.clone(),
                    unfit: table.unfit.clone(),
                    is_frame,
                    ..Layout::bare(table.format, table.names.clone())
                };
                Ok(Self { layout, body: Body::Typed(table), stop })
            }
        }
    }

    /// Allows more than one pass, by copying a stream to a file. A row past the limit ends the copy.
    pub(crate) fn keep(&mut self) -> Result<(), DataError> {
        let Self { layout, body: Body::Text(text @ TextBody { file: None, .. }), .. } = self else {
            return Ok(());
        };
        let mut chunks = Chunks::new(text.rows(layout)?, CHUNK_BYTES);
        let mut lines = layout.lines_before;
        text.file = Some(Rereadable::of_text(|write| {
            write(&vec![b' '; layout.data_start])?;
            while let Some(chunk) =
                chunks.next(layout.dialect).map_err(|error| error.after_lines(lines))?
            {
                lines += count_lines(&chunk.text);
                write(&chunk.text)?;
            }
            Ok(())
        })?);
        Ok(())
    }

    /// The first rows, and about how many there are in all, if that can be known.
    pub(crate) fn head(&self, plan: &Plan) -> Result<(Block, usize), DataError> {
        match &self.body {
            Body::Text(TextBody { head, file, .. }) => {
                let text = head[..last_row_end(head, plan.dialect).0].to_vec();
                let heads =
                    file.as_ref().map_or(0.0, |file| file.bytes as f64 / text.len().max(1) as f64);
                parse(plan, Chunk { text, offset: 0 }).map(|block| {
                    let rows = (heads * block.rows as f64) as usize;
                    (block, rows)
                })
            }
            #[cfg(feature = "parquet")]
            Body::Typed(table) => {
                Ok((crate::table::parse::typed::head(table, plan)?, table.rows()))
            }
        }
    }

    /// Parses every block, and hands it to `visit` with the survey that it is to go into.
    pub(crate) fn pass<E: From<DataError> + Send>(
        &self,
        plan: &Plan,
        mut visit: impl FnMut(&mut Survey, &mut Block) -> Result<(), E> + Send,
    ) -> Result<Survey, E> {
        let mut survey = Survey::new(plan);
        let visit = |mut block| {
            self.stop.check()?;
            visit(&mut survey, &mut block)
        };
        match &self.body {
            Body::Text(text) => {
                Chunks::new(text.rows(&self.layout)?, CHUNK_BYTES).for_each_block(plan, visit)?
            }
            #[cfg(feature = "parquet")]
            Body::Typed(table) => crate::table::parse::typed::for_each_block(table, plan, visit)?,
        }
        Ok(survey)
    }

    /// Repeats `pass` until no guess in `plan` needs correcting. Returns what the last one found,
    /// and the line of any totals dropped.
    pub(crate) fn settle<T>(
        plan: &mut Plan,
        totals: Option<Totals>,
        retyping: Retyping,
        pass: impl Fn(&Plan) -> Result<(Survey, T), DataError>,
    ) -> Result<(Survey, T, Option<Place>), DataError> {
        let mut totals_row = None;
        loop {
            let (survey, gathered) = pass(plan)?;
            if revise(plan, &survey, retyping) {
                continue;
            }
            let found =
                survey.totals_row(plan).filter(|_| plan.dropped_rows.len() < MOST_TOTALS_ROWS);
            let line = survey.evidence.subtotal_line.or(found.map(|row| row.line));
            match (totals, line) {
                (None, Some(line)) => return Err(CellError::TotalsRow(plan.place(line)).into()),
                (Some(Totals::Drop), Some(line)) => totals_row = Some(plan.place(line)),
                _ => {}
            }
            match found.filter(|_| totals == Some(Totals::Drop)) {
                Some(row) => plan.dropped_rows.push(row.offset),
                None => {
                    return check_cells(plan, &survey).map(|()| (survey, gathered, totals_row));
                }
            }
        }
    }
}

impl TextBody {
    /// The text from the first row on.
    fn rows(&self, layout: &Layout) -> Result<Box<dyn Read + Send>, DataError> {
        if let Some(rest) = self.rest.lock().unwrap_or_else(PoisonError::into_inner).take() {
            return Ok(Box::new(Cursor::new(self.head.clone()).chain(rest)));
        }
        let mut text = self.file.as_ref().ok_or(DataError::Changed)?.text()?.bytes;
        io::copy(&mut text.by_ref().take(layout.data_start as u64), &mut io::sink())?;
        Ok(text)
    }
}

/// Corrects `plan` by the first rows. Returns them parsed, with about how many rows there are in all.
pub(crate) fn guess_from_head(plan: &mut Plan, scan: &Scan, retyping: Retyping) -> (Block, usize) {
    // That codes are all distinct is for the whole file to say.
    let retyping = if retyping == Retyping::None { retyping } else { Retyping::Free };
    loop {
        // An error here comes up again, with its line, in the pass proper.
        let Ok((mut block, rows)) = scan.head(plan) else { return (Block::default(), 0) };
        let mut survey = Survey::new(plan);
        survey.absorb(plan, &mut block);
        // A guess from one ambiguous number must not outvote the rest of the file.
        if survey.evidence.marks.points + survey.evidence.marks.commas > 0 {
            plan.decimal = plan.decimal.or(survey.decimal(plan.dialect.delimiter));
        }
        plan.date_order = plan.date_order.or(survey.evidence.orders.shown());
        if !retype(plan, &survey, retyping, false) {
            revise_nines(plan, &survey);
            return (block, rows);
        }
    }
}
