//! The first lines of the page, which follow the verdict.

use maud::{Markup, html};
use risk_fit::{Comparison, Estimate, Metrics, Model, Outcome, Pairing, Scores, Verdict};

use super::{Report, ScoredRows, name};
use crate::numbers::{Style, amount, counted, grouped, percent, significant};
use crate::words;

impl Report<'_> {
    pub(super) fn opening(&self) -> Markup {
        let model = self.explanation.model;
        let mut sentences = vec![self.headline()];
        if let Some(outcome) = self.outcome {
            sentences.extend(outcome.comparison.as_ref().and_then(words::harm));
            sentences.extend(words::new_ids(outcome));
        }
        if self.rows != ScoredRows::Training {
            sentences.extend(words::overshoot(model, &self.scores));
        }
        let is_in_doubt = self.verdict().is_some_and(|verdict| verdict != Verdict::Better);
        html! {
            @if let Some(leak) = self.outcome.and_then(words::leak) { p.warning { (leak) "." } }
            p.warning[is_in_doubt] { (sentences.join(" ")) }
            @if let Some(outcome) = self.outcome { p { (self.provenance(outcome).join(" ")) } }
        }
    }

    /// The verdict on rows that the model was not fitted on, if there were any.
    pub(super) fn verdict(&self) -> Option<Verdict> {
        Some(self.outcome?.comparison.as_ref()?.verdict)
    }

    fn headline(&self) -> String {
        let (model, scores) = (self.explanation.model, &self.scores);
        let compared =
            self.outcome.and_then(|outcome| Some((outcome, outcome.comparison.as_ref()?)));
        let Some((outcome, comparison)) = compared else {
            return format!(
                "This model has not been tested. On the {} that it was fitted on, {}. New rows will fare worse, and may show no gain at all.",
                counted(scores.rows, "row"),
                errors(model, scores.error, scores.baseline_error)
            );
        };
        if self.rows != ScoredRows::Training {
            return headline(model, scores, comparison, &counted(scores.rows, self.rows.noun()));
        }
        // Leave-one-out gives only errors.
        let rows = counted(outcome.rows.validation, ScoredRows::HeldOut.noun());
        judgement(
            &rows,
            comparison,
            &errors(model, outcome.best.validation_error, outcome.bias_only),
        )
    }

    /// Which rows those were.
    fn provenance(&self, outcome: &Outcome) -> Vec<String> {
        let model = outcome.model();
        let mut sentences = vec![match self.rows {
            ScoredRows::Test => "These rows played no part in choosing or fitting it.".to_owned(),
            _ => "Each was scored by a model fitted without it, but they also chose λ, which flatters it a little.".to_owned(),
        }];
        if let Some(group) = &outcome.group {
            sentences.push(format!("Each is of a {} that the model had not seen.", name(group)));
        }
        if let Some(time) = model.settings().time() {
            sentences.push(format!(
                "They are the latest by {}, so this is the error of a forecast.",
                name(time)
            ));
            if let (ScoredRows::Test, Pairing::Stretches(count)) =
                (self.rows, self.scores.comparison.pairing)
            {
                let [test, earlier] = [self.scores.error, outcome.best.validation_error]
                    .map(|error| words::shown_error(model, error));
                let style = Style::of_estimates([test, earlier]);
                sentences.push(format!(
                    "Over {} stretches of their time, the {} is {}. Forecasts of earlier periods had {}.",
                    grouped(count),
                    words::error_name(model),
                    style.with_error(test),
                    style.with_error(earlier)
                ));
            }
        }
        sentences.extend(words::few_times(outcome));
        sentences.extend(words::coverage(model, &self.scores.coverage, "these rows"));
        sentences
    }
}

/// How a model does on these `rows`, which it was not fitted on.
pub fn headline(model: &Model, scores: &Scores, comparison: &Comparison, rows: &str) -> String {
    match comparison.verdict {
        Verdict::Better => format!("On {rows}, the model {}", finding(model, scores)),
        _ => judgement(rows, comparison, &errors(model, scores.error, scores.baseline_error)),
    }
}

fn judgement(rows: &str, comparison: &Comparison, errors: &str) -> String {
    let doubt = words::doubt(comparison).map(|doubt| format!("; {doubt}")).unwrap_or_default();
    format!(
        "On {rows}, the model is {} the baseline: {errors}{doubt}.",
        words::relation(comparison)
    )
}

fn errors(model: &Model, own: Estimate, baseline: Estimate) -> String {
    let [own, baseline] = [own, baseline].map(|error| words::shown_error(model, error).value);
    let style = Style::of([own, baseline], 4);
    format!(
        "its {} is {}, against {} with no features",
        words::error_name(model),
        style.write(own),
        style.write(baseline)
    )
}

/// How a model that beats its baseline does, in the plainest figures that there are.
fn finding(model: &Model, scores: &Scores) -> String {
    let target = name(&model.targets()[0]);
    let level = scores.predicted_over_actual().filter(|_| words::has_deviance(model));
    let level = level
        .map(|ratio| format!(" In all, it predicts {} of the actual {target}.", percent(ratio)));
    match &scores.metrics {
        Metrics::Classification(metrics) => {
            let rare = metrics.rare_class();
            let curve =
                metrics.roc.iter().find(|curve| Some(curve.class) == rare).or(metrics.roc.first());
            match rare.zip(curve) {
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
            }
        }
        Metrics::Survival(metrics) => match metrics.concordance {
            Some(share) => format!(
                "gives the higher hazard to the one of two rows that has the event first {} of the time (concordance), where a coin would get 50%.",
                percent(share)
            ),
            None => format!(
                "beats the baseline: {}.",
                errors(model, scores.error, scores.baseline_error)
            ),
        },
        Metrics::Regression(targets) if let Some(quantile) = model.quantile() => format!(
            "has a pinball loss of {}, against {} with no features. {}",
            amount(scores.error.value, 3),
            amount(scores.baseline_error.value, 3),
            words::share_below(&targets[0], quantile)
        ),
        Metrics::Regression(targets) => {
            let first = &targets[0];
            if let (Some(share), [low, .., high]) =
                (words::deviance_explained(model, scores), &first.calibration[..])
                && high.observed > low.observed
            {
                let exposure = model.offset().filter(|offset| offset.is_exposure());
                return format!(
                    "tells low from high: the tenth that it puts highest had {target} of {}{} on average, against {} in the lowest tenth.{} It explains {} of the deviance, which also counts the luck in each row.",
                    amount(high.observed, 3),
                    exposure
                        .map(|offset| format!(" for each unit of {}", name(&offset.column)))
                        .unwrap_or_default(),
                    amount(low.observed, 3),
                    level.unwrap_or_default(),
                    percent(share)
                );
            }
            let fit = match first.r_squared() {
                Some(share) if share > 0.0 => {
                    format!(" It explains {} of the variation from row to row.", percent(share))
                }
                Some(share) => format!(
                    " Even so, it misses by more than these rows differ from each other (R² {}).",
                    significant(share, 3)
                ),
                None => String::new(),
            };
            format!(
                "typically misses {target} by {} (RMSE), against {} with no features.{fit}{}",
                amount(first.mse.sqrt(), 3),
                amount(first.baseline_mse.sqrt(), 3),
                level.unwrap_or_default()
            )
        }
    }
}
