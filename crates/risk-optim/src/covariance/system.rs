//! The covariance of parameters that are solved for together, and the variance of a contrast of them.

use faer::Mat;
use risk_grad::statistics::InformationSums;
use risk_grad::vector::{add_scaled, dot};

use super::elimination::{Elimination, Split};
use super::middle::{AmongLevels, Middle};
use super::{CovarianceRequest, Errors, LEAST_CLUSTERS, Layout, NoInterval, Precision};
use crate::OptimError;
use crate::problem::Problem;

/// A contrast with more than this share of its length along flat directions is not determined.
const MOST_FLAT_SHARE: f64 = 1e-6;

#[derive(Debug)]
pub(super) struct System {
    /// Without its root.
    elimination: Elimination,
    /// The inverse of the Schur complement.
    inverse: Mat<f64>,
    sandwich: Option<Sandwich>,
    /// Newton's step towards the fit with no penalty, if intervals are centred there.
    step: Option<Split>,
    /// What H⁻¹ is multiplied by: for the textbook errors, and for rows that are all as noisy as the usual one.
    textbook: f64,
    pooled: f64,
    pub(super) pearson: f64,
    pub(super) degrees: f64,
    pub(super) clusters: Option<usize>,
}

/// A [`Middle`], with the inverse on its joint sides.
#[derive(Debug)]
struct Sandwich {
    joint: Mat<f64>,
    border: Mat<f64>,
    among_levels: AmongLevels,
}

impl System {
    /// `paid` has each parameter's square, times its entry in the `penalties`.
    pub(super) fn new(
        problem: &Problem,
        layout: &Layout,
        sums: InformationSums,
        [penalties, paid]: [&Split; 2],
        step: Option<Split>,
        request: CovarianceRequest,
    ) -> Result<Result<Self, NoInterval>, OptimError> {
        let mut elimination = Elimination::new(layout, &sums.curvature, penalties)?;
        let inverse = &elimination.root * elimination.root.transpose();
        let rows = problem.weight;
        let held = held_back(&elimination, &inverse, penalties);
        let levels = elimination.inverse_diagonal.iter().filter(|&&own| own > 0.0).count();
        let rank = (elimination.root.ncols() + levels) as f64;
        let spare = rows - rank + held.joint.iter().chain(&held.levels).sum::<f64>();
        let clusters = (!sums.has_rows.is_empty())
            .then(|| sums.has_rows.iter().filter(|&&has_rows| has_rows).count());
        if spare < 1.0 - 1e-6 {
            return Ok(Err(NoInterval::FewRows));
        }
        if clusters.is_some_and(|clusters| clusters < LEAST_CLUSTERS) {
            return Ok(Err(NoInterval::FewClusters));
        }
        let [pearson, squares, curvature] = sums.totals;
        let pearson = pearson / spare;
        let is_measured = request.has_dispersion && !problem.loss.is_for_counts();
        let pooled = match problem.loss.variance_power() {
            _ if !request.has_dispersion => 1.0,
            Some(_) => pearson,
            None if !is_measured => pearson,
            // This is Pearson's for squared loss, and also suits one that has no curvature at some rows.
            None => squares / curvature * rows / spare,
        };
        let mut degrees =
            if is_measured || request.errors == Errors::Robust { spare } else { f64::INFINITY };
        let mut middle = None;
        if let Some(clusters) = clusters.map(|clusters| clusters as f64) {
            degrees = clusters - 1.0;
            middle = Some(Middle::of_clusters(
                &elimination,
                sums,
                clusters / degrees * (rows - 1.0) / spare,
            ));
        } else if request.errors == Errors::Robust {
            middle = Some(Middle::of_rows(layout, &elimination, &sums, rows / spare));
        }
        let sandwich = middle.map(|mut middle| {
            let shrinkage = Split {
                joint: shrinkage(&penalties.joint, &paid.joint, &held.joint, pooled),
                levels: shrinkage(&penalties.levels, &paid.levels, &held.levels, pooled),
            };
            middle.add_diagonal(&elimination, &shrinkage);
            // By way of the root, so that nearly flat directions do not swamp the others.
            let root = &elimination.root;
            let joint = root * (root.transpose() * middle.joint * root) * root.transpose();
            Sandwich { joint, border: &inverse * middle.border, among_levels: middle.among_levels }
        });
        elimination.root = Mat::new();
        let textbook = if is_measured { pooled } else { 1.0 };
        Ok(Ok(Self {
            elimination,
            inverse,
            sandwich,
            step,
            textbook,
            pooled,
            pearson,
            degrees,
            clusters,
        }))
    }

    /// Of the sum of these `joint` parameters and these few `levels`, each times its factor.
    pub(super) fn precision(
        &self,
        joint: &[(usize, f64)],
        levels: &[(usize, f64)],
    ) -> Result<Precision, NoInterval> {
        let Elimination { inverse_diagonal, means, scales, flat, .. } = &self.elimination;
        let mut reduced = vec![0.0; scales.len()];
        let mut size = 0.0_f64;
        for &(place, factor) in joint {
            reduced[place] += factor;
            size = size.max((factor * scales[place]).abs());
        }
        for &(level, factor) in levels {
            if inverse_diagonal[level] == 0.0 {
                return Err(NoInterval::Collinear);
            }
            add_scaled(&mut reduced, -factor, means.col_as_slice(level));
            size = size.max(factor.abs() * inverse_diagonal[level].sqrt());
        }
        let used: Vec<usize> = (0..reduced.len()).filter(|&place| reduced[place] != 0.0).collect();
        for direction in flat.col_iter() {
            let along: f64 =
                used.iter().map(|&place| direction[place] * reduced[place] * scales[place]).sum();
            if along.abs() > MOST_FLAT_SHARE * size {
                return Err(NoInterval::Collinear);
            }
        }
        let own: f64 =
            levels.iter().map(|&(level, factor)| factor * factor * inverse_diagonal[level]).sum();
        let unit = own + quadratic(&self.inverse, &reduced, &used);
        let mut variance = self.textbook * unit;
        if let Some(Sandwich { joint, border, among_levels }) = &self.sandwich {
            variance = quadratic(joint, &reduced, &used);
            for &(level, factor) in levels {
                if among_levels.is_in_one_cluster(level) {
                    return Err(NoInterval::FewClusters);
                }
                let share = factor * inverse_diagonal[level];
                variance += 2.0 * share * dot(border.col_as_slice(level), &reduced);
                for &(other, factor) in levels {
                    variance +=
                        share * factor * inverse_diagonal[other] * among_levels.entry(level, other);
                }
            }
        }
        let along = |step: &[f64], entries: &[(usize, f64)]| {
            entries.iter().map(|&(place, factor)| factor * step[place]).sum::<f64>()
        };
        let shift = self
            .step
            .as_ref()
            .map_or(0.0, |step| along(&step.joint, joint) + along(&step.levels, levels));
        let [standard_error, pooled_error] =
            [variance, self.pooled * unit].map(|variance| variance.max(0.0).sqrt());
        if (variance + shift).is_finite() {
            Ok(Precision { shift, standard_error, pooled_error })
        } else {
            Err(NoInterval::Collinear)
        }
    }
}

/// vᵀ·`matrix`·v, for a `vector` that is zero but at the places `used`.
fn quadratic(matrix: &Mat<f64>, vector: &[f64], used: &[usize]) -> f64 {
    let product = |column: &[f64]| {
        if 8 * used.len() > vector.len() {
            dot(column, vector)
        } else {
            used.iter().map(|&place| column[place] * vector[place]).sum()
        }
    };
    used.iter().map(|&place| vector[place] * product(matrix.col_as_slice(place))).sum()
}

/// The diagonal of H⁻¹S, for the `penalties` S: the share of each parameter that they hold back.
fn held_back(elimination: &Elimination, inverse: &Mat<f64>, penalties: &Split) -> Split {
    let through_means = elimination.root.transpose() * &elimination.means;
    let of_level = |(level, penalty): (usize, &f64)| {
        penalty * (elimination.inverse_diagonal[level] + through_means.col(level).squared_norm_l2())
    };
    let of_joint = |(place, penalty): (usize, &f64)| penalty * inverse[(place, place)];
    Split {
        joint: penalties.joint.iter().enumerate().map(of_joint).collect(),
        levels: penalties.levels.iter().enumerate().map(of_level).collect(),
    }
}

/// S·E[ββᵀ]·S, which stands for the bias of shrinkage. The penalty's prior has S·E[β²] = φ, the `dispersion`.
///
/// Weights may show more than that: a fitted one that keeps a share γ has S·E[β̂²] = γ²·S·E[β²] + γ(1 − γ)·φ.
fn shrinkage(penalties: &[f64], paid: &[f64], held: &[f64], dispersion: f64) -> Vec<f64> {
    let (mut excess, mut squares) = (0.0, 0.0);
    for (paid, held) in paid.iter().zip(held).filter(|&(_, &held)| held > 0.0) {
        let kept = (1.0 - held).max(0.0);
        excess += paid - kept * held * dispersion;
        squares += kept * kept;
    }
    let size = if squares > 0.0 { dispersion.max(excess / squares) } else { dispersion };
    penalties.iter().map(|penalty| size * penalty).collect()
}
