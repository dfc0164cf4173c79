//! `risk sweep`, `risk fit` and `risk check`.

use std::path::Path;
use std::time::Instant;

use risk_data::{ColumnRoles, Dataset, ReadOptions, Reading};
use risk_fit::{Effect, Estimator, FitError, Fitted, LossKind, Model, Outcome};
use risk_optim::{Descent, DescentRun, Method, Trace};
use serde_json::{Value, json};

use crate::args::{CheckArgs, FitArgs, ResultArgs, SweepArgs, TrainingArgs};
use crate::failure::Failure;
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
    let roles = ColumnRoles {
        group,
        fold,
        time: protocol.time.clone().unwrap_or_default(),
        ..training.roles()
    };
    let mut job = Job::start(training, &roles, descent, Some(results), as_json)?;

    let sweep = protocol.sweep(job.estimator).weight_paths(results.report.is_some());
    let outcome = job.solve(|dataset, progress| {
        sweep.run_with_progress(dataset, |done, planned| {
            progress.show("fitting", done as u64, planned as u64)
        })
    })?;
    job.notices.extend(outcome.notices.iter().map(ToString::to_string));
    job.save(results, outcome.model(), outcome.descent.as_ref(), Some(&outcome))?;
    if as_json {
        return job.print_json(json::sweep(&outcome, &job.effects, run.trace));
    }
    let mut page = job.page(Some(outcome.model()));
    page.sweep(&outcome).blank();
    job.describe_fit(&mut page, results, outcome.model(), outcome.descent.as_ref(), run.trace);
    job.print(&mut page)
}

pub fn fit(args: &FitArgs, as_json: bool) -> Result<(), Failure> {
    let FitArgs { training, lambda, run, seed, results } = args;
    let descent = run.applied_to(training.solver.descent(None)?, *seed)?;
    let mut job = Job::start(training, &training.roles(), descent, Some(results), as_json)?;
    let estimator = job.estimator;
    let Fitted { model, descent } = job.solve(|dataset, progress| {
        estimator.fit_with_progress(dataset, lambda.lambda, |share| {
            progress.show("fitting", (1000.0 * share) as u64, 1000)
        })
    })?;
    job.save(results, &model, descent.as_ref(), None)?;
    if as_json {
        return job.print_json(json::fit(&model, &job.effects, descent.as_ref(), run.trace));
    }
    let mut page = job.page(Some(&model));
    page.paragraph(&format!("{} at λ = {}.", words::description(&model), lambda.lambda)).blank();
    job.describe_fit(&mut page, results, &model, descent.as_ref(), run.trace);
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
    /// The model's effects, if they are to be shown.
    effects: Vec<Effect>,
    progress: Progress,
    /// The model's file and then the report's, where they were asked for.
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
        args.objective.validate(descent.as_ref())?;
        args.terms.validate()?;
        let mut outputs = Vec::new();
        if let Some(ResultArgs { model, report, .. }) = results {
            let paths: Vec<&Path> =
                [model, report].into_iter().filter_map(Option::as_deref).collect();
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
        let dataset =
            dataset.with_terms(request).map_err(|error| Failure::in_table(&args.file, error))?;
        let estimator = args.objective.estimator(&dataset, descent);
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
            effects: Vec::new(),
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

    fn save(
        &mut self,
        results: &ResultArgs,
        model: &Model,
        descent: Option<&DescentRun>,
        outcome: Option<&Outcome>,
    ) -> Result<(), Failure> {
        if results.report.is_some() || !model.term_features().is_empty() {
            self.effects = model
                .effects(&self.dataset)
                .map_err(|error| Failure::in_table(&self.args.file, error))?;
        }
        let mut texts = Vec::new();
        if let Some(path) = &results.model {
            texts.push(model.file_contents().map_err(|error| Failure::at(path, error))?);
        }
        if results.report.is_some() {
            let has_test = outcome.is_some_and(|outcome| outcome.test.is_some());
            let training_scores = (!has_test).then(|| model.score(&self.dataset)).transpose();
            let report = Report {
                model,
                outcome,
                descent: self.estimator.descent.map(|descent| descent.method).zip(descent),
                training_scores: training_scores
                    .map_err(|error| Failure::in_table(&self.args.file, error))?,
                effects: &self.effects,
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
        model: &Model,
        run: Option<&DescentRun>,
        with_trace: bool,
    ) {
        if let Some(run) = run.filter(|_| with_trace) {
            page.step_limit(run).trace(run).blank();
        }
        if !model.term_features().is_empty() {
            page.effects(model, &self.effects, results.all_weights).blank();
        }
        page.weights(model, results.all_weights).blank();
        if let Some((descent, run)) = self.estimator.descent.zip(run) {
            page.paragraph(&words::descent(descent.method, run));
        }
        page.paragraph(&words::certificate(model));
        for (what, path) in [("model", &results.model), ("report", &results.report)] {
            if let Some(path) = path.as_ref().filter(|path| !files::is_standard_stream(path)) {
                page.line(&format!("Saved the {what} to {}.", path.display()));
            }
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
