//! One self-contained HTML page about a fit or a sweep.

mod calibration;
mod chart;
mod drivers;
mod effects;
mod predictions;
mod sweep;
mod weights;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use risk_fit::{CalibrationBin, Effect, Metrics, Model, Outcome, Scores};
use risk_optim::{DescentRun, Method};

use crate::listing::Explanation;
use crate::numbers::{amount, counted, grouped, percent, short};
use crate::words;
use chart::{Axis, COLOURS, Chart, Shape};

/// The most points of a trace that are drawn.
const TRACE_POINTS: usize = 500;

/// The most characters of a name that are shown.
const NAME_LENGTH: usize = 120;

pub struct Report<'a> {
    pub explanation: Explanation<'a>,
    pub shows_all_weights: bool,
    pub outcome: Option<&'a Outcome>,
    pub descent: Option<(Method, &'a DescentRun)>,
    /// The model's results on its own rows, for when there are no test rows.
    pub training_scores: Option<Scores>,
    pub effects: Vec<Effect>,
    pub reading: String,
    pub notices: &'a [crate::notes::Note],
    /// The command line after the program's name.
    pub words: &'a [String],
}

impl Report<'_> {
    pub fn html(&self) -> String {
        let (model, title) = (self.explanation.model, words::title(self.explanation.model));
        let test = self.outcome.and_then(|outcome| outcome.test.as_ref());
        let scored = test
            .map(|test| (test, "test row"))
            .or(self.training_scores.as_ref().map(|scores| (scores, "training row")));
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
                    (self.summary(scored))
                    @if !self.explanation.importances.is_empty() { (drivers::section(self.explanation, &self.effects)) }
                    @if let Some((scores, rows)) = scored { (predictions::section(model, scores, rows)) }
                    @if !self.effects.is_empty() { (effects::section(model, &self.effects)) }
                    (weights::section(self.explanation, self.shows_all_weights))
                    @if let Some(outcome) = self.outcome { (sweep::section(outcome)) }
                    @if let Some((method, run)) = self.descent { (descent(method, run)) }
                    h2 { "How the table was read" }
                    p { (self.reading) }
                    h2 { "Certificate" }
                    p { (words::certificate(model)) }
                    p.aside {
                        "The bound is a proof, valid up to rounding, that no other weights lower the "
                        "objective by more. It says that the fit is finished, not that the model is right."
                    }
                    h2 { "To reproduce it" }
                    pre { code { (command(self.words)) } }
                    p.aside { "Made by risk " (env!("CARGO_PKG_VERSION")) "." }
                }
            }
        };
        page.into_string()
    }

    fn summary(&self, scored: Option<(&Scores, &str)>) -> Markup {
        let model = self.explanation.model;
        let used = model
            .weights()
            .columns()
            .into_iter()
            .filter(|weights| weights.iter().any(|&weight| weight != 0.0))
            .count();
        let is_forward = model.settings().time().is_some();
        html! {
            @if let Some((scores, rows)) = scored {
                p {
                    "On " (counted(scores.rows, rows)) ", the model " (finding(model, scores))
                    @if self.training_scores.is_some() { " It was fitted on these rows, so new ones will fare worse." }
                    @else { " These rows played no part in choosing or fitting it." }
                    @if is_forward { " They are the latest rows, so this is the error of a forecast." }
                }
            }
            p {
                (words::description(model)) " at λ = " (short(model.settings().lambda))
                @if self.outcome.is_some() { ", chosen on held-out rows" }
                ". It uses " (grouped(used)) " of " (counted(model.features().len(), "feature"))
                "."
            }
            @for notice in self.notices { p.notice { "Note: " (notice.fact) "." } }
        }
    }
}

/// How well the model does, in the plainest figures that there are.
fn finding(model: &Model, scores: &Scores) -> String {
    match &scores.metrics {
        Metrics::Classification(metrics) => match metrics.rare_class().and_then(|rare| {
            Some((
                rare,
                metrics.roc.iter().find(|curve| curve.class == rare).or(metrics.roc.first())?,
            ))
        }) {
            Some((rare, curve)) => format!(
                "ranks a row of \"{}\" above another row {} of the time (AUC), where a coin would get 50%. {}",
                name(&model.classes().unwrap_or_default()[rare]),
                percent(curve.area),
                words::catch(model, metrics, rare)
            ),
            None => format!(
                "names the right class {} of the time, against {} for always naming the most frequent one.",
                percent(metrics.accuracy),
                percent(metrics.baseline_accuracy)
            ),
        },
        Metrics::Regression(targets) => {
            let (first, target) = (&targets[0], name(&model.targets()[0]));
            let explained = |share: Option<f64>, whole: &str| {
                let share = share.filter(|&share| share > 0.0);
                share
                    .map(|share| format!(" It explains {} of {whole}.", percent(share)))
                    .unwrap_or_default()
            };
            match (words::deviance_explained(model, scores), &first.calibration[..]) {
                (Some(share), [low, .., high]) => {
                    let per = model
                        .offset()
                        .filter(|_| words::amount_name(model) == Some("exposure"))
                        .map(|offset| format!(" for each unit of {}", name(&offset.column)));
                    let total = |mean: fn(&CalibrationBin) -> f64| {
                        first.calibration.iter().map(|bin| bin.weight * mean(bin)).sum::<f64>()
                    };
                    let level = (total(|bin| bin.observed) > 0.0).then(|| {
                        format!(
                            " In all, it predicts {} of the actual {target}.",
                            percent(total(|bin| bin.predicted) / total(|bin| bin.observed))
                        )
                    });
                    format!(
                        "tells low from high: the tenth that it puts highest had {target} of {}{} on average, against {} in the lowest tenth.{}{}",
                        amount(high.observed, 3),
                        per.unwrap_or_default(),
                        amount(low.observed, 3),
                        level.unwrap_or_default(),
                        explained(
                            Some(share),
                            "the deviance, which also counts the luck in each row"
                        )
                    )
                }
                _ => format!(
                    "typically misses {target} by {} (RMSE), against {} with no features.{}",
                    amount(first.mse.sqrt(), 3),
                    amount(first.baseline_mse.sqrt(), 3),
                    explained(first.r_squared(), "the variation from row to row")
                ),
            }
        }
    }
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
        let visible = predicted.filter(|&(_, norm)| norm > 1e-18 * first.value).collect();
        norms.add(
            Shape::Line(visible),
            COLOURS[1],
            &format!("theory ({})", words::figure_kind(first.kind)),
        );
    }
    norms.add(
        Shape::Line(points().map(|p| (p.step as f64, p.gradient_norm)).collect()),
        COLOURS[0],
        "measured",
    );
    let mut values = Chart::new(Axis::Linear("step"), Axis::Linear("objective"));
    values.add(
        Shape::Line(points().map(|p| (p.step as f64, p.value.total())).collect()),
        COLOURS[0],
        "",
    );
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

/// This command, quoted for a POSIX shell.
fn command(words: &[String]) -> String {
    shlex::try_join(std::iter::once("risk").chain(words.iter().map(String::as_str)))
        .unwrap_or_default()
}
