//! Squared loss with an L1 term, solved and certified on the moments alone.

mod active_set;
mod factor;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use risk_core::{ElasticNet, ObjectiveValue};
use risk_grad::vector::dot;
use risk_grad::{Affine, Form, Moments};

use crate::fit::GAP_TOLERANCE;
use crate::penalties::Penalties;
use crate::{Fit, OptimError, Scaling, Solver, SummarisedRows};
pub(crate) use active_set::{ActiveSet, Quadratic};

/// An elastic-net problem on standardised moments. Each solve starts from the last one.
pub(crate) struct Lasso<'a> {
    moments: &'a Moments,
    bias: bool,
    scaling: Scaling,
    units: Array1<f64>,
    gram: Array2<f64>,
    outputs: Vec<Output>,
}

/// One output's problem: they share the Gram matrix and nothing else.
struct Output {
    /// The gradient of the mean loss at zero weights.
    null_gradient: Vec<f64>,
    /// The root mean square error at zero weights.
    null_error: f64,
    weights: Vec<f64>,
    active_set: Option<ActiveSet>,
}

impl<'a> Lasso<'a> {
    pub(crate) fn new(solver: &Solver, moments: &'a Moments) -> Result<Self, OptimError> {
        moments.check_range()?;
        let (features, bias, summary) = (moments.features(), solver.bias, moments.summary());
        let scaling = Scaling::new(&summary, features, bias, &solver.indicators);
        let (gram, linear) = scaling.second_moments(moments, bias);
        let outputs = linear
            .rows()
            .into_iter()
            .zip(summary.scales(bias).slice(s![features..]))
            .map(|(linear, &null_error)| Output {
                null_gradient: (-&linear).to_vec(),
                null_error,
                weights: vec![0.0; features],
                active_set: None,
            })
            .collect();
        let gram = gram.as_standard_layout().into_owned();
        Ok(Self {
            moments,
            bias,
            units: scaling.penalty_units(solver.standardize),
            scaling,
            gram,
            outputs,
        })
    }

    /// Makes the next solve start from `weights`, m×d on the features as given.
    pub(crate) fn start_from(&mut self, weights: ArrayView2<f64>) {
        for (output, weights) in self.outputs.iter_mut().zip(weights.rows()) {
            (output.weights, output.active_set) =
                ((&weights * &self.scaling.scales).to_vec(), None);
        }
    }

    /// The certified optimum for `penalty`, which has an L1 term.
    pub(crate) fn solve(&mut self, penalty: ElasticNet) -> Result<Fit, OptimError> {
        let penalties = Penalties::new(penalty, self.units.view(), 1, 0);
        let zeros = vec![0.0; self.moments.features()];
        let (mut value, mut gap, mut target) = (ObjectiveValue::default(), 0.0, 0.0);
        for Output { null_gradient, null_error, weights, active_set } in &mut self.outputs {
            let hessian = self.gram.view();
            let active_set = match active_set {
                Some(kept) if penalty.l2() == 0.0 => kept,
                stale => stale.insert(ActiveSet::new(hessian, &penalties, weights)?),
            };
            let quadratic = Quadratic {
                hessian,
                anchor: &zeros,
                gradient: null_gradient,
                gradient_scale: *null_error,
            };
            active_set.minimise(&quadratic, &penalties, weights);

            let (gradient, slack) = (&active_set.gradient, 3.0 * active_set.rounding);
            let error = (null_error.powi(2) + dot(weights, null_gradient) + dot(weights, gradient))
                .max(0.0);
            let rounding = slack * weights.iter().map(|weight| weight.abs()).sum::<f64>();
            // The dual point is t times the residual.
            let gap_at = |t: f64| {
                0.5 * (1.0 - t).powi(2) * error + penalties.gap(weights, gradient, t, slack)
            };
            let least = penalties
                .dual_scales(gradient, slack)
                .into_iter()
                .map(gap_at)
                .fold(f64::INFINITY, f64::min);
            value.empirical_risk += 0.5 * error;
            value.penalty += penalties.value(weights);
            gap += least + rounding;
            target += GAP_TOLERANCE * 0.5 * null_error.powi(2) + 4.0 * rounding;
        }
        Fit { model: self.model()?, value, gap_bound: Some(gap) }.certified(target)
    }

    /// As [`solve`](Self::solve), then corrected against `rows` where moments alone lose digits.
    pub(crate) fn fit<R: SummarisedRows>(
        &mut self,
        rows: &R,
        penalty: ElasticNet,
    ) -> Result<Fit, R::Error> {
        let fit = self.solve(penalty)?;
        let errors = self
            .moments
            .squared_errors(std::slice::from_ref(&fit.model))
            .map_err(OptimError::from)?;
        if self.moments.form() == Form::Gram && !errors[0].is_cancelled {
            return Ok(fit);
        }
        let penalties = Penalties::new(penalty, self.units.view(), 1, 0);
        let gradients =
            rows.residuals(&fit.model, self.moments)?.correlation * -&self.scaling.inverse_scales;
        for (output, gradient) in self.outputs.iter_mut().zip(gradients.axis_iter(Axis(0))) {
            if let Some(active_set) = &mut output.active_set {
                active_set.polish(gradient.to_vec(), &penalties, &mut output.weights);
            }
        }
        // The correction only lowers the objective, so the bound still holds.
        let model = self.model()?;
        let empirical_risk = 0.5 * rows.residuals(&model, self.moments)?.mean_square;
        let penalty = self.outputs.iter().map(|output| penalties.value(&output.weights)).sum();
        Ok(Fit {
            model,
            value: ObjectiveValue { empirical_risk, penalty },
            gap_bound: fit.gap_bound,
        })
    }

    fn model(&self) -> Result<Affine, OptimError> {
        let weights =
            Array2::from_shape_fn((self.outputs.len(), self.units.len()), |(output, feature)| {
                self.outputs[output].weights[feature] * self.scaling.inverse_scales[feature]
            });
        Ok(self.moments.model_with(weights.view(), self.bias)?)
    }
}
