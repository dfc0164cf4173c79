use super::{
    Curvature, Description, Link, ListedLoss, Loss, LossKind, LossSpec, NewtonLoss, TargetKind,
    vectorised,
};
use crate::elementary::{entropy_term, exp, ln};

/// How far a sum of probabilities may be from 1 through rounding.
const SUM_TOLERANCE: f64 = 1e-12;

/// ℓ(z, y) = logsumexp(z) − y·z, with one output for each class and y one-hot.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Softmax;

impl Softmax {
    /// Writes the class probabilities of `scores` into `probabilities`.
    ///
    /// Returns the largest score, and logsumexp of the scores shifted by it.
    #[inline(always)]
    pub fn probabilities(scores: &[f64], probabilities: &mut [f64]) -> (f64, f64) {
        let largest = largest(scores);
        // Saved models predict through this, so its rounding must never change.
        probabilities.iter_mut().zip(scores).for_each(|(p, z)| *p = (z - largest).exp());
        let total: f64 = probabilities.iter().sum();
        probabilities.iter_mut().for_each(|p| *p *= total.recip());
        (largest, total.ln())
    }
}

/// Joins `values` eight at a time, which vectorises.
#[inline(always)]
fn joined(values: &[f64], start: f64, join: impl Fn(f64, f64) -> f64) -> f64 {
    let (eights, rest) = values.as_chunks::<8>();
    let mut all = rest.iter().fold(start, |all, &value| join(all, value));
    if let Some((&(mut lanes), later)) = eights.split_first() {
        for eight in later {
            lanes = std::array::from_fn(|lane| join(lanes[lane], eight[lane]));
        }
        let [a, b, c, d] = std::array::from_fn(|lane| join(lanes[lane], lanes[lane + 4]));
        all = join(all, join(join(a, c), join(b, d)));
    }
    all
}

#[inline(always)]
fn largest(scores: &[f64]) -> f64 {
    joined(scores, f64::NEG_INFINITY, |largest, z| if z > largest { z } else { largest })
}

#[inline(always)]
fn total(values: &[f64]) -> f64 {
    joined(values, 0.0, |total, value| total + value)
}

/// Writes each row's `scores` less their largest into `shifted`.
#[inline(always)]
fn shift_rows(scores: &[f64], classes: usize, shifted: &mut [f64]) {
    for (scores, shifted) in scores.chunks(classes).zip(shifted.chunks_mut(classes)) {
        let largest = largest(scores);
        shifted.iter_mut().zip(scores).for_each(|(shifted, z)| *shifted = z - largest);
    }
}

impl Loss for Softmax {
    #[inline(always)]
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        let (largest, mut total) = Self::probabilities(scores, gradient);
        for ((z, y), slope) in scores.iter().zip(targets).zip(gradient) {
            *slope -= y;
            total += y * (largest - z);
        }
        total
    }

    /// All rows' exponentials are taken in one loop, which is long enough to vectorise.
    fn values_and_gradients(
        &self,
        scores: &[f64],
        targets: &[f64],
        gradients: &mut [f64],
        values: &mut [f64],
    ) {
        let classes = scores.len().div_ceil(values.len().max(1)).max(1);
        let (mut products, mut totals) = (vec![0.0; scores.len()], vec![0.0; values.len()]);
        let (products, totals) = (&mut products[..], &mut totals[..]);
        vectorised(
            #[inline(always)]
            move || {
                shift_rows(scores, classes, gradients);
                for ((shifted, y), product) in gradients.iter_mut().zip(targets).zip(&mut *products)
                {
                    (*product, *shifted) = (y * *shifted, exp(*shifted));
                }
                let rows = gradients.chunks_mut(classes).zip(targets.chunks(classes));
                for ((odds, targets), sum) in rows.zip(&mut *totals) {
                    *sum = total(odds);
                    let share = sum.recip();
                    odds.iter_mut().zip(targets).for_each(|(odds, y)| *odds = *odds * share - y);
                }
                for (products, value) in products.chunks(classes).zip(&mut *values) {
                    *value = total(products);
                }
                values.iter_mut().zip(totals).for_each(|(value, sum)| *value = ln(*sum) - *value);
            },
        );
    }

    fn curvature(&self) -> Curvature {
        Curvature::AtMost(0.5)
    }
}

impl NewtonLoss for Softmax {
    /// diag(p) − ppᵀ.
    #[inline(always)]
    fn hessian(&self, scores: &[f64], _: &[f64], hessian: &mut [f64]) {
        let classes = scores.len();
        if classes == 0 || hessian.len() != classes * classes {
            return;
        }
        // The first row holds p until the others are done.
        let (p, rest) = hessian.split_at_mut(classes);
        Self::probabilities(scores, p);
        for (k, row) in (1..).zip(rest.chunks_exact_mut(classes)) {
            row.iter_mut().zip(&*p).for_each(|(entry, p_l)| *entry = -p[k] * p_l);
            row[k] += p[k];
        }
        let first = p[0];
        p.iter_mut().for_each(|entry| *entry *= -first);
        p[0] += first;
    }

    /// p(1 − p).
    fn diagonals(&self, scores: &[f64], _: &[f64], classes: usize, diagonals: &mut [f64]) {
        vectorised(
            #[inline(always)]
            move || {
                shift_rows(scores, classes.max(1), diagonals);
                diagonals.iter_mut().for_each(|shifted| *shifted = exp(*shifted));
                for odds in diagonals.chunks_mut(classes.max(1)) {
                    let share = total(odds).recip();
                    odds.iter_mut().for_each(|odds| *odds *= share * (1.0 - *odds * share));
                }
            },
        );
    }

    #[inline(always)]
    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        if dual.iter().sum::<f64>().abs() > SUM_TOLERANCE {
            return f64::INFINITY;
        }
        dual.iter().zip(targets).map(|(u, y)| entropy_term(y + u)).sum()
    }

    /// As for the values, one long loop takes all the logarithms.
    fn conjugates(&self, duals: &[f64], targets: &[f64], values: &mut [f64]) {
        let classes = duals.len().div_ceil(values.len().max(1)).max(1);
        let mut terms = duals.to_vec();
        let unsummed = &mut terms;
        vectorised(
            #[inline(always)]
            move || {
                for (term, y) in unsummed.iter_mut().zip(targets) {
                    *term = entropy_term(y + *term);
                }
            },
        );
        for ((dual, terms), value) in duals.chunks(classes).zip(terms.chunks(classes)).zip(values) {
            let is_feasible = dual.iter().sum::<f64>().abs() <= SUM_TOLERANCE;
            *value = if is_feasible { terms.iter().sum() } else { f64::INFINITY };
        }
    }

    fn check_targets(&self, targets: &[f64]) -> Result<(), &'static str> {
        let sums_to_one = (targets.iter().sum::<f64>() - 1.0).abs() <= SUM_TOLERANCE;
        let is_distribution = targets.len() > 1 && sums_to_one && targets.iter().all(|&y| y >= 0.0);
        is_distribution.then_some(()).ok_or("one-hot, with a column for each class")
    }

    fn link(&self, mean_targets: &mut [f64]) {
        let centre = mean_targets.iter().map(|p| p.ln()).sum::<f64>() / mean_targets.len() as f64;
        mean_targets.iter_mut().for_each(|p| *p = p.ln() - centre);
    }

    fn inverse_link(&self, scores: &mut Vec<f64>) {
        Self::probabilities(&scores.clone(), scores);
    }

    fn is_shift_invariant(&self) -> bool {
        true
    }

    fn spec(&self) -> Option<LossSpec> {
        Some(LossKind::Softmax.into())
    }
}

impl ListedLoss for Softmax {
    const DESCRIPTION: Description = Description {
        name: "softmax",
        title: Some("softmax"),
        target: TargetKind::Classes,
        link: Link::Softmax,
        error_name: "log-loss",
        error_scale: 1.0,
        has_dispersion: false,
        parameters: &[],
    };

    fn from_spec(_: &LossSpec) -> Self {
        Self
    }
}
