//! The bytes that a decoder would hold at once, from headers alone. What cannot be read here counts
//! for nothing, since the decoder then reports the damage.

use std::io::Read;

use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use crate::source::Rereadable;

/// Whether the dictionaries and first pages of these `columns` pass `budget` in some row group. A
/// writer makes a column's pages alike in size.
pub(super) fn pages_pass(
    file: &Rereadable,
    metadata: &ParquetMetaData,
    columns: &[usize],
    budget: u64,
) -> bool {
    let schema = metadata.file_metadata().schema_descr();
    let whole = |chunk: &ColumnChunkMetaData| chunk.uncompressed_size().unsigned_abs();
    let pages = |chunk: &ColumnChunkMetaData| {
        let starts = chunk.dictionary_page_offset().into_iter().chain([chunk.data_page_offset()]);
        total(starts.filter_map(|start| page_bytes(file, start.try_into().ok()?)))
    };
    metadata.row_groups().iter().any(|group| {
        let chunks = (0..schema.num_columns())
            .filter(|&leaf| columns.binary_search(&schema.get_column_root_idx(leaf)).is_ok())
            .filter_map(|leaf| group.columns().get(leaf));
        total(chunks.clone().map(whole)) > budget && total(chunks.map(pages)) > budget
    })
}

/// A page's header starts with its type and then its expanded size, each a tag and a zigzag varint.
fn page_bytes(file: &Rereadable, start: u64) -> Option<u64> {
    let [0x15, _, 0x15, size @ ..] = bytes_at::<8>(file, start)? else { return None };
    let last = size.iter().position(|byte| byte & 0x80 == 0)?;
    Some(size[..=last].iter().rev().fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f)) >> 1)
}

/// Whether some batch of an Arrow file or stream passes `budget`, stored and expanded together.
pub(super) fn batch_passes(file: &Rereadable, budget: u64) -> bool {
    const MARK: [u8; 4] = [0xff; 4];
    // A file's name is padded to its alignment, and then the stream starts.
    let first = (0..=64).step_by(8).find(|&start| bytes_at(file, start) == Some(MARK));
    let message = |start: u64| {
        let length = u32::from_le_bytes(bytes_at(file, start.checked_add(4)?)?).into();
        let mut header = Vec::new();
        file.at(start + 8).take(budget.min(length)).read_to_end(&mut header).ok()?;
        let message = arrow_ipc::root_as_message(&header).ok()?;
        let (body, stored) = (start + 8 + length, u64::try_from(message.bodyLength()).ok()?);
        let batch = message
            .header_as_record_batch()
            .or_else(|| message.header_as_dictionary_batch()?.data());
        let buffers =
            batch.filter(|batch| batch.compression().is_some()).and_then(|batch| batch.buffers());
        // A compressed buffer starts with its expanded size.
        let sizes = buffers.into_iter().flatten().filter(|buffer| buffer.length() > 0).filter_map(
            |buffer| {
                let size = bytes_at(file, body.checked_add_signed(buffer.offset())?)?;
                u64::try_from(i64::from_le_bytes(size)).ok()
            },
        );
        let end = body.checked_add(stored).filter(|&end| end <= file.bytes)?;
        Some((end, total(sizes.chain([stored]))))
    };
    std::iter::successors(first.and_then(message), |&(next, _)| message(next))
        .any(|(_, bytes)| bytes > budget)
}

pub(super) fn bytes_at<const N: usize>(file: &Rereadable, start: u64) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    (start < file.bytes && file.at(start).read_exact(&mut bytes).is_ok()).then_some(bytes)
}

fn total(sizes: impl Iterator<Item = u64>) -> u64 {
    sizes.fold(0, u64::saturating_add)
}
