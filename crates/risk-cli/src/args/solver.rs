//! Flags that say how to minimise.

use std::num::NonZeroUsize;

use clap::{Args, ValueEnum};
use risk_optim::steppers::Sampling;
use risk_optim::{Descent, Duration, Method, Trace};

use super::parse;
use crate::failure::Failure;

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Solver {
    Auto,
    Gd,
    Momentum,
    Nesterov,
    Sgd,
    Adam,
    Adamw,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum Draw {
    Fresh,
    Reshuffled,
}

const STOCHASTIC: &[Method] = &[Method::Sgd, Method::Adam, Method::AdamW];
const DESCENT: &[Method] = &[
    Method::GradientDescent,
    Method::Momentum,
    Method::Nesterov,
    Method::Sgd,
    Method::Adam,
    Method::AdamW,
];

/// Refuses each flag that is given but does not apply to `method`.
fn refuse_misplaced(
    method: Option<Method>,
    flags: &[(&str, bool, &[Method])],
) -> Result<(), Failure> {
    flags.iter().try_for_each(|&(flag, is_given, methods)| {
        let names: Vec<&str> = methods.iter().map(|method| method.name()).collect();
        let (names, chosen) = (names.join(", "), method.map_or("auto", Method::name));
        Failure::refuse_if(
            is_given && method.is_none_or(|method| !methods.contains(&method)),
            &format!("{flag} does not apply to --solver {chosen}; it is for {names}"),
        )
    })
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Solver")]
pub struct SolverArgs {
    /// auto finds the optimum and proves it; the others descend from zero [default: auto; gd for check]
    #[arg(long, ignore_case = true)]
    solver: Option<Solver>,
    /// The learning rate η [default: a safe one]
    #[arg(long, value_name = "ETA", value_parser = parse::positive, allow_hyphen_values = true)]
    step_size: Option<f64>,
    /// β, for momentum and nesterov [default: from the curvature]
    #[arg(long, value_name = "BETA", value_parser = parse::momentum)]
    momentum: Option<f64>,
    /// Rows in a batch [default: 32]
    #[arg(long, value_name = "M")]
    batch_size: Option<NonZeroUsize>,
    /// Draw each batch afresh, or go through reshuffled epochs [default: fresh]
    #[arg(long)]
    sampling: Option<Draw>,
    /// Let the step size fall as 1/t, to get below the noise floor
    #[arg(long)]
    decay: bool,
    /// AdamW's decay, which is apart from λ [default: 0.01]
    #[arg(long, value_name = "DECAY", value_parser = parse::non_negative, allow_hyphen_values = true)]
    weight_decay: Option<f64>,
}

impl SolverArgs {
    /// The descent asked for, or `None` for the exact solver.
    pub fn descent(&self, default: Option<Method>) -> Result<Option<Descent>, Failure> {
        let method = self.solver.map_or(default, |solver| match solver {
            Solver::Auto => None,
            Solver::Gd => Some(Method::GradientDescent),
            Solver::Momentum => Some(Method::Momentum),
            Solver::Nesterov => Some(Method::Nesterov),
            Solver::Sgd => Some(Method::Sgd),
            Solver::Adam => Some(Method::Adam),
            Solver::Adamw => Some(Method::AdamW),
        });
        refuse_misplaced(
            method,
            &[
                ("--step-size", self.step_size.is_some(), DESCENT),
                ("--momentum", self.momentum.is_some(), &[Method::Momentum, Method::Nesterov]),
                ("--batch-size", self.batch_size.is_some(), STOCHASTIC),
                ("--sampling", self.sampling.is_some(), STOCHASTIC),
                ("--decay", self.decay, STOCHASTIC),
                ("--weight-decay", self.weight_decay.is_some(), &[Method::AdamW]),
            ],
        )?;
        let is_reshuffled = self.sampling == Some(Draw::Reshuffled);
        Ok(method.map(Descent::new).map(|usual| Descent {
            step_size: self.step_size,
            momentum: self.momentum,
            batch_size: self.batch_size.map_or(usual.batch_size, NonZeroUsize::get),
            sampling: if is_reshuffled { Sampling::Reshuffled } else { Sampling::Fresh },
            decay: self.decay,
            weight_decay: self.weight_decay.unwrap_or(usual.weight_decay),
            ..usual
        }))
    }
}

/// Flags for a descent that is really run.
#[derive(Debug, Args)]
#[command(next_help_heading = "Solver")]
pub struct RunArgs {
    /// Take exactly this many updates [default: to full accuracy; 20 epochs or 5,000 updates for batches]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Take as many updates as cover the rows this many times
    #[arg(long, value_name = "N", conflicts_with = "steps")]
    epochs: Option<usize>,
    /// Report the mean of the second half of SGD's iterates
    #[arg(long)]
    average: bool,
    /// Show the objective at each step, with the measured and the predicted rate
    #[arg(long)]
    pub trace: bool,
}

impl RunArgs {
    /// `descent` with these flags. `seed` is one that was given for the batches alone.
    pub fn applied_to(
        &self,
        descent: Option<Descent>,
        seed: Option<u64>,
    ) -> Result<Option<Descent>, Failure> {
        refuse_misplaced(
            descent.map(|descent| descent.method),
            &[
                ("--steps", self.steps.is_some(), DESCENT),
                ("--epochs", self.epochs.is_some(), STOCHASTIC),
                ("--average", self.average, &[Method::Sgd]),
                ("--trace", self.trace, DESCENT),
                ("--seed", seed.is_some(), STOCHASTIC),
            ],
        )?;
        let duration = self.steps.map(Duration::Steps).or(self.epochs.map(Duration::Epochs));
        Ok(descent.map(|descent| Descent {
            duration: duration.unwrap_or_default(),
            average: self.average,
            trace: if self.trace { Trace::Full } else { Trace::Off },
            seed: seed.unwrap_or(0),
            ..descent
        }))
    }
}
