//! One suite for every loss. A new loss adds a line to `every_loss_passes_the_suite`.

use approx::assert_relative_eq;
use risk_core::{
    Curvature, Gamma, HalfSquared, Huber, Logistic, Loss, NewtonLoss, Poisson, Softmax, Tweedie,
};
use risk_grad::{GradientCheck, GradientVerdict};

use crate::support::{normals, random};

fn evaluate(loss: &impl Loss, scores: &[f64], targets: &[f64]) -> (f64, Vec<f64>) {
    let mut slopes = vec![0.0; scores.len()];
    (loss.value_and_gradient(scores, targets, &mut slopes), slopes)
}

fn suite(loss: &impl NewtonLoss, all_targets: &[&[f64]]) {
    let agrees = |function: &dyn Fn(&[f64]) -> f64, at: &[f64], claimed: &[f64]| {
        assert_eq!(
            GradientCheck::default().run(function, at, claimed),
            Ok(GradientVerdict::Agrees),
            "at {at:?}"
        );
    };
    for (seed, targets) in (0..60).zip(all_targets.iter().cycle()) {
        assert_eq!(loss.check_targets(targets), Ok(()));
        let outputs = targets.len();
        let scores = (2.0 * normals(&mut random(seed), (1, outputs))).row(0).to_vec();
        let (value, slopes) = evaluate(loss, &scores, targets);
        agrees(&|z| evaluate(loss, z, targets).0, &scores, &slopes);

        let (mut gradients, mut values) = (vec![0.0; 3 * outputs], [0.0; 3]);
        loss.values_and_gradients(
            &scores.repeat(3),
            &targets.repeat(3),
            &mut gradients,
            &mut values,
        );
        assert_relative_eq!(
            &[&values[..], &gradients].concat()[..],
            &[vec![value; 3], slopes.repeat(3)].concat()[..],
            epsilon = 1e-14
        );

        let mut hessian = vec![0.0; outputs * outputs];
        loss.hessian(&scores, targets, &mut hessian);
        for (output, row) in hessian.chunks(outputs).enumerate() {
            agrees(&|z| evaluate(loss, z, targets).1[output], &scores, row);
            if let Curvature::AtMost(bound) = loss.curvature() {
                assert!(row.iter().map(|entry| entry.abs()).sum::<f64>() <= bound + 1e-12);
            }
        }
        // Fenchel–Young holds with equality at the gradient.
        let product: f64 = slopes.iter().zip(&scores).map(|(u, z)| u * z).sum();
        assert_relative_eq!(value + loss.conjugate(&slopes, targets), product, epsilon = 1e-10);

        for extreme in [-1000.0, 1000.0] {
            let (value, slopes) = evaluate(loss, &[&[extreme], &scores[1..]].concat(), targets);
            assert!(!value.is_nan() && slopes.iter().all(|slope| !slope.is_nan()));
        }
    }
}

#[test]
fn every_loss_passes_the_suite() {
    suite(&HalfSquared, &[&[1.5], &[-2.0, 0.25]]);
    suite(&Huber::new(0.8).unwrap(), &[&[1.5], &[-2.0, 0.25]]);
    suite(&Logistic, &[&[0.0], &[1.0], &[0.3]]);
    suite(&Softmax, &[&[0.0, 1.0], &[0.0, 0.0, 1.0, 0.0]]);
    suite(&Poisson, &[&[0.0], &[3.0], &[0.5, 12.0]]);
    suite(&Gamma, &[&[0.2], &[3.0], &[0.5, 1200.0]]);
    for power in [1.01, 1.3, 1.5, 1.99] {
        suite(&Tweedie::new(power).unwrap(), &[&[0.0], &[3.0], &[1e-3, 1200.0]]);
    }
}

#[test]
fn logits_of_a_thousand_are_exact() {
    assert_eq!(evaluate(&Logistic, &[1000.0], &[0.0]), (1000.0, vec![1.0]));
    assert_eq!(evaluate(&Logistic, &[-1000.0], &[0.0]), (0.0, vec![0.0]));
    assert_eq!(evaluate(&Logistic, &[-1000.0], &[1.0]), (1000.0, vec![-1.0]));
    assert_eq!(evaluate(&Softmax, &[1000.0, -1000.0], &[0.0, 1.0]), (2000.0, vec![1.0, -1.0]));
    assert_eq!(evaluate(&Poisson, &[-1000.0], &[2.0]), (2000.0, vec![-2.0]));
}
