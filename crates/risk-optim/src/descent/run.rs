//! The loops around a stepper: on full batches, and on minibatches.

use risk_core::{NewtonLoss, ObjectiveValue};
use risk_grad::{Affine, GradError, Minibatches, Objective, RowPicker, Scaling};

use super::reference::{Reference, path_of};
use super::surveying::{SLIGHT_WORK, Wanted};
use super::{
    Descent, DescentRun, Duration, Method, StepCheck, StopReason, Trace, TracePoint, Verdict,
};
use crate::steppers::{Adam, AdamW, Batches, Momentum, Nesterov, Schedule, Sgd, Stepper};
use crate::{Fit, OptimError, Path};

/// About how many values of rows are picked ahead of their steps: they should stay in the cache.
const WINDOW_VALUES: usize = 1 << 19;

/// An unproven run has diverged once a loss is this many times its size at the start.
const BLOW_UP: f64 = 1e8;

/// The steps tried when the predicted rate says that the cap cannot be met.
const HOPELESS_STEPS: usize = 1000;

/// The most points in a thinned trace.
const THIN_TRACE_POINTS: usize = 200;

impl Descent {
    /// Checks the step size, then descends from zero, with or without a `bias`.
    ///
    /// # Errors
    /// [`OptimError::StepTooLarge`] before any step, if the step is proven to diverge;
    /// [`OptimError::Diverged`] if an unproven one does; [`OptimError::StepCap`] if full accuracy
    /// is out of reach; or if a setting is out of range or there is no finite optimum.
    pub fn run(
        &self,
        objective: &Objective<impl NewtonLoss>,
        bias: bool,
    ) -> Result<DescentRun, OptimError> {
        let task = async {
            self.run_along(&mut path_of(objective, bias).await?, objective.penalty.lambda()).await
        };
        objective.samples.view().run(task)
    }

    /// The same for a `path`'s rows at `lambda`, on the scale that its penalty sees.
    ///
    /// # Errors
    /// As [`run`](Self::run), or if the penalty is not ridge, or minibatches' rows are not in memory.
    pub async fn run_along(
        &self,
        path: &mut Path<'_>,
        lambda: f64,
    ) -> Result<DescentRun, OptimError> {
        self.validate()?;
        let rows = path.summary.rows;
        let mut reference = Reference::new(path, lambda)?;
        if self.steps(rows).is_none() && lambda == 0.0 && reference.path.null.sizes.can_escape {
            // A run to the optimum must not set out for one that does not exist.
            reference.optimum().await?;
        }
        let tuned = match self.method {
            Method::Nesterov => self.momentum.is_none() && !reference.problem.is_quadratic(),
            Method::Adam | Method::AdamW => self.step_size.is_none(),
            _ => self.decay,
        };
        let wanted = match self.trace {
            Trace::Off => Wanted::Step { batch_size: self.rows_per_step(rows), tuned },
            Trace::Thinned | Trace::Full => Wanted::Everything,
        };
        let landscape = reference.survey(wanted).await?;
        let check = self.check(landscape.clone())?;
        let StepCheck { step_size, safe_step, .. } = check;
        if let (Verdict::Diverges, Some(limit)) = (check.verdict(), check.diverging_step) {
            return Err(OptimError::StepTooLarge { step_size, limit, safe_step });
        }
        let step = match Run::new(self, &mut reference, check)?.finish().await {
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
            match Run::new(&trial, &mut reference, check)?.finish().await {
                Err(OptimError::Diverged { .. }) => trial.step_size = Some(safe_step / 4.0),
                outcome if self.step_size.is_none() => return outcome,
                _ => return Err(diverged),
            }
        }
    }

    fn stepper(
        &self,
        check: &StepCheck,
        steps: usize,
        weights: usize,
    ) -> Result<Box<dyn Stepper + Send + Sync>, OptimError> {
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
struct Run<'r, 'p, 'a> {
    settings: &'r Descent,
    reference: &'r mut Reference<'p, 'a>,
    check: StepCheck,
    stepper: Box<dyn Stepper + Send + Sync>,
    theta: Affine,
    steps: usize,
    trace: Vec<TracePoint>,
    start_value: f64,
    /// The rise above F(0) that is no cause for alarm. A proven step needs no watching.
    harmless_rise: f64,
    /// The last step at which the rise was harmless.
    last_good_step: usize,
}

/// The batches of many steps, picked ahead of their use.
struct Window {
    rows: Minibatches,
    sizes: Vec<usize>,
}

impl<'r, 'p, 'a> Run<'r, 'p, 'a> {
    fn new(
        settings: &'r Descent,
        reference: &'r mut Reference<'p, 'a>,
        check: StepCheck,
    ) -> Result<Self, OptimError> {
        let theta = reference.problem.zeros();
        let steps = settings.steps(check.landscape.rows).unwrap_or(0);
        Ok(Self {
            stepper: settings.stepper(&check, steps, theta.weights().len())?,
            settings,
            reference,
            check,
            theta,
            steps: 0,
            trace: Vec::new(),
            start_value: 0.0,
            harmless_rise: f64::INFINITY,
            last_good_step: 0,
        })
    }

    async fn finish(mut self) -> Result<DescentRun, OptimError> {
        if self.check.verdict() != Verdict::Converges {
            self.start_value = self.observe().await?.0.total();
            self.harmless_rise = self.start_value.abs().max(self.reference.null_excess());
            self.trace.clear();
        }
        let planned = self.settings.steps(self.check.landscape.rows);
        let value = match planned {
            Some(steps) if self.settings.method.is_stochastic() => {
                self.run_minibatches(steps).await?
            }
            _ => self.run_full_batches(planned).await?,
        };
        if value.total() - self.start_value > self.harmless_rise {
            return Err(self.diverged(self.last_good_step + 1));
        }
        // The exact gap is worth a solve that costs less than the run did.
        let size = self.reference.problem.size();
        let step_work = size.pass_work() * self.check.batch_size as f64 / size.rows as f64
            + 4.0 * size.parameters as f64;
        let may_solve =
            self.reference.solve_work() <= SLIGHT_WORK.max(self.steps as f64 * step_work);
        let gap_bound = self.reference.gap_bound(&self.theta, value, may_solve).await?;
        let stop = if planned.is_some() { StopReason::StepsTaken } else { StopReason::Converged };
        let fit =
            Fit { model: self.reference.problem.scaling.to_raw(&self.theta), value, gap_bound };
        Ok(DescentRun { fit, check: self.check, steps: self.steps, stop, trace: self.trace })
    }

    async fn run_full_batches(
        &mut self,
        planned: Option<usize>,
    ) -> Result<ObjectiveValue, OptimError> {
        let landscape = &self.check.landscape;
        let smoothness = landscape.smoothness.value;
        let needed = self
            .check
            .steps_needed(1e-6)
            .filter(|_| landscape.is_quadratic && landscape.rank.is_some());
        let is_hopeless =
            needed.is_some_and(|needed| needed.value > 20.0 * Descent::STEP_CAP as f64);
        let cap = if is_hopeless { HOPELESS_STEPS } else { Descent::STEP_CAP };
        let mut first_norm = None;
        loop {
            let (value, gradient) = self.observe().await?;
            let is_done = match planned {
                Some(steps) => self.steps == steps,
                None => self.reference.is_solved(&self.theta, value, &gradient, smoothness).await?,
            };
            if is_done {
                return Ok(value);
            }
            if planned.is_none() && self.steps == cap {
                return Err(OptimError::StepCap { steps: cap, cap: Descent::STEP_CAP });
            }
            let digits = (*first_norm.get_or_insert(gradient.norm()) / gradient.norm()).log10();
            self.reference
                .problem
                .report(planned.map_or(digits / 7.0, |steps| self.steps as f64 / steps as f64));
            self.stepper.step(self.theta.parameters_mut(), gradient.parameters())?;
            self.steps += 1;
        }
    }

    async fn run_minibatches(&mut self, steps: usize) -> Result<ObjectiveValue, OptimError> {
        let Descent { sampling, seed, duration, trace, .. } = *self.settings;
        let stride = match (trace, duration) {
            (Trace::Off, _) => steps,
            (Trace::Full, Duration::Steps(_)) => 1,
            _ => steps.div_ceil(THIN_TRACE_POINTS),
        };
        let problem = &self.reference.problem;
        let picker = RowPicker::new(&problem.stored, Scaling::clone(&problem.scaling));
        let shape = problem.stored.shape();
        let window_rows = WINDOW_VALUES / (shape.values() / shape.rows + 8);
        let mut batches =
            Batches::new(self.check.landscape.rows, self.check.batch_size, sampling, seed)?;
        let [mut window, mut next] =
            [(); 2].map(|()| Window { rows: picker.minibatches(), sizes: Vec::new() });
        while self.steps < steps {
            if trace != Trace::Off {
                self.observe().await?;
            }
            let mut remaining = stride.min(steps - self.steps);
            let mut draw = |window: &mut Window| {
                let (mut picks, mut batch) = (Vec::new(), Vec::new());
                window.sizes.clear();
                while remaining > 0 && picks.len() <= window_rows {
                    batches.draw(&mut batch);
                    picks.extend(&batch);
                    window.sizes.push(batch.len());
                    remaining -= 1;
                }
                picks
            };
            picker.pick(&draw(&mut window), &mut window.rows)?;
            // Inside the pool, handing work to another thread wakes nobody.
            rayon::scope(|_| {
                while !window.sizes.is_empty() {
                    let (stepped, filled) = rayon::join(
                        || self.step_through(&picker, &window),
                        || picker.pick(&draw(&mut next), &mut next.rows),
                    );
                    stepped.and(filled.map_err(OptimError::from))?;
                    std::mem::swap(&mut window, &mut next);
                    self.reference.problem.report(self.steps as f64 / steps as f64);
                }
                Ok::<(), OptimError>(())
            })?;
        }
        if let Some(average) = self.stepper.average() {
            self.theta.parameters_mut().copy_from_slice(average);
        }
        Ok(self.observe().await?.0)
    }

    /// Takes a step on each batch of `window`.
    fn step_through(&mut self, picker: &RowPicker, window: &Window) -> Result<(), OptimError> {
        let (loss, lambda) =
            (std::sync::Arc::clone(&self.reference.problem.loss), self.reference.lambda);
        let rows = self.check.landscape.rows as f64;
        let row_factor = self.reference.path.risk_scale * rows / self.reference.path.summary.weight;
        let mut gradient = self.theta.zeros_like();
        let mut first = 0;
        picker.lend(&window.rows, |picked| {
            for &size in &window.sizes {
                let batch_loss = picked.estimate(
                    &*loss,
                    lambda,
                    &self.theta,
                    first..first + size,
                    row_factor / size as f64,
                    &mut gradient,
                );
                // One row's loss can be N times the mean without anything being wrong.
                self.watch(batch_loss, BLOW_UP * rows)?;
                self.stepper.step(self.theta.parameters_mut(), gradient.parameters())?;
                self.steps += 1;
                first += size;
            }
            Ok(())
        })
    }

    /// Evaluates the whole objective, records it, and checks it for divergence.
    async fn observe(&mut self) -> Result<(ObjectiveValue, Affine), OptimError> {
        let Some((value, gradient)) = self.reference.evaluate(&self.theta).await? else {
            let is_watched = self.steps > 0 && self.harmless_rise.is_finite();
            return Err(if is_watched {
                self.diverged(self.steps)
            } else {
                GradError::Overflow("objective").into()
            });
        };
        self.watch(value.total(), BLOW_UP)?;
        if self.settings.trace != Trace::Off {
            self.trace.push(TracePoint { step: self.steps, value, gradient_norm: gradient.norm() });
        }
        Ok((value, gradient))
    }

    fn watch(&mut self, loss: f64, allowance: f64) -> Result<(), OptimError> {
        let rise = loss - self.start_value;
        if rise <= self.harmless_rise {
            self.last_good_step = self.steps;
        } else if self.steps > 0 && (rise.is_nan() || rise > allowance * self.harmless_rise) {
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
