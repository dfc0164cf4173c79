//! One pass that answers many requests.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::rows::{Frame, sum_blocks};
use crate::statistics::{Pull, PullSums, PullTogether, Statistic};
use crate::{Block, GradError, Portion, Rows, Selection};

type Partial = Box<dyn Any + Send>;
pub(super) type Answer = Result<Partial, GradError>;

pub(super) struct Request<'a> {
    pub(super) job: Job<'a>,
    pub(super) selection: Arc<Selection>,
    pub(super) frame: Frame,
}

pub(super) enum Job<'a> {
    Pull(Pull<'a>),
    Statistic(Box<dyn AnyStatistic + 'a>),
}

/// A [`Statistic`] with the type of its partial sum hidden.
pub(super) trait AnyStatistic: Send + Sync {
    fn empty(&self) -> Partial;
    fn add(&self, partial: &mut Partial, rows: &Portion);
    fn merge(&self, partial: &mut Partial, later: Partial);
    fn size(&self) -> usize;
}

const OWN_PARTIAL: &str = "a statistic is handed its own partial sums";

impl<S: Statistic> AnyStatistic for S {
    fn empty(&self) -> Partial {
        Box::new(Statistic::empty(self))
    }

    fn add(&self, partial: &mut Partial, rows: &Portion) {
        Statistic::add(self, partial.downcast_mut().expect(OWN_PARTIAL), rows);
    }

    fn merge(&self, partial: &mut Partial, later: Partial) {
        Statistic::merge(
            self,
            partial.downcast_mut().expect(OWN_PARTIAL),
            *later.downcast().expect(OWN_PARTIAL),
        );
    }

    fn size(&self) -> usize {
        Statistic::size(self)
    }
}

/// The answers to `requests`, in order. Unless the pass `is_shared`, they are all for the same rows.
pub(super) fn serve(rows: &dyn Rows, requests: &[Request], is_shared: bool) -> Vec<Answer> {
    let shape = rows.shape();

    let mut by_frame: BTreeMap<_, Vec<(usize, &Pull)>> = BTreeMap::new();
    let mut alone: Vec<(Vec<usize>, &dyn AnyStatistic)> = Vec::new();
    for (index, request) in requests.iter().enumerate() {
        match &request.job {
            Job::Pull(pull) => {
                by_frame.entry(request.frame.identity()).or_default().push((index, pull))
            }
            Job::Statistic(statistic) => alone.push((vec![index], &**statistic)),
        }
    }
    let together = by_frame.values().map(|pulls| {
        let dense = requests[pulls[0].0].frame.dense(shape);
        PullTogether::new(
            pulls.iter().map(|&(index, pull)| (pull, &*requests[index].selection)).collect(),
            shape,
            dense,
            is_shared,
        )
    });
    let together: Vec<PullTogether> = together.collect();
    let shared = by_frame.values().zip(&together).map(|(pulls, statistic)| {
        (pulls.iter().map(|&(index, _)| index).collect(), statistic as &dyn AnyStatistic)
    });

    // A request's lanes, and so its rounding, must not depend on the company that it keeps.
    let mut by_size: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for (askers, statistic) in shared.chain(alone) {
        let size = statistic.size().max(shape.features() * shape.outputs);
        by_size.entry(size).or_default().push((askers, statistic));
    }
    let mut answers: Vec<Answer> = requests.iter().map(|_| Err(GradError::Empty("rows"))).collect();
    for (size, jobs) in by_size {
        let empty = || jobs.iter().map(|(_, statistic)| statistic.empty()).collect();
        let add = |partials: &mut Vec<Partial>, block: &Block| {
            for ((askers, statistic), partial) in jobs.iter().zip(partials) {
                let Request { selection, frame, .. } = &requests[askers[0]];
                statistic.add(partial, &Portion { block, shape, selection, frame });
            }
        };
        let merge = |partials: &mut Vec<Partial>, later: Vec<Partial>| {
            let triples = jobs.iter().zip(partials).zip(later);
            triples.for_each(|(((_, statistic), partial), later)| statistic.merge(partial, later));
        };
        let partials = match sum_blocks(rows, size, &empty, &add, &merge) {
            Ok(partials) => partials,
            Err(error) => return requests.iter().map(|_| Err(error.clone())).collect(),
        };
        for ((askers, _), partial) in jobs.iter().zip(partials) {
            match partial.downcast::<Vec<PullSums>>() {
                Ok(pulls) => askers
                    .iter()
                    .zip(*pulls)
                    .for_each(|(&asker, sums)| answers[asker] = Ok(Box::new(sums))),
                Err(partial) => answers[askers[0]] = Ok(partial),
            }
        }
    }
    answers
}
