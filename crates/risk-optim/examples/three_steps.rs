//! The first three steps of gradient descent on F(w) = ½(wx − y)² + ½λw², for any x, y, λ and η.
//!
//!     cargo run -p risk-optim --example three_steps -- 3 9 0.2 0.05
#![allow(clippy::print_stdout)]

use ndarray::array;
use risk_core::{HalfSquared, L2};
use risk_grad::{Affine, Objective, Samples};
use risk_optim::steppers::{GradientDescent, Stepper};
use risk_optim::{Descent, Landscape, Method};

type Error = Box<dyn std::error::Error>;

/// Prints the verdict and the steps, and returns the last weight.
fn three_steps([x, y, lambda, step_size]: [f64; 4]) -> Result<f64, Error> {
    let (x, y) = (array![[x]], array![[y]]);
    let objective =
        Objective::new(Samples::new(x.view(), y.view())?, HalfSquared, L2::new(lambda)?);
    let descent = Descent { step_size: Some(step_size), ..Descent::new(Method::GradientDescent) };
    let check = descent.check(Landscape::of(&objective, false)?)?;
    println!(
        "L = {:.6}; the verdict on η = {step_size} is: {:?}",
        check.landscape.smoothness.value,
        check.verdict()
    );

    let (mut model, mut stepper) = (Affine::zeros(1, 1, false), GradientDescent::new(step_size)?);
    for step in 1..=3 {
        let (value, gradient) = objective.value_and_gradient(&model)?;
        stepper.step(model.parameters_mut(), gradient.parameters())?;
        let (value, slope, weight) =
            (value.total(), gradient.parameters()[0], model.parameters()[0]);
        println!("step {step}: F = {value:.6} and F′ = {slope:.6}, so w becomes {weight:.6}");
    }
    Ok(model.parameters()[0])
}

fn main() -> Result<(), Error> {
    let given: Vec<f64> =
        std::env::args().skip(1).map(|word| word.parse()).collect::<Result<_, _>>()?;
    let numbers = if given.is_empty() { Ok([3.0, 9.0, 0.2, 0.05]) } else { given.try_into() };
    three_steps(numbers.map_err(|_| "give four numbers: x y λ η")?).map(drop)
}

#[test]
fn the_worked_example() {
    assert!((three_steps([3.0, 9.0, 0.2, 0.05]).unwrap() - 2.47266).abs() < 1e-12);
}
