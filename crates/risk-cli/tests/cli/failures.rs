//! Exit codes, and messages that say where and what to do.

use crate::sandbox::Sandbox;

#[test]
fn bad_data_exits_1_naming_the_place_and_the_flag() {
    let sandbox = Sandbox::new();
    let cases: [(&[u8], &[&str]); 9] = [
        (b"x,y,k\n1,2,\"a\n2,3,b\"\n", &["line 2", "--quotes"]),
        (b"x,y\n1,2\n2,3\nabout 4,5\n", &["t.csv", "line 4", "\"x\"", "about 4", "--missing"]),
        (b"x,y\n1,2\n2,3,4\n", &["line 3", "comma"]),
        (b"x,y\nYes,2\nyes,3\n", &["--level-case"]),
        (b"x,y\nP\xe9cs,2\n", &["line 2", "--encoding"]),
        (b"x;y\n1,500;2\n", &["--decimal"]),
        (b"k,x,y\na,1,2\nb,2,3\nTotal,3,5\n", &["line 4", "--totals"]),
        (b"x,y\n1,0\n2,0\n3,1\n", &["separate", "--lambda"]),
        (b"x,y\n", &["no rows"]),
    ];
    for (contents, words) in cases {
        sandbox.write("t.csv", contents);
        sandbox.refuses("risk fit t.csv --target y", 1, words);
    }
    sandbox.refuses("risk fit absent.csv --target y", 1, &["absent.csv"]);
    sandbox.refuses(
        "risk generate --rows 4 | risk sweep - --target y",
        1,
        &["too few rows", "--folds"],
    );
    sandbox.refuses("risk predict data/diabetes.csv data/diabetes.csv", 1, &["not a risk model"]);
}

#[test]
fn a_descent_that_cannot_work_gives_no_model() {
    let sandbox = Sandbox::new();
    let fit = "risk fit data/diabetes.csv --target progression --model model.json";
    sandbox.refuses(
        &format!("{fit} --solver gd --step-size 1"),
        1,
        &["would diverge", "must be below 0.49"],
    );
    sandbox.refuses(
        &format!("{fit} --solver sgd --batch-size 1 --step-size 0.4"),
        1,
        &["diverged at step", "is safe"],
    );
    sandbox.refuses(&format!("{fit} --solver gd --no-standardize"), 1, &["cap", "--solver auto"]);
    assert!(!sandbox.path("model.json").exists());
}

#[test]
fn a_flag_that_cannot_apply_exits_2() {
    let sandbox = Sandbox::new();
    for flags in [
        "--lambda -1",
        "--lambda nan",
        "--steps 5",
        "--trace",
        "--step-size 0.1",
        "--huber-delta 1",
        "--l1-ratio 2",
        "--batch-size 4 --solver gd",
        "--weight-decay 0.1 --solver adam",
        "--l1-ratio 1 --solver sgd",
        "--folds 3",
        "--tweedie-power 1.5",
        "--tweedie-power 2 --loss tweedie",
        "--exposure age",
        "--l1-by column",
        "--threshold f1",
        "--bounds age=2:1",
        "--penalty-factor age=-1",
        "--non-negative --solver gd",
    ] {
        let flag = flags.split(' ').next().unwrap();
        sandbox.refuses(
            &format!("risk fit data/diabetes.csv --target progression {flags}"),
            2,
            &[flag],
        );
    }
    sandbox.refuses(
        "risk sweep data/diabetes.csv --target progression --test 0.2",
        2,
        &["percentage"],
    );
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let ran = Sandbox::new().run("{ risk generate --rows 200000; echo $? >&2; } | head -n 1");
    assert_eq!((&*ran.stdout, &*ran.stderr), ("x1,x2,x3,x4,x5,y\n", "0\n"));
}

#[test]
fn a_temporary_file_that_cannot_be_written_is_a_clear_error() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "a,b,c,y\n".to_owned() + &"1,2,3,4\n2,2,1,3\n3,1,1,7\n".repeat(200_000));
    let fit = "risk fit t.csv --target y --lambda 1 --memory 32M";
    assert!(sandbox.output(fit).contains("streamed"));
    // A limit on the size of files stands in for a full disk.
    sandbox.refuses(
        &format!("trap '' XFSZ; ulimit -f 1000; {fit}"),
        1,
        &["temporary file", "TMPDIR"],
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_job_fits_itself_to_a_limit_on_address_space() {
    let sandbox = Sandbox::new();
    let row = |first: usize| format!("{first}{}\n", ",1".repeat(99));
    let header: Vec<String> = (0..100).map(|column| format!("c{column}")).collect();
    sandbox.write("t.csv", header.join(",") + "\n" + &(row(2) + &row(3)).repeat(200_000));
    // The rows alone take 320 MB.
    let said =
        sandbox.output("ulimit -v 350000; risk fit t.csv --target c0 --lambda 1 --threads 2");
    assert!(said.contains("streamed"), "{said}");
}
