//! The two experiments, run as a learner runs them.

use std::fs::read_to_string;
use std::path::Path;
use std::process::Command;

fn run(arguments: &[&str], folder: &Path) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_experiments"))
        .args(arguments)
        .arg("--output")
        .arg(folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// With unit features, λ = 1 halves the weights, which adds ‖w‖²/4 = 1.27 to the noise's 0.25.
#[test]
fn the_lambda_sweep_has_the_errors_that_theory_expects() {
    let folder = tempfile::tempdir().unwrap();
    let printed = run(&["sweep-lambda", "--rows", "20000", "--repeats", "2"], folder.path());
    assert!(
        printed.contains("12000 training, 4000 validation and 4000 test rows")
            && printed.contains("Wins over 2 seeds")
    );
    let table = read_to_string(folder.path().join("results.csv")).unwrap();
    assert!(table.starts_with("lambda,train_mse,validation_mse"));
    let errors: Vec<f64> = table
        .lines()
        .skip(1)
        .map(|line| line.split(',').nth(2).unwrap().parse().unwrap())
        .collect();
    assert!(
        errors.len() == 5 && (errors[0] - 0.25).abs() < 0.02 && (errors[4] - 1.52).abs() < 0.1,
        "{errors:?}"
    );
    assert!(read_to_string(folder.path().join("results.svg")).unwrap().contains("<polyline"));
    assert!(
        run(&["sweep-lambda", "--noise", "0"], folder.path())
            .contains("Regularisation did not help")
    );
}

#[test]
fn the_convergence_table_shows_divergence_past_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    let printed = run(&["convergence", "--seeds", "1"], folder.path());
    assert!(printed.contains("1.100000   1.100000  diverges") && printed.contains("blew up"));
    for name in ["gd.svg", "sgd.svg"] {
        assert!(read_to_string(folder.path().join(name)).unwrap().contains("<polyline"));
    }
}
