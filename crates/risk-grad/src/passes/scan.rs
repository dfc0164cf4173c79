//! One pass that answers many requests.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::rows::Frame;
use crate::statistics::transport::Parcel;
use crate::statistics::{Pull, PullSums, PullTogether, Statistic};
use crate::{Batch, GradError, PartSet, Portion, Shape};

pub(crate) type Partial = Box<dyn Any + Send>;
pub(crate) type Answer = Result<Partial, GradError>;

pub(crate) struct Request<'a> {
    pub(crate) job: Job<'a>,
    pub(crate) selection: Arc<PartSet>,
    pub(crate) frame: Frame,
}

pub(crate) enum Job<'a> {
    Pull(Pull<'a>),
    Statistic(Box<dyn AnyStatistic + 'a>),
}

/// A [`Statistic`] with the type of its partial sum hidden.
pub(crate) trait AnyStatistic: Send + Sync {
    fn empty(&self) -> Partial;
    fn add(&self, partial: &mut Partial, rows: &Portion);
    fn merge(&self, partial: &mut Partial, later: Partial);
    fn size(&self) -> usize;
    fn parcel(&self) -> Option<Parcel>;
    fn write(&self, partial: &Partial) -> Result<Vec<u8>, GradError>;
    fn read(&self, bytes: &[u8]) -> Result<Partial, GradError>;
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

    fn parcel(&self) -> Option<Parcel> {
        (S::TRANSPORT?.parcel)(self)
    }

    fn write(&self, partial: &Partial) -> Result<Vec<u8>, GradError> {
        (S::TRANSPORT.ok_or(GradError::NotPortable)?.write)(
            partial.downcast_ref().expect(OWN_PARTIAL),
        )
    }

    fn read(&self, bytes: &[u8]) -> Result<Partial, GradError> {
        Ok(Box::new((S::TRANSPORT.ok_or(GradError::NotPortable)?.read)(bytes)?))
    }
}

/// Statistics that are taken together, each with the positions of the requests that it answers.
pub(crate) struct Sums<'s> {
    shape: &'s Shape,
    requests: &'s [Request<'s>],
    statistics: Vec<(Vec<usize>, &'s dyn AnyStatistic)>,
    /// The values in each one's partial sum.
    pub(super) size: usize,
}

impl Sums<'_> {
    pub(crate) fn empty(&self) -> Vec<Partial> {
        self.statistics.iter().map(|(_, statistic)| statistic.empty()).collect()
    }

    pub(crate) fn add(&self, partials: &mut [Partial], batch: &Batch) {
        for ((askers, statistic), partial) in self.statistics.iter().zip(partials) {
            let Request { selection, frame, .. } = &self.requests[askers[0]];
            statistic.add(partial, &Portion::new(batch, self.shape, selection, frame));
        }
    }

    pub(super) fn merge(&self, partials: &mut [Partial], later: Vec<Partial>) {
        let triples = self.statistics.iter().zip(partials).zip(later);
        triples.for_each(|(((_, statistic), partial), later)| statistic.merge(partial, later));
    }
}

/// The sum for each of `requests`, with `take` to go over the rows. Remote rows are gone over once.
pub(crate) fn scan<E>(
    shape: &Shape,
    requests: &[Request],
    is_shared: bool,
    mut take: impl FnMut(&Sums) -> Result<Vec<Partial>, E>,
) -> Result<Vec<Partial>, E> {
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
        let pulls = pulls.iter().map(|&(index, pull)| (pull, &*requests[index].selection));
        PullTogether::new(pulls.collect(), shape, dense, is_shared)
    });
    let together: Vec<PullTogether> = together.collect();
    let shared = by_frame.values().zip(&together).map(|(pulls, statistic)| {
        (pulls.iter().map(|&(index, _)| index).collect(), statistic as &dyn AnyStatistic)
    });

    // A request's lanes, and so its rounding, must not depend on the company that it keeps.
    let mut by_size: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for (askers, statistic) in shared.chain(alone) {
        let size = statistic.size().max(shape.features() * shape.outputs);
        by_size
            .entry(if shape.is_remote { 0 } else { size })
            .or_default()
            .push((askers, statistic));
    }
    let mut answers: BTreeMap<usize, Partial> = BTreeMap::new();
    for (size, statistics) in by_size {
        let sums = Sums { shape, requests, statistics, size };
        for ((askers, _), partial) in sums.statistics.iter().zip(take(&sums)?) {
            let own = match partial.downcast::<Vec<PullSums>>() {
                Ok(pulls) => pulls.into_iter().map(|sums| Box::new(sums) as Partial).collect(),
                Err(partial) => vec![partial],
            };
            answers.extend(askers.iter().copied().zip(own));
        }
    }
    Ok(answers.into_values().collect())
}
