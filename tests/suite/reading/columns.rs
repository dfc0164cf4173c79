//! What a column is taken for, and what the reader must not lose.

use std::fmt::Write;

use approx::assert_abs_diff_eq;
use risk_data::split::Line;
use risk_data::{
    CellError, ColumnError, ColumnRoles, DataError, Dataset, Input, LeftOut, LineError, Quotes,
    ReadOptions, Splitting,
};
use risk_fit::{Estimator, FitError, Sweep, Value};

use crate::support::{input, model, predictions, read, table};

#[test]
fn a_row_id_is_left_out_unless_it_is_named() {
    for rows in [8, 30_000] {
        let text = |name: &str| {
            table(&format!("{name},x,y"), rows, |row| {
                format!("{},{},{row}.5", row * 7919 % 30_011, row % 3)
            })
        };
        for name in ["Id", "PassengerId", "row_id", "index", "row.names", "Unnamed: 0", "userid"] {
            let (dataset, reading) = read(text(name), "y").unwrap();
            assert_eq!(
                (dataset.schema().features(), reading.left_out),
                (1, vec![(name.into(), LeftOut::RowId)])
            );
        }
        for name in ["year", "paid", "x1"] {
            assert_eq!(read(text(name), "y").unwrap().0.schema().features(), 2);
        }
        let roles = ColumnRoles { features: Some(vec!["Id".into()]), ..ColumnRoles::target("y") };
        let (named, _) = Dataset::read(input(text("Id")), &roles, &ReadOptions::default()).unwrap();
        assert_eq!(named.schema().columns[0].levels, None);
    }
}

#[test]
fn codes_are_levels_as_written() {
    let codes =
        model("store_id,post,index,rate,y\n7,01067,1.5,01.5,2\n30,80331,2,02,5\n7,80331,2,02,3\n");
    assert_eq!(
        codes.features(),
        ["store_id=30", "store_id=7", "post=01067", "post=80331", "index", "rate"]
    );
    let unseen = |store: &str, post: &str| {
        let row = [
            ("store_id", Value::Text(store)),
            ("post", post.into()),
            ("index", 1.0.into()),
            ("rate", 1.0.into()),
        ];
        codes.predict_named(&row).unwrap().unseen
    };
    assert!(unseen("7.0", "01067").is_empty());
    assert_eq!(unseen("007", "1067"), ["store_id", "post"]);

    let late = format!("post,y\n{}01067,3\n", "80331,2\n".repeat(100_000));
    assert_eq!(read(late, "y").unwrap().0.schema().features(), 2);
}

#[test]
fn na_is_a_level_among_two_letter_codes() {
    let text = "region,y\nNA,9\nEU,1\n,5\nAS,2\nNA,8\n";
    let regions = model(text);
    assert_eq!(regions.features(), ["region=AS", "region=EU", "region=NA", "region:missing"]);
    let found = predictions(&regions, text).unwrap();
    assert!(found[0] > found[2] + 2.0);
    assert_eq!(regions.predict_named(&[("region", "NA".into())]).unwrap().values[0], found[0]);

    let classes = model("x,y\n1,NA\n2,EU\n3,NA\n4,\n");
    assert_eq!(classes.classes().unwrap(), ["EU", "NA"]);
    let scored = classes.score_table(input("x,y\n1,NA\n"), None, &ReadOptions::default());
    assert_eq!(scored.unwrap().scores.rows, 1);

    let late = format!("region,y\n{}Asia,3\n", "NA,2\nEU,4\n".repeat(50_000));
    assert_eq!(model(&late).features(), ["region=Asia", "region=EU", "region:missing"]);
}

#[test]
fn width_and_a_final_full_stop_make_no_new_level() {
    assert_eq!(model("kind,y\nAB1,2\nＡＢ１,3\nC,5\n").features(), ["kind=AB1", "kind=C"]);
    assert!(matches!(
        read("kind,y\nInc,2\nInc.,3\n", "y"),
        Err(DataError::Column(ColumnError::LevelCase { .. }))
    ));
    let income = model("x,y\n1,<=50K\n2,>50K\n");
    assert!(income.score_table(input("x,y\n2,>50K.\n"), None, &ReadOptions::default()).is_ok());
}

#[test]
fn a_stray_quote_swallows_no_rows() {
    let rows = |text: &str, quotes| {
        let options = ReadOptions { quotes, ..ReadOptions::default() };
        Dataset::read(input(text), &ColumnRoles::target("y"), &options)
            .map(|(dataset, _)| dataset.rows())
    };
    for text in [
        "x,y,item\n1,2,nut\n2,3,\"long bolt\n3,5,nut\n4,4,pipe 3\"\n5,9,nut\n",
        "item,x,y\nnut,1,2\n\"long bolt,2,3\nnut,3,5\npipe 3\",4,4\nnut,5,9\n",
        "item,x,y\nnut,1,2\n\",2,3\nbolt,3,5\n\",4,4\nnut,5,9\n",
    ] {
        assert!(matches!(
            rows(text, None),
            Err(DataError::Line(3, LineError::StrayQuote { swallowed: 2 }))
        ));
        assert_eq!(rows(text, Some(Quotes::Text)).unwrap(), 5);
        assert_eq!(rows(text, Some(Quotes::Cells)).unwrap(), 3);
    }
    assert_eq!(
        rows("x,y,home\n1,2,\"Elm Road\nLeeds, Yorkshire, UK\"\n2,4,\"a\nb\"\n", None).unwrap(),
        2
    );
}

#[test]
fn a_byte_order_mark_wins_and_a_malformed_byte_is_an_error() {
    let levels = |bytes: &[u8], label: &str| {
        let options = ReadOptions { encoding: Some(label.into()), ..ReadOptions::default() };
        let (dataset, _) = Dataset::read(input(bytes), &ColumnRoles::target("y"), &options)?;
        Ok::<_, DataError>(dataset.schema().columns[0].levels.clone().unwrap())
    };
    assert_eq!(levels("\u{feff}city,y\nGyőr,2\n".as_bytes(), "windows-1252").unwrap(), ["Győr"]);
    assert_eq!(levels(b"city,y\n\x93\x8c\x8b\x9e,2\n", "shift_jis").unwrap(), ["東京"]);
    let malformed = levels(b"city,y\na,1\nb\x82,2\n", "shift_jis").unwrap_err();
    assert_eq!(malformed.to_string(), "line 3 is not Shift_JIS text");
    assert!(matches!(
        levels(b"\xff\xfec\0,\0y\0\n\0\0\xd8,\x001\0\n\0", "utf-8"),
        Err(DataError::Line(2, LineError::NotText { .. }))
    ));
}

#[test]
fn whatever_trains_also_predicts() {
    let whole: String = (0..30_000).map(|row| format!("{};{}\n", row % 9, 2 * (row % 9))).collect();
    // The mark shows late in the file, and then only in the target.
    for (end, last) in
        [("1,250;2\n0,5;1\n", 0.5), ("1,250;2,5\n", 1.25), ("1,250;2500.0\n", 1250.0)]
    {
        let text = format!("x;y\n{whole}{end}");
        let model = Estimator::default().fit(&read(&*text, "y").unwrap().0, 0.0).unwrap().model;
        assert_abs_diff_eq!(
            *predictions(&model, &text).unwrap().last().unwrap(),
            2.0 * last,
            epsilon = 1e-3
        );
        assert!(
            model
                .score_table(input(&*text), None, &ReadOptions::default())
                .unwrap()
                .scores
                .error
                .value
                < 1e-4
        );
        assert!(matches!(
            predictions(&model, "x;y\n1,250;2\n"),
            Err(FitError::Data(DataError::Cell(CellError::AmbiguousNumber(_))))
        ));
    }
}

#[test]
fn small_whole_numbers_are_not_totals() {
    let rows = ["1,0,1", "0,1,1", "0,0,0", "0,0,1", "0,0,0"];
    for last in ["1,1,0", "1,1,3"] {
        let text = format!("a,b,y\n{}\n{last}\n", rows.join("\n"));
        assert_eq!(read(text, "y").is_ok(), last == "1,1,0", "{last}");
    }
    assert!(read("a,b,y\n1,1,1\n-1,1,-1\n1,-1,1\n-1,-1,-1\n1,1,1\n1,1,1\n", "y").is_ok());
}

#[test]
fn a_file_that_changes_between_passes_is_an_error() {
    let mut text = String::from("x,y\n");
    (0..20_000).for_each(|row| writeln!(text, "{},{}", row % 7, row % 5).unwrap());
    let file = tempfile::NamedTempFile::new().unwrap();
    for changed in [text[..40_004].to_owned(), text.replace("6,4", "6,9")] {
        std::fs::write(&file, &text).unwrap();
        let options = ReadOptions::default();
        let (dataset, _) =
            Dataset::read(Input::open(&file).unwrap(), &ColumnRoles::target("y"), &options)
                .unwrap();
        // Putting the time back leaves only the contents to tell by.
        let modified = file.as_file().metadata().unwrap().modified().unwrap();
        std::fs::write(&file, changed).unwrap();
        file.as_file().set_modified(modified).unwrap();
        let (split, _) = dataset.split(Splitting::SIXTY_TWENTY_TWENTY, 0).unwrap();
        assert!(matches!(split.for_each_line(|_: Line| Ok(())), Err(DataError::Changed)));
        // A fit never goes back to the file, even if its rows are streamed.
        dataset.set_streamed(true).unwrap();
        let fit = |dataset| Sweep::ridge().run(dataset).unwrap().model().to_json();
        assert_eq!(fit(&dataset), fit(&read(text.clone(), "y").unwrap().0));
    }
}
