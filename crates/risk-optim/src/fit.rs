use risk_core::ObjectiveValue;
use risk_grad::Affine;

/// The gap that counts as solved, as a share of the null model's excess loss.
pub(crate) const GAP_TOLERANCE: f64 = 1e-10;

/// The same for a loss with a kink.
pub(crate) const KINKED_GAP_TOLERANCE: f64 = 1e-7;

/// A model, its objective value, and a proof of how close that is to the optimum.
#[derive(Debug, Clone, PartialEq)]
pub struct Fit {
    /// The weights and bias, in the units of the features as given.
    pub model: Affine,
    /// F at the model. The penalty is on the standardised weights, if the solver standardised.
    pub value: ObjectiveValue,
    /// An upper bound on F − F*, valid up to rounding. `None` where no bound can be had.
    pub gap_bound: Option<f64>,
}

impl Fit {
    /// The point at this `share` of the way to `other`, with about its objective.
    pub(crate) fn towards(&self, other: &Self, share: f64) -> Self {
        let mix = |own: f64, other: f64| own + share * (other - own);
        let mut model = self.model.clone();
        for (own, &other) in model.parameters_mut().iter_mut().zip(other.model.parameters()) {
            *own = mix(*own, other);
        }
        let value = ObjectiveValue {
            empirical_risk: mix(self.value.empirical_risk, other.value.empirical_risk),
            penalty: mix(self.value.penalty, other.value.penalty),
        };
        Self { model, value, gap_bound: None }
    }

    /// The same fit, for an objective `factor` times as large.
    pub(crate) fn scaled(mut self, factor: f64) -> Self {
        self.value.empirical_risk *= factor;
        self.value.penalty *= factor;
        self.gap_bound = self.gap_bound.map(|gap| gap * factor);
        self
    }
}
