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
    assert_eq!(predicted, "id,prediction\n'=1+1,'@a\n-5,'@a\n\"a;'=b\",b\n007,b\n");
    sandbox.write("u.csv", "id,\u{1b}[2Jx\n\"a\t=1;-2; @b\n+c\",1\n");
    assert!(
        sandbox
            .output("risk predict m.json u.csv --keep id --quotes cells")
            .contains("a\t'=1;-2;' @b\n'+c")
    );
}

#[test]
fn a_stream_is_written_as_a_stream() {
    let sandbox = Sandbox::new();
    let rows = sandbox.output("risk generate --rows 2");
    for output in ["- >> log", "/dev/stdout >> log", "log >> log", "/dev/fd/3 3>> log >/dev/null"] {
        sandbox.write("log", "earlier\n");
        sandbox.output(&format!("risk generate --rows 2 --output {output}"));
        assert_eq!(sandbox.read("log"), format!("earlier\n{rows}"), "{output}");
    }
    sandbox.output(&format!("{FIT} --model - > piped.json; {FIT} --model model.json"));
    assert_eq!(sandbox.read("piped.json"), sandbox.read("model.json"));
    sandbox.refuses(&format!("{FIT} --model - --json"), 2, &["two outputs"]);
    sandbox.refuses(
        "risk predict model.json data/penguins.csv >> data/penguins.csv",
        2,
        &["overwrite"],
    );
}

#[test]
fn a_model_and_its_report_are_replaced_together_or_not_at_all() {
    let sandbox = Sandbox::new();
    sandbox.write("model.json", "old");
    sandbox.write("report.html", "old");
    sandbox.refuses(&format!("{FIT} --model /dev/full --report report.html"), 1, &["/dev/full"]);
    sandbox.refuses(&format!("{FIT} --model model.json --report /dev/full"), 1, &["/dev/full"]);
    // The table arrives only once the report's reader has gone.
    let closed = "mkfifo table; { risk fit table --target year --model model.json --report -; echo $? >&2; } \
        | { exec <&-; cat data/penguins.csv > table; }";
    assert!(sandbox.run(closed).stderr.ends_with("\n1\n"));
    assert_eq!([sandbox.read("model.json"), sandbox.read("report.html")], ["old", "old"]);
}

#[test]
fn an_output_respects_what_is_in_its_place() {
    let sandbox = Sandbox::new();
    sandbox.output(&format!("umask 022; ln -s later.json link; {FIT} --model link"));
    assert_eq!(
        sandbox.output("readlink link; ls -l later.json | cut -c -10"),
        "later.json\n-rw-r--r--\n"
    );
    sandbox.write("kept.json", "old");
    sandbox.refuses(&format!("chmod a-w kept.json; {FIT} --model kept.json"), 1, &["read-only"]);
    assert_eq!(sandbox.read("kept.json"), "old");
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_is_tried_before_the_work_and_an_interrupt_leaves_nothing_in_it() {
    let sandbox = Sandbox::new();
    sandbox.refuses(
        "risk fit absent.csv --target y --model /proc/model.json",
        1,
        &["/proc/model.json"],
    );
    // Opening the pipe returns once risk has opened it, which is after it opened its output.
    let killed = "mkdir out; mkfifo table; risk fit table --target y --model out/model.json & \
        exec 3> table; kill -9 $!; wait; ls -A out";
    assert_eq!(sandbox.output(killed), "");
}
