//! The peak that the kernel measures stays under `--memory`.
//!
//! A child's peak starts at its parent's, so this test has a small process to itself.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use wait4::{ResUse, Wait4};

/// Runs the command in `folder`, with its messages in the file `errors`.
fn risk(folder: &Path, arguments: &str) -> ResUse {
    let mut command = Command::new(env!("CARGO_BIN_EXE_risk"));
    command.args(arguments.split_whitespace()).current_dir(folder);
    command.stdout(Stdio::null()).stderr(File::create(folder.join("errors")).unwrap());
    command.spawn().unwrap().wait4().unwrap()
}

/// Sweeps `t.csv` under the least limit that is accepted. Returns that limit and the peak, in MB.
fn tightest_run(folder: &Path, flags: &str) -> (u64, f64) {
    let mut limit = 32;
    loop {
        let usage = risk(
            folder,
            &format!(
                "sweep t.csv --target y --lambdas 0.1,0.001 --threads 2 --memory {limit}M {flags}"
            ),
        );
        if usage.status.success() {
            return (limit, usage.rusage.maxrss as f64 / 1e6);
        }
        let refusal = fs::read_to_string(folder.join("errors")).unwrap();
        let (_, needed) = refusal.split_once("needs about ").expect(&refusal);
        limit = needed.split(' ').next().unwrap().parse().unwrap();
    }
}

#[test]
fn a_sweep_stays_under_the_least_limit_that_it_accepts() {
    let folder = tempfile::tempdir().unwrap();
    let made = risk(
        folder.path(),
        "generate --rows 500000 --features 6 --response class --decimals 4 -o t.csv",
    );
    assert!(made.status.success());
    for flags in [
        "",
        "--threshold f1 --report r.html",
        "--test 0 --threshold f1 --report r.html",
        "--loss squared --report r.html",
    ] {
        let (limit, peak) = tightest_run(folder.path(), flags);
        assert!(peak <= limit as f64, "{flags}: {peak} MB under a limit of {limit}");
        // A need that is overstated at will would prove nothing.
        assert!(limit as f64 <= 2.0 * peak, "{flags}: asks for {limit} MB, and takes {peak}");
    }
}
