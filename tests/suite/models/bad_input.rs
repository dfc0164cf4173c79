//! Bad input ends in a typed error, never a panic or a model.

use ndarray::{Array1, Array2, array};
use risk_core::{HalfSquared, L2};
use risk_fit::{Dataset, Estimator, FitError, LossKind, Sweep};
use risk_grad::{Affine, GradError, Objective, Samples};
use risk_optim::{Descent, Method, OptimError};

use crate::support::read;

fn refusal(loss: LossKind, text: &str) -> FitError {
    Estimator::new(loss).fit(&read(text, "y").unwrap().0, 0.0).unwrap_err()
}

#[test]
fn wrong_shapes_no_rows_and_nan() {
    let (x, y) = (array![[1.0], [2.0]], array![[1.0], [2.0]]);
    assert!(Dataset::new(x.view(), array![1.0]).is_err());
    assert!(Dataset::new(Array2::zeros((0, 2)), Array1::zeros(0)).is_err());
    assert!(Dataset::new(array![[f64::NAN], [1.0]], y.view()).is_err());
    assert!(matches!(
        Samples::new(x.view(), array![[1.0], [f64::INFINITY]].view()),
        Err(GradError::NotFinite { row: 1, .. })
    ));
    let objective =
        Objective::new(Samples::new(x.view(), y.view()).unwrap(), HalfSquared, L2::default());
    assert!(matches!(
        objective.value_and_gradient(&Affine::zeros(1, 3, true)),
        Err(GradError::Shape { .. })
    ));
    let model =
        Estimator::default().fit(&Dataset::new(x.view(), y.view()).unwrap(), 0.0).unwrap().model;
    assert!(
        model.predict(&array![[1.0, 2.0]]).is_err() && model.predict(&array![[f64::NAN]]).is_err()
    );
    assert!(
        model.predict_named(&[("x1", "text".into())]).is_err() && model.predict_named(&[]).is_err()
    );
}

#[test]
fn bad_settings() {
    let dataset = read("x,y\n1,2\n2,3\n4,4\n", "y").unwrap().0;
    for lambda in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(
            Estimator::default().fit(&dataset, lambda).unwrap_err().to_string().contains("lambda")
        );
    }
    assert!(Sweep::ridge().run(&dataset).unwrap_err().to_string().contains("too few rows"));
    assert!(Sweep::ridge().folds(2).test_share(0.0).lambdas([]).run(&dataset).is_err());
    let lasso = Estimator {
        l1_ratio: 1.0,
        descent: Some(Descent::new(Method::Sgd)),
        ..Estimator::default()
    };
    assert!(
        matches!(lasso.fit(&dataset, 0.1), Err(FitError::Setting(error)) if error.setting == "l1_ratio")
    );
}

#[test]
fn overflow_names_its_column() {
    assert!(
        matches!(refusal(LossKind::Squared, "x,y\n1e300,1\n-1e300,2\n"), FitError::ColumnOutOfRange(name) if name == "x")
    );
    assert!(
        matches!(refusal(LossKind::Poisson, "x,y\n1,1e300\n2,2\n"), FitError::ColumnOutOfRange(name) if name == "y")
    );
}

#[test]
fn no_finite_optimum_and_unsuitable_targets() {
    let is_separable = |error| matches!(error, FitError::Optim(OptimError::Separable));
    assert!(is_separable(refusal(LossKind::Logistic, "x,y\n1,0\n2,0\n3,1\n4,1\n")));
    assert!(
        is_separable(refusal(LossKind::Logistic, "x,y\n1,0\n2,0\n2,1\n4,1\n")),
        "touching classes"
    );
    assert!(is_separable(refusal(LossKind::Softmax, "x,y\n1,a\n2,b\n3,a\n4,b\n9,c\n")));
    assert!(is_separable(refusal(LossKind::Poisson, "x,y\n0,0\n0,0\n1,2\n1,3\n")));
    assert!(matches!(refusal(LossKind::Logistic, "x,y\n1,a\n2,a\n"), FitError::SingleClass { .. }));
    assert!(matches!(
        refusal(LossKind::Logistic, "x,y\n1,a\n2,b\n3,c\n"),
        FitError::NotBinary { classes: 3, .. }
    ));
    assert!(matches!(refusal(LossKind::Squared, "x,y\n1,a\n2,b\n"), FitError::TextTarget(_)));
    assert!(matches!(refusal(LossKind::Poisson, "x,y\n1,0\n2,0\n"), FitError::AllZeroCounts(_)));
    assert!(matches!(
        refusal(LossKind::Poisson, "x,y\n1,NA\n\n1,1\n2,-3\n"),
        FitError::UnsuitableTarget { place, .. } if place.line() == Some(5)
    ));
    let distinct: String = (0..50).map(|row| format!("{row},{row}.5\n")).collect();
    assert!(
        refusal(LossKind::Softmax, &format!("x,y\n{distinct}"))
            .to_string()
            .contains("too many distinct labels")
    );
}
