//! Tables as people save them.

use ndarray::{Array2, Axis, array};
use risk_data::{
    ColumnError, ColumnRoles, DataError, Dataset, Decimal, FileError, LeftOut, LevelCase,
    LineError, ReadOptions, Totals, limits,
};
use risk_fit::{Estimator, Model, Value};

use crate::support::{input, read, solve};

const CLEAN: &str = "area,city,price\n1.5,Győr,10\n2.25,Pécs,14.5\n4,Győr,19\n3.5,Pécs,21\n";

type Contents = (risk_data::Schema, Array2<f64>, Array2<f64>);

fn contents(dataset: &Dataset) -> Contents {
    let arrays = dataset.all().to_arrays().unwrap();
    (dataset.schema().clone(), arrays.x.to_owned(), arrays.y)
}

fn read_with(text: impl Into<Vec<u8>>, options: ReadOptions) -> Contents {
    contents(&Dataset::read(input(text), &ColumnRoles::target("price"), &options).unwrap().0)
}

fn refusal(text: impl Into<Vec<u8>>) -> String {
    read(text, "price").unwrap_err().to_string()
}

fn model(text: &str) -> Model {
    Estimator::default().fit(&read(text, "price").unwrap().0, 0.1).unwrap().model
}

#[test]
fn every_way_of_saving_gives_the_clean_result() {
    let clean = read_with(CLEAN, ReadOptions::default());
    assert_eq!(
        clean.1,
        array![[1.5, 1.0, 0.0], [2.25, 0.0, 1.0], [4.0, 1.0, 0.0], [3.5, 0.0, 1.0]]
    );
    let semicolons = CLEAN.replace(',', ";");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    let texts = [
        CLEAN.replace(',', "\t"),
        semicolons.replace('.', ","),
        format!(
            "\"{}\"",
            CLEAN.trim_end().replace(',', "\",\"").replace('\n', "\"\n\"").replace('.', ",")
        ),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace(',', " ,  "),
        CLEAN.replace('\n', "\n\n,,\n"),
        CLEAN.replace('\n', ",\n"),
        format!("sep=;\n{semicolons}"),
        format!("Flats sold in May\n\n{CLEAN}"),
        format!("Flats sold in May,,\n{CLEAN}"),
        CLEAN.replacen("Pécs", "Pe\u{301}cs", 1),
        semicolons,
    ];
    for bytes in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)])
    {
        assert_eq!(
            read_with(bytes.clone(), ReadOptions::default()),
            clean,
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn a_name_may_have_another_case_and_a_near_miss_is_suggested() {
    assert_eq!(read(CLEAN, "PRICE").unwrap().0.schema().targets, ["price"]);
    assert!(read(CLEAN, "pirce").unwrap_err().to_string().contains("did you mean \"price\""));
    assert!(matches!(
        read("Price,PRICE\n1,2\n", "price"),
        Err(DataError::Column(ColumnError::AmbiguousColumn(_)))
    ));
}

#[test]
fn a_missing_feature_takes_the_training_mean_and_a_feature_of_its_own() {
    for hole in ["", "NA", "N/A", "NaN", "null", "?"] {
        let holed = model(&format!("area,city,price\n1,a,10\n{hole},b,14\n5,{hole},19\n3,b,21\n"));
        assert_eq!(holed.features(), ["area", "area:missing", "city=a", "city=b", "city:missing"]);
        // Only the area is scaled. Its variance, with the hole filled, is 2.
        let x = array![
            [1.0, 0.0, 1.0, 0.0, 0.0],
            [3.0, 1.0, 0.0, 1.0, 0.0],
            [5.0, 0.0, 0.0, 0.0, 1.0],
            [3.0, 0.0, 0.0, 1.0, 0.0]
        ];
        let x = &x - x.mean_axis(Axis(0)).unwrap();
        let penalty = Array2::from_diag(&array![0.2, 0.1, 0.1, 0.1, 0.1]);
        let by_hand =
            solve(x.t().dot(&x) / 4.0 + penalty, array![10.0, 14.0, 19.0, 21.0].dot(&x) / 4.0);
        approx::assert_abs_diff_eq!(holed.weights().row(0), by_hand, epsilon = 1e-12);
    }
}

#[test]
fn a_row_without_a_target_is_left_out_and_counted() {
    let (dataset, reading) = read(format!("{CLEAN}9,Győr,?\n8,Pécs,\n"), "price").unwrap();
    assert_eq!((dataset.rows(), reading.rows_without_target), (4, 2));
}

#[test]
fn levels_that_differ_only_in_case_need_a_decision() {
    let text = "ok,price\nYes,1\nyes,2\nyes,3\nno,4\n";
    assert!(refusal(text).contains("\"Yes\" and \"yes\""));
    let levels = |rule| {
        read_with(text, ReadOptions { level_case: Some(rule), ..Default::default() }).0.columns[0]
            .levels
            .clone()
            .unwrap()
    };
    assert_eq!(levels(LevelCase::Merge), ["no", "yes"]);
    assert_eq!(levels(LevelCase::Keep), ["Yes", "no", "yes"]);
}

#[test]
fn what_training_never_saw_takes_the_training_means() {
    let model = model(CLEAN);
    let predict =
        |area: Value, city: Value| model.predict_named(&[("City", city), ("area", area)]).unwrap();
    assert_eq!(predict(2.0.into(), "GYŐR".into()), predict(2.0.into(), "Győr".into()));
    let unknown = predict(Value::Missing, "Eger".into());
    assert_eq!(unknown.unseen, ["area", "city"]);
    approx::assert_abs_diff_eq!(
        unknown.values[0],
        (10.0 + 14.5 + 19.0 + 21.0) / 4.0,
        epsilon = 1e-12
    );
}

#[test]
fn indexes_and_names_are_left_out_but_a_counter_is_not() {
    let row = |n: usize| {
        format!(
            "{n},{n},2024-03-{:02},{} Mar 2024,name{n},{},{}\n",
            1 + n % 28,
            1 + n % 9,
            n % 5,
            n % 7
        )
    };
    let (dataset, reading) = read(
        ",x,sold,listed,owner,rooms,price\n".to_owned() + &(0..40).map(row).collect::<String>(),
        "price",
    )
    .unwrap();
    let expected = [("", LeftOut::Unnamed), ("owner", LeftOut::MostlyDistinct)];
    assert_eq!(reading.left_out, expected.map(|(name, why)| (name.to_owned(), why)));
    let names: Vec<&str> = dataset.schema().columns.iter().map(|column| &*column.name).collect();
    assert_eq!(names, ["x", "sold", "sold.weekday", "listed", "rooms"]);
    assert_eq!(reading.id_like, ["x"]);
}

#[test]
fn what_cannot_be_read_in_one_way_is_refused_with_its_place() {
    for (text, expected) in [
        (format!("{CLEAN}about 4,Győr,9\n"), "line 6, column \"area\": \"about 4\""),
        (format!("{CLEAN}inf,Győr,9\n"), "line 6, column \"area\": \"inf\""),
        (format!("{CLEAN}1e999,Győr,9\n"), "line 6, column \"area\": \"1e999\""),
        (format!("{CLEAN}4,Győr\n"), "line 6 has 2 cells"),
        (format!("{CLEAN}4,\"Győr,9\n"), "line 6 opens a quote"),
        ("area,price,\n1,2,5\n3,4,\n".to_owned(), "line 2: column 3 has no name"),
        (format!("{CLEAN}11.25,Total,64.5\n"), "line 6 looks like a row of totals"),
        (
            "area;price\n1,234;5\n2,500;6\n".to_owned(),
            "line 2, column \"area\": \"1,234\" could have",
        ),
        ("area,price\n".to_owned(), "no rows"),
        (String::new(), "no rows"),
    ] {
        assert!(refusal(text.clone()).contains(expected), "{}", refusal(text));
    }
}

#[test]
fn a_flag_settles_each_doubt() {
    let usual = ReadOptions::default;
    let clean = read_with(CLEAN, usual());
    assert_eq!(
        read_with(
            format!("{CLEAN}11.25,Total,64.5\n"),
            ReadOptions { totals: Some(Totals::Drop), ..usual() }
        ),
        clean
    );
    assert_eq!(
        read_with(format!("a,b,price\n{CLEAN}"), ReadOptions { skip_rows: Some(1), ..usual() }),
        clean
    );
    assert_eq!(
        read_with(CLEAN.replace(',', ":"), ReadOptions { delimiter: Some(b':'), ..usual() }),
        clean
    );
    for (decimal, value) in [(Decimal::Comma, 1.234), (Decimal::Point, 1234.0)] {
        assert_eq!(
            read_with("area;price\n1,234;5\n", ReadOptions { decimal: Some(decimal), ..usual() }).1,
            array![[value]]
        );
    }
    assert!(
        read_with(
            "area,price\n-999,5\n1,6\n",
            ReadOptions { missing: vec!["-999".into()], ..usual() }
        )
        .1[[0, 0]]
        .is_nan()
    );

    let latin = b"city,price\nGraz,1\nP\xe9cs,2\n";
    assert!(refusal(latin).contains("line 3 is not UTF-8"));
    let decoded =
        read_with(latin, ReadOptions { encoding: Some("windows-1252".into()), ..usual() });
    assert_eq!(decoded.0.columns[0].levels.as_deref().unwrap(), ["Graz", "Pécs"]);

    let roles =
        ColumnRoles { categorical: vec!["column1".into()], ..ColumnRoles::target("column2") };
    let (dataset, _) =
        Dataset::read(input("7,1.5\n8,2.5\n"), &roles, &ReadOptions { header: false, ..usual() })
            .unwrap();
    assert_eq!(contents(&dataset).1, Array2::<f64>::eye(2));
}

#[test]
fn a_type_holds_for_the_whole_file() {
    let numbers = "1.5,2\n".repeat(200_000);
    assert!(
        refusal(format!("area,price\n{numbers}big,3\n"))
            .starts_with("line 200002, column \"area\": \"big\"")
    );
    assert!(
        refusal(format!("area,price\nbig,3\n{numbers}"))
            .starts_with("line 2, column \"area\": \"big\"")
    );
    let late_text = read_with(
        format!("note,price\n{}a,3\nb,4\n", ",2\n".repeat(200_000)),
        ReadOptions::default(),
    );
    assert_eq!(late_text.0.columns[0].levels.as_deref().unwrap(), ["a", "b"]);
    let late_comma = read_with(
        format!("area;price\n{}2,5;3\n", "1,500;2\n".repeat(100_000)),
        ReadOptions::default(),
    );
    assert_eq!(late_comma.1[[0, 0]], 1.5);
}

#[test]
fn input_past_a_limit_is_refused() {
    assert!(matches!(
        read("x".repeat(limits::LINE_BYTES + 1), "price"),
        Err(DataError::Line(1, LineError::LineTooLong))
    ));
    let with_row_of = |bytes: usize| {
        let row = format!("1,2,{}\n", "x".repeat(bytes - 4));
        let roles = ColumnRoles { ignore: vec!["note".into()], ..ColumnRoles::target("price") };
        let text = format!("area,price,note\n{}{row}3,4,b\n", "1,2,a\n".repeat(50_000));
        Dataset::read(input(text), &roles, &ReadOptions::default()).map(drop)
    };
    assert!(with_row_of(limits::LINE_BYTES).is_ok());
    assert!(matches!(
        with_row_of(limits::LINE_BYTES + 9),
        Err(DataError::Line(50_002, LineError::LineTooLong))
    ));
    assert!(matches!(
        read("c,".repeat(limits::COLUMNS) + "price\n1\n", "price"),
        Err(DataError::File(FileError::TooManyColumns(_)))
    ));
    let levels: String =
        (0..=limits::LEVELS).map(|level| format!("k{level},1\n").repeat(3)).collect();
    assert!(matches!(
        read(format!("kind,price\n{levels}"), "price"),
        Err(DataError::Column(ColumnError::TooManyLevels(_)))
    ));
}

#[test]
fn totals_are_found_however_they_are_written() {
    let rows: String =
        (1..=20).map(|n| format!("{},{n}.5,{}\n", ["a", "b"][n % 2], 2 * n)).collect();
    let (first, second) = rows.split_at(rows.find("b,11.5").unwrap());
    let table = |rows: &str| format!("kind,area,price\n{rows}");
    for (text, line) in [
        (format!("{rows}Total,220,420\nSource: survey of 2024,,\n"), 22),
        (format!("{rows}Total,220,420\nAverage,11,21\n"), 23),
        (format!("{rows},220.2,419.9\n"), 22),
        (format!("{rows}UK total,,420\n"), 22),
        (format!("{first}Subtotal,60,110\n{second}Subtotal,160,310\nGrand Total,220,420\n"), 12),
    ] {
        assert_eq!(
            refusal(table(&text)),
            format!("line {line} looks like a row of totals, not an observation")
        );
        let dropped = read_with(
            table(&text),
            ReadOptions { totals: Some(Totals::Drop), ..Default::default() },
        );
        assert_eq!(dropped.2, read_with(table(&rows), ReadOptions::default()).2);
    }
    assert_eq!(
        read(table(&format!("{first}Total,1,2\n{second}")), "price").unwrap().0.rows(),
        21,
        "a name"
    );
    assert!(
        refusal(table(&format!("{rows}{}", table(&rows)))).contains("line 22 repeats the header")
    );
}
