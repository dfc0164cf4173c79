//! `risk explain`, `risk show`, `risk export`, and `risk eval` as a monitor.

use crate::sandbox::Sandbox;

const FIT: &str = "risk fit data/loans.csv --target bad --lambda 0.001";

fn with_models() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.output(&format!("{FIT} --ignore branch --smooth age --interact rate:home --model m.json --weight-table w.csv"));
    sandbox.output(&format!("{FIT} --features age --model other.json"));
    sandbox
}

#[test]
fn an_explanation_has_the_prediction_in_every_format() {
    let sandbox = with_models();
    let predicted = sandbox.json("risk predict m.json data/loans.csv");
    let whole = sandbox.json("risk explain m.json data/loans.csv --keep loan_id");
    assert_eq!(whole[7]["probability"], predicted[7]["probability_1"]);
    assert!(whole[7]["effects"]["rate × home"].is_f64() && whole[7]["loan_id"] == "L10008");
    let few = sandbox.json("risk explain m.json data/loans.csv --top 1");
    let reason = &few[7]["reasons"][0];
    assert_eq!(whole[7]["effects"][reason["name"].as_str().unwrap()], reason["effect"]);
    sandbox
        .output("risk explain m.json data/loans.csv --top 9 --raising --keep bad -o why.parquet");
    let reread =
        sandbox.json("risk fit why.parquet --target score --features reason_1,effect_3 --lambda 1");
    assert!(reread["features"].as_array().unwrap().contains(&"reason_1=rate".into()));
}

#[test]
fn a_saved_model_shows_what_its_fit_did() {
    let sandbox = with_models();
    let fitted = sandbox.json(&format!("{FIT} --ignore branch --smooth age --interact rate:home"));
    let shown =
        sandbox.json("rm -r data; risk show m.json --report m.html --weight-table again.csv");
    for field in ["weights", "effects", "weight_table", "gap_bound"] {
        assert_eq!(shown[field], fitted[field], "{field}");
    }
    assert_eq!(sandbox.output("cut -d, -f1-6 w.csv"), sandbox.read("again.csv"));
    assert!(sandbox.read("m.html").contains("Interactions"));
}

#[test]
fn a_comparison_reads_standard_input_once_and_drift_gets_a_note() {
    let sandbox = with_models();
    let check = "--against other.json --by branch,rate";
    let piped =
        sandbox.json(&format!("cat data/loans_next_month.csv | risk eval m.json - {check}"));
    assert_eq!(piped, sandbox.json(&format!("risk eval m.json data/loans_next_month.csv {check}")));
    let errors = ["m", "other"].map(|model| {
        sandbox.json(&format!("risk eval {model}.json data/loans_next_month.csv"))["error"]
            .as_f64()
            .unwrap()
    });
    assert!(
        (piped["against"]["difference"].as_f64().unwrap() - (errors[0] - errors[1])).abs() < 1e-12
    );
    let note = |file: &str| sandbox.run(&format!("risk predict m.json data/{file}.csv")).stderr;
    assert!(note("loans_next_month").contains("unlike the training rows in rate ("));
    assert_eq!(note("loans"), "");
}

#[test]
fn names_stay_text_in_pages_and_tables() {
    let sandbox = Sandbox::new();
    let rows = sandbox.read("data/loans.csv").replace("rent", "=<b>x").replace("west", "<i>y");
    sandbox.write("t.csv", rows);
    sandbox.output("risk fit t.csv --target bad --features home,rate --lambda 0.01 --model m.json");
    sandbox.output(
        "risk eval m.json t.csv --by branch --report e.html; risk show m.json --report s.html",
    );
    for page in ["e.html", "s.html"].map(|name| sandbox.read(name)) {
        assert!(page.contains("=&lt;b&gt;x") && !page.contains("<b>x") && !page.contains("<i>y"));
    }
    for command in ["export m.json --to tables", "explain m.json t.csv --top 2"] {
        let written = sandbox.output(&format!("risk {command}"));
        assert!(written.contains(",'=<b>x") && !written.contains(",=<b>x"), "{command}");
    }
}

#[test]
fn what_cannot_apply_is_refused() {
    let sandbox = with_models();
    sandbox.output("risk fit data/diabetes.csv --target progression,bmi --model two.json");
    sandbox.refuses("risk explain two.json data/diabetes.csv", 2, &["--of", "several"]);
    sandbox.refuses("risk explain m.json data/loans.csv --of 7", 2, &["--of"]);
    sandbox.refuses("risk explain m.json data/loans.csv --keep score", 2, &["two columns"]);
    sandbox.refuses(
        "risk eval m.json data/loans.csv --against two.json",
        2,
        &["--against", "same names"],
    );
    sandbox.refuses("risk eval m.json data/loans.csv --by brunch", 1, &["branch"]);
    sandbox.refuses("risk eval m.json data/loans.csv --report m.json", 2, &["input"]);
    sandbox.refuses("risk export m.json --to sql --points 600,50,20", 2, &["--to tables"]);
    sandbox.refuses("risk export m.json --to tables --dialect spark", 2, &["--to sql"]);
    sandbox.refuses("risk export m.json --to tables --points 600,0,20", 2, &["above 0"]);
    sandbox.refuses("risk export two.json --to tables --points 600,50,20", 2, &["logistic"]);
}
