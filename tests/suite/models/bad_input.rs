//! Bad input ends in a typed error, never a panic or a model.

use ndarray::{Array1, Array2, array};
use risk_core::{CoreError, HalfSquared, L2};
use risk_data::{CellError, ColumnError, DataError, SplitUnit};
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
    assert!(matches!(
        Dataset::new(x.view(), array![1.0]),
        Err(DataError::Shape { expected: 2, found: 1, .. })
    ));
    assert!(matches!(
        Dataset::new(Array2::zeros((0, 2)), Array1::zeros(0)),
        Err(DataError::NoRows)
    ));
    assert!(matches!(
        Dataset::new(array![[f64::NAN], [1.0]], y.view()),
        Err(DataError::NotFinite { array: "x", row: 0, column: 0 })
    ));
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
    assert!(matches!(
        model.predict(&array![[1.0, 2.0]]),
        Err(FitError::Optim(OptimError::Grad(GradError::Shape { expected: 1, found: 2, .. })))
    ));
    assert!(matches!(
        model.predict(&array![[f64::NAN]]),
        Err(FitError::Data(DataError::NotFinite { row: 0, column: 0, .. }))
    ));
    assert!(
        matches!(model.predict_named(&[("x1", "text".into())]), Err(FitError::Data(DataError::Cell(CellError::NotANumber { column, .. }))) if column == "x1")
    );
    assert!(
        matches!(model.predict_named(&[]), Err(FitError::Data(DataError::Column(ColumnError::UnknownColumns { names, .. }))) if names == ["x1"])
    );
}

#[test]
fn bad_settings() {
    let dataset = read("x,y\n1,2\n2,3\n4,4\n", "y").unwrap().0;
    for lambda in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(matches!(
            Estimator::default().fit(&dataset, lambda),
            Err(FitError::Optim(OptimError::Core(CoreError::InvalidSetting {
                name: "lambda",
                ..
            })))
        ));
    }
    assert!(matches!(
        Sweep::ridge().run(&dataset),
        Err(FitError::Data(DataError::TooFewToSplit { unit: SplitUnit::Rows, found: 3, .. }))
    ));
    assert!(matches!(
        Sweep::ridge().folds(2).test_share(0.0).lambdas([]).run(&dataset),
        Err(FitError::Data(DataError::InvalidSetting { name: "the lambdas", .. }))
    ));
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
        matches!(refusal(LossKind::Softmax, &format!("x,y\n{distinct}")), FitError::Data(DataError::Column(ColumnError::TooManyClasses(name))) if name == "y")
    );
}
