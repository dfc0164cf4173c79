//! All that there is to say about a job that is done.

use std::cell::OnceCell;
use std::io;
use std::time::Duration;

use risk_fit::spec::Dialect;
use risk_fit::{FitError, Importance, Job, Model, Outcome, Solution, WeightRow};
use risk_optim::{Descent, Trace};
use serde_json::Value;

use crate::html::{Report, ScoredRows, card};
use crate::listing::Explanation;
use crate::notes::{self, Note};
use crate::numbers::counted;
use crate::{Page, json, words};

/// A job and its solution, ready to be written in any form.
pub struct Summary<'a> {
    job: &'a Job<'a>,
    solution: &'a Solution,
    source: &'a str,
    dialect: &'a dyn Dialect,
    importances: Vec<Importance>,
    /// The weight table, which is worked out once it is needed.
    table: OnceCell<Vec<WeightRow>>,
    notes: Vec<Note>,
    shows_all_weights: bool,
    /// The time spent reading and solving, if it is to be shown.
    timings: Option<[Duration; 2]>,
}

impl<'a> Summary<'a> {
    /// The `solution` of `job`, whose table is called `source`.
    ///
    /// # Errors
    /// If it is the solution of another job.
    pub fn new(
        job: &'a Job<'a>,
        solution: &'a Solution,
        source: &'a str,
        dialect: &'a dyn Dialect,
    ) -> Result<Self, FitError> {
        if solution.model().is_some_and(|model| model.targets() != job.dataset.schema().targets) {
            return Err(FitError::OtherColumns);
        }
        let mut notes = notes::of_job(job);
        notes.extend(solution.model().and_then(|model| notes::of_dispersion(job, model)));
        if solution.outcome().is_none_or(|outcome| outcome.group.is_none()) {
            notes.extend(notes::of_subjects(job));
        }
        if let Some(outcome) = solution.outcome() {
            notes.extend(notes::of_sweep(outcome, job.reading.as_ref(), dialect));
            if let Some(test) = &outcome.test {
                notes.extend(notes::of_decisions(outcome.model(), test));
            }
        }
        Ok(Self {
            table: OnceCell::new(),
            job,
            solution,
            source,
            dialect,
            importances: solution.model().map(Model::training_importances).unwrap_or_default(),
            notes,
            shows_all_weights: false,
            timings: None,
        })
    }

    /// Whether the text and the page list every weight, and not only the largest.
    pub fn all_weights(self, shows_all_weights: bool) -> Self {
        Self { shows_all_weights, ..self }
    }

    /// Also gives the time that was spent reading and solving, if there is any.
    pub fn timings(self, timings: Option<[Duration; 2]>) -> Self {
        Self { timings, ..self }
    }

    /// The model, unless the job was only a check.
    pub fn model(&self) -> Option<&'a Model> {
        self.solution.model()
    }

    /// What was done unasked, and what a reader should know.
    pub fn notices(&self) -> Vec<String> {
        notes::spelt(&self.notes, self.dialect)
    }

    /// For a terminal, 80 columns wide.
    pub fn text(&self) -> String {
        let mut page = Page::new(self.dialect);
        let estimator = &self.job.spec.estimator;
        if let Some(leak) = self.solution.outcome().and_then(words::leak) {
            page.paragraph(&format!("{leak}.")).blank();
        }
        if let Some(table) = self.table() {
            page.paragraph(&table);
        }
        match self.solution {
            Solution::Check(check) => {
                page.blank().check(&self.descent(), check, estimator, &self.job.dataset)
            }
            Solution::Fit(fitted) => {
                let lambda = fitted.model.settings().lambda;
                page.paragraph(&format!("{} at λ = {lambda}.", words::description(&fitted.model)))
            }
            Solution::Sweep(outcome) => {
                page.sweep(outcome, estimator.threshold.is_some_and(|rule| rule.given().is_none()))
            }
        };
        if let Some(explanation) = self.explanation() {
            self.describe(page.blank(), explanation);
        }
        if let Some([read, solve]) = self.timings {
            page.line(&format!(
                "Read in {:.3} s, solved in {:.3} s.",
                read.as_secs_f64(),
                solve.as_secs_f64()
            ));
        }
        page.finish()
    }

    /// What to say once the model is saved, if it was not fitted on every row.
    pub fn caution_on_saving(&self) -> Option<String> {
        let outcome = self
            .solution
            .outcome()
            .filter(|outcome| outcome.model().rows() < self.job.dataset.rows())?;
        let rows = counted(outcome.rows.test, "test row");
        self.dialect.spell(&format!(
            "That model never saw the {rows}; `refit_all=true` saves one of all the rows."
        ))
    }

    /// Every figure. One that does not exist is null.
    pub fn json(&self) -> Value {
        // Only the bands of the effects are written.
        let with_bands = self.model().filter(|model| model.uncertainty().is_some());
        let effects = &with_bands.map(Model::training_effects).unwrap_or_default();
        let explain = |model| Explanation { effects, ..self.explain(model) };
        let mut figures = match self.solution {
            Solution::Check(check) => json::check(self.descent().method, check),
            Solution::Fit(fitted) => {
                json::fit(explain(&fitted.model), fitted.descent.as_ref(), self.has_trace())
            }
            Solution::Sweep(outcome) => {
                json::sweep(outcome, explain(outcome.model()), self.has_trace())
            }
        };
        figures["table"] = self.job.reading.as_ref().map(json::reading).into();
        figures["notices"] = self.notices().into();
        if let Some([read, solve]) = self.timings {
            figures["seconds"] =
                serde_json::json!({"read": read.as_secs_f64(), "solve": solve.as_secs_f64()});
        }
        figures
    }

    /// One self-contained page, which shows `command` as the way to run the job again. It is fullest if
    /// the job's spec was made [`for_report`](risk_fit::Spec::for_report). A check has none.
    ///
    /// # Errors
    /// If the rows cannot be scored.
    pub fn html(&self, command: &str) -> Result<Option<String>, FitError> {
        let Some(explanation) = self.explanation() else { return Ok(None) };
        let dataset = &self.job.dataset;
        let outcome = self.solution.outcome();
        if dataset.remote_rows().is_some() {
            return Ok(Some(card(explanation, outcome, self.shows_all_weights, command)));
        }
        let (rows, scores) = match outcome {
            Some(Outcome { test: Some(test), .. }) => (ScoredRows::Test, test.clone()),
            Some(Outcome { held_out: Some(held_out), .. }) => {
                (ScoredRows::HeldOut, held_out.clone())
            }
            _ => (ScoredRows::Training, explanation.model.score_along_columns(dataset)?),
        };
        // Each fold has its own model, so only the training rows can follow this one's columns.
        let along = match rows {
            ScoredRows::HeldOut => {
                (ScoredRows::Training, explanation.model.score_along_columns(dataset)?.along)
            }
            _ => (rows, scores.along.clone()),
        };
        let report = Report {
            explanation,
            shows_all_weights: self.shows_all_weights,
            outcome,
            descent: self.solution.descent().map(|run| (self.descent().method, run)),
            scores,
            rows,
            is_time_a_date: dataset.is_time_a_date(),
            along,
            reading: self.table().unwrap_or_default(),
            notes: &self.notes,
            command,
        };
        Ok(Some(report.html()))
    }

    /// The weight table as CSV. A check has none.
    ///
    /// # Errors
    /// If it cannot be written as CSV.
    pub fn weight_table(&self) -> io::Result<Option<String>> {
        Ok(self.explanation().map(Explanation::csv).transpose()?)
    }

    /// The weights, the descent that found them, and the certificate.
    fn describe(&self, page: &mut Page, explanation: Explanation) {
        let run = self.solution.descent();
        if let Some(run) = run
            && self.has_trace()
        {
            page.step_limit(run).trace(run).blank();
        }
        page.explanation(explanation, self.shows_all_weights).blank();
        if let Some(run) = run {
            page.paragraph(&words::descent(self.descent().method, run));
        }
        page.paragraph(&words::certificate(explanation.model));
    }

    fn table(&self) -> Option<String> {
        Some(words::table(self.source, &self.job.dataset, self.job.reading.as_ref()?, self.model()))
    }

    fn explanation(&self) -> Option<Explanation<'_>> {
        self.model().map(|model| self.explain(model))
    }

    fn explain<'s>(&'s self, model: &'s Model) -> Explanation<'s> {
        let kept_shares =
            self.solution.outcome().and_then(|outcome| outcome.kept_shares.as_deref());
        let table = self.table.get_or_init(|| model.weight_table());
        Explanation { model, table, effects: &[], importances: &self.importances, kept_shares }
    }

    /// The descent that was run or judged, if one was.
    fn descent(&self) -> Descent {
        self.job.spec.estimator.descent.unwrap_or(Descent::new(Default::default()))
    }

    fn has_trace(&self) -> bool {
        self.descent().trace == Trace::Full
    }
}
