//! The moments of every part, kept so that any training set merges its own.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::scan::{Job, Request};
use super::serve::serve;
use crate::moments::parts::{ALIKE, PartSums, Partial};
use crate::rows::Frame;
use crate::{Form, GradError, Moments, PartSet, Rows, Shape};

/// Each layer of a [`Tree`] merges this many of the one below.
const BRANCHES: usize = 16;

/// The moments of the parts in `scope`, in each form once it has been asked for.
#[derive(Debug)]
pub(crate) struct PartMoments {
    scope: Arc<PartSet>,
    gram: OnceLock<Tree>,
    factor: OnceLock<Tree>,
}

/// The parts, then runs of them, so that any range of parts takes few merges.
type Tree = Vec<Vec<Option<Moments>>>;

impl PartMoments {
    pub(crate) fn within(scope: Arc<PartSet>) -> Self {
        Self { scope, gram: OnceLock::new(), factor: OnceLock::new() }
    }

    /// The moments of `selection`. `shape` is that of `rows` in `frame`.
    pub(crate) fn merged(
        &self,
        rows: &dyn Rows,
        frame: &Frame,
        shape: &Shape,
        selection: &PartSet,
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
        let partials = serve(&[(rows, &[request])], false).remove(0)?;
        let mut partials: BTreeMap<u16, Partial> =
            *partials.downcast().expect("its own partial sum");
        Ok((0..shape.parts).map(|part| partials.remove(&part).map(Partial::finish)).collect())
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
