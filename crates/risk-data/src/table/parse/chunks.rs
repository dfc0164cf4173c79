//! Cuts text into chunks of whole rows.

use std::io::Read;

use super::block::{Block, Chunk};
use super::parser::parse;
use super::pipeline;
use super::plan::Plan;
use crate::table::sniff::records::{Dialect, count_lines, drop_end_mark, last_row_end};
use crate::{DataError, LineError, limits};

pub(crate) struct Chunks {
    reader: Box<dyn Read + Send>,
    /// Text that was read but is not yet in a chunk.
    rest: Vec<u8>,
    offset: u64,
    chunk_bytes: usize,
    is_finished: bool,
}

impl Chunks {
    pub(crate) fn new(reader: Box<dyn Read + Send>, chunk_bytes: usize) -> Self {
        Self { reader, rest: Vec::new(), offset: 0, chunk_bytes, is_finished: false }
    }

    /// The next chunk. An error's line is counted from that chunk's start.
    pub(crate) fn next(&mut self, dialect: Dialect) -> Result<Option<Chunk>, DataError> {
        let mut text = std::mem::take(&mut self.rest);
        while !self.is_finished {
            // Doubling keeps the search for the end of a very long row linear. It stops just past
            // the limit, so that no longer row can end within the text.
            let room = (limits::LINE_BYTES + 2).saturating_sub(text.len()).max(1);
            let wanted = self.chunk_bytes.max(text.len()).min(room);
            text.reserve_exact(wanted);
            self.is_finished =
                self.reader.by_ref().take(wanted as u64).read_to_end(&mut text)? < wanted;
            if self.is_finished {
                drop_end_mark(&mut text);
            }
            let (end, is_in_quote) = last_row_end(&text, dialect);
            if self.is_finished && is_in_quote {
                return Err(DataError::Line(
                    1 + count_lines(&text[..end]),
                    LineError::UnclosedQuote,
                ));
            }
            if end > 0 && !self.is_finished {
                self.rest = text.split_off(end);
                break;
            }
            if end == 0 && text.strip_suffix(b"\r").unwrap_or(&text).len() > limits::LINE_BYTES {
                return Err(DataError::Line(1, LineError::LineTooLong));
            }
        }
        let offset = self.offset;
        self.offset += text.len() as u64;
        Ok((!text.is_empty()).then_some(Chunk { text, offset }))
    }

    /// Chunks of about `bytes` in all. An error ends the batch and the text.
    fn batch(&mut self, dialect: Dialect, bytes: usize) -> Vec<Result<Chunk, DataError>> {
        let (mut batch, end) = (Vec::new(), self.offset + bytes as u64);
        while self.offset < end
            && let Some(chunk) = self.next(dialect).transpose()
        {
            self.is_finished |= chunk.is_err();
            batch.push(chunk);
        }
        batch
    }

    /// Parses every chunk and hands the blocks to `visit` in order, with lines counted from `plan`'s first.
    pub(crate) fn for_each_block<E: From<DataError> + Send>(
        mut self,
        plan: &Plan,
        visit: impl FnMut(Block) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        pipeline::for_each_block(
            plan.lines_before,
            || self.batch(plan.dialect, plan.batch_bytes),
            |chunk| parse(plan, chunk),
            visit,
        )
    }
}
