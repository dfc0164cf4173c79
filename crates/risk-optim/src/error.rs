use risk_core::CoreError;
use risk_grad::GradError;

use crate::Fit;

/// Why a solver returned no model.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum OptimError {
    /// A setting was refused.
    #[error(transparent)]
    Core(#[from] CoreError),
    /// The data was refused.
    #[error(transparent)]
    Grad(#[from] GradError),
    /// The loss is not defined for a row's targets.
    #[error("the targets of row {row} do not suit the loss: they must be {expected}")]
    UnsuitableTarget {
        /// The row, counted from 0.
        row: usize,
        /// What the loss takes.
        expected: &'static str,
    },
    /// The loss falls for ever as the bias grows.
    #[error(
        "there is no finite optimum: the targets hold a single class, lack a class, are all zero counts, or have no event"
    )]
    ConstantTarget,
    /// The loss falls for ever as the weights grow, and no penalty stops them.
    #[error(
        "there is no finite optimum without a penalty: the features separate some rows' targets perfectly, \
         so the weights would grow without end"
    )]
    Separable,
    /// The same, for the features whose penalty factor is zero.
    #[error(
        "there is no finite optimum: features with no penalty separate some rows' targets perfectly, \
         so their weights would grow without end"
    )]
    FreeFeaturesSeparate,
    /// A certificate needs the Hessian of the weights that have no penalty.
    #[error("{parameters} parameters have no penalty, but at most {limit} can be certified")]
    TooManyFreeParameters {
        /// Outputs × (those features + 1).
        parameters: usize,
        /// The most that there may be.
        limit: usize,
    },
    /// A feature's bounds leave it no weight.
    #[error("no weight lies between the bounds of feature {feature}")]
    CrossedBounds {
        /// The feature, counted from 0.
        feature: usize,
    },
    /// An unpenalised fit needs the whole Hessian for its certificate.
    #[error(
        "a fit without a penalty cannot be certified with {parameters} parameters; the limit is {limit}"
    )]
    TooManyParameters {
        /// Outputs × (features + 1).
        parameters: usize,
        /// The most that can be certified without a penalty.
        limit: usize,
    },
    /// Leave-one-out needs a decomposition of the features.
    #[error("leave-one-out needs at most {limit} rows or at most {limit} features")]
    TooLargeToDecompose {
        /// The most that the smaller of the two may be.
        limit: usize,
    },
    /// Leave-one-out has no exact formula for what is named.
    #[error("leave-one-out does not apply to {0}")]
    NoLeaveOneOut(&'static str),
    /// A setting was given to a method that has no use for it.
    #[error("{setting} does not apply to {method}")]
    Inapplicable {
        /// The setting.
        setting: &'static str,
        /// The method.
        method: &'static str,
    },
    /// A matrix decomposition did not converge.
    #[error("a matrix decomposition did not converge")]
    Decomposition,
    /// The solver stopped short of a certified optimum.
    #[error("the solver could not certify an optimum: the problem is too badly conditioned")]
    NotCertified {
        /// Where it stopped, with a gap bound that is still true.
        best: Box<Fit>,
    },
    /// The step size is proven to diverge, so no step was taken.
    #[error("step size {step_size} would diverge: it must be below {}; {} is safe", Digits(*limit), Digits(*safe_step))]
    StepTooLarge {
        /// The step size given.
        step_size: f64,
        /// The least step size that diverges.
        limit: f64,
        /// A step size that works.
        safe_step: f64,
    },
    /// A run blew up.
    #[error("the run diverged at step {step} with step size {}; {} is safe", Digits(*step_size), Digits(*safe_step))]
    Diverged {
        /// The update at which it was seen, counted from 1.
        step: usize,
        /// The step size used.
        step_size: f64,
        /// A step size that works.
        safe_step: f64,
    },
    /// A descent run did not reach full accuracy within its cap.
    #[error("descent had not converged after {steps} steps, and would not within the cap of {cap}")]
    StepCap {
        /// The steps taken.
        steps: usize,
        /// The most steps that a run to full accuracy may take.
        cap: usize,
    },
}

impl Fit {
    /// Passes the fit through only if its gap is at most `target`.
    pub(crate) fn certified(self, target: f64) -> Result<Self, OptimError> {
        match self.gap_bound {
            Some(gap) if gap <= target => Ok(self),
            _ => Err(OptimError::NotCertified { best: Box::new(self) }),
        }
    }
}

/// Shows a number to seven significant digits.
struct Digits(f64);

impl std::fmt::Display for Digits {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let rounded: f64 = format!("{:.6e}", self.0).parse().unwrap_or(self.0);
        write!(f, "{rounded:?}")
    }
}
