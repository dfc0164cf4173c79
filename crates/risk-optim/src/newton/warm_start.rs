//! A start for the next λ of a smooth path, extrapolated from the optima before it.

use risk_grad::Affine;
use risk_grad::vector::add_scaled;

const FEWEST_POINTS: usize = 3;
pub(super) const MOST_POINTS: usize = 6;

/// A polynomial in λ/(λ + h), in which the optimum is linear along a direction of curvature h.
pub(super) struct WarmStart {
    curvature: f64,
    optima: Vec<(f64, Affine)>,
}

impl WarmStart {
    pub(super) fn new(curvature: f64) -> Self {
        Self { curvature, optima: Vec::new() }
    }

    pub(super) fn record(&mut self, lambda: f64, optimum: Affine) {
        let place = self.place(lambda);
        self.optima.retain(|&(known, _)| known != place);
        self.optima.insert(0, (place, optimum));
        self.optima.truncate(MOST_POINTS);
    }

    /// Lagrange's formula, through so many `points`.
    pub(super) fn at(&self, lambda: f64, points: usize) -> Option<Affine> {
        let (place, mut guess) =
            (self.place(lambda), self.optima.get(FEWEST_POINTS - 1)?.1.zeros_like());
        for (own, optimum) in self.optima.iter().take(points) {
            let others = self.optima.iter().take(points).filter(|(other, _)| other != own);
            let share = others.map(|(other, _)| (place - other) / (own - other)).product();
            add_scaled(guess.parameters_mut(), share, optimum.parameters());
        }
        Some(guess)
    }

    fn place(&self, lambda: f64) -> f64 {
        lambda / (lambda + self.curvature)
    }
}
