//! A loss of your own, checked against finite differences and then minimised.
#![allow(clippy::print_stdout)]

use ndarray::array;
use risk_core::{L2, Loss};
use risk_grad::{Affine, GradientCheck, GradientVerdict, Objective, Samples};
use risk_optim::steppers::{Nesterov, Stepper};

/// ℓ = ln cosh(z − y): squared near zero, and linear far from it.
struct LogCosh;

impl Loss for LogCosh {
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        let error = scores[0] - targets[0];
        gradient[0] = error.tanh();
        error.cosh().ln()
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let loss_at = |scores: &[f64]| LogCosh.value_and_gradient(scores, &[1.0], &mut [0.0]);
    let mut claimed = [0.0];
    LogCosh.value_and_gradient(&[0.3], &[1.0], &mut claimed);
    let verdict = GradientCheck::default().run(loss_at, &[0.3], &claimed)?;
    println!("{verdict}");
    assert_eq!(verdict, GradientVerdict::Agrees);

    let (x, y) = (array![[-1.0], [0.0], [1.0]], array![[-1.0], [1.0], [3.0]]);
    let objective = Objective::new(Samples::new(x.view(), y.view())?, LogCosh, L2::default());
    let (mut model, mut stepper) = (Affine::zeros(1, 1, true), Nesterov::new(0.5, 0.5)?);
    for _ in 0..100 {
        let (_, gradient) = objective.value_and_gradient(&model)?;
        stepper.step(model.parameters_mut(), gradient.parameters())?;
    }
    let (weight, bias) = (model.weights()[[0, 0]], model.bias_of(0));
    println!("y = {weight:.6}x + {bias:.6}");
    assert!((weight - 2.0).abs() < 1e-9 && (bias - 1.0).abs() < 1e-9);
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
