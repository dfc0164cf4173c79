//! The libsvm format: on each line a label, then `index:value` pairs, then any `# comment`.

use super::block::Block;
use crate::error::shortened;
use crate::{DataError, LineError, limits};

/// Adds the pairs of one `line` of `text` to `block`, and returns its label and its `qid`, which
/// may be empty. A line with nothing on it is no row.
pub(crate) fn read_row<'t>(
    text: &'t str,
    line: usize,
    block: &mut Block,
) -> Result<Option<[&'t str; 2]>, DataError> {
    let refuse = |text: &str, fault: &'static str| {
        DataError::Line(line, LineError::MalformedPair { text: shortened(text), fault })
    };
    let mut rest = text[..memchr::memchr(b'#', text.as_bytes()).unwrap_or(text.len())].trim_ascii();
    if rest.is_empty() {
        return Ok(None);
    }
    let word_of = |text: &'t str| text.split_ascii_whitespace().next().unwrap_or_default();
    let label = Some(word_of(rest)).filter(|word| !word.contains(':')).unwrap_or_default();
    if label.contains([',', ';']) {
        return Err(refuse(label, "is not one label, as a line of a libsvm file starts with"));
    }
    rest = rest[label.len()..].trim_ascii_start();
    let query = rest.strip_prefix("qid:").map(word_of);
    rest = rest[query.map_or(0, |query| "qid:".len() + query.len())..].trim_ascii_start();

    let first = block.sparse.indices.len();

    while !rest.is_empty() {
        let Some((index, value, length)) = pair(rest.as_bytes()) else {
            return Err(refuse(
                word_of(rest),
                "is not a pair of a whole index and a finite number, such as 3:0.5",
            ));
        };
        if index > limits::SPARSE_INDEX {
            return Err(refuse(word_of(rest), "has an index above the limit of 16,777,216"));
        }
        block.sparse.push(index as u32, value);
        rest = rest[length..].trim_ascii_start();
    }
    if let Some(index) = sort(&mut block.sparse.indices[first..], &mut block.sparse.values[first..])
    {
        return Err(refuse(&index.to_string(), "stands twice as an index"));
    }
    block.sparse.end_row();
    Ok(Some([label, query.unwrap_or_default()]))
}

/// The index and value of the pair that `text` starts with, and its length.
#[inline(always)]
fn pair(text: &[u8]) -> Option<(usize, f64, usize)> {
    let digits = text
        .iter()
        .position(|byte| !byte.is_ascii_digit())
        .filter(|&digits| digits > 0 && text[digits] == b':')?;
    let index = text[..digits].iter().fold(0_usize, |index, digit| {
        index.saturating_mul(10).saturating_add(usize::from(digit - b'0'))
    });
    let number = &text[digits + 1..];
    let (value, length) =
        fast_float2::parse_partial::<f64, _>(number).ok().filter(|(value, _)| value.is_finite())?;
    number.get(length).is_none_or(u8::is_ascii_whitespace).then_some((
        index,
        value,
        digits + 1 + length,
    ))
}

/// Puts a row's entries in order of index, and returns an index that stands twice.
fn sort(indices: &mut [u32], values: &mut [f64]) -> Option<u32> {
    if indices.is_sorted_by(|a, b| a < b) {
        return None;
    }
    let mut pairs: Vec<(u32, f64)> = indices.iter().copied().zip(values.iter().copied()).collect();
    pairs.sort_by_key(|&(index, _)| index);
    for (position, (index, value)) in pairs.into_iter().enumerate() {
        indices[position] = index;
        values[position] = value;
    }
    indices.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}
