//! Users' files stay whole, and their text stays text.

use crate::sandbox::Sandbox;

const FIT: &str = "risk fit data/penguins.csv --target body_mass_g";

#[test]
fn an_earlier_model_survives_a_failed_fit_a_full_disk_and_a_kill() {
    let sandbox = Sandbox::new();
    sandbox.output(&format!("{FIT} --model model.json"));
    let earlier = sandbox.read("model.json");
    // A limit on file size fails the write half way if its signal is ignored, and kills if not.
    let again = format!("{FIT} --lambda 1 --model model.json");
    for (script, code) in [
        (format!("{again} --loss softmax --features absent"), Some(1)),
        (format!("trap '' XFSZ; ulimit -f 2; exec {again}"), Some(1)),
        (format!("ulimit -c 0; ulimit -f 2; exec {again}"), None),
    ] {
        assert_eq!(sandbox.run(&script).code, code, "{script}");
        assert_eq!(sandbox.read("model.json"), earlier, "{script}");
    }
}

#[test]
fn no_output_can_overwrite_an_input() {
    let sandbox = Sandbox::new();
    let table = sandbox.read("data/penguins.csv");
    sandbox.output(&format!(
        "ln -s data/penguins.csv soft; ln data/penguins.csv hard; {FIT} --model model.json"
    ));
    for script in [
        format!("{FIT} --model data/../data/penguins.csv"),
        format!("{FIT} --report soft"),
        format!("{FIT} --model hard"),
        "risk fit - --target year --model data/penguins.csv < data/penguins.csv".to_owned(),
        "risk predict model.json data/penguins.csv --output data/penguins.csv".to_owned(),
        "risk predict model.json data/penguins.csv --output model.json".to_owned(),
    ] {
        sandbox.refuses(&script, 2, &["overwrite"]);
    }
    sandbox.refuses(&format!("{FIT} --model out --report ./out"), 2, &["two outputs"]);
    assert_eq!(sandbox.read("data/penguins.csv"), table);
}

#[test]
fn text_stays_text_in_a_spreadsheet_and_a_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "id,\u{1b}[2Jx,y\n=1+1,1,@a\n-5,2,b\n\"a;=b\",3,@a\n007,4,b\n");
    let shown = sandbox.output(
        "CLICOLOR_FORCE=1 risk fit t.csv --target y --ignore id --lambda 1000 --model m.json",
    );
    assert!(shown.contains("\\u{1b}[2Jx") && !shown.contains("\u{1b}[2J"));
    let predicted = sandbox.output("risk predict m.json t.csv --keep id | cut -d , -f 1,2");
    assert_eq!(predicted, "id,prediction\n'=1+1,'@a\n-5,'@a\n\"a;=b\",b\n007,b\n");
}
