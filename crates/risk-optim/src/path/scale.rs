//! The range of λ over which a path's optimum changes.

use super::Path;
use crate::OptimError;
use crate::working_set::entries;

/// Where λ starts to matter, for a solver's reduction and scale.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LambdaScale {
    /// The least λ at which every weight that has a penalty is zero, if there is one.
    pub zeroing: Option<f64>,
    /// The sum of the loss's curvatures along the features.
    pub total_curvature: f64,
    /// The least such curvature among the numbers that vary.
    pub least_curvature: f64,
    /// The penalty's own curvature at λ = 1.
    pub penalty_curvature: f64,
    /// Whether the features outnumber the rows, counted by their weights.
    pub is_wide: bool,
}

impl Path<'_> {
    /// Where λ starts to matter.
    ///
    /// # Errors
    /// If the weights that have no penalty have no finite optimum, or the rows cannot be read.
    pub async fn lambda_scale(&mut self) -> Result<LambdaScale, OptimError> {
        let origin = self.origin().await?;
        let features = &self.problem.features;
        let curvature = self.risk_scale * self.null.sizes.curvature;
        let penalised = || {
            (0..features.len())
                .filter(|&feature| features.sizes[feature] * features.factor(feature) > 0.0)
        };
        let own_curvature = |feature: usize| {
            curvature / (features.factor(feature) * features.units[feature].powi(2))
        };
        // A rare level has little curvature, but is fitted fully long before λ is that small.
        let spreads =
            penalised().map(|feature| own_curvature(feature) * features.sizes[feature].powi(2));
        let least = penalised().map(own_curvature).reduce(f64::min);
        let total_curvature = spreads.reduce(|a, b| a + b).unwrap_or(self.risk_scale);
        let entries = entries(&self.problem, &origin.gradient, 0.0).into_iter();
        let zeroing = entries.filter(|entry| entry.is_finite()).fold(0.0, f64::max);
        // Rounded up by more than the origin's error, so that the weights there are zero exactly.
        let margin = if self.problem.starts_from_zero() { 1e-12 } else { 1e-5 };
        Ok(LambdaScale {
            zeroing: Some(self.risk_scale * zeroing * (1.0 + margin))
                .filter(|&zeroing| zeroing > 0.0),
            total_curvature,
            least_curvature: least.map_or(self.risk_scale, |least| least.min(total_curvature)),
            penalty_curvature: self.problem.penalty.piece(0, 0.0, true).curvature,
            is_wide: features.units.len() as f64
                > self.summary.weight.max(self.summary.rows as f64),
        })
    }
}
