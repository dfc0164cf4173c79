//! The verdict on a step size, given before any step is taken.

use super::landscape::{Figure, FigureKind, Landscape};
use super::{Descent, Method};
use crate::OptimError;
use crate::steppers::{Sampling, Schedule, check_batch_size, memory_factor};

/// A step within this share of a limit counts as at the limit, which is known only up to rounding.
const LIMIT_MARGIN: f64 = 1e-9;

/// The momentum when μ is not known.
const CUSTOMARY_MOMENTUM: f64 = 0.9;

/// What a step size will do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// Proven to converge. For minibatches with a constant step: down to the noise floor.
    Converges,
    /// Proven not to converge.
    Diverges,
    /// The theory does not say.
    Unproven,
}

/// Why a [`Verdict`] was given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The step is below a limit up to which the method provably converges.
    BelowLimit,
    /// The objective is quadratic, and the step is at or past the exact limit.
    PastLimit,
    /// The step is past a limit that is sufficient but not necessary.
    PastGuarantee,
    /// The SGD proof covers fresh batches, not reshuffled epochs.
    Reshuffled,
    /// Adam has no convergence proof at a constant step.
    Adaptive,
    /// The loss has no bound on its curvature.
    UnboundedCurvature,
}

/// A step size, the verdict on it, and the figures behind the verdict.
#[derive(Debug, Clone, PartialEq)]
pub struct StepCheck {
    /// The objective's constants.
    pub landscape: Landscape,
    /// The step size judged: the one given, or else `safe_step`.
    pub step_size: f64,
    /// The step size chosen when none is given.
    pub safe_step: f64,
    /// β, for the momentum methods.
    pub momentum: Option<f64>,
    /// The rows behind each update.
    pub batch_size: usize,
    /// Steps below this converge. If it is exact, no others do.
    pub max_step: Option<Figure>,
    /// The step with the best guaranteed rate.
    pub best_step: Option<Figure>,
    /// What one step multiplies the distance to the optimum by, in the long run. For SGD it is the
    /// root mean square distance above the noise floor.
    pub contraction: Option<Figure>,
    /// The gap that SGD with a constant step settles at. Zero for full batches.
    pub noise_floor: Option<Figure>,
    /// Why the verdict is what it is.
    pub reason: Reason,
    /// The least step that is proven to diverge, if any is.
    pub diverging_step: Option<f64>,
}

impl StepCheck {
    /// What the step size will do.
    pub fn verdict(&self) -> Verdict {
        match self.reason {
            Reason::BelowLimit => Verdict::Converges,
            Reason::PastLimit => Verdict::Diverges,
            _ => Verdict::Unproven,
        }
    }

    /// The steps that shrink the distance to the optimum by `factor`, such as 1e-6, if it shrinks.
    pub fn steps_needed(&self, factor: f64) -> Option<Figure> {
        let Figure { value, kind } =
            self.contraction.filter(|contraction| contraction.value < 1.0)?;
        // Momentum reaches its rate only after a transient, and other starts may be luckier than the worst.
        let kind = if self.momentum.is_some() {
            FigureKind::Estimate
        } else {
            FigureKind::UpperBound.with(kind)
        };
        Some(kind.of((factor.ln() / value.ln()).ceil().max(1.0)))
    }
}

impl Descent {
    /// Judges the step size on `landscape`.
    ///
    /// # Errors
    /// If a setting is out of range, or does not concern the method.
    pub fn check(&self, landscape: Landscape) -> Result<StepCheck, OptimError> {
        self.validate()?;
        let (smoothness, batch_size) = (landscape.smoothness, self.rows_per_step(landscape.rows));
        check_batch_size(batch_size, landscape.rows)?;
        self.momentum.map(|momentum| memory_factor("the momentum", momentum)).transpose()?;
        let is_adam = matches!(self.method, Method::Adam | Method::AdamW);
        let is_noisy = batch_size < landscape.rows;

        let safe_step = self.safe_step(&landscape, batch_size);
        let step_size = Schedule::constant(self.step_size.unwrap_or(safe_step))?.at(0);
        let momentum = self.momentum_at(step_size, &landscape);
        let limit =
            self.stable_reach(momentum.unwrap_or(0.0), landscape.is_quadratic) / smoothness.value;
        let is_exact = landscape.is_quadratic && smoothness.kind == FigureKind::Exact;
        // SGD's mean follows gradient descent, so it too diverges past 2/L, unless the step falls.
        let is_decaying = self.decay && self.method.is_stochastic();
        let is_reshuffled = is_noisy && self.sampling == Sampling::Reshuffled;
        let diverging_step =
            (is_exact && !(is_adam || is_decaying || is_reshuffled)).then_some(limit);

        let limit_kind = FigureKind::LowerBound.with(smoothness.kind.inverse());
        let max_step = match () {
            () if is_adam => None,
            () if is_noisy => Some(limit_kind.of(safe_step)),
            () => Some(if is_exact { FigureKind::Exact } else { limit_kind }.of(limit)),
        };
        let is_within = if is_noisy {
            step_size <= safe_step
        } else {
            step_size < limit * (1.0 - LIMIT_MARGIN)
        };
        let reason = match () {
            () if is_adam => Reason::Adaptive,
            () if smoothness.kind == FigureKind::Estimate => Reason::UnboundedCurvature,
            () if diverging_step.is_some_and(|limit| step_size >= limit * (1.0 - LIMIT_MARGIN)) => {
                Reason::PastLimit
            }
            () if !is_within => Reason::PastGuarantee,
            () if is_reshuffled => Reason::Reshuffled,
            () => Reason::BelowLimit,
        };

        let rate_kind = landscape.condition_number().map(|condition| condition.kind);
        let known = landscape
            .strong_convexity
            .map(|convexity| convexity.value)
            .zip(rate_kind)
            .filter(|_| !is_adam);
        let contraction = known.filter(|_| !is_decaying).and_then(|(convexity, kind)| {
            if is_noisy {
                return (reason == Reason::BelowLimit).then(|| {
                    FigureKind::UpperBound.with(kind).of((1.0 - step_size * convexity).sqrt())
                });
            }
            let rate_at =
                |curvature: f64| self.rate(step_size * curvature, momentum.unwrap_or(0.0));
            Some(kind.of(rate_at(convexity).max(rate_at(smoothness.value))))
        });
        let best_step = known.map(|(convexity, kind)| {
            let best = if is_noisy || momentum.is_some() {
                safe_step
            } else {
                2.0 / (smoothness.value + convexity)
            };
            if is_noisy || momentum.is_some() || kind != FigureKind::Exact {
                FigureKind::Estimate
            } else {
                kind
            }
            .of(best)
        });
        let noise_floor = match () {
            () if is_adam || reason == Reason::PastLimit => None,
            () if is_noisy => landscape.noise_floor(step_size, batch_size),
            () => Some(FigureKind::Exact.of(0.0)),
        };
        Ok(StepCheck {
            landscape,
            step_size,
            safe_step,
            momentum,
            batch_size,
            max_step,
            best_step,
            contraction,
            noise_floor,
            reason,
            diverging_step,
        })
    }

    fn safe_step(&self, landscape: &Landscape, batch_size: usize) -> f64 {
        let smoothness = landscape.smoothness.value;
        match self.method {
            // Adam moves every parameter by about η at each step, whatever the gradient's size.
            // Unscaled features raise L/μ, and call for finer steps than the distance suggests.
            Method::Adam | Method::AdamW => {
                let spread = landscape
                    .condition_number()
                    .map_or(1.0, |condition| (condition.value / 100.0).max(1.0).sqrt());
                let distance = Some(landscape.distance.unwrap_or(landscape.likely_distance))
                    .filter(|&distance| distance > 0.0)
                    .unwrap_or(1.0);
                let step = 2e-3 * distance / spread;
                if self.method == Method::AdamW { step.min(0.1 / self.weight_decay) } else { step }
            }
            Method::Sgd if batch_size < landscape.rows => landscape.safe_sgd_step(batch_size),
            _ if landscape.is_quadratic => smoothness.recip(),
            Method::Momentum => (1.0 - self.momentum.unwrap_or(CUSTOMARY_MOMENTUM)) / smoothness,
            Method::Nesterov => 0.99 / smoothness,
            _ => smoothness.recip(),
        }
    }

    /// The β given, or the one that damps the flattest direction critically.
    fn momentum_at(&self, step_size: f64, landscape: &Landscape) -> Option<f64> {
        let root = landscape
            .strong_convexity
            .map(|convexity| (step_size * convexity.value).sqrt().clamp(1e-6, 1.0));
        let tuned = match self.method {
            Method::Momentum => {
                root.filter(|_| landscape.is_quadratic).map(|root| (1.0 - root).powi(2))
            }
            Method::Nesterov => root.map(|root| (1.0 - root) / (1.0 + root)),
            _ => return None,
        };
        Some(self.momentum.or(tuned).unwrap_or(CUSTOMARY_MOMENTUM))
    }

    /// The ηL below which full batches converge: exactly on a quadratic, and surely on a convex loss.
    fn stable_reach(&self, momentum: f64, is_quadratic: bool) -> f64 {
        match (self.method, is_quadratic) {
            (Method::Momentum, true) => 2.0 * (1.0 + momentum),
            (Method::Momentum, false) => 2.0 * (1.0 - momentum),
            (Method::Nesterov, true) => 2.0 * (1.0 + momentum) / (1.0 + 2.0 * momentum),
            (Method::Nesterov, false) => 1.0,
            _ => 2.0,
        }
    }

    /// The long-run factor per step along a direction of curvature h, where `reach` = ηh: the
    /// larger root, in size, of z² − `sum`·z + `product`.
    fn rate(&self, reach: f64, momentum: f64) -> f64 {
        let (sum, product) = match self.method {
            Method::Momentum => (1.0 + momentum - reach, momentum),
            Method::Nesterov => ((1.0 + momentum) * (1.0 - reach), momentum * (1.0 - reach)),
            _ => return (1.0 - reach).abs(),
        };
        let discriminant = sum * sum - 4.0 * product;
        if discriminant > 0.0 { 0.5 * (sum.abs() + discriminant.sqrt()) } else { product.sqrt() }
    }
}
