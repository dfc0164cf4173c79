//! First-order methods on an [`Objective`](risk_grad::Objective), with the step size judged first.

mod check;
mod landscape;
mod matrix_free;
mod outcome;
mod reference;
mod run;
mod spectral;
mod surveying;
mod trace;

use crate::OptimError;
use crate::steppers::Sampling;
pub use check::{Reason, StepCheck, Verdict};
pub use landscape::{Figure, FigureKind, Landscape};
pub use outcome::{DescentRun, StopReason};
pub use surveying::gradient_variance;
pub use trace::{TracePoint, measured_rate};

/// An update rule.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Method {
    /// Full-batch gradient descent.
    #[default]
    GradientDescent,
    /// The heavy ball, on full batches.
    Momentum,
    /// Nesterov's method, on full batches.
    Nesterov,
    /// Minibatch SGD.
    Sgd,
    /// Adam, on minibatches.
    Adam,
    /// Adam with decoupled weight decay, on minibatches.
    AdamW,
}

impl Method {
    /// Every method.
    pub const ALL: &[Self] = &[
        Self::GradientDescent,
        Self::Momentum,
        Self::Nesterov,
        Self::Sgd,
        Self::Adam,
        Self::AdamW,
    ];

    /// The short name: `gd`, `momentum`, `nesterov`, `sgd`, `adam` or `adamw`.
    pub fn name(self) -> &'static str {
        match self {
            Self::GradientDescent => "gd",
            Self::Momentum => "momentum",
            Self::Nesterov => "nesterov",
            Self::Sgd => "sgd",
            Self::Adam => "adam",
            Self::AdamW => "adamw",
        }
    }
    /// Whether the method draws minibatches.
    pub fn is_stochastic(self) -> bool {
        matches!(self, Self::Sgd | Self::Adam | Self::AdamW)
    }
}

/// How long a run lasts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Duration {
    /// Full-batch methods run to the accuracy of [`Solver`](crate::Solver), for at most
    /// [`Descent::STEP_CAP`] steps. Stochastic ones run [`Descent::EPOCHS`] epochs, or as many
    /// more as make [`Descent::LEAST_STEPS`] steps.
    #[default]
    Automatic,
    /// Exactly this many updates.
    Steps(usize),
    /// This many times as many updates as it takes to cover the rows.
    Epochs(usize),
}

/// At which steps a run records the objective. For minibatches, each record costs a full pass.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Trace {
    /// At none.
    #[default]
    Off,
    /// At every step of full batches, and at no more than 200 of minibatches.
    Thinned,
    /// The same, but at every step of minibatches too under [`Duration::Steps`].
    Full,
}

/// Settings for a descent from zero. Changing one that does not concern the method is an error.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Descent {
    /// The update rule.
    pub method: Method,
    /// η. A safe one is chosen if `None`.
    pub step_size: Option<f64>,
    /// β, for the momentum methods. One is chosen from the curvature if `None`.
    pub momentum: Option<f64>,
    /// How long to run.
    pub duration: Duration,
    /// Rows in a minibatch. A size above the number of rows means all of them.
    pub batch_size: usize,
    /// How minibatches are drawn.
    pub sampling: Sampling,
    /// Whether a stochastic method's step size falls as 1/t.
    pub decay: bool,
    /// Whether SGD reports the mean of the second half of its iterates.
    pub average: bool,
    /// AdamW's decay, which is apart from λ.
    pub weight_decay: f64,
    /// Seeds the minibatches.
    pub seed: u64,
    /// Where to record the objective along the way.
    pub trace: Trace,
}

impl Descent {
    /// The most steps that a run to full accuracy may take.
    pub const STEP_CAP: usize = 200_000;
    /// The epochs in an automatic stochastic run.
    pub const EPOCHS: usize = 20;
    /// The fewest steps in an automatic stochastic run.
    pub const LEAST_STEPS: usize = 5_000;

    /// `method` with a safe step and, where they apply, fresh batches of 32 and a decay of 0.01.
    pub fn new(method: Method) -> Self {
        Self {
            method,
            step_size: None,
            momentum: None,
            duration: Duration::Automatic,
            batch_size: 32,
            sampling: Sampling::Fresh,
            decay: false,
            average: false,
            weight_decay: 0.01,
            seed: 0,
            trace: Trace::Off,
        }
    }

    /// Refuses a setting that the method would ignore.
    fn validate(&self) -> Result<(), OptimError> {
        let usual = Self::new(self.method);
        let is_stochastic = self.method.is_stochastic();
        let settings = [
            (
                "momentum",
                self.momentum.is_some(),
                matches!(self.method, Method::Momentum | Method::Nesterov),
            ),
            ("a batch size", self.batch_size != usual.batch_size, is_stochastic),
            ("reshuffling", self.sampling != usual.sampling, is_stochastic),
            ("a decaying step", self.decay, is_stochastic),
            ("a seed", self.seed != usual.seed, is_stochastic),
            ("averaging", self.average, self.method == Method::Sgd),
            ("weight decay", self.weight_decay != usual.weight_decay, self.method == Method::AdamW),
        ];
        match settings.into_iter().find(|&(_, is_set, applies)| is_set && !applies) {
            Some((setting, ..)) => {
                Err(OptimError::Inapplicable { setting, method: self.method.name() })
            }
            None => Ok(()),
        }
    }

    /// The rows behind each update.
    fn rows_per_step(&self, rows: usize) -> usize {
        if self.method.is_stochastic() { self.batch_size.min(rows) } else { rows }
    }

    /// The number of updates, unless the run goes on until it has converged.
    fn steps(&self, rows: usize) -> Option<usize> {
        let epoch = rows.div_ceil(self.rows_per_step(rows).max(1));
        match self.duration {
            Duration::Steps(steps) => Some(steps),
            Duration::Epochs(epochs) => Some(epochs.saturating_mul(epoch)),
            Duration::Automatic => self
                .method
                .is_stochastic()
                .then(|| epoch * Self::EPOCHS.max(Self::LEAST_STEPS.div_ceil(epoch))),
        }
    }
}
