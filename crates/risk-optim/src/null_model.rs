//! The best model with no weights. Paths start from it, and its loss sets what "solved" means.

use std::sync::Arc;

use risk_core::Link;
use risk_grad::remote::Transport;
use risk_grad::statistics::Statistic;
use risk_grad::vector::add_scaled;
use risk_grad::{Affine, ColumnSummary, Moments, Portion, both};
use serde::{Deserialize, Serialize};

use crate::linalg::largest_magnitude;
use crate::newton::Newton;
use crate::problem::{Curved, NullModel, Point, Problem, SharedLoss};
use crate::tolerances::NullSizes;
use crate::{OptimError, Start};

impl NullModel {
    /// The intercept-only optimum, or the zero model if there is no bias.
    pub(crate) async fn find(
        problem: &Problem<'_>,
        summary: &ColumnSummary,
    ) -> Result<Self, OptimError> {
        let mut theta = problem.zeros();
        let mut scores = vec![0.0; theta.outputs()];
        let mut offset = 0.0;
        if problem.view.shape().has_offsets {
            let sums = problem.without_features().view.reduce(OffsetSums(theta.outputs())).await?;
            offset = (sums[1] / problem.weight).sqrt();
            scores = sums[3..].iter().map(|sum| sum / problem.weight).collect();
            problem.loss.link(&mut scores);
            // Under a log link, this makes the means add up to the targets.
            let is_logged =
                problem.loss.spec().is_some_and(|spec| spec.description().link == Link::Log);
            let pooled_offset =
                Some((sums[2] / problem.weight).ln()).filter(|own| is_logged && own.is_finite());
            scores
                .iter_mut()
                .for_each(|score| *score -= pooled_offset.unwrap_or(sums[0] / problem.weight));
        } else {
            for (score, &mean) in scores.iter_mut().zip(summary.means.iter().skip(theta.features()))
            {
                *score = mean;
            }
            problem.loss.link(&mut scores);
        }
        if !problem.bias {
            scores.fill(0.0);
        }
        theta.split_mut().1.iter_mut().zip(&scores).for_each(|(bias, &score)| *bias = score);
        let Self { mut point, sizes } = Self::at(problem, theta, &scores, offset).await?;
        if scores.iter().any(|score| !score.is_finite()) {
            return Err(OptimError::ConstantTarget);
        }
        // For most losses the link is already exact.
        if largest_magnitude(point.gradient.split().1)
            > sizes.tolerances(&point.theta, &problem.features).slope
        {
            scores = best_bias(problem, scores, sizes).await?;
            point.theta.split_mut().1.copy_from_slice(&scores);
            return Self::at(problem, point.theta, &scores, offset).await;
        }
        Ok(Self { point, sizes })
    }

    /// The model `theta`, which has no weights and gives every row these `scores`.
    async fn at(
        problem: &Problem<'_>,
        theta: Affine,
        scores: &[f64],
        offset: f64,
    ) -> Result<Self, OptimError> {
        let (sizes, point) =
            both(sizes_at(problem, scores, offset), problem.evaluate(theta, Curved::Sample)).await;
        Ok(Self { sizes: sizes?, point: point? })
    }

    /// The same for squared loss, with no pass.
    pub(crate) fn of_moments(problem: &Problem, moments: &Moments) -> Result<Self, OptimError> {
        let theta = moments.model_with(problem.zeros().weights(), problem.bias)?;
        let residuals = moments.residuals(&theta)?;
        let mut gradient = problem.zeros();
        gradient.weights_mut().assign(&(residuals.correlation * -&problem.scaling.inverse_scales));
        let risk = 0.5 * residuals.mean_square;
        let sizes = NullSizes {
            least_risk: 0.0,
            excess: risk,
            slope: residuals.mean_square.sqrt(),
            value: risk,
            offset: 0.0,
            curvature: 1.0,
            can_escape: false,
            stiffness: 1.0,
        };
        let mean_hessian = ndarray::Array2::eye(theta.outputs());
        Ok(Self {
            point: Point { theta, risk, gradient, mean_hessian, curved: Curved::AllRows },
            sizes,
        })
    }
}

/// Minimises over the bias alone, from `linked`, where the loss has these `sizes`, or from a typical
/// target. Wild targets can take their mean to where the loss has no curvature.
async fn best_bias(
    problem: &Problem<'_>,
    linked: Vec<f64>,
    sizes: NullSizes,
) -> Result<Vec<f64>, OptimError> {
    let bias_only = problem.without_features();
    let mut typical = bias_only.view.shape().typical.clone();
    problem.loss.link(&mut typical);
    let at = |scores: &[f64]| {
        let mut theta = bias_only.zeros();
        theta.parameters_mut().copy_from_slice(scores);
        bias_only.evaluate(theta, Curved::AllRows)
    };
    let (from_mean, from_typical) = both(at(&linked), at(&typical)).await;
    let (from_mean, from_typical) = (from_mean?, from_typical?);
    let (start, sizes) = if from_typical.risk < from_mean.risk {
        (from_typical, sizes_at(problem, &typical, sizes.offset).await?)
    } else {
        (from_mean, sizes)
    };
    let penalties = bias_only.penalties(1.0);
    let mut newton =
        Newton::new(Problem { max_steps: 200, ..bias_only }, start, sizes, Start::Hessian, true)?;
    newton.minimise(&penalties).await?;
    Ok(newton.point.theta.parameters().to_vec())
}

pub(crate) async fn sizes_at(
    problem: &Problem<'_>,
    scores: &[f64],
    offset: f64,
) -> Result<NullSizes, OptimError> {
    let statistic = LossSizes { loss: Arc::clone(&problem.loss), scores: scores.to_vec() };
    let sums = problem.without_features().view.reduce(statistic).await?;
    if let Some((row, targets)) = sums.unsuitable {
        problem
            .loss
            .check_targets(&targets)
            .map_err(|expected| OptimError::UnsuitableTarget { row, expected })?;
    }
    let [least_risk, excess, squared_slope, value] =
        sums.totals.map(|total| total / problem.weight);
    let (curvature, sampled_weight) = sums.curvature;
    let curvature = if curvature > 0.0 {
        curvature / sampled_weight
    } else {
        (problem.size().rows as f64).recip()
    };
    // Classes that compete have probabilities that add up to 1, and round as that does, however small the loss is.
    let least_size = f64::from(problem.loss.is_shift_invariant());
    Ok(NullSizes {
        least_risk,
        excess: excess.max(0.0),
        slope: squared_slope.sqrt().max(least_size),
        value: value.max(least_size),
        offset,
        curvature,
        can_escape: sums.can_escape,
        stiffness: 1.0,
    })
}

/// The weighted sums of the offsets, of their squares, of their exponentials, and of each of so many targets.
#[derive(Serialize, Deserialize)]
pub(crate) struct OffsetSums(usize);

impl Statistic for OffsetSums {
    type Partial = Vec<f64>;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Vec<f64> {
        vec![0.0; 3 + self.0]
    }

    fn add(&self, sums: &mut Vec<f64>, rows: &Portion) {
        rows.for_each_tile(|tile| {
            for (row, (weight, offset)) in tile.weights.iter().zip(tile.offsets).enumerate() {
                let terms = [*offset, offset * offset, risk_core::exp(*offset)]
                    .into_iter()
                    .chain(tile.targets_of(row).iter().copied());
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
            }
        });
    }

    fn merge(&self, sums: &mut Vec<f64>, later: Vec<f64>) {
        add_scaled(sums, 1.0, &later);
    }
}

/// How large the loss and its derivatives are where every row has the same `scores`, besides its offset.
#[derive(Serialize, Deserialize)]
pub(crate) struct LossSizes<'a> {
    #[serde(with = "risk_grad::remote::loss")]
    loss: SharedLoss<'a>,
    scores: Vec<f64>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sums {
    /// The least loss, the loss above that, the squared slope, and the size of the loss's terms.
    totals: [f64; 4],
    /// The curvature of a sample of the rows, and their weight.
    curvature: (f64, f64),
    can_escape: bool,
    /// The first row whose targets the loss does not take, and those.
    unsuitable: Option<(usize, Vec<f64>)>,
}

impl Statistic for LossSizes<'_> {
    type Partial = Sums;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Sums {
        Sums::default()
    }

    fn add(&self, sums: &mut Sums, rows: &Portion) {
        let outputs = self.scores.len();
        let mut hessian = vec![0.0; outputs * outputs];
        rows.for_each_tile(|tile| {
            let mut slopes = vec![0.0; tile.targets.len()];
            let [mut values, mut conjugates] = [(); 2].map(|()| vec![0.0; tile.rows()]);
            self.loss.conjugates(&slopes, tile.targets, &mut conjugates);
            let mut scores = self.scores.repeat(tile.rows());
            tile.add_offsets(&mut scores);
            self.loss.values_and_gradients(&scores, tile.targets, &mut slopes, &mut values);
            let rows = tile.targets.chunks_exact(outputs).zip(slopes.chunks_exact_mut(outputs));
            for (row, (targets, slopes)) in rows.enumerate() {
                let (value, least) = (values[row], -conjugates[row]);
                let terms = [
                    least,
                    value - least,
                    slopes.iter().map(|slope| slope * slope).sum(),
                    value.abs() + least.abs(),
                ];
                for (total, term) in sums.totals.iter_mut().zip(terms) {
                    *total += tile.loss_weights[row] * term;
                }
                if self.loss.check_targets(targets).is_err() {
                    sums.unsuitable.get_or_insert_with(|| (tile.position(row), targets.to_vec()));
                }
                if !sums.can_escape {
                    slopes.copy_from_slice(targets);
                    self.loss.link(slopes);
                    sums.can_escape = slopes.iter().any(|score| !score.is_finite());
                }
                if tile.position(row) * outputs < 1 << 12 || row == 0 {
                    self.loss.hessian(&scores[row * outputs..][..outputs], targets, &mut hessian);
                    sums.curvature.0 += tile.loss_weights[row] * largest_magnitude(&hessian);
                    sums.curvature.1 += tile.weights[row];
                }
            }
        });
    }

    fn merge(&self, sums: &mut Sums, later: Sums) {
        sums.totals.iter_mut().zip(later.totals).for_each(|(total, more)| *total += more);
        sums.curvature =
            (sums.curvature.0 + later.curvature.0, sums.curvature.1 + later.curvature.1);
        sums.can_escape |= later.can_escape;
        sums.unsuitable = sums.unsuitable.take().or(later.unsuitable);
    }
}
