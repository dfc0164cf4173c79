//! One pass's requests and their answers, on both sides of the journey.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::catalogue::Catalogue;
use super::scan::{Job, Partial, Request, Scan, Sums};
use super::serve::Asked;
use crate::rows::Frame;
use crate::statistics::transport::{Parcel, read, write};
use crate::statistics::{Pull, PullSums};
use crate::{Affine, Batch, GradError, PartSet, Shape};

#[derive(Serialize, Deserialize)]
struct WrittenSection<'w> {
    recipe: Cow<'w, [u8]>,
    shape: Cow<'w, Shape>,
    requests: Vec<(WrittenJob<'w>, Arc<PartSet>, Frame)>,
}

#[derive(Serialize, Deserialize)]
enum WrittenJob<'w> {
    Pull { model: Cow<'w, Affine>, change: Cow<'w, Option<Affine>>, rule: Parcel },
    Statistic(Parcel),
}

impl<'w> WrittenSection<'w> {
    fn of(&(rows, requests): &Asked<'w, '_>) -> Option<Self> {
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
        // Loadings can take megabytes, and a plain pull does without them.
        let is_plain_pull = |request: &Request| {
            matches!(request.job, Job::Pull(_)) && !matches!(request.frame, Frame::Projected(_))
        };
        let shape = if requests.iter().all(is_plain_pull) {
            Cow::Owned(rows.shape().unmixed())
        } else {
            Cow::Borrowed(rows.shape())
        };
        Some(Self {
            recipe: rows.recipe().into(),
            shape,
            requests: written.collect::<Option<_>>()?,
        })
    }
}

/// Sends all that is `asked` to the cluster that has those rows, and returns the sums.
pub(super) fn place(asked: &[Asked]) -> Result<Vec<Vec<Partial>>, GradError> {
    let sections: Option<Vec<_>> = asked.iter().map(WrittenSection::of).collect();
    let answer = asked[0].0.fulfil(&write(&sections.ok_or(GradError::NotPortable)?)?)?;
    Ok(vec![read_sums(&Vec::from_iter(asked.iter().flat_map(|(_, own)| *own)), &answer)?])
}

/// What one pass is asked for, in a process that holds some of the rows.
///
/// It has a *section* for each set of features that those rows are to be seen with.
pub struct Order(Vec<Section>);

struct Section {
    recipe: Vec<u8>,
    shape: Shape,
    requests: Vec<Request<'static>>,
}

impl Section {
    fn open(written: WrittenSection, catalogue: &Catalogue) -> Result<Self, GradError> {
        let WrittenSection { recipe, shape, requests } = written;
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
        let requests = opened.collect::<Result<_, GradError>>()?;
        Ok(Self { recipe: recipe.into_owned(), shape: shape.into_owned(), requests })
    }
}

impl Order {
    /// Reads what [`Rows::fulfil`](crate::Rows::fulfil) was given.
    ///
    /// # Errors
    /// [`GradError::Garbled`] if `bytes` are no order, or hold a type that `catalogue` lacks.
    pub fn read(bytes: &[u8], catalogue: &Catalogue) -> Result<Self, GradError> {
        let sections = read::<Vec<WrittenSection>>(bytes)?.into_iter();
        sections.map(|own| Section::open(own, catalogue)).collect::<Result<_, _>>().map(Self)
    }

    /// Each section's [recipe](crate::Rows::recipe).
    pub fn recipes(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(|section| &section.recipe[..])
    }

    /// The answer for some batches, on this thread. `batches` is called once. It hands its argument each of them
    /// once for each section, with that section's position and features.
    ///
    /// # Errors
    /// The error of `batches`.
    pub fn sum<E: From<GradError>>(
        &self,
        batches: impl FnOnce(&mut dyn FnMut(usize, &Batch)) -> Result<(), E>,
    ) -> Result<Vec<u8>, E> {
        let scans =
            Vec::from_iter(self.0.iter().map(|own| Scan::new(&own.shape, &own.requests, true)));
        let mut sections: Vec<Vec<(Vec<Partial>, Sums)>> = scans
            .iter()
            .map(|scan| scan.sums().into_iter().map(|sums| (sums.empty(), sums)).collect())
            .collect();
        batches(&mut |section, batch| {
            for (partials, sums) in &mut sections[section] {
                sums.add(partials, batch);
            }
        })?;
        let mut all = Vec::new();
        for section in sections {
            let mut answers = BTreeMap::new();
            for (partials, sums) in section {
                sums.hand_out(partials, &mut answers);
            }
            all.extend(answers.into_values());
        }
        Ok(write_sums(&self.requests(), &all)?)
    }

    /// The answer for all the rows of these `answers`, which are merged in order.
    ///
    /// # Errors
    /// If there are none, or one does not answer this order.
    pub fn merge<'b>(
        &self,
        answers: impl IntoIterator<Item = &'b [u8]>,
    ) -> Result<Vec<u8>, GradError> {
        let requests = self.requests();
        let mut answers = answers.into_iter().map(|answer| read_sums(&requests, answer));
        let mut sums = answers.next().ok_or(GradError::Empty("answers"))??;
        for later in answers {
            for ((request, sum), later) in requests.iter().zip(&mut sums).zip(later?) {
                match &request.job {
                    Job::Pull(_) => pulled(sum).merge(&later.downcast().expect(OWN_SUMS)),
                    Job::Statistic(statistic) => statistic.merge(sum, later),
                }
            }
        }
        write_sums(&requests, &sums)
    }

    /// About the most bytes in an answer.
    pub fn answer_bytes(&self) -> usize {
        let values = |request: &Request| match &request.job {
            Job::Pull(pull) => pull.model.parameters().len(),
            Job::Statistic(statistic) => statistic.sent_size(),
        };
        8 * self.requests().into_iter().map(values).sum::<usize>()
    }

    fn requests(&self) -> Vec<&Request<'static>> {
        self.0.iter().flat_map(|section| &section.requests).collect()
    }
}

const OWN_SUMS: &str = "a pull has its own sums";

fn pulled(sum: &mut Partial) -> &mut PullSums {
    sum.downcast_mut().expect(OWN_SUMS)
}

fn write_sums(requests: &[&Request], sums: &[Partial]) -> Result<Vec<u8>, GradError> {
    let written = requests.iter().zip(sums).map(|(request, sum)| match &request.job {
        Job::Pull(_) => write::<PullSums>(sum.downcast_ref().expect(OWN_SUMS)),
        Job::Statistic(statistic) => statistic.write(sum),
    });
    write(&written.collect::<Result<Vec<_>, _>>()?)
}

fn read_sums(requests: &[&Request], answer: &[u8]) -> Result<Vec<Partial>, GradError> {
    let sums: Vec<&[u8]> = postcard::from_bytes(answer).map_err(|_| GradError::Garbled)?;
    GradError::expect_size("sums", requests.len(), sums.len())?;
    let opened = requests.iter().zip(sums).map(|(request, sum)| match &request.job {
        Job::Pull(_) => Ok(Box::new(read::<PullSums>(sum)?) as Partial),
        Job::Statistic(statistic) => statistic.read(sum),
    });
    opened.collect()
}
