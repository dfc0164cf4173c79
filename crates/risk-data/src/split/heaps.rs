//! The dealing of rows that are only counted, as a cluster's are.

use super::groups::deal_groups;
use super::partitioning::Spread;
use super::{Part, Splitting};
use crate::DataError;

/// The rows of one class in one *unit*. A unit's rows all go to the same part.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Heap {
    /// Its position among the classes, or among whatever else is to be spread evenly.
    pub class: usize,
    /// Its position among the units.
    pub unit: usize,
    /// How many there are.
    pub rows: usize,
}

/// How units become parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dealing {
    /// Each unit is a fold.
    Given,
    /// The first is for training, and each other is a fold that follows it in time.
    Forward,
    /// They are dealt as groups are, so that each fold has its share of each class.
    Even {
        /// How many folds.
        folds: usize,
        /// Seeds their order.
        seed: u64,
    },
}

impl Dealing {
    /// The part of each of `heaps`. If these are of real classes, one that some fit would never see stays in
    /// training, with the dealt units that hold it. It also gives the positions of those classes.
    ///
    /// # Errors
    /// If the number of folds is out of range.
    pub fn deal(
        self,
        heaps: &[Heap],
        has_classes: bool,
    ) -> Result<(Vec<Part>, Vec<usize>), DataError> {
        let count = |of: fn(&Heap) -> usize| heaps.iter().map(of).max().map_or(0, |last| last + 1);
        let (classes, units) = (count(|heap| heap.class), count(|heap| heap.unit));
        let homes = match self {
            Self::Given => (0..units).map(Part::fold).collect(),
            Self::Forward => std::iter::once(Part::Train)
                .chain((1..units).map(|unit| Part::fold(unit - 1)))
                .collect(),
            Self::Even { folds, seed } => {
                let (mut holders, mut sizes) = (vec![Vec::new(); classes], vec![0; units]);
                for heap in heaps {
                    holders[heap.class].push((heap.unit, heap.rows));
                    sizes[heap.unit] += heap.rows;
                }
                deal_groups(
                    &holders,
                    &sizes,
                    &Splitting::Folds { folds, test: 0.0 }.shares()?,
                    seed,
                )
            }
        };
        let mut spreads = vec![Spread::default(); classes];
        for heap in heaps {
            spreads[heap.class].note(homes[heap.unit].code());
        }
        let is_rare = |class: usize| has_classes && spreads[class].is_rare(self == Self::Forward);
        let mut is_kept = vec![false; units];
        for heap in heaps.iter().filter(|_| matches!(self, Self::Even { .. })) {
            is_kept[heap.unit] |= is_rare(heap.class);
        }
        let part = |heap: &Heap| {
            if is_rare(heap.class) || is_kept[heap.unit] { Part::Train } else { homes[heap.unit] }
        };
        Ok((
            heaps.iter().map(part).collect(),
            (0..classes).filter(|&class| is_rare(class)).collect(),
        ))
    }
}
