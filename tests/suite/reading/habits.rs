//! Text as people save it gives the model of the clean table, or an error that names the cause.

use risk_data::{
    CellError, ColumnError, ColumnRoles, DataError, Dataset, LeftOut, LineError, ReadOptions,
};
use risk_fit::FitError;

use crate::support::{input, model, predictions, read, table};

/// Forty rows, each as `line` writes its town, area and price.
fn flats(header: &str, line: impl Fn(usize, &str, f64, f64) -> String) -> String {
    table(header, 40, |row| {
        let area = 30.5 + (row * 37 % 41) as f64;
        line(
            row,
            ["Graz", "Bad Ischl", "Linz"][row % 3],
            area,
            1000.25 + 3.0 * area + (row * 7 % 11) as f64,
        )
    })
}

fn clean() -> String {
    flats("town,area,y", |_, town, area, y| format!("{town},{area},{y}"))
}

#[test]
fn habits_change_no_weight() {
    let plain = |_, town: &str, area, y| format!("{town},{area},{y}");
    let texts = [
        flats("     town    area        y", |_, town, area, y| {
            format!("{town:>9} {area:>7} {y:>8}")
        }),
        flats("town area y", |_, town, area, y| format!("\"{town}\" {area} {y}")),
        flats("\"town\" \"area\" \"y\"", |row, town, area, y| {
            format!("\"{row}\" \"{town}\" {area} {y}")
        }),
        flats("town  area y", |_, town, area, y| format!("\"{town}\"  {area} {y}")),
        flats("town\tarea\ty", |row, town, area, y| format!("{row}\t{town}\t{area}\t{y}")),
        flats("town, area, y", |_, town, area, y| {
            format!(" \"{town}\", {area}, \"1,{:06.2}\"", y - 1000.0)
        }),
        flats("town,area,y", |_, town, area, y| {
            format!("{town},{area}m²,\"$1,{:06.2}\"", y - 1000.0)
        }),
        flats("town;area;y", |_, town, area, y| format!("{town};{area} %;{y} €").replace('.', ",")),
        flats("town,area,y\n,m²,EUR", plain),
        flats("town,area,y\n(name),[m2],(EUR)", plain),
        flats("```csv\ntown,area,y", plain) + "```\n",
        flats("town,area,y", |row, town, area, y| {
            plain(row, town, area, y) + if row == 9 { ",,check this" } else { "" }
        }),
        flats("town,area,y,,Prices in EUR", |row, town, area, y| plain(row, town, area, y) + ",,")
            + ",,,,Source: a survey\n",
        flats("town,area,y,ticket", |row, town, area, y| {
            plain(row, town, area, y)
                + &format!(",{}{}", ["A/5 ", "", "", "PC "][row % 4], 2100 + row)
        }),
    ];
    let expected = model(&clean());
    for text in texts {
        let found = model(&text);
        assert_eq!(
            (found.features(), found.weights()),
            (expected.features(), expected.weights()),
            "{text}"
        );
    }
}

#[test]
fn a_decimal_comma_is_not_taken_for_row_names() {
    let split = flats("area,y", |_, _, area, y| format!("{area},{}", y.round()).replace('.', ","));
    assert!(matches!(read(split, "y"), Err(DataError::Line(2, LineError::WrongLength { .. }))));
}

#[test]
fn a_first_row_of_stray_text_is_no_row_of_units() {
    for first in ["Graz,unknown,unknown", "Wels,abc,1200"] {
        let text = clean().replacen('\n', &format!("\n{first}\n"), 1);
        assert!(
            matches!(read(text, "y"), Err(DataError::Cell(CellError::TextAmongNumbers(cell))) if cell.place.line() == Some(2))
        );
    }
}

#[test]
fn units_must_agree_within_a_column_and_with_the_model() {
    let with = |unit: fn(usize) -> &'static str| {
        flats("mass,y", |row, _, area, y| format!("{area}{},{y}", unit(row)))
    };
    for text in [
        with(|row| if row == 30 { "lb" } else { "kg" }),
        with(|row| if row == 30 { "" } else { "kg" }),
    ] {
        assert!(
            matches!(read(text, "y"), Err(DataError::Cell(CellError::MixedUnits { cell, .. })) if cell.place.line() == Some(32))
        );
    }
    let model = model(&with(|_| "kg"));
    assert_eq!(
        predictions(&model, "mass\n-50.5 kg\n").unwrap(),
        predictions(&model, "mass\n-50.5\n").unwrap()
    );
    assert!(matches!(
        predictions(&model, "mass\n50.5 lb\n"),
        Err(FitError::Data(DataError::Cell(CellError::MixedUnits { .. })))
    ));
}

#[test]
fn bands_and_ordinals_are_levels() {
    for levels in
        [["25-29", "30-35", "<25", ">35"], ["0", "1", "2", "3+"], ["1st", "2nd", "3rd", "4th"]]
    {
        let text = flats("band,y", |row, _, _, y| format!("{},{y}", levels[row % 4]));
        assert_eq!(model(&text).features(), levels.map(|level| format!("band={level}")));
    }
    let censored =
        flats(
            "level,y",
            |row, _, area, y| if row == 5 { format!("<30,{y}") } else { format!("{area},{y}") },
        );
    assert!(
        matches!(read(censored, "y"), Err(DataError::Cell(CellError::DecoratedNumber(cell))) if cell.place.line() == Some(7))
    );
}

#[test]
fn when_nothing_is_left_the_error_says_what_went() {
    let error = read(flats("id,name,y", |row, town, _, y| format!("{row},{town} {row}x,{y}")), "y")
        .unwrap_err();
    assert!(
        matches!(&error, DataError::Column(ColumnError::AllLeftOut(gone)) if gone[..] == [("id".into(), LeftOut::RowId), ("name".into(), LeftOut::MostlyDistinct)])
    );
}

#[test]
fn encodings_go_by_the_labels_that_people_type() {
    let level = |label: &str, bytes: &[u8]| {
        let options = ReadOptions { encoding: Some(label.to_owned()), ..ReadOptions::default() };
        let text = [b"a,y\n", bytes, b",1\n"].concat();
        Dataset::read(input(text), &ColumnRoles::target("y"), &options).unwrap().0.schema().columns
            [0]
        .levels
        .clone()
        .unwrap()
        .remove(0)
    };
    for label in ["latin-1", "Latin_1", "cp1252", "Windows 1252", "ANSI", "iso8859_1"] {
        assert_eq!(level(label, b"\xe9"), "é", "{label}");
    }
    assert_eq!([level("utf-8-sig", "é".as_bytes()), level("mac-roman", b"\x8e")], ["é", "é"]);
}

#[test]
fn a_grade_of_average_in_the_last_row_is_no_total() {
    let text =
        flats("grade,y", |row, _, _, y| format!("{},{y}", ["Average", "Good", "Poor"][row % 3]));
    let scored = model(&text).score_table(input(text), None, &ReadOptions::default()).unwrap();
    assert_eq!(scored.scores.rows, 40);
}
