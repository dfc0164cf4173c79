//! Three stages that overlap: one batch of rows is read, the one before is parsed in parallel, and
//! the one before that is used, in order.

use rayon::prelude::*;

use super::block::Block;
use crate::DataError;

/// Hands `visit` the block of every piece from `next_batch`, until that gives none. Lines are counted on from `lines`.
pub(crate) fn for_each_block<P: Send, E: From<DataError> + Send>(
    mut lines: usize,
    mut next_batch: impl FnMut() -> Vec<Result<P, DataError>> + Send,
    parse: impl Fn(P) -> Result<Block, DataError> + Sync,
    mut visit: impl FnMut(Block) -> Result<(), E> + Send,
) -> Result<(), E> {
    let mut parsed: Vec<Result<Block, DataError>> = Vec::new();
    let mut batch = next_batch();
    while !(batch.is_empty() && parsed.is_empty()) {
        let use_parsed = || {
            parsed.into_iter().try_for_each(|block| {
                let mut block = block.map_err(|error| error.after_lines(lines))?;
                block.lines_before = lines;
                lines += block.lines;
                visit(block)
            })
        };
        let parse_batch =
            || batch.into_par_iter().with_max_len(1).map(|piece| parse(piece?)).collect();
        let (used, (next, blocks)) =
            rayon::join(use_parsed, || rayon::join(&mut next_batch, parse_batch));
        used?;
        (batch, parsed) = (next, blocks);
    }
    Ok(())
}
