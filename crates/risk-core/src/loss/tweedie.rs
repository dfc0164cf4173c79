use super::{
    Description, Link, ListedLoss, Loss, LossKind, LossSpec, NewtonLoss, Parameter, TargetKind,
    vectorised, write_diagonal,
};
use crate::CoreError;
use crate::elementary::{entropy_term, exp, ln};

/// Newton's method on a slope needs about three steps. Powers near 1 or 2 can need dozens.
const MOST_STEPS: usize = 200;

/// ℓ(z, y) = e^(az)/a + y·e^(−bz)/b, with a = 2 − p and b = p − 1, from the log mean z.
///
/// It suits totals y ≥ 0 that are often exactly zero. Its power p lies between Poisson's 1 and gamma's 2.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tweedie {
    power: f64,
}

impl Tweedie {
    /// p.
    pub const POWER: Parameter = Parameter {
        name: "tweedie_power",
        label: "power",
        help: "The variance grows as the mean to this power, between 1 and 2 [default: 1.5]",
        expected: "above 1 and below 2 (1 is the Poisson loss, and 2 the gamma)",
        is_valid: |power| 1.0 < power && power < 2.0,
        default: 1.5,
        is_estimated: false,
    };

    /// The loss for a variance that grows as the mean to this `power`.
    ///
    /// # Errors
    /// [`CoreError::InvalidSetting`] unless 1 < `power` < 2.
    pub fn new(power: f64) -> Result<Self, CoreError> {
        Ok(Self { power: Self::POWER.check(power)? })
    }

    /// a and b.
    #[inline(always)]
    fn exponents(&self) -> (f64, f64) {
        (2.0 - self.power, self.power - 1.0)
    }

    /// e^(az) and y·e^(−bz). The slope is their difference.
    #[inline(always)]
    fn terms(&self, z: f64, y: f64) -> (f64, f64) {
        let (a, b) = self.exponents();
        // Zero times an overflow must be zero.
        (exp(a * z), if y > 0.0 { y * exp(-b * z) } else { 0.0 })
    }

    /// Newton's step from `z` towards the score at which the slope is `u`, for y > 0.
    ///
    /// With the two sides of e^(az) = u + y·e^(−bz) arranged to be positive, the difference of their
    /// logarithms rises with z and bends one way only, so the steps converge from anywhere.
    #[inline(always)]
    fn step_to_slope(&self, z: f64, u: f64, y: f64) -> f64 {
        let (a, b) = self.exponents();
        let (rising, falling) = self.terms(z, y);
        let (left, right) = (rising + (-u).max(0.0), falling + u.max(0.0));
        ln(right / left) / (a * rising / left + b * falling / right)
    }

    /// Replaces each slope u of `duals` by ℓ*(u), for `targets` above zero. The rows take their
    /// steps together, so that they fill vectors.
    #[inline(always)]
    fn conjugate_positives(&self, duals: &mut [f64], targets: &[f64]) {
        let (a, b) = self.exponents();
        let mut scores = targets.to_vec();
        for score in &mut scores {
            *score = ln(*score);
        }
        for _ in 0..MOST_STEPS {
            let mut unsettled = 0;
            for ((z, &u), &y) in scores.iter_mut().zip(&*duals).zip(targets) {
                let step = self.step_to_slope(*z, u, y);
                *z += step;
                // The next step would be about the square of this, and the conjugate errs by the square of that.
                unsettled += usize::from(step.abs() >= 1e-5);
            }
            if unsettled == 0 {
                break;
            }
        }
        for ((u, &z), &y) in duals.iter_mut().zip(&scores).zip(targets) {
            let (rising, falling) = self.terms(z, y);
            let value = *u * z - rising / a - falling / b;
            *u = if value.is_nan() { f64::INFINITY } else { value };
        }
    }

    /// Writes ℓ*(u) for each of `duals` and its one target.
    fn conjugate_each(&self, duals: &[f64], targets: &[f64], values: &mut [f64]) {
        let positive: Vec<usize> = (0..targets.len()).filter(|&row| targets[row] > 0.0).collect();
        let [mut found, amounts] =
            [duals, targets].map(|all| positive.iter().map(|&row| all[row]).collect::<Vec<f64>>());
        vectorised(
            #[inline(always)]
            || {
                for (value, &u) in values.iter_mut().zip(duals) {
                    *value = (entropy_term(u) - u) / self.exponents().0;
                }
                self.conjugate_positives(&mut found, &amounts);
            },
        );
        positive.into_iter().zip(found).for_each(|(row, value)| values[row] = value);
    }
}

impl Loss for Tweedie {
    #[inline(always)]
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        let (a, b) = self.exponents();
        let mut total = 0.0;
        for ((&z, &y), slope) in scores.iter().zip(targets).zip(gradient) {
            let (rising, falling) = self.terms(z, y);
            *slope = rising - falling;
            total += rising * a.recip() + falling * b.recip();
        }
        total
    }
}

impl NewtonLoss for Tweedie {
    #[inline(always)]
    fn hessian(&self, scores: &[f64], targets: &[f64], hessian: &mut [f64]) {
        let (a, b) = self.exponents();
        let terms = scores.iter().zip(targets).map(|(&z, &y)| self.terms(z, y));
        write_diagonal(hessian, terms.map(|(rising, falling)| a * rising + b * falling));
    }

    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        let mut values = vec![0.0; dual.len()];
        self.conjugate_each(dual, targets, &mut values);
        values.iter().sum()
    }

    fn conjugates(&self, duals: &[f64], targets: &[f64], values: &mut [f64]) {
        if values.len() == duals.len() {
            return self.conjugate_each(duals, targets, values);
        }
        let outputs = (duals.len() / values.len().max(1)).max(1);
        let mut each = vec![0.0; duals.len()];
        self.conjugate_each(duals, targets, &mut each);
        for (value, own) in values.iter_mut().zip(each.chunks(outputs)) {
            *value = own.iter().sum();
        }
    }

    fn check_targets(&self, targets: &[f64]) -> Result<(), &'static str> {
        let is_valid = |&y: &f64| y == 0.0 || y >= f64::MIN_POSITIVE;
        targets.iter().all(is_valid).then_some(()).ok_or("amounts that are never negative")
    }

    fn link(&self, mean_targets: &mut [f64]) {
        mean_targets.iter_mut().for_each(|mean| *mean = mean.ln());
    }

    fn inverse_link(&self, scores: &mut Vec<f64>) {
        scores.iter_mut().for_each(|score| *score = score.exp());
    }

    fn variance_power(&self) -> Option<f64> {
        Some(self.power)
    }

    fn spec(&self) -> Option<LossSpec> {
        LossSpec::from(LossKind::Tweedie).with(&Self::POWER, self.power).ok()
    }
}

impl ListedLoss for Tweedie {
    const DESCRIPTION: Description = Description {
        name: "tweedie",
        title: Some("Tweedie"),
        target: TargetKind::Numbers,
        link: Link::Log,
        error_name: "deviance",
        error_scale: 2.0,
        has_dispersion: true,
        parameters: &[Self::POWER],
    };

    fn from_spec(spec: &LossSpec) -> Self {
        Self { power: spec.get(&Self::POWER).unwrap_or(Self::POWER.default) }
    }
}
