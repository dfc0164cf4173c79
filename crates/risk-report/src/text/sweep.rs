//! A sweep's curve, choice and baselines.

use risk_fit::{Estimate, Metrics, Notice, Outcome, PathPoint};

use super::Page;
use crate::numbers::{Style, counted, grouped, short};
use crate::words;

/// A path this short is listed, not plotted.
const LISTED_POINTS: usize = 12;

impl Page<'_> {
    pub(crate) fn sweep(&mut self, outcome: &Outcome, is_threshold_picked: bool) -> &mut Self {
        let (model, error) = (outcome.model(), words::error_name(outcome.model()));
        self.paragraph(&format!("{}: {}.", words::description(model), words::protocol(outcome)))
            .blank();

        let is_listed = outcome.path.len() <= LISTED_POINTS;
        if !is_listed {
            self.line(&format!("Validation {error} (•) and its standard error (·)"))
                .curve(outcome)
                .blank();
        }
        let is_sparse = model.settings().estimator.l1_ratio > 0.0;
        let validation = format!("validation {error}");
        let mut header = vec!["", "λ", &validation, "training"];
        header.extend(is_sparse.then_some("weights"));
        let listed = outcome.path.iter().filter(|_| is_listed);
        let points = listed
            .chain([&outcome.least, &outcome.one_standard_error])
            .chain(&outcome.unregularised);
        let lambdas = Style::of(points.clone().map(|point| point.lambda), 3);
        let shown = |error: Estimate| words::shown_error(model, error);
        let trained = |point: &PathPoint| {
            shown(Estimate { value: point.train_error, standard_error: None }).value
        };
        let errors = Style::of_estimates(
            points.map(|point| point.validation_error).chain([outcome.bias_only]).map(shown),
        );
        let row = |label: &str, point: &PathPoint| {
            let mut cells = vec![
                label.to_owned(),
                lambdas.write(point.lambda),
                errors.with_error(shown(point.validation_error)),
                errors.write(trained(point)),
            ];
            cells.extend(is_sparse.then(|| grouped(point.nonzero_weights.round() as usize)));
            cells
        };
        let wins = |notice: Notice| if outcome.notices.contains(&notice) { " (wins)" } else { "" };
        let mut rows: Vec<_> =
            outcome.path.iter().filter(|_| is_listed).map(|point| row("", point)).collect();
        let marks = if is_listed { ["", ""] } else { [" (B)", " (S)"] };
        rows.push(row(&format!("best{}", marks[0]), &outcome.least));
        rows.push(row(&format!("one standard error{}", marks[1]), &outcome.one_standard_error));
        let unregularised = format!("unregularised{}", wins(Notice::UnregularisedWins));
        rows.extend(outcome.unregularised.iter().map(|point| row(&unregularised, point)));
        let bias_only = format!("intercept only{}", wins(Notice::BiasOnlyWins));
        rows.push(vec![bias_only, "∞".to_owned(), errors.with_error(shown(outcome.bias_only))]);
        self.table(&header, rows).blank().choice(outcome, is_threshold_picked)
    }

    /// The λ that was chosen, and how its model scored.
    fn choice(&mut self, outcome: &Outcome, is_threshold_picked: bool) -> &mut Self {
        let model = outcome.model();

        let is_refit = model.settings().sweep.as_ref().is_some_and(|sweep| sweep.refit_on_all);
        let fitted_rows = counted(outcome.rows.train + outcome.rows.validation, "row");
        let choice =
            format!("Chose λ = {} and refitted on {fitted_rows}.", short(outcome.best.lambda));
        self.paragraph(&choice);
        if let Some(threshold) = model.threshold().filter(|_| is_threshold_picked) {
            self.paragraph(&format!(
                "Chose a threshold of {} on the same held-out rows.",
                short(threshold)
            ));
        }
        if let Some(test) = &outcome.test {
            let comparison = outcome.comparison.as_ref().unwrap_or(&test.comparison);
            let assessment = words::assessment(model, test, comparison, "the test rows");
            self.paragraph(&format!("Test {} {assessment}", words::scores(model, test)));
            for sentence in words::new_ids(outcome).chain(words::few_times(outcome)) {
                self.paragraph(&sentence);
            }
            if let (Metrics::Classification(metrics), Some(classes)) =
                (&test.metrics, model.classes())
            {
                self.blank().confusion(classes, metrics);
            }
        } else if let Some(comparison) = &outcome.comparison {
            self.paragraph(&words::verdict(comparison, "the held-out rows"));
        }
        if model.settings().time().is_some() && outcome.test.is_some() && !is_refit {
            self.paragraph(
                &self.spell("The test rows are the latest. To forecast, add `refit_all=true`."),
            );
        }
        if is_refit {
            self.paragraph(&format!(
                "The weights are from one more fit, on all {}.",
                counted(model.rows(), "row")
            ));
        }
        self
    }
}
