//! The VJP chained through two layers, Z = tanh(XW₁ᵀ + b₁)W₂ᵀ + b₂, and checked.
#![allow(clippy::print_stdout)]

use ndarray::{Array2, array};
use risk_core::{HalfSquared, Reduction, empirical_risk, score_gradient};
use risk_grad::{Affine, GradError, GradientCheck, GradientVerdict};

/// The loss, and its gradient in the first layer's parameters.
fn backpropagate(
    layers: [&Affine; 2],
    x: &Array2<f64>,
    y: &Array2<f64>,
) -> Result<(f64, Affine), GradError> {
    let hidden = layers[0].forward(x.view())?.mapv(f64::tanh);
    let scores = layers[1].forward(hidden.view())?;
    let loss = empirical_risk(&HalfSquared, scores.view(), y.view(), Reduction::Mean)?;

    let upstream = score_gradient(&HalfSquared, scores.view(), y.view(), Reduction::Mean)?;
    let through_second = layers[1].vjp(hidden.view(), upstream.view())?.inputs;
    let through_tanh = through_second * (1.0 - hidden.pow2());
    let first = layers[0].vjp(x.view(), through_tanh.view())?;
    Ok((loss, Affine::new(first.weights.view(), first.bias.as_ref().map(|bias| bias.view()))?))
}

fn main() -> Result<(), GradError> {
    let (x, y) = (array![[1.0, 2.0], [-1.0, 0.5]], array![[1.0], [0.0]]);
    let first = Affine::new(array![[0.1, -0.2], [0.4, 0.3]].view(), Some(array![0.0, 0.1].view()))?;
    let second = Affine::new(array![[0.5, -1.0]].view(), Some(array![0.2].view()))?;
    let (loss, gradient) = backpropagate([&first, &second], &x, &y)?;

    let loss_at = |parameters: &[f64]| {
        let mut moved = first.clone();
        moved.parameters_mut().copy_from_slice(parameters);
        backpropagate([&moved, &second], &x, &y).map_or(f64::NAN, |(loss, _)| loss)
    };
    let verdict =
        GradientCheck::default().run(loss_at, first.parameters(), gradient.parameters())?;
    println!("loss {loss:.6}, ∂W₁ =\n{:.6}\n{verdict}", gradient.weights());
    assert_eq!(verdict, GradientVerdict::Agrees);
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
