//! Workbooks as people keep them.

use approx::assert_abs_diff_eq;
use risk_data::{CellError, ColumnRoles, DataError, Dataset, Decimal, LineError, ReadOptions};
use risk_fit::{Estimator, Model};
use rust_xlsxwriter::{Chart, ChartType, Format, Workbook, Worksheet};

use crate::support::{input, read, read_with, table};

const ROWS: u32 = 24;

/// A sheet whose `y` is its row's number, and whose column `x` is left to `write`.
fn sheet(name: &str, write: impl Fn(&mut Worksheet, u32)) -> Worksheet {
    let mut sheet = Worksheet::new();
    sheet.set_name(name).unwrap().write_row(0, 0, ["x", "y"]).unwrap();
    for row in 1..=ROWS {
        write(sheet.write(row, 1, row).unwrap(), row);
    }
    sheet
}

fn saved(sheets: impl IntoIterator<Item = Worksheet>) -> Vec<u8> {
    let mut workbook = Workbook::new();
    sheets.into_iter().for_each(|sheet| workbook.push_worksheet(sheet));
    workbook.save_to_buffer().unwrap()
}

fn formatted(code: &str, value: fn(u32) -> f64) -> Vec<u8> {
    let format = Format::new().set_num_format(code);
    saved([sheet("Rows", |sheet, row| {
        sheet.write_with_format(row, 0, value(row), &format).unwrap();
    })])
}

fn exact(bytes: impl Into<Vec<u8>>) -> Model {
    Estimator::default().fit(&read(bytes, "y").unwrap().0, 1e-12).unwrap().model
}

#[test]
fn the_sheet_is_the_first_visible_one_with_the_table() {
    let mut workbook = Workbook::new();
    let mut chart = Chart::new(ChartType::Line);
    chart.add_series().set_values("Rows!$B$2:$B$9");
    workbook.add_chartsheet().insert_chart(0, 0, &chart).unwrap();
    workbook
        .add_worksheet()
        .write_row(0, 0, ["y", "what is sold"])
        .unwrap()
        .write_row(1, 0, ["x", "its price"])
        .unwrap();
    for name in ["Old", "Rows", "More"] {
        let mut sheet = sheet(name, |sheet, row| _ = sheet.write(row, 0, row % 5).unwrap());
        sheet.set_hidden(name == "Old");
        workbook.push_worksheet(sheet);
    }
    let bytes = workbook.save_to_buffer().unwrap();
    assert_eq!(read(bytes.clone(), "y").unwrap().1.sheet.unwrap(), "Rows");
    let scored = exact(bytes.clone()).score_table(input(bytes), None, &ReadOptions::default());
    assert_eq!(scored.unwrap().unseen.sheet.unwrap(), "Rows");
}

#[test]
fn a_percentage_is_as_shown_unless_the_model_knows_no_unit() {
    let bytes = formatted("0.0%", |row| f64::from(row) / 100.0);
    assert_abs_diff_eq!(exact(bytes.clone()).weights()[[0, 0]], 1.0, epsilon = 1e-9);
    let spellings: [fn(usize) -> String; 2] =
        [|row| format!("{row}%"), |row| (row as f64 / 100.0).to_string()];
    for spelt in spellings {
        let text = table("x,y", 30, |row| format!("{},{row}", spelt(row)));
        // As a feature, and as the target.
        for target in ["y", "x"] {
            let model = Estimator::default()
                .fit(&read(text.clone(), target).unwrap().0, 1e-12)
                .unwrap()
                .model;
            let scored = model.score_table(input(bytes.clone()), None, &ReadOptions::default());
            assert!(scored.unwrap().scores.error.value < 1e-12);
        }
    }
    // In quotes, the sign is only shown.
    assert_abs_diff_eq!(
        exact(formatted("0\"%\"", f64::from)).weights()[[0, 0]],
        1.0,
        epsilon = 1e-9
    );
}

#[test]
fn lap_times_keep_their_hundredths() {
    for code in ["mm:ss.00", "[h]:mm:ss.00"] {
        let model = exact(formatted(code, |row| (60.0 + f64::from(row) / 100.0) / 86_400.0));
        assert_abs_diff_eq!(model.weights()[[0, 0]], 100.0, epsilon = 1e-6);
    }
}

#[test]
fn merged_cells_are_filled_and_a_note_in_the_margin_is_left_out() {
    let mut rows = sheet("Rows", |sheet, row| {
        if row % 12 == 1 {
            sheet
                .merge_range(row, 0, row + 11, 0, &format!("zone {}", row / 12), &Format::new())
                .unwrap();
        }
    });
    rows.write(3, 4, "ask about this").unwrap();
    let expected = exact(table("x,y", 24, |row| format!("zone {},{}", row / 12, row + 1)));
    assert_eq!(exact(saved([rows])).to_json(), expected.to_json());
}

#[test]
fn a_formula_needs_its_value_if_its_column_is_used() {
    let with_results = |result: fn(u32) -> u32| {
        let mut rows = sheet("Rows", |sheet, row| {
            sheet
                .write(row, 2, row % 3)
                .unwrap()
                .write_formula(row, 0, "=2*B2")
                .unwrap()
                .set_formula_result(row, 0, result(row).to_string());
        });
        rows.write(0, 2, "z").unwrap();
        saved([rows])
    };
    assert!(read(with_results(|row| row % 2), "y").is_ok());
    let unworked = with_results(|_| 0);
    assert!(matches!(
        read(unworked.clone(), "y"),
        Err(DataError::Line(2, LineError::Formula { .. }))
    ));
    assert!(
        read_with(
            unworked,
            &ColumnRoles { ignore: vec!["x".to_owned()], ..ColumnRoles::target("y") }
        )
        .is_ok()
    );
}

#[test]
fn a_text_cell_takes_the_decimal_mark_and_a_number_does_not() {
    let bytes = saved([sheet("Rows", |sheet, row| match row {
        1 => _ = sheet.write(row, 0, "1,250").unwrap(),
        _ => _ = sheet.write(row, 0, 2.125).unwrap(),
    })]);
    assert!(matches!(
        read(bytes.clone(), "y"),
        Err(DataError::Cell(CellError::AmbiguousNumber(_)))
    ));
    for (decimal, range) in [(Decimal::Comma, [1.25, 2.125]), (Decimal::Point, [2.125, 1250.0])] {
        let options = ReadOptions { decimal: Some(decimal), ..ReadOptions::default() };
        let (dataset, _) =
            Dataset::read(input(bytes.clone()), &ColumnRoles::target("y"), &options).unwrap();
        assert_eq!(
            Estimator::default().fit(&dataset, 1.0).unwrap().model.encoding().columns[0].range(),
            Some(range)
        );
    }
}
