//! The moments of every part, from one pass.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde::{Deserialize, Serialize};

use super::levels::LevelSums;
use super::{Form, Moments};
use crate::rows::Scratch;
use crate::statistics::Statistic;
use crate::statistics::transport::Transport;
use crate::{Portion, Shape};

/// The most rows, and the most values, in one matrix product.
const TILE_ROWS: usize = 256;
const TILE_VALUES: usize = 1 << 18;

pub(crate) const ALIKE: &str = "moments of one shape and form";

/// One part's rows so far.
#[derive(Serialize, Deserialize)]
pub(crate) struct Partial {
    moments: Moments,
    levels: Option<LevelSums>,
}

/// The moments of each part, for rows that have this `shape` in their frame.
#[derive(Serialize, Deserialize)]
pub(crate) struct PartSums {
    pub(crate) shape: Shape,
    pub(crate) form: Form,
}

impl Statistic for PartSums {
    type Partial = BTreeMap<u16, Partial>;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Self::Partial {
        BTreeMap::new()
    }

    fn add(&self, partials: &mut Self::Partial, rows: &Portion) {
        let (Self { shape, form }, batch) = (self, rows.batch);
        let counts_codes = *form == Form::Gram && !shape.levels.is_empty() && shape.sparse == 0;
        let features = if counts_codes { shape.dense() } else { shape.features() };
        let tile_rows = (TILE_VALUES / (features + shape.outputs)).clamp(16, TILE_ROWS);
        let (mut scratch, mut buffer) = (Scratch::default(), Vec::new());
        let mut members = vec![Vec::new(); usize::from(shape.parts)];
        for row in (0..batch.rows()).filter(|&row| rows.selection.contains(batch.part_of(row))) {
            members[usize::from(batch.part_of(row))].push(row);
        }
        for (part, members) in (0..).zip(members).filter(|(_, members)| !members.is_empty()) {
            let partial = partials.entry(part).or_insert_with(|| Partial {
                moments: Moments::empty(features, shape.outputs, *form),
                levels: counts_codes.then(|| LevelSums::empty(shape)),
            });
            for members in members.chunks(members.len().div_ceil(members.len().div_ceil(tile_rows)))
            {
                let tile = rows.tile(members, &mut scratch);
                partial.moments.add_tile(&tile, &mut buffer);
                partial.levels.iter_mut().for_each(|levels| levels.add(&tile));
            }
        }
    }

    fn merge(&self, partials: &mut Self::Partial, later: Self::Partial) {
        for (part, later) in later {
            match partials.entry(part) {
                Entry::Vacant(place) => drop(place.insert(later)),
                Entry::Occupied(mut known) => known.get_mut().merge(&later),
            }
        }
    }

    fn size(&self) -> usize {
        usize::from(self.shape.parts) * self.shape.features().pow(2) / 2
    }
}

impl Partial {
    fn merge(&mut self, later: &Self) {
        self.moments.merge(&later.moments).expect(ALIKE);
        self.levels.iter_mut().zip(&later.levels).for_each(|(levels, later)| levels.merge(later));
    }

    pub(crate) fn finish(self) -> Moments {
        match self.levels {
            Some(levels) => levels.join(self.moments),
            None => self.moments,
        }
    }
}
