//! Words as features.

use serde::{Deserialize, Serialize};

/// A column of free text. A word that stands n times in a cell has the value (1 + ln n)·rarity, and
/// the cell's values are then scaled to a length of 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WordColumn {
    /// The column's name.
    pub name: String,
    /// In order of code point.
    pub words: Vec<Word>,
}

/// A word of a [`WordColumn`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Word {
    /// In Unicode form KC, with its case folded.
    pub text: String,
    /// 1 + ln((1 + N)/(1 + n)), if n of the N training rows have it.
    pub rarity: f64,
}

impl WordColumn {
    pub(crate) fn position_of(&self, text: &str) -> Option<usize> {
        self.words.binary_search_by(|word| word.text.as_str().cmp(text)).ok()
    }
}
