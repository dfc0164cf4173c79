//! The duality gap: a proof of how far a point can be from the optimum.
//!
//! Any row slopes u give the lower bound F* ≥ −mean ℓ*(uᵢ) − P*(−Xᵀu), provided that u is
//! orthogonal to every unpenalised column, the bias's included. The loss's own slopes nearly are,
//! and a Newton step in those columns, uᵢ = ∇ℓᵢ + HᵢΔzᵢ, makes them so. Where P* is infinite, u is
//! scaled by some t below 1.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::Axis;
use risk_core::Curvature;
use risk_grad::Affine;
use risk_grad::remote::Parcel;
use risk_grad::statistics::{PulledBack, ScoredRows, SlopeRule};
use risk_grad::vector::{add_scaled, dot};
use serde::{Deserialize, Serialize};

use crate::OptimError;
use crate::linalg::{Cholesky, largest_magnitude};
use crate::penalties::Penalties;
use crate::problem::{Curved, Point, Problem, SharedLoss, for_each_hessian};
use crate::quadratic::FLAT_DAMPING;
use crate::tolerances::NullSizes;

/// Rounding can push a slope at the edge of the conjugate's domain just past it.
pub(crate) const INSIDE: f64 = 1.0 - 1e-14;

#[derive(Debug, Clone)]
pub(crate) struct Certificate {
    pub(crate) gap: f64,
    pub(crate) correction: Correction,
}

/// The Newton step in the unpenalised parameters behind a dual point. It is nothing, a step in the
/// bias alone, or one in some weights too.
#[derive(Debug, Clone, Default)]
pub(crate) struct Correction {
    pub(crate) bias_step: Vec<f64>,
    pub(crate) step: Option<Affine>,
    /// That of the smoothed loss whose slopes were corrected, if the loss has a kink.
    pub(crate) width: Option<f64>,
}

/// The gap's leading term and the scale t that gives it, from the gradient alone, which is allowed
/// an error of `rounding`. It is no proof, but it costs no pass.
pub(crate) fn estimate_gap(
    penalties: &Penalties,
    point: &Point,
    sizes: &NullSizes,
    rounding: f64,
) -> (f64, f64) {
    let (weights, mut gradient) = (point.theta.split().0, Cow::from(point.gradient.parameters()));
    // A certificate's correction takes these slopes away.
    penalties.unpenalised().into_iter().for_each(|index| gradient.to_mut()[index] = 0.0);
    let gradient = &*gradient;
    let gap_at =
        |t: f64| (penalties.gap(weights, gradient, t, rounding) + sizes.cost_of_scale(t), t);
    let gaps = penalties.dual_scales(weights, gradient, rounding).into_iter().map(gap_at);
    gaps.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((f64::INFINITY, 1.0))
}

/// The least gap at `theta` over the scales of a dual point with this `gradient`. For a scale, `loss_gap` gives the nearest that it
/// can serve, and the loss's share of the gap there.
fn least_gap(
    penalties: &Penalties,
    theta: &[f64],
    gradient: &Affine,
    rounding: f64,
    excess: f64,
    loss_gap: impl Fn(f64) -> (f64, f64),
) -> f64 {
    let scales = penalties.dual_scales(theta, gradient.parameters(), rounding).into_iter();
    let gaps = scales
        .map(loss_gap)
        .map(|(t, gap)| gap + penalties.gap(theta, gradient.parameters(), t, rounding));
    gaps.filter(|_| gradient.norm().is_finite())
        .fold(excess + penalties.value(theta), f64::min)
        .max(0.0)
}

impl Problem<'_> {
    /// Bounds F − F* at `point`. With no penalty, `newton_step` must be the exact Newton step.
    ///
    /// For a smoothed loss, F is that of the loss with its kink.
    pub(crate) async fn certify(
        &self,
        penalties: &Penalties,
        point: &Point,
        newton_step: Option<&Affine>,
        sizes: &NullSizes,
    ) -> Result<Certificate, OptimError> {
        let tolerances = sizes.tolerances(&point.theta, &self.features);
        let rounding = tolerances.slope;
        let theta = point.theta.parameters();
        let excess = (point.risk - sizes.least_risk).max(0.0);
        let mut free = penalties.unpenalised();
        free.retain(|&index| penalties.is_inside(index, theta[index]));
        let slopes = free
            .iter()
            .map(|&index| point.gradient.parameters()[index].abs() / penalties.size(index));
        let free_slope = slopes.fold(largest_magnitude(point.gradient.split().1), f64::max);
        let needs_correction = newton_step.is_none() && free_slope > rounding;
        if needs_correction
            && let Some(gap) = self.gap_through_best_bias(penalties, point, rounding)
            && gap + tolerances.value <= tolerances.gap
        {
            return Ok(Certificate {
                gap: gap + tolerances.value,
                correction: Correction::default(),
            });
        }
        let width = self.loss.width();
        let mut correction =
            Correction { width, step: newton_step.cloned(), ..Correction::default() };
        if needs_correction && free.is_empty() {
            correction.bias_step = self.bias_step(point).await?;
        } else if needs_correction {
            correction.step = Some(self.free_step(point, &free).await?);
        }
        if let Some(events) = &self.events {
            let dual = self
                .dual_point(events, &point.theta, correction.step.as_ref(), Some(&point.gradient))
                .await?;
            let gap = least_gap(penalties, theta, &dual.gradient, rounding, excess, |t| {
                (t, dual.gap(t, excess))
            });
            return Ok(Certificate { gap: gap + tolerances.value, correction });
        }
        // The correction will move the other slopes too, so leave room for that.
        let room = if needs_correction { 8.0 * free_slope } else { 0.0 };
        let planned = if penalties.curvature.is_some() || width.is_some() {
            1.0
        } else {
            estimate_gap(penalties, point, sizes, rounding - room).1
        };

        // The loss's share of the gap at the planned t, and the gradient of the dual point.
        let is_own_slope = newton_step.is_none() && !needs_correction && width.is_none();
        let (planned, loss_gap, gradient) =
            if is_own_slope && (planned == 1.0 || self.is_quadratic()) {
                (planned, (1.0 - planned).powi(2) * excess, point.gradient.clone())
            } else {
                let rule = DualSlopes {
                    loss: Arc::clone(&self.loss),
                    bias_step: correction.bias_step.clone(),
                    scale: Some(planned * INSIDE),
                };
                let PulledBack { gradient, means } =
                    self.pull_back(&point.theta, correction.step.as_ref(), rule).await?;
                (planned * INSIDE, means[0], gradient)
            };
        // The loss's share is convex in t, and is the excess at t = 0, which is always feasible.
        let loss_gap_at = |t: f64| {
            let t = t.min(planned);
            (t, loss_gap * (t / planned) + excess * (1.0 - t / planned))
        };
        let gap = least_gap(penalties, theta, &gradient, rounding, excess, loss_gap_at);
        Ok(Certificate { gap: gap + tolerances.value, correction })
    }

    /// A bound for ridge that needs no pass, by way of the point with the same weights and the best bias.
    ///
    /// With bias slope g, mean curvature h and |ℓ‴| ≤ c·ℓ″, that bias is within δ = −ln(1 − c|g|/h)/c,
    /// and gains at most |g|δ. The rows' slopes change by −g on average and by at most Lδ each, so
    /// the slope of a feature of size 1 changes by at most √(Lδ|g|).
    fn gap_through_best_bias(
        &self,
        penalties: &Penalties,
        point: &Point,
        rounding: f64,
    ) -> Option<f64> {
        let (Curvature::AtMost(smoothness), [slope]) =
            (self.loss.curvature(), point.gradient.split().1)
        else {
            return None;
        };
        let is_known = penalties.ridge.is_some() && point.curved == Curved::AllRows;
        let decay = self.loss.curvature_decay().filter(|_| is_known)?;
        let slope = slope.abs() + rounding;
        let distance = -(-decay * slope / point.mean_hessian[[0, 0]]).ln_1p() / decay;
        let drift = (smoothness * distance * slope).sqrt();
        let (weights, gradient) = (point.theta.split().0, point.gradient.parameters());
        distance
            .is_finite()
            .then(|| slope * distance + penalties.gap(weights, gradient, 1.0, -drift))
    }

    /// The Newton step in the bias alone: the same change to every row's scores.
    async fn bias_step(&self, point: &Point) -> Result<Vec<f64>, OptimError> {
        let hessian = match point.curved {
            Curved::AllRows => point.mean_hessian.clone(),
            _ => self.evaluate(point.theta.clone(), Curved::AllRows).await?.mean_hessian,
        };
        let mut step: Vec<f64> = point.gradient.split().1.iter().map(|slope| -slope).collect();
        Cholesky::damped(hessian.view(), &vec![0.0; step.len()])?.solve(&mut step);
        Ok(step)
    }

    /// The Newton step in the bias and these `free` weights.
    async fn free_step(&self, point: &Point, free: &[usize]) -> Result<Affine, OptimError> {
        let (outputs, width) = (self.outputs(), self.features.len());
        let mut features: Vec<usize> = free.iter().map(|index| index % width).collect();
        features.sort_unstable();
        features.dedup();
        let hessian = self.hessian_within(&point.theta, &features).await?;

        let biases = 0..point.theta.split().1.len();
        let narrow = |&index: &usize| {
            index / width * features.len()
                + features.partition_point(|&feature| feature < index % width)
        };
        let places: Vec<usize> = free
            .iter()
            .map(narrow)
            .chain(biases.clone().map(|bias| outputs * features.len() + bias))
            .collect();
        let indices: Vec<usize> =
            free.iter().copied().chain(biases.map(|bias| outputs * width + bias)).collect();
        let hessian = hessian.select(Axis(0), &places).select(Axis(1), &places);
        let mut changes: Vec<f64> =
            indices.iter().map(|&index| -point.gradient.parameters()[index]).collect();
        Cholesky::damped(hessian.view(), &(&hessian.diag() * FLAT_DAMPING).to_vec())?
            .solve(&mut changes);
        let mut step = self.zeros();
        for (index, change) in indices.into_iter().zip(changes) {
            step.parameters_mut()[index] = change;
        }
        Ok(step)
    }
}

/// u = ∇ℓ + HΔz, where Δz is `bias_step` or the scores of a second model. With a `scale` t, its
/// sum is ℓ(z) + ℓ*(tu) − t·u·z, which is never negative and is zero at tu = ∇ℓ. In that sum, ℓ has any kink.
#[derive(Serialize, Deserialize)]
pub(crate) struct DualSlopes<'a> {
    #[serde(with = "risk_grad::remote::loss")]
    pub(crate) loss: SharedLoss<'a>,
    pub(crate) bias_step: Vec<f64>,
    pub(crate) scale: Option<f64>,
}

impl SlopeRule for DualSlopes<'_> {
    fn parcel(&self) -> Option<Parcel> {
        Parcel::of(self)
    }

    fn sums(&self) -> usize {
        1
    }

    fn apply(
        &self,
        rows: &ScoredRows,
        slopes: &mut [f64],
        sums: &mut [f64],
        scratch: &mut Vec<f64>,
    ) {
        let count = rows.weights.len();
        let outputs = slopes.len() / count;
        let kinked = self.loss.smoothed(0.0);
        let kinked_loss = kinked.as_ref().map(|own| rows.loss_and_slopes(&**own, slopes, scratch));
        let own_loss = rows.loss_and_slopes(&*self.loss, slopes, scratch);
        if let [step] = self.bias_step[..] {
            self.loss.hessians(rows.scores, rows.targets, scratch);
            add_scaled(slopes, step, scratch);
        } else if outputs == 1 && !rows.changes.is_empty() {
            self.loss.hessians(rows.scores, rows.targets, scratch);
            for ((slope, curvature), change) in slopes.iter_mut().zip(&*scratch).zip(rows.changes) {
                *slope += curvature * change;
            }
        } else if !(self.bias_step.is_empty() && rows.changes.is_empty()) {
            for_each_hessian(&*self.loss, rows, scratch, |row, hessian| {
                let outputs = hessian.len().isqrt();
                let change =
                    rows.changes.get(row * outputs..(row + 1) * outputs).unwrap_or(&self.bias_step);
                for (slope, curvatures) in
                    slopes[row * outputs..].iter_mut().zip(hessian.chunks_exact(outputs))
                {
                    *slope += dot(curvatures, change);
                }
            });
        }
        let Some(scale) = self.scale else { return };
        scratch.clear();
        scratch.extend(slopes.iter().map(|slope| scale * slope));
        scratch.resize(slopes.len() + count, 0.0);
        let (scaled, values) = scratch.split_at_mut(slopes.len());
        kinked.as_deref().unwrap_or(&*self.loss).conjugates(scaled, rows.targets, values);
        scaled.iter_mut().zip(rows.scores).for_each(|(slope, score)| *slope *= score);
        if outputs == 1 {
            add_scaled(values, -1.0, scaled);
        } else {
            for (value, products) in values.iter_mut().zip(scaled.chunks_exact(outputs)) {
                *value -= products.iter().sum::<f64>();
            }
        }
        sums[0] = kinked_loss.unwrap_or(own_loss) + rows.total(values);
    }
}
