//! Whether text is in the libsvm format.

pub(crate) const LABEL: &str = "label";

pub(crate) const COLUMNS: [&str; 2] = [LABEL, "qid"];

/// What suggests the format, besides the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hint {
    None,
    /// The rows are for a model of sparse features.
    Expected,
    /// The file's extension.
    Named,
}

/// Whether the first line of `text` that has several words starts with a number and a pair. Lines
/// of one number each say nothing.
pub(crate) fn looks_like(text: &[u8]) -> Option<bool> {
    let text = String::from_utf8_lossy(&text[..text.len().min(1 << 16)]);
    let is_number = |word: &str| word.parse::<f64>().is_ok();
    let is_pair = |word: &str| {
        word.split_once(':').is_some_and(|(index, value)| {
            (index == "qid" || index.parse::<u64>().is_ok()) && is_number(value)
        })
    };
    for line in text.split(['\n', '\r']) {
        let mut words = line.split('#').next().unwrap_or_default().split_ascii_whitespace();
        match (words.next(), words.next()) {
            (Some(label), Some(pair)) => {
                return Some((is_number(label) || is_pair(label)) && is_pair(pair));
            }
            (Some(word), None) if !is_number(word) && !is_pair(word) => return Some(false),
            _ => {}
        }
    }
    None
}
