//! Penalties on the weights. They hold no data and never see the bias.

/// Declares each penalty's module and exports its type.
macro_rules! penalties {
    ($($module:ident::$penalty:ident,)*) => { $(mod $module; pub use $module::$penalty;)* };
}

penalties! {
    ridge::L2,
    elastic_net::ElasticNet,
    group_lasso::GroupLasso,
}

/// A convex function of the weights alone.
pub trait Penalty: Sync {
    /// The penalty of `weights`: all entries of W, in any order.
    fn value(&self, weights: &[f64]) -> f64;
}

/// A [`Penalty`] with a gradient everywhere, as plain descent needs.
pub trait SmoothPenalty: Penalty {
    /// Adds the penalty's gradient at `weights` to `gradient`, which has the same length.
    fn add_gradient(&self, weights: &[f64], gradient: &mut [f64]);
}

/// A convex penalty that adds up one term for each weight, each made of quadratic pieces and least
/// at zero. The certified solvers take any.
///
/// They derive the rest from the pieces: the proximal step, the violation of optimality, the
/// conjugate, and the λ at which a weight enters.
pub trait SeparablePenalty: Send + Sync + std::fmt::Debug {
    /// The term for one `weight` of `feature`.
    fn term(&self, feature: usize, weight: f64) -> f64;

    /// The piece of that term on which `weight` lies. At a kink, it is the one above if `upward`.
    fn piece(&self, feature: usize, weight: f64, upward: bool) -> Piece;

    /// c, if each block of weights also costs c·√v times its length. The solver is told the blocks,
    /// and v is the sum of the variances of a block's features.
    fn block_strength(&self) -> f64 {
        0.0
    }

    /// c, if every term is ½cw². Direct methods and rotations need that.
    fn ridge_strength(&self) -> Option<f64> {
        None
    }
}

/// A stretch of weights w on which a penalty's derivative is `slope` + `curvature`·w.
///
/// Beyond a bound, the piece is that one point, with an infinite slope.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Piece {
    /// The derivative, carried on to w = 0.
    pub slope: f64,
    /// The second derivative.
    pub curvature: f64,
    /// Where the piece starts.
    pub lower: f64,
    /// Where it ends.
    pub upper: f64,
}

impl Piece {
    /// ½·`curvature`·w², for every w.
    pub fn parabola(curvature: f64) -> Self {
        Self { slope: 0.0, curvature, lower: f64::NEG_INFINITY, upper: f64::INFINITY }
    }

    /// What lies past a `bound`: above it if `upward`, and else below.
    pub fn beyond(bound: f64, upward: bool) -> Self {
        let slope = if upward { f64::INFINITY } else { f64::NEG_INFINITY };
        Self { slope, curvature: 0.0, lower: bound, upper: bound }
    }

    /// The derivative at `weight`.
    #[inline]
    pub fn slope_at(self, weight: f64) -> f64 {
        self.slope + self.curvature * weight
    }
}
