//! The words of free text.

use unicode_segmentation::UnicodeSegmentation;

use crate::text::{caseless, level_name};

/// Calls `visit` with each of the Unicode words in `text`, in normal form KC and with its case folded.
pub(crate) fn for_each_word(text: &str, visit: impl FnMut(&str)) {
    caseless(&level_name(text)).replace('’', "'").unicode_words().for_each(visit);
}

/// Each of `words` once and in order, with how often it stands there.
pub(crate) fn counted(words: &mut [u32]) -> impl Iterator<Item = (u32, f64)> {
    words.sort_unstable();
    words.chunk_by(u32::eq).map(|same| (same[0], same.len() as f64))
}
