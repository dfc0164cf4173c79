//! Training in one format, and predicting in another.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, Decimal128Array, Float32Array, Float64Array, RecordBatch, StringArray,
    TimestampMillisecondArray,
};
use parquet::basic::Compression;
use rand::Rng;
use risk_data::{ColumnRoles, Dataset, ReadOptions};
use risk_fit::{Estimator, FitError, Model};
use rust_xlsxwriter::{Format, Workbook};

use crate::reading::sources::{as_arrow, as_parquet};
use crate::support::{input, random, table};

const NAMES: [&str; 5] = ["share", "at", "account_id", "depth", "y"];
const ZONE: &str = "America/New_York";

struct Row {
    /// In tenths of a per cent.
    share: u32,
    at: jiff::ZonedDateTime,
    id: i128,
    depth: f32,
    y: f64,
}

/// Every five hours from `start`, each a millisecond later in its second than the last.
fn rows(seed: u64, start: &str) -> Vec<Row> {
    let (mut random, start) = (random(seed), start.parse::<jiff::Timestamp>().unwrap());
    let row = |row: i64| {
        let at =
            (start + jiff::SignedDuration::from_millis(row * 18_000_001 + 1)).in_tz(ZONE).unwrap();
        let (share, account) = (random.random_range(5..400), random.random_range(0..4));
        let depth =
            if random.random_bool(0.2) { -77.7 } else { random.random_range(0..40) as f32 / 4.0 };
        let known = if depth < 0.0 { 3.0 } else { f64::from(depth) };
        let y =
            f64::from(share) / 10.0 + 5.0 * f64::from(at.hour() == 8) + f64::from(account) + known;
        Row { share, at, id: 10_i128.pow(19) + i128::from(account), depth, y }
    };
    (0..170).map(row).collect()
}

fn percent(row: &Row) -> String {
    format!("{}%", f64::from(row.share) / 10.0)
}

/// The same rows in each format, each with its own way of saying when.
fn files(rows: &[Row]) -> Vec<(&'static str, Vec<u8>)> {
    let text = |spelt: fn(&jiff::ZonedDateTime) -> String| {
        let line = |at: usize| {
            let row = &rows[at];
            format!("{},{},{},{},{}", percent(row), spelt(&row.at), row.id, row.depth, row.y)
        };
        table(&NAMES.join(","), rows.len(), line).into_bytes()
    };
    let batch = |zone: &str| {
        let times = rows.iter().map(|row| row.at.timestamp().as_millisecond());
        let ids = Decimal128Array::from_iter_values(rows.iter().map(|row| row.id));
        let arrays: [ArrayRef; 5] = [
            Arc::new(StringArray::from_iter_values(rows.iter().map(percent))),
            Arc::new(TimestampMillisecondArray::from_iter_values(times).with_timezone(zone)),
            Arc::new(ids.with_precision_and_scale(20, 0).unwrap()),
            Arc::new(Float32Array::from_iter_values(rows.iter().map(|row| row.depth))),
            Arc::new(Float64Array::from_iter_values(rows.iter().map(|row| row.y))),
        ];
        RecordBatch::try_from_iter(NAMES.into_iter().zip(arrays)).unwrap()
    };
    let mut workbook = Workbook::new();
    let [share, time] =
        ["0.0%", "yyyy-mm-dd hh:mm:ss.000"].map(|code| Format::new().set_num_format(code));
    let sheet = workbook.add_worksheet().write_row(0, 0, NAMES).unwrap();
    for (line, row) in (1..).zip(rows) {
        let days = row
            .at
            .datetime()
            .duration_since(jiff::civil::date(1899, 12, 30).at(0, 0, 0, 0))
            .as_secs_f64()
            / 86_400.0;
        sheet.write_with_format(line, 0, f64::from(row.share) / 1000.0, &share).unwrap();
        sheet
            .write_with_format(line, 1, days, &time)
            .unwrap()
            .write(line, 2, row.id.to_string())
            .unwrap();
        sheet
            .write(line, 3, row.depth.to_string().parse::<f64>().unwrap())
            .unwrap()
            .write(line, 4, row.y)
            .unwrap();
    }
    let [arrow, _] = as_arrow(&batch("UTC"));
    vec![
        ("offsets", text(|at| at.timestamp().display_with_offset(at.offset()).to_string())),
        ("UTC", text(|at| at.timestamp().to_string())),
        ("Parquet", as_parquet(&batch(ZONE), Compression::SNAPPY)),
        ("Arrow in UTC", arrow),
        ("xlsx", workbook.save_to_buffer().unwrap()),
    ]
}

fn trained(format: &str, bytes: Vec<u8>) -> Model {
    let time_zone = (format != "Parquet").then(|| ZONE.parse().unwrap());
    let options =
        ReadOptions { missing: vec!["-77.7".to_owned()], time_zone, ..ReadOptions::default() };
    let (dataset, _) = Dataset::read(input(bytes), &ColumnRoles::target("y"), &options).unwrap();
    Model::from_json(Estimator::default().fit(&dataset, 1e-10).unwrap().model.to_json()).unwrap()
}

#[test]
fn a_model_of_any_format_predicts_summer_rows_in_any_other_and_keeps_their_keys() {
    for seed in 0..3 {
        let (winter, summer) =
            (rows(seed, "2023-01-02T05:00Z"), rows(seed + 9, "2023-03-01T05:00Z"));
        for (trained_on, bytes) in files(&winter) {
            let model = trained(trained_on, bytes);
            for (format, bytes) in files(&summer) {
                let mut expected = summer.iter();
                let keep = ["account_id", "at", "depth"];
                let found = model.predict_table(
                    input(bytes),
                    &keep,
                    &ReadOptions::default(),
                    |prediction, kept| {
                        let (row, kept) = (expected.next().unwrap(), kept.collect::<Vec<_>>());
                        assert!(
                            (prediction.values[0] - row.y).abs() < 1e-4,
                            "{trained_on}, then {format}: {kept:?}"
                        );
                        assert_eq!([kept[0], kept[2]], [row.id.to_string(), row.depth.to_string()]);
                        let time = kept[1].parse().or_else(|_| {
                            kept[1]
                                .parse::<jiff::civil::DateTime>()?
                                .in_tz(ZONE)
                                .map(|at| at.timestamp())
                        });
                        assert_eq!(
                            time.unwrap(),
                            row.at.timestamp(),
                            "{trained_on}, then {format}"
                        );
                        Ok::<(), FitError>(())
                    },
                );
                assert!(
                    found.unwrap().rows == 0 && expected.next().is_none(),
                    "{trained_on}, then {format}"
                );
            }
        }
    }
}
