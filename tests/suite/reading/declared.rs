//! A declared type is believed, and a model refuses rows on another scale.

use std::sync::Arc;

use approx::assert_abs_diff_eq;
use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, BinaryArray, Date32Array, DictionaryArray, DurationMillisecondArray,
    FixedSizeBinaryArray, Float64Array, Int32Array, ListArray, RecordBatch, RunArray, StringArray,
    Time32MillisecondArray, TimestampNanosecondArray, UInt64Array,
};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::basic::Compression;
use parquet::data_type::{DoubleType, Int96, Int96Type};
use parquet::file::writer::SerializedFileWriter;
use risk_data::table::Kept;
use risk_data::{
    ColumnError, ColumnRoles, DataError, Dataset, FileError, ParquetWriter, ReadOptions,
};
use risk_fit::{Estimator, FitError, Model, Prediction};

use crate::reading::sources::as_parquet;
use crate::support::{input, model, predictions, read, read_with, table};

const ROWS: usize = 60;

/// These `columns`, before an `x` and a `y`.
fn parquet(columns: Vec<(&str, ArrayRef)>) -> Vec<u8> {
    let numbers = |period: usize| {
        Arc::new(Float64Array::from_iter_values((0..ROWS).map(|row| (row % period) as f64)))
            as ArrayRef
    };
    let columns = columns.into_iter().chain([("x", numbers(7)), ("y", numbers(11))]);
    as_parquet(&RecordBatch::try_from_iter(columns).unwrap(), Compression::SNAPPY)
}

fn strings(spelt: impl Fn(usize) -> String) -> ArrayRef {
    Arc::new(StringArray::from_iter_values((0..ROWS).map(spelt)))
}

/// The features that one column gives.
fn features(name: &str, column: ArrayRef) -> Vec<String> {
    let options = ReadOptions { missing: vec!["1900-01-01".to_owned()], ..ReadOptions::default() };
    let (dataset, _) =
        Dataset::read(input(parquet(vec![(name, column)])), &ColumnRoles::target("y"), &options)
            .unwrap();
    let model = Estimator::default().fit(&dataset, 0.1).unwrap().model;
    model.features().iter().filter(|feature| *feature != "x").cloned().collect()
}

#[test]
fn a_type_rules_over_a_name_and_over_looks() {
    assert_eq!(
        features("part", strings(|row| ["1.1", "1.10"][row % 2].to_owned())),
        ["part=1.1", "part=1.10"]
    );
    assert_eq!(features("cost", strings(|row| (row * row).to_string())), ["cost"]);
    assert_eq!(features("cost", strings(|row| (1000 + row).to_string())), [""; 0]);
    let floats = || {
        Arc::new(Float64Array::from_iter_values((0..ROWS).map(|row| 44_000.0 + (row % 3) as f64)))
    };
    assert_eq!(
        [features("store_id", floats()), features("date", floats())],
        [["store_id"], ["date"]]
    );
    let keys = Int32Array::from_iter_values((0..ROWS as i32).map(|row| row % 2));
    let category =
        DictionaryArray::new(keys, Arc::new(StringArray::from(vec!["12 kg", "2021-01-01"])));
    assert_eq!(features("kind", Arc::new(category)), ["kind=12 kg", "kind=2021-01-01"]);
    assert_eq!(
        features("__index_level_0__", Arc::new(Int32Array::from_iter_values(0..ROWS as i32))),
        [""; 0]
    );
    // 1900-01-01, 9999-12-31 and infinity, beside two real dates.
    for missing in [-25_567, 2_932_896, i32::MAX] {
        let days =
            Date32Array::from_iter_values((0..ROWS).map(|row| [19_000, 19_001, missing][row % 3]));
        assert_eq!(features("until", Arc::new(days)), ["until", "until:missing"]);
    }
}

#[test]
fn uuids_and_runs_are_levels() {
    let uuids =
        FixedSizeBinaryArray::try_from_iter((0..ROWS).map(|row| [0xa0 + (row % 2) as u8; 16]))
            .unwrap();
    assert_eq!(features("key", Arc::new(uuids))[1], "key=a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1");
    let runs: RunArray<Int32Type> = (0..ROWS).map(|row| ["p", "q"][row / 30]).collect();
    let y = Float64Array::from_iter_values((0..ROWS).map(|row| row as f64));
    let batch =
        RecordBatch::try_from_iter([("kind", Arc::new(runs) as ArrayRef), ("y", Arc::new(y))])
            .unwrap();
    let whole = risk_data::Input::from_batches(batch.schema(), vec![batch]);
    let (dataset, _) =
        Dataset::read(whole, &ColumnRoles::target("y"), &ReadOptions::default()).unwrap();
    assert_eq!(dataset.schema().columns[0].levels, Some(vec!["p".to_owned(), "q".to_owned()]));
}

fn keeping(bytes: Vec<u8>, names: &[&str], mut visit: impl FnMut(&Prediction, Kept) + Send) {
    let visit = |prediction: &Prediction, kept: Kept| {
        visit(prediction, kept);
        Ok::<(), FitError>(())
    };
    model("x,y\n0,0\n1,1\n")
        .predict_table(input(bytes), names, &ReadOptions::default(), visit)
        .unwrap();
}

#[test]
fn kept_cells_have_every_digit_in_text_and_their_types_in_parquet() {
    let each = || 1..=ROWS as i64;
    let columns: Vec<(&str, ArrayRef)> = vec![
        (
            "at",
            Arc::new(
                TimestampNanosecondArray::from_iter_values(each()).with_timezone("Asia/Tokyo"),
            ),
        ),
        ("time", Arc::new(Time32MillisecondArray::from_iter_values(1..=ROWS as i32))),
        (
            "wait",
            Arc::new(DurationMillisecondArray::from_iter_values(each().map(|row| -1500 * row))),
        ),
        ("id", Arc::new(UInt64Array::from_iter_values(each().map(|row| u64::MAX - row as u64)))),
        ("key", Arc::new(BinaryArray::from_iter_values(each().map(|row| [0xff, row as u8])))),
        ("name", strings(|row| format!(" n{}", row % 2))),
    ];
    let (names, arrays): (Vec<&str>, Vec<ArrayRef>) = columns.iter().cloned().unzip();
    let mut cells = Vec::new();
    keeping(parquet(columns.clone()), &names, |_, kept| cells.extend(kept.map(String::from)));
    assert_eq!(
        cells[..6],
        [
            "1970-01-01T09:00:00.000000001+09:00",
            "00:00:00.001",
            "-1.5",
            "18446744073709551614",
            "0xff01",
            " n0"
        ]
    );

    let mut output = Vec::new();
    let mut writer = ParquetWriter::new(
        &mut output,
        names.iter().chain(&["p"]).map(|&name| name.to_owned()).collect(),
        |column| column < 6,
    );
    keeping(parquet(columns), &names, |prediction, kept| {
        writer.write_row(kept, |add| add(prediction.values[0].into())).unwrap()
    });
    writer.finish().unwrap();
    let written = ParquetRecordBatchReader::try_new(bytes::Bytes::from(output), ROWS)
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(written.columns()[..6], arrays);
}

#[test]
fn int96_does_not_wrap() {
    let schema = parquet::schema::parser::parse_message_type(
        "message t { required int96 until; required double x; }",
    );
    let mut writer =
        SerializedFileWriter::new(Vec::new(), Arc::new(schema.unwrap()), Default::default())
            .unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    // The Julian day of 9999-12-31.
    column
        .typed::<Int96Type>()
        .write_batch(&[Int96::from(vec![0, 0, 5_373_484])], None, None)
        .unwrap();
    column.close().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<DoubleType>().write_batch(&[1.0], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let mut cells = Vec::new();
    keeping(writer.into_inner().unwrap(), &["until"], |_, kept| {
        cells.extend(kept.map(String::from))
    });
    assert_eq!(cells, ["9999-12-31"]);
}

#[test]
fn a_table_that_starts_with_a_list_can_be_split() {
    let lists =
        ListArray::from_iter_primitive::<Int32Type, _, _>((0..ROWS).map(|_| Some([Some(1)])));
    let bytes = parquet(vec![("tags", Arc::new(lists))]);
    let (dataset, _) =
        Dataset::read_to_split(input(bytes), &ColumnRoles::default(), &ReadOptions::default())
            .unwrap();
    assert_eq!(dataset.rows(), ROWS);
}

/// The model as a release that was not yet wary saved it.
fn unwary(model: &Model) -> Model {
    let mut document: serde_json::Value = serde_json::from_str(&model.to_json()).unwrap();
    document["encoding"].as_object_mut().unwrap().remove("is_wary").unwrap();
    Model::from_json(document.to_string()).unwrap()
}

#[test]
fn shares_are_refused_for_percentages() {
    let model = model(&table("rate,y", 40, |row| format!("{row}%,{row}")));
    let shares = table("rate", 40, |row| (row as f64 / 100.0).to_string());
    assert!(matches!(
        predictions(&model, &shares),
        Err(FitError::Data(DataError::Column(ColumnError::SharesForPercentages(_))))
    ));
    assert!(predictions(&model, &(shares.clone() + "0.9\n")).is_err());
    let of_rate = Estimator::default()
        .fit(&read(table("rate,y", 40, |row| format!("{row}%,{row}")), "rate").unwrap().0, 0.1);
    let scored = table("rate,y", 40, |row| format!("{},{row}", row as f64 / 100.0));
    let scored = of_rate.unwrap().model.score_table(input(scored), None, &ReadOptions::default());
    assert!(matches!(
        scored,
        Err(FitError::Data(DataError::Column(ColumnError::SharesForPercentages(_))))
    ));
    // At λ = 0.1 the slope is 1/1.1.
    assert_abs_diff_eq!(
        predictions(&unwary(&model), &shares).unwrap()[20],
        19.5 - 19.3 / 1.1,
        epsilon = 1e-9
    );
    for fine in [
        "rate\n0.3\n".to_owned(),
        shares.clone() + &"0.1\n".repeat(50_000) + "25\n",
        table("rate", 40, |_| "0.2%".to_owned()),
    ] {
        assert!(predictions(&model, &fine).is_ok());
    }
}

#[test]
fn index_zero_must_be_on_both_sides_and_unknown_indices_are_counted() {
    let rows = |first: usize| {
        (0..30)
            .map(|row| format!("{row} {first}:{row} {}:{}\n", first + 1, row % 3))
            .collect::<String>()
    };
    for first in [0, 1] {
        let dataset = read_with(rows(first), &ColumnRoles::default()).unwrap();
        let model = Estimator::default().fit(&dataset, 0.1).unwrap().model;
        let found = predictions(&model, &rows(1 - first));
        assert!(
            matches!(found, Err(FitError::Data(DataError::File(FileError::IndexZero { is_in_model }))) if is_in_model == (first == 0))
        );
        assert!(predictions(&unwary(&model), &rows(1 - first)).is_ok());
        let scored =
            model.score_table(input(rows(first) + "1 8:1 9:2\n"), None, &ReadOptions::default());
        assert_eq!(scored.unwrap().unseen.unknown_entries, 2);
    }
}

#[test]
fn letters_without_spaces_give_pairs_too_and_words_take_no_interaction() {
    let text = table("note,x,y", 40, |row| format!("{} ok,{row},{row}", ["退款", "款退"][row % 2]));
    let dataset = read_with(
        text,
        &ColumnRoles { words: vec!["note".to_owned()], ..ColumnRoles::target("y") },
    )
    .unwrap();
    let mut features = Estimator::default().fit(&dataset, 0.1).unwrap().model.features().to_vec();
    features.sort();
    assert_eq!(features, ["note~ok", "note~款", "note~款退", "note~退", "note~退款", "x"]);
    let interact =
        risk_data::Pick { named: vec![vec!["note".to_owned(), "x".to_owned()]], auto: false };
    let refused = dataset.with_terms(risk_data::TermRequest { interact, ..Default::default() });
    assert!(matches!(refused, Err(DataError::Column(ColumnError::WordsInTerm(_)))));
}

#[test]
fn a_page_that_fails_its_checksum_is_damaged() {
    let mut bytes = include_bytes!("../../fixtures/checksummed.parquet").to_vec();
    assert!(read(bytes.clone(), "y").is_ok());
    let at = bytes.windows(8).position(|cell| cell == 2.5_f64.to_le_bytes()).unwrap();
    bytes[at + 6] += 1;
    assert!(matches!(read(bytes, "y"), Err(DataError::File(FileError::Damaged { .. }))));
}
