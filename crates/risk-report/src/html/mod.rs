//! One self-contained HTML page about a fit or a sweep.

mod assessment;
mod axis;
mod calibration;
mod chart;
mod drivers;
mod effects;
mod monitoring;
mod opening;
mod predictions;
mod survival;
mod sweep;
mod weights;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use risk_fit::{Breakdown, Model, Outcome, Scores};
use risk_optim::{DescentRun, Method};

use crate::listing::Explanation;
use crate::notes::Note;
use crate::numbers::{counted, grouped, short};
use crate::words;
pub use assessment::{assessment, stability};
use axis::Axis;
use chart::{COLOURS, Chart};

/// The most points of a trace that are drawn.
const TRACE_POINTS: usize = 500;

/// The most characters of a name that are shown.
const NAME_LENGTH: usize = 120;

pub struct Report<'a> {
    pub explanation: Explanation<'a>,
    pub shows_all_weights: bool,
    pub outcome: Option<&'a Outcome>,
    pub descent: Option<(Method, &'a DescentRun)>,
    /// The model's results on these `rows`.
    pub scores: Scores,
    pub rows: ScoredRows,
    /// Whether the times of a forward split are days since 1970 began.
    pub is_time_a_date: bool,
    /// What came true along each column, and on which rows.
    pub along: (ScoredRows, Vec<Breakdown>),
    pub reading: String,
    pub notes: &'a [Note],
    /// What runs the job again.
    pub command: &'a str,
}

/// Which rows a page scores: the first of these that the job has scores of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScoredRows {
    Test,
    HeldOut,
    Training,
    /// Those of another table.
    New,
}

impl ScoredRows {
    fn noun(self) -> &'static str {
        match self {
            Self::Test => "test row",
            Self::HeldOut => "held-out row",
            Self::Training => "training row",
            Self::New => "new row",
        }
    }
}

impl Report<'_> {
    pub fn html(&self) -> String {
        let model = self.explanation.model;
        let effects = model.training_effects();
        let body = html! {
            (self.opening())
            (drivers::section(self.explanation, &effects, self.verdict()))
            (predictions::section(model, &self.scores, self.rows, self.is_time_a_date))
            (effects::section(model, self.explanation.table, &effects, Some((self.along.0, &self.along.1))))
            (weights::section(self.explanation, self.shows_all_weights))
            @if let Some(outcome) = self.outcome { (sweep::section(outcome)) }
            @if let Some((method, run)) = self.descent { (descent(method, run)) }
            (self.making())
            (certificate(model))
        };
        page(&title(model), body, self.command)
    }

    /// The kind of model, how the table was read, and all that was done unasked.
    fn making(&self) -> Markup {
        let model = self.explanation.model;
        let is_used =
            |weights: &ndarray::ArrayView1<f64>| weights.iter().any(|&weight| weight != 0.0);
        let used = model.weights().columns().into_iter().filter(is_used).count();
        html! {
            h2 { "How it was made" }
            p {
                (words::description(model)) " at λ = " (short(model.settings().lambda))
                @if self.outcome.is_some() { ", chosen on held-out rows" }
                ". It uses " (grouped(used)) " of " (counted(model.features().len(), "feature")) "."
            }
            p { (self.reading) }
            @for note in self.notes { p.aside { "Note: " (note.fact) "." } }
        }
    }
}

/// The page of a model whose rows are not at hand, with any `outcome` of the sweep that chose it.
pub fn card(
    explanation: Explanation,
    outcome: Option<&Outcome>,
    shows_all_weights: bool,
    command: &str,
) -> String {
    let (model, effects) = (explanation.model, explanation.model.training_effects());
    let body = html! {
        p { (words::origin(model)) }
        p { (words::needs(model)) }
        @if let Some(note) = crate::notes::of_guesses(model) { p.aside { "Note: " (note.fact) "." } }
        (drivers::section(explanation, &effects, None))
        (effects::section(model, explanation.table, &effects, None))
        (weights::section(explanation, shows_all_weights))
        @if let Some(outcome) = outcome { (sweep::section(outcome)) }
        (certificate(model))
    };
    page(&title(model), body, command)
}

fn title(model: &Model) -> String {
    format!("A model of {}", name(&words::listed(model.targets())))
}

/// A whole page, which `command` makes again.
fn page(title: &str, body: Markup, command: &str) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { (title) }
                (body)
                h2 { "To reproduce it" }
                pre { code { (command) } }
                p.aside { "Made by risk " (env!("CARGO_PKG_VERSION")) "." }
            }
        }
    };
    page.into_string()
}

fn certificate(model: &Model) -> Markup {
    html! {
        h2 { "Certificate" }
        p { (words::certificate(model)) }
        p.aside {
            "The bound is a proof, valid up to rounding, that no other weights lower the "
            "objective by more. It says that the fit is finished, not that the model is right."
        }
    }
}

/// A table of text, whose first column names its rows.
fn table(header: &[impl AsRef<str>], rows: &[Vec<String>]) -> Markup {
    html! {
        div.scroll { table.weights {
            thead { tr { @for title in header { th { bdi { (name(title.as_ref())) } } } } }
            tbody { @for row in rows { tr {
                th { bdi { (name(&row[0])) } }
                @for cell in &row[1..] { td { bdi { (name(cell)) } } }
            } } }
        } }
    }
}

/// Says how many of `count` things are past the `most` that are shown.
fn not_shown(count: usize, most: usize, noun: &str) -> Markup {
    html! { @if count > most { p.aside { "Not shown: " (counted(count - most, noun)) "." } } }
}

fn descent(method: Method, run: &DescentRun) -> Markup {
    let points = || {
        run.trace
            .iter()
            .step_by(run.trace.len().div_ceil(TRACE_POINTS).max(1))
            .chain(run.trace.last())
    };
    let mut norms = Chart::new(Axis::Linear("step"), Axis::Log("gradient norm"));
    if let Some(first) = run.predicted_gradient_norm(0) {
        let predicted = points()
            .filter_map(|p| Some((p.step as f64, run.predicted_gradient_norm(p.step)?.value)));
        let visible = predicted.filter(|&(_, norm)| norm > 1e-18 * first.value);
        norms.line(visible, COLOURS[1], &format!("theory ({})", words::figure_kind(first.kind)));
    }
    norms.line(points().map(|p| (p.step as f64, p.gradient_norm)), COLOURS[0], "measured");
    let mut values = Chart::new(Axis::Linear("step"), Axis::Linear("objective"));
    values.line(points().map(|p| (p.step as f64, p.value.total())), COLOURS[0], "");
    html! {
        h2 { "The descent" }
        p { (words::descent(method, run)) " " (words::rates(run)) }
        div.panels {
            (norms.figure("Trace against its bound", "The gradient is zero at the optimum."))
            (values.figure("Objective", "Loss plus penalty, over all training rows."))
        }
    }
}

/// A user's name for something, cut short if it would swamp the page.
fn name(text: &str) -> String {
    match text.char_indices().nth(NAME_LENGTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
