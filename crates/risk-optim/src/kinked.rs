//! Where the path of a loss with a kink starts: its first width, and its null model.

use risk_grad::remote::Transport;
use risk_grad::statistics::Statistic;
use risk_grad::vector::add_scaled;
use risk_grad::{GradError, Portion};
use serde::{Deserialize, Serialize};

use crate::newton::Newton;
use crate::null_model::sizes_at;
use crate::problem::{Curved, NullModel, Problem};
use crate::tolerances::NullSizes;
use crate::{OptimError, Start};

/// Gaps are judged against the null model's loss, but never against more than this many times the first width. One wild
/// target would otherwise let any weights pass.
const MOST_EXCESS: f64 = 10.0;

/// Nor against less than this share of it, as a constant target would have it.
const LEAST_EXCESS: f64 = 1e-4;

impl NullModel {
    /// As [`find`](Self::find). It also smooths the loss of `problem` to about the spread of its targets.
    ///
    /// Its gradient is the true loss's, so that it tells where the first weight enters.
    pub(crate) async fn of_kinked(problem: &mut Problem<'_>) -> Result<Self, OptimError> {
        GradError::expect_size("target for a loss with a kink", 1, problem.outputs())?;
        let rows = problem.without_features().view;
        let mut centre = rows.shape().typical[0];
        let mut sums = rows.reduce(TargetScale(centre)).await?;
        let offset = (sums[3] / problem.weight).sqrt();
        if rows.shape().has_offsets {
            centre -= sums[2] / problem.weight;
            sums = rows.reduce(TargetScale(centre)).await?;
        }
        let width = if sums[0] > 0.0 { (sums[1] / sums[0]).exp() } else { centre.abs().max(1.0) };
        problem.smooth(width);
        let judged = |risk: f64, sizes: NullSizes| NullSizes {
            least_risk: 0.0,
            excess: risk.clamp(LEAST_EXCESS * width, MOST_EXCESS * width),
            ..sizes
        };

        let bias_only = problem.without_features();
        let mut theta = bias_only.zeros();
        theta.parameters_mut().fill(centre);
        let sizes = sizes_at(problem, &[theta.bias_of(0)], offset).await?;
        let (start, penalties) =
            (bias_only.evaluate(theta, Curved::AllRows).await?, bias_only.penalties(1.0));
        let sizes = judged(sizes.excess, sizes);
        let mut newton = Newton::new(bias_only, start, sizes, Start::Hessian, true)?;
        newton.minimise(&penalties).await?;

        let (bias, mut theta) = (newton.point.theta.bias_of(0), problem.zeros());
        theta.split_mut().1.fill(bias);
        let narrowest = Problem { loss: newton.problem.loss.clone(), ..problem.clone() };
        Ok(Self {
            point: narrowest.evaluate(theta, Curved::NoRows).await?,
            sizes: judged(newton.risk(), sizes_at(problem, &[bias], offset).await?),
        })
    }
}

/// The weight of the rows that miss this score, with any offset, and their weighted sum of ln|miss|. Those give a geometric mean,
/// which a few wild targets hardly move. Then the weighted sums of all the offsets and of their squares.
#[derive(Serialize, Deserialize)]
pub(crate) struct TargetScale(f64);

impl Statistic for TargetScale {
    type Partial = [f64; 4];
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> [f64; 4] {
        [0.0; 4]
    }

    fn add(&self, sums: &mut [f64; 4], rows: &Portion) {
        rows.for_each_tile(|tile| {
            for (row, (&weight, target)) in tile.weights.iter().zip(tile.targets).enumerate() {
                let offset = tile.offset(row);
                let miss = (target - offset - self.0).abs();
                if miss > 1e-13 * target.abs() {
                    add_scaled(sums, weight, &[1.0, miss.ln()]);
                }
                add_scaled(&mut sums[2..], weight, &[offset, offset * offset]);
            }
        });
    }

    fn merge(&self, sums: &mut [f64; 4], later: [f64; 4]) {
        add_scaled(sums, 1.0, &later);
    }
}
