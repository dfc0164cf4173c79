//! The one driver of passes over a table, for training and for prediction.

use std::io::{self, Cursor, Read};
use std::sync::{Mutex, PoisonError};

use super::audit::{Retyping, check_cells, revise};
use super::block::Block;
use super::chunks::Chunks;
use super::input::Rereadable;
use super::layout::{self, Layout};
use super::libsvm::Hint;
use super::plan::{CHUNK_BYTES, Plan};
use super::survey::Survey;
use super::{Input, ReadOptions, Totals};
use crate::DataError;

/// The most rows that are dropped from the ends of a table as totals, such as a sum and a mean.
const MOST_TOTALS_ROWS: usize = 4;

/// A table whose layout is known.
pub(super) struct Scan {
    pub(super) layout: Layout,
    /// The first rows, which guesses are made from.
    pub(super) head: Vec<u8>,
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
    pub(super) fn open(
        input: Input,
        options: &ReadOptions,
        wanted: &[&str],
        expects_libsvm: bool,
    ) -> Result<Self, DataError> {
        let hint = if input.has_libsvm_name {
            Hint::Named
        } else if expects_libsvm {
            Hint::Expected
        } else {
            Hint::None
        };
        let (mut text, file) = input.into_text(options.encoding.as_deref())?;
        let (layout, mut head) = layout::detect(&mut text, options, wanted, hint)?;
        Ok(Self {
            head: head.split_off(layout.data_start),
            layout,
            rest: Mutex::new(Some(text.bytes)),
            file,
        })
    }

    /// Allows more than one pass, by copying a stream to a file. Returns the size of the file.
    pub(super) fn keep(&mut self) -> Result<u64, DataError> {
        if self.file.is_none() {
            let header = io::repeat(b' ').take(self.layout.data_start as u64);
            self.file = Some(Rereadable::copy_of(header.chain(self.rows()?))?);
        }
        Ok(self.file.as_ref().map_or(0, |file| file.bytes))
    }

    /// Parses every block, and hands it to `visit` with the survey that it is to go into.
    pub(super) fn pass<E: From<DataError> + Send>(
        &self,
        plan: &Plan,
        mut visit: impl FnMut(&mut Survey, &mut Block) -> Result<(), E> + Send,
    ) -> Result<Survey, E> {
        let mut survey = Survey::new(plan);
        Chunks::new(self.rows()?, CHUNK_BYTES)
            .for_each_block(plan, |mut block| visit(&mut survey, &mut block))?;
        Ok(survey)
    }

    /// Repeats `pass` until no guess in `plan` needs correcting. Returns what the last one found,
    /// and the line of any totals dropped.
    pub(super) fn settle<T>(
        plan: &mut Plan,
        totals: Option<Totals>,
        retyping: Retyping,
        pass: impl Fn(&Plan) -> Result<(Survey, T), DataError>,
    ) -> Result<(Survey, T, Option<usize>), DataError> {
        let mut totals_line = None;
        loop {
            let (survey, gathered) = pass(plan)?;
            if revise(plan, &survey, retyping) {
                continue;
            }
            let found =
                survey.totals_row(plan).filter(|_| plan.dropped_rows.len() < MOST_TOTALS_ROWS);
            let line = survey.subtotal_line.or(found.map(|row| row.line));
            match (totals, line) {
                (None, Some(line)) => return Err(DataError::TotalsRow { line }),
                (Some(Totals::Drop), Some(line)) => totals_line = Some(line),
                _ => {}
            }
            match found.filter(|_| totals == Some(Totals::Drop)) {
                Some(row) => plan.dropped_rows.push(row.offset),
                None => {
                    return check_cells(plan, &survey).map(|()| (survey, gathered, totals_line));
                }
            }
        }
    }

    /// The text from the first row on.
    fn rows(&self) -> Result<Box<dyn Read + Send>, DataError> {
        if let Some(rest) = self.rest.lock().unwrap_or_else(PoisonError::into_inner).take() {
            return Ok(Box::new(Cursor::new(self.head.clone()).chain(rest)));
        }
        let mut text = self.file.as_ref().ok_or(DataError::Changed)?.text()?.bytes;
        io::copy(&mut text.by_ref().take(self.layout.data_start as u64), &mut io::sink())?;
        Ok(text)
    }
}
