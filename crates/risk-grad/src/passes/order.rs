//! One pass's requests and their answers, on both sides of the journey.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::catalogue::Catalogue;
use super::scan::{Job, Partial, Request, Sums, scan};
use crate::rows::Frame;
use crate::statistics::transport::{Parcel, read, write};
use crate::statistics::{Pull, PullSums};
use crate::{Affine, Batch, GradError, PartSet, Rows, Shape};

#[derive(Serialize, Deserialize)]
struct Written<'w> {
    shape: Cow<'w, Shape>,
    requests: Vec<(WrittenJob<'w>, Arc<PartSet>, Frame)>,
}

#[derive(Serialize, Deserialize)]
enum WrittenJob<'w> {
    Pull { model: Cow<'w, Affine>, change: Cow<'w, Option<Affine>>, rule: Parcel },
    Statistic(Parcel),
}

/// Sends `requests` to `rows`, and returns their sums.
pub(crate) fn place(rows: &dyn Rows, requests: &[Request]) -> Result<Vec<Partial>, GradError> {
    let written = requests.iter().map(|Request { job, selection, frame }| {
        let job = match job {
            Job::Pull(Pull { model, change, rule }) => WrittenJob::Pull {
                model: Cow::Borrowed(model),
                change: Cow::Borrowed(change),
                rule: rule.parcel()?,
            },
            Job::Statistic(statistic) => WrittenJob::Statistic(statistic.parcel()?),
        };
        Some((job, Arc::clone(selection), frame.clone()))
    });
    let order = Written {
        shape: Cow::Borrowed(rows.shape()),
        requests: written.collect::<Option<_>>().ok_or(GradError::NotPortable)?,
    };
    read_sums(requests, &rows.fulfil(&write(&order)?)?)
}

/// What one pass is asked for, in a process that holds some of the rows.
pub struct Order {
    shape: Shape,
    requests: Vec<Request<'static>>,
}

impl Order {
    /// Reads what [`Rows::fulfil`] was given.
    ///
    /// # Errors
    /// [`GradError::Garbled`] if `bytes` are no order, or hold a type that `catalogue` lacks.
    pub fn read(bytes: &[u8], catalogue: &Catalogue) -> Result<Self, GradError> {
        let Written { shape, requests } = read(bytes)?;
        let opened = requests.into_iter().map(|(job, selection, frame)| {
            let job = match job {
                WrittenJob::Pull { model, change, rule } => Job::Pull(Pull {
                    model: model.into_owned(),
                    change: change.into_owned(),
                    rule: catalogue.rule(&rule)?,
                }),
                WrittenJob::Statistic(parcel) => Job::Statistic(catalogue.statistic(&parcel)?),
            };
            Ok(Request { job, selection, frame })
        });
        Ok(Self { shape: shape.into_owned(), requests: opened.collect::<Result<_, GradError>>()? })
    }

    /// The answer for some batches, on this thread. `batches` is called once, and hands each to its argument.
    ///
    /// # Errors
    /// The error of `batches`.
    pub fn sum<E: From<GradError>>(
        &self,
        mut batches: impl FnMut(&mut dyn FnMut(&Batch)) -> Result<(), E>,
    ) -> Result<Vec<u8>, E> {
        let sums = scan(&self.shape, &self.requests, true, |sums: &Sums| {
            let mut partials = sums.empty();
            batches(&mut |batch| sums.add(&mut partials, batch)).map(|()| partials)
        })?;
        Ok(write_sums(&self.requests, &sums)?)
    }

    /// The answer for all the rows of these `answers`, which are merged in order.
    ///
    /// # Errors
    /// If there are none, or one does not answer this order.
    pub fn merge<'b>(
        &self,
        answers: impl IntoIterator<Item = &'b [u8]>,
    ) -> Result<Vec<u8>, GradError> {
        let mut answers = answers.into_iter().map(|answer| read_sums(&self.requests, answer));
        let mut sums = answers.next().ok_or(GradError::Empty("answers"))??;
        for later in answers {
            for ((request, sum), later) in self.requests.iter().zip(&mut sums).zip(later?) {
                match &request.job {
                    Job::Pull(_) => pulled(sum).merge(&later.downcast().expect(OWN_SUMS)),
                    Job::Statistic(statistic) => statistic.merge(sum, later),
                }
            }
        }
        write_sums(&self.requests, &sums)
    }
}

const OWN_SUMS: &str = "a pull has its own sums";

fn pulled(sum: &mut Partial) -> &mut PullSums {
    sum.downcast_mut().expect(OWN_SUMS)
}

fn write_sums(requests: &[Request], sums: &[Partial]) -> Result<Vec<u8>, GradError> {
    let written = requests.iter().zip(sums).map(|(request, sum)| match &request.job {
        Job::Pull(_) => write::<PullSums>(sum.downcast_ref().expect(OWN_SUMS)),
        Job::Statistic(statistic) => statistic.write(sum),
    });
    write(&written.collect::<Result<Vec<_>, _>>()?)
}

fn read_sums(requests: &[Request], answer: &[u8]) -> Result<Vec<Partial>, GradError> {
    let sums: Vec<&[u8]> = postcard::from_bytes(answer).map_err(|_| GradError::Garbled)?;
    GradError::expect_size("sums", requests.len(), sums.len())?;
    let opened = requests.iter().zip(sums).map(|(request, sum)| match &request.job {
        Job::Pull(_) => Ok(Box::new(read::<PullSums>(sum)?) as Partial),
        Job::Statistic(statistic) => statistic.read(sum),
    });
    opened.collect()
}
