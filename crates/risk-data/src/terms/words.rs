//! Words as features.

use serde::{Deserialize, Serialize};

use crate::{DataError, Subset};

/// A word in fewer training rows than this has no feature.
const LEAST_ROWS: usize = 2;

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
    /// Each column of free text in the dataset, as these `rows` show it.
    ///
    /// # Errors
    /// If the rows are in a temporary file that cannot be read.
    pub fn learn_all(rows: &Subset) -> Result<Vec<Self>, DataError> {
        let vocabulary = &rows.dataset().schema().vocabulary;
        let mut columns: Vec<Self> = vocabulary
            .columns
            .iter()
            .map(|name| Self { name: name.clone(), words: Vec::new() })
            .collect();
        let mut counts = vec![0; vocabulary.words.len()];
        if !counts.is_empty() {
            rows.for_each_row(|batch, row| {
                batch.sparse.row(row).for_each(|(word, _)| counts[word as usize] += 1);
                Ok::<(), DataError>(())
            })?;
        }
        let total = rows.rows() as f64;
        for ((column, text), count) in
            vocabulary.words.iter().zip(counts).filter(|&(_, count)| count >= LEAST_ROWS)
        {
            let rarity = 1.0 + ((1.0 + total) / (1.0 + count as f64)).ln();
            columns[*column].words.push(Word { text: text.clone(), rarity });
        }
        columns
            .iter_mut()
            .for_each(|column| column.words.sort_unstable_by(|a, b| a.text.cmp(&b.text)));
        Ok(columns)
    }

    pub(crate) fn position_of(&self, text: &str) -> Option<usize> {
        self.words.binary_search_by(|word| word.text.as_str().cmp(text)).ok()
    }
}
