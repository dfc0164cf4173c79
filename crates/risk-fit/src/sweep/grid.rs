//! The λ values that a sweep tries when it is given none.

use risk_optim::LambdaScale;

use crate::{LossKind, PathPoint};

const POINTS: usize = 100;

/// The most factors of ten added to an end of the grid.
const MOST_EXTENSIONS: usize = 10;

/// The curve is flat once a factor of ten in λ gains less than this share of the error.
const FLAT_GAIN: f64 = 1e-3;

/// λ values at equal ratios, largest first.
pub(super) struct Grid {
    pub(super) lambdas: Vec<f64>,
    ratio: f64,
    /// Whether larger λ than the first can still change the model.
    is_open_above: bool,
    extensions: usize,
}

impl Grid {
    pub(super) fn new(scale: LambdaScale, l1_ratio: f64) -> Self {
        let zeroing = scale.zeroing / l1_ratio;
        let is_sparse = zeroing > 0.0 && zeroing.is_finite();
        let (largest, least) = if is_sparse {
            if scale.is_wide {
                (zeroing, 1e-2 * zeroing)
            } else {
                // With little L1, the L2 term would still be strong at the usual end of the grid.
                let weak_l2 = 1e-3 * scale.least_curvature / (1.0 - l1_ratio);
                (zeroing, weak_l2.min(1e-4 * zeroing))
            }
        } else {
            (100.0 * scale.total_curvature, 1e-5 * scale.least_curvature)
        };
        let ratio = ((least.ln() - largest.ln()) / (POINTS - 1) as f64).exp();
        let lambdas = (0..POINTS).map(|step| largest * ratio.powi(step as i32)).collect();
        Self { lambdas, ratio, is_open_above: !is_sparse, extensions: 0 }
    }

    /// Another factor of ten past the end where the `best` point of `path` is, if the curve is
    /// still falling there. `bias_only` is the error of the model with no weights.
    pub(super) fn extension(
        &mut self,
        path: &[PathPoint],
        best: usize,
        bias_only: f64,
        loss: LossKind,
    ) -> Option<Vec<f64>> {
        let decade = ((-self.ratio.log10().recip()).ceil() as usize).min(path.len() - 1);
        let (inner, ratio) = match best {
            0 if self.is_open_above => (decade, self.ratio.recip()),
            _ if best + 1 == path.len() => (best - decade, self.ratio),
            _ => return None,
        };
        let error = path[best].validation_error.value;
        // A log-loss falls for ever on separable classes, and a Poisson loss has no natural zero.
        let is_distance = matches!(loss, LossKind::Squared | LossKind::Huber);
        let size =
            if is_distance { error } else { (bias_only - error).abs().max(1e-3 * error.abs()) };
        let is_falling = path[inner].validation_error.value - error > FLAT_GAIN * size;
        self.extensions += 1;
        (is_falling && self.extensions <= MOST_EXTENSIONS)
            .then(|| (1..=decade).map(|step| path[best].lambda * ratio.powi(step as i32)).collect())
    }

    /// Whether the grid stopped growing only because it had grown too often.
    pub(super) fn is_exhausted(&self) -> bool {
        self.extensions > MOST_EXTENSIONS
    }
}
