//! What the commands that train have in common.

use std::path::Path;
use std::time::Instant;

use risk_data::{ColumnRoles, Dataset, ReadOptions, Reading};
use risk_fit::{Estimator, FitError, LossKind, Model, Outcome};
use risk_optim::{Descent, DescentRun, Trace};
use serde_json::{Value, json};

use super::{Audience, Call, Finished};
use crate::args::{ResultArgs, TrainingArgs};
use crate::failure::Failure;
use crate::listing::Explanation;
use crate::notes::{self, Note};
use crate::outputs::{self, Output};
use crate::report::{Report, ScoredRows};
use crate::terminal::{self, Progress};
use crate::text::Page;
use crate::{files, json, memory, reading, words};

/// A table that has been read, and all that there is to say about it.
pub struct Job<'a> {
    args: &'a TrainingArgs,
    command: String,
    pub audience: Audience,
    pub wants_report: bool,
    report: Option<String>,
    pub dataset: Dataset<'static>,
    pub reading: Reading,
    pub estimator: Estimator,
    pub notices: Vec<Note>,
    progress: Progress,
    /// One for each of the [files](ResultArgs::files) that were asked for.
    outputs: Vec<Output>,
    /// Whether one of them is standard output, so that the summary goes to standard error.
    is_stdout_taken: bool,
    read_seconds: f64,
    solve_seconds: f64,
}

impl<'a> Job<'a> {
    pub fn start(
        args: &'a TrainingArgs,
        roles: &ColumnRoles,
        mut descent: Option<Descent>,
        results: Option<&ResultArgs>,
        Call { command, audience, table, stop }: Call,
    ) -> Result<Self, Failure> {
        args.objective
            .validate(descent.as_ref(), roles.offset.as_ref().map(|offset| offset.kind))?;
        args.terms.validate()?;
        let paths: Vec<&Path> =
            results.iter().flat_map(|results| results.files()).map(|(_, path)| path).collect();
        let inputs = Vec::from_iter(table.is_none().then_some(&*args.file));
        let outputs = Output::open_all(&inputs, &paths)?;
        let wants_report =
            audience == Audience::Caller || results.is_some_and(|results| results.report.is_some());
        let untraced =
            descent.iter_mut().filter(|descent| wants_report && descent.trace == Trace::Off);
        untraced.for_each(|descent| descent.trace = Trace::Thinned);
        let is_stdout_taken = outputs.iter().any(Output::is_standard);
        Failure::refuse_if(
            is_stdout_taken && audience == Audience::Json,
            "standard output is named for two outputs: --json writes there too",
        )?;
        let (start, progress) = (
            Instant::now(),
            if audience == Audience::Caller { Progress::hidden() } else { Progress::start() },
        );
        let options = ReadOptions { memory: memory::budget(args.memory), ..args.table.options() };
        let input = table
            .map_or_else(|| files::open(&args.file, &progress), Ok)
            .map_err(|error| Failure::at(&args.file, error))?;
        let (dataset, how_read) = Dataset::read(input.heeding(stop), roles, &options)
            .map_err(|error| Failure::in_table(&args.file, error))?;
        let request = args.terms.request(dataset.schema());
        let dataset = dataset
            .with_terms(request)
            .and_then(|dataset| args.objective.applied_to(dataset))
            .and_then(|dataset| match results {
                Some(results) => results.applied_to(dataset),
                None => Ok(dataset),
            })
            .map_err(|error| Failure::in_table(&args.file, error))?;
        let threshold = results.and_then(|results| results.threshold);
        let estimator = Estimator { threshold, ..args.objective.estimator(&dataset, descent) };
        let mut notices = notes::of_reading(&how_read);
        if !args.objective.has_loss() && estimator.loss.kind() == LossKind::Squared {
            notices.extend(notes::few_values(&dataset));
        }
        let read_seconds = start.elapsed().as_secs_f64();
        Ok(Self {
            args,
            command,
            audience,
            wants_report,
            report: None,
            dataset,
            reading: how_read,
            estimator,
            notices,

            progress,
            outputs,
            is_stdout_taken,
            read_seconds,
            solve_seconds: 0.0,
        })
    }

    pub fn solve<T>(
        &mut self,
        work: impl FnOnce(&Dataset, &Progress) -> Result<T, FitError>,
    ) -> Result<T, Failure> {
        let start = Instant::now();
        self.progress.show("fitting", 0, 1);
        let result = work(&self.dataset, &self.progress);
        self.solve_seconds = start.elapsed().as_secs_f64();
        result.map_err(|error| {
            // What was left out may be the cause.
            self.progress.clear();
            if self.audience != Audience::Caller {
                terminal::notices(&self.notices);
            }
            Failure::in_table(&self.args.file, error)
        })
    }

    pub fn checked<T>(&self, result: Result<T, FitError>) -> Result<T, Failure> {
        result.map_err(|error| Failure::in_table(&self.args.file, error))
    }

    pub fn save(
        &mut self,
        results: &ResultArgs,
        explanation: Explanation,
        descent: Option<&DescentRun>,
        outcome: Option<&Outcome>,
    ) -> Result<(), Failure> {
        let model = explanation.model;
        let mut texts = Vec::new();
        if let Some(path) = &results.model {
            texts.push(model.file_contents().map_err(|error| Failure::at(path, error))?);
        }
        if self.wants_report {
            let (rows, scores) = match outcome.map(|outcome| (&outcome.test, &outcome.held_out)) {
                Some((Some(test), _)) => (ScoredRows::Test, test.clone()),
                Some((_, Some(held_out))) => (ScoredRows::HeldOut, held_out.clone()),
                _ => (ScoredRows::Training, self.checked(model.score(&self.dataset))?),
            };
            let effects = match outcome {
                Some(outcome) => outcome.effects(&self.dataset),
                None => model.effects(&self.dataset),
            };
            let report = Report {
                explanation,
                shows_all_weights: results.all_weights,
                outcome,
                descent: self.estimator.descent.map(|descent| descent.method).zip(descent),
                scores,
                rows,
                is_time_a_date: self.dataset.is_time_a_date(),
                effects: self.checked(effects)?,
                reading: self.summary(Some(model)),
                notes: &self.notices,
                command: &self.command,
            };
            let html = report.html();
            texts.extend(results.report.as_ref().map(|_| html.clone()));
            self.report = Some(html);
        }
        if let Some(path) = &results.weight_table {
            texts.push(explanation.csv().map_err(|error| Failure::at(path, error))?);
        }
        outputs::write_all(self.outputs.drain(..).zip(texts).collect())
    }

    /// How the table was read, and which columns `model` has of it.
    pub fn summary(&self, model: Option<&Model>) -> String {
        reading::summary(&self.args.file, &self.dataset, &self.reading, model)
    }

    pub fn describe_fit(
        &self,
        page: &mut Page,
        results: &ResultArgs,
        explanation: Explanation,
        run: Option<&DescentRun>,
        with_trace: bool,
    ) {
        let model = explanation.model;
        if let Some(run) = run.filter(|_| with_trace) {
            page.step_limit(run).trace(run).blank();
        }
        page.explanation(explanation, results.all_weights).blank();
        if let Some((descent, run)) = self.estimator.descent.zip(run) {
            page.paragraph(&words::descent(descent.method, run));
        }
        page.paragraph(&words::certificate(model));
        for (what, path) in results.files().filter(|(_, path)| !files::is_standard_stream(path)) {
            page.line(&format!("Saved the {what} to {}.", path.display()));
        }
    }

    /// The results as `json` and as `text`, as far as each is wanted.
    pub fn finish(
        self,
        json: impl FnOnce() -> Value,
        text: impl FnOnce(&Self) -> Page,
    ) -> Finished {
        let json = (self.audience != Audience::Text).then(|| {
            let mut result = json::extended(
                json(),
                json!({"table": json::reading(&self.reading), "notices": notes::spelt(&self.notices)}),
            );
            if self.args.timings {
                result["seconds"] = json!({"read": self.read_seconds, "solve": self.solve_seconds});
            }
            result
        });
        let text = (self.audience != Audience::Json).then(|| {
            let mut page = text(&self);
            if self.args.timings {
                page.line(&format!(
                    "Read in {:.3} s, solved in {:.3} s.",
                    self.read_seconds, self.solve_seconds
                ));
            }
            page.text().to_owned()
        });
        self.progress.clear();
        let Self { report, notices, is_stdout_taken, .. } = self;
        Finished {
            text,
            json,
            report,
            model: None,
            notices: notes::spelt(&notices),
            is_stdout_taken,
        }
    }
}
