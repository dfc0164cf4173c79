use super::logistic::value_and_slope;
use super::{
    Description, Link, ListedLoss, Loss, LossKind, LossSpec, NewtonLoss, Parameter, Poisson,
    TargetKind, write_diagonal,
};
use crate::CoreError;
use crate::elementary::{entropy_term, exp};

/// ℓ(z, y) = (y + θ)·ln(θ + eᶻ) − yz, from the log mean z, for a count y ≥ 0 with the variance μ + μ²/θ.
///
/// It is a logistic loss in z − ln θ, with y + θ trials.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct NegativeBinomial {
    theta: f64,
    log_theta: f64,
}

impl NegativeBinomial {
    /// θ. The default is estimated, by the full likelihood.
    pub const THETA: Parameter = Parameter {
        name: "theta",
        label: "θ =",
        help: "The negative binomial's variance is μ + μ²/θ [default: the likeliest]",
        expected: "a positive number",
        is_valid: |theta| theta > 0.0,
        default: 1.0,
        is_estimated: true,
    };

    /// The loss for a variance of μ + μ²/`theta`.
    ///
    /// # Errors
    /// [`CoreError::InvalidSetting`] unless `theta` is positive and finite.
    pub fn new(theta: f64) -> Result<Self, CoreError> {
        Ok(Self { theta: Self::THETA.check(theta)?, log_theta: theta.ln() })
    }
}

impl Loss for NegativeBinomial {
    #[inline(always)]
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        let mut total = 0.0;
        for ((z, y), slope) in scores.iter().zip(targets).zip(gradient) {
            let (logit, trials) = (z - self.log_theta, y + self.theta);
            let (value, own) = value_and_slope(logit, y / trials, exp(-logit.abs()));
            *slope = trials * own;
            total += trials * value + self.theta * self.log_theta;
        }
        total
    }
}

impl NewtonLoss for NegativeBinomial {
    #[inline(always)]
    fn hessian(&self, scores: &[f64], targets: &[f64], hessian: &mut [f64]) {
        let curvature = |(z, y): (&f64, &f64)| {
            let odds = exp(-(z - self.log_theta).abs());
            (y + self.theta) * odds / (1.0 + odds).powi(2)
        };
        write_diagonal(hessian, scores.iter().zip(targets).map(curvature));
    }

    /// At y = μ the curvature is μθ/(μ + θ).
    fn expected_hessians(&self, scores: &[f64], _: &[f64], hessians: &mut [f64]) {
        self.hessians(scores, &Vec::from_iter(scores.iter().map(|&z| exp(z))), hessians);
    }

    #[inline(always)]
    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        let mut total = 0.0;
        for (u, y) in dual.iter().zip(targets) {
            let trials = y + self.theta;
            let entropy = entropy_term((y + u) / trials) + entropy_term((self.theta - u) / trials);
            total += trials * entropy + (u - self.theta) * self.log_theta;
        }
        total
    }

    fn check_targets(&self, targets: &[f64]) -> Result<(), &'static str> {
        Poisson.check_targets(targets)
    }

    fn link(&self, mean_targets: &mut [f64]) {
        Poisson.link(mean_targets);
    }

    fn inverse_link(&self, scores: &mut Vec<f64>) {
        Poisson.inverse_link(scores);
    }

    fn is_for_counts(&self) -> bool {
        true
    }

    fn spec(&self) -> Option<LossSpec> {
        LossSpec::from(LossKind::NegativeBinomial).with(&Self::THETA, self.theta).ok()
    }
}

impl ListedLoss for NegativeBinomial {
    const DESCRIPTION: Description = Description {
        name: "negative-binomial",
        title: Some("negative binomial"),
        target: TargetKind::Number,
        link: Link::Log,
        error_name: "deviance",
        error_scale: 2.0,
        has_dispersion: true,
        parameters: &[Self::THETA],
    };

    fn from_spec(spec: &LossSpec) -> Self {
        let theta = spec.get(&Self::THETA).unwrap_or(Self::THETA.default);
        Self { theta, log_theta: theta.ln() }
    }
}
