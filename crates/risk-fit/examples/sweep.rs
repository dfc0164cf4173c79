//! A lasso sweep on `ndarray` data.
#![allow(clippy::print_stdout)]

use ndarray::{Array2, array};
use risk_fit::{Dataset, FitError, Sweep};

fn main() -> Result<(), FitError> {
    let x = Array2::from_shape_fn((200, 3), |(row, column)| ((row * (column + 2)) as f64).sin());
    let noise = ndarray::Array1::from_shape_fn(200, |row| 0.1 * ((row * row) as f64).cos());
    let y = x.dot(&array![2.0, 0.0, -1.0]) + noise;

    let outcome = Sweep::lasso().folds(5).run(&Dataset::new(x, y)?)?;
    let model = outcome.model();
    println!("λ = {:.2e}, weights {:.3}", outcome.best.lambda, model.weights());
    println!("test error {:?}", outcome.test.as_ref().map(|scores| scores.error));
    println!("gap to the optimum at most {:?}", model.certificate().gap_bound);

    let predicted = model.predict(&array![[1.0, 1.0, 1.0]])?;
    assert!((predicted[[0, 0]] - 1.0).abs() < 0.05);
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
