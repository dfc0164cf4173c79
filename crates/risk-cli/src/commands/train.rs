//! `risk sweep`, `risk fit` and `risk check`.

use std::path::Path;
use std::time::Instant;

use risk_data::{ColumnRoles, Dataset, ReadOptions, Reading};
use risk_fit::{Estimator, FitError, Fitted, Importance, LossKind, Model, Outcome};
use risk_optim::{Descent, DescentRun, Method, Trace};
use serde_json::{Value, json};

use crate::args::{CheckArgs, FitArgs, ResultArgs, SweepArgs, TrainingArgs};
use crate::failure::Failure;
use crate::listing::Explanation;
use crate::numbers::counted;
use crate::outputs::{self, Output};
use crate::report::Report;
use crate::terminal::{self, Progress};
use crate::text::Page;
use crate::{files, json, memory, reading, words};

pub fn sweep(args: &SweepArgs, as_json: bool) -> Result<(), Failure> {
    let SweepArgs { training, run, protocol, results } = args;
    protocol.validate()?;
    let descent = run.applied_to(training.solver.descent(None)?, None)?;
    let seed = |descent: &Descent| {
        if descent.method.is_stochastic() { protocol.seed } else { descent.seed }
    };
    let descent = descent.map(|descent| Descent { seed: seed(&descent), ..descent });
    let (group, fold) = (protocol.group.clone(), protocol.fold_column.clone());
    let roles = ColumnRoles { group, fold, time: protocol.time(), ..training.roles() };
    let mut job = Job::start(training, &roles, descent, Some(results), as_json)?;

    let sweep = protocol.sweep(job.estimator).weight_paths(results.report.is_some());
    let outcome = job.solve(|dataset, progress| {
        sweep.run_with_progress(dataset, |done, planned| {
            progress.show("fitting", done as u64, planned as u64)
        })
    })?;
    job.notices.extend(outcome.notices.iter().map(ToString::to_string));
    let model = outcome.model();
    job.notices.extend(outcome.test.iter().flat_map(|test| words::decision_notices(model, test)));
    let importances = job.importances(model)?;
    let explanation = Explanation {
        model,
        importances: &importances,
        kept_shares: outcome.kept_shares.as_deref(),
    };
    job.save(results, explanation, outcome.descent.as_ref(), Some(&outcome))?;
    if as_json {
        return job.print_json(json::sweep(&outcome, explanation, run.trace));
    }
    let mut page = job.page(Some(model));
    page.sweep(&outcome, results.threshold.is_some_and(|rule| rule.given().is_none())).blank();
    job.describe_fit(&mut page, results, explanation, outcome.descent.as_ref(), run.trace);
    if results.model.is_some() && model.rows() < job.dataset.rows() {
        page.paragraph(&format!(
            "That model never saw the {}; --refit-all saves one of all the rows.",
            counted(outcome.rows.test, "test row")
        ));
    }
    job.print(&mut page)
}

pub fn fit(args: &FitArgs, as_json: bool) -> Result<(), Failure> {
    let FitArgs { training, lambda, run, seed, results } = args;
    let descent = run.applied_to(training.solver.descent(None)?, *seed)?;
    Failure::refuse_if(
        results.threshold.is_some_and(|rule| rule.given().is_none()),
        "--threshold f1 and balanced are picked on held-out rows: use `risk sweep`, or give a probability",
    )?;
    let mut job = Job::start(training, &training.roles(), descent, Some(results), as_json)?;
    let estimator = job.estimator;
    let Fitted { model, descent } = job.solve(|dataset, progress| {
        estimator.fit_with_progress(dataset, lambda.lambda, |share| {
            progress.show("fitting", (1000.0 * share) as u64, 1000)
        })
    })?;
    let importances = job.importances(&model)?;
    let explanation = Explanation { model: &model, importances: &importances, kept_shares: None };
    job.save(results, explanation, descent.as_ref(), None)?;
    if as_json {
        return job.print_json(json::fit(explanation, descent.as_ref(), run.trace));
    }
    let mut page = job.page(Some(&model));
    page.paragraph(&format!("{} at λ = {}.", words::description(&model), lambda.lambda)).blank();
    job.describe_fit(&mut page, results, explanation, descent.as_ref(), run.trace);
    job.print(&mut page)
}

pub fn check(CheckArgs { training, lambda }: &CheckArgs, as_json: bool) -> Result<(), Failure> {
    let no_step =
        || Failure::Usage("--solver auto takes no steps to judge; name a descent solver".into());
    let descent = training.solver.descent(Some(Method::GradientDescent))?.ok_or_else(no_step)?;
    let mut job = Job::start(training, &training.roles(), Some(descent), None, as_json)?;
    let estimator = job.estimator;
    let check = job.solve(|dataset, _| estimator.check(dataset, lambda.lambda))?;
    if as_json {
        return job.print_json(json::check(descent.method, &check));
    }
    job.print(job.page(None).blank().check(
        &descent,
        &check,
        estimator.standardize && job.dataset.schema().sparse.is_empty(),
    ))
}

/// A table that has been read, and all that there is to say about it.
struct Job<'a> {
    args: &'a TrainingArgs,
    dataset: Dataset<'static>,
    reading: Reading,
    estimator: Estimator,
    notices: Vec<String>,

    progress: Progress,
    /// One for each of the [files](ResultArgs::files) that were asked for.
    outputs: Vec<Output>,
    /// Whether one of them is standard output, so that the summary goes to standard error.
    is_stdout_taken: bool,
    read_seconds: f64,
    solve_seconds: f64,
}

impl<'a> Job<'a> {
    fn start(
        args: &'a TrainingArgs,
        roles: &ColumnRoles,
        mut descent: Option<Descent>,
        results: Option<&ResultArgs>,
        as_json: bool,
    ) -> Result<Self, Failure> {
        args.objective
            .validate(descent.as_ref(), roles.offset.as_ref().map(|offset| offset.kind))?;
        args.terms.validate()?;
        let mut outputs = Vec::new();
        if let Some(results @ ResultArgs { report, .. }) = results {
            let paths: Vec<&Path> = results.files().map(|(_, path)| path).collect();
            outputs = Output::open_all(&[&args.file], &paths)?;
            let untraced = descent
                .iter_mut()
                .filter(|descent| report.is_some() && descent.trace == Trace::Off);
            untraced.for_each(|descent| descent.trace = Trace::Thinned);
        }
        let is_stdout_taken = outputs.iter().any(Output::is_standard);
        Failure::refuse_if(
            is_stdout_taken && as_json,
            "standard output is named for two outputs: --json writes there too",
        )?;
        let (start, progress) = (Instant::now(), Progress::start());
        let options = ReadOptions { memory: memory::budget(args.memory), ..args.table.options() };
        let (dataset, how_read) = Dataset::read(
            files::open(&args.file, &progress).map_err(|error| Failure::at(&args.file, error))?,
            roles,
            &options,
        )
        .map_err(|error| Failure::in_table(&args.file, error))?;
        let request = args.terms.request(dataset.schema());
        let dataset = dataset
            .with_terms(request)
            .and_then(|dataset| args.objective.applied_to(dataset))
            .map_err(|error| Failure::in_table(&args.file, error))?;
        let threshold = results.and_then(|results| results.threshold);
        let estimator = Estimator { threshold, ..args.objective.estimator(&dataset, descent) };
        let mut notices = reading::notices(&how_read);
        if !args.objective.has_loss() && estimator.loss == LossKind::Squared {
            notices.extend(reading::few_values_notice(&dataset));
        }
        let read_seconds = start.elapsed().as_secs_f64();
        Ok(Self {
            args,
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

    fn solve<T>(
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
            terminal::notices(&self.notices);
            Failure::in_table(&self.args.file, error)
        })
    }

    fn importances(&self, model: &Model) -> Result<Vec<Importance>, Failure> {
        model.importances(&self.dataset).map_err(|error| Failure::in_table(&self.args.file, error))
    }

    fn save(
        &mut self,
        results: &ResultArgs,
        explanation: Explanation,
        descent: Option<&DescentRun>,
        outcome: Option<&Outcome>,
    ) -> Result<(), Failure> {
        let (model, in_table) =
            (explanation.model, |error| Failure::in_table(&self.args.file, error));
        let mut texts = Vec::new();
        if let Some(path) = &results.model {
            texts.push(model.file_contents().map_err(|error| Failure::at(path, error))?);
        }
        if results.report.is_some() {
            let has_test = outcome.is_some_and(|outcome| outcome.test.is_some());
            let training_scores = (!has_test).then(|| model.score(&self.dataset)).transpose();
            let report = Report {
                explanation,
                shows_all_weights: results.all_weights,
                outcome,
                descent: self.estimator.descent.map(|descent| descent.method).zip(descent),
                training_scores: training_scores.map_err(in_table)?,
                effects: model.effects(&self.dataset).map_err(in_table)?,
                reading: reading::summary(
                    &self.args.file,
                    &self.dataset,
                    &self.reading,
                    Some(model),
                ),
                notices: &self.notices,
            };
            texts.push(report.html());
        }
        if let Some(path) = &results.weight_table {
            texts.push(explanation.csv().map_err(|error| Failure::at(path, error))?);
        }
        outputs::write_all(self.outputs.drain(..).zip(texts).collect())
    }

    fn page(&self, model: Option<&Model>) -> Page {
        let mut page = Page::default();
        page.paragraph(&reading::summary(&self.args.file, &self.dataset, &self.reading, model));
        page
    }

    fn describe_fit(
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

    fn print(&self, page: &mut Page) -> Result<(), Failure> {
        if self.args.timings {
            page.line(&format!(
                "Read in {:.3} s, solved in {:.3} s.",
                self.read_seconds, self.solve_seconds
            ));
        }
        self.progress.clear();
        if self.is_stdout_taken {
            terminal::print_aside(page.text());
        } else {
            terminal::print(page.text())?;
        }
        terminal::notices(&self.notices);
        Ok(())
    }

    fn print_json(&self, result: Value) -> Result<(), Failure> {
        let mut result = json::extended(
            result,
            json!({"table": json::reading(&self.reading), "notices": self.notices}),
        );
        if self.args.timings {
            result["seconds"] = json!({"read": self.read_seconds, "solve": self.solve_seconds});
        }
        self.progress.clear();
        terminal::print_json(&result)?;
        terminal::notices(&self.notices);
        Ok(())
    }
}
