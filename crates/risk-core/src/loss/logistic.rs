use super::traits::each_row;
use super::{
    Curvature, Description, Link, ListedLoss, Loss, LossKind, LossSpec, NewtonLoss, TargetKind,
    vectorised, write_diagonal,
};
use crate::elementary::{entropy_term, exp, ln};

/// ℓ(z, y) = ln(1 + eᶻ) − yz, from the logit z, for a target y between 0 and 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Logistic;

impl Logistic {
    /// The probability 1/(1 + e⁻ᶻ) of the positive class.
    pub fn probability(logit: f64) -> f64 {
        1.0 / (1.0 + (-logit).exp())
    }
}

/// The loss and its slope, from the `odds` of the less likely class, so that nothing overflows or cancels.
#[inline(always)]
pub(super) fn value_and_slope(z: f64, y: f64, odds: f64) -> (f64, f64) {
    let surprise = (0.5 + 0.5_f64.copysign(z)) - y;
    let sum = 1.0 + odds;
    let likelier = sum.recip();
    // ln(1 + odds), with what the sum rounded away put back: as exact as `ln_1p`, and quicker.
    let value = surprise * z + (ln(sum) + (odds - (sum - 1.0)) * likelier);
    (value, surprise - (odds * likelier).copysign(z))
}

impl Loss for Logistic {
    #[inline(always)]
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        let mut total = 0.0;
        for ((&z, &y), slope) in scores.iter().zip(targets).zip(gradient) {
            let value;
            (value, *slope) = value_and_slope(z, y, exp(-z.abs()));
            total += value;
        }
        total
    }

    /// Two loops overlap their rows better than one, whose steps would all wait for each other.
    fn values_and_gradients(
        &self,
        scores: &[f64],
        targets: &[f64],
        gradients: &mut [f64],
        values: &mut [f64],
    ) {
        if scores.len() != values.len() {
            return each_row(self, scores, targets, gradients, values);
        }
        vectorised(
            #[inline(always)]
            move || {
                for (odds, z) in gradients.iter_mut().zip(scores) {
                    *odds = exp(-z.abs());
                }
                for (((&z, &y), slope), value) in
                    scores.iter().zip(targets).zip(gradients).zip(values)
                {
                    (*value, *slope) = value_and_slope(z, y, *slope);
                }
            },
        );
    }

    fn curvature(&self) -> Curvature {
        Curvature::AtMost(0.25)
    }
}

impl NewtonLoss for Logistic {
    #[inline(always)]
    fn hessian(&self, scores: &[f64], _: &[f64], hessian: &mut [f64]) {
        let odds = scores.iter().map(|z| exp(-z.abs()));
        write_diagonal(hessian, odds.map(|odds| odds / (1.0 + odds).powi(2)));
    }

    #[inline(always)]
    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        let mut total = 0.0;
        for (u, y) in dual.iter().zip(targets) {
            total += entropy_term(y + u) + entropy_term((1.0 - y) - u);
        }
        total
    }

    fn check_targets(&self, targets: &[f64]) -> Result<(), &'static str> {
        targets.iter().all(|y| (0.0..=1.0).contains(y)).then_some(()).ok_or("between 0 and 1")
    }

    fn link(&self, mean_targets: &mut [f64]) {
        mean_targets.iter_mut().for_each(|p| *p = (*p / (1.0 - *p)).ln());
    }

    fn inverse_link(&self, scores: &mut Vec<f64>) {
        let logit = scores.first().copied().unwrap_or(0.0);
        scores.splice(.., [-logit, logit].map(Self::probability));
    }

    /// ℓ‴ = (1 − 2p)·ℓ″.
    fn curvature_decay(&self) -> Option<f64> {
        Some(1.0)
    }

    fn spec(&self) -> Option<LossSpec> {
        Some(LossKind::Logistic.into())
    }
}

impl ListedLoss for Logistic {
    const DESCRIPTION: Description = Description {
        name: "logistic",
        title: Some("logistic"),
        target: TargetKind::TwoClasses,
        link: Link::Logit,
        error_name: "log-loss",
        error_scale: 1.0,
        has_dispersion: false,
        parameters: &[],
    };

    fn from_spec(_: &LossSpec) -> Self {
        Self
    }
}
