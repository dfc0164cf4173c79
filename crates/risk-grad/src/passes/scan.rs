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
    /// About the most values in a partial sum, if it travels.
    fn sent_size(&self) -> usize;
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

    fn sent_size(&self) -> usize {
        // Some sums start empty, and those count only a triangle of each matrix.
        let empty = self.write(&AnyStatistic::empty(self)).map_or(0, |bytes| bytes.len() / 8);
        empty.max(2 * Statistic::size(self))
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

    /// Puts the finished `partials` among the `answers`, by the positions of their requests.
    pub(super) fn hand_out(&self, partials: Vec<Partial>, answers: &mut BTreeMap<usize, Partial>) {
        for ((askers, _), partial) in self.statistics.iter().zip(partials) {
            let own = match partial.downcast::<Vec<PullSums>>() {
                Ok(pulls) => pulls.into_iter().map(|sums| Box::new(sums) as Partial).collect(),
                Err(partial) => vec![partial],
            };
            answers.extend(askers.iter().copied().zip(own));
        }
    }
}

/// Requests on the same rows, with the pulls that see them alike joined.
pub(super) struct Scan<'s> {
    shape: &'s Shape,
    requests: &'s [Request<'s>],
    pulls: Vec<(Vec<usize>, PullTogether<'s>)>,
}

impl<'s> Scan<'s> {
    pub(super) fn new(shape: &'s Shape, requests: &'s [Request<'s>], is_shared: bool) -> Self {
        let mut by_frame: BTreeMap<_, Vec<(usize, &Pull)>> = BTreeMap::new();
        for (index, request) in requests.iter().enumerate() {
            if let Job::Pull(pull) = &request.job {
                by_frame.entry(request.frame.identity()).or_default().push((index, pull));
            }
        }
        let together = by_frame.into_values().map(|pulls| {
            let dense = requests[pulls[0].0].frame.dense(shape);
            let askers = pulls.iter().map(|&(index, _)| index).collect();
            let pulls = pulls.iter().map(|&(index, pull)| (pull, &*requests[index].selection));
            (askers, PullTogether::new(pulls.collect(), shape, dense, is_shared))
        });
        Self { shape, requests, pulls: together.collect() }
    }

    /// Its statistics, by the size of their sums.
    pub(super) fn sums(&self) -> Vec<Sums<'_>> {
        let Self { shape, requests, .. } = *self;
        let pulls =
            self.pulls.iter().map(|(askers, own)| (askers.clone(), own as &dyn AnyStatistic));
        let others =
            requests.iter().enumerate().filter_map(|(index, request)| match &request.job {
                Job::Pull(_) => None,
                Job::Statistic(statistic) => Some((vec![index], &**statistic as &dyn AnyStatistic)),
            });
        // A request's lanes, and so its rounding, must not depend on the company that it keeps.
        let mut by_size: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        for (askers, statistic) in pulls.chain(others) {
            let size = statistic.size().max(shape.features() * shape.outputs);
            by_size.entry(size).or_default().push((askers, statistic));
        }
        by_size
            .into_iter()
            .map(|(size, statistics)| Sums { shape, requests, statistics, size })
            .collect()
    }
}
