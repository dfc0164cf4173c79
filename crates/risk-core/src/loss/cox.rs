use super::{
    Description, Link, ListedLoss, Loss, LossKind, LossSpec, NewtonLoss, Poisson, TargetKind,
};
use crate::survival::Spell;

/// Cox's partial likelihood with Efron's ties, from the log of the relative hazard. Each target is a [`Spell`].
///
/// Solvers take it through its [`Hazards`](crate::survival::Hazards). One row by itself has the loss of a spell whose hazard adds up
/// to 1, which is Poisson's on its event.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Cox;

fn events(targets: &[f64]) -> Vec<f64> {
    targets.iter().map(|&target| f64::from(Spell::of(target).is_event)).collect()
}

impl Loss for Cox {
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        Poisson.value_and_gradient(scores, &events(targets), gradient)
    }
}

impl NewtonLoss for Cox {
    fn hessian(&self, scores: &[f64], targets: &[f64], hessian: &mut [f64]) {
        Poisson.hessian(scores, targets, hessian);
    }

    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        Poisson.conjugate(dual, &events(targets))
    }

    fn check_targets(&self, targets: &[f64]) -> Result<(), &'static str> {
        targets
            .iter()
            .all(|&target| Spell::is_valid(target))
            .then_some(())
            .ok_or("spells, as Spell::to_target gives them")
    }

    /// The hazards take up any constant, so zero is as good as any.
    fn link(&self, mean_targets: &mut [f64]) {
        mean_targets.fill(0.0);
    }

    fn inverse_link(&self, scores: &mut Vec<f64>) {
        Poisson.inverse_link(scores);
    }

    fn has_risk_sets(&self) -> bool {
        true
    }

    fn spec(&self) -> Option<LossSpec> {
        Some(LossKind::Cox.into())
    }
}

impl ListedLoss for Cox {
    const DESCRIPTION: Description = Description {
        name: "cox",
        title: Some("Cox"),
        target: TargetKind::Time,
        link: Link::Log,
        error_name: "partial log-loss",
        error_scale: 1.0,
        has_dispersion: false,
        parameters: &[],
    };

    fn from_spec(_: &LossSpec) -> Self {
        Self
    }
}
