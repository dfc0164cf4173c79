use std::f64::consts::TAU;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Description, Link, ListedLoss, Loss, LossKind, LossRecipe, LossSpec, NewtonLoss, Parameter,
    TargetKind, write_diagonal,
};
use crate::CoreError;
use crate::elementary::exp;

/// A row within this share of the bandwidth of its fit is on it, and has the slope halfway between the two.
const ON_THE_FIT: f64 = 1e-4;

/// The pinball loss: ℓ = max(−τe, (1 − τ)e) with e = z − y, which is ½|e| + (½ − τ)e.
///
/// [Smoothed](NewtonLoss::smoothed) to a width h, its |e| becomes √(e² + h²).
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Quantile {
    quantile: f64,
    width: f64,
    caution: f64,
    bandwidth: Option<f64>,
}

impl Quantile {
    /// τ.
    pub const QUANTILE: Parameter = Parameter {
        name: "quantile",
        label: "τ =",
        help: "The share of the rows that is to lie below the prediction [default: 0.5, the median]",
        expected: "above 0 and below 1, such as 0.9",
        is_valid: |quantile| 0.0 < quantile && quantile < 1.0,
        default: 0.5,
        is_estimated: false,
    };

    /// The loss that is least where this share of the targets is below the score.
    ///
    /// # Errors
    /// [`CoreError::InvalidSetting`] unless 0 < `quantile` < 1.
    pub fn new(quantile: f64) -> Result<Self, CoreError> {
        Ok(Self {
            quantile: Self::QUANTILE.check(quantile)?,
            width: 0.0,
            caution: 0.0,
            bandwidth: None,
        })
    }

    /// The same for standard errors. Its expected curvature is the density of the residuals at zero, by a normal kernel of this `bandwidth`.
    pub fn with_kernel(self, bandwidth: f64) -> Self {
        Self { width: ON_THE_FIT * bandwidth, bandwidth: Some(bandwidth), ..self }
    }

    /// What stands for |e|. It is never zero, so that it can divide.
    #[inline(always)]
    fn size(&self, error: f64) -> f64 {
        (error * error + self.width * self.width).sqrt().max(error.abs()).max(f64::MIN_POSITIVE)
    }
}

impl Loss for Quantile {
    #[inline(always)]
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        let (mut total, tilt) = (0.0, 0.5 - self.quantile);
        for ((z, y), slope) in scores.iter().zip(targets).zip(gradient) {
            let size = self.size(z - y);
            *slope = 0.5 * (z - y) / size + tilt;
            total += 0.5 * size + tilt * (z - y);
        }
        total
    }
}

impl NewtonLoss for Quantile {
    #[inline(always)]
    fn hessian(&self, scores: &[f64], targets: &[f64], hessian: &mut [f64]) {
        let curvature = |(z, y): (&f64, &f64)| {
            let inverse = self.size(z - y).recip();
            0.5 * inverse * (self.caution + (1.0 - self.caution) * (self.width * inverse).powi(2))
        };
        write_diagonal(hessian, scores.iter().zip(targets).map(curvature));
    }

    fn expected_hessians(&self, scores: &[f64], targets: &[f64], hessians: &mut [f64]) {
        let Some(bandwidth) = self.bandwidth else {
            return self.hessians(scores, targets, hessians);
        };
        for ((z, y), density) in scores.iter().zip(targets).zip(hessians) {
            *density = exp(-0.5 * ((z - y) / bandwidth).powi(2)) / (TAU.sqrt() * bandwidth);
        }
    }

    /// uy − h·√((u + τ)(1 − τ − u)), for u from −τ to 1 − τ.
    #[inline(always)]
    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        let mut total = 0.0;
        for (u, y) in dual.iter().zip(targets) {
            let room = (u + self.quantile) * (1.0 - self.quantile - u);
            total += if room >= 0.0 { u * y - self.width * room.sqrt() } else { f64::INFINITY };
        }
        total
    }

    fn width(&self) -> Option<f64> {
        Some(self.width)
    }

    fn smoothed(&self, width: f64) -> Option<Arc<dyn NewtonLoss>> {
        Some(Arc::new(Self { width, ..*self }))
    }

    fn cautious(&self, caution: f64) -> Option<Arc<dyn NewtonLoss>> {
        Some(Arc::new(Self { caution, ..*self }))
    }

    fn recipe(&self) -> Option<LossRecipe<'_>> {
        Some(LossRecipe::Quantile(*self))
    }

    fn spec(&self) -> Option<LossSpec> {
        LossSpec::from(LossKind::Quantile).with(&Self::QUANTILE, self.quantile).ok()
    }
}

impl ListedLoss for Quantile {
    const DESCRIPTION: Description = Description {
        name: "quantile",
        title: Some("quantile"),
        target: TargetKind::Number,
        link: Link::Identity,
        error_name: "pinball loss",
        error_scale: 1.0,
        has_dispersion: true,
        parameters: &[Self::QUANTILE],
    };

    fn from_spec(spec: &LossSpec) -> Self {
        let quantile = spec.get(&Self::QUANTILE).unwrap_or(Self::QUANTILE.default);
        Self { quantile, width: 0.0, caution: 0.0, bandwidth: None }
    }
}
