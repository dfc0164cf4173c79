//! Numbers that are no quantities: nines that mean missing, and codes.

use risk_data::{CodeSign, ColumnRoles, Dataset, Nines, ReadOptions};
use risk_fit::{Model, Value};

use crate::support::{input, model, predictions, read, read_with, table};

/// `cell` stands in the given rows of `x`, among values from 20 to 79.
fn with_cell(cell: &str, rows: usize, is_odd: fn(usize) -> bool) -> String {
    table("x,z,y", rows, |row| {
        let x = 20 + row * 7 % 60;
        let written = if is_odd(row) { cell.to_owned() } else { x.to_string() };
        format!("{written},{},{}", row % 5, x + row % 5 + row % 3)
    })
}

#[test]
fn nines_that_repeat_far_from_the_rest_give_the_model_of_empty_cells() {
    // In the long table they stand only past the first rows, from which guesses are made.
    let places: [(_, fn(_) -> _); 2] =
        [(200, |row| row % 9 == 0), (60_000, |row| row == 30_000 || row == 59_000)];
    for (rows, is_odd) in places {
        let blank = model(&with_cell("", rows, is_odd));
        for cell in ["999", "-999", "99999999", "999.0", "-99.9", "9999.99"] {
            let found = Model::from_json(model(&with_cell(cell, rows, is_odd)).to_json()).unwrap();
            assert_eq!(found.weights(), blank.weights(), "{cell}");
            let expected = predictions(&blank, "x,z\n,1\n").unwrap();
            assert_eq!(predictions(&found, &format!("x,z\n{cell},1\n")).unwrap(), expected);
            let named = [("x", Value::Text(cell)), ("z", Value::Number(1.0))];
            assert_eq!(found.predict_named(&named).unwrap().values, expected);
        }
    }
}

#[test]
fn other_nines_are_amounts() {
    let nines = |text: String| read(text, "y").unwrap().1.nines;
    assert_eq!(nines(with_cell("999", 200, |row| row == 7)), [], "it does not repeat");
    for cell in ["99", "998", "99.99", "1999"] {
        assert_eq!(nines(with_cell(cell, 200, |row| row % 9 == 0)), [], "{cell}");
    }
    let among = |row: usize| {
        format!("{},{}", if row.is_multiple_of(9) { 999 } else { 300 + row * 3 }, row % 7)
    };
    assert_eq!(nines(table("x,y", 200, among)), []);
    // In the first rows it is far from the rest, but not in the whole table.
    let later =
        |row: usize| format!("{},{}", if row.is_multiple_of(9) { 999 } else { row / 50 }, row % 7);
    assert_eq!(nines(table("x,y", 80_000, later)), []);

    let text = with_cell("999", 200, |row| row % 9 == 0);
    assert_eq!(nines(text.clone()), [Nines { column: "x".to_owned(), value: 999.0, cells: 23 }]);
    let options = ReadOptions { nines_may_be_missing: false, ..ReadOptions::default() };
    let roles = ColumnRoles::target("y");
    assert_eq!(Dataset::read(input(text.clone()), &roles, &options).unwrap().1.nines, []);
    let named = read_with(text, &ColumnRoles { numeric: vec!["x".to_owned()], ..roles }).unwrap();
    assert!(!named.schema().columns[0].has_missing);
}

#[test]
fn the_only_negative_number_is_a_code_however_wide_the_rest() {
    let row = |row: usize| {
        format!("{},{}", if row.is_multiple_of(9) { -999 } else { row as i64 * 500 }, row % 7)
    };
    assert_eq!(read(table("income,y", 200, row), "y").unwrap().1.nines[0].value, -999.0);
}

#[test]
fn a_target_of_nines_leaves_its_row_out_of_the_fit_and_the_score() {
    let text = table("x,y", 100, |row| {
        format!("{},{}", row % 13, if row % 10 == 0 { -999 } else { 2 * (row as i64 % 13) })
    });
    let (dataset, reading) = read(text.clone(), "y").unwrap();
    assert_eq!((dataset.rows(), reading.rows_without_target), (90, 10));
    let found = model(&text).score_table(input(text), None, &ReadOptions::default()).unwrap();
    assert_eq!((found.scores.rows, found.rows_without_target), (90, 10));
}

#[test]
fn whole_numbers_under_the_name_of_a_code_are_levels() {
    let text = |name: &str| {
        table(&format!("{name},y"), 90, |row| format!("{},{row}", 1000 + row % 6 * 70))
    };
    let codes = "postcode|ZIP|zip_code|billing_zip|Postal Code|ProductCode|product_code|store|Store No.|\
        store_number|user|UserID|sku|item_no";
    for name in codes.split('|') {
        let reading = read(text(name), "y").unwrap().1;
        assert_eq!(reading.codes, [(name.to_owned(), CodeSign::Name)]);
        let roles = ColumnRoles { numeric: vec![name.to_owned()], ..ColumnRoles::target("y") };
        assert_eq!(read_with(text(name), &roles).unwrap().schema().columns[0].levels, None);
    }
    for name in
        "stores|users|distance_to_store|lines_of_code|income_by_zip|school|paid|number".split('|')
    {
        assert_eq!(read(text(name), "y").unwrap().1.codes, [], "{name}");
    }
}

#[test]
fn nines_among_prices_are_a_price() {
    let text = table("x,y", 60, |row| format!("{row},{}", [199, 249, 499, 999][row % 4]));
    assert_eq!(read(text, "y").unwrap().0.rows(), 60);
}

#[test]
fn an_amount_is_no_date_whatever_else_its_name_says() {
    let is_date = |name: &str| {
        let text = table(&format!("{name},y"), 30, |row| format!("{},{row}", 44_000 + 37 * row));
        model(&text).encoding().columns[0].clock().is_some()
    };
    assert!(["sales_date", "date_of_sale", "day"].into_iter().all(is_date));
    let amounts =
        ["sales_to_date", "revenue_per_day", "day_sales", "revenue_last_day", "balance_at_date"];
    assert!(!amounts.into_iter().any(is_date));
}
