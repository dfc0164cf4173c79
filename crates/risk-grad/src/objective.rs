//! F(W, b) = empirical risk + penalty, with its gradient in closed form.

use std::ops::Range;

use risk_core::{CoreError, L2, Loss, ObjectiveValue, Reduction, SmoothPenalty};

use crate::kernel::{Kernel, Pass, Term};
use crate::simd::dispatch;
use crate::tiled::{self, TiledPass};
use crate::vector::add_scaled;
use crate::{Affine, Gathered, GradError, Samples};

/// A loss and a smooth penalty on fixed samples, as a function of the model.
#[derive(Debug, Clone, Copy)]
pub struct Objective<'a, L, P = L2> {
    /// The rows that the loss is taken over.
    pub samples: Samples<'a>,
    /// The loss of one row.
    pub loss: L,
    /// The penalty on W. It never touches the bias, and the reduction never touches it.
    pub penalty: P,
    /// Whether row losses are averaged or summed.
    pub reduction: Reduction,
}

/// What [`Objective::evaluate`] finds at a model.
#[derive(Debug, Clone, PartialEq)]
pub struct Evaluation {
    /// F, in its two terms.
    pub value: ObjectiveValue,
    /// ∇F, shaped like the model.
    pub gradient: Affine,
    /// Z, N×m, row by row.
    pub scores: Vec<f64>,
}

impl<'a, L: Loss, P: SmoothPenalty> Objective<'a, L, P> {
    /// The mean of `loss` over `samples`, plus `penalty`.
    pub fn new(samples: Samples<'a>, loss: L, penalty: P) -> Self {
        Self { samples, loss, penalty, reduction: Reduction::Mean }
    }

    /// The same objective under another reduction.
    pub fn with_reduction(self, reduction: Reduction) -> Self {
        Self { reduction, ..self }
    }

    /// The factor on the mean loss: 1, or the total row weight under [`Reduction::Sum`].
    pub fn risk_scale(&self) -> f64 {
        self.reduction.scale_of_mean(self.samples.total_weight())
    }

    /// F and ∇F at `model`, from one threaded pass over the rows.
    ///
    /// # Errors
    /// If the model has another shape than the samples, or the result is not finite.
    pub fn value_and_gradient(
        &self,
        model: &Affine,
    ) -> Result<(ObjectiveValue, Affine), GradError> {
        self.pass(model, false).map(|Evaluation { value, gradient, .. }| (value, gradient))
    }

    /// As [`value_and_gradient`](Self::value_and_gradient), keeping the scores as well.
    ///
    /// # Errors
    /// If the model has another shape than the samples, or the result is not finite.
    pub fn evaluate(&self, model: &Affine) -> Result<Evaluation, GradError> {
        self.pass(model, true)
    }

    fn pass(&self, model: &Affine, keep_scores: bool) -> Result<Evaluation, GradError> {
        let samples = &self.samples;
        model.expect_shape(samples.features(), samples.outputs())?;
        let factor = self.risk_scale() / samples.total_weight();
        let pass = |rows: Range<usize>, kept_scores: &mut [f64]| {
            let (mut sum, term) = (model.zeros_like(), Term { loss: &self.loss, model, factor });
            let risk = if model.outputs() >= tiled::LEAST_OUTPUTS {
                dispatch(TiledPass { samples, term, rows, gradient: &mut sum, kept_scores })
            } else {
                let kernel = &mut Kernel::new(*samples, kept_scores);
                dispatch(Pass {
                    kernel,
                    term,
                    rows,
                    gradient: &mut sum,
                    start: |_: &mut Affine| {},
                })
            };
            (risk, sum)
        };
        let add = |(risk, mut gradient): (f64, Affine), more: (f64, Affine)| {
            add_scaled(gradient.parameters_mut(), 1.0, more.1.parameters());
            (risk + more.0, gradient)
        };
        let mut scores = vec![0.0; if keep_scores { samples.y().len() } else { 0 }];
        let (empirical_risk, mut gradient) =
            samples.map_reduce_into(samples.task_rows(), &mut scores, &pass, &add);
        self.penalty.add_gradient(model.split().0, gradient.split_mut().0);
        let value = ObjectiveValue { empirical_risk, penalty: self.penalty.value(model.split().0) };
        if !(value.total().is_finite()
            && gradient.parameters().iter().all(|slope| slope.is_finite()))
        {
            return Err(GradError::Overflow("objective"));
        }
        Ok(Evaluation { value, gradient, scores })
    }

    /// Buffers for taking many minibatch gradients without allocating.
    pub fn batches(&self) -> BatchGradient<'_, L, P> {
        self.batches_on(self.samples)
    }

    /// As [`batches`](Self::batches), but a batch names positions in a copy of some of the rows.
    ///
    /// # Errors
    /// If `rows` were gathered from samples of another shape.
    pub fn batches_from<'g>(
        &'g self,
        rows: &'g Gathered,
    ) -> Result<BatchGradient<'g, L, P>, GradError> {
        Ok(self.batches_on(rows.samples(&self.samples)?))
    }

    fn batches_on<'g>(&'g self, rows: Samples<'g>) -> BatchGradient<'g, L, P> {
        let scale = self.risk_scale() * self.samples.rows() as f64 / self.samples.total_weight();
        let (kernel, arch) = (Kernel::new(rows, &mut []), pulp::Arch::new());
        BatchGradient { objective: self, rows: rows.rows(), scale, kernel, arch }
    }
}

/// Minibatch estimates of an [`Objective`]'s gradient. Made by [`Objective::batches`].
#[derive(Debug)]
pub struct BatchGradient<'a, L, P> {
    objective: &'a Objective<'a, L, P>,
    rows: usize,
    /// Takes a batch's mean weighted loss to an estimate of the empirical risk.
    scale: f64,
    kernel: Kernel<'a>,
    arch: pulp::Arch,
}

impl<L: Loss, P: SmoothPenalty> BatchGradient<'_, L, P> {
    /// Writes the gradient of batch loss + penalty into `gradient`, and returns the batch loss.
    ///
    /// Both are unbiased for the whole objective: under [`Reduction::Sum`], the sum over a batch of
    /// M rows is scaled by N/M. A diverging model gives a batch loss that is not finite.
    ///
    /// # Errors
    /// If the shapes disagree, or `batch` is empty or names a row that does not exist.
    #[inline(always)]
    pub fn evaluate(
        &mut self,
        model: &Affine,
        batch: &[usize],
        gradient: &mut Affine,
    ) -> Result<f64, GradError> {
        let Objective { samples, loss, penalty, .. } = self.objective;
        model.expect_shape(samples.features(), samples.outputs())?;
        gradient.expect_shape(samples.features(), samples.outputs())?;
        let (row, rows) = (*batch.iter().max().ok_or(CoreError::NoRows)?, self.rows);
        if row >= rows {
            return Err(CoreError::RowOutOfRange { row, rows }.into());
        }

        let term = Term { loss, model, factor: self.scale / batch.len() as f64 };
        Ok(self.arch.dispatch(Pass {
            kernel: &mut self.kernel,
            term,
            rows: batch.iter().copied(),
            gradient,
            start: |gradient: &mut Affine| {
                gradient.parameters_mut().fill(0.0);
                penalty.add_gradient(model.split().0, gradient.split_mut().0);
            },
        }))
    }
}
