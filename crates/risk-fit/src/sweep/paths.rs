//! How the weights change along λ.

use ndarray::{Array3, Axis};

use super::{PathPoint, WeightPaths};
use crate::training::{Learner, Training};
use crate::{FitError, Model};

/// The most weights whose paths are kept.
const FOLLOWED_WEIGHTS: usize = 50_000;

/// The standardised weights of `model`'s features at every λ of `path`.
pub(super) fn weight_paths<'a>(
    training: &Training<'a>,
    whole: &mut Learner<'a>,
    path: &[PathPoint],
    model: &Model,
) -> Result<WeightPaths, FitError> {
    let sizes = model.standardised_weights().abs().sum_axis(Axis(0));
    let mut features: Vec<usize> = (0..sizes.len()).collect();
    features.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    features.truncate(FOLLOWED_WEIGHTS / model.outputs().len());
    features.sort_unstable();

    let map = model.feature_map();
    let lambdas: Vec<f64> = path.iter().map(|point| point.lambda).collect();
    let mut weights = Array3::zeros((path.len(), model.outputs().len(), features.len()));
    let mut points = weights.outer_iter_mut();
    for lambdas in lambdas.chunks(whole.batch) {
        let mut fits = Vec::new();
        training.run(whole.solve(lambdas, &mut fits))?;
        for (fit, mut point) in fits.into_iter().zip(&mut points) {
            let fitted = training.unmix(fit.model);
            for ((output, followed), weight) in point.indexed_iter_mut() {
                let feature = features[followed];
                *weight = fitted.weights_of(output)[map.place(feature)] * model.scales()[feature];
            }
        }
    }
    Ok(WeightPaths { features, weights })
}
