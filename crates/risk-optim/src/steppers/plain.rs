use risk_grad::GradError;
use risk_grad::vector::add_scaled;

use super::{Schedule, Stepper, prepare};
use crate::OptimError;

/// θ ← θ − η∇F.
#[derive(Debug, Clone, PartialEq)]
pub struct GradientDescent(Sgd);

impl GradientDescent {
    /// Descent with a constant `step_size`.
    ///
    /// # Errors
    /// Unless `step_size` is positive and finite.
    pub fn new(step_size: f64) -> Result<Self, OptimError> {
        Ok(Self(Sgd::new(Schedule::constant(step_size)?)))
    }
}

impl Stepper for GradientDescent {
    fn step(&mut self, parameters: &mut [f64], gradient: &[f64]) -> Result<(), OptimError> {
        self.0.step(parameters, gradient)
    }
}

/// θ ← θ − ηₜg, for a minibatch gradient g. [`Batches`](super::Batches) draws the rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Sgd {
    schedule: Schedule,
    steps: usize,
    average_from: usize,
    average: Vec<f64>,
}

impl Sgd {
    /// SGD with step sizes from `schedule`.
    pub fn new(schedule: Schedule) -> Self {
        Self { schedule, steps: 0, average_from: usize::MAX, average: Vec::new() }
    }

    /// Also keeps the mean of the iterates after the first `steps`, for [`Stepper::average`].
    pub fn averaging_after(self, steps: usize) -> Self {
        Self { average_from: steps, ..self }
    }
}

impl Stepper for Sgd {
    #[inline]
    fn step(&mut self, parameters: &mut [f64], gradient: &[f64]) -> Result<(), OptimError> {
        GradError::expect_size("gradient entries", parameters.len(), gradient.len())?;
        add_scaled(parameters, -self.schedule.at(self.steps), gradient);
        self.steps += 1;
        if self.steps > self.average_from {
            prepare(parameters, gradient, &mut self.average)?;
            let share = ((self.steps - self.average_from) as f64).recip();
            for (mean, latest) in self.average.iter_mut().zip(&*parameters) {
                *mean += share * (latest - *mean);
            }
        }
        Ok(())
    }

    fn average(&self) -> Option<&[f64]> {
        (!self.average.is_empty()).then_some(&self.average)
    }
}
