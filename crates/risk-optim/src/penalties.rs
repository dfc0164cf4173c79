//! An elastic-net penalty, spelt out for each standardised parameter.

use ndarray::ArrayView1;
use risk_core::ElasticNet;

/// P(θ) = Σ l1ⱼ|θⱼ| + ½ l2ⱼθⱼ². Both factors are zero for a bias.
#[derive(Debug, Clone)]
pub(crate) struct Penalties {
    pub(crate) l1: Vec<f64>,
    pub(crate) l2: Vec<f64>,
}

impl Penalties {
    /// For `outputs` rows of weights, each penalised after scaling by `units`, then `biases` biases.
    pub(crate) fn new(
        penalty: ElasticNet,
        units: ArrayView1<f64>,
        outputs: usize,
        biases: usize,
    ) -> Self {
        let spell = |factor: &dyn Fn(f64) -> f64| {
            let weights = (0..outputs).flat_map(|_| units.iter().map(|&unit| factor(unit)));
            weights.chain(std::iter::repeat_n(0.0, biases)).collect()
        };
        Self {
            l1: spell(&|unit| penalty.l1() * unit),
            l2: spell(&|unit| penalty.l2() * unit * unit),
        }
    }

    pub(crate) fn is_smooth(&self) -> bool {
        self.l1.iter().all(|&l1| l1 == 0.0)
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.is_smooth() && self.l2.iter().all(|&l2| l2 == 0.0)
    }

    fn terms<'a>(&'a self, theta: &'a [f64]) -> impl Iterator<Item = (f64, f64, f64)> + 'a {
        self.l1.iter().zip(&self.l2).zip(theta).map(|((&l1, &l2), &w)| (l1, l2, w))
    }

    pub(crate) fn value(&self, theta: &[f64]) -> f64 {
        self.terms(theta).map(|(l1, l2, w)| l1 * w.abs() + 0.5 * l2 * w * w).sum()
    }

    /// The slope of P(θ + t·`step`) in t, approached from below.
    pub(crate) fn slope(&self, theta: &[f64], step: &[f64], t: f64) -> f64 {
        let slopes = self.terms(theta).zip(step).map(|((l1, l2, start), &change)| {
            let w = start + t * change;
            let side = if w != 0.0 {
                w
            } else if t > 0.0 {
                -change
            } else {
                change
            };
            (l1.copysign(side) + l2 * w) * change
        });
        slopes.sum()
    }

    /// The scales t worth trying for a dual point whose gradient is known to within `rounding`:
    /// the largest that brings it within the L1 factors, and 1 if an L2 term allows it.
    pub(crate) fn dual_scales(&self, gradient: &[f64], rounding: f64) -> Vec<f64> {
        let excesses = self
            .l1
            .iter()
            .zip(gradient)
            .filter(|&(&l1, slope)| l1 > 0.0 && slope.abs() > l1 + rounding);
        let feasible =
            excesses.fold(1.0, |scale, (l1, slope)| (l1 / (slope.abs() - rounding)).min(scale));
        if feasible < 1.0 && self.l2.iter().any(|&l2| l2 > 0.0) {
            vec![1.0, feasible]
        } else {
            vec![feasible]
        }
    }

    /// The largest entry of the smallest subgradient of the objective: zero at the optimum.
    pub(crate) fn optimality_residual(&self, theta: &[f64], gradient: &[f64]) -> f64 {
        let residuals = self.terms(theta).zip(gradient).map(|((l1, l2, w), slope)| {
            if w == 0.0 { slope.abs() - l1 } else { (slope + l1.copysign(w) + l2 * w).abs() }
        });
        residuals.fold(0.0, f64::max)
    }

    /// The penalty's share of a duality gap: P(θ) + P*(−tg) + t⟨θ, g⟩ over the penalised parameters.
    ///
    /// Without an L2 term P* is 0 or infinite, so t must come from [`dual_scales`](Self::dual_scales).
    pub(crate) fn gap(&self, theta: &[f64], gradient: &[f64], t: f64, rounding: f64) -> f64 {
        let gaps = self.terms(theta).zip(gradient).map(|((l1, l2, w), slope)| {
            // −tg splits into a subgradient of the L1 term and a rest. Each part's gap is a
            // product of small numbers, not a difference of large ones.
            let subgradient = (-t * slope).clamp(-l1, l1);
            let rest = -t * slope - subgradient;
            let excess = ((rest - l2 * w).abs() - rounding).max(0.0);
            let quadratic = if l2 > 0.0 { excess * excess / (2.0 * l2) } else { 0.0 };
            (l1 - subgradient * w.signum()) * w.abs() + quadratic
        });
        gaps.sum()
    }
}
