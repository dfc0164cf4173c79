//! The words of a table's free text, numbered in order of appearance.

use hashbrown::HashMap;

use crate::error::shortened;
use crate::schema::Vocabulary;
use crate::table::parse::block::Block;
use crate::table::parse::plan::{Kind, Plan};
use crate::text::words::{counted, for_each_word};
use crate::{ColumnError, DataError, limits};

/// What a word takes besides its letters.
const WORD_BYTES: usize = 150;

pub(crate) struct WordCounter {
    /// Each slot of free text, with the numbers of its words.
    slots: Vec<(usize, HashMap<String, u32, foldhash::fast::RandomState>)>,
    pub(crate) vocabulary: Vocabulary,
    bytes: usize,
}

impl WordCounter {
    /// `None` if `plan` has no free text.
    pub(crate) fn new(plan: &Plan) -> Option<Self> {
        let slots = (0..plan.slots.len()).filter(|&slot| plan.slots[slot].1 == Kind::Words);
        let columns: Vec<String> =
            slots.clone().map(|slot| plan.name_of(slot).to_owned()).collect();
        (!columns.is_empty()).then(|| Self {
            slots: slots.map(|slot| (slot, HashMap::default())).collect(),
            vocabulary: Vocabulary { columns, words: Vec::new() },
            bytes: 0,
        })
    }

    /// The words of the row with these `values` in `block`, in order, and their counts.
    pub(crate) fn count(
        &mut self,
        plan: &Plan,
        block: &Block,
        values: &[f64],
    ) -> Result<(Vec<u32>, Vec<f64>), DataError> {
        let mut found = Vec::new();
        for (column, (slot, numbers)) in self.slots.iter_mut().enumerate() {
            let Some(texts) = block.levels.get(slot).filter(|_| !values[*slot].is_nan()) else {
                continue;
            };
            for_each_word(&texts.levels[values[*slot] as usize].first.value, |word| {
                found.push(*numbers.entry_ref(word).or_insert_with(|| {
                    self.bytes += WORD_BYTES + 2 * word.len();
                    self.vocabulary.words.push((column, word.to_owned()));
                    self.vocabulary.words.len() as u32 - 1
                }));
            });
            if self.bytes > plan.level_bytes {
                return Err(ColumnError::LevelsNeedMemory(shortened(plan.name_of(*slot))).into());
            }
        }
        DataError::require(
            "the number of distinct words",
            self.vocabulary.words.len() <= limits::SPARSE_INDEX,
            "at most 16,777,216",
        )?;
        Ok(counted(&mut found).unzip())
    }
}
