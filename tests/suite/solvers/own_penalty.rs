//! A penalty that no solver has heard of.

use std::sync::Arc;

use ndarray::{Array1, Axis};
use risk_core::{Piece, SeparablePenalty};
use risk_fit::LossKind;
use risk_grad::Samples;
use risk_optim::Solver;

use crate::support::{largest, plain_loss, problem};

/// ½w² + c·|w|, with another c on each side of zero and for each feature.
#[derive(Debug)]
struct Lopsided;

fn slopes(feature: usize) -> (f64, f64) {
    (-0.2, 1.0 + (feature % 3) as f64)
}

impl SeparablePenalty for Lopsided {
    fn term(&self, feature: usize, weight: f64) -> f64 {
        self.piece(feature, weight, true).slope * weight + 0.5 * weight * weight
    }

    fn piece(&self, feature: usize, weight: f64, upward: bool) -> Piece {
        let (below, above) = slopes(feature);
        if weight > 0.0 || (weight == 0.0 && upward) {
            Piece { slope: above, lower: 0.0, ..Piece::parabola(1.0) }
        } else {
            Piece { slope: below, upper: 0.0, ..Piece::parabola(1.0) }
        }
    }
}

#[test]
fn it_is_solved_and_certified_by_every_method() {
    let lambda = 0.05;
    for (kind, shape) in [
        (LossKind::Squared, (60, 8)),
        (LossKind::Logistic, (60, 8)),
        (LossKind::Squared, (30, 420)),
        (LossKind::Logistic, (30, 420)),
    ] {
        let (x, y) = problem(3, shape, kind, 0.0);
        let solver = Solver {
            penalty: Arc::new(Lopsided),
            bias: false,
            standardize: false,
            ..Solver::default()
        };
        let samples = Samples::new(x.view(), y.view().insert_axis(Axis(1))).unwrap();
        let fit = solver.fit(&&*risk_core::LossSpec::from(kind).build(), &samples, lambda).unwrap();
        let weights = fit.model.weights().row(0).to_owned();

        // The optimum is the one point that a proximal step leaves where it is.
        let scores = x.dot(&weights).insert_axis(Axis(1));
        let row_slopes =
            Array1::from_shape_fn(shape.0, |row| plain_loss(kind, scores.row(row), y[row]).1[0]);
        let moved = &weights - row_slopes.dot(&x) / shape.0 as f64;
        let stepped = Array1::from_shape_fn(shape.1, |feature| {
            let (below, above) = slopes(feature);
            (moved[feature] - moved[feature].clamp(lambda * below, lambda * above)) / (1.0 + lambda)
        });
        assert!(largest(&(&stepped - &weights)) < 1e-6, "{kind:?}, {shape:?}");
        assert!(fit.gap_bound.unwrap() < 1e-9 && weights.iter().any(|&weight| weight < 0.0));
    }
}
