//! What each command gives when all is well.

use approx::assert_abs_diff_eq;
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const WORKED: &str =
    "worked.csv --target y --no-bias --no-standardize --lambda 0.2 --step-size 0.05";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_worked_example_by_every_route() {
    let sandbox = Sandbox::new();
    sandbox.write("worked.csv", "x,y\n3,9\n");
    assert!(sandbox.output("risk").contains("2.800027656"));
    assert_abs_diff_eq!(
        number(&sandbox.json("risk")["optimum"]["weight"]),
        135.0 / 46.0,
        epsilon = 1e-15
    );
    let fit = sandbox.json(&format!("risk fit {WORKED} --solver gd --steps 5 --trace"));
    assert_abs_diff_eq!(number(&fit["trace"][5]["objective"]), 0.9639657101, epsilon = 1e-10);
    assert_abs_diff_eq!(number(&fit["measured_rate"]), 0.54, epsilon = 1e-12);
    let check = sandbox.json(&format!("risk check {WORKED}"));
    assert_abs_diff_eq!(number(&check["max_step"]), 2.0 / 9.2, epsilon = 1e-15);
    assert_eq!(
        (&check["verdict"], &check["kinds"]["max_step"]),
        (&json!("converges"), &json!("exact"))
    );
    assert!(sandbox.output(&format!("risk check {WORKED}5555")).contains("converges"));
    assert!(
        sandbox
            .output(&format!("risk check {}", WORKED.replace("0.05", "0.25")))
            .contains("diverges")
    );
}

#[test]
fn a_sweep_recovers_generated_weights_with_every_solver() {
    let sandbox = Sandbox::new();
    sandbox.output(
        "risk generate --rows 2000 --weights 1.5,-2 --features 3 --noise 0.1 --output made.csv",
    );
    for solver in ["auto", "gd", "momentum", "nesterov", "sgd", "adam", "adamw"] {
        let sweep = sandbox.json(&format!(
            "risk sweep made.csv --target y --lambdas 0.0001,1 --solver {solver} --timings"
        ));
        let weights: Vec<f64> =
            serde_json::from_value(sweep["model"]["weights"][0].clone()).unwrap();
        assert_abs_diff_eq!(&weights[..], &[1.5, -2.0, 0.0][..], epsilon = 0.1);
        assert_eq!(
            (&sweep["best_lambda"], &sweep["model"]["rows"]),
            (&json!(0.0001), &json!(1600))
        );
        assert!(number(&sweep["test_error"]) < 0.02 && sweep["seconds"]["solve"].is_f64());
    }
}

#[test]
fn penguins_need_no_flag_and_go_on_to_predictions() {
    let sandbox = Sandbox::new();
    let sweep = sandbox.json("risk sweep data/penguins.csv --target species --model model.json");
    assert!(number(&sweep["test"]["accuracy"]) > 0.95);
    let predicted = sandbox.output("risk predict model.json - --keep species < data/penguins.csv");
    let rows: Vec<Vec<&str>> = predicted.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(
        rows[0],
        [
            "species",
            "prediction",
            "probability_Adelie",
            "probability_Chinstrap",
            "probability_Gentoo"
        ]
    );
    let right = rows.iter().filter(|row| row[0] == row[1]).count() as f64;
    assert_eq!(
        number(&sandbox.json("risk eval model.json data/penguins.csv")["accuracy"]),
        right / 344.0
    );
    assert_eq!(
        sandbox.json("risk predict model.json data/penguins.csv")[343]["prediction"],
        rows[344][1]
    );
}

#[test]
fn predictions_stay_aligned_with_their_rows() {
    let sandbox = Sandbox::new();
    sandbox.write("train.csv", "a,b,y\n0,0,1\n1,0,3\n0,1,4\n1,1,6\n");
    sandbox.write("new.csv", "extra;B;A\nx;1;2\n\ny;0;0,5\n\n");
    sandbox.output("risk fit train.csv --target y --model model.json");
    let ran = sandbox.run("risk predict model.json new.csv");
    let values: Vec<f64> = ran.stdout.lines().skip(1).map(|line| line.parse().unwrap()).collect();
    assert_abs_diff_eq!(&values[..], &[8.0, 3.5, 2.0][..], epsilon = 1e-13);
    assert!(ran.stderr.contains("1 row had"));
    let count = |rows: &str| {
        sandbox
            .output(&format!("printf 'a,b\\n{rows}' | risk predict model.json -"))
            .lines()
            .count()
            - 1
    };
    assert_eq!((count(",\\n1,1\\n,\\n"), count("\\n1,1\\n")), (2, 1));
    sandbox.refuses(
        "printf 'a,c\\n1,2\\n' | risk predict model.json -",
        1,
        &["standard input", "\"b\""],
    );
}

#[test]
fn a_split_holds_every_row_once() {
    let sandbox = Sandbox::new();
    let counts = sandbox.json("risk split data/diabetes.csv --target progression --output parts");
    assert_eq!(
        ["train", "validation", "test"].map(|part| number(&counts[part]["rows"])),
        [265.0, 89.0, 88.0]
    );
    let rows = |files: &str| sandbox.output(&format!("tail -q -n +2 {files} | sort"));
    assert_eq!(rows("parts/*"), rows("data/diabetes.csv"));
    sandbox.refuses("risk split data/diabetes.csv --output parts", 1, &["--force"]);

    sandbox.write("titled.csv", "Report,2024\nx,y\n1,2\n2,4\n3,7\n4,8\n5,9");
    assert_eq!(sandbox.json("risk split titled.csv")["train"]["rows"], 3);
    assert!(sandbox.read("titled.test.csv").starts_with("Report,2024\nx,y\n"));
}

#[test]
fn the_same_bytes_at_any_thread_count_and_from_standard_input() {
    let sandbox = Sandbox::new();
    sandbox.output("risk generate --rows 30000 --features 30 --output made.csv");
    let sweep = |rest: &str| sandbox.output(&format!("risk sweep --target y --json {rest}"));
    for other in
        ["made.csv --threads 2", "made.csv --threads 5", "- < made.csv", "- --memory 1M < made.csv"]
    {
        assert_eq!(sweep(other), sweep("made.csv --threads 1"));
    }
}

#[test]
fn an_everyday_sweep_fits_on_one_screen_and_long_lists_are_cut() {
    let sandbox = Sandbox::new();
    let text = sandbox.output("risk sweep data/diabetes.csv --target progression");
    assert!(
        text.lines().count() <= 40 && text.lines().all(|line| line.chars().count() <= 80),
        "{text}"
    );
    let listed = |flag: &str| {
        let text =
            sandbox.output(&format!("risk generate --features 50 | risk fit - --target y {flag}"));
        text.lines().filter(|line| line.starts_with('x')).count()
    };
    assert_eq!((listed(""), listed("--all-weights")), (12, 50));
}

#[test]
fn styles_follow_no_color_and_help_has_examples() {
    let sandbox = Sandbox::new();
    assert!(sandbox.output("env -u NO_COLOR CLICOLOR_FORCE=1 risk").contains('\u{1b}'));
    assert!(!sandbox.output("CLICOLOR_FORCE=1 NO_COLOR=1 risk").contains('\u{1b}'));
    for command in ["sweep", "fit", "check", "predict", "eval", "generate", "split", "completions"]
    {
        let help = sandbox.output(&format!("risk {command} --help"));
        sandbox.output(help.split_once("Example:\n").unwrap().1);
    }
    assert!(sandbox.read("risk.bash").contains("--l1-ratio"));
}

#[test]
fn every_command_reads_libsvm() {
    let sandbox = Sandbox::new();
    // y = 1 + 2·x₁ − x₃, exactly.
    let line = |row: usize| {
        format!("{} 1:{} 3:{}\n", 1 + 2 * (row % 7) as i32 - (row % 5) as i32, row % 7, row % 5)
    };
    sandbox.write("t.svm", (0..70).map(line).collect::<String>());
    assert_eq!(
        sandbox.json("risk fit - --model m.json < t.svm")["features"],
        serde_json::json!(["1", "2", "3"])
    );
    assert!(
        sandbox.json("risk sweep t.svm --report r.html")["test_error"].as_f64().unwrap() < 1e-6
    );
    assert_eq!(sandbox.json("risk check t.svm --lambda 1")["verdict"], "converges");
    assert!(sandbox.json("risk eval m.json t.svm")["mse"].as_f64().unwrap() < 1e-20);
    let predicted = sandbox.json("echo '0 1:2 9:4' | risk predict m.json - --keep label");
    approx::assert_abs_diff_eq!(predicted[0]["prediction"].as_f64().unwrap(), 5.0, epsilon = 1e-12);
    sandbox.output("risk split t.svm");
    assert_eq!(sandbox.output("cat t.*.svm | sort"), sandbox.output("sort t.svm"));
    sandbox.refuses("risk predict m.json data/diabetes.csv", 1, &["libsvm"]);
    sandbox.refuses("risk fit data/diabetes.csv", 2, &["--target"]);
}

#[test]
fn quarters_with_short_years_are_levels() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", format!("period,y\n{}", "Q1 20,1\nQ2 20,5\nQ1 21,2\n".repeat(9)));
    assert!(sandbox.output("risk fit t.csv --target y --lambda 1").contains("period=Q2 20"));
}
