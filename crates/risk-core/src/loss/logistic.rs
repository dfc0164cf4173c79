use super::{Curvature, Loss, NewtonLoss, entropy_term, write_diagonal};

/// ℓ(z, y) = ln(1 + eᶻ) − yz, from the logit z, for a target y between 0 and 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Logistic;

impl Logistic {
    /// The probability 1/(1 + e⁻ᶻ) of the positive class.
    pub fn probability(logit: f64) -> f64 {
        1.0 / (1.0 + (-logit).exp())
    }
}

impl Loss for Logistic {
    #[inline(always)]
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        let mut total = 0.0;
        for ((&z, y), slope) in scores.iter().zip(targets).zip(gradient) {
            // Work from the less likely class, so that nothing overflows or cancels.
            let (odds, surprise) = ((-z.abs()).exp(), f64::from(z.is_sign_positive()) - y);
            let (sum, likelier) = (1.0 + odds, (1.0 + odds).recip());
            *slope = surprise - (odds * likelier).copysign(z);
            // ln(1 + odds), with what the sum rounded away put back: as exact as `ln_1p`, and quicker.
            total += surprise * z + (sum.ln() + (odds - (sum - 1.0)) * likelier);
        }
        total
    }

    fn curvature(&self) -> Curvature {
        Curvature::AtMost(0.25)
    }
}

impl NewtonLoss for Logistic {
    fn hessian(&self, scores: &[f64], _: &[f64], hessian: &mut [f64]) {
        let odds = scores.iter().map(|z| (-z.abs()).exp());
        write_diagonal(hessian, odds.map(|odds| odds / (1.0 + odds).powi(2)));
    }

    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        dual.iter()
            .zip(targets)
            .map(|(u, y)| entropy_term(y + u) + entropy_term((1.0 - y) - u))
            .sum()
    }

    fn check_targets(&self, targets: &[f64]) -> Result<(), &'static str> {
        targets.iter().all(|y| (0.0..=1.0).contains(y)).then_some(()).ok_or("between 0 and 1")
    }

    fn link(&self, mean_targets: &mut [f64]) {
        mean_targets.iter_mut().for_each(|p| *p = (*p / (1.0 - *p)).ln());
    }
}
