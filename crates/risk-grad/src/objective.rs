//! F(W, b) = empirical risk + penalty, with its gradient in closed form.

use std::sync::Arc;

use risk_core::{CoreError, L2, Loss, ObjectiveValue, Reduction, SmoothPenalty};

use crate::statistics::{LossSlopes, PulledBack};
use crate::{Affine, GradError, Minibatches, RowPicker, Samples, Scaling};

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
        let view = self.samples.view();
        let pass = view.pull_back(model.clone(), None, LossSlopes(Arc::new(&self.loss)));
        let PulledBack { mut gradient, means } = view.run(pass)?;
        gradient.parameters_mut().iter_mut().for_each(|slope| *slope *= self.risk_scale());
        self.penalty.add_gradient(model.split().0, gradient.split_mut().0);
        let value = ObjectiveValue {
            empirical_risk: means[0] * self.risk_scale(),
            penalty: self.penalty.value(model.split().0),
        };
        if !(value.total().is_finite()
            && gradient.parameters().iter().all(|slope| slope.is_finite()))
        {
            return Err(GradError::Overflow("objective"));
        }
        Ok((value, gradient))
    }

    /// Buffers for taking many minibatch gradients.
    pub fn batches(&self) -> BatchGradient<'_, L, P> {
        let picker =
            RowPicker::new(&self.samples.view(), Scaling::identity(self.samples.features()));
        BatchGradient { objective: self, picked: picker.minibatches(), picker }
    }
}

/// Minibatch estimates of an [`Objective`]'s gradient. Made by [`Objective::batches`].
#[derive(Debug)]
pub struct BatchGradient<'a, L, P> {
    objective: &'a Objective<'a, L, P>,
    picker: RowPicker<'a>,
    picked: Minibatches,
}

impl<L: Loss, P: SmoothPenalty> BatchGradient<'_, L, P> {
    /// Writes the gradient of batch loss + penalty into `gradient`, and returns the batch loss.
    ///
    /// Both are unbiased for the whole objective: under [`Reduction::Sum`], the sum over a batch of
    /// M rows is scaled by N/M. A diverging model gives a batch loss that is not finite.
    ///
    /// # Errors
    /// If the shapes disagree, or `batch` is empty or names a row that does not exist.
    pub fn evaluate(
        &mut self,
        model: &Affine,
        batch: &[usize],
        gradient: &mut Affine,
    ) -> Result<f64, GradError> {
        let Objective { samples, loss, penalty, .. } = self.objective;
        model.expect_shape(samples.features(), samples.outputs())?;
        gradient.expect_shape(samples.features(), samples.outputs())?;
        batch.first().ok_or(CoreError::NoRows)?;
        self.picker.pick(batch, &mut self.picked)?;
        let factor = self.objective.risk_scale() * samples.rows() as f64
            / samples.total_weight()
            / batch.len() as f64;
        let value = self.picker.lend(&self.picked, |rows| {
            rows.estimate(loss, 0.0, model, 0..batch.len(), factor, gradient)
        });
        penalty.add_gradient(model.split().0, gradient.split_mut().0);
        Ok(value)
    }
}
