//! What a pass keeps of the rows that are in use.

use std::ops::Range;

use super::indices::Indices;
use super::vocabulary::WordCounter;
use crate::DataError;
use crate::schema::note_distinct;
use crate::store::{Cells, StoreBuilder};
use crate::table::parse::block::Block;
use crate::table::parse::plan::{Kind, Plan};

/// The slots that decide whether a row is used.
#[derive(Debug, Clone)]
pub(crate) struct Usage {
    pub(crate) targets: Range<usize>,
    pub(crate) weight: Option<usize>,
    pub(crate) offset: Option<usize>,
    pub(crate) is_exposure: bool,
    /// The slot of a time that is no feature, and so is stored as the label.
    pub(crate) time: Option<usize>,
}

impl Usage {
    fn lacks_target(&self, slots: &[f64]) -> bool {
        slots[self.targets.clone()].iter().any(|target| target.is_nan())
    }

    /// A row with no exposure and targets of zero says nothing.
    fn lacks_exposure(&self, slots: &[f64]) -> bool {
        self.is_exposure
            && self.offset.is_some_and(|slot| slots[slot] == 0.0)
            && slots[self.targets.clone()].iter().all(|&target| target == 0.0)
    }

    pub(crate) fn is_used(&self, slots: &[f64]) -> bool {
        !self.lacks_target(slots)
            && !self.lacks_exposure(slots)
            && self.weight.is_none_or(|slot| slots[slot] > 0.0)
    }
}

pub(crate) struct Gathered {
    pub(crate) store: StoreBuilder,
    pub(crate) rows_without_target: usize,
    pub(crate) rows_without_exposure: usize,
    pub(crate) target_values: Option<Vec<f64>>,
    pub(crate) label_counts: Vec<usize>,
    pub(crate) indices: Indices,
    pub(crate) words: Option<WordCounter>,
    usage: Usage,
    label: Option<usize>,
    /// The runs of slots that are stored as they are, and the slots that are stored as codes.
    cells: Vec<Range<usize>>,
    codes: Vec<usize>,
    /// The sparse indices that are stored as numbers, if sparse entries are kept at all.
    lifted: Option<Vec<u32>>,
}

impl Gathered {
    /// Room for rows in batches of `batch_rows`, of which `room` bytes may be held.
    pub(crate) fn new(
        plan: &Plan,
        usage: &Usage,
        lifted: Option<Vec<u32>>,
        batch_rows: usize,
        room: usize,
    ) -> Self {
        let label = plan.slot_of(Kind::Label);
        let (codes, mut cells): (Vec<usize>, Vec<usize>) = (0..usage.targets.start)
            .filter(|&slot| plan.slots[slot].1 != Kind::Words)
            .partition(|&slot| plan.slots[slot].1.is_coded());
        let layout = Cells {
            numbers: cells.len() + lifted.as_ref().map_or(0, Vec::len),
            targets: usage.targets.len(),
            has_weight: usage.weight.is_some(),
            has_offset: usage.offset.is_some(),
            has_label: label.or(usage.time).is_some(),
        };
        cells.extend(
            usage
                .targets
                .clone()
                .chain(usage.weight)
                .chain(usage.offset)
                .chain(label.or(usage.time)),
        );
        Self {
            store: StoreBuilder::new(layout, batch_rows, room),
            rows_without_target: 0,
            rows_without_exposure: 0,
            target_values: (usage.targets.len() == 1).then(Vec::new),
            label_counts: Vec::new(),
            indices: Indices::default(),
            words: WordCounter::new(plan),
            usage: usage.clone(),
            label,
            cells: cells
                .chunk_by(|a, b| a + 1 == *b)
                .map(|run| run[0]..run[0] + run.len())
                .collect(),
            codes,
            lifted,
        }
    }

    pub(crate) fn add(&mut self, plan: &Plan, block: &Block) -> Result<(), DataError> {
        for row in 0..block.rows {
            let slots = block.slots_of(row, plan.slots.len());
            if !self.usage.is_used(slots) {
                self.rows_without_target += usize::from(self.usage.lacks_target(slots));
                self.rows_without_exposure += usize::from(self.usage.lacks_exposure(slots));
                continue;
            }
            if self.target_values.is_some() {
                note_distinct(&mut self.target_values, slots[self.usage.targets.start]);
            }
            if let Some(code) = self.label.map(|slot| slots[slot] as usize) {
                self.label_counts.resize(self.label_counts.len().max(code + 1), 0);
                self.label_counts[code] += 1;
            }
            if let Some(lifted) = &self.lifted {
                self.indices.add(block.sparse.rows().slices(row).0);
                self.store.add_sparse(lifted, block.sparse.rows().slices(row));
            }
            if let Some(words) = &mut self.words {
                let (words, counts) = words.count(plan, block, slots)?;
                self.store.add_sparse(&[], (&words, &counts));
            }
            let pending = &mut self.store.pending;
            self.cells.iter().for_each(|run| pending.cells.extend_from_slice(&slots[run.clone()]));
            pending.codes.extend(
                self.codes
                    .iter()
                    .map(|&slot| if slots[slot].is_nan() { u32::MAX } else { slots[slot] as u32 }),
            );
            self.store.end_row()?;
        }
        Ok(())
    }
}
