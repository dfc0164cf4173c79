//! The record of a run, and the convergence rate read from it.

use risk_core::ObjectiveValue;

/// Below this share of the first error, what is left is mostly rounding.
const ROUNDING_LEVEL: f64 = 1e-9;

/// The objective after some number of updates.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TracePoint {
    /// The updates taken so far.
    pub step: usize,
    /// F over all rows.
    pub value: ObjectiveValue,
    /// ‖∇F‖ over all rows.
    pub gradient_norm: f64,
}

/// The long-run factor by which `errors`, one for each step, shrink in a step.
///
/// Errors may be distances to the optimum or gradient norms: on a quadratic both have the same
/// limit. It is the geometric mean over the last quarter of the steps that are above rounding.
pub fn measured_rate(errors: &[f64]) -> Option<f64> {
    let first = *errors.first()?;
    let usable = errors.iter().take_while(|&&error| error > ROUNDING_LEVEL * first).count();
    let last = usable.saturating_sub(1).max(1);
    let span = last.div_ceil(4);
    Some((errors.get(last)? / errors[last - span]).powf((span as f64).recip()))
        .filter(|rate| rate.is_finite())
}

/// The factor per step by which the gradient of a noisy run shrinks until it nears its floor.
pub(super) fn rate_above_floor(trace: &[TracePoint]) -> Option<f64> {
    let tail = &trace[trace.len() - trace.len().div_ceil(4)..];
    let floor = tail.iter().map(|point| point.gradient_norm).sum::<f64>() / tail.len() as f64;
    let end = trace.iter().skip(1).find(|point| point.gradient_norm <= 2.0 * floor)?;
    Some((end.gradient_norm / trace[0].gradient_norm).powf((end.step as f64).recip()))
        .filter(|rate| rate.is_finite())
}
