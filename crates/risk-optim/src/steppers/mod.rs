//! Update rules that never see data: give one a gradient of any objective, and it takes a step.
//!
//! ```
//! use risk_optim::steppers::{Nesterov, Stepper};
//!
//! // Minimise (a − 1)² + 10(b + 2)².
//! let (mut theta, mut stepper) = ([0.0, 0.0], Nesterov::new(0.05, 0.5)?);
//! for _ in 0..100 {
//!     let gradient = [2.0 * (theta[0] - 1.0), 20.0 * (theta[1] + 2.0)];
//!     stepper.step(&mut theta, &gradient)?;
//! }
//! assert!((theta[0] - 1.0).abs() < 1e-9 && (theta[1] + 2.0).abs() < 1e-9);
//! # Ok::<(), risk_optim::OptimError>(())
//! ```

mod adam;
mod batches;
mod momentum;
mod plain;

use risk_core::CoreError;
use risk_grad::GradError;

use crate::OptimError;
pub use adam::{Adam, AdamW};
pub(crate) use batches::check_batch_size;
pub use batches::{Batches, Sampling};
pub use momentum::{Momentum, Nesterov};
pub use plain::{GradientDescent, Sgd};

/// One step of a first-order method.
pub trait Stepper {
    /// Moves `parameters`, given the `gradient` there. All are updated from the same point.
    ///
    /// # Errors
    /// If the two lengths differ, or differ from those of an earlier step.
    fn step(&mut self, parameters: &mut [f64], gradient: &[f64]) -> Result<(), OptimError>;

    /// The parameters to report in place of the latest ones, if the method keeps any.
    fn average(&self) -> Option<&[f64]> {
        None
    }
}

/// The step size ηₜ at each step t = 0, 1, ….
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Schedule {
    initial: f64,
    decay: f64,
}

impl Schedule {
    /// ηₜ = `step_size`.
    ///
    /// # Errors
    /// Unless `step_size` is positive and finite.
    pub fn constant(step_size: f64) -> Result<Self, OptimError> {
        Ok(Self {
            initial: CoreError::require("the step size", step_size, step_size > 0.0, "positive")?,
            decay: 0.0,
        })
    }

    /// ηₜ = `step_size` / (1 + t/`half_life`).
    ///
    /// # Errors
    /// Unless both are positive and finite.
    pub fn decaying(step_size: f64, half_life: f64) -> Result<Self, OptimError> {
        let decay =
            CoreError::require("the half-life", half_life, half_life > 0.0, "positive")?.recip();
        Ok(Self { decay, ..Self::constant(step_size)? })
    }

    /// The step size at `step`.
    pub fn at(self, step: usize) -> f64 {
        self.initial / (1.0 + self.decay * step as f64)
    }
}

/// Checks the lengths of one step, and sizes the stepper's `state` on the first.
fn prepare(parameters: &[f64], gradient: &[f64], state: &mut Vec<f64>) -> Result<(), GradError> {
    GradError::expect_size("gradient entries", parameters.len(), gradient.len())?;
    if state.is_empty() {
        state.resize(parameters.len(), 0.0);
    }
    GradError::expect_size("parameters", state.len(), parameters.len())
}

/// Checks a factor by which the past is remembered.
pub(crate) fn memory_factor(name: &'static str, beta: f64) -> Result<f64, CoreError> {
    CoreError::require(name, beta, (0.0..1.0).contains(&beta), "at least 0 and below 1")
}
