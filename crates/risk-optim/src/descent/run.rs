//! The loops around a stepper: on full batches, and on minibatches.

use risk_core::{NewtonLoss, ObjectiveValue};
use risk_grad::{Affine, Objective};

use super::reference::{Reference, with_reference};
use super::trace::{TracePoint, measured_rate, rate_above_floor};
use super::window::Window;
use super::{Descent, Duration, Figure, FigureKind, Method, StepCheck, Verdict};
use crate::steppers::{Adam, AdamW, Batches, Momentum, Nesterov, Schedule, Sgd, Stepper};
use crate::{Fit, OptimError};

/// An unproven run has diverged once a loss is this many times its size at the start.
const BLOW_UP: f64 = 1e8;

/// The steps tried when the predicted rate says that the cap cannot be met.
const HOPELESS_STEPS: usize = 1000;

/// The most points in a thinned trace.
const THIN_TRACE_POINTS: usize = 200;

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
    /// Where it ended, with the gap that is left.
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

impl Descent {
    /// Checks the step size, then descends from zero.
    ///
    /// # Errors
    /// [`OptimError::StepTooLarge`] before any step, if the step is proven to diverge;
    /// [`OptimError::Diverged`] if an unproven one does; [`OptimError::StepCap`] if full accuracy
    /// is out of reach; or if a setting is out of range or there is no finite optimum.
    pub fn run(&self, objective: &Objective<impl NewtonLoss>) -> Result<DescentRun, OptimError> {
        let needs_certificate = self.steps(objective.samples.rows()).is_none();
        with_reference(objective, self.bias, needs_certificate, |reference| {
            let landscape = reference.landscape(objective, self.trace)?;
            let check = self.check(landscape.clone())?;
            let (step_size, safe_step) = (check.step_size, check.safe_step);
            if let (Verdict::Diverges, Some(limit)) = (check.verdict(), check.diverging_step) {
                return Err(OptimError::StepTooLarge { step_size, limit, safe_step });
            }
            let step = match Run::start(self, objective, reference, check)?.finish() {
                Err(OptimError::Diverged { step, .. }) => step,
                outcome => return outcome,
            };
            // Find a step that works, by trial where there is no proof. If the choice was ours, use it.
            let mut trial = Self {
                step_size: Some(if step_size > safe_step { safe_step } else { step_size / 4.0 }),
                ..*self
            };
            loop {
                let check = trial.check(landscape.clone())?;
                let safe_step = check.step_size;
                let diverged = OptimError::Diverged { step, step_size, safe_step };
                if self.step_size.is_some() && check.verdict() == Verdict::Converges {
                    return Err(diverged);
                }
                match Run::start(&trial, objective, reference, check)?.finish() {
                    Err(OptimError::Diverged { .. }) => trial.step_size = Some(safe_step / 4.0),
                    outcome if self.step_size.is_none() => return outcome,
                    _ => return Err(diverged),
                }
            }
        })
    }

    fn stepper(
        &self,
        check: &StepCheck,
        steps: usize,
        weights: usize,
    ) -> Result<Box<dyn Stepper + Send>, OptimError> {
        let (step_size, momentum) = (check.step_size, check.momentum.unwrap_or(0.0));
        let mut schedule = Schedule::constant(step_size)?;
        if self.decay && self.method.is_stochastic() {
            // 2/(ημ) gives the optimal 1/t rate. It is cut short so that every run sees a decay.
            let convexity = check.landscape.strong_convexity.filter(|_| self.method == Method::Sgd);
            let optimal =
                convexity.map_or(f64::INFINITY, |convexity| 2.0 / (step_size * convexity.value));
            schedule = Schedule::decaying(step_size, optimal.min(steps as f64 / 10.0).max(1.0))?;
        }
        Ok(match self.method {
            Method::Momentum => Box::new(Momentum::new(step_size, momentum)?),
            Method::Nesterov => Box::new(Nesterov::new(step_size, momentum)?),
            Method::Sgd if self.average => Box::new(Sgd::new(schedule).averaging_after(steps / 2)),
            Method::Sgd | Method::GradientDescent => Box::new(Sgd::new(schedule)),
            Method::Adam => Box::new(Adam::new(schedule)),
            Method::AdamW => Box::new(AdamW::new(Adam::new(schedule), self.weight_decay, weights)?),
        })
    }
}

/// One attempt at one step size.
struct Run<'a, L> {
    settings: &'a Descent,
    objective: &'a Objective<'a, L>,
    reference: &'a Reference<'a>,
    check: StepCheck,
    stepper: Box<dyn Stepper + Send>,
    model: Affine,
    steps: usize,
    trace: Vec<TracePoint>,
    /// F(0), and the size against which a rise above it is judged.
    start: (f64, f64),
    /// The last step at which the loss was no worse than at the start.
    last_good_step: usize,
}

impl<'a, L: NewtonLoss> Run<'a, L> {
    fn start(
        settings: &'a Descent,
        objective: &'a Objective<'a, L>,
        reference: &'a Reference<'a>,
        check: StepCheck,
    ) -> Result<Self, OptimError> {
        let samples = &objective.samples;
        let model = Affine::zeros(samples.outputs(), samples.features(), settings.bias);
        let stepper = settings.stepper(
            &check,
            settings.steps(samples.rows()).unwrap_or(0),
            model.weights().len(),
        )?;
        // A proven step needs no watching.
        let mut start = (0.0, f64::INFINITY);
        if check.verdict() != Verdict::Converges {
            let value = objective.value_and_gradient(&model)?.0.total();
            start = (value, value.abs().max(reference.null_excess()));
        }
        Ok(Self {
            settings,
            objective,
            reference,
            check,
            stepper,
            model,
            steps: 0,
            trace: Vec::new(),
            start,
            last_good_step: 0,
        })
    }

    fn finish(mut self) -> Result<DescentRun, OptimError> {
        let planned = self.settings.steps(self.objective.samples.rows());
        let (value, gradient) = match planned {
            Some(steps) if self.settings.method.is_stochastic() => self.run_minibatches(steps)?,
            _ => self.run_full_batches(planned)?,
        };
        if value.total() - self.start.0 > self.start.1 {
            return Err(self.diverged(self.last_good_step + 1));
        }
        let gap_bound = self.reference.gap_bound(&self.model, value, &gradient)?;
        let stop = if planned.is_some() { StopReason::StepsTaken } else { StopReason::Converged };
        let fit = Fit { model: self.model, value, gap_bound };
        Ok(DescentRun { fit, check: self.check, steps: self.steps, stop, trace: self.trace })
    }

    fn run_full_batches(
        &mut self,
        planned: Option<usize>,
    ) -> Result<(ObjectiveValue, Affine), OptimError> {
        let needed = self
            .check
            .steps_needed(1e-6)
            .filter(|_| self.check.landscape.is_quadratic && self.check.landscape.rank.is_some());
        let is_hopeless =
            needed.is_some_and(|needed| needed.value > 20.0 * Descent::STEP_CAP as f64);
        let cap = if is_hopeless { HOPELESS_STEPS } else { Descent::STEP_CAP };
        loop {
            let (value, gradient) = self.observe()?;
            let is_done = match planned {
                Some(steps) => self.steps == steps,
                None => self.reference.is_solved(
                    &self.model,
                    value,
                    &gradient,
                    self.check.landscape.smoothness.value,
                )?,
            };
            if is_done {
                return Ok((value, gradient));
            }
            if planned.is_none() && self.steps == cap {
                return Err(OptimError::StepCap { steps: cap, cap: Descent::STEP_CAP });
            }
            self.stepper.step(self.model.parameters_mut(), gradient.parameters())?;
            self.steps += 1;
        }
    }

    fn run_minibatches(&mut self, steps: usize) -> Result<(ObjectiveValue, Affine), OptimError> {
        let (Descent { sampling, seed, duration, trace, thin_trace, .. }, samples) =
            (*self.settings, self.objective.samples);
        let stride = if matches!(duration, Duration::Steps(_)) && !thin_trace {
            1
        } else {
            steps.div_ceil(THIN_TRACE_POINTS)
        };
        let mut batches = Batches::new(samples.rows(), self.check.batch_size, sampling, seed)?;
        let (mut window, mut next, mut remain) = (Window::default(), Window::default(), steps);
        window.fill(&samples, &mut batches, &mut remain)?;
        // Inside the pool, handing work to another thread wakes nobody.
        rayon::scope(|_| {
            while !window.is_empty() {
                let (stepped, filled) = rayon::join(
                    || self.step_through(&window, trace.then_some(stride)),
                    || next.fill(&samples, &mut batches, &mut remain),
                );
                stepped.and(filled.map_err(OptimError::from))?;
                std::mem::swap(&mut window, &mut next);
            }
            Ok::<(), OptimError>(())
        })?;
        if let Some(average) = self.stepper.average() {
            self.model.parameters_mut().copy_from_slice(average);
        }
        self.observe()
    }

    /// Takes a step on each batch of `window`, recording the objective at every `stride`-th.
    fn step_through(&mut self, window: &Window, stride: Option<usize>) -> Result<(), OptimError> {
        let (mut estimator, mut gradient) =
            (self.objective.batches_from(&window.rows)?, self.model.zeros_like());
        // One row's loss can be N times the mean without anything being wrong.
        let allowance = BLOW_UP * self.objective.samples.rows() as f64;
        for batch in window.batches() {
            if stride.is_some_and(|stride| self.steps.is_multiple_of(stride)) {
                self.observe()?;
            }
            let batch_loss = estimator.evaluate(&self.model, batch, &mut gradient)?;
            self.watch(batch_loss, allowance)?;
            self.stepper.step(self.model.parameters_mut(), gradient.parameters())?;
            self.steps += 1;
        }
        Ok(())
    }

    /// Evaluates the whole objective, records it, and checks it for divergence.
    fn observe(&mut self) -> Result<(ObjectiveValue, Affine), OptimError> {
        let (value, gradient) = match self.objective.value_and_gradient(&self.model) {
            Err(_) if self.steps > 0 && self.start.1.is_finite() => {
                return Err(self.diverged(self.steps));
            }
            evaluated => evaluated?,
        };
        self.watch(value.total(), BLOW_UP)?;
        if self.settings.trace {
            self.trace.push(TracePoint { step: self.steps, value, gradient_norm: gradient.norm() });
        }
        Ok((value, gradient))
    }

    fn watch(&mut self, loss: f64, allowance: f64) -> Result<(), OptimError> {
        let rise = loss - self.start.0;
        if rise <= self.start.1 {
            self.last_good_step = self.steps;
        } else if self.steps > 0 && (rise.is_nan() || rise > allowance * self.start.1) {
            return Err(self.diverged(self.steps));
        }
        Ok(())
    }

    fn diverged(&self, step: usize) -> OptimError {
        OptimError::Diverged {
            step: step.min(self.steps),
            step_size: self.check.step_size,
            safe_step: self.check.safe_step,
        }
    }
}
