//! Squared loss with any penalty, solved and certified on the moments alone.

use std::sync::Arc;

use ndarray::{Array2, Axis};
use risk_core::ObjectiveValue;
use risk_grad::vector::dot;
use risk_grad::{Affine, Form, Moments};

use crate::fit::GAP_TOLERANCE;
use crate::linalg::second_moments;
use crate::newton::Effort;
use crate::penalties::Penalties;
use crate::problem::Problem;
use crate::quadratic::{Minimiser, Place, Quadratic, minimiser};
use crate::{Fit, OptimError};

/// A scout leaves this share of the slopes that its step in λ brought.
const SCOUT_LEEWAY: f64 = 3e-3;

/// A problem on standardised moments. Each solve starts from the last one.
pub(crate) struct Lasso<'a> {
    pub(crate) problem: Problem<'a>,
    moments: Arc<Moments>,
    gram: Array2<f64>,
    outputs: Vec<Output>,
    /// What the last solve cost.
    pub(crate) effort: Effort,
}

/// One output's problem: they share the Gram matrix and nothing else.
struct Output {
    /// The gradient of the mean loss at zero weights.
    null_gradient: Vec<f64>,
    /// The root mean square error at zero weights.
    null_error: f64,
    weights: Vec<f64>,
    minimiser: Option<Box<dyn Minimiser>>,
}

impl<'a> Lasso<'a> {
    /// Starts from the weights of `theta`.
    pub(crate) fn new(problem: Problem<'a>, moments: Arc<Moments>, theta: &Affine) -> Self {
        let (gram, linear) = second_moments(&moments, &problem.scaling, problem.bias);
        let spreads = moments.summary().scales(problem.bias);
        let outputs = linear.rows().into_iter().enumerate().map(|(output, linear)| Output {
            null_gradient: (-&linear).to_vec(),
            null_error: spreads[theta.features() + output],
            weights: theta.weights_of(output).to_vec(),
            minimiser: None,
        });
        Self { outputs: outputs.collect(), problem, moments, gram, effort: Effort::default() }
    }

    /// The optimum at `lambda`, which is certified unless the problem is scouting.
    pub(crate) fn solve(&mut self, lambda: f64) -> Result<Fit, OptimError> {
        let penalties = self.penalties(lambda);
        // Without blocks, the exact optimum comes in a few steps anyway.
        let is_scout = self.problem.pace.is_scouting() && penalties.has_blocks();
        let zeros = vec![0.0; self.moments.features()];
        let mut value = ObjectiveValue::default();
        let (mut gap, mut target) = (0.0, 0.0);
        for Output { null_gradient, null_error, weights, minimiser: kept } in &mut self.outputs {
            let hessian = self.gram.view();
            kept.take_if(|kept| !kept.reprice(&penalties));
            let minimiser = match kept {
                Some(kept) => kept,
                stale => stale.insert(minimiser(hessian, &penalties, weights.clone())?),
            };
            let quadratic = Quadratic {
                hessian,
                anchor: &zeros,
                gradient: null_gradient,
                gradient_scale: *null_error,
                leeway: if is_scout { SCOUT_LEEWAY } else { 0.0 },
            };
            minimiser.minimise(&quadratic, &penalties);
            let Place { point, gradient, rounding, rounds } = minimiser.place();
            let in_matrices = (rounds * self.gram.len()) as f64;
            self.effort = Effort { steps: *rounds, in_passes: 0.0, in_matrices };
            weights.clone_from(point);

            let slack = 3.0 * rounding;
            let error = (null_error.powi(2) + dot(weights, null_gradient) + dot(weights, gradient))
                .max(0.0);
            let terms = weights.iter().zip(&self.problem.features.sizes);
            let rounding = slack * terms.map(|(weight, size)| weight.abs() * size).sum::<f64>();
            // The dual point is t times the residual.
            let gap_at = |t: f64| {
                0.5 * (1.0 - t).powi(2) * error + penalties.gap(weights, gradient, t, slack)
            };
            gap += penalties
                .dual_scales(weights, gradient, slack)
                .into_iter()
                .map(gap_at)
                .fold(f64::INFINITY, f64::min)
                + rounding;
            target += GAP_TOLERANCE * 0.5 * null_error.powi(2) + 4.0 * rounding;
            value.empirical_risk += 0.5 * error;
            value.penalty += penalties.value(weights);
        }
        let fit = Fit { model: self.model()?, value, gap_bound: (!is_scout).then_some(gap) };
        if is_scout { Ok(fit) } else { fit.certified(target) }
    }

    /// Corrects the last solve's `fit` against the rows, where the moments alone lose digits.
    pub(crate) async fn refine(&mut self, fit: Fit, lambda: f64) -> Result<Fit, OptimError> {
        let errors = self.moments.squared_errors(std::slice::from_ref(&fit.model))?;
        if self.moments.form() == Form::Gram && !errors[0].is_cancelled {
            return Ok(fit);
        }
        let residuals = self.problem.stored.residuals(&fit.model, &self.moments).await?;
        let gradients = residuals.correlation * -&self.problem.scaling.inverse_scales;
        let penalties = self.penalties(lambda);
        for (output, gradient) in self.outputs.iter_mut().zip(gradients.axis_iter(Axis(0))) {
            if let Some(minimiser) = &mut output.minimiser {
                let quadratic = Quadratic {
                    hessian: self.gram.view(),
                    anchor: &output.weights,
                    gradient: &gradient.to_vec(),
                    gradient_scale: 0.0,
                    leeway: 1e-4,
                };
                minimiser.polish(&quadratic, &penalties);
                output.weights.clone_from(&minimiser.place().point);
            }
        }
        // The correction only lowers the objective, so the bound still holds.
        let model = self.model()?;
        let empirical_risk =
            0.5 * self.problem.stored.residuals(&model, &self.moments).await?.mean_square;
        let penalty = self.outputs.iter().map(|output| penalties.value(&output.weights)).sum();
        Ok(Fit {
            model,
            value: ObjectiveValue { empirical_risk, penalty },
            gap_bound: fit.gap_bound,
        })
    }

    /// The penalty on one output's weights.
    fn penalties(&self, lambda: f64) -> Penalties {
        Penalties::new(&self.problem.penalty, lambda, &self.problem.features, 1)
    }

    fn model(&self) -> Result<Affine, OptimError> {
        let inverse_scales = &self.problem.scaling.inverse_scales;
        let weights = Array2::from_shape_fn(
            (self.outputs.len(), inverse_scales.len()),
            |(output, feature)| self.outputs[output].weights[feature] * inverse_scales[feature],
        );
        Ok(self.moments.model_with(weights.view(), self.problem.bias)?)
    }
}
