//! The words of free text.

use unicode_segmentation::UnicodeSegmentation;

use crate::text::{caseless, level_name};

/// Calls `visit` with each of the Unicode words in `text`, in normal form KC and with its case folded.
///
/// A script with no spaces, such as Chinese or Thai, gives single letters, and so each pair of those too.
pub(crate) fn for_each_word(text: &str, mut visit: impl FnMut(&str)) {
    let text = caseless(&level_name(text)).replace('’', "'");
    let mut last = None;
    for (start, word) in text.unicode_word_indices() {
        visit(word);
        let end = start + word.len();
        if let Some((first, _)) = last.filter(|&(_, last_end)| last_end == start) {
            visit(&text[first..end]);
        }
        last = Some((start, end));
    }
}

/// Each of `words` once and in order, with how often it stands there.
pub(crate) fn counted(words: &mut [u32]) -> impl Iterator<Item = (u32, f64)> {
    words.sort_unstable();
    words.chunk_by(u32::eq).map(|same| (same[0], same.len() as f64))
}
