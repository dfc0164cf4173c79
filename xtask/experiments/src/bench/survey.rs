//! Every loss and penalty on many real tables: none may be refused, and none may crawl.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use super::{judge, ours, peers};
use crate::Result;
use crate::python::output_of;

/// Each penalty's flags, with the most seconds for a sweep.
const PENALTIES: [(&str, f64); 5] = [
    ("", 3.0),
    ("--l1-ratio 1", 3.0),
    ("--l1-ratio 0.5", 3.0),
    ("--l1-ratio 1 --l1-by column", 3.0),
    ("--auto", 10.0),
];

/// A sweep is stopped after so many seconds.
const TIME_LIMIT: &str = "30";

/// A table, with its columns that can be targets.
#[derive(serde::Deserialize)]
struct Table {
    name: String,
    number: String,
    least: f64,
    two: Option<String>,
    /// The commoner value of that.
    #[serde(default)]
    event: String,
    many: Option<String>,
}

impl Table {
    /// The arguments for each loss that its targets suit.
    fn losses(&self) -> Vec<Vec<&str>> {
        let mut losses = vec!["squared", "huber", "quantile"];
        if self.least >= 0.0 {
            losses.extend(["poisson", "tweedie", "negative-binomial"]);
        }
        losses.extend((self.least > 0.0).then_some("gamma"));
        let of = |target, loss| vec!["--target", target, "--loss", loss];
        let mut all = Vec::from_iter(losses.into_iter().map(|loss| of(&*self.number, loss)));
        all.extend(self.two.as_deref().map(|two| of(two, "logistic")));
        all.extend(self.many.as_deref().map(|many| of(many, "softmax")));
        if let Some(event) = self.two.as_deref().filter(|_| self.least >= 0.0) {
            all.push(vec!["--target", &self.number, "--event", event, "--positive", &self.event]);
        }
        all
    }
}

/// The seconds that a sweep of `table` takes, and its error if it fails.
fn sweep(home: &Path, table: &Table, arguments: &[&str]) -> Result<(f64, Option<String>)> {
    let mut sweep = Command::new("timeout");
    sweep.arg(TIME_LIMIT).arg(ours::binary()?).arg("sweep").current_dir(home);
    sweep.arg(format!("{}.csv", table.name)).args(arguments);
    let start = Instant::now();
    let output = sweep.output()?;
    let notes = String::from_utf8_lossy(&output.stderr);
    let error = notes.split_once("error: ").and_then(|(_, rest)| rest.lines().next());
    let error = (!output.status.success()).then(|| error.unwrap_or("stopped").to_owned());
    Ok((start.elapsed().as_secs_f64(), error))
}

/// Returns how many targets were missed.
pub fn run(folder: &Path) -> Result<usize> {
    let home = folder.join("survey");
    std::fs::create_dir_all(&home)?;
    let tables: Vec<Table> =
        serde_json::from_slice(&output_of(peers::real_tables(folder)?.arg(&home))?)?;
    let (mut times, mut failures, mut swept) = (Vec::new(), 0, 0);
    say!("\nsurvey: every loss and penalty on real tables");
    for table in &tables {
        // A fault of the table, such as a column of both numbers and text, stops even the simplest job.
        let simplest = ["--target", &table.number, "--lambdas", "1"];
        if let (_, Some(error)) = sweep(&home, table, &simplest)? {
            say!("  left out: {error}");
            continue;
        }
        swept += 1;
        for loss in table.losses() {
            for (flags, limit) in PENALTIES {
                let arguments = [loss.clone(), flags.split_whitespace().collect()].concat();
                let job = format!("{} {}", table.name, arguments.join(" "));
                let (seconds, error) = sweep(&home, table, &arguments)?;
                if let Some(error) = error {
                    say!("  FAILED {job}: {error}");
                    failures += 1;
                }
                times.push((seconds, limit, job));
            }
        }
    }
    times.sort_by(|a, b| b.0.total_cmp(&a.0));
    say!(
        "  {} sweeps, with a median of {:.2} s. The slowest:",
        times.len(),
        times[times.len() / 2].0
    );
    for (seconds, _, job) in &times[..10] {
        say!("  {seconds:>6.1} s  {job}");
    }
    let all = times.iter().map(|(seconds, _, job)| format!("{seconds:.2} {job}\n"));
    std::fs::write(folder.join("survey.txt"), all.collect::<String>())?;
    let slow = times.iter().filter(|(seconds, limit, _)| seconds > limit).count();
    Ok(judge(&format!("{swept} tables, to reach 200"), swept >= 200)?
        + judge(&format!("{failures} failed, to reach 0"), failures == 0)?
        + judge(&format!("{slow} over 3 s, or 10 s with --auto, to reach 0"), slow == 0)?)
}
