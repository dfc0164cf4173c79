//! Integers of 128 bits, which polars writes, though they are no part of Arrow.
//!
//! A decoder refuses the whole file for one such column. So it is told that they have 64 bits, and they are never read.

use std::io::Read;

use arrow_ipc::{Field, Int, Schema};

use super::footprint::bytes_at;
use crate::source::Rereadable;

/// No schema is longer.
const MOST_BYTES: u64 = 64 << 20;

/// The Arrow `file`, mended, and the positions of the columns that needed it.
pub(super) fn narrowed(mut file: Rereadable) -> (Rereadable, Vec<usize>) {
    let found = wide_columns(&file).unwrap_or_default();
    file.patches = found.iter().map(|&(_, position)| (position, 64)).collect();
    (file, found.into_iter().map(|(column, _)| column).collect())
}

/// Each such column, with the position in the file of its width.
fn wide_columns(file: &Rereadable) -> Option<Vec<(usize, u64)>> {
    // A file is read by the schema in its footer, and a stream by its first message.
    let has_footer = bytes_at(file, 0)? == *b"ARROW1";
    let length_at = if has_footer { file.bytes.checked_sub(10)? } else { 4 };
    let length = u64::from(u32::from_le_bytes(bytes_at(file, length_at)?)).min(MOST_BYTES);
    let start = if has_footer { length_at.checked_sub(length)? } else { 8 };
    let mut bytes = Vec::new();
    file.at(start).take(length).read_to_end(&mut bytes).ok()?;
    let schema: Schema = if has_footer {
        arrow_ipc::root_as_footer(&bytes).ok()?.schema()?
    } else {
        arrow_ipc::root_as_message(&bytes).ok()?.header_as_schema()?
    };
    let width_at = |(column, field): (usize, Field)| {
        let table = field.type_as_int().filter(|int| int.bitWidth() == 128)?._tab;
        Some((column, start + table.loc() as u64 + u64::from(table.vtable().get(Int::VT_BITWIDTH))))
    };
    Some(schema.fields()?.iter().enumerate().filter_map(width_at).collect())
}
