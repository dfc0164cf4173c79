//! The HTML report.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const TAG: &str = "<img src=x onerror=alert(1)>体重";

#[test]
fn a_report_stays_small_and_its_command_reproduces_it() {
    let sandbox = Sandbox::new();
    sandbox.output("risk generate --rows 30 --features 20000 --output 'a $wide.csv'");
    sandbox.output("risk generate --rows 100000 --features 2 --output tall.csv");
    for table in ["'a $wide.csv'", "tall.csv"] {
        sandbox.output(&format!("risk sweep {table} --target y --report report.html"));
        let page = sandbox.read("report.html");
        assert!(page.len() < 1_000_000, "{} bytes", page.len());
        let command = page.split_once("<code>").unwrap().1.split_once("</code>").unwrap().0;
        sandbox.output(&format!("rm report.html; {command}"));
        assert!(sandbox.read("report.html") == page);
    }
}

#[test]
#[ignore = "needs chromium on the PATH"]
fn a_browser_finds_the_charts_and_shows_names_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write("inspect.html", include_str!("inspect.html"));
    sandbox.write("tagged.csv", sandbox.read("data/penguins.csv").replace("bill_length_mm", TAG));
    sandbox.output("risk generate --rows 60 --features 3000 --output wide.csv");
    let sweep: &[&str] = &["Validation curve", "Weight paths"];
    let regression: &[&str] = &["Lift", "Predicted against actual", "Residuals"];
    let classes: &[&str] = &["Lift", "Precision and recall", "ROC", "Calibration"];
    for (command, first, last, name) in [
        ("sweep tagged.csv --target body_mass_g", regression, sweep, TAG),
        (
            "sweep tagged.csv --target body_mass_g --smooth year --interact year:sex,sex:species,bill_depth_mm:flipper_length_mm",
            regression,
            sweep,
            TAG,
        ),
        ("sweep tagged.csv --target species", classes, sweep, TAG),
        ("sweep wide.csv --target y --l1-ratio 1", regression, sweep, "x1"),
        (
            "sweep data/claims.csv --target claims --ignore cost,severity --loss poisson --exposure years",
            &["Lift"],
            sweep,
            "age",
        ),
        (
            "fit tagged.csv --target year --lambda 0.1 --solver gd",
            regression,
            &["Trace against its bound", "Objective"],
            TAG,
        ),
    ] {
        sandbox.output(&format!("risk {command} --report report.html"));
        let dom = sandbox.output(
            "chromium $([ $(id -u) = 0 ] && echo --no-sandbox) --headless --disable-gpu --no-first-run \
             --disable-background-networking --disable-component-update --disable-sync --disable-quic \
             --user-data-dir=profile --allow-file-access-from-files --dump-dom \"file://$PWD/inspect.html\"",
        );
        let findings = dom.split_once("<body>").unwrap().1.split_once("</body>").unwrap().0;
        for found in serde_json::from_str::<[Value; 2]>(findings).unwrap() {
            assert_eq!((&found["faults"], &found["foreign"]), (&json!([]), &json!(0)), "{command}");
            // The effects come between, each under its column's name.
            let titles = found["charts"].as_array().unwrap();
            let (before, rest) = titles.split_at(first.len());
            let (effects, after) = rest.split_at(rest.len() - last.len());
            assert_eq!(json!([before, after]), json!([first, last]), "{command}");
            assert!(effects.contains(&json!(name)), "{command}: {effects:?}");
            assert!(found["text"].as_str().unwrap().contains(name), "{command}");
        }
    }
}

#[test]
fn levels_are_sorted_by_effect_unless_they_have_an_order() {
    let sandbox = Sandbox::new();
    let mut text = "fruit,age,y\n".to_owned();
    for row in 0..270 {
        let (fruit, price) = [("apple", 2), ("mango", 9), ("peach", 5)][row % 3];
        let (age, more) = [("<9", 3), ("9-17", 0), ("18+", 1)][row / 3 % 3];
        text += &format!("{fruit},{age},{}.{row}\n", price + more);
    }
    sandbox.write("fruit.csv", text);
    sandbox.output("risk fit fruit.csv --target y --lambda 0.001 --report page.html");
    let page = sandbox.read("page.html");
    for names in [["mango", "peach", "apple"], ["&lt;9", "9-17", "18+"]] {
        assert!(names.map(|name| page.find(&format!("<bdi>{name}</bdi>")).unwrap()).is_sorted());
    }
}
