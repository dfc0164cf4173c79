//! The command's jobs and sentences for a caller in the same process. Nothing here prints.

use clap::Parser;
use risk_data::{Dataset, Input, Reading, Stop};
use risk_fit::{Estimator, FitError, Model, Outcome, Unseen};
use risk_optim::{Descent, StepCheck};
use serde_json::Value;

use crate::args::{Cli, Command};
use crate::commands::{Audience, Call, Finished};
use crate::failure::Failure;
use crate::text::Page;
use crate::{commands, failure, json, notes};

/// What `risk sweep` found, in every form.
pub struct Swept {
    /// The model that `--model` saves.
    pub model: Model,
    /// What `--json` writes.
    pub json: Value,
    /// What the terminal shows.
    pub text: String,
    /// The page that `--report` writes.
    pub report: String,
    /// What a reader should know.
    pub notices: Vec<String>,
}

/// Runs `risk sweep` with these `arguments`, on `table` in place of their file if there is one. The report
/// shows `command` as the way to run it again.
///
/// # Errors
/// What went wrong, and what to do about it.
pub fn sweep(
    arguments: Vec<String>,
    command: String,
    table: Option<Input>,
    stop: Stop,
) -> Result<Swept, String> {
    let cli = Cli::try_parse_from(
        ["risk", "sweep"].into_iter().chain(arguments.iter().map(String::as_str)),
    );
    let cli = cli.map_err(|error| {
        let text = error.to_string();
        let fault = text
            .lines()
            .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
        fault
            .collect::<Vec<_>>()
            .join(" ")
            .trim_start_matches("error: ")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    })?;
    let Some(Command::Sweep(args)) = cli.command else {
        return Err("this is not a sweep".to_owned());
    };
    let call = Call { command, audience: Audience::Caller, table, stop };
    match commands::sweep(&args, call).map_err(explained)? {
        Finished {
            model: Some(model),
            json: Some(json),
            text: Some(text),
            report: Some(report),
            notices,
            ..
        } => Ok(Swept { model, json, text: plain(&text), report, notices }),
        _ => Err("the sweep gave no model".to_owned()),
    }
}

/// The verdict of `risk check`, as JSON and as text.
pub fn verdict(
    estimator: &Estimator,
    descent: &Descent,
    dataset: &Dataset,
    check: &StepCheck,
) -> (Value, String) {
    let text = plain(Page::default().check(descent, check, estimator, dataset).text());
    (json::check(descent.method, check), text)
}

/// The `path` of a sweep's JSON.
pub fn path(outcome: &Outcome) -> Value {
    outcome.path.iter().map(json::point).collect()
}

/// `error`, with the flag that settles it.
pub fn explain(error: &FitError) -> String {
    failure::misuse(error).unwrap_or_else(|| with_advice(error.to_string(), failure::advice(error)))
}

/// What the reader of a table did unasked.
pub fn reading_notices(how: &Reading) -> Vec<String> {
    notes::spelt(&notes::of_reading(how))
}

/// What some predictions met that training never did.
pub fn unseen_notices(unseen: &Unseen) -> Vec<String> {
    notes::spelt(&notes::of_unseen(unseen))
}

fn explained(failure: Failure) -> String {
    match failure {
        Failure::Usage(message) => message,
        Failure::Failed { message, advice } => with_advice(message, advice),
        Failure::ClosedPipe => "the reader of an output closed it".to_owned(),
    }
}

fn with_advice(message: String, advice: Option<&str>) -> String {
    advice.map_or_else(|| message.clone(), |advice| format!("{message}\n{advice}"))
}

fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}
