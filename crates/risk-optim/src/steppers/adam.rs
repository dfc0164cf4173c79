use risk_core::CoreError;
use risk_grad::GradError;

use super::{Schedule, Stepper, prepare};
use crate::OptimError;

const BETAS: [f64; 2] = [0.9, 0.999];
const EPSILON: f64 = 1e-8;

/// m ← β₁m + (1 − β₁)g; v ← β₂v + (1 − β₂)g²; θ ← θ − ηₜ m̂/(√v̂ + ε).
///
/// m̂ and v̂ are m and v divided by 1 − βᵗ, since both start from zero.
#[derive(Debug, Clone, PartialEq)]
pub struct Adam {
    schedule: Schedule,

    steps: usize,
    means: Vec<f64>,
    squares: Vec<f64>,
}

impl Adam {
    /// Adam with step sizes from `schedule`, β = (0.9, 0.999) and ε = 1e-8.
    pub fn new(schedule: Schedule) -> Self {
        Self { schedule, steps: 0, means: Vec::new(), squares: Vec::new() }
    }
}

impl Stepper for Adam {
    fn step(&mut self, parameters: &mut [f64], gradient: &[f64]) -> Result<(), OptimError> {
        prepare(parameters, gradient, &mut self.means)?;
        prepare(parameters, gradient, &mut self.squares)?;
        let step_size = self.schedule.at(self.steps);
        self.steps += 1;
        let [mean_share, square_share] = BETAS.map(|beta| 1.0 - beta.powf(self.steps as f64));
        let moments = self.means.iter_mut().zip(&mut self.squares);
        for ((parameter, slope), (mean, square)) in parameters.iter_mut().zip(gradient).zip(moments)
        {
            *mean += (1.0 - BETAS[0]) * (slope - *mean);
            *square += (1.0 - BETAS[1]) * (slope * slope - *square);
            *parameter -=
                step_size * (*mean / mean_share) / ((*square / square_share).sqrt() + EPSILON);
        }
        Ok(())
    }
}

/// W ← (1 − ηₜ·decay)W, then an [`Adam`] step.
///
/// The decay is not an L2 term: it bypasses the adaptive scaling, and so ends at another point.
#[derive(Debug, Clone, PartialEq)]
pub struct AdamW {
    adam: Adam,
    weight_decay: f64,
    weights: usize,
}

impl AdamW {
    /// Decays the first `weights` parameters by `weight_decay`. The rest, such as a bias, are spared.
    ///
    /// # Errors
    /// If `weight_decay` is negative or not finite.
    pub fn new(adam: Adam, weight_decay: f64, weights: usize) -> Result<Self, OptimError> {
        let weight_decay = CoreError::require(
            "the weight decay",
            weight_decay,
            weight_decay >= 0.0,
            "zero or more",
        )?;
        Ok(Self { adam, weight_decay, weights })
    }
}

impl Stepper for AdamW {
    fn step(&mut self, parameters: &mut [f64], gradient: &[f64]) -> Result<(), OptimError> {
        GradError::expect_size("gradient entries", parameters.len(), gradient.len())?;
        let kept = 1.0 - self.adam.schedule.at(self.adam.steps) * self.weight_decay;
        parameters.iter_mut().take(self.weights).for_each(|weight| *weight *= kept);
        self.adam.step(parameters, gradient)
    }
}
