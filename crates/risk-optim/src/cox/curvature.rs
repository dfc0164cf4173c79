//! The exact Hessian of Cox's loss, and the sums behind its standard errors.
//!
//! The hazards' own Hessian, Σ w·A·eᶻ·xxᵀ, exceeds it by Σ m·x̄x̄ᵀ over the events, where x̄ is the mean of a risk set.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, ArrayViewMut2};
use risk_core::survival::{Cumulative, Events, Hazards};
use risk_grad::statistics::{Information, InformationSums, RiskMoments, ScoreResiduals, Spread};
use risk_grad::vector::add_scaled;
use risk_grad::{Affine, GradError, Scaling};

use super::SLOT_VALUES;
use crate::linalg::add_lower_product;
use crate::problem::Problem;

/// The slots in one matrix product.
const PRODUCT_SLOTS: usize = 128;

impl Problem<'_> {
    /// Takes that excess off a `hessian` of the hazards at `theta`, in these `features` and any bias.
    pub(crate) async fn make_exact(
        &self,
        events: &Events,
        theta: &Affine,
        features: &[usize],
        hessian: &mut Array2<f64>,
    ) -> Result<(), GradError> {
        let hazards = self.hazards_at(events, theta).await?;
        let model = self.scaling.to_stored(self.scaling.to_raw(theta));
        let (excess, scaling) =
            self.excess(events, (&model, &hazards), features, |_, _, _| {}).await?;
        let bias = self.bias.then(|| hessian[[features.len(); 2]]);
        *hessian -= &self.assembled(vec![excess], &scaling);
        // The loss ignores the bias, which is given a curvature of its own so that it stays put.
        if let Some(curvature) = bias {
            hessian.row_mut(features.len()).fill(0.0);
            hessian.column_mut(features.len()).fill(0.0);
            hessian[[features.len(); 2]] = curvature;
        }
        Ok(())
    }

    /// Its lower triangle in these `features` and a 1, with the scaling that is left to apply. `visit` is handed each slot that has
    /// events, with the sums of w·eᶻ·\[x 1\] over its risk set and over those events.
    async fn excess(
        &self,
        events: &Events,
        (model, hazards): (&Affine, &Hazards),
        features: &[usize],
        mut visit: impl FnMut(usize, &[f64], &[f64]),
    ) -> Result<(Vec<f64>, Scaling), GradError> {
        let width = features.len() + 1;
        let (mut excess, mut at_risk) = (vec![0.0; width * width], vec![0.0; width]);
        let (mut roots, mut remaining) = (Vec::new(), Scaling::identity(features.len()));
        let mut flush = |roots: &mut Vec<f64>| {
            let own = ArrayView2::from_shape((roots.len() / width, width), &roots[..])
                .expect("whole rows");
            let sums =
                ArrayViewMut2::from_shape((width, width), &mut excess[..]).expect("a square");
            add_lower_product(sums, own.t(), own);
            roots.clear();
        };
        // A few slots at a time, so that the sums take no more room than the Hessian itself or a small table.
        let span = (SLOT_VALUES / width).max(width);
        for first in (0..events.slots()).step_by(span).rev() {
            let slots = first..events.slots().min(first + span);
            let statistic;
            (statistic, remaining) = RiskMoments::new(
                model.clone(),
                (self.stored.shape(), &self.scaling),
                features,
                slots,
            );
            let sums = self.stored.reduce(statistic).await?;
            sums.for_each_risk_set(events, &mut at_risk, |slot, at_risk, of_events| {
                visit(slot, at_risk, of_events);
                // c₀RRᵀ − c₁(REᵀ + ERᵀ) + c₂EEᵀ, as a sum of two squares.
                let [none, once, twice] = hazards.ties()[slot].seconds;
                let (root, share) = (none.sqrt(), once / none);
                roots.extend(
                    at_risk.iter().zip(of_events).map(|(all, own)| root * (all - share * own)),
                );
                if events.count(slot) > 1 {
                    let root = (twice - share * once).max(0.0).sqrt();
                    roots.extend(of_events.iter().map(|own| root * own));
                }
                if roots.len() >= PRODUCT_SLOTS * width {
                    flush(&mut roots);
                }
            });
        }
        flush(&mut roots);
        Ok((excess, remaining))
    }

    /// The information at `model`, which is in the features as given, and the spread of its score residuals.
    pub(crate) async fn cox_information(
        &self,
        events: &Events,
        model: &Affine,
        features: &[usize],
        spread: Spread,
    ) -> Result<InformationSums, GradError> {
        let hazards = self.hazards_at(events, &self.scaling.to_standardised(model)).await?;
        let (model, rows) =
            (self.scaling.to_stored(model.clone()), (self.stored.shape(), &*self.scaling));
        let width = features.len() + 1;
        let (mut means, mut totals) =
            (vec![0.0; events.slots() * width], Cumulative::new(events, width));
        let note_means = |slot: usize, at_risk: &[f64], of_events: &[f64]| {
            let ties = hazards.ties()[slot];
            for (place, (&all, &own)) in at_risk.iter().zip(of_events).enumerate() {
                means[slot * width + place] =
                    (ties.firsts[0] * all - ties.firsts[1] * own) / events.weight(slot);
                totals.set(slot, place, ties.fall(all, own));
            }
        };
        let (excess, _) = self.excess(events, (&model, &hazards), features, note_means).await?;
        let of_hazards = Information::new(
            Arc::clone(&hazards) as _,
            model.clone(),
            0..1,
            rows,
            features,
            Spread::Nothing,
        );
        let InformationSums { mut curvature, totals: sums, .. } =
            self.stored.reduce(of_hazards).await?;
        add_scaled(&mut curvature.blocks[0], -1.0, &excess);
        let means = (means, totals.accumulated(events));
        let residuals = ScoreResiduals::new((model, hazards), rows, features, means, spread);
        Ok(InformationSums { curvature, totals: sums, ..self.stored.reduce(residuals).await? })
    }
}
