//! What the summary and the report say that a score is worth.

use serde_json::json;

use crate::sandbox::Sandbox;

/// A number from −1 to 1 that has nothing to do with its neighbours.
fn noise(row: usize, column: usize) -> f64 {
    ((12.9898 * row as f64 + 78.233 * column as f64).sin() * 43_758.545_3).rem_euclid(2.0) - 1.0
}

fn with_table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> Sandbox {
    let sandbox = Sandbox::new();
    let lines: Vec<String> = (0..rows).map(row).collect();
    sandbox.write("t.csv", format!("{header}\n{}\n", lines.join("\n")));
    sandbox
}

/// The summary on one line, and the report.
fn sweep(sandbox: &Sandbox, flags: &str) -> (String, String) {
    let said = sandbox.output(&format!("risk sweep t.csv --target y --report r.html {flags}"));
    (said.replace('\n', " "), sandbox.read("r.html"))
}

/// The first paragraph after the heading.
fn opening(page: &str) -> &str {
    page.split_once("</h1>").unwrap().1.split_once("</p>").unwrap().0
}

#[test]
fn noise_is_not_praised() {
    let sandbox = with_table("a,b,y", 2000, |row| {
        format!("{},{},{}", noise(row, 0), noise(row, 1), (2.0 + 2.0 * noise(row, 2)).floor())
    });
    for flags in ["", "--loss poisson", "--loss softmax", "--test 0", "--folds loo --test 0"] {
        let (said, page) = sweep(&sandbox, flags);
        for text in [&*said, opening(&page)] {
            assert!(text.contains("is no better than") || text.contains("is worse than"), "{text}");
        }
        assert!(!page.contains("tells low from high") && !page.contains("What drives it"));
    }
    sandbox.output("risk fit t.csv --target y --report r.html");
    assert!(opening(&sandbox.read("r.html")).contains("has not been tested"));
}

#[test]
fn a_leak_is_named_before_all_else() {
    let sandbox = with_table("a,refund,y", 600, |row| {
        let y = noise(row, 0) + noise(row, 1);
        format!("{},{},{y}", noise(row, 0), 0.2 * y)
    });
    let (said, page) = sweep(&sandbox, "");
    assert!(said.starts_with("refund may give the answer away"), "{said}");
    assert!(opening(&page).contains("refund may give the answer away"));
    let found = sandbox.json("risk sweep t.csv --target y");
    assert_eq!(found["suspects"], json!(["refund"]));
    assert!(found["notices"][0].as_str().unwrap().contains("refund"), "{}", found["notices"]);
    assert_eq!(sandbox.json("risk sweep t.csv --target y --ignore refund")["suspects"], json!([]));
}

#[test]
fn a_forecast_that_fails_says_so_and_is_drawn_over_time() {
    // Sales climb for 320 days, and then fall back to their mean.
    let sandbox = with_table("date,y", 400, |row| {
        let level = if row < 320 { row as f64 } else { 160.0 };
        let (year, month, day) = (2020 + row / 336, 1 + row / 28 % 12, 1 + row % 28);
        format!("{year}-{month:02}-{day:02},{}", level + 5.0 * noise(row, 0))
    });
    let (said, page) = sweep(&sandbox, "");
    for words in ["worse than the baseline", "Most harm: line", "predictions run high"] {
        assert!(said.contains(words) && opening(&page).contains(words), "{words}: {said}");
    }
    assert!(page.contains("Actual and predicted over time") && page.contains("stretches"));

    // Far ahead, the weight table agrees with `predict` within the trend's limits.
    sandbox.write("t.csv", "date,y\n1970-01-11,1\n1970-01-12,2\n1970-01-13,3\n");
    let table = sandbox.output("risk fit t.csv --target y --weight-table -");
    assert!(table.contains(",least,greatest,") && table.contains(",8.0,14.0,"), "{table}");
}

#[test]
fn a_report_compares_common_values_and_leaves_flags_to_the_terminal() {
    // Three rows of a rare kind have by far the largest effect.
    let sandbox = with_table("kind,visits,y", 3000, |row| {
        let (kind, effect) = match row {
            _ if row % 1000 == 1 => ("rare", 50.0),
            _ if row % 2 == 0 => ("even", 2.0),
            _ => ("odd", 0.0),
        };
        let visits = (3.0 * (2.0 * noise(row, 0)).exp()).floor();
        format!("{kind},{visits},{}", effect + visits + noise(row, 1))
    });
    let (_, page) = sweep(&sandbox, "");
    let cells: Vec<&str> = page.split("<td class=\"words\"><bdi>").skip(1).collect();
    let [visits, kind] = [0, 1].map(|at| cells[at].split_once("</bdi>").unwrap().0);
    assert!(kind.starts_with("For even") && kind.ends_with("for odd."), "{kind}");
    let count = visits.strip_prefix("At ").unwrap().split_once(',').unwrap().0;
    assert!(count.parse::<u32>().is_ok(), "{visits}");
    assert!(page.contains("<title>A model of y"));

    let page = sweep(
        &with_table("id,x,y", 200, |row| format!("P{row},{},{}", noise(row, 0), noise(row, 1))),
        "",
    )
    .1;
    let body = page.split_once("<body>").unwrap().1;
    let (before, after) = body.split_once("<code>").unwrap();
    assert!(
        before.contains("id")
            && !(before.to_owned() + after.split_once("</code>").unwrap().1).contains(" --")
    );
}

#[test]
fn split_keeps_copies_and_people_together_unless_told_not_to() {
    let copied = with_table("a,b,y", 900, |row| {
        format!("{},{},{}", noise(row % 300, 0), noise(row % 300, 1), noise(row % 300, 2))
    });
    let people = with_table("patient_id,a,y", 900, |row| {
        format!("P{},{},{}", row % 300, noise(row, 0), noise(row % 300, 1))
    });
    for sandbox in [copied, people] {
        let is_shared = |flags: &str| {
            sandbox.output(&format!("risk split t.csv --target y --output . --force {flags}"));
            let (train, test) = (sandbox.read("t.train.csv"), sandbox.read("t.test.csv"));
            let key = |line: &str| line.split_once(',').unwrap().0.to_owned();
            let known: Vec<String> = train.lines().skip(1).map(key).collect();
            test.lines().skip(1).any(|line| known.contains(&key(line)))
        };
        assert!(!is_shared("") && is_shared("--group none"));
    }
}
