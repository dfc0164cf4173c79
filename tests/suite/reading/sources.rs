//! One table in every format, and files that cannot be read.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Decimal128Array, DictionaryArray, Float64Array,
    Int64Array, RecordBatch, StringArray, TimestampMillisecondArray,
};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use rand::Rng;
use risk_data::{ColumnRoles, DataError, Dataset, FileError, Input, LineError, ReadOptions};
use risk_fit::{FitError, Sweep};
use rust_xlsxwriter::{Format, Workbook};

use crate::support::{input, model, predictions, random, read, table};

const NAMES: [&str; 8] = ["size", "count", "price", "flag", "kind", "town", "born", "y"];

struct Row {
    size: Option<f64>,
    count: i64,
    cents: i128,
    flag: bool,
    kind: Option<&'static str>,
    town: &'static str,
    days: i32,
    y: f64,
}

fn rows(seed: u64) -> Vec<Row> {
    let mut random = random(seed);
    let row = |_| Row {
        size: random.random_bool(0.9).then(|| random.random_range(-1e3..1e3)),
        count: random.random_range(-5..50),
        cents: random.random_range(0..200_000),
        flag: random.random(),
        kind: [Some("a"), Some("b b"), Some("é"), None][random.random_range(0..4)],
        town: ["Graz", "Linz, Nord", "東京"][random.random_range(0..3)],
        days: random.random_range(18_000..19_500),
        y: random.random(),
    };
    (0..[60, 900, 9000][seed as usize % 3]).map(row).collect()
}

fn as_text(rows: &[Row], gap: &str, hole: &str) -> Vec<u8> {
    let line = |row: usize| {
        let Row { size, count, cents, flag, kind, town, days, y } = &rows[row];
        let date = jiff::civil::date(1970, 1, 1) + jiff::Span::new().days(*days);
        let size = size.map_or(hole.to_owned(), |size| size.to_string());
        let (price, kind) = (format!("{}.{:02}", cents / 100, cents % 100), kind.unwrap_or(hole));
        format!(
            "{size}{gap}{count}{gap}{price}{gap}{flag}{gap}{kind}{gap}\"{town}\"{gap}{date}{gap}{y}"
        )
    };
    table(&NAMES.join(gap), rows.len(), line).into_bytes()
}

fn as_batch(rows: &[Row]) -> RecordBatch {
    let each = || rows.iter();
    let arrays: [ArrayRef; 8] = [
        Arc::new(each().map(|row| row.size).collect::<Float64Array>()),
        Arc::new(Int64Array::from_iter_values(each().map(|row| row.count))),
        Arc::new(
            Decimal128Array::from_iter_values(each().map(|row| row.cents))
                .with_precision_and_scale(9, 2)
                .unwrap(),
        ),
        Arc::new(each().map(|row| Some(row.flag)).collect::<BooleanArray>()),
        Arc::new(each().map(|row| row.kind).collect::<DictionaryArray<Int8Type>>()),
        Arc::new(StringArray::from_iter_values(each().map(|row| row.town))),
        Arc::new(Date32Array::from_iter_values(each().map(|row| row.days))),
        Arc::new(Float64Array::from_iter_values(each().map(|row| row.y))),
    ];
    RecordBatch::try_from_iter_with_nullable(
        NAMES.into_iter().zip(arrays).map(|(name, array)| (name, array, true)),
    )
    .unwrap()
}

pub fn as_parquet(batch: &RecordBatch, compression: Compression) -> Vec<u8> {
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_max_row_group_row_count(Some(700));
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn as_arrow(batch: &RecordBatch) -> [Vec<u8>; 2] {
    let mut file = arrow_ipc::writer::FileWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    let mut stream = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    for part in [batch.slice(0, 7), batch.slice(7, batch.num_rows() - 7)] {
        file.write(&part).unwrap();
        stream.write(&part).unwrap();
    }
    [file.into_inner().unwrap(), stream.into_inner().unwrap()]
}

/// On its second sheet, under a title and away from the corner.
fn as_workbook(rows: &[Row]) -> Vec<u8> {
    let (mut workbook, date) = (Workbook::new(), Format::new().set_num_format("dd/mm/yyyy"));
    workbook.add_worksheet().write(0, 0, "Notes").unwrap();
    let sheet = workbook.add_worksheet().set_name("Rows").unwrap();
    sheet.write(0, 0, "A title").unwrap().write_row(2, 2, NAMES).unwrap();
    for (line, row) in (3..).zip(rows) {
        sheet.write(line, 2, row.size).unwrap().write(line, 3, row.count).unwrap();
        sheet.write(line, 4, row.cents as f64 / 100.0).unwrap().write(line, 5, row.flag).unwrap();
        sheet.write(line, 6, row.kind).unwrap().write(line, 7, row.town).unwrap();
        sheet
            .write_with_format(line, 8, row.days + 25_569, &date)
            .unwrap()
            .write(line, 9, row.y)
            .unwrap();
    }
    workbook.save_to_buffer().unwrap()
}

pub fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn swept(input: Input, sheet: Option<&str>) -> Result<String, FitError> {
    let options = ReadOptions { sheet: sheet.map(String::from), ..ReadOptions::default() };
    let (dataset, _) = Dataset::read(input, &ColumnRoles::target("y"), &options)?;
    Ok(Sweep::ridge().run(&dataset)?.model().to_json())
}

#[test]
fn the_same_table_gives_the_same_model_from_every_source() {
    for seed in 0..6 {
        let (rows, folder) = (rows(seed), tempfile::tempdir().unwrap());
        let (text, batch) = (as_text(&rows, ",", ""), as_batch(&rows));
        let expected = swept(input(text.clone()), None).unwrap();
        assert!(expected.contains("born.month=Jan") && expected.contains("kind:missing"));
        let (first, second) = text.split_at(text.len() / 2);
        let [arrow_file, arrow_stream] = as_arrow(&batch);
        let sources = [
            ("aligned", as_text(&rows, "   ", "NA")),
            ("gzip", [gzipped(first), gzipped(second)].concat()),
            ("zstd", zstd::encode_all(&text[..], 1).unwrap()),
            ("snappy", as_parquet(&batch, Compression::SNAPPY)),
            ("parquet", as_parquet(&batch, Compression::ZSTD(Default::default()))),
            ("brotli", as_parquet(&batch, Compression::BROTLI(Default::default()))),
            ("padded gzip", [gzipped(&text), vec![0; 700]].concat()),
            ("ctrl-z", [&text[..], b"\x1a"].concat()),
            ("unmarked stream", arrow_stream[..arrow_stream.len() - 8].to_vec()),
            ("arrow", arrow_file),
            ("stream", arrow_stream),
            ("workbook", as_workbook(&rows)),
        ];
        for (name, bytes) in sources {
            let (path, sheet) = (folder.path().join(name), (name == "workbook").then_some("rows"));
            std::fs::write(&path, &bytes).unwrap();
            for input in [Input::open(path).unwrap(), input(bytes)] {
                assert!(swept(input, sheet).unwrap() == expected, "{name}, seed {seed}");
            }
        }
        let parts = folder.path().join("parts");
        std::fs::create_dir(&parts).unwrap();
        std::fs::write(parts.join("_SUCCESS"), "").unwrap();
        for (part, rows) in rows.chunks(rows.len() / 12).enumerate() {
            std::fs::write(
                parts.join(format!("part-{part}.parquet")),
                as_parquet(&as_batch(rows), Compression::SNAPPY),
            )
            .unwrap();
        }
        assert!(swept(Input::open(parts).unwrap(), None).unwrap() == expected, "seed {seed}");
    }
}

#[test]
fn folders_name_columns_and_must_hold_one_table() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, batch: &RecordBatch| {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, as_parquet(batch, Compression::SNAPPY)).unwrap();
    };
    let batch = as_batch(&rows(0));
    write("shop=a%20b/0.parquet", &batch);
    write("shop=c/0.parquet", &batch.project(&[7, 6, 5, 4, 3, 2, 1, 0]).unwrap());
    let sweep = |path: &Path| swept(Input::open(path).unwrap(), None);
    assert!(sweep(folder.path()).unwrap().contains("\"shop=a b\""));
    let mut columns: Vec<_> = NAMES.into_iter().zip(batch.columns().iter().cloned()).collect();
    columns.push(("extra", Arc::clone(batch.column(0))));
    write("shop=d/0.parquet", &RecordBatch::try_from_iter(columns).unwrap());
    assert!(!sweep(folder.path()).unwrap().contains("extra"));
    std::fs::create_dir(folder.path().join("_delta_log")).unwrap();
    for path in [folder.path(), &folder.path().join("shop=c")] {
        assert!(matches!(
            sweep(path),
            Err(FitError::Data(DataError::File(FileError::LoggedTable { .. })))
        ));
    }
    std::fs::remove_dir(folder.path().join("_delta_log")).unwrap();
    write("shop=d/0.parquet", &batch.project(&[0, 7]).unwrap());
    assert!(sweep(folder.path()).unwrap_err().to_string().contains("shop=d/0.parquet\" differs"));
}

#[test]
fn a_page_or_a_batch_that_expands_past_memory_is_refused() {
    const ROWS: usize = 2_200_000;
    // Two columns of 17.6 MB each.
    let column: ArrayRef =
        Arc::new(Float64Array::from_iter_values((0..ROWS).map(|row| (row % 7) as f64)));
    let batch = RecordBatch::try_from_iter([("x", Arc::clone(&column)), ("y", column)]).unwrap();
    let parquet = |rows: usize| {
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_max_row_group_row_count(Some(ROWS))
            .set_data_page_size_limit(1 << 30)
            .set_data_page_row_count_limit(rows);
        let mut writer =
            ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
        writer.write(&batch).unwrap();
        writer.into_inner().unwrap()
    };
    let arrow = |rows: usize| {
        let options = arrow_ipc::writer::IpcWriteOptions::default()
            .try_with_compression(Some(arrow_ipc::CompressionType::ZSTD));
        let mut writer = arrow_ipc::writer::FileWriter::try_new_with_options(
            Vec::new(),
            &batch.schema(),
            options.unwrap(),
        )
        .unwrap();
        (0..ROWS).step_by(rows).for_each(|first| writer.write(&batch.slice(first, rows)).unwrap());
        writer.into_inner().unwrap()
    };
    let options = ReadOptions { memory: Some(32 << 20), ..ReadOptions::default() };
    let read = |bytes: Vec<u8>| {
        Dataset::read(input(bytes), &ColumnRoles::target("y"), &options)
            .map(|(dataset, _)| dataset.rows())
    };
    for [whole, cut] in [[ROWS, ROWS / 100].map(parquet), [ROWS, ROWS / 100].map(arrow)] {
        assert!(matches!(read(whole), Err(DataError::File(FileError::ExpandsPastMemory(_)))));
        assert_eq!(read(cut).unwrap(), ROWS);
    }
}

#[test]
fn a_timestamp_keeps_the_clock_of_its_zone() {
    // Hourly from 2021-03-26T00:00Z, across the start of summer time in Vienna on the 28th at 01:00Z.
    let times = (0..120).map(|hour| 1_616_716_800_000 + hour * 3_600_000);
    let is_eight = |hour: i64| f64::from((hour + if hour < 49 { 1 } else { 2 }) % 24 == 8);
    let columns: [(&str, ArrayRef); 2] = [
        (
            "at",
            Arc::new(
                TimestampMillisecondArray::from_iter_values(times).with_timezone("Europe/Vienna"),
            ),
        ),
        ("y", Arc::new(Float64Array::from_iter_values((0..120).map(|hour| 7.0 * is_eight(hour))))),
    ];
    let bytes = as_parquet(&RecordBatch::try_from_iter(columns).unwrap(), Compression::SNAPPY);
    let model =
        risk_fit::Estimator::default().fit(&read(bytes, "y").unwrap().0, 1e-9).unwrap().model;
    let found = predictions(
        &model,
        "at\n2021-03-27T08:00+01:00\n2021-03-30T08:00+02:00\n2021-03-30T09:00+02:00\n2021-03-30T06:00Z\n",
    );
    approx::assert_abs_diff_eq!(found.unwrap()[..], [7.0, 7.0, 0.0, 7.0], epsilon = 1e-5);
}

#[test]
fn a_file_that_is_cut_short_or_damaged_is_never_a_table() {
    let rows = rows(1);
    let (text, batch) = (as_text(&rows, ",", ""), as_batch(&rows));
    let [file, stream] = as_arrow(&batch);
    let sources = [
        ("gzip", gzipped(&text)),
        ("zstd", zstd::encode_all(&text[..], 1).unwrap()),
        ("Parquet", as_parquet(&batch, Compression::SNAPPY)),
        ("Arrow", file),
        ("Arrow", stream),
        ("xlsx", as_workbook(&rows)),
    ];
    for (name, bytes) in sources {
        for length in [20, bytes.len() / 2, bytes.len() - 30] {
            let error = read(&bytes[..length], "y").unwrap_err();
            assert!(
                matches!(&error, DataError::File(FileError::Damaged { format, .. }) if format.contains(name)),
                "{name}: {error}"
            );
        }
    }
}

#[test]
fn other_formats_are_named() {
    let files: [(&[u8], &str); 5] = [
        (b"% A comment\n@RELATION iris\n@attribute y real\n", "ARFF"),
        (b"[\n {\"x\": 1, \"y\": 2}]", "JSON"),
        (b"{\"x\":1,\"y\":2}\n{\"x\":2,\"y\":3}\n", "JSON"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "xls"),
        (&gzipped(b"{\"y\": [1, 2]}"), "JSON"),
    ];
    for (bytes, name) in files {
        assert!(
            matches!(read(bytes, "y"), Err(DataError::File(FileError::UnreadFormat(found))) if found.contains(name)),
            "{name}"
        );
    }
    assert_eq!(model("[a],{b},PAR1,y\n1,2,3,4\n2,3,1,7\n").features(), ["[a]", "{b}", "PAR1"]);
}

#[test]
fn an_endless_row_of_a_stream_is_refused() {
    let start = table("x,y", 20_000, |row| format!("{row},1"));
    let endless = Input::from_reader(std::io::Cursor::new(start).chain(std::io::repeat(b'7')));
    let error =
        Dataset::read(endless, &ColumnRoles::target("y"), &ReadOptions::default()).unwrap_err();
    assert!(matches!(error, DataError::Line(20_002, LineError::LineTooLong)), "{error}");
}
