//! What is known of an objective before any step: its curvature and its gradient noise.

use std::ops::Range;

use risk_core::{Loss, NewtonLoss};
use risk_grad::vector::{add_scaled, dot};
use risk_grad::{Affine, Objective};

use super::reference::with_reference;
use crate::OptimError;

/// A number, and how far it can be trusted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Figure {
    /// The number.
    pub value: f64,
    /// How it relates to the truth.
    pub kind: FigureKind,
}

/// How a [`Figure`] relates to the quantity that it stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FigureKind {
    /// It is the quantity, up to rounding.
    Exact,
    /// The quantity is no larger.
    UpperBound,
    /// The quantity is no smaller.
    LowerBound,
    /// It is usually close, with no guarantee.
    Estimate,
}

impl FigureKind {
    pub(super) fn of(self, value: f64) -> Figure {
        Figure { value, kind: self }
    }

    /// The kind of the quantity's reciprocal.
    pub(super) fn inverse(self) -> Self {
        match self {
            Self::UpperBound => Self::LowerBound,
            Self::LowerBound => Self::UpperBound,
            other => other,
        }
    }

    /// The kind of something that grows with quantities of both kinds.
    pub(super) fn with(self, other: Self) -> Self {
        match (self, other) {
            (Self::Exact, kind) | (kind, Self::Exact) => kind,
            _ if self == other => self,
            _ => Self::Estimate,
        }
    }
}

/// The constants of an objective that step-size theory is stated in.
#[derive(Debug, Clone, PartialEq)]
pub struct Landscape {
    /// The number of rows, N.
    pub rows: usize,
    /// The number of parameters, the bias included.
    pub parameters: usize,
    /// Whether F is quadratic, so that the theory is exact and not only sufficient.
    pub is_quadratic: bool,
    /// L, the largest curvature in any direction.
    pub smoothness: Figure,
    /// μ, the least curvature in the directions that descent from zero can reach, if known.
    /// For other losses than squared it is the curvature at the optimum: an estimate.
    pub strong_convexity: Option<Figure>,
    /// The rank of the Hessian, if known. Below `parameters`, the optimum is not unique.
    pub rank: Option<usize>,
    /// L_max, the largest smoothness of a single row's term.
    pub row_smoothness: Figure,
    /// Var(θ*), the variance of single-row gradients at the optimum, if the optimum is known.
    pub gradient_variance: Option<Figure>,
    /// The distance from zero to the optimum, if known.
    pub(super) distance: Option<f64>,
}

impl Landscape {
    /// Analyses `objective`, for a model with or without a `bias`.
    ///
    /// Squared loss is analysed exactly if it has at most 1,200 rows or at most 1,200 features.
    /// Beyond that no matrix is formed, and L and μ are bounds.
    ///
    /// # Errors
    /// If the data overflows, or the targets do not suit the loss.
    pub fn of(objective: &Objective<impl NewtonLoss>, bias: bool) -> Result<Self, OptimError> {
        with_reference(objective, bias, false, |reference| reference.landscape(objective, true))
    }

    /// L/μ. Gradient descent needs about this many steps for each digit it gains.
    pub fn condition_number(&self) -> Option<Figure> {
        let Figure { value, kind } = self.strong_convexity?;
        Some(self.smoothness.kind.with(kind.inverse()).of(self.smoothness.value / value))
    }

    /// V(θ*), the variance of the gradient over batches of `batch_size` distinct rows.
    pub fn batch_variance(&self, batch_size: usize) -> Option<Figure> {
        self.gradient_variance
            .map(|Figure { value, kind }| kind.of(value * self.noise_share(batch_size)))
    }

    /// L(M), the expected smoothness of batches of M = `batch_size`: L_max at 1, and L at N.
    pub fn batch_smoothness(&self, batch_size: usize) -> f64 {
        let share = self.noise_share(batch_size);
        (1.0 - share) * self.smoothness.value + share * self.row_smoothness.value
    }

    /// 1/(2L(M)), the largest step for which SGD on fresh batches is proven to converge.
    pub fn safe_sgd_step(&self, batch_size: usize) -> f64 {
        0.5 / self.batch_smoothness(batch_size)
    }

    /// ηV/4: the long-run gap of SGD with small steps on a quadratic. A high-leverage row can make
    /// the true gap much larger.
    pub fn noise_floor(&self, step_size: f64, batch_size: usize) -> Option<Figure> {
        Some(FigureKind::Estimate.of(0.25 * step_size * self.batch_variance(batch_size)?.value))
    }

    /// (1 − ημ)ᵗ‖θ*‖² + 2ηV/μ: a bound on E‖θₜ − θ*‖² after t = `steps` from zero, on fresh
    /// batches. `None` past [`safe_sgd_step`](Self::safe_sgd_step), where it does not hold.
    pub fn sgd_distance_bound(
        &self,
        step_size: f64,
        batch_size: usize,
        steps: f64,
    ) -> Option<Figure> {
        let (convexity, variance) = (self.strong_convexity?, self.batch_variance(batch_size)?);
        let start = (1.0 - step_size * convexity.value).powf(steps) * self.distance?.powi(2);
        let kind = FigureKind::UpperBound.with(convexity.kind.inverse()).with(variance.kind);
        (step_size <= self.safe_sgd_step(batch_size))
            .then(|| kind.of(start + 2.0 * step_size * variance.value / convexity.value))
    }

    /// L/2 times [`sgd_distance_bound`](Self::sgd_distance_bound): a bound on the mean gap.
    pub fn sgd_gap_bound(&self, step_size: f64, batch_size: usize, steps: f64) -> Option<Figure> {
        let Figure { value, kind } = self.sgd_distance_bound(step_size, batch_size, steps)?;
        Some(kind.with(self.smoothness.kind).of(0.5 * self.smoothness.value * value))
    }

    /// (N − M)/(M(N − 1)).
    fn noise_share(&self, batch_size: usize) -> f64 {
        let (rows, batch) = (self.rows as f64, batch_size.max(1) as f64);
        if batch >= rows { 0.0 } else { (rows - batch) / (batch * (rows - 1.0)) }
    }
}

/// Var(θ) = meanᵢ‖∇fᵢ − ∇F‖² at `model`, where fᵢ is row i's loss plus the penalty.
///
/// # Errors
/// If the model has another shape than the samples, or its loss is not finite.
pub fn gradient_variance(
    objective: &Objective<impl Loss>,
    model: &Affine,
) -> Result<f64, OptimError> {
    let (samples, outputs) = (objective.samples, model.outputs());
    let mut at_model = objective.evaluate(model)?;
    // The penalty is the same in every fᵢ, so it drops out.
    add_scaled(at_model.gradient.split_mut().0, -objective.penalty.lambda(), model.split().0);
    let squares = |rows: Range<usize>| {
        let (mut slopes, mut targets) = (vec![0.0; outputs], Vec::new());
        let terms = rows.map(|row| {
            targets.splice(.., samples.y().row(row).iter().copied());
            objective.loss.value_and_gradient(
                &at_model.scores[row * outputs..][..outputs],
                &targets,
                &mut slopes,
            );
            row_factor(objective, row).powi(2)
                * dot(&slopes, &slopes)
                * squared_length(objective, row, model.has_bias())
        });
        terms.sum::<f64>()
    };
    let mean_square =
        samples.map_reduce(samples.task_rows(), &squares, &|a, b| a + b) / samples.rows() as f64;
    Ok((mean_square - at_model.gradient.norm().powi(2)).max(0.0))
}

/// The largest ‖xᵢ‖² + 1 over the rows, each with its factor in fᵢ.
pub(super) fn largest_row(objective: &Objective<impl Loss>, bias: bool) -> f64 {
    let size = |row: usize| row_factor(objective, row) * squared_length(objective, row, bias);
    objective.samples.map_reduce(
        objective.samples.task_rows(),
        &|rows| rows.map(size).fold(0.0, f64::max),
        &f64::max,
    )
}

/// What row i's loss is multiplied by in fᵢ, so that F is the plain mean of the fᵢ.
fn row_factor(objective: &Objective<impl Loss>, row: usize) -> f64 {
    let samples = &objective.samples;
    objective.risk_scale() * samples.weight_of(row) * samples.rows() as f64 / samples.total_weight()
}

fn squared_length<L>(objective: &Objective<L>, row: usize, bias: bool) -> f64 {
    let x = objective.samples.x().index_axis_move(ndarray::Axis(0), row);
    x.to_slice().map_or_else(|| x.dot(&x), |x| dot(x, x)) + f64::from(bias)
}
