//! F(W, b) = empirical risk + penalty, with its gradient in closed form.

use std::ops::Range;

use risk_core::{CoreError, L2, Loss, ObjectiveValue, Reduction, SmoothPenalty};

use crate::kernel::{Kernel, Pass, Term};
use crate::simd::dispatch;
use crate::vector::add_scaled;
use crate::{Affine, GradError, Samples};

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
        type Partial = (f64, Affine, Vec<Vec<f64>>);
        model.expect_shape(self.samples.features(), self.samples.outputs())?;
        let factor = self.risk_scale() / self.samples.total_weight();
        let pass = |rows: Range<usize>| -> Partial {
            let (mut kernel, mut gradient) = (Kernel::new(self.samples), model.zeros_like());
            kernel.kept_scores =
                keep_scores.then(|| Vec::with_capacity(rows.len() * model.outputs()));
            let term = Term { loss: &self.loss, model, factor };
            let risk = dispatch(Pass { kernel: &mut kernel, term, rows, gradient: &mut gradient });
            (risk, gradient, kernel.kept_scores.into_iter().collect())
        };
        let add = |(risk, mut gradient, mut scores): Partial, more: Partial| {
            add_scaled(gradient.parameters_mut(), 1.0, more.1.parameters());
            scores.extend(more.2);
            (risk + more.0, gradient, scores)
        };
        let (empirical_risk, mut gradient, scores) =
            self.samples.map_reduce(self.samples.task_rows(), &pass, &add);
        self.penalty.add_gradient(model.split().0, gradient.split_mut().0);
        let value = ObjectiveValue { empirical_risk, penalty: self.penalty.value(model.split().0) };
        if !(value.total().is_finite()
            && gradient.parameters().iter().all(|slope| slope.is_finite()))
        {
            return Err(GradError::Overflow("objective"));
        }
        Ok(Evaluation { value, gradient, scores: scores.concat() })
    }

    /// Buffers for taking many minibatch gradients without allocating.
    pub fn batches(&self) -> BatchGradient<'_, 'a, L, P> {
        BatchGradient {
            objective: self,
            kernel: Kernel::new(self.samples),
            arch: pulp::Arch::new(),
        }
    }
}

/// Minibatch estimates of an [`Objective`]'s gradient. Made by [`Objective::batches`].
#[derive(Debug)]
pub struct BatchGradient<'o, 'a, L, P> {
    objective: &'o Objective<'a, L, P>,
    kernel: Kernel<'a>,
    arch: pulp::Arch,
}

impl<L: Loss, P: SmoothPenalty> BatchGradient<'_, '_, L, P> {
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
        let (row, rows) = (*batch.iter().max().ok_or(CoreError::NoRows)?, samples.rows());
        if row >= rows {
            return Err(CoreError::RowOutOfRange { row, rows }.into());
        }
        gradient.parameters_mut().fill(0.0);
        penalty.add_gradient(model.split().0, gradient.split_mut().0);
        let factor = self.objective.risk_scale() * rows as f64
            / (samples.total_weight() * batch.len() as f64);
        let term = Term { loss, model, factor };
        Ok(self.arch.dispatch(Pass {
            kernel: &mut self.kernel,
            term,
            rows: batch.iter().copied(),
            gradient,
        }))
    }
}
