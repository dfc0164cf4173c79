//! The moments of every part, from one pass. Merging parts gives any training set.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::levels::LevelSums;
use super::{Form, Moments};
use crate::passes::{Job, Request, serve};
use crate::remote::Transport;
use crate::rows::{Frame, Scratch};
use crate::statistics::Statistic;
use crate::{GradError, Portion, Rows, Selection, Shape};

/// The most rows, and the most values, in one matrix product.
const TILE_ROWS: usize = 256;
const TILE_VALUES: usize = 1 << 18;

/// Each layer of a [`Tree`] merges this many of the one below.
const BRANCHES: usize = 16;

const ALIKE: &str = "moments of one shape and form";

/// The moments of the parts in `scope`, in each form once it has been asked for.
#[derive(Debug)]
pub(crate) struct PartMoments {
    scope: Arc<Selection>,
    gram: OnceLock<Tree>,
    factor: OnceLock<Tree>,
}

/// The parts, then runs of them, so that any range of parts takes few merges.
type Tree = Vec<Vec<Option<Moments>>>;

/// One part's rows so far.
#[derive(Serialize, Deserialize)]
pub(crate) struct Partial {
    moments: Moments,
    levels: Option<LevelSums>,
}

impl PartMoments {
    pub(crate) fn within(scope: Arc<Selection>) -> Self {
        Self { scope, gram: OnceLock::new(), factor: OnceLock::new() }
    }

    /// The moments of `selection`. `shape` is that of `rows` in `frame`.
    pub(crate) fn merged(
        &self,
        rows: &dyn Rows,
        frame: &Frame,
        shape: &Shape,
        selection: &Selection,
        form: Form,
    ) -> Result<Moments, GradError> {
        let known = if form == Form::Gram { &self.gram } else { &self.factor };
        // No lock is held during the pass: a thread that waits in it may take up another fold.
        let tree = match known.get() {
            Some(tree) => tree,
            None => {
                let frame = if matches!(frame, Frame::Shifted) { &Frame::Stored } else { frame };
                let tree = grown(self.summarise(rows, frame, shape, form)?);
                known.get_or_init(|| tree)
            }
        };
        let mut merged = Moments::empty(shape.features(), shape.outputs, form);
        for parts in &selection.0 {
            let (mut next, end) =
                (usize::from(parts.start), usize::from(parts.end).min(tree[0].len()));
            while next < end {
                let runs = (0..tree.len()).map(|layer| (layer, BRANCHES.pow(layer as u32)));
                let fitting =
                    runs.take_while(|&(_, run)| next.is_multiple_of(run) && next + run <= end);
                let (layer, run) = fitting.last().unwrap_or((0, 1));
                tree[layer][next / run].iter().try_for_each(|moments| merged.merge(moments))?;
                next += run;
            }
        }
        merged.check_range().map(|()| merged)
    }

    fn summarise(
        &self,
        rows: &dyn Rows,
        frame: &Frame,
        shape: &Shape,
        form: Form,
    ) -> Result<Vec<Option<Moments>>, GradError> {
        let job = Job::Statistic(Box::new(PartSums { shape: shape.clone(), form }));
        let request = Request { job, selection: Arc::clone(&self.scope), frame: frame.clone() };
        let partials = serve(rows, &[request], false).remove(0)?;
        let mut partials: BTreeMap<u16, Partial> =
            *partials.downcast().expect("its own partial sum");
        Ok((0..shape.parts).map(|part| partials.remove(&part).map(Partial::finish)).collect())
    }
}

/// The moments of each part, for rows that have this `shape` in their frame.
#[derive(Serialize, Deserialize)]
pub(crate) struct PartSums {
    shape: Shape,
    form: Form,
}

impl Statistic for PartSums {
    type Partial = BTreeMap<u16, Partial>;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Self::Partial {
        BTreeMap::new()
    }

    fn add(&self, partials: &mut Self::Partial, rows: &Portion) {
        let (Self { shape, form }, block) = (self, rows.block);
        let counts_codes = *form == Form::Gram && !shape.levels.is_empty() && shape.sparse == 0;
        let features = if counts_codes { shape.dense() } else { shape.features() };
        let tile_rows = (TILE_VALUES / (features + shape.outputs)).clamp(16, TILE_ROWS);
        let (mut scratch, mut buffer) = (Scratch::default(), Vec::new());
        let mut members = vec![Vec::new(); usize::from(shape.parts)];
        for row in (0..block.rows()).filter(|&row| rows.selection.contains(block.part_of(row))) {
            members[usize::from(block.part_of(row))].push(row);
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

    fn finish(self) -> Moments {
        match self.levels {
            Some(levels) => levels.join(self.moments),
            None => self.moments,
        }
    }
}

fn grown(parts: Vec<Option<Moments>>) -> Tree {
    let mut tree = vec![parts];
    while let Some(layer) = tree.last().filter(|layer| layer.len() > BRANCHES) {
        let merged = layer.chunks(BRANCHES).map(|run| {
            let mut present = run.iter().flatten();
            let mut merged = present.next()?.clone();
            present.for_each(|moments| merged.merge(moments).expect(ALIKE));
            Some(merged)
        });
        tree.push(merged.collect());
    }
    tree
}
