//! A sweep's curve, choice and baselines.

use risk_fit::{Metrics, Outcome};

use super::Page;
use crate::numbers::{counted, short};
use crate::{listing, words};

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
        let marks = if is_listed { ["", ""] } else { [" (B)", " (S)"] };
        let (header, rows) = listing::choices(outcome, marks, is_listed);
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
            if model.baselines().is_some() {
                self.paragraph("A partial log-loss grows with the risk sets, so the test's is not on the scale of the validation's.");
            }
            let coverage = words::coverage(model, &test.coverage, "the test rows");
            for sentence in
                coverage.into_iter().chain(words::new_ids(outcome)).chain(words::few_times(outcome))
            {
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
