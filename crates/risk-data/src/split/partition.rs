//! Every row's part, kept beside the rows.

use std::collections::BTreeMap;

use super::Part;
use super::hashing::Copies;
use crate::dataset::Batches;
use crate::store::Shelf;
use crate::{DataError, Dataset};

#[derive(Debug)]
pub(super) struct Partition<'a> {
    pub(super) batches: Batches<'a>,
    /// For each batch, the code of each row's part. It has no records if all rows are for training.
    pub(super) codes: Shelf<u16>,
    pub(super) sizes: BTreeMap<Part, usize>,
    pub(super) rare_classes: Vec<String>,
    /// Whether each fold trains only on the parts before it.
    pub(super) is_forward: bool,
    /// The copies that were kept together, if there are any.
    pub(super) copies: Option<Copies>,
}

impl<'a> Partition<'a> {
    /// Every row in the training part.
    pub(super) fn whole(dataset: &'a Dataset<'a>) -> Self {
        let sizes = BTreeMap::from([(Part::Train, dataset.rows())]);
        Self {
            batches: dataset.batches(),
            codes: Shelf::new(dataset.is_streamed()),
            sizes,
            rare_classes: Vec::new(),
            is_forward: false,
            copies: None,
        }
    }

    pub(super) fn rows_in(&self, part: Part) -> usize {
        self.sizes.get(&part).copied().unwrap_or(0)
    }

    pub(super) fn folds(&self) -> usize {
        self.sizes.keys().filter(|part| matches!(part, Part::Fold(_))).count()
    }

    pub(super) fn batch_count(&self) -> usize {
        self.sizes.values().sum::<usize>().div_ceil(self.batches.batch_rows())
    }

    /// Every row's part, in order.
    pub(super) fn each_row(&self) -> impl Iterator<Item = Result<Part, DataError>> {
        (0..self.batch_count()).flat_map(|index| match self.codes.read(index, &mut Vec::new()) {
            Ok(codes) => codes.iter().map(|&code| Ok(Part::from_code(code))).collect(),
            Err(error) => vec![Err(error)],
        })
    }
}
