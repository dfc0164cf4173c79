//! Whether counts vary more than a Poisson fit expects.

use risk_core::LossKind;
use risk_grad::remote::Transport;
use risk_grad::statistics::Statistic;
use risk_grad::vector::add_scaled;
use risk_grad::{Affine, GradError, Models, Portion};
use serde::{Deserialize, Serialize};

use super::Learner;

/// The dispersion must be above this, and above 1 by so many standard errors.
const OVERDISPERSED: f64 = 1.5;
const STANDARD_ERRORS: f64 = 2.0;

/// Pearson's dispersion under `model`, if `learner` is Poisson's, its targets are whole numbers, and that is clearly too large.
pub(super) async fn overdispersion(
    learner: &Learner<'_>,
    model: &Affine,
) -> Result<Option<f64>, GradError> {
    let shape = learner.rows.shape();
    if learner.spec.kind() != LossKind::Poisson || shape.outputs > 1 {
        return Ok(None);
    }
    let stored = shape.unmix(learner.path.scaling().to_stored(model.clone()));
    let [weight, total, squares, fractions] = learner.rows.reduce(PearsonSums(stored)).await?;
    let rows = learner.path.summary().rows as f64;
    // The fit has followed some of the noise, which can only hide the dispersion.
    let mean = total / weight;
    let error = ((squares / weight - mean * mean).max(0.0) / rows).sqrt();
    let is_clear = fractions == 0.0 && mean > OVERDISPERSED && mean - STANDARD_ERRORS * error > 1.0;
    Ok(is_clear.then_some(mean))
}

/// The weighted sums of 1, of (y − μ)²/μ, of its square, and of the targets that are not whole.
#[derive(Serialize, Deserialize)]
pub(super) struct PearsonSums(Affine);

impl Statistic for PearsonSums {
    type Partial = [f64; 4];
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> [f64; 4] {
        [0.0; 4]
    }

    fn add(&self, sums: &mut [f64; 4], rows: &Portion) {
        let (models, mut scores) = (Models::new([&self.0], rows.dense()), Vec::new());
        rows.unmixed().for_each_tile(|tile| {
            tile.scores(&models, &mut scores);
            for ((&score, count), weight) in scores.iter().zip(tile.targets).zip(tile.weights) {
                let mean = risk_core::exp(score);
                let pearson = (count - mean).powi(2) / mean;
                let terms = [1.0, pearson, pearson * pearson, f64::from(count.fract() != 0.0)];
                for (sum, term) in sums.iter_mut().zip(terms) {
                    *sum += weight * term;
                }
            }
        });
    }

    fn merge(&self, sums: &mut [f64; 4], later: [f64; 4]) {
        add_scaled(sums, 1.0, &later);
    }
}
