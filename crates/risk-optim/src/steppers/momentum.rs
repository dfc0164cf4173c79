use super::{Schedule, Stepper, memory_factor, prepare};
use crate::OptimError;

/// v ← βv + ∇F; θ ← θ − ηv. Polyak's heavy ball.
#[derive(Debug, Clone, PartialEq)]
pub struct Momentum {
    step_size: f64,
    momentum: f64,
    velocity: Vec<f64>,
}

impl Momentum {
    /// The heavy ball with `step_size` η and `momentum` β.
    ///
    /// # Errors
    /// Unless η is positive and 0 ≤ β < 1.
    pub fn new(step_size: f64, momentum: f64) -> Result<Self, OptimError> {
        let (step_size, momentum) =
            (Schedule::constant(step_size)?.at(0), memory_factor("the momentum", momentum)?);
        Ok(Self { step_size, momentum, velocity: Vec::new() })
    }

    /// Updates the velocity, then moves against `direction(velocity, slope)`.
    fn advance(
        &mut self,
        parameters: &mut [f64],
        gradient: &[f64],
        direction: impl Fn(f64, f64) -> f64,
    ) -> Result<(), OptimError> {
        prepare(parameters, gradient, &mut self.velocity)?;
        for ((parameter, velocity), &slope) in
            parameters.iter_mut().zip(&mut self.velocity).zip(gradient)
        {
            *velocity = self.momentum * *velocity + slope;
            *parameter -= self.step_size * direction(*velocity, slope);
        }
        Ok(())
    }
}

impl Stepper for Momentum {
    fn step(&mut self, parameters: &mut [f64], gradient: &[f64]) -> Result<(), OptimError> {
        self.advance(parameters, gradient, |velocity, _| velocity)
    }
}

/// v ← βv + ∇F; θ ← θ − η(∇F + βv). Nesterov's method, with θ as the look-ahead point.
#[derive(Debug, Clone, PartialEq)]
pub struct Nesterov(Momentum);

impl Nesterov {
    /// Nesterov's method with `step_size` η and `momentum` β.
    ///
    /// # Errors
    /// Unless η is positive and 0 ≤ β < 1.
    pub fn new(step_size: f64, momentum: f64) -> Result<Self, OptimError> {
        Momentum::new(step_size, momentum).map(Self)
    }
}

impl Stepper for Nesterov {
    fn step(&mut self, parameters: &mut [f64], gradient: &[f64]) -> Result<(), OptimError> {
        let momentum = self.0.momentum;
        self.0.advance(parameters, gradient, |velocity, slope| slope + momentum * velocity)
    }
}
