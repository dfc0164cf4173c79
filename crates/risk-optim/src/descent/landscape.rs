//! What is known of an objective before any step: its curvature and its gradient noise.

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
    /// A guess at it, from the loss at zero.
    pub(super) likely_distance: f64,
}

impl Landscape {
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
