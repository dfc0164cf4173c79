//! The λ values that a sweep tries when it is given none.

use risk_optim::LambdaScale;

use crate::{LossKind, PathPoint};

pub(super) const POINTS: usize = 100;
pub(super) const FEW_POINTS: usize = 7;

const MANY_ROWS: usize = 100_000;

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
    pub(super) fn new(scale: LambdaScale, points: usize) -> Self {
        let (largest, least) = if let Some(zeroing) = scale.zeroing {
            if scale.is_wide {
                (zeroing, 1e-2 * zeroing)
            } else {
                // With little L1, the L2 term would still be strong at the usual end of the grid.
                let weak_l2 = 1e-3 * scale.least_curvature / scale.penalty_curvature;
                (zeroing, weak_l2.min(1e-4 * zeroing))
            }
        } else {
            (100.0 * scale.total_curvature, 1e-5 * scale.least_curvature)
        };
        let ratio = ((least.ln() - largest.ln()) / (points - 1) as f64).exp();
        let lambdas = (0..points).map(|step| largest * ratio.powi(step as i32)).collect();
        Self { lambdas, ratio, is_open_above: scale.zeroing.is_none(), extensions: 0 }
    }

    /// From ten times `lambda` down to about a third of it. On many `rows` the curve is flat, and three λ show that.
    ///
    /// Going forwards it never grows upwards: a trend that misleads would then flatten the seasons too.
    pub(super) fn around(lambda: f64, rows: usize, is_forward: bool) -> Self {
        let (ratio, steps) =
            if rows > MANY_ROWS { (0.1_f64.sqrt(), -1..=1) } else { (0.1_f64.powf(0.25), -4..=2) };
        let lambdas = steps.map(|step| lambda * ratio.powi(step)).collect();
        Self { lambdas, ratio, is_open_above: !is_forward, extensions: 0 }
    }

    /// Another factor of ten past an end of `path` at which the curve is still falling, whether or
    /// not the least error is there. `bias_only` is the error of the model with no weights.
    pub(super) fn extension(
        &mut self,
        path: &[PathPoint],
        bias_only: f64,
        loss: LossKind,
    ) -> Option<Vec<f64>> {
        let last = path.len() - 1;
        let decade = ((-self.ratio.log10().recip()).ceil() as usize).min(last);
        let is_falling = |end: usize, neighbour: usize, inner: usize| {
            let error = path[end].validation_error.value;
            let gain_since = |point: usize| path[point].validation_error.value - error;
            // A log-loss falls for ever on separable classes, and most of Cox's is the size of its risk sets.
            let size = if loss.is_classification() || loss == LossKind::Cox {
                (bias_only - error).abs().max(1e-3 * error.abs())
            } else {
                error
            };
            let gain = gain_since(inner).max(gain_since(neighbour) * decade as f64);
            gain_since(neighbour) > 0.0 && gain > FLAT_GAIN * size
        };
        let (end, ratio) = if is_falling(last, last - 1, last - decade) {
            (last, self.ratio)
        } else if self.is_open_above && is_falling(0, 1, decade) {
            (0, self.ratio.recip())
        } else {
            return None;
        };
        self.extensions += 1;
        (self.extensions <= MOST_EXTENSIONS)
            .then(|| (1..=decade).map(|step| path[end].lambda * ratio.powi(step as i32)).collect())
    }

    /// Whether the grid stopped growing only because it had grown too often.
    pub(super) fn is_exhausted(&self) -> bool {
        self.extensions > MOST_EXTENSIONS
    }
}

#[test]
fn it_grows_past_a_hill_but_not_past_a_valley() {
    let scale = LambdaScale {
        zeroing: Some(1.0),
        penalty_curvature: 0.0,
        total_curvature: 1.0,
        least_curvature: 1.0,
        is_wide: true,
    };
    let grows = |error_at: fn(f64) -> f64| {
        let mut grid = Grid::new(scale, POINTS);
        let point = |(step, &lambda): (usize, &f64)| PathPoint {
            lambda,
            train_error: 0.0,
            validation_error: crate::Estimate {
                value: error_at(step as f64),
                standard_error: None,
            },
            nonzero_weights: 0.0,
        };
        let path: Vec<PathPoint> = grid.lambdas.iter().enumerate().map(point).collect();
        grid.extension(&path, 100.0, LossKind::Poisson).is_some()
    };
    assert!(grows(|step| 200.0 - (step - 90.0).abs()));
    assert!(!grows(|step| 200.0 + (step - 90.0).abs()));
}
