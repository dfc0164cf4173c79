//! The mean loss over some rows, as a function of the standardised parameters θ.

use std::sync::Arc;

use ndarray::{Array2, Axis};
use risk_core::survival::Events;
use risk_core::{Curvature, NewtonLoss, SeparablePenalty};
use risk_grad::remote::Parcel;
use risk_grad::statistics::{PulledBack, ScoredRows, SlopeRule};
use risk_grad::vector::add_scaled;
use risk_grad::{Affine, ColumnSummary, Form, GradError, Projection, Scaling, View};
use serde::{Deserialize, Serialize};

use crate::features::Features;
use crate::pace::Pace;
use crate::penalties::Penalties;
use crate::size::Size;
use crate::tolerances::NullSizes;
use crate::{OptimError, Solver};

pub(crate) type SharedLoss<'a> = Arc<dyn NewtonLoss + 'a>;

/// Is told the share of one solve that is done.
pub(crate) type Observer<'a> = Arc<dyn Fn(f64) + Send + Sync + 'a>;

/// About how many values of the rows' Hessians estimate their mean.
const CURVATURE_SAMPLE: usize = 2048;

/// The step, as a share of the largest weight, below which the weights have settled. It is well
/// under the promised 1e-5 because a quasi-Newton step can understate the distance left.
pub(crate) const SETTLED_STEP: f64 = 3e-7;

/// Which rows a pass takes the mean of ∂²ℓ/∂z² over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Curved {
    NoRows,
    Sample,
    AllRows,
}

/// The mean loss and its derivatives at θ.
#[derive(Debug, Clone)]
pub(crate) struct Point {
    pub(crate) theta: Affine,
    pub(crate) risk: f64,
    pub(crate) gradient: Affine,
    /// The mean of ∂²ℓ/∂z², m×m, made definite if the loss ignores shifts.
    pub(crate) mean_hessian: Array2<f64>,
    pub(crate) curved: Curved,
}

#[derive(Clone)]
pub(crate) struct Problem<'a> {
    /// The rows as they are stored, and as the scaling expects them.
    pub(crate) stored: View<'a>,
    pub(crate) view: View<'a>,
    pub(crate) loss: SharedLoss<'a>,
    /// Those of the rows, if the loss is Cox's.
    pub(crate) events: Option<Arc<Events>>,
    pub(crate) penalty: Arc<dyn SeparablePenalty>,
    pub(crate) scaling: Arc<Scaling>,
    pub(crate) features: Arc<Features>,
    pub(crate) bias: bool,
    /// The total weight of the rows.
    pub(crate) weight: f64,
    pub(crate) max_steps: usize,
    pub(crate) settled_step: f64,
    /// A gap of this share of the excess loss at a point also passes there, however the weights still move.
    pub(crate) slack: f64,
    pub(crate) pace: Pace,
    /// The form in which moments are first taken.
    pub(crate) form: Form,
    /// The features' second moments in a sample, if steps are to start from those.
    pub(crate) sampled_gram: Option<Arc<Array2<f64>>>,
    pub(crate) observer: Option<Observer<'a>>,
}

impl<'a> Problem<'a> {
    pub(crate) fn new(
        solver: &Solver,
        loss: SharedLoss<'a>,
        rows: &View<'a>,
        summary: &ColumnSummary,
        form: Form,
    ) -> Self {
        let scaling = Scaling::new(summary, rows.shape(), solver.bias);
        let features = Features::new(solver, rows.shape(), summary, &scaling);
        Self {
            stored: rows.clone(),
            view: rows.scaled(&scaling),
            loss,
            events: None,
            penalty: Arc::clone(&solver.penalty),
            scaling: Arc::new(scaling),
            features: Arc::new(features),
            bias: solver.bias,
            weight: summary.weight,
            max_steps: solver.max_steps,
            settled_step: SETTLED_STEP,
            slack: 0.0,
            pace: Pace::Certifying,
            form,
            sampled_gram: None,
            observer: None,
        }
    }

    /// The same loss on `rows`, whose `features` are already standardised.
    pub(crate) fn on(&self, rows: View<'a>, features: Features) -> Self {
        let scaling = Arc::new(Scaling::identity(features.units.len()));
        Self {
            stored: rows.clone(),
            view: rows,
            scaling,
            features: Arc::new(features),
            sampled_gram: None,
            observer: None,
            ..self.clone()
        }
    }

    /// Rounds off any kink of the loss over this `width`.
    pub(crate) fn smooth(&mut self, width: f64) {
        if let Some(loss) = self.loss.smoothed(width) {
            self.loss = loss;
        }
    }

    /// The problem in the bias alone.
    pub(crate) fn without_features(&self) -> Self {
        self.on(self.stored.projected(Projection::nothing()), Features::default())
    }

    /// The problem in these `features` alone, in rising order.
    pub(crate) async fn restricted(&self, features: &[usize]) -> Result<Self, OptimError> {
        let (rows, scaling) = if self.size().is_sparse {
            self.stored.narrowed(&self.scaling, features).await?
        } else {
            let rows = self
                .stored
                .gathered(Projection::features_of(&self.scaling, features.to_vec()))
                .await?;
            (rows, Scaling::identity(features.len()))
        };
        Ok(Self { scaling: Arc::new(scaling), ..self.on(rows, self.features.restricted(features)) })
    }

    /// The problem in one feature for each row of `axes`, with a root mean square of 1 and these `units`.
    pub(crate) async fn rotated(
        &self,
        axes: Array2<f64>,
        units: Vec<f64>,
    ) -> Result<Self, OptimError> {
        let rows = self.stored.gathered(Projection::axes_of(&self.scaling, axes)).await?;
        let rotated =
            self.on(rows, Features { sizes: vec![1.0; units.len()], units, ..Features::default() });
        Ok(Self { observer: self.observer.clone(), ..rotated })
    }

    pub(crate) fn outputs(&self) -> usize {
        self.view.shape().outputs
    }

    pub(crate) fn size(&self) -> Size {
        Size::of(self.view.shape(), self.bias)
    }

    pub(crate) fn is_quadratic(&self) -> bool {
        self.loss.curvature() == Curvature::Identity
    }

    /// If so, the mean of the rows' Hessians is the whole Hessian.
    pub(crate) fn is_bias_alone(&self) -> bool {
        self.bias && self.features.units.is_empty()
    }

    pub(crate) fn zeros(&self) -> Affine {
        Affine::zeros(self.outputs(), self.features.units.len(), self.bias)
    }

    /// Moves each weight of `theta` within its bounds.
    pub(crate) fn confined(&self, mut theta: Affine) -> Affine {
        let start = theta.parameters().to_vec();
        self.penalties(1.0).confine(theta.parameters_mut(), &start);
        theta
    }

    pub(crate) fn penalties(&self, lambda: f64) -> Penalties {
        Penalties::new(&self.penalty, lambda, &self.features, self.outputs())
    }

    pub(crate) fn report(&self, share: f64) {
        if let Some(observer) = &self.observer {
            observer(share.clamp(0.0, 1.0));
        }
    }

    /// The loss at `theta`. Its risk is infinite if anything overflowed.
    pub(crate) async fn evaluate(&self, theta: Affine, curved: Curved) -> Result<Point, GradError> {
        let (outputs, shape) = (self.outputs(), self.view.shape());
        let stride = match curved {
            _ if self.is_quadratic() => None,
            Curved::NoRows => None,
            // Nearly all the curvature of a smoothed loss is in a few rows.
            Curved::Sample if self.loss.width().is_some() => Some(1),
            Curved::Sample => Some((shape.rows / CURVATURE_SAMPLE).max(1)),
            Curved::AllRows => Some(1),
        };
        let rule = Derivatives { loss: self.loss_at(&theta).await?, outputs, stride };
        let PulledBack { mut gradient, means } = self.pull_back(&theta, None, rule).await?;
        if self.events.is_some() {
            gradient.split_mut().1.fill(0.0);
        }
        let is_finite = means[0].is_finite() && gradient.norm().is_finite();
        let (mut mean_hessian, curved) = match &means[1..] {
            _ if self.is_quadratic() => (Array2::eye(outputs), Curved::AllRows),
            [share, sums @ ..] if *share > 0.0 => {
                let mean = Array2::from_shape_fn((outputs, outputs), |(k, l)| {
                    sums[k * outputs + l] / share
                });
                (mean, if stride == Some(1) { Curved::AllRows } else { Curved::Sample })
            }
            _ => (Array2::zeros((0, 0)), Curved::NoRows),
        };
        if self.loss.is_shift_invariant() {
            mean_hessian += mean_hessian.diag().sum() / (outputs * outputs) as f64;
        }
        Ok(Point {
            theta,
            risk: if is_finite { means[0] } else { f64::INFINITY },
            gradient,
            mean_hessian,
            curved,
        })
    }

    /// The gradient in θ that `rule` gives from the scores of `theta` and `change`.
    pub(crate) async fn pull_back(
        &self,
        theta: &Affine,
        change: Option<&Affine>,
        rule: impl SlopeRule + 'a,
    ) -> Result<PulledBack, GradError> {
        let change = change.map(|change| self.scaling.to_view(change));
        let mut pulled = self.view.pull_back(self.scaling.to_view(theta), change, rule).await?;
        self.standardise_gradient(&mut pulled.gradient);
        Ok(pulled)
    }

    pub(crate) fn standardise_gradient(&self, gradient: &mut Affine) {
        gradient.for_each_output(|weights, bias| self.scaling.pull_back(weights, *bias));
    }

    /// For a loss that ignores shifts, makes the biases sum to zero over the outputs, and each
    /// feature's weights too if `is_ridge`. The loss stays the same, and a ridge penalty only falls.
    pub(crate) fn remove_shifts(&self, theta: &mut Affine, is_ridge: bool) {
        if self.loss.is_shift_invariant() {
            if let Some(mut bias) = theta.bias_mut() {
                bias -= bias.mean().unwrap_or(0.0);
            }
            if let Some(means) = is_ridge.then(|| theta.weights().mean_axis(Axis(0))).flatten() {
                theta.weights_mut().scaled_add(-1.0, &means);
            }
        }
    }
}

/// The loss and its slopes. Every `stride`-th tile also adds its weight and its Hessians.
#[derive(Serialize, Deserialize)]
pub(crate) struct Derivatives<'a> {
    #[serde(with = "risk_grad::remote::loss")]
    loss: SharedLoss<'a>,
    outputs: usize,
    stride: Option<usize>,
}

impl SlopeRule for Derivatives<'_> {
    fn parcel(&self) -> Option<Parcel> {
        Parcel::of(self)
    }

    fn sums(&self) -> usize {
        1 + self.stride.map_or(0, |_| 1 + self.outputs * self.outputs)
    }

    fn apply(
        &self,
        rows: &ScoredRows,
        slopes: &mut [f64],
        sums: &mut [f64],
        scratch: &mut Vec<f64>,
    ) {
        sums[0] = rows.loss_and_slopes(&*self.loss, slopes, scratch);
        if self.stride.is_some_and(|stride| rows.tile.is_multiple_of(stride)) {
            sums[1] = rows.total_weight;
            if self.outputs == 1 {
                self.loss.hessians(rows.scores, rows.targets, scratch);
                sums[2] = rows.total(scratch);
                return;
            }
            for_each_hessian(&*self.loss, rows, scratch, |row, hessian| {
                add_scaled(&mut sums[2..], rows.weights[row], hessian);
            });
        }
    }
}

/// Hands `visit` each row that has a weight, with its ∂²ℓ/∂z².
#[inline(always)]
pub(crate) fn for_each_hessian(
    loss: &dyn NewtonLoss,
    rows: &ScoredRows,
    scratch: &mut Vec<f64>,
    mut visit: impl FnMut(usize, &[f64]),
) {
    let outputs = rows.scores.len() / rows.weights.len();
    let at_once = ((1 << 12) / (outputs * outputs)).max(1);
    let chunks = rows.scores.chunks(at_once * outputs).zip(rows.targets.chunks(at_once * outputs));
    for (first, (scores, targets)) in (0..).step_by(at_once).zip(chunks) {
        scratch.resize(scores.len() * outputs, 0.0);
        loss.hessians(scores, targets, scratch);
        let hessians = (first..).zip(scratch.chunks_exact(outputs * outputs));
        hessians
            .filter(|&(row, _)| rows.weights[row] > 0.0)
            .for_each(|(row, hessian)| visit(row, hessian));
    }
}

/// The best model with no weights, and the sizes that it gives the tolerances.
pub(crate) struct NullModel {
    pub(crate) point: Point,
    pub(crate) sizes: NullSizes,
}
