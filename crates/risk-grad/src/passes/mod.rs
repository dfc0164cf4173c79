//! A fit's view of the rows, and the sharing of passes between fits.
//!
//! A solver is plain sequential code that awaits statistics. [`View::run_together`] runs several
//! until each is waiting, answers them all from one pass, and goes on. No runtime is involved.

mod catalogue;
mod joining;
mod order;
mod part_moments;
mod residuals;
mod scan;
mod serve;

use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};

use rayon::prelude::*;

use crate::moments::Summarise;
use crate::rows::Frame;
use crate::statistics::{
    CopyFeatures, CopyNear, CopyRows, Misses, Pull, PullSums, PulledBack, SlopeRule, Statistic,
};
use crate::{
    Affine, ColumnSummary, Form, GradError, HeldRows, Moments, PartSet, Projection, Rows, Scaling,
    Shape,
};
pub use catalogue::Catalogue;
pub use joining::{both, side_by_side};
pub use order::Order;
use part_moments::PartMoments;
use scan::{Answer, Job, Request};
use serve::serve;

/// Projected rows are copied out if that takes no more than this.
const GATHERED_BYTES: usize = 16 << 20;

/// About the rows that tell how near the nearest are to a fit.
const SAMPLED_MISSES: usize = 1 << 16;

/// Requests that wait for the next pass, each with a place for their answers.
type Queue<'a> = Mutex<Vec<Waiting<'a>>>;

struct Waiting<'a> {
    rows: Arc<dyn Rows + 'a>,
    requests: Vec<Request<'a>>,
    place: Arc<Mutex<Option<Vec<Answer>>>>,
}

/// Some of the rows, in some coordinates. Clones are cheap.
#[derive(Clone)]
pub struct View<'a> {
    pub(crate) rows: Arc<dyn Rows + 'a>,
    pub(crate) selection: Arc<PartSet>,
    frame: Frame,
    /// The shape in this frame.
    shape: Arc<Shape>,
    moments: Arc<PartMoments>,
    queue: Option<Arc<Queue<'a>>>,
}

impl std::fmt::Debug for View<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("View").field("selection", &self.selection).finish_non_exhaustive()
    }
}

fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> View<'a> {
    /// All of `rows`.
    pub fn of(rows: Arc<dyn Rows + 'a>) -> Self {
        let selection = Arc::new(PartSet::of(0..rows.shape().parts));
        Self {
            shape: Arc::new(rows.shape().clone()),
            moments: Arc::new(PartMoments::within(Arc::clone(&selection))),
            frame: Frame::Stored,
            queue: None,
            selection,
            rows,
        }
    }

    /// The columns, and the number of rows in all parts.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Only the rows in `selection`.
    pub fn select(&self, selection: PartSet) -> Self {
        Self { selection: Arc::new(selection), ..self.clone() }
    }

    /// These rows and those of `other`, which is another selection of the same.
    pub fn joined(&self, other: &Self) -> Self {
        self.select(PartSet([&self.selection.0[..], &other.selection.0].concat()))
    }

    /// Makes this view and those taken from it wait for each other, so that one pass serves all.
    /// That pays unless the rows fit in the cache. Which others share a pass changes no result.
    pub fn sharing_passes(self) -> Self {
        Self { queue: Some(Arc::default()), ..self }
    }

    /// Makes it share the passes of `other`, which has the same rows with other features.
    pub fn sharing_passes_with(self, other: &Self) -> Self {
        Self { queue: other.queue.clone(), ..self }
    }

    /// The rows as [`Scaling::to_view`] expects them.
    pub fn scaled(&self, scaling: &Scaling) -> Self {
        if scaling.is_shifted() {
            Self { frame: Frame::Shifted, ..self.clone() }
        } else {
            self.clone()
        }
    }

    /// The rows with the features of `projection`, worked out afresh in each pass.
    pub fn projected(&self, projection: Projection) -> Self {
        let numbers = projection.features();
        let Shape { rows, parts, outputs, has_offsets, exposure_power, is_remote, .. } =
            *self.shape;
        let mut typical = vec![0.0; numbers];
        typical.extend(&self.shape.typical[self.shape.numbers..]);
        Self {
            frame: Frame::Projected(Arc::new(projection)),
            shape: Arc::new(Shape {
                rows,
                parts,
                numbers,
                outputs,
                has_offsets,
                exposure_power,
                is_remote,
                typical,
                ..Shape::default()
            }),
            moments: Arc::new(PartMoments::within(Arc::clone(&self.selection))),
            ..self.clone()
        }
    }

    /// The same, copied out if the rows are here, and the copy is small or no taller than it is wide.
    ///
    /// # Errors
    /// If the rows cannot be read.
    pub async fn gathered(&self, projection: Projection) -> Result<Self, GradError> {
        let view = self.projected(projection);
        let Shape { rows, numbers, outputs, is_remote, .. } = *view.shape;
        if is_remote || (8 * rows * (numbers + outputs) > GATHERED_BYTES && rows > 2 * numbers) {
            return Ok(view);
        }
        Ok(Self::of(Arc::new(view.sample(1).await?)))
    }

    /// A copy of these `features` alone, in rising order, that stays sparse. It comes with the scaling
    /// that takes it to the scale of `scaling`.
    ///
    /// # Errors
    /// If the rows cannot be read.
    pub async fn narrowed(
        &self,
        scaling: &Scaling,
        features: &[usize],
    ) -> Result<(Self, Scaling), GradError> {
        let copy = CopyFeatures::new(&self.shape, scaling, features);
        let remaining = copy.remaining_scaling();
        Ok((Self::of(Arc::new(self.reduce(copy).await?)), remaining))
    }

    /// As [`narrowed`](Self::narrowed) with every feature, for the `share` of the rows that `model`, which has one output, misses
    /// least. One more row stands at the mean of the others on each side. It also gives the widest miss that is kept.
    ///
    /// # Errors
    /// If the rows cannot be read.
    pub async fn near(
        &self,
        scaling: &Scaling,
        model: Affine,
        share: f64,
    ) -> Result<(Self, Scaling, f64), GradError> {
        model.expect_shape(self.shape.features(), 1)?;
        let stride = self.shape.rows.div_ceil(SAMPLED_MISSES).max(1);
        let misses = self.reduce(Misses { model: model.clone(), stride }).await?;
        let mut sizes = Vec::from_iter(misses.into_iter().map(|(miss, _)| miss.abs()));
        sizes.sort_unstable_by(f64::total_cmp);
        let reach = sizes.get((share * sizes.len() as f64) as usize).copied().unwrap_or(f64::MAX);
        let copy = CopyFeatures::new(&self.shape, scaling, &Vec::from_iter(0..model.features()));
        let remaining = copy.remaining_scaling();
        let rows = CopyNear::finish(self.reduce(CopyNear { copy, model, reach }).await?);
        Ok((Self::of(Arc::new(rows)), remaining, reach))
    }

    /// A copy of about one row in `stride`, with missing values filled by a typical value and flagged.
    ///
    /// # Errors
    /// If the rows cannot be read.
    pub async fn sample(&self, stride: usize) -> Result<HeldRows, GradError> {
        self.reduce(CopyRows { start: HeldRows::empty(&self.shape), stride }).await
    }

    /// `statistic`, over these rows.
    ///
    /// # Errors
    /// If they cannot be read.
    pub async fn reduce<S: Statistic + 'a>(&self, statistic: S) -> Result<S::Partial, GradError> {
        Ok(self.ask(vec![Job::Statistic(Box::new(statistic))]).await?.remove(0))
    }

    /// The mean of r·\[x 1\], for the slopes r that `rule` gives from the scores of `model` and `change`.
    ///
    /// # Errors
    /// If a model has another shape, or the rows cannot be read.
    pub async fn pull_back(
        &self,
        model: Affine,
        change: Option<Affine>,
        rule: impl SlopeRule + 'a,
    ) -> Result<PulledBack, GradError> {
        let pull = Pull { model, change, rule: Box::new(rule) };
        Ok(self.pull_all(vec![pull]).await?.remove(0))
    }

    /// [`pull_back`](Self::pull_back) for each model with its change and its rule, in one pass.
    ///
    /// # Errors
    /// If a model has another shape, or the rows cannot be read.
    pub async fn pull_back_each<R: SlopeRule + 'a>(
        &self,
        models: Vec<(Affine, Option<Affine>, R)>,
    ) -> Result<Vec<PulledBack>, GradError> {
        let pull = |(model, change, rule): (_, _, R)| Pull { model, change, rule: Box::new(rule) };
        self.pull_all(models.into_iter().map(pull).collect()).await
    }

    async fn pull_all(&self, pulls: Vec<Pull<'a>>) -> Result<Vec<PulledBack>, GradError> {
        for model in pulls.iter().flat_map(|pull| std::iter::once(&pull.model).chain(&pull.change))
        {
            model.expect_shape(self.shape.features(), self.shape.outputs)?;
        }
        let unmix = |model: Affine| self.shape.unmix(model);
        let job = |Pull { model, change, rule }| {
            Job::Pull(Pull { model: unmix(model), change: change.map(unmix), rule })
        };
        let sums: Vec<PullSums> = self.ask(pulls.into_iter().map(job).collect()).await?;
        Ok(sums.into_iter().map(|sums| sums.finish(&self.shape)).collect())
    }

    /// The moments of these rows, with each missing value filled by its column's mean.
    ///
    /// # Errors
    /// If a column is out of range, or the rows cannot be read.
    pub fn moments(&self, form: Form) -> Result<Moments, GradError> {
        let mut moments = self.stored_moments(form)?;
        moments.fill_holes(&self.shape);
        Ok(moments)
    }

    /// The same, with the missing values as the rows have them. One pass finds the moments of every part,
    /// and any selection then merges its own.
    ///
    /// # Errors
    /// If a column is out of range, or the rows cannot be read.
    pub fn stored_moments(&self, form: Form) -> Result<Moments, GradError> {
        self.moments.merged(&*self.rows, &self.frame, &self.shape, &self.selection, form)
    }

    /// The mean and spread of each feature and target, with each missing value filled by its column's mean.
    ///
    /// # Errors
    /// If a column is out of range, or the rows cannot be read.
    pub async fn summary(&self) -> Result<ColumnSummary, GradError> {
        self.reduce(Summarise(Arc::clone(&self.shape))).await?.finish(&self.shape)
    }

    /// The same for the features of the [unmixed](Shape::unmixed) rows.
    ///
    /// # Errors
    /// As [`summary`](Self::summary).
    pub async fn unmixed_summary(&self) -> Result<ColumnSummary, GradError> {
        let shape = Arc::new(self.shape.unmixed());
        self.reduce(Summarise(Arc::clone(&shape))).await?.finish(&shape)
    }

    /// Runs `task`, which awaits only views taken from this one.
    pub fn run<T>(&self, task: impl Future<Output = T>) -> T {
        let mut task = pin!(task);
        loop {
            if let Poll::Ready(result) = task.as_mut().poll(&mut Context::from_waker(Waker::noop()))
            {
                return result;
            }
            self.answer_all();
        }
    }

    /// Runs `tasks` side by side, and returns their results in order.
    pub fn run_together<T: Send, F: Future<Output = T> + Send>(
        &self,
        tasks: impl IntoIterator<Item = F>,
    ) -> Vec<T> {
        let mut tasks: Vec<(Pin<Box<F>>, Option<T>)> =
            tasks.into_iter().map(|task| (Box::pin(task), None)).collect();
        rayon::scope(|_| {
            while tasks.iter().any(|(_, result)| result.is_none()) {
                let waiting =
                    tasks.par_iter_mut().with_max_len(1).filter(|(_, result)| result.is_none());
                waiting.for_each(|(task, result)| {
                    joining::advance(
                        task.as_mut(),
                        result,
                        &mut Context::from_waker(Waker::noop()),
                    );
                });
                self.answer_all();
            }
        });
        tasks.into_iter().filter_map(|(_, result)| result).collect()
    }

    fn answer_all(&self) {
        let mut waiting = self
            .queue
            .as_ref()
            .map(|queue| std::mem::take(&mut *locked(queue)))
            .unwrap_or_default();
        waiting.sort_by_key(|own| Arc::as_ptr(&own.rows).addr());
        let mut sections: Vec<(Arc<dyn Rows>, Vec<Request>)> = Vec::new();
        let mut places = Vec::new();
        for Waiting { rows, requests, place } in waiting {
            places.push((requests.len(), place));
            match sections.last_mut() {
                Some((known, all)) if Arc::ptr_eq(known, &rows) => all.extend(requests),
                _ => sections.push((rows, requests)),
            }
        }
        let asked = sections.iter().map(|(rows, requests)| (&**rows as &dyn Rows, &requests[..]));
        let mut answers = serve(&Vec::from_iter(asked), true).into_iter();
        for (count, place) in places {
            *locked(&place) = Some(answers.by_ref().take(count).collect());
        }
    }

    async fn ask<T: 'static>(&self, jobs: Vec<Job<'a>>) -> Result<Vec<T>, GradError> {
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        let request = |job| Request {
            job,
            selection: Arc::clone(&self.selection),
            frame: self.frame.clone(),
        };
        let requests: Vec<Request> = jobs.into_iter().map(request).collect();
        let answers = match &self.queue {
            None => serve(&[(&*self.rows, &requests)], false),
            Some(queue) => {
                let place = Arc::default();
                let rows = Arc::clone(&self.rows);
                locked(queue).push(Waiting { rows, requests, place: Arc::clone(&place) });
                std::future::poll_fn(|_| locked(&place).take().map_or(Poll::Pending, Poll::Ready))
                    .await
            }
        };
        answers
            .into_iter()
            .map(|answer| Ok(*answer?.downcast().expect("a job gets its own partial sum")))
            .collect()
    }
}
