//! Reading libsvm files, and serving the models fitted to them.

use ndarray::array;
use risk_data::{
    ColumnRoles, DataError, Dataset, FileError, Format, LineError, ReadOptions, Value,
};
use risk_fit::{Estimator, Model};

use crate::support::{input, read};

fn contents(text: &str) -> (Vec<u32>, ndarray::Array2<f64>, Vec<f64>) {
    let (dataset, reading) =
        Dataset::read(input(text), &ColumnRoles::default(), &ReadOptions::default()).unwrap();
    assert_eq!(reading.format, Format::Libsvm);
    let arrays = dataset.all().to_arrays().unwrap();
    (dataset.schema().sparse.clone(), arrays.x, arrays.y.column(0).to_vec())
}

#[test]
fn every_spelling_gives_the_same_rows() {
    let expected = (
        vec![1, 2, 3],
        array![[0.5, 0.0, 2.0], [0.0, 0.0, 0.0], [0.0, 0.0, -1e-3]],
        vec![1.0, -1.0, 2.5],
    );
    for text in [
        "1 1:0.5 3:2\n-1\n2.5 3:-0.001\n",
        "+1 1:.5 3:2.0 \r\n-1 \r\n\r\n2.5 3:-1e-3",
        "# made by hand\n1\t3:2\t1:0.5 # in any order\n-1\n  2.5  003:-0.001\n",
        "\u{feff}1 qid:7 1:0.5 3:02\r-1 qid:7\r2.5 qid:8 3:-0.001\r",
    ] {
        assert_eq!(contents(text), expected, "{text:?}");
    }
}

#[test]
fn indices_keep_their_names_however_far_apart() {
    let (indices, x, _) = contents("1 0:1 9000000:2\n2 77:3\n");
    assert_eq!((indices, x), (vec![0, 77, 9_000_000], array![[1.0, 0.0, 2.0], [0.0, 3.0, 0.0]]));
}

#[test]
fn a_malformed_line_is_named() {
    for (line, named) in [
        ("1 2:x", "2:x"),
        ("1 2", "\"2\""),
        ("1 2:", "2:"),
        ("1 -2:1", "-2:1"),
        ("1 2:1:3", "2:1:3"),
        ("1 2:inf", "2:inf"),
        ("1 2:1,5", "2:1,5"),
        ("1 2:1 5:1 2:3", "twice"),
        ("1 99999999999999999999999:1", "limit"),
        ("1,2 3:1", "1,2"),
    ] {
        let text = "1 1:0.5 2:1\n".repeat(30_000) + line;
        let error = read(text, "label").unwrap_err();
        assert!(
            matches!(error, DataError::Line(30_001, LineError::MalformedPair { .. }))
                && error.to_string().contains(named),
            "{error}"
        );
    }
}

#[test]
fn flags_for_other_formats_are_refused() {
    let text = "1 1:1\n2 2:1\n";
    let roles = ColumnRoles { ignore: vec!["1".into()], ..ColumnRoles::default() };
    let options = ReadOptions {
        format: Some(Format::Libsvm),
        delimiter: Some(b','),
        ..ReadOptions::default()
    };
    for result in [
        Dataset::read(input(text), &roles, &ReadOptions::default()),
        Dataset::read(input(text), &ColumnRoles::default(), &options),
    ] {
        assert!(matches!(result, Err(DataError::File(FileError::NotForFormat { .. }))));
    }
}

#[test]
fn a_saved_model_ignores_indices_that_training_never_saw() {
    // y = 1 + 2·x₁ − x₅₀₀, exactly.
    let (dataset, _) = read("3 1:1\n0 500:1\n1\n3 1:2 500:2\n", "label").unwrap();
    let model =
        Model::from_json(Estimator::default().fit(&dataset, 0.0).unwrap().model.to_json()).unwrap();
    assert_eq!(model.features(), ["1", "500"]);
    let mut predicted = Vec::new();
    let rows = input("0\n0 1:3 7:9 500:1 9000:5\n1:1\n");
    let collect = |prediction: &risk_fit::Prediction, _: risk_data::table::Kept| {
        predicted.push(prediction.values[0]);
        Ok::<(), risk_fit::FitError>(())
    };
    model.predict_table(rows, &[], &ReadOptions::default(), collect).unwrap();
    predicted.push(
        model
            .predict_named(&[("500", Value::Number(4.0)), ("6", Value::Number(1.0))])
            .unwrap()
            .values[0],
    );
    approx::assert_abs_diff_eq!(&predicted[..], &[1.0, 6.0, 3.0, -3.0][..], epsilon = 1e-12);
}
