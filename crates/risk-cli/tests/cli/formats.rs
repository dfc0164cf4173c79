//! Other formats, dates and terms, through the command.

use crate::sandbox::Sandbox;

#[test]
fn predictions_and_splits_are_written_as_parquet_and_read_back() {
    let sandbox = Sandbox::new();
    sandbox.output("risk fit data/diabetes.csv --target progression --model m.json");
    for name in ["p.csv", "p.parquet"] {
        sandbox.output(&format!("risk predict m.json data/diabetes.csv --keep bmi -o {name}"));
    }
    let weights = |file: &str| {
        sandbox.json(&format!("risk fit {file} --target prediction --numeric bmi"))["weights"]
            .clone()
    };
    assert_eq!(weights("p.parquet"), weights("p.csv"));
    sandbox.output("gzip p.csv && risk split p.csv.gz -o parts && risk split p.parquet -o parts");
    assert_eq!(weights("parts/p.test.parquet"), weights("parts/p.test.csv"));
    sandbox.refuses(
        "risk fit p.parquet --target prediction --delimiter ';'",
        1,
        &["delimiter", "Parquet"],
    );
    sandbox.refuses("risk predict m.json data/diabetes.csv -o p.xlsx", 2, &["CSV or Parquet"]);
    sandbox.refuses("risk predict m.json parts -o parts/p.parquet", 2, &["inside the input"]);
}

#[test]
fn the_output_says_what_dates_decided() {
    let sandbox = Sandbox::new();
    let lines = (0..300)
        .map(|row| format!("2021-{:02}-{:02},{}\n", 1 + row / 25, 1 + row % 25, row + row % 7));
    sandbox.write("sales.csv", format!("day,y\n{}", lines.collect::<String>()));
    let said = sandbox.output("risk sweep sales.csv --target y --model m.json").replace('\n', " ");
    assert!(
        said.contains("day (trend, weekday)") && said.contains("going forwards by day"),
        "{said}"
    );
    assert!(sandbox.json("risk sweep sales.csv --target y --time none")["split"]["time"].is_null());
    assert!(
        sandbox
            .run("printf 'day\\n2021-06-01\\n2030-01-01\\n' | risk predict m.json -")
            .stderr
            .contains("1 row had a value far outside")
    );
    sandbox.output("risk split sales.csv");
    assert!(sandbox.read("sales.test.csv").starts_with("day,y\n2021-10-16"));
    sandbox.refuses(
        "printf 'day,y\\n01/02/2021,1\\n03/04/2021,2\\n' | risk fit - --target y",
        1,
        &["--date-order"],
    );
    sandbox.refuses("risk sweep sales.csv --target y --time day --group day", 2, &["--time"]);
}

#[test]
fn the_report_draws_each_effect_and_keeps_names_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "t.csv",
        sandbox.read("data/penguins.csv").replacen("bill_length_mm", "<script>:x", 1),
    );
    let flags = "--smooth auto --interact '<script>:x:species,<script>:x:bill_depth_mm,sex:island'";
    let result =
        sandbox.json(&format!("risk sweep t.csv --target body_mass_g {flags} --report r.html"));
    let effects = result["model"]["effects"].as_array().unwrap();
    assert!(effects.iter().filter(|effect| effect["kind"] == "interaction").count() >= 3);
    let page = sandbox.read("r.html");
    assert!(
        page.contains("island × sex")
            && page.contains("&lt;script&gt;")
            && !page.contains("<script>")
    );
    sandbox.refuses("risk fit t.csv --target body_mass_g --interact sex", 2, &["A:B"]);
}

#[test]
fn an_output_is_compressed_if_its_name_says_so() {
    let sandbox = Sandbox::new();
    sandbox.output("risk fit data/diabetes.csv --target progression --model m.json");
    let predict = "risk predict m.json data/diabetes.csv --keep bmi";
    assert_eq!(
        sandbox.output(&format!("{predict} -o p.csv.gz && gzip -dc p.csv.gz")),
        sandbox.output(predict)
    );
    sandbox.output(&format!("{predict} -o p.csv.zst"));
    assert!(
        std::fs::read(sandbox.path("p.csv.zst")).unwrap().starts_with(&[0x28, 0xb5, 0x2f, 0xfd])
    );
    assert_eq!(sandbox.json("risk fit p.csv.zst --target prediction")["rows"], 442);
}

#[test]
fn a_decoder_that_panics_prints_only_the_error() {
    let sandbox = Sandbox::new();
    let whole =
        std::fs::read(crate::sandbox::in_workspace("tests/fixtures/checksummed.parquet")).unwrap();
    for at in (4..whole.len() - 8).step_by(3) {
        let mut bytes = whole.clone();
        bytes[at] ^= 0x41;
        sandbox.write("t.parquet", bytes);
        // The sandbox fails on any word of a panic.
        assert!(
            matches!(sandbox.run("risk fit t.parquet --target y").code, Some(0 | 1)),
            "byte {at}"
        );
    }
}
