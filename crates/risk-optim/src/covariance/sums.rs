//! The sums over the rows that a covariance is made from.

use std::ops::Range;
use std::sync::Arc;

use risk_grad::statistics::{Bordered, Information, InformationSums, Spread};
use risk_grad::{Affine, Form, Moments};

use super::Layout;
use crate::problem::Problem;
use crate::{OptimError, Path};

impl Path<'_> {
    /// Those of these `outputs` at `model`, in one pass.
    pub(super) async fn information(
        &self,
        problem: &Problem<'_>,
        layout: &Layout,
        model: &Affine,
        outputs: Range<usize>,
        spread: Spread,
    ) -> Result<InformationSums, OptimError> {
        if let Some(events) = &problem.events {
            return Ok(problem.cox_information(events, model, &layout.joint, spread).await?);
        }
        let (shape, stored) = (problem.stored.shape(), problem.scaling.to_stored(model.clone()));
        let mut statistic = Information::new(
            Arc::clone(&problem.loss),
            stored,
            outputs,
            (shape, &problem.scaling),
            &layout.joint,
            spread,
        );
        if let Some((column, _)) = layout.apart {
            statistic = statistic.with_apart(shape, column);
        }
        // The curvature of squared loss is the Gram matrix, which the fit may have left at hand.
        let has_gram = self.plan.starts_from_moments && self.plan.form == Form::Gram;
        if !(problem.is_quadratic() && has_gram) {
            return Ok(problem.stored.reduce(statistic).await?);
        }
        let sums = problem.stored.reduce(statistic.without_curvature()).await?;
        Ok(InformationSums { curvature: layout.gram(&problem.stored.moments(Form::Gram)?), ..sums })
    }
}

impl Layout {
    /// Σ w·xxᵀ in the parameters, from the `moments` of the features as given.
    fn gram(&self, moments: &Moments) -> Bordered {
        let (covariance, means) = (moments.covariance(), moments.summary().means);
        let inverse = |feature: usize| self.inverse_scales.get(feature).copied().unwrap_or(1.0);
        let mean = |feature: usize| {
            (means[feature] - self.centres.get(feature).unwrap_or(&0.0)) * inverse(feature)
        };
        let total = moments.total_weight();
        let row_of = |feature: usize| {
            let products = self.joint.iter().map(move |&other| {
                (other, inverse(feature) * inverse(other), mean(feature) * mean(other))
            });
            let covariance = covariance.row(feature);
            products
                .map(move |(other, scale, product)| total * (scale * covariance[other] + product))
                .chain([total * mean(feature)])
        };
        let mut block: Vec<f64> = self.joint.iter().flat_map(|&feature| row_of(feature)).collect();
        block.extend(self.joint.iter().map(|&feature| total * mean(feature)).chain([total]));
        Bordered { blocks: vec![block], border: self.levels().flat_map(row_of).collect() }
    }
}
