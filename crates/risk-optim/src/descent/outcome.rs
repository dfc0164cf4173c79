//! What a descent did.

use super::trace::{TracePoint, measured_rate, rate_above_floor};
use super::{Figure, FigureKind, StepCheck};
use crate::Fit;

/// Why a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StopReason {
    /// It reached the accuracy of the exact solver.
    Converged,
    /// It took the steps that it was to take.
    StepsTaken,
}

/// A finished descent.
#[derive(Debug, Clone, PartialEq)]
pub struct DescentRun {
    /// Where it ended, in the features as given, with the gap that is left.
    pub fit: Fit,
    /// The verdict given beforehand, with the step size used.
    pub check: StepCheck,
    /// The updates taken.
    pub steps: usize,
    /// Why it ended.
    pub stop: StopReason,
    /// The objective from step 0 on, if it was asked for.
    pub trace: Vec<TracePoint>,
}

impl DescentRun {
    /// What theory says of ‖∇F‖ after `step` updates, given the trace's first point. For
    /// minibatches it is a root mean square over runs.
    pub fn predicted_gradient_norm(&self, step: usize) -> Option<Figure> {
        let StepCheck { landscape, step_size, batch_size, momentum, .. } = &self.check;
        let (contraction, start) = (self.check.contraction?, self.trace.first()?.gradient_norm);
        if *batch_size < landscape.rows {
            let squared = landscape.sgd_distance_bound(*step_size, *batch_size, step as f64)?;
            return Some(squared.kind.of(landscape.smoothness.value * squared.value.sqrt()));
        }
        // Momentum reaches its rate only after a transient.
        let kind = if momentum.is_some() { FigureKind::Estimate } else { FigureKind::UpperBound };
        Some(kind.with(contraction.kind).of(start * contraction.value.powf(step as f64)))
    }
    /// The factor per step by which the gradient shrank, from the trace. For minibatches it is
    /// measured above the noise floor.
    pub fn measured_rate(&self) -> Option<f64> {
        if self.check.batch_size < self.check.landscape.rows {
            return rate_above_floor(&self.trace);
        }
        let (norms, stride) =
            (self.trace.iter().map(|point| point.gradient_norm), self.trace.get(1)?.step);
        measured_rate(&norms.collect::<Vec<_>>()).map(|rate| rate.powf((stride as f64).recip()))
    }
}
