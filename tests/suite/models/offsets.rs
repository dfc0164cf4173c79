//! Offsets and exposures, from the table to the prediction.

use approx::assert_relative_eq;
use ndarray::{Array1, array};
use risk_data::{ColumnRoles, Input, Offset, OffsetKind, Pick, ReadOptions, TermRequest, Value};
use risk_fit::{Dataset, Estimator, FitError, LossKind, Model, Sweep};
use risk_optim::{Descent, Method, Verdict};

use crate::support::{in_workspace, input, largest, predictions, problem, read_with, table};

fn exposed() -> ColumnRoles {
    ColumnRoles {
        offset: Some(Offset { column: "years".to_owned(), kind: OffsetKind::Exposure }),
        ..ColumnRoles::target("y")
    }
}

const CLAIMS: &str = "area,years,y\nA,1,1\nA,3,1\nB,0.5,2\nB,1.5,4\n";

#[test]
fn a_level_gets_its_claims_over_its_exposure_and_the_baseline_keeps_the_exposure() {
    let dataset = read_with(CLAIMS, &exposed()).unwrap();
    let model = Estimator::new(LossKind::Poisson).fit(&dataset, 0.0).unwrap().model;
    let model = Model::from_json(model.to_json()).unwrap();
    assert_relative_eq!(
        &predictions(&model, "years,area\n2,A\n10,B\n").unwrap()[..],
        &[1.0, 30.0][..],
        epsilon = 1e-5
    );
    let named = model.predict_named(&[("area", Value::Text("B")), ("years", Value::Number(2.0))]);
    assert_relative_eq!(named.unwrap().values[0], 6.0, epsilon = 1e-5);
    let mut predicted = 0.0;
    model
        .predict_each(risk_fit::Features::Dense(array![[1.0, 0.0]].view()), Some(&[4.0]), |found| {
            predicted = found.values[0]
        })
        .unwrap();
    assert_relative_eq!(predicted, 2.0, epsilon = 1e-5);
    assert!(matches!(model.predict(&array![[1.0, 0.0]]), Err(FitError::OtherOffset(_))));

    // The bias alone gives the overall rate, 8 claims in 6 years.
    let deviance =
        |(years, claims): (f64, f64)| 2.0 * claims * (claims / (years * 8.0 / 6.0)).ln() / 4.0;
    let expected: f64 = [(1.0, 1.0), (3.0, 1.0), (0.5, 2.0), (1.5, 4.0)].map(deviance).iter().sum();
    let scores = model.score_table(input(CLAIMS), None, &ReadOptions::default()).unwrap().scores;
    assert_relative_eq!(scores.baseline_error.value, expected, epsilon = 1e-9);
    assert_relative_eq!(
        model.score(&dataset).unwrap().error.value,
        scores.error.value,
        epsilon = 1e-12
    );
}

#[test]
fn gamma_and_tweedie_give_a_level_its_total_over_its_exposure() {
    // The offset alone would give A a rate of 0.58 under Tweedie, and 0.67 under gamma.
    let dataset = read_with(CLAIMS, &exposed()).unwrap();
    for loss in [LossKind::Tweedie, LossKind::Gamma] {
        for descent in [None, Some(Descent::new(Method::GradientDescent))] {
            let model =
                Estimator { descent, ..Estimator::new(loss) }.fit(&dataset, 0.0).unwrap().model;
            let rates = predictions(&model, "years,area\n1,A\n1,B\n").unwrap();
            assert_relative_eq!(&rates[..], &[0.5, 3.0][..], max_relative = 1e-4);
        }
    }
}

#[test]
fn every_deviance_is_that_of_the_rate_weighted_by_its_exposure() {
    let rows = [(1.0_f64, 1.0), (3.0, 1.0), (0.5, 2.0), (1.5, 4.0)];
    let deviance = |rate: f64, (years, cost): (f64, f64)| {
        2.0 * years * (cost / years / rate - 1.0 - (cost / years / rate).ln())
    };
    let dataset = read_with(CLAIMS, &exposed()).unwrap();
    let model = Estimator::new(LossKind::Gamma).fit(&dataset, 0.1).unwrap().model;
    let model = Model::from_json(model.to_json()).unwrap();
    let expected = rows.map(|row| deviance(8.0 / 6.0, row)).iter().sum::<f64>() / 4.0;
    assert_relative_eq!(
        model.score(&dataset).unwrap().baseline_error.value,
        expected,
        epsilon = 1e-7
    );

    // Each fold is scored by the other's rate: 3 in 1.5 years, and 5 in 4.5.
    let folded = "area,years,y,fold\nA,1,1,0\nA,3,1,1\nB,0.5,2,0\nB,1.5,4,1\n";
    let dataset = read_with(folded, &ColumnRoles { fold: Some("fold".to_owned()), ..exposed() });
    let outcome = Sweep::new(Estimator::new(LossKind::Gamma)).lambdas([1.0]).run(&dataset.unwrap());
    let rates = [5.0 / 4.5, 2.0, 5.0 / 4.5, 2.0];
    let expected = (0..4).map(|row| deviance(rates[row], rows[row])).sum::<f64>() / 4.0;
    assert_relative_eq!(outcome.unwrap().bias_only.value, expected, epsilon = 1e-7);
}

#[test]
fn a_model_of_format_2_keeps_the_deviance_of_its_offset() {
    let path = |name: &str| in_workspace(&format!("tests/fixtures/version-2/{name}"));
    let model = Model::load(path("gamma.json")).unwrap();
    let rows = Input::open(path("rows.csv")).unwrap();
    let scores = model.score_table(rows, None, &ReadOptions::default()).unwrap().scores;
    // As release 0.2.0 printed it.
    assert_relative_eq!(scores.error.value, 2048.16639434361, max_relative = 1e-12);
}

#[test]
fn rows_with_no_exposure_are_left_out_unless_they_have_a_claim() {
    let text = format!("{CLAIMS}A,0,0\nB,0,0\n");
    let (dataset, reading) =
        Dataset::read(input(text.clone()), &exposed(), &ReadOptions::default()).unwrap();
    assert_eq!(
        (dataset.rows(), reading.rows_without_exposure, reading.rows_without_weight),
        (4, 2, 0)
    );
    let model = Estimator::new(LossKind::Poisson).fit(&dataset, 0.1).unwrap().model;
    let evaluate = |text: &str| model.score_table(input(text), None, &ReadOptions::default());
    assert_eq!(evaluate(&text).unwrap().rows_without_exposure, 2);
    assert_eq!(predictions(&model, &text).unwrap()[4..], [0.0; 2]);

    let text = text + "A,0,1\nA,1,1\nB,0,2\nB,-1,0\n";
    for message in [
        read_with(text.clone(), &exposed()).unwrap_err().to_string(),
        evaluate(&text).unwrap_err().to_string(),
    ] {
        assert!(message.contains("line 8") && message.contains("3 rows"), "{message}");
    }
}

#[test]
fn a_bad_exposure_names_its_line() {
    let model = Estimator::new(LossKind::Poisson)
        .fit(&read_with(CLAIMS, &exposed()).unwrap(), 0.1)
        .unwrap()
        .model;
    for cell in ["-1", "", "NA", "soon"] {
        let text = format!("{CLAIMS}A,{cell},1\n");
        for message in [
            read_with(text.clone(), &exposed()).unwrap_err().to_string(),
            predictions(&model, &text).unwrap_err().to_string(),
        ] {
            assert!(message.contains("line 6") && message.contains("years"), "{message}");
        }
    }
    assert!(
        read_with(format!("{CLAIMS}A,0,\n"), &exposed()).is_ok(),
        "a row with no target is not used"
    );
    assert!(predictions(&model, "area\nA\n").unwrap_err().to_string().contains("years"));
    assert!(Estimator::default().fit(&read_with(CLAIMS, &exposed()).unwrap(), 0.1).is_err());
}

#[test]
fn for_a_loss_of_errors_an_offset_is_a_change_of_target() {
    for (seed, loss) in (0..6).zip([LossKind::Squared, LossKind::Huber].into_iter().cycle()) {
        let (x, y) =
            problem(seed, [(90, 4), (40, 450), (30_000, 30)][seed as usize / 2], loss, 1.0);
        let offsets = Array1::from_shape_fn(y.len(), |row| 1000.0 * (row as f64).sin());
        let folds: Vec<usize> = (0..y.len()).map(|row| row % 3).collect();
        let plain = Dataset::new(x.view(), y.view()).unwrap().with_folds(&folds).unwrap();
        let moved = Dataset::new(x.view(), &y + &offsets)
            .unwrap()
            .with_offsets(OffsetKind::Offset, &offsets.to_vec())
            .unwrap()
            .with_folds(&folds)
            .unwrap();
        for l1_ratio in [0.0, 1.0] {
            let sweep =
                Sweep::new(Estimator { l1_ratio, ..Estimator::new(loss) }).lambdas([0.3, 0.1]);
            let [plain, moved] = [&plain, &moved].map(|dataset| sweep.run(dataset).unwrap());
            assert_relative_eq!(
                plain.best.validation_error.value,
                moved.best.validation_error.value,
                max_relative = 1e-5
            );
            assert_relative_eq!(plain.bias_only.value, moved.bias_only.value, max_relative = 1e-5);
            let [plain, moved] =
                [plain, moved].map(|outcome| outcome.model().standardised_weights());
            assert!(largest(&(&plain - &moved)) <= 1e-5 * largest(&plain), "seed {seed}");
        }
    }
}

#[test]
fn descent_follows_an_offset_and_stays_unproven_without_a_smoothness_constant() {
    for loss in [LossKind::Squared, LossKind::Poisson, LossKind::Gamma, LossKind::Tweedie] {
        let (x, y) = problem(1, (200, 3), loss, 0.0);
        let offsets: Vec<f64> = (0..200).map(|row| 0.5 + 0.3 * f64::from(row).sin()).collect();
        let dataset =
            Dataset::new(x, y).unwrap().with_offsets(OffsetKind::Offset, &offsets).unwrap();
        let exact = Estimator::new(loss).fit(&dataset, 0.1).unwrap().model;
        let sgd = Descent { decay: true, ..Descent::new(Method::Sgd) };
        for (descent, tolerance) in [(Descent::new(Method::GradientDescent), 1e-4), (sgd, 0.1)] {
            let estimator = Estimator { descent: Some(descent), ..Estimator::new(loss) };
            let model = estimator.fit(&dataset, 0.1).unwrap().model;
            assert!((model.bias()[0] - exact.bias()[0]).abs() < tolerance, "{loss:?}");
            assert_eq!(
                estimator.check(&dataset, 0.1).unwrap().verdict() == Verdict::Unproven,
                loss != LossKind::Squared
            );
        }
    }
}

#[test]
fn no_curve_is_found_for_what_the_exposure_explains() {
    let text = table("x,years,y", 3000, |row| {
        let x = (row as f64 * 0.618_034).fract();
        let years = 0.2 + 20.0 * (x - 0.5) * (x - 0.5);
        format!("{x},{years},{}", (3.0 * years + (row as f64 * 0.414_214).fract()).floor())
    });
    let request =
        TermRequest { smooth: Pick { named: Vec::new(), auto: true }, ..TermRequest::default() };
    let curves = |roles: ColumnRoles| {
        let dataset =
            read_with(text.clone(), &ColumnRoles { features: Some(vec!["x".to_owned()]), ..roles });
        let dataset = dataset.unwrap().with_terms(request.clone()).unwrap();
        Estimator::new(LossKind::Poisson).fit(&dataset, 1e-3).unwrap().model.term_features().len()
    };
    assert!(curves(exposed()) == 0 && curves(ColumnRoles::target("y")) > 0);
}
