//! The last touches to a model that has factors or bounds. None changes a training row's loss.

use risk_grad::Affine;

use crate::features::UNBOUNDED;
use crate::problem::Problem;

impl Problem<'_> {
    /// Settles the shifts that nothing else does at `lambda`, and puts the weights of `model`, which are
    /// in the features as given, exactly on the `bounds` that they have reached.
    pub(crate) fn postprocess(&self, model: &mut Affine, lambda: f64, bounds: &[[f64; 2]]) {
        if !(self.features.factors.is_empty() && bounds.is_empty()) {
            self.follow_rules(model, lambda, bounds);
        }
        // Hazards are relative to that of a row at the means.
        if self.events.is_some() {
            let at_means = self.scaling.to_standardised(model).bias_of(0);
            model.split_mut().1.iter_mut().for_each(|bias| *bias -= at_means);
        }
    }

    fn follow_rules(&self, model: &mut Affine, lambda: f64, bounds: &[[f64; 2]]) {
        let (features, width) = (&self.features, model.features());
        let is_free = |feature: usize| lambda * features.factor(feature) == 0.0;
        let varies = |&feature: &usize| features.sizes[feature] > 0.0;
        let bounds_of = |index: usize| bounds.get(index % width).copied().unwrap_or(UNBOUNDED);
        // Brings the mean of some weights as near zero as their bounds allow, and returns the shift.
        let centre = |weights: &mut [f64], indices: &[usize]| {
            let mean = indices.iter().map(|&index| weights[index]).sum::<f64>()
                / indices.len().max(1) as f64;
            let shift = indices.iter().fold(-mean, |shift, &index| {
                let [lower, upper] = bounds_of(index).map(|bound| bound - weights[index]);
                shift.max(lower.min(0.0)).min(upper.max(0.0))
            });
            indices.iter().for_each(|&index| weights[index] += shift);
            shift
        };
        if self.loss.is_shift_invariant() {
            for feature in (0..width).filter(varies).filter(|&feature| is_free(feature)) {
                let indices: Vec<usize> =
                    (0..model.outputs()).map(|output| output * width + feature).collect();
                centre(model.split_mut().0, &indices);
            }
        }
        model.for_each_output(|weights, bias| {
            for levels in self
                .stored
                .shape()
                .one_hot_blocks()
                .filter(|levels| self.bias && levels.clone().all(is_free))
            {
                *bias -= centre(weights, &levels.filter(varies).collect::<Vec<_>>());
            }
            for ((weight, &[lower, upper]), centre) in
                weights.iter_mut().zip(bounds).zip(&self.scaling.centres)
            {
                let is_at =
                    |bound: &f64| (*weight - bound).abs() <= 4.0 * f64::EPSILON * weight.abs();
                let held =
                    [lower, upper].into_iter().find(is_at).unwrap_or(weight.clamp(lower, upper));
                // Only the weight of a constant feature moves by more than rounding.
                *bias -= (held - std::mem::replace(weight, held)) * centre;
            }
        });
        self.remove_shifts(model, false);
    }
}
